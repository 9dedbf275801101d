package csvfill

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

const (
	// maxTitle is how many rows may stand above the header.
	maxTitle = 100
	// separators are those that need no "sep=" line.
	separators = ",;\t|"
)

// A header is a row that may name the columns.
type header struct {
	dialect
	line     int // below which the rows lie
	names    []string
	isQuoted bool // whether any name is
	column   int  // that is read, or -1
	rating   rating

	// In a file without a header, names are the cells of this row.
	firstRow int                   // its line, or else 0
	widths   [CSVBackslash + 1]int // under each quoting
}

func (h header) isNamed() bool { return h.firstRow == 0 }

// label returns what a message calls a column.
func (h header) label(column int) string {
	if h.isNamed() {
		return strconv.Quote(h.names[column])
	}
	return strconv.Itoa(column + 1)
}

// has returns the header's own spelling of a name, if it has it.
func (h header) has(name string) (string, bool) {
	if i := slices.IndexFunc(h.names, func(other string) bool { return strings.EqualFold(name, other) }); i >= 0 && h.isNamed() {
		return h.names[i], true
	}
	return "", false
}

// A rating says how well a row would do as the header.
type rating uint8

const (
	lacksColumn  rating = iota
	namesColumn         // and no row above is as full
	aboveNumbers        // names the column, and the cell below has a digit
	aboveValues         // and that cell fits the column
)

// findHeader finds the header and the dialect in start, the beginning of a file.
func findHeader(start []byte, opts Options, fits func([]byte) bool) (header, error) {
	if bytes.HasPrefix(start, []byte("PK\x03\x04")) || bytes.IndexByte(start[:min(len(start), 16)], 0) >= 0 || bytes.HasPrefix(start, []byte("\xd0\xcf\x11\xe0")) {
		return header{}, errors.New("it is not text: unpack it, or save it as CSV in UTF-8")
	}
	place, isNumber := columnNumber(opts.Column)
	switch {
	case opts.NoHeader && !isNumber:
		return header{}, fmt.Errorf("--column is %q: %w", opts.Column, errNeedsNumber)
	case opts.NoHeader:
		return findByNumber(start, opts, place, fits)
	}
	lineEnd := findLineEnd(start, opts.Quoting)
	var best header
	for _, separator := range possibleSeparators(start, lineEnd, opts.Quoting) {
		for _, spaced := range []bool{false, true} {
			h := bestHeader(start, dialect{separator, lineEnd, opts.Quoting, spaced}, opts.Column, fits)
			if spaced && !bytes.Contains(lineAt(start, h.line, lineEnd), []byte{separator, ' '}) {
				continue
			}
			if c := cmp.Or(cmp.Compare(h.rating, best.rating), cmp.Compare(len(h.names), len(best.names))); c > 0 || c == 0 && spaced && best.separator == separator {
				best = h
			}
		}
	}
	if best.line == 0 {
		return best, fmt.Errorf("it has no header: start it with a row that names the column %q", opts.Column)
	}
	if isNumber && (best.rating < aboveValues || fits([]byte(opts.Column))) {
		// A number is a name only if nothing else fits, as in a file whose columns are 0, 1 and 2, or 2019.
		if numbered, err := findByNumber(start, opts, place, fits); best.rating == lacksColumn || numbered.names != nil {
			return numbered, err
		}
	}
	if err := best.check(opts, fits); err != nil {
		return best, fmt.Errorf("line %d: %w", best.line, err)
	}
	return best, nil
}

// lineAt returns a line of text, counting from 1.
func lineAt(text []byte, number int, lineEnd byte) (line []byte) {
	for range number {
		line, text, _ = bytes.Cut(text, []byte{lineEnd})
	}
	return line
}

// findLineEnd goes by the first line end outside quotes.
func findLineEnd(start []byte, q Quoting) byte {
	quoted := false
	for i, c := range start {
		switch {
		case c == '"' && q.quotes():
			quoted = !quoted
		case quoted:
		case c == '\n', c == '\r' && bytes.HasPrefix(bytes.TrimLeft(start[i:], "\r"), []byte("\n")):
			return '\n'
		case c == '\r':
			return '\r'
		}
	}
	return '\n'
}

// statedSeparator reads Excel's "sep=;" line. A character that an ID has will not do.
func statedSeparator(line []byte) (separator byte, ok bool) {
	line = bytes.Trim(line, "\"\r\n")
	if len(line) != 5 || !bytes.EqualFold(line[:4], []byte("sep=")) {
		return 0, false
	}
	return line[4], line[4] < utf8.RuneSelf && !isNameRune(rune(line[4]))
}

func possibleSeparators(start []byte, lineEnd byte, q Quoting) []byte {
	if separator, ok := statedSeparator(lineAt(start, 1, lineEnd)); ok {
		return []byte{separator}
	}
	if q == Backslash {
		return []byte("\t,;|") // the first is that of a file with one column
	}
	return []byte(separators)
}

// bestHeader returns the row that is most like a header in one dialect. If none
// names the column, that is the first of the fullest.
func bestHeader(start []byte, d dialect, column string, fits func([]byte) bool) (best header) {
	r := reader{dialect: d, data: start, atEnd: true}
	key, fullest := fold(column), 0
	var candidate header
	for row := 0; row <= maxTitle+1 && r.next() == nil; row++ {
		filled := r.filled(len(r.cells))
		if filled == 0 {
			continue
		}
		if candidate.names != nil && fits(r.cell(candidate.column)) {
			candidate.rating = aboveValues
			return candidate
		}
		if len(r.cells) == len(candidate.names) && bytes.ContainsAny(r.cells[candidate.column], "0123456789") && fold(string(r.cells[candidate.column])) != key {
			candidate.rating = aboveNumbers
			return candidate
		}
		h := header{dialect: d, line: r.line}
		h.names, h.isQuoted = r.names()
		if h.column = slices.IndexFunc(h.names, func(name string) bool { return fold(name) == key }); h.column >= 0 && row <= maxTitle {
			if exact := slices.Index(h.names, column); exact >= 0 {
				h.column = exact
			}
			h.rating = namesColumn
			if candidate = h; filled > fullest {
				best = h
			}
		} else if h.column = -1; filled > fullest && best.rating == lacksColumn {
			best = h
		}
		fullest = max(fullest, filled)
	}
	return best
}

// fold returns what counts in a column's name: "Created At" is created_at.
func fold(name string) string {
	return strings.Map(func(c rune) rune {
		if unicode.IsSpace(c) || unicode.Is(unicode.Cf, c) || c == '_' || c == '-' || c == '"' {
			return -1
		}
		return unicode.ToLower(c)
	}, norm.NFKC.String(name))
}

func isNameRune(c rune) bool { return c == '_' || unicode.IsLetter(c) || unicode.IsDigit(c) }

func (h header) check(opts Options, fits func([]byte) bool) error {
	if h.column < 0 {
		way := "give one of them to --column"
		switch {
		case !utf8.ValidString(strings.Join(h.names, "")):
			way += ", or " + stateEncoding
		case slices.ContainsFunc(h.names, func(name string) bool { return fits([]byte(name)) }):
			return fmt.Errorf("no column is named %q, and this line looks like a row, with %s: %s", opts.Column, list(h.names), useNoHeader)
		}
		return fmt.Errorf("no column is named %q; the columns are %s: %s", opts.Column, list(h.names), way)
	}
	chosen := h.names[h.column]
	if fits([]byte(chosen)) || isNull([]byte(chosen)) {
		return fmt.Errorf("%q looks like a value, not a column's name: %s", chosen, useNoHeader)
	}
	for i, name := range h.names {
		if i != h.column && (name == chosen || chosen != opts.Column && fold(name) == fold(chosen)) {
			return fmt.Errorf("columns %d and %d are both named %q: rename one of them", min(i, h.column)+1, max(i, h.column)+1, opts.Column)
		}
	}
	return nil
}

// findKeys returns the place of the column that has the shard keys, or -1 if name is empty.
func (h header) findKeys(name string) (int, error) {
	if name == "" {
		return -1, nil
	}
	place, isNumber := columnNumber(name)
	switch {
	case isNumber && place < len(h.names) && (!h.isNamed() || !slices.Contains(h.names, name)):
		return place, nil
	case !h.isNamed():
		return -1, fmt.Errorf("--key-column is %q, and the first row has %d cells: %w", name, len(h.names), errNeedsNumber)
	}
	isIt := func(other string) bool { return other == name }
	if !slices.Contains(h.names, name) {
		isIt = func(other string) bool { return fold(other) == fold(name) }
	}
	i := slices.IndexFunc(h.names, isIt)
	switch {
	case i < 0:
		return i, fmt.Errorf("no column is named %q; the columns are %s: give one of them to --key-column", name, list(h.names))
	case slices.ContainsFunc(h.names[i+1:], isIt):
		return i, fmt.Errorf("two columns are named %q: rename one of them", name)
	}
	return i, nil
}

func list(names []string) string {
	const most = 50
	var shown []string
	for _, name := range names[:min(len(names), most)] {
		shown = append(shown, fmt.Sprintf("%.60q", name))
	}
	if len(names) > most {
		shown = append(shown, fmt.Sprintf("and %d more", len(names)-most))
	}
	return strings.Join(shown, ", ")
}
