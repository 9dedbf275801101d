package csvfill

import (
	"bytes"
	"errors"
	"strings"
)

// maxRecord is the most bytes in a row, counting its line ends.
const maxRecord = 1 << 20

// endOfDOSFile is Ctrl-Z, with which DOS programs end a file.
const endOfDOSFile = "\x1a"

var (
	errTooWide    = errors.New("the row has too many cells")
	errUnclosed   = errors.New(`a quote opens a cell and never closes: close it, and write a quote inside a cell as ""`)
	errAfterQuote = errors.New(`a quoted cell goes on after its closing quote: look for a missing quote, and write a quote inside a cell as ""`)
)

// A dialect is how a file separates cells and rows.
type dialect struct {
	separator byte
	lineEnd   byte // LF, which may follow CR, or else CR
	quoting   Quoting
	spaced    bool // a quoted cell may start with spaces
}

// A record is one row as written. Package encoding/csv would not do: it drops
// empty rows, rewrites quotes and line ends, and has no limit on length.
type record struct {
	line  int
	raw   []byte   // with its line end
	cells [][]byte // with their quotes
	fault error    // if set, raw is only the record's first line, and cells is empty
}

// split reads the record at the start of data, and reports whether it ends in a line end.
func (d dialect) split(data []byte, r *record) (ended bool) {
	return d.splitAtMost(data, r, len(data)+1)
}

// splitAtMost is split, but may give up with a fault on a record of more cells than most.
func (d dialect) splitAtMost(data []byte, r *record, most int) (ended bool) {
	r.cells, r.fault = r.cells[:0], nil
	if d.quoting.escapes() {
		return d.splitEscaped(data, r, most)
	}
	quotes := d.quoting.quotes()
	end := d.endOfLine(data, 0)
	for start := 0; ; {
		pos := start
		for d.spaced && pos < end && data[pos] == ' ' {
			pos++
		}
		quoted := quotes && pos < end && data[pos] == '"'
		if quoted {
			if pos = afterQuotes(data, pos); pos < 0 {
				d.reject(data, r, errUnclosed)
				return false
			}
			if pos > end {
				end = d.endOfLine(data, pos)
			}
		}
		stop := end
		if n := bytes.IndexByte(data[pos:end], d.separator); n >= 0 {
			stop = pos + n
		}
		if quoted && stop > pos && len(bytes.Trim(data[pos:stop], " \t\r\n")) > 0 {
			d.reject(data, r, errAfterQuote)
			return end < len(data)
		}
		r.cells, start = append(r.cells, data[start:stop]), stop+1
		if stop == end {
			r.raw = data[:min(start, len(data))]
			return end < len(data)
		}
	}
}

// splitEscaped is splitAtMost where a backslash makes the next byte a part of the cell.
func (d dialect) splitEscaped(data []byte, r *record, most int) (ended bool) {
	start, open, closed := 0, false, false
	for i := 0; i < len(data); i++ {
		switch c := data[i]; {
		case c == '\\' && !closed:
			i++
		case c == '"' && d.quoting.quotes() && (open || closed || i == start || d.spaced && len(bytes.Trim(data[start:i], " ")) == 0):
			open, closed = !open, open
		case open:
		case c == d.separator, c == d.lineEnd:
			r.cells, start, closed = append(r.cells, data[start:i]), i+1, false
			if c == d.lineEnd {
				r.raw = data[:start]
				return true
			}
			if len(r.cells) == most {
				d.reject(data, r, errTooWide)
				return true
			}
		case closed && c != ' ' && c != '\t' && c != '\r':
			d.reject(data, r, errAfterQuote)
			return d.endOfLine(data, i) < len(data)
		}
	}
	if r.cells, r.raw = append(r.cells, data[start:]), data; open {
		d.reject(data, r, errUnclosed)
	}
	return false
}

func (d dialect) reject(data []byte, r *record, fault error) {
	r.raw, r.cells, r.fault = data[:min(d.endOfLine(data, 0)+1, len(data))], r.cells[:0], fault
}

func (d dialect) endOfLine(data []byte, from int) int {
	if n := bytes.IndexByte(data[from:], d.lineEnd); n >= 0 {
		return from + n
	}
	return len(data)
}

// afterQuotes returns the position after the quote that closes the one at open, or -1.
func afterQuotes(data []byte, open int) int {
	for {
		n := bytes.IndexByte(data[open+1:], '"')
		if n < 0 {
			return -1
		}
		if open += n + 2; open == len(data) || data[open] != '"' {
			return open
		}
	}
}

// unquote returns a cell without the quotes and spaces around it.
func unquote(cell []byte) []byte {
	cell = bytes.TrimSpace(cell)
	if n := len(cell); n >= 2 && cell[0] == '"' && cell[n-1] == '"' {
		return bytes.TrimSpace(cell[1 : n-1])
	}
	return cell
}

// cell returns a cell's value, which is empty if the record is too short.
func (r *record) cell(i int) []byte {
	if i >= len(r.cells) {
		return nil
	}
	return unquote(r.cells[i])
}

func (r *record) isQuoted(i int) bool {
	return i < len(r.cells) && bytes.HasPrefix(bytes.TrimSpace(r.cells[i]), []byte{'"'})
}

// names reads the record as a header, and reports whether any name has quotes around it.
func (r *record) names() (names []string, quoted bool) {
	for i := range r.cells {
		names, quoted = append(names, strings.ReplaceAll(string(r.cell(i)), `""`, `"`)), quoted || r.isQuoted(i)
	}
	return names, quoted
}

// filled counts the cells that hold something, up to most.
func (r *record) filled(most int) (n int) {
	for _, cell := range r.cells {
		if cell = unquote(cell); len(cell) > 0 && string(cell) != endOfDOSFile {
			if n++; n == most {
				break
			}
		}
	}
	return n
}

func (r *record) isEmpty() bool { return r.fault == nil && r.filled(1) == 0 }
