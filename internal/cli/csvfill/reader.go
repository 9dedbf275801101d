package csvfill

import (
	"bytes"
	"errors"
	"fmt"
	"io"
)

// A reader reads records in constant memory.
type reader struct {
	dialect
	from   io.Reader
	buffer []byte
	data   []byte // the unread part of buffer
	atEnd  bool   // of from
	lines  int    // before data
	record        // the latest, valid until the next
}

func newReader(from io.Reader) *reader {
	return &reader{from: from, buffer: make([]byte, maxRecord+1)}
}

func (r *reader) fill() error {
	kept := copy(r.buffer, r.data)
	n, err := io.ReadFull(r.from, r.buffer[kept:])
	r.data = r.buffer[:kept+n]
	if r.atEnd = errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF); r.atEnd {
		return nil
	}
	return err
}

// next reads a record, or returns io.EOF.
func (r *reader) next() error {
	for {
		if r.atEnd && len(r.data) == 0 {
			return io.EOF
		}
		r.line = r.lines + 1
		if r.split(r.data[:min(len(r.data), maxRecord)], &r.record) || r.atEnd {
			r.data = r.data[len(r.raw):]
			r.lines += bytes.Count(r.raw, []byte{r.lineEnd})
			return nil
		}
		if len(r.data) > maxRecord {
			return fmt.Errorf("line %d: the row is longer than the limit of %d bytes: look for a quote that never closes, state --quoting if the file is not CSV, or leave out the longest column", r.line, maxRecord)
		}
		if err := r.fill(); err != nil {
			return err
		}
	}
}
