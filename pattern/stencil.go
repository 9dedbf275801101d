package pattern

import (
	"fmt"
	"strconv"
	"time"

	"github.com/firnid/firn/internal/core/spacename"
)

// alphabet starts with Crockford's, whose first ten are the decimal digits. The
// rest are the other characters of a member's name. A character's place is its value.
const alphabet = "0123456789ABCDEFGHJKMNPQRSTVWXYZ" + "ILOUabcdefghijklmnopqrstuvwxyz_.:-"

// A Stencil is a pattern with all but the number filled in.
type Stencil struct {
	pattern *Pattern
	pieces  []piece // each with its text, except the number and the check
}

// Stencil fills in a time's date and a member.
func (p *Pattern) Stencil(t time.Time, memberName string) (*Stencil, error) {
	s, period := &Stencil{pattern: p}, p.Period(t)
	for _, next := range p.pieces {
		switch next.field {
		case year:
			if y := t.In(p.zone).Year(); y < 1000 || y > 9999 || next.width == 2 && y/100 != 20 {
				return nil, fmt.Errorf("pattern %q has no room for the year %d: check the clock", p, y)
			}
			next.text = period[4-next.width : 4]
		case month, day, hour:
			next.text = period[2*next.field:][:2]
		case member:
			if err := checkMember(memberName); err != nil {
				return nil, err
			}
			next.text = memberName
		case literal, number, check:
		}
		if next.text != "" && p.check == unchecked {
			next.field = literal
		}
		if last := len(s.pieces) - 1; last >= 0 && next.field == literal && s.pieces[last].field == literal {
			s.pieces[last].text += next.text
		} else {
			s.pieces = append(s.pieces, next)
		}
	}
	return s, nil
}

func checkMember(name string) error {
	if name == "" || name[0] == '-' || spacename.Check("f:"+name) != nil {
		return fmt.Errorf("%.140q cannot be a member: use 1 to 126 letters, digits and _.:- and do not start with -", name)
	}
	return nil
}

// Text returns the text of a number. It panics unless that is from 0 to [Pattern.Max].
func (s *Stencil) Text(n int64) string {
	var room [64]byte
	return string(s.Append(room[:0], n))
}

// Append is Text, appended to dst. The text needs no escaping in JSON or CSV.
func (s *Stencil) Append(dst []byte, n int64) []byte {
	p := s.pattern
	if n < 0 || n > p.max {
		panic(p.errRoom(n))
	}
	var room [48]byte
	values, checkAt, checkValue := room[:0], 0, 0
	for i := range s.pieces {
		piece, at := &s.pieces[i], len(dst)
		switch piece.field {
		case number:
			dst = p.appendNumber(dst, uint64(n))
		case check:
			dst, checkAt, checkValue = append(dst, "00"[:piece.width]...), at, len(values)
		default:
			dst = append(dst, piece.text...)
		}
		if p.check != unchecked && piece.field != literal {
			values = appendValues(values, dst[at:])
		}
	}
	if p.check != unchecked {
		for i, value := range p.check.solve(values, checkValue) {
			dst[checkAt+i] = alphabet[value]
		}
	}
	return dst
}

func (p *Pattern) appendNumber(dst []byte, n uint64) []byte {
	if p.width == 0 {
		return strconv.AppendUint(dst, n, 10)
	}
	dst = append(dst, "000000000000000000"[:p.width]...)
	digits := dst[len(dst)-p.width:]
	for i := p.width - 1; i >= 0 && n > 0; i-- {
		if p.radix == 10 { // a constant divisor is far cheaper
			digits[i], n = alphabet[n%10], n/10
		} else {
			digits[i], n = alphabet[n%32], n/32
		}
	}
	return dst
}
