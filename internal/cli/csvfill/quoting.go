package csvfill

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// A Quoting says how a file keeps a separator or a line end inside a cell.
type Quoting uint8

// The zero Quoting is unstated: it is CSV, but a row that has another reading is an error.
const (
	CSV          Quoting = iota + 1 // in quotes, with "" for a quote
	None                            // it cannot
	Backslash                       // after a backslash, and quotes mean nothing
	CSVBackslash                    // in quotes or after a backslash
)

// Quotings returns the names that [ParseQuoting] reads.
func Quotings() []string { return []string{"csv", "none", "backslash", "csv-backslash"} }

// ParseQuoting reads a Quoting's name.
func ParseQuoting(name string) (Quoting, error) {
	if i := slices.Index(Quotings(), strings.ToLower(name)); i >= 0 {
		return Quoting(i + 1), nil
	}
	return 0, fmt.Errorf("%q is not a way of quoting: use one of %s", name, strings.Join(Quotings(), ", "))
}

func (q Quoting) quotes() bool  { return q != None && q != Backslash }
func (q Quoting) escapes() bool { return q == Backslash || q == CSVBackslash }

// advice says when to state a quoting other than CSV.
func (q Quoting) advice() string {
	switch q {
	case Backslash:
		return "--quoting backslash if mysql --batch, INTO OUTFILE or PostgreSQL's COPY wrote the file"
	case CSVBackslash:
		return `--quoting csv-backslash if the file writes a quote inside quotes as \"`
	default:
		return "--quoting none if the file never quotes, as with psql -A"
	}
}

// errInDoubt is the cause when a row has two readings.
var errInDoubt = errors.New("the file can be read in two ways")

// rarelyQuoted reports whether the separator is that of a format which never quotes.
func (d dialect) rarelyQuoted() bool { return d.separator == '\t' || d.separator == '|' }

// isNull reports whether a cell is a database's word for no value.
func isNull(cell []byte) bool { return string(cell) == `\N` || string(cell) == "NULL" }

// checkQuoting fails if the quoting is unstated, and the latest record has
// another reading than CSV's: one with other rows, or another cell in the column.
func (t *Table) checkQuoting() error {
	r, h := t.reader, &t.header
	if h.quoting != 0 || r.fault == nil && len(r.cells) == len(h.names) && r.lines <= r.line && bytes.IndexByte(r.raw, '\\') < 0 {
		return nil
	}
	// A program that quotes a name or the column's value is one that quotes.
	others := []Quoting{Backslash, CSVBackslash, None}
	if h.isQuoted || r.isQuoted(h.column) && t.fits(r.cell(h.column)) {
		others = others[1:2]
	} else if bytes.Contains(r.raw, []byte(`\"`)) {
		others[0], others[1] = others[1], others[0]
	}
	for _, q := range others {
		switch {
		case !t.readsOtherwise(q):
		case r.fault != nil:
			return fmt.Errorf("%w; or else %w: add %s", r.fault, errInDoubt, q.advice())
		case q.escapes() && bytes.IndexByte(r.raw, '\\') >= 0 && r.lines <= r.line:
			return fmt.Errorf("%w, as a backslash may escape what follows it: add %s, or else --quoting csv", errInDoubt, q.advice())
		default:
			return fmt.Errorf("%w, as a quote may be plain text or may join lines or cells: add %s, or else --quoting csv", errInDoubt, q.advice())
		}
	}
	return nil
}

// readsOtherwise reports whether, under q, the latest record's bytes are all in
// likely rows, and those are not the record over again.
func (t *Table) readsOtherwise(q Quoting) bool {
	r, h, other := t.reader, &t.header, &t.other
	d := h.dialect
	d.quoting = q
	width := len(h.names)
	if !h.isNamed() {
		width = h.widths[q]
	}
	data := r.raw[:len(r.raw)+len(r.data)] // the unread bytes follow the record's
	for read := 0; read < len(r.raw); read += len(other.raw) {
		d.splitAtMost(data[read:], other, 2*width)
		cell, full := other.cell(h.column), len(other.cells) == width
		switch whole := len(other.raw) >= len(r.raw); {
		case other.isEmpty() && !whole:
		case other.fault != nil, !full && read == 0 && whole:
			return false
		case !t.fits(cell) && (!full || !isNull(cell) && !d.rarelyQuoted()):
			return false
		case read == 0 && whole:
			return r.fault != nil || len(bytes.TrimSpace(other.raw[len(r.raw):])) > 0 || !bytes.Equal(cell, r.cell(h.column))
		}
	}
	return true
}
