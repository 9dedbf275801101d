package csvfill

import (
	"bytes"
	"fmt"
	"slices"
	"strconv"
)

// raggedRows is what a table knows of its rows that are not as wide as the
// header. Their cells count from the left, unless that is in doubt.
type raggedRows struct {
	width    int  // of the latest row
	numbered bool // whether it starts with a digit
	// varied is whether the rows do more than all end in the same empty cells, as banks' do.
	varied bool
	doubt  error // which counts only if varied
}

// checkWidth fails if the latest row's width shows that it is two rows, or half of
// one, or that its cells may have slid.
func (t *Table) checkWidth() error {
	r, h, seen := t.reader, &t.header, &t.ragged
	width, surplus := len(r.cells), len(r.cells)-len(h.names)
	first := r.cell(0)
	before, numbered := *seen, len(first) > 0 && first[0] >= '0' && first[0] <= '9'
	seen.width, seen.numbered = width, numbered
	seen.varied = seen.varied || before.width != 0 && before.width != width ||
		surplus > 0 && slices.ContainsFunc(r.cells[len(h.names):], func(cell []byte) bool { return len(unquote(cell)) > 0 })
	const wayOut = "put quotes around such a cell, or add --quoting csv if the row is right as it is"
	switch {
	case surplus > 0 && h.quoting.quotes() && r.hasBareLineEnd():
		return fmt.Errorf("the row is longer than the header and has a line end of another kind inside it, so it may be two: give the file one kind of line end, or add %s", Backslash.advice())
	case surplus == 0, h.quoting != 0 && h.quoting != None, seen.doubt != nil, r.isQuoted(h.column):
	case surplus < 0:
		if before.width > 1 && before.width+width-1 == len(h.names) && h.column > 0 && t.fits(r.cell(h.column)) && (h.rarelyQuoted() || before.numbered && !numbered) {
			return fmt.Errorf("%w, as this line and the one before may be one row with a line end in a cell: %s", errInDoubt, wayOut)
		}
	case mayHaveSlid(r.cells, h.column, surplus, t.fits), t.keyColumn > h.column && mayHaveSlid(r.cells, t.keyColumn, surplus, isKey):
		seen.doubt = fmt.Errorf("line %d: %w, as the header has %d cells and this row %d, and a %q inside a cell may have moved the later ones: %s",
			r.line, errInDoubt, len(h.names), width, h.separator, wayOut)
	}
	return nil
}

// mayHaveSlid reports whether stray separators could have pushed a column's value into a later cell.
func mayHaveSlid(cells [][]byte, column, surplus int, fits func([]byte) bool) bool {
	return column > 0 && column < len(cells) && slices.ContainsFunc(cells[column+1:min(column+1+surplus, len(cells))], func(cell []byte) bool {
		cell = unquote(cell)
		return len(cell) > 0 && fits(cell)
	})
}

func isKey(cell []byte) bool {
	_, err := strconv.ParseInt(string(cell), 10, 64)
	return err == nil
}

// hasBareLineEnd reports whether CR or LF stands inside the record, outside quotes and unescaped.
func (r *record) hasBareLineEnd() bool {
	for i, cell := range r.cells {
		if i == len(r.cells)-1 {
			cell = bytes.TrimSpace(cell)
		}
		if at := bytes.IndexAny(cell, "\r\n"); at >= 0 && (i > 0 || at > 0) && !r.isQuoted(i) && !bytes.HasSuffix(cell[:at], []byte(`\`)) {
			return true
		}
	}
	return false
}
