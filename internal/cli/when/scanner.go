package when

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

// maxLength is the most bytes that a time may have, without surplus spaces.
const maxLength = 100

// A scanner steps through text that has been folded to lower case, narrow
// characters and single spaces.
type scanner struct {
	text     [maxLength + 2]byte // zero from end onwards, so that looking ahead is safe
	pos, end int
}

// A span is a part of a scanner's text.
type span struct{ from, to int }

func (s span) len() int { return s.to - s.from }

// load folds text into s, and reports whether it fits.
func (s *scanner) load(text string) bool {
	n := 0
	for _, c := range strings.TrimSpace(text) {
		if c <= ' ' || c >= 'A' {
			c = fold(c)
			if c < 0 || c == ' ' && (n == 0 || s.text[n-1] == ' ') {
				continue
			}
		}
		if n+utf8.RuneLen(c) > maxLength {
			return false
		}
		n += utf8.EncodeRune(s.text[n:], c)
	}
	if n > 0 && s.text[n-1] == ' ' {
		n--
		s.text[n] = 0
	}
	s.end = n
	return true
}

// fold returns the plain form of c, or -1 if it is invisible.
func fold(c rune) rune {
	switch {
	case c < utf8.RuneSelf && c > ' ':
	case unicode.IsSpace(c):
		return ' '
	case c >= '！' && c <= '～':
		c -= '！' - '!'
	case c == '−' || c >= '‐' && c <= '–':
		return '-'
	case unicode.Is(unicode.Cf, c):
		return -1
	}
	return unicode.ToLower(c)
}

func (s *scanner) done() bool { return s.pos == s.end }
func (s *scanner) peek() byte { return s.text[s.pos] }

func isDigit(c byte) bool  { return c >= '0' && c <= '9' }
func isLetter(c byte) bool { return c >= 'a' && c <= 'z' }

// skip steps over c if it is next.
func (s *scanner) skip(c byte) bool {
	if s.peek() != c {
		return false
	}
	s.pos++
	return true
}

// skipAny steps over the first of texts that is next.
func (s *scanner) skipAny(texts ...string) bool {
	for _, text := range texts {
		if end := s.pos + len(text); s.peek() == text[0] && end <= s.end && string(s.text[s.pos:end]) == text {
			s.pos = end
			return true
		}
	}
	return false
}

// unit steps over one of the CJK units of a date or time, and the spaces around it.
func (s *scanner) unit(names ...string) bool {
	start := s.pos
	if s.skip(' '); s.peek() >= utf8.RuneSelf && s.skipAny(names...) {
		s.skip(' ')
		return true
	}
	s.pos = start
	return false
}

// number reads digits. The value is of use only if there are at most 19, and it is not negative.
func (s *scanner) number() (value int64, digits int) {
	start, pos := s.pos, s.pos
	for ; isDigit(s.text[pos]); pos++ {
		value = value*10 + int64(s.text[pos]-'0')
	}
	s.pos = pos
	return value, pos - start
}

// small reads a number of at least the given digits, and at most two.
func (s *scanner) small(dst *int, least int) bool {
	n, digits := s.number()
	*dst = int(n)
	return digits >= least && digits <= 2
}

// fraction reads a decimal fraction, if one is next, as billionths.
func (s *scanner) fraction() (nano int) {
	if c := s.peek(); c != '.' && c != ',' || !isDigit(s.text[s.pos+1]) {
		return 0
	}
	s.pos++
	for worth := int(1e8); isDigit(s.peek()); s.pos++ {
		nano += int(s.peek()-'0') * worth
		worth /= 10
	}
	return nano
}

func (s *scanner) word() span {
	from := s.pos
	for isLetter(s.peek()) {
		s.pos++
	}
	return span{from, s.pos}
}

// name reads one of names, or at least its first three letters, and returns its
// number from 1. It returns 0 and stays if none is next.
func (s *scanner) name(names ...string) int {
	w := s.word()
	for i, name := range names {
		if w.len() >= 3 && w.len() <= len(name) && string(s.text[w.from:w.to]) == name[:w.len()] {
			s.skip('.')
			return i + 1
		}
	}
	s.pos = w.from
	return 0
}
