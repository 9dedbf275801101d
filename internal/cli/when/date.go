package when

import (
	"errors"
	"fmt"
)

// yearFollows stands for a year that comes after the clock, as date(1) writes it.
const yearFollows = -1

// fullYear puts a two-digit year between 1970 and 2069.
func fullYear(short int) int { return 1970 + (short+30)%100 }

func (r *reading) date(order Order) error {
	if isLetter(r.peek()) {
		r.weekday = r.name("sunday", "monday", "tuesday", "wednesday", "thursday", "friday", "saturday")
		r.gap()
		if r.monthName() {
			return r.afterMonthName()
		}
	}
	n, digits := r.number()
	switch digits {
	case 1, 2:
		if start := r.pos; digits == 2 && order == YearFirst {
			if r.year = fullYear(int(n)); r.yearFirst() == nil {
				return nil
			}
			r.pos = start
		}
		return r.yearLast(int(n), order)
	case 4:
		r.year = int(n)
		return r.yearFirst()
	case 8, 12, 14, 17:
		r.pos -= digits - 8 // the rest is the clock
		for range digits - 8 {
			n /= 10
		}
		if !looksLikeDate(n) {
			return errors.New("does not start with a date as YYYYMMDD: write it like 2019-03-01 08:00:00")
		}
		r.year, r.month, r.day = int(n/1e4), int(n/100%100), int(n%100)
		return nil
	}
	return errUnknown
}

func (r *reading) monthName() bool {
	if !isLetter(r.peek()) {
		return false
	}
	r.month = r.name("january", "february", "march", "april", "may", "june", "july", "august", "september", "october", "november", "december")
	return r.month != 0
}

// gap steps over what may stand between a date's parts, and returns its first character.
func (r *reading) gap() byte {
	c := r.peek()
	switch c {
	case '-', '/', '.', ',', ' ':
		r.pos++
		r.skip(' ')
		return c
	}
	return 0
}

func (r *reading) ordinal() { r.skipAny("st", "nd", "rd", "th") }

// yearFirst reads the rest of 2019-03-01, 2019-Mar-01 or 2019年3月1日.
func (r *reading) yearFirst() error {
	if r.unit("年", "년") {
		if !r.small(&r.month, 1) || !r.unit("月", "월") || !r.small(&r.day, 1) {
			return errUnknown
		}
		r.unit("日", "号", "號", "일")
		return nil
	}
	gap := r.gap()
	if !r.monthName() && !r.small(&r.month, 1) || r.gap() != gap || !r.small(&r.day, 1) {
		return errUnknown
	}
	if gap == '.' {
		r.skip('.')
	}
	return nil
}

// afterMonthName reads the rest of "March 1st, 2019", or of "Mar 1" before a clock.
func (r *reading) afterMonthName() error {
	if r.gap(); !r.small(&r.day, 1) {
		return errUnknown
	}
	r.ordinal()
	_, err := r.yearOrClock()
	return err
}

// yearOrClock reads the year after a day and a month's name, unless a clock comes first.
func (r *reading) yearOrClock() (short bool, err error) {
	r.gap()
	start := r.pos
	_, digits := r.number()
	// SAS writes 01MAR19:08:00:00.
	clock := digits <= 2 && r.peek() == ':' && r.text[start-1] == ' '
	if r.pos = start; clock {
		r.year = yearFollows
		return false, nil
	}
	return r.lastYear()
}

// yearAndZone reads the year that follows a clock, and the zone that PostgreSQL puts after it.
func (r *reading) yearAndZone() error {
	if short, err := r.lastYear(); err != nil || short {
		return errUnknown
	}
	if !r.hasOffset && r.abbreviation.len() == 0 && r.skip(' ') {
		return r.zone()
	}
	return nil
}

// yearLast reads the rest of "1 March 2019" or 13/03/2019.
func (r *reading) yearLast(first int, order Order) error {
	if r.unit("年", "년") {
		return ErrShortYear
	}
	if order == YearFirst {
		order = 0 // it says nothing of this date
	}
	r.ordinal()
	gap := r.gap()
	r.skipAny("of ")
	if r.monthName() {
		r.day = first
		short, err := r.yearOrClock()
		if short && order == 0 {
			return ErrShortYear
		}
		return err
	}
	var second int
	if !r.small(&second, 1) || r.gap() != gap {
		return errUnknown
	}
	switch short, err := r.lastYear(); {
	case err != nil:
		return err
	case short && order == 0:
		return ErrShortYear
	}
	return r.arrange(first, second, gap, order)
}

func (r *reading) lastYear() (short bool, err error) {
	year, digits := r.number()
	switch r.year = int(year); digits {
	case 4:
		return false, nil
	case 2:
		r.year = fullYear(r.year)
		return true, nil
	}
	return false, errUnknown
}

// arrange decides which of two numbers is the day.
func (r *reading) arrange(first, second int, gap byte, order Order) error {
	var shown Order
	switch {
	case first > 12 && second <= 12:
		shown = DayFirst
	case second > 12 && first <= 12:
		shown = MonthFirst
	}
	switch {
	case order != 0 && shown != 0 && shown != order:
		return fmt.Errorf("has no month %d, so it is not in the stated order: state the other order, or if both occur, rewrite the dates like 2019-03-01", max(first, second))
	case order != 0:
	case gap == '.' && shown == MonthFirst:
		// To take it would leave its neighbour 04.03.2019 misread.
		return fmt.Errorf("has its month first, although dots usually mean the day, so such a date %w", ErrNoOrder)
	case gap != '.' && shown == 0 && first != second && first <= 12 && min(first, second) > 0:
		return ErrNoOrder
	default:
		order = shown
	}
	if r.day, r.month = first, second; order == MonthFirst {
		r.day, r.month = second, first
	}
	return nil
}
