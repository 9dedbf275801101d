package firn

import (
	"database/sql/driver"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"strconv"
)

// An ID is a unique positive integer. No generator or counter issues 0, so the
// zero ID can stand for "none".
//
// In JSON and in logs an ID is a string, because JavaScript and many JSON
// readers round numbers above 2^53-1. It is read from a string or a number.
// In SQL it is a 64-bit integer.
type ID int64

// ParseID reads a decimal ID. [Form] reads the other text forms.
func ParseID(s string) (ID, error) { return Decimal.Parse(s) }

// MustParseID is [ParseID] for text known to be valid. It panics on an error.
func MustParseID(s string) ID {
	id, err := ParseID(s)
	if err != nil {
		panic(err)
	}
	return id
}

// String returns id in decimal.
func (id ID) String() string { return Decimal.Format(id) }

// Format makes fmt's integer verbs, such as %x, act on the number rather than
// on the result of String.
func (id ID) Format(f fmt.State, verb rune) {
	if verb == 's' || verb == 'q' {
		fmt.Fprintf(f, fmt.FormatString(f, verb), id.String())
		return
	}
	fmt.Fprintf(f, fmt.FormatString(f, verb), int64(id))
}

// LogValue makes id a string in slog records.
func (id ID) LogValue() slog.Value { return slog.StringValue(id.String()) }

func (id ID) check() error {
	if id < 0 {
		return errNegative(id)
	}
	return nil
}

func errNegative(id ID) error { return fmt.Errorf("ID %d is negative, and no ID is", int64(id)) }

// AppendText appends id in decimal.
func (id ID) AppendText(dst []byte) ([]byte, error) {
	if id < 0 {
		return dst, errNegative(id)
	}
	return appendDecimal(dst, uint64(id)), nil
}

// MarshalText returns id in decimal.
func (id ID) MarshalText() ([]byte, error) { return id.AppendText(nil) }

// UnmarshalText reads a decimal ID.
func (id *ID) UnmarshalText(text []byte) error { return id.set(ParseID(string(text))) }

// AppendJSON appends id as a JSON string.
func (id ID) AppendJSON(dst []byte) ([]byte, error) {
	if id < 0 {
		return dst, errNegative(id)
	}
	return append(appendDecimal(append(dst, '"'), uint64(id)), '"'), nil
}

// MarshalJSON returns id as a JSON string.
func (id ID) MarshalJSON() ([]byte, error) { return id.AppendJSON(make([]byte, 0, 32)) }

// UnmarshalJSON reads a JSON string or integer. JSON null changes nothing.
func (id *ID) UnmarshalJSON(data []byte) error {
	if string(data) == "null" {
		return nil
	}
	if n := len(data); n < 2 || data[0] != '"' || data[n-1] != '"' {
		return id.UnmarshalText(data)
	}
	if id.UnmarshalText(data[1:len(data)-1]) == nil {
		return nil
	}
	var text string // it may have escapes
	if err := json.Unmarshal(data, &text); err != nil {
		return err
	}
	return id.set(ParseID(text))
}

// AppendBinary appends id as 8 big-endian bytes, which sort as the numbers do.
func (id ID) AppendBinary(dst []byte) ([]byte, error) {
	if id < 0 {
		return dst, errNegative(id)
	}
	return binary.BigEndian.AppendUint64(dst, uint64(id)), nil
}

// MarshalBinary returns id as 8 big-endian bytes.
func (id ID) MarshalBinary() ([]byte, error) { return id.AppendBinary(nil) }

// UnmarshalBinary reads 8 big-endian bytes.
func (id *ID) UnmarshalBinary(data []byte) error {
	if len(data) != 8 {
		return fmt.Errorf("a binary ID has 8 bytes, not %d", len(data))
	}
	read := ID(binary.BigEndian.Uint64(data))
	return id.set(read, read.check())
}

// Value gives id to database/sql as an int64.
func (id ID) Value() (driver.Value, error) { return int64(id), id.check() }

// Scan reads an integer, decimal text, or a float too small to have been
// rounded. For a column that can be NULL, scan into sql.Null[firn.ID].
func (id *ID) Scan(src any) error {
	switch v := src.(type) {
	case int64:
		return id.set(ID(v), ID(v).check())
	case uint64:
		return id.set(ParseID(strconv.FormatUint(v, 10)))
	case string:
		return id.set(ParseID(v))
	case []byte:
		return id.UnmarshalText(v)
	case float64:
		if v > float64(MaxID53) {
			return fmt.Errorf("ID %g is a float above 2^53-1, so it was rounded on its way here: keep IDs as integers or text", v)
		}
		if v < 0 || v != math.Trunc(v) {
			return fmt.Errorf("ID %g is not a whole number of 0 or more", v)
		}
		return id.set(ID(v), nil)
	case nil:
		return errors.New("NULL is not an ID: scan into sql.Null[firn.ID] or a pointer")
	}
	return fmt.Errorf("a %T is not an ID", src)
}

// set stores v unless err is set, so that bad input changes nothing.
func (id *ID) set(v ID, err error) error {
	if err == nil {
		*id = v
	}
	return err
}

// An ID53 is an [ID] that JavaScript keeps exactly. In JSON it is a number, and
// it is read from a number or a string. Every encoding and decoding refuses a
// value above [MaxID53] instead of letting it be rounded.
//
// Convert with ID53(id) the IDs of a counter or of a layout of at most 53 bits,
// such as js53.
//
// For a string in JSON, use [ID]. The tag option ",string" does not work on an
// ID53: encoding/json would still write a number, and then refuse to read it.
type ID53 int64

// MaxID53 is 2^53-1, JavaScript's Number.MAX_SAFE_INTEGER.
const MaxID53 = 1<<53 - 1

func (id ID53) check() error {
	if id > MaxID53 {
		return fmt.Errorf("ID %d is above 2^53-1, where JavaScript rounds: use firn.ID, or a 53-bit layout such as js53", int64(id))
	}
	return ID(id).check()
}

// String returns id in decimal.
func (id ID53) String() string { return ID(id).String() }

// Format is [ID.Format].
func (id ID53) Format(f fmt.State, verb rune) { ID(id).Format(f, verb) }

// LogValue makes id a number in slog records, or a string if that would be rounded.
func (id ID53) LogValue() slog.Value {
	if id > MaxID53 {
		return ID(id).LogValue()
	}
	return slog.Int64Value(int64(id))
}

// AppendText appends id in decimal, which is also its JSON.
func (id ID53) AppendText(dst []byte) ([]byte, error) {
	if err := id.check(); err != nil {
		return dst, err
	}
	return ID(id).AppendText(dst)
}

// AppendBinary is [ID.AppendBinary].
func (id ID53) AppendBinary(dst []byte) ([]byte, error) {
	if err := id.check(); err != nil {
		return dst, err
	}
	return ID(id).AppendBinary(dst)
}

// MarshalText returns id in decimal.
func (id ID53) MarshalText() ([]byte, error) { return id.AppendText(nil) }

// MarshalJSON returns id as a JSON number.
func (id ID53) MarshalJSON() ([]byte, error) { return id.AppendText(nil) }

// MarshalBinary is [ID.MarshalBinary].
func (id ID53) MarshalBinary() ([]byte, error) { return id.AppendBinary(nil) }

// Value is [ID.Value].
func (id ID53) Value() (driver.Value, error) { return int64(id), id.check() }

// UnmarshalText is [ID.UnmarshalText].
func (id *ID53) UnmarshalText(text []byte) error {
	return id.read(func(wide *ID) error { return wide.UnmarshalText(text) })
}

// UnmarshalJSON is [ID.UnmarshalJSON].
func (id *ID53) UnmarshalJSON(data []byte) error {
	return id.read(func(wide *ID) error { return wide.UnmarshalJSON(data) })
}

// UnmarshalBinary is [ID.UnmarshalBinary].
func (id *ID53) UnmarshalBinary(data []byte) error {
	return id.read(func(wide *ID) error { return wide.UnmarshalBinary(data) })
}

// Scan is [ID.Scan].
func (id *ID53) Scan(src any) error {
	return id.read(func(wide *ID) error { return wide.Scan(src) })
}

// read decodes as an ID does, and keeps the result only if it fits.
func (id *ID53) read(decode func(*ID) error) error {
	wide := ID(*id)
	if err := decode(&wide); err != nil {
		return err
	}
	return (*ID)(id).set(wide, ID53(wide).check())
}
