package firn

import (
	"encoding/binary"
	"fmt"
	"math"
	"math/bits"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/firnid/firn/internal/core/errs"
)

// A Form is a way to write an ID as text. All but Decimal have a fixed width,
// and sort byte by byte as the numbers do. The forms never change.
type Form uint8

// The text forms. The zero Form is Decimal.
const (
	Decimal Form = iota
	Base32       // 13 characters of Crockford's alphabet, as TSID writes them
	Base62       // 11 characters of 0-9, A-Z, a-z
	Hex          // 16 characters of 0-9, a-f
)

const (
	base32Alphabet = "0123456789ABCDEFGHJKMNPQRSTVWXYZ"
	base62Alphabet = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"
	hexAlphabet    = "0123456789abcdef"

	base32Width = 13
	base62Width = 11
	hexWidth    = 16

	// maxTextRoom is the most spare capacity that appending one ID uses.
	maxTextRoom = 24
)

func formNames() []string { return []string{"decimal", "base32", "base62", "hex"} }

// ParseForm returns the form named decimal, base32, base62 or hex.
func ParseForm(name string) (Form, error) {
	i := slices.Index(formNames(), strings.ToLower(name))
	if i < 0 {
		return 0, fmt.Errorf("no text form has the name %q: use one of %s", name, strings.Join(formNames(), ", "))
	}
	return Form(i), nil
}

// String returns the form's name.
func (f Form) String() string {
	if names := formNames(); int(f) < len(names) {
		return names[f]
	}
	return "Form(" + strconv.Itoa(int(f)) + ")"
}

// Format returns id in this form.
func (f Form) Format(id ID) string {
	var buf [maxTextRoom]byte
	return string(f.Append(buf[:0], id))
}

// Append appends id in this form. It allocates only if dst is too small.
// A negative number is no ID, and comes out as text that Parse refuses.
func (f Form) Append(dst []byte, id ID) []byte {
	n := uint64(id)
	switch f {
	case Base32:
		return appendBase32(dst, n)
	case Base62:
		return appendBase62(dst, n)
	case Hex:
		return appendHex(dst, n)
	}
	if id < 0 {
		return strconv.AppendInt(dst, int64(id), 10)
	}
	return appendDecimal(dst, n)
}

// extend lengthens dst by n bytes, and returns those too.
func extend(dst []byte, n int) (all, added []byte) {
	all = slices.Grow(dst, n)[:len(dst)+n]
	return all, all[len(dst):]
}

const asciiZeros = 0x3030303030303030

// eightDigits returns the decimal digits of n < 10^8, one to a byte, with the
// leading digit in the low byte. It halves all groups of digits at once: 4+4,
// then 2+2, then 1+1, dividing by multiplication.
func eightDigits(n uint64) uint64 {
	fours := n/1e4 | n%1e4<<32
	hundreds := fours * 10486 >> 20 & 0x0000007f0000007f
	twos := hundreds | (fours-hundreds*100)<<16
	tens := twos * 103 >> 10 & 0x000f000f000f000f
	return tens | (twos-tens*10)<<8
}

// leadingDigits spells n < 10^8 without leading zeros, and says how long that is.
func leadingDigits(n uint64) (text uint64, size int) {
	digits := eightDigits(n)
	zeros := bits.TrailingZeros64(digits|1<<56) / 8
	return (digits | asciiZeros) >> (8 * zeros & 63), 8 - zeros
}

func appendDecimal(dst []byte, n uint64) []byte {
	switch high, low := n/1e8, n%1e8; {
	case n >= 1e16:
		top := uint32(n / 1e16) // 1 to 922
		lead := top/100 | top/10%10<<8 | top%10<<16
		zeros := bits.TrailingZeros32(lead) / 8
		dst, text := extend(dst, 19-zeros)
		binary.LittleEndian.PutUint32(text, (lead|0x303030)>>(8*zeros))
		binary.LittleEndian.PutUint64(text[3-zeros:], eightDigits(high-uint64(top)*1e8)|asciiZeros)
		binary.LittleEndian.PutUint64(text[11-zeros:], eightDigits(low)|asciiZeros)
		return dst
	case n >= 1e8:
		lead, size := leadingDigits(high)
		dst, text := extend(dst, size+8)
		binary.LittleEndian.PutUint64(text, lead)
		binary.LittleEndian.PutUint64(text[size:], eightDigits(low)|asciiZeros)
		return dst
	}
	var text [8]byte
	lead, size := leadingDigits(n)
	binary.LittleEndian.PutUint64(text[:], lead)
	return append(dst, text[:size]...)
}

func appendBase32(dst []byte, n uint64) []byte {
	const a = base32Alphabet
	return append(dst, a[n>>60], a[n>>55&31], a[n>>50&31], a[n>>45&31], a[n>>40&31], a[n>>35&31],
		a[n>>30&31], a[n>>25&31], a[n>>20&31], a[n>>15&31], a[n>>10&31], a[n>>5&31], a[n&31])
}

func appendBase62(dst []byte, n uint64) []byte {
	const a, five = base62Alphabet, 62 * 62 * 62 * 62 * 62
	dst, text := extend(dst, base62Width)
	high, low := uint32(n/five%five), uint32(n%five)
	text[0] = a[n/five/five]
	for i := 5; i > 0; i-- {
		text[i], text[i+5] = a[high%62], a[low%62]
		high, low = high/62, low/62
	}
	return dst
}

func appendHex(dst []byte, n uint64) []byte {
	dst, text := extend(dst, hexWidth)
	for i := hexWidth - 1; i > 0; i -= 2 {
		text[i-1], text[i] = hexAlphabet[n>>4&15], hexAlphabet[n&15]
		n >>= 8
	}
	return dst
}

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
