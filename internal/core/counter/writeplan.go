package counter

import (
	"fmt"

	"github.com/firnid/firn/internal/core/errs"
	"github.com/firnid/firn/internal/core/record"
)

// A writePlan is what one write of a counter is to achieve.
type writePlan struct {
	requests []*request
	stock    stock  // a copy, of which only the numbers are used
	tail     uint64 // the size of the stock's last block
	probe    bool   // write even if there is nothing to reserve
}

// size returns how many positions to reserve, starting at from. For each
// request it also returns an error if not even all that is left would serve it.
func (p writePlan) size(def record.Counter, from uint64) (size uint64, refusals []error) {
	p.stock.left = def.Size() - from
	refusals = make([]error, len(p.requests))
	for i, r := range p.requests {
		available := p.stock.left + p.stock.size
		if r.unbroken {
			available = p.stock.left
			if from == p.stock.end {
				available += p.tail
			}
		}
		if r.n > available {
			refusals[i] = fmt.Errorf("%w for this call: it asks for %d, and %d remain up to the max, %d; a counter never wraps, so create another",
				errs.ErrExhausted, r.n, available, def.Max)
		} else if size+r.n <= available { // otherwise the next round sees what the earlier ones left
			size = min(size+r.n, p.stock.left)
		}
	}
	if !def.Ordered {
		size = max(size, p.stock.shortfall())
	}
	return size, refusals
}
