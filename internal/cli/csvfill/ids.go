package csvfill

import (
	"bytes"
	"fmt"
	"io"
	"slices"
	"strings"
)

// A Decoding turns an ID into cells.
type Decoding struct {
	Names []string // of the cells, all plain
	// Append appends an ID's cells with commas between. None has a comma, a quote or a backslash.
	Append func(dst []byte, id string) ([]byte, error)
}

// ScanIDs checks every row of a file with a column of IDs, some of which may be
// missing. Faults in rows come back as [BadRows].
func ScanIDs(file io.Reader, opts Options, d Decoding) (*Table, error) {
	var cells []byte
	decode := func(id []byte) (err error) {
		cells, err = d.Append(cells[:0], string(id))
		return err
	}
	t, err := start(file, opts, func(cell []byte) bool { return decode(cell) == nil })
	if err != nil {
		return nil, err
	}
	if t.added, err = t.header.freeNames(d.Names); err != nil {
		return nil, fmt.Errorf("line %d: %w", t.header.line, err)
	}
	return t, t.scan(func(r *record) error {
		if id := t.idIn(r); len(id) > 0 && !isNull(id) {
			return decode(id)
		}
		return nil
	})
}

// idIn returns a row's ID, with one quote for each two inside a quoted cell.
func (t *Table) idIn(r *record) []byte {
	id := r.cell(t.header.column)
	if r.isQuoted(t.header.column) && bytes.IndexByte(id, '"') >= 0 {
		return bytes.ReplaceAll(id, []byte(`""`), []byte(`"`))
	}
	return id
}

// freeNames returns names, or if the header has any of them, each after the column's own.
func (h header) freeNames(names []string) ([]string, error) {
	isTaken := func(name string) bool { _, taken := h.has(name); return taken }
	if !slices.ContainsFunc(names, isTaken) {
		return names, nil
	}
	prefix := strings.Join(strings.FieldsFunc(h.names[h.column], func(c rune) bool { return !isNameRune(c) }), "_")
	names = slices.Clone(names)
	for i, name := range names {
		if names[i] = prefix + "_" + name; isTaken(names[i]) {
			return nil, fmt.Errorf("there is already a column %q: rename it", names[i])
		}
	}
	return names, nil
}

// WriteDecoded copies file, which must hold the bytes that [ScanIDs] read, with
// its ID's cells in front of each row. A row without an ID gets empty cells, or
// the word that it has for NULL.
func (t *Table) WriteDecoded(to io.Writer, file io.Reader, d Decoding) error {
	var cells []byte
	separator := t.header.separator
	return t.write(to, file, func(out []byte, r *record) (_ []byte, err error) {
		id := t.idIn(r)
		switch {
		case r.isEmpty() && len(t.header.names) > 1, string(id) == endOfDOSFile:
			return t.pad(out, r), nil
		case len(id) == 0, isNull(id):
			for range t.added {
				out = append(append(out, id...), separator)
			}
			return out, nil
		}
		cells, err = d.Append(cells[:0], string(id))
		for cell := range bytes.SplitSeq(cells, []byte{','}) {
			if bytes.IndexByte(cell, separator) >= 0 { // after a line such as "sep=:"
				cell = slices.Concat([]byte{'"'}, cell, []byte{'"'})
			}
			out = append(append(out, cell...), separator)
		}
		return out, err
	})
}
