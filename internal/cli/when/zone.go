package when

import (
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"
	_ "time/tzdata" // for hosts without zone files
)

// LoadZone returns the zone with an IANA name such as Asia/Shanghai, or UTC, or
// a fixed offset such as +08:00 or UTC+8, or the host's own for "local". It
// refuses abbreviations: CST is several zones, and EST has no summer time.
func LoadZone(name string) (*time.Location, error) {
	var r reading
	if r.load(name) && r.ownOffset() == nil && r.hasOffset && r.done() {
		if r.offset == 0 {
			return time.UTC, nil
		}
		return time.FixedZone(time.Unix(0, 0).In(time.FixedZone("", r.offset)).Format("-07:00"), r.offset), nil
	}
	if strings.EqualFold(name, "local") {
		return time.Local, nil
	}
	const way = "use a name such as Asia/Shanghai or America/Chicago, UTC, or an offset such as +08:00"
	if n := len(name); n >= 2 && n <= 4 && strings.Trim(name, "ABCDEFGHIJKLMNOPQRSTUVWXYZ") == "" {
		return nil, fmt.Errorf("%q is an abbreviation, which can mean several zones: %s", name, way)
	}
	zone, err := time.LoadLocation(name)
	if err != nil || name == "" {
		return nil, fmt.Errorf("%q is not a time zone: %s", name, way)
	}
	return zone, nil
}

// zones holds a *time.Location for each name that a time has used, since loading one is slow.
var zones sync.Map

// namedZone returns the zone with an IANA name, which Oracle writes in capitals, or nil.
func namedZone(name string) *time.Location {
	known, _ := zones.Load(name)
	if zone, ok := known.(*time.Location); ok {
		return zone
	}
	zone, err := time.LoadLocation(name)
	if err != nil {
		title := []byte(name)
		for i := 1; i < len(name); i++ {
			if name[i] >= 'A' && name[i] <= 'Z' && isLetter(name[i-1]|0x20) && name[:i+1] != "US" {
				title[i] |= 0x20
			}
		}
		if zone, err = time.LoadLocation(string(title)); err != nil {
			return nil
		}
	}
	zones.Store(strings.Clone(name), zone)
	return zone
}

// cutZoneName takes a name such as America/New_York off the end of a time.
func cutZoneName(s string) (before string, zone *time.Location) {
	s = strings.TrimRight(s, " ")
	space := strings.LastIndexByte(s, ' ')
	if name := s[space+1:]; space > 0 && len(s) <= maxLength && isLetter(name[0]|0x20) {
		if _, city, _ := strings.Cut(name, "/"); city != "" && isLetter(city[0]|0x20) {
			return s[:space], namedZone(name)
		}
	}
	return s, nil
}

// homeOf returns the zone of an abbreviation that has one meaning in the zone
// database, or nil. CST, CDT, PST and IST each have several.
func homeOf(abbreviation string) *time.Location {
	switch abbreviation {
	case "est", "edt":
		return namedZone("America/New_York")
	case "cet", "cest":
		return namedZone("Europe/Berlin")
	case "eet", "eest":
		return namedZone("Europe/Athens")
	case "aest", "aedt":
		return namedZone("Australia/Sydney")
	case "jst":
		return namedZone("Asia/Tokyo")
	}
	return nil
}

// universal steps over a name of UTC.
func (r *reading) universal() bool {
	w := r.word()
	switch string(r.text[w.from:w.to]) {
	case "z", "utc", "gmt", "ut":
		return true
	}
	r.pos = w.from
	return false
}

// zone reads what follows a clock: an offset, an abbreviation, or nothing.
func (r *reading) zone() error {
	if err := r.ownOffset(); err != nil {
		return err
	}
	r.skip(' ')
	start := r.pos
	switch last := r.text[r.end-1]; {
	case !r.hasOffset:
		if r.abbreviation = r.word(); r.abbreviation.len() == 1 || r.abbreviation.len() > 5 {
			return errUnknown
		}
	// The rest only repeat the offset, as JavaScript, Java and Go write it.
	case r.peek() == '(' && last == ')', r.peek() == '[' && last == ']':
		r.pos = r.end
	case r.peek() == '+', r.peek() == '-':
		if offset := r.offset; r.ownOffset() != nil || r.offset != offset {
			return errUnknown
		}
	case r.half() != 0, r.word().len() > 5:
		r.pos = start
	}
	r.skip(' ')
	return nil
}

// ownOffset reads Z, UTC, +8, +08, +0800, +08:00 or GMT+8, if one is next.
func (r *reading) ownOffset() error {
	if r.universal() {
		r.hasOffset = true
		r.skip(' ')
	}
	sign := 1
	if r.skip('-') {
		sign = -1
	} else if !r.skip('+') {
		return nil
	}
	n, digits := r.number()
	hours, minutes := int(n), 0
	switch {
	case digits == 4:
		hours, minutes = hours/100, hours%100
	case digits == 0, digits > 2, r.skip(':') && !r.small(&minutes, 2):
		return errUnknown
	}
	if hours > 15 || minutes > 59 {
		return errors.New("has an offset that no zone has: correct it")
	}
	r.hasOffset, r.offset = true, sign*(hours*60+minutes)*60
	return nil
}

// locate returns the one instant at which clocks in zone showed wall. An
// abbreviation counts only if it is the zone's own at that instant. In place of
// no zone or UTC, that may be the abbreviation's home.
func (r *reading) locate(wall time.Time, zone *time.Location) (time.Time, error) {
	var abbreviation string
	if a := r.abbreviation; a.len() > 0 {
		abbreviation = string(r.text[a.from:a.to])
		if home := homeOf(abbreviation); home != nil && (zone == nil || zone == time.UTC) {
			zone = home
		}
	}
	switch {
	case zone == nil && abbreviation != "":
		return wall, fmt.Errorf("has only an abbreviation, which can mean several zones, so it %w", ErrNoZone)
	case zone == nil:
		return wall, ErrNoZone
	}
	// No zone has changed its offset twice in two days.
	const day = 24 * time.Hour
	_, before := wall.Add(-day).In(zone).Zone()
	_, after := wall.Add(day).In(zone).Zone()
	first, second := wall.Add(-time.Duration(before)*time.Second), wall.Add(-time.Duration(after)*time.Second)
	if before == after && abbreviation == "" {
		return first, nil
	}
	fits := func(t time.Time, offset int) bool {
		name, actual := t.In(zone).Zone()
		return actual == offset && (abbreviation == "" || strings.EqualFold(name, abbreviation))
	}
	switch early, late := fits(first, before), fits(second, after); {
	case r.dateAlone && early == late && first.In(zone).Day() == wall.Day():
		return first, nil // the clocks changed at midnight
	case early && late && before != after:
		return wall, fmt.Errorf("occurs twice in %v, as the clocks went back: add its offset, %s for the first or %s for the second",
			zone, first.In(zone).Format("-07:00"), second.In(zone).Format("-07:00"))
	case early:
		return first, nil
	case late:
		return second, nil
	case abbreviation != "":
		return wall, fmt.Errorf("has an abbreviation that %v did not use at that time: state the zone that it means, or write an offset such as +08:00", zone)
	}
	return wall, fmt.Errorf("never occurred in %v, as the clocks went forward: check the zone, or add the time's offset", zone)
}
