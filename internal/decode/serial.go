package decode

import (
	"fmt"
	"strconv"
	"time"

	"github.com/firnid/firn"
	"github.com/firnid/firn/pattern"
)

// A Serial is a counter's text, taken apart.
type Serial struct {
	Text          string // as it was issued
	Period        string // empty if the pattern has no date
	pattern.Parts        // whose Time is in the pattern's zone
}

// A SerialDecoder reads the texts of a counter, or of a whole family, that has a
// pattern. It is safe for concurrent use.
type SerialDecoder struct {
	space   firn.Space
	pattern *pattern.Pattern
	zone    *time.Location
}

// NewSerial returns a SerialDecoder that writes times in zone, or if that is nil
// in the pattern's own. The space must have a pattern.
func NewSerial(space firn.Space, zone *time.Location) (*SerialDecoder, error) {
	p, err := pattern.New(space.Counter.Pattern, space.Counter.Zone)
	if err != nil {
		return nil, err
	}
	return &SerialDecoder{space, p, zone}, nil
}

// Decode reads one text, after cleaning it as [Decoder.Decode] does. If the space
// could never issue it, the error is [pattern.ErrMistyped].
func (d *SerialDecoder) Decode(text string) (Serial, error) {
	text = clean(text)
	parts, err := d.pattern.Parse(text)
	if err != nil {
		return Serial{}, err
	}
	var cause string
	switch spec, n := d.space.Counter, firn.ID(parts.N); {
	case !d.space.Family && parts.Member != d.space.Member:
		cause = fmt.Sprintf("its member is %q, not %q", parts.Member, d.space.Member)
	case n < spec.Start || n > spec.Max || int64(n-spec.Start)%spec.Increment != 0:
		cause = fmt.Sprintf("its number is %d, and the counter goes from %d to %d in steps of %d", n, spec.Start, spec.Max, spec.Increment)
	default:
		text, err = d.pattern.Format(parts)
		return Serial{text, d.pattern.Period(parts.Time), parts}, err
	}
	return Serial{}, fmt.Errorf("%.140q %w for space %q: %s", text, pattern.ErrMistyped, d.space.Name, cause)
}

// each calls part with the name and value of each part that the pattern has,
// none of which needs escaping.
func (d *SerialDecoder) each(s Serial, part func(name, value string)) {
	if d.pattern.Dated() {
		if d.zone != nil {
			s.Time = s.Time.In(d.zone)
		}
		part("time", string(appendTime(nil, s.Time)))
		part("period", s.Period)
	}
	if d.pattern.HasMember() {
		part("member", s.Member)
	}
	part("number", strconv.FormatInt(s.N, 10))
}

// AppendJSON appends s as an object of strings. The time is the start of its period:
//
//	{"id":"SO20270102-000001","time":"2027-01-02T00:00:00.000+08:00","period":"20270102","number":"1"}
func (d *SerialDecoder) AppendJSON(dst []byte, s Serial) []byte {
	dst = append(dst, `{"id":"`+s.Text...)
	d.each(s, func(name, value string) { dst = append(dst, `","`+name+`":"`+value...) })
	return append(dst, `"}`...)
}

// AppendCSVHeader appends the names of the columns of [SerialDecoder.AppendCSV].
func (d *SerialDecoder) AppendCSVHeader(dst []byte) []byte {
	dst = append(dst, "id"...)
	d.each(Serial{}, func(name, _ string) { dst = append(dst, ","+name...) })
	return dst
}

// AppendCSV appends s as a row.
func (d *SerialDecoder) AppendCSV(dst []byte, s Serial) []byte {
	dst = append(dst, s.Text...)
	d.each(s, func(_, value string) { dst = append(dst, ","+value...) })
	return dst
}

// AppendLine appends the text and each part as name=value, with tabs between.
func (d *SerialDecoder) AppendLine(dst []byte, s Serial) []byte {
	dst = append(dst, s.Text...)
	d.each(s, func(name, value string) { dst = append(dst, "\t"+name+"="+value...) })
	return dst
}
