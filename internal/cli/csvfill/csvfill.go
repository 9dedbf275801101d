// Package csvfill puts a column of IDs in front of a CSV file, and keeps every
// byte that was there. [Scan] reads the rows' times, and once there are IDs for
// them, [Table.Write] reads the file again and copies it.
package csvfill

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/firnid/firn"
	"github.com/firnid/firn/internal/cli/when"
)

// MaxBadRows is how many faults [Scan] collects before it stops.
const MaxBadRows = 20

const byteOrderMark = "\ufeff"

// Options say how to read a file.
type Options struct {
	Column    string // that has the times
	KeyColumn string // that has the shard keys, if any
	IDColumn  string // the new column's name, which [ParseIDColumn] has accepted
	Times     when.Parser
}

// ParseIDColumn accepts a name that needs no quotes and cannot be a formula.
func ParseIDColumn(name string) (string, error) {
	if name == "" || strings.ContainsFunc(name, func(c rune) bool { return !isNameRune(c) }) {
		return "", fmt.Errorf("%q is not a plain name: use letters, digits and _", name)
	}
	return name, nil
}

// BadRows are the first faults in a file's rows. Each starts with its line's number.
type BadRows []error

func (b BadRows) Error() string { return errors.Join(b...).Error() }

// A Table is a file whose rows have all been checked.
type Table struct {
	Rows      int // that need an ID
	header    header
	idColumn  string
	keyColumn int // or -1
	reader    *reader
	utf16     encoding.Encoding // or nil, if the bytes are read as they are
	hasMark   bool
}

// Scan checks every row of a file, and calls add with each one's time and its key
// or 0. Faults in rows, add's among them, come back as [BadRows].
func Scan(file io.Reader, opts Options, add func(time.Time, int64) error) (*Table, error) {
	if fold(opts.Column) == "" {
		return nil, errors.New("the column's name is empty: give it to --column")
	}
	t := &Table{idColumn: opts.IDColumn, reader: newReader(nil)}
	err := t.open(file)
	if err != nil {
		return nil, err
	}
	r := t.reader
	if t.header, err = findHeader(r.data, opts); err != nil {
		return nil, t.explainLongStart(err)
	}
	if t.keyColumn, err = t.header.findKeys(opts.KeyColumn); err != nil {
		return nil, fmt.Errorf("line %d: %w", t.header.line, err)
	}
	r.dialect = t.header.dialect
	var bad BadRows
	for len(bad) < MaxBadRows {
		if err = r.next(); err != nil {
			break
		}
		fault := t.checkText(&r.record)
		if fault == nil && t.needsID(&r.record) {
			t.Rows++
			fault = t.addRow(&r.record, opts.Times, add)
		}
		if fault == nil {
			continue
		}
		bad = append(bad, fmt.Errorf("line %d: %w", r.line, fault))
		if errors.Is(fault, when.ErrNoZone) || errors.Is(fault, when.ErrNoOrder) {
			break // one option settles all such rows
		}
	}
	switch {
	case err != nil && !errors.Is(err, io.EOF) && len(bad) == 0:
		return nil, err
	case len(bad) > 0:
		return nil, bad
	}
	return t, nil
}

// explainLongStart prefers the error of a first row that is over the limit.
func (t *Table) explainLongStart(err error) error {
	r := t.reader
	r.dialect = dialect{separator: ',', lineEnd: findLineEnd(r.data)}
	if long := r.next(); long != nil && !errors.Is(long, io.EOF) {
		return long
	}
	return err
}

// open starts a pass over file, after its byte-order mark.
func (t *Table) open(file io.Reader) error {
	buffered := bufio.NewReader(file)
	mark, err := buffered.Peek(2)
	if err != nil && !errors.Is(err, io.EOF) {
		return err
	}
	switch string(mark) {
	case "\xff\xfe":
		t.utf16 = unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM)
	case "\xfe\xff":
		t.utf16 = unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM)
	}
	r := t.reader
	if *r = (reader{dialect: r.dialect, buffer: r.buffer, from: buffered}); t.utf16 != nil {
		r.from = t.utf16.NewDecoder().Reader(buffered)
	}
	err = r.fill()
	r.data, t.hasMark = bytes.CutPrefix(r.data, []byte(byteOrderMark))
	return err
}

// checkText refuses what the UTF-16 decoder may have changed.
func (t *Table) checkText(r *record) error {
	if t.utf16 != nil && bytes.ContainsRune(r.raw, utf8.RuneError) {
		return errors.New("a character is damaged, and UTF-16 cannot keep it as it is: correct it, or save the file as UTF-8")
	}
	return nil
}

func (t *Table) needsID(r *record) bool { return r.line > t.header.line && !r.isEmpty() }

func (t *Table) addRow(r *record, times when.Parser, add func(time.Time, int64) error) error {
	h := &t.header
	if r.fault != nil {
		return r.fault
	}
	if len(r.cells) != len(h.names) {
		return fmt.Errorf("the header has %d cells, and this row %d: give it as many, with quotes around any that contains %q, or remove it", len(h.names), len(r.cells), h.separator)
	}
	cell := unquote(r.cells[h.column])
	if len(cell) == 0 {
		return fmt.Errorf("column %q is empty: give the row a time, or remove it", h.names[h.column])
	}
	at, err := times.Parse(string(cell))
	switch {
	case err == nil && t.keyColumn < 0:
		return add(at, 0)
	case err == nil:
		cell = bytes.TrimSpace(unquote(r.cells[t.keyColumn]))
		key, err := strconv.ParseInt(string(cell), 10, 64)
		if err != nil {
			return fmt.Errorf("column %q has %.40q: give the row a shard key, which is a whole number", h.names[t.keyColumn], cell)
		}
		return add(at, key)
	case !utf8.Valid(cell):
		return fmt.Errorf("the time %.40q is not UTF-8: save the file as UTF-8", cell)
	}
	return err
}

// Write copies file, which must hold the bytes that [Scan] read, with an ID in
// front of each row. A title or an empty row that is as wide as the header gets
// an empty cell instead.
func (t *Table) Write(to io.Writer, file io.Reader, ids []firn.ID) error {
	if len(ids) != t.Rows {
		return fmt.Errorf("there are %d IDs for %d rows", len(ids), t.Rows)
	}
	if err := t.open(file); err != nil {
		return err
	}
	if t.utf16 != nil {
		to = transform.NewWriter(to, t.utf16.NewEncoder()) // whole rows leave it nothing to flush
	}
	const batch = 128 << 10
	r, h, out := t.reader, &t.header, make([]byte, 0, 2*batch)
	if t.hasMark {
		out = append(out, byteOrderMark...)
	}
	for {
		err := r.next()
		if end := errors.Is(err, io.EOF); end || len(out) >= batch {
			if _, err := to.Write(out); err != nil || end {
				return err
			}
			out = out[:0]
		}
		switch {
		case err != nil:
			return err
		case t.needsID(&r.record):
			if len(ids) == 0 {
				return errChanged
			}
			out, ids = append(firn.Decimal.Append(out, ids[0]), h.separator), ids[1:]
		case r.line == h.line:
			out = append(append(out, t.idColumn...), h.separator)
		case len(r.cells) == len(h.names) && len(h.names) > 1:
			if _, stated := statedSeparator(r.raw); !stated {
				out = append(out, h.separator)
			}
		}
		out = append(out, r.raw...)
	}
}
