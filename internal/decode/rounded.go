package decode

import (
	"fmt"
	"math"

	"github.com/firnid/firn"
)

// Rounding notices that a run of IDs has been through a spreadsheet, which keeps
// 15 digits of a number and writes zeros for the rest. The zero value is ready.
type Rounding struct {
	long, zeroed int // IDs of over 15 digits, and those of them with only zeros after that
	zeros        int // how many digits the zeroed ones have after their 15th, in all
	last         firn.ID
}

// Add takes note of one ID.
func (c *Rounding) Add(r Reading) {
	const kept firn.ID = 1e15 // firn.SpreadsheetDigits
	if r.Kind != Integer || r.ID < kept || r.ID == c.last {
		return
	}
	c.last = r.ID
	c.long++
	zeros := 0
	for id := r.ID; id >= kept; id /= 10 {
		if id%10 != 0 {
			return
		}
		zeros++
	}
	c.zeroed++
	c.zeros += zeros
}

// Warning says that the IDs so far look rounded, or else is empty. Most must end
// in zeros, and more than chance would give once in 10,000 runs.
func (c *Rounding) Warning() string {
	// An upper bound on the ways to choose the zeroed IDs, as a power of ten.
	ways := math.Log10(float64(c.long)) * float64(c.long-c.zeroed)
	ways = min(ways, math.Log10(2)*float64(c.long))
	if 2*c.zeroed <= c.long || float64(c.zeros)-ways < 4 {
		return ""
	}
	which := "the ID has"
	if c.long > 1 {
		which = fmt.Sprintf("%d of %d IDs have", c.zeroed, c.long)
	}
	return fmt.Sprintf("%s only zeros after digit %d, as a spreadsheet leaves a long number, so the lowest fields are probably wrong: "+
		"get the IDs from their source again, and import them as text", which, firn.SpreadsheetDigits)
}
