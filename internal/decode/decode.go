// Package decode reads IDs as people have them, for the command and the server:
// it cleans pasted text, finds the time and fields, judges the date, and writes
// the result.
package decode

import (
	"fmt"
	"strings"
	"time"

	"github.com/google/uuid"
	"github.com/oklog/ulid/v2"

	"github.com/firnid/firn"
)

// A Kind says what sort of ID was read.
type Kind uint8

// The kinds of ID.
const (
	Integer Kind = iota
	UUIDv7
	ULID
)

// A Reading is a decoded ID.
type Reading struct {
	Kind Kind
	ID   firn.ID // of an Integer
	Text string  // of the other kinds, in its usual spelling
	Time time.Time
}

// A Decoder reads the IDs of one layout and text form, and any UUIDv7 or ULID.
// It is safe for concurrent use.
type Decoder struct {
	layout   firn.Layout
	form     firn.Form
	zone     *time.Location
	fields   []firn.Field // those below time
	earliest time.Time    // the first plausible time
}

// New returns a Decoder that writes times in zone. The layout must not be zero.
func New(layout firn.Layout, form firn.Form, zone *time.Location) *Decoder {
	return &Decoder{layout: layout, form: form, zone: zone, fields: layout.Fields()[1:], earliest: earliestIn(layout)}
}

// Decode reads one ID, or a link that holds one, after cleaning it of quotes,
// spaces and trailing commas.
func (d *Decoder) Decode(text string) (Reading, error) {
	text = clean(text)
	r, err := d.decodeBare(text)
	if err != nil {
		if link, ok := parseLink(text); ok {
			return d.decodeLink(link)
		}
	}
	return r, err
}

func (d *Decoder) decodeBare(text string) (Reading, error) {
	// Digits alone are an integer that is too long, although 26 of them would spell a ULID.
	if len(text) >= ulid.EncodedSize && !isDigits(text) {
		if u, err := ulid.ParseStrict(text); err == nil {
			return Reading{Kind: ULID, Text: u.String(), Time: ulid.Time(u.Time()).UTC()}, nil
		}
		if uuid.Validate(text) == nil {
			return readUUID(text)
		}
	}
	id, err := ParseID(d.form, text)
	if err != nil {
		return Reading{}, err
	}
	if id > d.layout.Max() {
		return Reading{}, fmt.Errorf("ID %d has more than the %d bits of layout %s: %s", id, d.layout.Bits(), d.layout, suggest(id, time.Now()))
	}
	return Reading{ID: id, Time: d.layout.Time(id)}, nil
}

func readUUID(text string) (Reading, error) {
	u, err := uuid.Parse(text)
	switch {
	case err != nil:
		return Reading{}, err
	case u.Variant() != uuid.RFC4122:
		return Reading{}, fmt.Errorf("%s is not a standard UUID, and only version 7 is read", u)
	case u.Version() != 7:
		return Reading{}, fmt.Errorf("UUID %s has version %d, and only the time in version 7 is read", u, u.Version())
	}
	return Reading{Kind: UUIDv7, Text: u.String(), Time: time.Unix(u.Time().UnixTime()).UTC()}, nil
}

// ParseID is form.Parse, but its error also names the other forms that would fit.
func ParseID(form firn.Form, text string) (firn.ID, error) {
	id, err := form.Parse(text)
	if err == nil {
		return id, nil
	}
	if whole, fraction, _ := strings.Cut(text, "."); form == firn.Decimal && fraction == "0" && len(whole) > firn.SpreadsheetDigits && isDigits(whole) {
		return 0, fmt.Errorf("ID %.40q has been a float, which keeps only about 16 digits: export IDs as text, with all their digits", text)
	}
	for _, other := range []firn.Form{firn.Decimal, firn.Base32, firn.Base62, firn.Hex} {
		if _, otherErr := other.Parse(text); otherErr == nil {
			return 0, fmt.Errorf("%w: if it is %s, state that format", err, other)
		}
	}
	return 0, err
}

func isDigits(text string) bool { return strings.Trim(text, "0123456789") == "" }
