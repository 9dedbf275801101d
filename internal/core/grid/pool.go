package grid

import "math/bits"

// A Pool is the slots that may be claimed: those in a range that have certain
// bits fixed. It can be far too large to list.
type Pool struct {
	first, last int64
	free, fixed int64 // the slot bits that vary, and the values of the others
	skip, size  int64 // how many slots with the fixed bits lie below the range, and in it
}

// NewPool returns the slots from first to last that equal fixed in all but the free bits.
func NewPool(first, last, free, fixed int64) Pool {
	p := Pool{first: first, last: last, free: free, fixed: fixed}
	p.skip = p.countBelow(first)
	p.size = p.countBelow(last+1) - p.skip
	return p
}

// countBelow returns how many slots below limit have the fixed bits.
func (p Pool) countBelow(limit int64) (n int64) {
	// spread rises with its argument, so find n bit by bit.
	if p.spread(0) >= limit {
		return 0
	}
	for bit := bits.OnesCount64(uint64(p.free)) - 1; bit >= 0; bit-- {
		if p.spread(n|1<<bit) < limit {
			n |= 1 << bit
		}
	}
	return n + 1
}

// spread returns the slot whose free bits spell n.
func (p Pool) spread(n int64) int64 {
	slot := p.fixed
	for free := p.free; free != 0; free, n = free&(free-1), n>>1 {
		slot |= free & -free * (n & 1)
	}
	return slot
}

// Size returns how many slots the pool has.
func (p Pool) Size() int64 { return p.size }

// Slot returns the pool's i-th slot, for 0 <= i < Size.
func (p Pool) Slot(i int64) int64 { return p.spread(p.skip + i) }

// Contains reports whether a slot is in the pool.
func (p Pool) Contains(slot int64) bool {
	return p.first <= slot && slot <= p.last && slot&^p.free == p.fixed
}

// Roomy returns the most slots that can be taken before the pool counts as crowded.
func (p Pool) Roomy() int64 { return p.size / 4 }
