package decode

import (
	"strconv"
	"time"

	"github.com/firnid/firn"
)

// None of these writers escapes anything: a field's name is a plain word, and the
// rest is spelled by this package, never copied from the input.

// AppendJSON appends r as an object, with an integer ID in decimal:
//
//	{"id":"…","time":"2016-04-30T11:18:25.796Z","fields":{"worker":1,"sequence":7}}
func (d *Decoder) AppendJSON(dst []byte, r Reading) []byte {
	dst = r.appendID(append(dst, `{"id":"`...))
	dst = d.appendTime(append(dst, `","time":"`...), r.Time)
	dst = append(dst, `","fields":{`...)
	for i, f := range d.fieldsOf(r) {
		if i > 0 {
			dst = append(dst, ',')
		}
		dst = append(append(append(dst, '"'), f.Name...), `":`...)
		dst = appendField(dst, f, r.ID)
	}
	return append(dst, "}}"...)
}

// AppendCSVHeader appends the names of the columns of [Decoder.AppendCSV].
func (d *Decoder) AppendCSVHeader(dst []byte) []byte {
	dst = append(dst, "id,time"...)
	for _, f := range d.fields {
		dst = append(append(dst, ','), f.Name...)
	}
	return dst
}

// AppendCSV appends r as a row. A UUID or ULID leaves the layout's fields empty.
func (d *Decoder) AppendCSV(dst []byte, r Reading) []byte {
	dst = d.appendTime(append(r.appendID(dst), ','), r.Time)
	for _, f := range d.fields {
		if dst = append(dst, ','); r.Kind == Integer {
			dst = appendField(dst, f, r.ID)
		}
	}
	return dst
}

// AppendLine appends the ID, its time, its age and each field as name=value, with tabs between.
func (d *Decoder) AppendLine(dst []byte, r Reading, now time.Time) []byte {
	dst = d.appendTime(append(r.appendID(dst), '\t'), r.Time)
	dst = appendAge(append(dst, '\t'), r.Time, now)
	for _, f := range d.fieldsOf(r) {
		dst = append(append(append(dst, '\t'), f.Name...), '=')
		dst = appendField(dst, f, r.ID)
	}
	return dst
}

func (d *Decoder) fieldsOf(r Reading) []firn.Field {
	if r.Kind != Integer {
		return nil
	}
	return d.fields
}

func (r Reading) appendID(dst []byte) []byte {
	if r.Kind != Integer {
		return append(dst, r.Text...)
	}
	return firn.Decimal.Append(dst, r.ID)
}

func appendField(dst []byte, f firn.Field, id firn.ID) []byte {
	return firn.Decimal.Append(dst, firn.ID(f.Of(id)))
}

func (d *Decoder) appendTime(dst []byte, t time.Time) []byte { return appendTime(dst, t.In(d.zone)) }

// appendTime appends t as RFC 3339 with milliseconds. The time package is several
// times as fast without them, so they go in afterwards.
func appendTime(dst []byte, t time.Time) []byte {
	_, offset := t.Zone()
	if offset%60 != 0 { // as in some zones until 1972, which RFC 3339 cannot state
		t, offset = t.UTC(), 0
	}
	dst = t.AppendFormat(dst, time.RFC3339)
	at, ms := len(dst)-len("Z"), t.Nanosecond()/1e6
	if offset != 0 {
		at = len(dst) - len("+00:00")
	}
	dst = append(dst, ".000"...)
	copy(dst[at+4:], dst[at:])
	dst[at], dst[at+1], dst[at+2], dst[at+3] = '.', '0'+byte(ms/100), '0'+byte(ms/10%10), '0'+byte(ms%10)
	return dst
}

// appendAge appends "3 days ago" or "in 3 days", in the largest unit that fits twice.
func appendAge(dst []byte, t, now time.Time) []byte {
	seconds := (now.UnixMilli() - t.UnixMilli()) / 1000 // a Duration would overflow
	before, after := "", " ago"
	if seconds < 0 {
		seconds, before, after = -seconds, "in ", ""
	}
	for _, unit := range [...]struct {
		name    string
		seconds int64
	}{{" years", 31556952}, {" days", 86400}, {" hours", 3600}, {" minutes", 60}, {" seconds", 1}} {
		if seconds >= 2*unit.seconds {
			dst = strconv.AppendInt(append(dst, before...), seconds/unit.seconds, 10)
			return append(append(dst, unit.name...), after...)
		}
	}
	return append(dst, "just now"...)
}
