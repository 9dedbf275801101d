package cli

import (
	"fmt"
	"sort"
	"strings"
	"time"

	"github.com/firnid/firn"
)

// maxPartitions is the most periods that "firn range --every" prints: 273 years of days.
const maxPartitions = 100_000

// A calendarUnit is a day, a month or a year.
type calendarUnit struct {
	format              string // of a period's name
	years, months, days int
}

func parseCalendarUnit(s string) (calendarUnit, error) {
	switch strings.ToLower(s) {
	case "day":
		return calendarUnit{format: time.DateOnly, days: 1}, nil
	case "month":
		return calendarUnit{format: "2006-01", months: 1}, nil
	case "year":
		return calendarUnit{format: "2006", years: 1}, nil
	}
	return calendarUnit{}, fmt.Errorf("%q is not a period: use day, month or year", s)
}

// A partition is the IDs of one period: lo <= id < hi.
type partition struct {
	name   string
	lo, hi firn.ID
}

// partitions returns the whole periods that the span touches. A bound is the first
// ID of the tick that holds a midnight, whatever the span, so separate runs meet
// too. A period with no tick of its own is left out, as databases refuse it.
func (u calendarUnit) partitions(l firn.Layout, from, to time.Time, zone *time.Location) (all []partition, err error) {
	if from.Before(l.Epoch()) {
		from = l.Epoch()
	}
	date, err := time.Parse(u.format, from.In(zone).Format(u.format)) // the period's first day
	if err != nil || !from.Before(to) {
		return nil, err
	}
	for start := midnight(date, zone); start.Before(to); {
		next := date.AddDate(u.years, u.months, u.days)
		end, p := midnight(next, zone), partition{name: date.Format(u.format)}
		if p.lo, err = firstID(l, start); err == nil {
			p.hi, err = firstID(l, end)
		}
		switch {
		case err != nil:
			return nil, fmt.Errorf("period %s ends after layout %s, on %s: end the range before that period", p.name, l, formatDate(l.End()))
		case len(all) == maxPartitions:
			return nil, fmt.Errorf("the range is over the limit of %d periods: shorten it, or use a longer period", maxPartitions)
		case p.lo < p.hi:
			all = append(all, p)
		}
		date, start = next, end
	}
	return all, nil
}

// firstID returns the first ID of the tick that holds t, or 0 before the epoch.
func firstID(l firn.Layout, t time.Time) (firn.ID, error) {
	if t.Before(l.Epoch()) {
		return 0, nil
	}
	return l.Make(firn.Parts{Time: t})
}

// midnight returns when a date, given in UTC, begins in zone. time.Date would not
// do, as some zones skip or repeat their midnight.
func midnight(date time.Time, zone *time.Location) time.Time {
	const reach = 24 * 60 * 60 // seconds; no zone is that far from UTC
	at := func(i int) time.Time { return time.Unix(date.Unix()-reach+int64(i), 0).In(zone) }
	return at(sort.Search(2*reach, func(i int) bool {
		_, offset := at(i).Zone()
		return i+offset >= reach
	}))
}
