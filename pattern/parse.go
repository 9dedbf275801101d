package pattern

import (
	"errors"
	"fmt"
	"strings"
)

// ErrMistyped is in every error of [Pattern.Parse].
var ErrMistyped = errors.New("is mistyped")

// Parse takes a text apart. It ignores space around it and, except in a member,
// letter case. In base32 it reads I and L as 1, and O as 0.
//
// It shows that the text is well formed, and not that it was ever issued.
func (p *Pattern) Parse(text string) (Parts, error) {
	parts, cause := p.parse(strings.TrimSpace(text))
	if cause != "" {
		return Parts{}, fmt.Errorf("%.140q %w for pattern %q: %s", text, ErrMistyped, p, cause)
	}
	return parts, nil
}

func (p *Pattern) parse(text string) (parts Parts, cause string) {
	spare, varies := len(text), p.width == 0 || p.HasMember() // only one piece can
	for _, piece := range p.pieces {
		spare -= piece.width
	}
	switch {
	case spare < 0 || varies && spare == 0:
		return parts, "it is too short"
	case !varies && spare > 0:
		return parts, "it is too long"
	}
	var values []byte
	var date [hour + 1]string
	var checked string // 97 to 99 would be second spellings of 00 to 02
	for _, piece := range p.pieces {
		width := piece.width
		if width == 0 {
			width = spare
		}
		got := text[:width]
		text = text[width:]
		if got, cause = p.tidy(piece, got); cause != "" {
			return parts, cause
		}
		switch piece.field {
		case literal:
			continue
		case member:
			parts.Member = got
		case number:
			if parts.N, cause = p.readNumber(got); cause != "" {
				return parts, cause
			}
		case year:
			date[year] = "20"[:4-width] + got
		case month, day, hour:
			date[piece.field] = got
		case check:
			checked = got
		}
		values = appendValues(values, []byte(got))
	}
	if p.check != unchecked && (p.check.fold(0, values) != 0 || len(checked) == 2 && checked >= "97") {
		return parts, "its check does not match, so a character is wrong or two are swapped"
	}
	if p.Dated() {
		var exists bool
		if parts.Time, exists = p.Start(strings.Join(date[:], "")); !exists || date[year] < "1000" {
			return parts, "there is no such date"
		}
	}
	return parts, ""
}

// tidy returns a piece's text as a stencil writes it.
func (p *Pattern) tidy(piece piece, text string) (tidied, cause string) {
	allowed := alphabet[:10]
	switch {
	case piece.field == literal && !strings.EqualFold(text, piece.text):
		return "", fmt.Sprintf("it has %q in place of %q", text, piece.text)
	case piece.field == literal:
		return text, ""
	case piece.field == member && checkMember(text) != nil:
		return "", fmt.Sprintf("%.140q cannot be a member", text)
	case piece.field == member:
		return text, ""
	case piece.field == number && p.radix == 32, piece.field == check && p.check == galois32:
		allowed = alphabet[:32]
		tidied = strings.Map(crockford, text)
	default:
		tidied = text
	}
	if strings.Trim(tidied, allowed) != "" {
		return "", fmt.Sprintf("%.40q must have only %s", text, allowed)
	}
	return tidied, ""
}

func crockford(r rune) rune {
	if 'a' <= r && r <= 'z' {
		r -= 'a' - 'A'
	}
	switch r {
	case 'I', 'L':
		return '1'
	case 'O':
		return '0'
	}
	return r
}

func (p *Pattern) readNumber(digits string) (n int64, cause string) {
	if p.width == 0 && len(digits) > 1 && digits[0] == '0' {
		return 0, "its number starts with 0"
	}
	for _, value := range appendValues(nil, []byte(digits)) {
		if n > (p.Max()-int64(value))/int64(p.radix) {
			return 0, "its number is too large"
		}
		n = n*int64(p.radix) + int64(value)
	}
	return n, ""
}
