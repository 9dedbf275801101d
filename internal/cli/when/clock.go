package when

import "errors"

// A half is AM or PM.
type half uint8

const (
	am half = iota + 1
	pm
)

// clockAndZone reads what follows a date, all of which is optional.
func (r *reading) clockAndZone() error {
	if !r.skip(' ') {
		r.skipAny("t", ", ", ",", "_", ":")
	}
	r.skipAny("at ", "- ")
	// DB2 writes 2019-03-01-08.00.00, while 2019-03-01-08:00 is a date with an offset.
	if rest := r.text[r.pos:r.end]; len(rest) >= len("-08.00.00") && rest[0] == '-' && rest[3] == rest[6] && !isDigit(rest[3]) {
		r.pos++
	}
	h := r.half()
	if h == 0 && !isDigit(r.peek()) {
		// A sign here would as likely start an hour as an offset.
		r.hasOffset = r.universal()
		return nil
	}
	hourOnly, ok := r.clock()
	if r.skip(' '); h == 0 {
		h = r.half()
	}
	switch {
	case !ok, hourOnly && h == 0:
		return errUnknown
	case h == am && r.hour > 12:
		return errors.New("has an afternoon's hour in the morning: correct one of them")
	case h == am && r.hour == 12:
		r.hour = 0
	case h == pm && r.hour < 12:
		r.hour += 12
	}
	return r.zone()
}

func (r *reading) half() (h half) {
	switch start := r.pos; {
	case r.peek() < 'a':
		return 0
	case r.unit("上午", "午前", "오전"):
		return am
	case r.unit("下午", "午後", "오후"):
		return pm
	case r.skipAny("am", "a.m.", "a. m.") && !isLetter(r.peek()):
		h = am
	case r.pos == start && r.skipAny("pm", "p.m.", "p. m.") && !isLetter(r.peek()):
		h = pm
	default:
		r.pos = start
	}
	r.skip(' ')
	return h
}

// clock reads 8:00, 08:00:00.123, 08:00:00:123, 08.00.00, 080000, 080000123, 8时0分0秒 or a bare hour.
func (r *reading) clock() (hourOnly, ok bool) {
	n, digits := r.number()
	switch r.hour = int(n); digits {
	case 4:
		r.hour, r.minute = int(n/100), int(n%100)
		return false, true
	case 6:
		r.hour, r.minute, r.second, r.nano = int(n/1e4), int(n/100%100), int(n%100), r.fraction()
		return false, true
	case 9:
		r.hour, r.minute, r.second, r.nano = int(n/1e7), int(n/1e5%100), int(n/1e3%100), int(n%1e3*1e6)
		return false, true
	case 1, 2:
	default:
		return false, false
	}
	if mark := r.peek(); r.skip(':') || r.skip('.') {
		if ok = r.small(&r.minute, 2); ok && r.skip(mark) {
			ok, r.nano = r.small(&r.second, 2), r.fraction()
			if r.nano == 0 && r.skip(':') { // SQL Server's milliseconds
				n, digits = r.number()
				ok, r.nano = ok && digits == 3, int(n*1e6)
			}
			return false, ok
		}
		return false, ok && mark == ':' // 8.50 may be a decimal number of hours
	}
	if !r.unit("时", "時", "点", "點", "시") {
		return true, true
	}
	if isDigit(r.peek()) && (!r.small(&r.minute, 1) || !r.unit("分", "분") && !r.done()) {
		return false, false
	}
	if isDigit(r.peek()) {
		ok, r.nano = r.small(&r.second, 1), r.fraction()
		return false, ok && r.unit("秒", "초")
	}
	return false, true
}
