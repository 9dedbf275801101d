package when

import (
	"errors"
	"time"
)

// bareNumber reads a text that is one number, unless that is a compact date.
func (r *reading) bareNumber() (t time.Time, isNumber bool, err error) {
	n, digits := r.number()
	whole := r.done()
	nano := r.fraction()
	exponent := r.skipAny("e+", "e")
	if exponent {
		r.number()
	}
	isNumber, r.pos = digits > 0 && r.done(), 0
	switch {
	case !isNumber:
		return t, false, nil
	case exponent:
		err = errors.New("is a number whose last digits were lost, as in a spreadsheet: export it again, with the column as text")
	case digits == 8 && whole, digits == 12 && whole, digits == 14, digits == 17 && whole && looksLikeDate(n/1e9):
		return t, false, nil
	case digits == 10 && whole && looksLikeDate(n/100) && n%100 < 24:
		err = errors.New("could be Unix seconds, or a date and an hour: write it like 2019-03-01 08:00:00")
	case digits == 10 && n >= 1e9:
		t = time.Unix(n, int64(nano)).UTC()
	case digits == 13 && n >= 1e12:
		t = time.UnixMilli(n).Add(time.Duration(nano / 1000)).UTC()
	case digits == 16 && n >= 1e15:
		t = time.UnixMicro(n).Add(time.Duration(nano / 1e6)).UTC()
	case digits == 19 && n >= 1e18 && whole:
		t = time.Unix(0, n).UTC()
	case digits == 5:
		err = errors.New("may be a spreadsheet's count of days, which has two starting points: format the column as a date and export it again")
	default:
		err = errors.New("is a number, but not Unix seconds (10 digits), milliseconds (13), microseconds (16) or nanoseconds (19): write it like 2019-03-01 08:00:00")
	}
	return t, true, err
}

// looksLikeDate reports whether n could be a recent YYYYMMDD.
func looksLikeDate(n int64) bool {
	year, month, day := n/1e4, n/100%100, n%100
	return year >= 1900 && year < 2200 && month >= 1 && month <= 12 && day >= 1 && day <= 31
}
