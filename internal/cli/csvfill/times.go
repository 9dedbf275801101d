package csvfill

import (
	"fmt"
	"io"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/firnid/firn"
	"github.com/firnid/firn/internal/cli/when"
)

// Times says how a backfill reads its rows, and what it calls their IDs.
type Times struct {
	when.Parser
	KeyColumn string // that has the shard keys, if any
	IDColumn  string // the new column's name, which [ParseIDColumn] has accepted
}

// ParseIDColumn accepts a name that needs no quotes and cannot be a formula.
func ParseIDColumn(name string) (string, error) {
	if name == "" || strings.ContainsFunc(name, func(c rune) bool { return !isNameRune(c) }) {
		return "", fmt.Errorf("%q is not a plain name: use letters, digits and _", name)
	}
	return name, nil
}

func isTime(cell []byte) bool {
	_, err := when.Parser{}.Parse(string(cell))
	return err == nil || when.NeedsContext(err)
}

// ScanTimes checks every row of a file, and calls add with each one's time and its
// key or 0. Faults in rows, add's among them, come back as [BadRows].
func ScanTimes(file io.Reader, opts Options, times Times, add func(time.Time, int64) error) (*Table, error) {
	t, err := start(file, opts, isTime)
	if err != nil {
		return nil, err
	}
	if name, taken := t.header.has(times.IDColumn); taken {
		return nil, fmt.Errorf("line %d: there is already a column %q: rename it, or give the new one another name with --id-column", t.header.line, name)
	}
	if t.added = []string{times.IDColumn}; !t.canEncode([]byte(times.IDColumn)) {
		return nil, fmt.Errorf("the file's encoding cannot spell %q: give another name to --id-column", times.IDColumn)
	}
	if t.keyColumn, err = t.header.findKeys(times.KeyColumn); err != nil {
		return nil, fmt.Errorf("line %d: %w", t.header.line, err)
	}
	return t, t.scan(func(r *record) error { return t.addRow(r, times.Parser, add) })
}

func (t *Table) addRow(r *record, times when.Parser, add func(time.Time, int64) error) error {
	h := &t.header
	cell := r.cell(h.column)
	switch {
	case len(r.cells) <= h.column:
		return fmt.Errorf("the row ends before column %s: give it a time, or remove it", h.label(h.column))
	case len(cell) == 0, isNull(cell):
		return fmt.Errorf("column %s is empty: give the row a time, or remove it", h.label(h.column))
	}
	at, err := times.Parse(string(cell))
	switch {
	case err == nil && t.keyColumn < 0:
		return add(at, 0)
	case err == nil:
		cell = r.cell(t.keyColumn)
		key, err := strconv.ParseInt(string(cell), 10, 64)
		if err != nil {
			return fmt.Errorf("column %s has %.40q: give the row a shard key, which is a whole number", h.label(t.keyColumn), cell)
		}
		return add(at, key)
	case !utf8.Valid(cell):
		return fmt.Errorf("the time %.40q is not UTF-8: %s", cell, stateEncoding)
	case len(r.cells) > len(h.names) && !when.NeedsContext(err):
		return fmt.Errorf("%w; the header has %d cells, and this row %d, so look for a cell that needs quotes around its %q", err, len(h.names), len(r.cells), h.separator)
	}
	return err
}

// WriteIDs copies file, which must hold the bytes that [ScanTimes] read, with an
// ID in front of each row.
func (t *Table) WriteIDs(to io.Writer, file io.Reader, ids []firn.ID) error {
	if len(ids) != t.Rows {
		return fmt.Errorf("there are %d IDs for %d rows", len(ids), t.Rows)
	}
	return t.write(to, file, func(out []byte, r *record) ([]byte, error) {
		switch {
		case r.isEmpty():
			return t.pad(out, r), nil
		case len(ids) == 0:
			return nil, errChanged
		}
		out, ids = append(firn.Decimal.Append(out, ids[0]), t.header.separator), ids[1:]
		return out, nil
	})
}
