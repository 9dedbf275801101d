package firn

import (
	"encoding/binary"
	"fmt"
	"math"
	"math/bits"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/firnid/firn/internal/core/errs"
)

// Parse reads an ID in this form and no other. It allocates nothing unless it
// fails, and refuses what does not fit 63 bits.
//
// Base32 follows Crockford: it ignores case and hyphens, and reads I and L as 1
// and O as 0. Hex ignores case.
func (f Form) Parse(s string) (ID, error) {
	var n uint64
	var ok bool
	if f == Decimal {
		n, ok = parseDecimal(s)
	} else {
		n, ok = f.parseFixed(s)
	}
	if ok && n <= math.MaxInt64 {
		return ID(n), nil
	}
	return f.parseAny(s)
}

// parseDecimal reads 1 to 19 digits, which cannot overflow 64 bits, eight at a time.
func parseDecimal(s string) (n uint64, ok bool) {
	if len(s) == 0 || len(s) > 19 {
		return 0, false
	}
	for ; len(s) >= 8; s = s[8:] {
		v := binary.LittleEndian.Uint64([]byte(s[:8])) ^ asciiZeros
		if (v|(v+0x0606060606060606))&0xf0f0f0f0f0f0f0f0 != 0 { // a byte is over 9
			return 0, false
		}
		v = (v*10 + v>>8) & 0x00ff00ff00ff00ff
		v = (v*100 + v>>16) & 0x0000ffff0000ffff
		n = n*1e8 + (v*1e4+v>>32)&0xffffffff
	}
	for i := range len(s) {
		digit := s[i] - '0'
		if digit > 9 {
			return 0, false
		}
		n = n*10 + uint64(digit)
	}
	return n, true
}

// parseFixed reads text of exactly the form's width, two digits at a time.
func (f Form) parseFixed(s string) (n uint64, ok bool) {
	base, width := f.shape()
	values := f.digitValues()
	if width == 0 || len(s) != width {
		return 0, false
	}
	if width%2 == 1 {
		// No ID starts with a higher digit, and none up to it overflows 64 bits.
		if n, s = valueOf(values, s[0]), s[1:]; n > 10 {
			return 0, false
		}
	}
	for i := 1; i < len(s); i += 2 {
		high, low := valueOf(values, s[i-1]), valueOf(values, s[i])
		if high >= base || low >= base {
			return 0, false
		}
		n = n*(base*base) + (high*base + low)
	}
	return n, true
}

// parseAny reads what the short cuts leave: hyphens, leading zeros and every error.
func (f Form) parseAny(s string) (ID, error) {
	base, width := f.shape()
	var n, overflow uint64
	values, digits := f.digitValues(), 0
	for i := range len(s) {
		digit := valueOf(values, s[i])
		if digit >= base {
			if f == Base32 && s[i] == '-' && i > 0 {
				continue
			}
			return 0, f.badCharacter(s, i)
		}
		high, low := bits.Mul64(n, base)
		n = low + digit
		overflow |= high | (low|n)>>63
		digits++
	}
	switch {
	case s == "":
		return 0, fmt.Errorf("empty text is not a %s ID", f)
	case width > 0 && digits != width:
		return 0, fmt.Errorf("%s ID %s has %d characters, not %d", f, errs.Quote(s), digits, width)
	case overflow != 0:
		return 0, fmt.Errorf("%s ID %s is above the largest, %s", f, errs.Quote(s), f.Format(math.MaxInt64))
	}
	return ID(n), nil
}

// shape returns the form's base, and its width or 0 for any.
func (f Form) shape() (base uint64, width int) {
	switch f {
	case Base32:
		return 32, base32Width
	case Base62:
		return 62, base62Width
	case Hex:
		return 16, hexWidth
	}
	return 10, 0
}

// digitValues returns the values of the 75 characters from '0' to 'z'.
func (f Form) digitValues() string {
	const (
		no      = "\xff"
		digits  = "\x00\x01\x02\x03\x04\x05\x06\x07\x08\x09" + no + no + no + no + no + no + no
		between = no + no + no + no + no + no // from '[' to '`'
		upper   = "\x0a\x0b\x0c\x0d\x0e\x0f\x10\x11\x12\x13\x14\x15\x16\x17\x18\x19\x1a\x1b\x1c\x1d\x1e\x1f\x20\x21\x22\x23"
		lower   = "\x24\x25\x26\x27\x28\x29\x2a\x2b\x2c\x2d\x2e\x2f\x30\x31\x32\x33\x34\x35\x36\x37\x38\x39\x3a\x3b\x3c\x3d"
		//          A   B   C   D   E   F   G   H   I   J   K   L   M   N   O   P   Q   R   S   T   U   V   W   X   Y   Z
		crock = "\x0a\x0b\x0c\x0d\x0e\x0f\x10\x11\x01\x12\x13\x01\x14\x15\x00\x16\x17\x18\x19\x1a\xff\x1b\x1c\x1d\x1e\x1f"

		anyCase = digits + upper + between + upper
		tables  = anyCase + (digits + crock + between + crock) + (digits + upper + between + lower) + anyCase
		size    = len(anyCase)
	)
	return tables[int(f&3)*size:][:size]
}

// valueOf returns the value of c, which is at least the base if c is no digit.
func valueOf(values string, c byte) uint64 {
	if i := int(c - '0'); i < len(values) {
		return uint64(values[i])
	}
	return math.MaxUint8
}

func (f Form) badCharacter(s string, at int) error {
	if s[0] == '-' {
		return fmt.Errorf("%s ID %s is negative, and no ID is", f, errs.Quote(s))
	}
	if f == Decimal && strings.Trim(s, "0123456789.,eE+") == "" && strings.ContainsAny(s, "eE") {
		if _, err := strconv.ParseFloat(strings.Replace(s, ",", ".", 1), 64); err == nil {
			return fmt.Errorf("ID %s was rounded on its way here, as spreadsheets and floats do: export IDs as text, with all their digits", errs.Quote(s))
		}
	}
	r, _ := utf8.DecodeRuneInString(s[at:])
	return fmt.Errorf("%s is not a %s ID: %q is not one of its digits", errs.Quote(s), f, r)
}

// quote quotes input for an error, shortened if it is long. The result is a
// copy, which lets callers keep s on their stack.
