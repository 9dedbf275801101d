// Package csvfill puts columns in front of a CSV file, and keeps what was there.
// It reads the file twice: [ScanTimes] or [ScanIDs] checks every row, and then
// [Table.WriteIDs] or [Table.WriteDecoded] copies them.
package csvfill

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/firnid/firn/internal/cli/when"
)

// MaxBadRows is how many faults a scan collects before it stops.
const MaxBadRows = 20

const (
	byteOrderMark = "\ufeff"
	stateEncoding = "state the file's encoding, as in --encoding gbk or --encoding windows-1252"
)

// Options say how to read a file.
type Options struct {
	Column   string // its name, or its number from 1
	NoHeader bool
	Quoting  Quoting
	Encoding encoding.Encoding // or nil, to read the bytes as they are
}

// ParseEncoding reads one of the names that web browsers know.
func ParseEncoding(name string) (encoding.Encoding, error) {
	e, err := htmlindex.Get(name)
	if err != nil {
		return nil, fmt.Errorf("%q is not a known encoding: use one such as gbk, gb18030, big5, shift_jis, euc-kr, windows-1252 or utf-16le", name)
	}
	return e, nil
}

// BadRows are the first faults in a file's rows. Each starts with its line's number.
type BadRows []error

func (b BadRows) Error() string { return errors.Join(b...).Error() }

// A Table is a file whose rows have all been checked.
type Table struct {
	Rows      int // that are not empty
	header    header
	added     []string          // the new columns' names
	fits      func([]byte) bool // whether a cell looks like one of the column's
	keyColumn int               // or -1
	reader    *reader
	encoding  encoding.Encoding // of the file and its copy, or nil if the bytes are read as they are
	hasMark   bool
	other     record // the latest, in another reading
	ragged    raggedRows
}

// start finds a file's header.
func start(file io.Reader, opts Options, fits func([]byte) bool) (*Table, error) {
	if fold(opts.Column) == "" {
		return nil, errors.New("the column's name is empty: give it to --column")
	}
	t := &Table{reader: newReader(nil), encoding: opts.Encoding, fits: fits, keyColumn: -1}
	err := t.open(file)
	if err != nil {
		return nil, err
	}
	if t.header, err = findHeader(t.reader.data, opts, fits); err != nil {
		return nil, t.explainLongStart(opts, err)
	}
	t.reader.dialect = t.header.dialect
	return t, nil
}

// scan calls use with each row that is not empty and has one reading.
func (t *Table) scan(use func(*record) error) (err error) {
	var bad BadRows
	for r := t.reader; len(bad) < MaxBadRows; {
		if err = r.next(); err != nil {
			break
		}
		fault := t.checkText(r.raw)
		if fault == nil && r.line > t.header.line && !r.isEmpty() {
			t.Rows++
			if fault = t.checkRow(); fault == nil {
				fault = use(&r.record)
			}
		}
		if fault == nil {
			continue
		}
		bad = append(bad, fmt.Errorf("line %d: %w", r.line, fault))
		if when.NeedsContext(fault) || errors.Is(fault, errInDoubt) {
			break // one option settles all such rows
		}
	}
	switch {
	case len(bad) > 0:
		return bad
	case !errors.Is(err, io.EOF):
		return err
	case t.ragged.varied && t.ragged.doubt != nil:
		return BadRows{t.ragged.doubt}
	}
	return nil
}

func (t *Table) checkRow() error {
	if err := t.checkQuoting(); err != nil {
		return err
	}
	if t.reader.fault != nil {
		return t.reader.fault
	}
	return t.checkWidth()
}

// explainLongStart prefers the error of a first row that is over the limit.
func (t *Table) explainLongStart(opts Options, err error) error {
	r := t.reader
	r.dialect = dialect{separator: ',', lineEnd: findLineEnd(r.data, opts.Quoting), quoting: opts.Quoting}
	if long := r.next(); long != nil && !errors.Is(long, io.EOF) {
		return long
	}
	return err
}

// open starts a pass over file, after its byte-order mark, which overrules a stated encoding.
func (t *Table) open(file io.Reader) error {
	buffered := bufio.NewReader(file)
	mark, err := buffered.Peek(len(byteOrderMark))
	if err != nil && !errors.Is(err, io.EOF) {
		return err
	}
	switch {
	case bytes.HasPrefix(mark, []byte("\xff\xfe")):
		t.encoding = unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM)
	case bytes.HasPrefix(mark, []byte("\xfe\xff")):
		t.encoding = unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM)
	case string(mark) == byteOrderMark, t.encoding == unicode.UTF8:
		t.encoding = nil
	}
	r := t.reader
	if *r = (reader{dialect: r.dialect, buffer: r.buffer, from: buffered}); t.encoding != nil {
		r.from = t.encoding.NewDecoder().Reader(buffered)
	}
	err = r.fill()
	r.data, t.hasMark = bytes.CutPrefix(r.data, []byte(byteOrderMark))
	return err
}

// checkText refuses what the decoder has changed, or the encoder could not write again.
func (t *Table) checkText(text []byte) error {
	if t.encoding != nil && (bytes.ContainsRune(text, utf8.RuneError) || !t.canEncode(text)) {
		return fmt.Errorf("a character is damaged, or is not in %v: correct it, state another --encoding, or save the file as UTF-8", t.encoding)
	}
	return nil
}

func (t *Table) canEncode(text []byte) bool {
	if t.encoding == nil {
		return true
	}
	_, err := t.encoding.NewEncoder().Bytes(text)
	return err == nil
}

// write copies file, and lets fill append the new cells of each record below the header.
func (t *Table) write(to io.Writer, file io.Reader, fill func(out []byte, r *record) ([]byte, error)) (err error) {
	if err := t.open(file); err != nil {
		return err
	}
	if t.encoding != nil {
		encoder := transform.NewWriter(to, t.encoding.NewEncoder())
		defer func() {
			if err == nil {
				err = encoder.Close()
			}
		}()
		to = encoder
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
		case r.line > h.line:
			out, err = fill(out, &r.record)
		case r.line == h.line && h.isNamed():
			for _, name := range t.added {
				out = append(append(out, name...), h.separator)
			}
		default:
			out = t.pad(out, &r.record)
		}
		if err != nil {
			return err
		}
		out = append(out, r.raw...)
	}
}

// pad appends empty cells for a title or an empty row, if it is as wide as the header.
func (t *Table) pad(out []byte, r *record) []byte {
	if _, stated := statedSeparator(r.raw); !stated && len(r.cells) == len(t.header.names) && len(r.cells) > 1 {
		for range t.added {
			out = append(out, t.header.separator)
		}
	}
	return out
}
