package pattern

import "strings"

// A checker folds the values of a text's fields, with those of the check, into a
// state. The check is chosen to make that 0. In each, changing one value or swapping
// two neighbours changes the state. Users' codes depend on them, so none may ever change.
type checker uint8

const (
	unchecked checker = iota
	damm              // for digits
	galois32          // for Crockford's alphabet
	modulo97          // for the 66 characters of a member's name, which one digit cannot tell apart
)

// dammTable is the quasigroup of order 10 from H. Michael Damm's dissertation (2004), row by row.
const dammTable = "0317598642" + "7092154863" + "4206871359" + "1750983426" + "6123045978" +
	"3674209581" + "5869720134" + "8945362017" + "9438617205" + "2581436790"

func (c checker) width() int {
	if c == modulo97 {
		return 2
	}
	return 1
}

func (c checker) fold(state uint, values []byte) uint {
	for _, value := range values {
		switch c {
		case damm:
			state = uint(dammTable[state*10+uint(value)] - '0')
		case galois32: // times x, modulo x^5 + x^2 + 1
			state = state<<1 ^ state>>4*0b100101 ^ uint(value)
		default:
			state = (state*10 + uint(value)) % 97
		}
	}
	return state
}

// solve fills in the check, which starts at values[at], and returns it.
func (c checker) solve(values []byte, at int) []byte {
	before, check := c.fold(0, values[:at]), values[at:][:c.width()]
	if c == modulo97 {
		// The check counts tenfold for each value after it, and 68 undoes a 10.
		lacking := 97 - c.fold(before, values[at:])
		for range len(values) - at - len(check) {
			lacking = lacking * 68 % 97
		}
		check[0], check[1] = byte(lacking%97/10), byte(lacking%97%10)
	}
	for c.fold(before, values[at:]) != 0 {
		check[0]++
	}
	return check
}

// appendValues appends the value of each character, which must be in the alphabet.
func appendValues(values, text []byte) []byte {
	for _, c := range text {
		if c -= '0'; c > 9 {
			c = byte(strings.IndexByte(alphabet, c+'0'))
		}
		values = append(values, c)
	}
	return values
}
