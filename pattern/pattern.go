// Package pattern writes and reads the numbers that businesses print, such as
// SO20270102-000001. It needs no store, and issues nothing: a firn counter that
// has a pattern does that.
//
// A pattern is text with fields in braces:
//
//	{yyyy} {yy} {mm} {dd} {hh}  the year, month, day and hour in the pattern's zone
//	{n} {n:6}                   the number, as it is or padded to 6 digits
//	{n:8:base32}                the number as 8 characters of Crockford's alphabet
//	{member}                    a tenant's name
//	{check}                     catches any one wrong character, and any swap of neighbours
//
// Zones come from [time.LoadLocation], so a program for hosts without zone data
// must import time/tzdata.
package pattern

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"
	"unicode"
)

const longestPattern = 100

// A Pattern is safe for concurrent use. Different [Parts] never give the same
// text, unless their times lie in one period.
type Pattern struct {
	text   string
	pieces []piece
	finest field // of the date, or literal if there is none
	zone   *time.Location
	radix  uint64
	width  int // of the number; 0 if it is not padded
	max    int64
	check  checker
}

// A piece is a field, or the text between two.
type piece struct {
	field field
	text  string // a literal's
	width int    // 0 if it varies
}

type field uint8

const (
	literal field = iota
	year
	month
	day
	hour
	number
	member
	check
)

// New reads a pattern. zone is a name such as "Asia/Shanghai" or "UTC". A pattern
// with a date needs one, and any other takes none.
func New(pattern, zone string) (*Pattern, error) {
	if len(pattern) > longestPattern {
		return nil, fmt.Errorf("a pattern has at most %d bytes, not %d", longestPattern, len(pattern))
	}
	p := &Pattern{text: pattern, radix: 10, max: math.MaxInt64}
	err := p.read()
	if err == nil {
		err = p.checkFields()
	}
	if err == nil {
		err = p.setZone(zone)
	}
	if err != nil {
		return nil, fmt.Errorf("pattern %q: %w", pattern, err)
	}
	return p, nil
}

func (p *Pattern) read() error {
	if strings.IndexAny(p.text, "-+") == 0 {
		return errors.New("a spreadsheet would take its text for a formula: start it with a letter or a field")
	}
	for rest := p.text; rest != ""; {
		text, after, hasField := strings.Cut(rest, "{")
		if strings.ContainsFunc(text, func(r rune) bool {
			return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("-_./:#+", r)
		}) {
			return fmt.Errorf("%q cannot stand between fields: use letters, digits and -_./:#+", text)
		}
		if text != "" {
			p.pieces = append(p.pieces, piece{literal, text, len(text)})
		}
		if !hasField {
			break
		}
		name, next, closed := strings.Cut(after, "}")
		if !closed {
			return errors.New("a { has no }")
		}
		if err := p.addField(strings.ToLower(name)); err != nil {
			return err
		}
		rest = next
	}
	return nil
}

func (p *Pattern) addField(name string) error {
	f, known := map[string]piece{
		"yyyy": {year, "", 4}, "yy": {year, "", 2}, "mm": {month, "", 2}, "dd": {day, "", 2}, "hh": {hour, "", 2},
		"n": {number, "", 0}, "member": {member, "", 0}, "check": {check, "", 1},
	}[name]
	if options, padded := strings.CutPrefix(name, "n:"); padded {
		digits, inBase32 := strings.CutSuffix(options, ":base32")
		most := 18
		if inBase32 {
			p.radix, most = 32, 12
		}
		if p.width, _ = strconv.Atoi(digits); p.width < 1 || p.width > most {
			return fmt.Errorf("{%s} has no width that fits: use {n:1} to {n:18}, or {n:1:base32} to {n:12:base32}", name)
		}
		f, known, p.max = piece{number, "", p.width}, true, 0
		for range p.width {
			p.max = (p.max+1)*int64(p.radix) - 1
		}
	}
	switch {
	case !known:
		return fmt.Errorf("there is no field {%s}: use {yyyy}, {yy}, {mm}, {dd}, {hh}, {n}, {n:6}, {n:8:base32}, {member} or {check}", name)
	case p.index(f.field) >= 0 && f.field == month:
		return errors.New("{mm} stands twice: it is the month, and the finest field is {hh}")
	case p.index(f.field) >= 0:
		return fmt.Errorf("{%s} repeats a field: give each once", name)
	}
	p.pieces = append(p.pieces, f)
	return nil
}

func (p *Pattern) index(f field) int {
	return slices.IndexFunc(p.pieces, func(piece piece) bool { return piece.field == f })
}

// checkFields refuses a pattern whose text could repeat, or whose check could miss a slip.
func (p *Pattern) checkFields() error {
	for i, name := range []string{"{yyyy}", "{mm}", "{dd}", "{hh}"} {
		f := year + field(i)
		if p.index(f) < 0 && slices.ContainsFunc(p.pieces, func(finer piece) bool { return f < finer.field && finer.field <= hour }) {
			return fmt.Errorf("its text would repeat, as the date has no %s: add it", name)
		}
		if p.index(f) >= 0 {
			p.finest = f
		}
	}
	n, m := p.index(number), p.index(member)
	switch {
	case n < 0:
		return errors.New("its text would repeat, as it has no number: add one such as {n:6}")
	case m >= 0 && p.width == 0:
		return errors.New("its text could repeat, as neither {member} nor {n} has a width: use one such as {n:6}")
	case p.index(check) < 0:
		return nil
	case m >= 0 && p.radix == 32 && max(m-n, n-m) == 1:
		return errors.New("{check} could miss a swap between {member} and a number in base32: put a - between them")
	case m >= 0:
		p.check = modulo97
	case p.radix == 32:
		p.check = galois32
	default:
		p.check = damm
	}
	p.pieces[p.index(check)].width = p.check.width()
	return nil
}

// zones saves reading a zone's file for each of a family's members.
var zones sync.Map

func (p *Pattern) setZone(name string) error {
	switch {
	case !p.Dated() && name != "":
		return errors.New("it has no date, so it takes no time zone")
	case !p.Dated():
		return nil
	case name == "" || strings.EqualFold(name, "local") || strings.EqualFold(name, "localtime"):
		return errors.New("its date needs a time zone that is the same on every host: name one such as Asia/Shanghai or UTC")
	}
	if known, ok := zones.Load(name); ok {
		p.zone = known.(*time.Location)
		return nil
	}
	var err error
	if p.zone, err = time.LoadLocation(name); err != nil {
		return fmt.Errorf("there is no time zone %.60q: name one such as Asia/Shanghai or UTC, in that letter case", name)
	}
	zones.Store(name, p.zone)
	return nil
}

// String returns the pattern as it was given.
func (p *Pattern) String() string { return p.text }

// Dated reports whether the pattern has a date, so that its count restarts.
func (p *Pattern) Dated() bool { return p.finest != literal }

// HasMember reports whether the pattern has {member}.
func (p *Pattern) HasMember() bool { return p.index(member) >= 0 }

// Max returns the largest number that the pattern has room for.
func (p *Pattern) Max() int64 { return p.max }

func (p *Pattern) errRoom(n int64) error {
	return fmt.Errorf("%d does not fit pattern %q, which has room for 0 to %d", n, p, p.max)
}

// Parts are what a text is made of. A pattern ignores those that it has no field for.
type Parts struct {
	Time   time.Time // any in the period; from Parse, its start
	Member string
	N      int64
}

// Format returns the text of some parts.
func (p *Pattern) Format(parts Parts) (string, error) {
	if parts.N < 0 || parts.N > p.Max() {
		return "", p.errRoom(parts.N)
	}
	s, err := p.Stencil(parts.Time, parts.Member)
	if err != nil {
		return "", err
	}
	return s.Text(parts.N), nil
}
