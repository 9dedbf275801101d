package pattern

import "time"

// periodLayout, cut to length, spells a period's name.
const periodLayout = "2006010215"

func (p *Pattern) periodLayout() string { return periodLayout[:2+2*int(p.finest)] }

// Period names the year, month, day or hour that t lies in, as the finest field of
// the date has it: "2027", "202701", "20270102" or "2027010215". Keep one count for
// each name. An hour that comes twice, when the clocks go back, is one period.
// Without a date, the name is "".
func (p *Pattern) Period(t time.Time) string {
	if !p.Dated() {
		return ""
	}
	return t.In(p.zone).Format(p.periodLayout())
}

// Bounds returns a span around t, from from up to until, in which the period
// stays the same. That is all of it, unless the zone's offset changes in it.
// The pattern must have a date.
func (p *Pattern) Bounds(t time.Time) (from, until time.Time) {
	t = t.In(p.zone)
	_, offset := t.Zone()
	date := [...]int{year: t.Year(), month: int(t.Month()), day: t.Day(), hour: t.Hour()}
	copy(date[p.finest+1:], []int{month: 1, day: 1, hour: 0}[p.finest+1:])
	at := func() time.Time {
		return time.Date(date[year], time.Month(date[month]), date[day], date[hour], 0, 0, 0, time.FixedZone("", offset)).In(p.zone)
	}
	from = at()
	date[p.finest]++
	until = at()
	offsetFrom, offsetUntil := t.ZoneBounds()
	if offsetFrom.After(from) {
		from = offsetFrom
	}
	if offsetUntil.After(t) && offsetUntil.Before(until) {
		until = offsetUntil
	}
	return from, until
}

// Start returns when the period of a name begins, and whether the zone has one so named.
func (p *Pattern) Start(period string) (time.Time, bool) {
	if !p.Dated() {
		return time.Time{}, false
	}
	t, err := time.ParseInLocation(p.periodLayout(), period, p.zone)
	if err != nil {
		return t, false
	}
	if p.Period(t) != period { // The clocks skip its first moment.
		_, t = p.Bounds(t)
	}
	for p.Period(t) == period && p.Period(t.Add(-time.Second)) == period { // They pass that twice.
		t, _ = p.Bounds(t.Add(-time.Second))
	}
	return t, p.Period(t) == period
}
