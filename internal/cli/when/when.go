// Package when reads times as people, databases and spreadsheets write them.
// It never guesses: what has two readings is an error.
package when

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"
)

// These errors end where a command adds the option that settles the matter.
var (
	// ErrNoZone is the cause when a time needs [Parser.Zone].
	ErrNoZone = errors.New("has no zone")
	// ErrNoOrder is the cause when a date needs [Parser.Order].
	ErrNoOrder = errors.New("does not show whether the day or the month comes first")
	// ErrShortYear is the cause when a date such as 10/11/12 needs [Parser.Order].
	ErrShortYear = errors.New("has a two-digit year, which may be its first number or its last")
)

// NeedsContext reports whether err is about a text that a zone or an order may make a time.
func NeedsContext(err error) bool {
	return errors.Is(err, ErrNoZone) || errors.Is(err, ErrNoOrder) || errors.Is(err, ErrShortYear)
}

var errUnknown = errors.New("is not a time in a known form: write it like 2019-03-01 08:00:00")

// An Order says how to read a date such as 03/04/2019.
type Order uint8

// The zero Order is unstated.
const (
	DayFirst Order = iota + 1
	MonthFirst
	YearFirst
)

// ParseOrder reads "day-first", "month-first" or "year-first", or "dmy", "mdy" or "ymd".
func ParseOrder(s string) (Order, error) {
	switch strings.ToLower(s) {
	case "day-first", "dmy":
		return DayFirst, nil
	case "month-first", "mdy":
		return MonthFirst, nil
	case "year-first", "ymd":
		return YearFirst, nil
	}
	return 0, fmt.Errorf("%q is not an order of dates: use day-first, month-first or year-first", s)
}

// A Parser reads times. The zero Parser takes only those that need no context.
type Parser struct {
	// Zone is for times that have no offset of their own.
	Zone *time.Location
	// Order is for dates that do not start with a four-digit year. A date that
	// contradicts it is an error. If it is unstated, dots mean day-first, and any
	// other such date must have a four-digit year and only one reading.
	Order Order
}

// Parse returns the instant that s names, in UTC. A date alone is its midnight.
// An error starts with s in quotes. Parse allocates only when it fails, or at a zone's first use.
func (p Parser) Parse(s string) (time.Time, error) {
	var r reading
	text := s
	if before, zone := cutZoneName(s); zone != nil {
		text, p.Zone = before, zone
	}
	if !r.load(text) {
		return time.Time{}, refusal(s, errUnknown)
	}
	t, err := r.read(p)
	if err != nil {
		return time.Time{}, refusal(s, err)
	}
	return t, nil
}

func refusal(s string, cause error) error {
	if len(s) > maxLength {
		return fmt.Errorf("%s... %w", strconv.Quote(s[:maxLength]), cause)
	}
	return fmt.Errorf("%s %w", strconv.Quote(s), cause)
}

// A reading is a time's text, and the parts found in it so far.
type reading struct {
	scanner
	year, month, day           int
	weekday                    int // from 1 for Sunday, or 0
	hour, minute, second, nano int
	dateAlone                  bool // it stands for the day's first instant
	hasOffset                  bool
	offset                     int  // seconds east of UTC
	abbreviation               span // of a zone
}

func (r *reading) read(p Parser) (time.Time, error) {
	if r.done() {
		return time.Time{}, errors.New("is empty: give a time, such as 2019-03-01 08:00:00")
	}
	if t, isNumber, err := r.bareNumber(); isNumber {
		return t, err
	}
	if err := r.date(p.Order); err != nil {
		return time.Time{}, err
	}
	r.dateAlone = r.done()
	if err := r.clockAndZone(); err != nil {
		return time.Time{}, err
	}
	if r.year == yearFollows {
		if err := r.yearAndZone(); err != nil {
			return time.Time{}, err
		}
	}
	if !r.done() {
		return time.Time{}, errUnknown
	}
	wall, err := r.wall()
	if err != nil {
		return time.Time{}, err
	}
	if r.hasOffset {
		return wall.Add(-time.Duration(r.offset) * time.Second), nil
	}
	return r.locate(wall, p.Zone)
}

// wall returns what the clock showed, as if in UTC.
func (r *reading) wall() (time.Time, error) {
	if r.hour > 23 || r.minute > 59 || r.second > 59 {
		return time.Time{}, errors.New("is not a time of day, which runs from 00:00:00 to 23:59:59: correct it")
	}
	if r.month < 1 || r.month > 12 {
		return time.Time{}, fmt.Errorf("is not a date, as there is no month %d: correct it", r.month)
	}
	t := time.Date(r.year, time.Month(r.month), r.day, r.hour, r.minute, r.second, r.nano, time.UTC)
	if r.day < 1 || r.day > 28 && t.Day() != r.day {
		return t, fmt.Errorf("is not a date, as %v %d has no day %d: correct it", time.Month(r.month), r.year, r.day)
	}
	if r.weekday != 0 && t.Weekday() != time.Weekday(r.weekday-1) {
		return t, fmt.Errorf("has the wrong weekday, as that date is a %v: correct one of them", t.Weekday())
	}
	return t, nil
}
