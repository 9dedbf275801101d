package counter

import (
	"math"
	"time"

	"github.com/firnid/firn/internal/core/run"
)

const (
	// firstBlock is the smallest stock that is aimed at.
	firstBlock = 100
	// A counter's rate is averaged over this fraction of its hold. So the stock
	// soon follows a change in load.
	windowsPerHold = 20
)

// A stock is the positions that a counter owns and has not yet used, and its
// judgement of how many more it needs. It does no I/O and reads no clock.
type stock struct {
	blocks []run.Range // of positions, ascending and not adjacent
	size   uint64
	spent  uint64 // above every position that was issued or discarded
	end    uint64 // above every position that was added
	left   uint64 // positions that nobody had reserved at the latest write
	issued uint64
	whole  uint64 // those of issued that went out in unbroken blocks, which show no rate

	inherited uint64  // drawn by the counters that this one succeeds
	demand    float64 // IDs issued in about the latest window
	measured  uint64  // drawn, when demand was last updated
	at        time.Duration
}

// add takes in the positions of [from, to) that were not added before.
func (s *stock) add(from, to uint64) {
	if from = max(from, s.end); from >= to {
		return
	}
	if n := len(s.blocks); n > 0 && from == s.end {
		s.blocks[n-1].Count += to - from
	} else {
		s.blocks = append(s.blocks, run.Range{First: int64(from), Step: 1, Count: to - from})
	}
	s.size, s.end = s.size+to-from, to
}

// remove takes up to n positions off the front block.
func (s *stock) remove(n uint64) (front run.Range) {
	front, s.blocks[0] = s.blocks[0].Cut(n)
	s.size, s.spent = s.size-front.Count, uint64(s.blocks[0].First)
	if s.blocks[0].Count == 0 {
		s.blocks = s.blocks[1:]
	}
	return front
}

// take appends n positions to dst, or nothing if there are too few.
//
// Invariant: an unbroken range that skips blocks discards them. Kept, they
// would later give falling numbers.
func (s *stock) take(dst []run.Range, n uint64, unbroken bool) []run.Range {
	if n > s.size {
		return dst
	}
	if unbroken {
		fits := 0
		for ; s.blocks[fits].Count < n; fits++ {
			if fits == len(s.blocks)-1 {
				return dst
			}
		}
		s.discardBelow(uint64(s.blocks[fits].First))
		s.whole += n
	}
	for s.issued += n; n > 0; n -= dst[len(dst)-1].Count {
		dst = append(dst, s.remove(n))
	}
	return dst
}

func (s *stock) discardBelow(position uint64) {
	for len(s.blocks) > 0 && uint64(s.blocks[0].First) < position {
		s.remove(position - uint64(s.blocks[0].First))
	}
}

// forget drops the unused positions without spending them.
func (s *stock) forget() { s.blocks, s.size, s.end = nil, 0, s.spent }

// offer returns the positions for the next run. It is a small part of the
// stock, because demand is judged between runs.
func (s *stock) offer() run.Range {
	front, _ := s.blocks[0].Cut(max(firstBlock/2, s.size/32))
	return front
}

func (s *stock) drawn() uint64 { return s.issued - s.whole }

// measure brings demand up to now, as if what was issued since the last time
// had been spread evenly.
func (s *stock) measure(now, hold time.Duration) {
	recent := float64(s.drawn() - s.measured)
	if windows := float64(now-s.at) / float64(hold) * windowsPerHold; windows > 0 {
		faded := -math.Expm1(-windows)
		s.demand, recent = s.demand*(1-faded), recent*faded/windows
	}
	s.demand, s.measured, s.at = s.demand+recent, s.drawn(), now
}

// shortfall returns how many positions to fetch ahead: none while the stock
// covers a hold at the current rate, and then enough for two. A counter near
// its max is shared sparingly, a thousandth of what is left at a time.
//
// Invariant: the stock, which a crash skips, stays within four times what was
// drawn, or the first block. One call is not a rate.
func (s *stock) shortfall() uint64 {
	most := s.left / 1000
	cover := uint64(min(max(min(s.demand*windowsPerHold, 2*float64(s.drawn()+s.inherited)), firstBlock/2), float64(most)))
	if s.size > cover {
		return 0
	}
	return min(max(2*cover, firstBlock)-s.size, most)
}

// lasts returns how long the stock lasts at the current rate, up to a year.
func (s *stock) lasts(hold time.Duration) time.Duration {
	const year = 365 * 24 * time.Hour
	if s.size == 0 {
		return 0
	}
	return time.Duration(min(float64(s.size)/(s.demand*windowsPerHold)*float64(hold), float64(year)))
}
