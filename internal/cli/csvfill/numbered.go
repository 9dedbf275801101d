package csvfill

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

const useNoHeader = "if the file has no header, add --no-header and give --column a number, counting from 1"

// columnNumber reads a column's number from 1, and returns its place.
func columnNumber(text string) (place int, ok bool) {
	n, err := strconv.Atoi(strings.TrimSpace(text))
	return n - 1, err == nil && n > 0
}

// findByNumber is [findHeader] for a column that is given by its place. It takes
// the dialect in which most of that column's cells fit.
func findByNumber(start []byte, opts Options, column int, fits func([]byte) bool) (best header, err error) {
	// Databases leave CR in a cell as it is, so the first line end may mislead.
	lineEnds, most := "\n\r", -1
	if bytes.Contains(start, []byte("\r\n")) {
		lineEnds = "\n"
	}
	for _, lineEnd := range []byte(lineEnds) {
		for _, separator := range possibleSeparators(start, lineEnd, opts.Quoting) {
			h := header{dialect: dialect{separator: separator, lineEnd: lineEnd, quoting: opts.Quoting}, column: column}
			fitting := h.survey(start, opts.NoHeader, fits)
			for _, q := range []Quoting{Backslash, CSVBackslash} { // which the scan will ask about
				if other := h; opts.Quoting == 0 {
					other.quoting = q
					fitting = max(fitting, other.survey(start, opts.NoHeader, fits))
				}
			}
			if fitting > most || fitting == most && lineEnd == best.lineEnd && len(h.names) > len(best.names) {
				best, most = h, fitting
			}
		}
	}
	switch {
	case opts.NoHeader:
		best.isQuoted = false // a stray quote is as likely in the first row as in another
		best.firstRow = max(best.firstRow, best.line+1)
		return best, nil
	case best.names == nil:
		return best, fmt.Errorf("no row has a column %d: give --column a name, or a lower number", column+1)
	}
	best.line, best.firstRow = best.firstRow, 0
	name := best.names[column]
	if first, _ := utf8.DecodeRuneInString(name); !unicode.IsLetter(first) || isNull([]byte(name)) || fits([]byte(name)) ||
		slices.ContainsFunc(best.names, func(name string) bool { return isTime([]byte(name)) || isKey([]byte(name)) }) {
		return best, fmt.Errorf("line %d: it looks like a row, with %.60q in column %d: if the file has no header, add --no-header, or else give --column the name", best.line, name, column+1)
	}
	return best, nil
}

// survey takes h's names from the first row, and counts the cells that fit at the top of its column.
func (h *header) survey(start []byte, noHeader bool, fits func([]byte) bool) (fitting int) {
	r := reader{dialect: h.dialect, data: start, atEnd: true}
	for row := 0; row <= maxTitle && r.next() == nil; row++ {
		if _, stated := statedSeparator(r.raw); stated && row == 0 {
			h.line = r.line
			continue
		}
		if r.fault != nil { // stray quotes must not hide the separator
			dialect{separator: h.separator, lineEnd: h.lineEnd, quoting: None}.split(r.raw, &r.record)
		}
		// Above a header, a row with no cell in the column is a title.
		if !r.isEmpty() && h.names == nil && (noHeader || len(r.cell(h.column)) > 0) {
			h.firstRow, h.widths = r.line, h.widthsOf(start[len(start)-len(r.data)-len(r.raw):])
			h.names, h.isQuoted = r.names()
		}
		if fits(r.cell(h.column)) {
			fitting++
		}
	}
	return fitting
}

// widthsOf counts the cells of the record at the start of data, under each quoting.
func (d dialect) widthsOf(data []byte) (widths [CSVBackslash + 1]int) {
	var r record
	for d.quoting = CSV; d.quoting <= CSVBackslash; d.quoting++ {
		d.split(data, &r)
		widths[d.quoting] = len(r.cells)
	}
	return widths
}

var errNeedsNumber = errors.New("with --no-header, give a column's number, counting from 1")
