package issuer

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/firnid/firn/internal/core/grid"
)

// A Lane is the part of one slot that a generator owns and has not yet used.
// Its issuer's lock guards it.
type Lane struct {
	slot      int64
	next, end uint64 // positions
}

// A timeline decides which of a generator's owned IDs comes next. It does no
// I/O and reads no clock. Its invariants:
//
//  1. It issues only positions in [next, end) of a lane, and next only rises.
//  2. It issues only IDs above last. Within a tick it goes through the lanes in
//     ascending order, so a lane that joins below the one in use has to wait for
//     the next tick.
//  3. Its tick is never before the clock's, and is at most lead after the lead base.
//  4. A tick's random start only passes over positions. It is never below a
//     lane's next, and so never below the mark that the lane started from.
type timeline struct {
	grid   grid.Grid
	lead   int64 // in ticks
	random rand.PCG

	lanes []*Lane // by slot
	at    int     // the lane in use
	tick  int64
	skip  uint64 // how many positions to pass over at the start of this tick
	full  bool   // whether this tick was used to its end
	last  int64
	base  leadBase

	// unproven forbids borrowing until the first ID: a predecessor may have
	// used the ticks just ahead, and left no mark to say so.
	unproven bool

	ahead int64 // how many ticks past the lead base a full tick has just pushed it
	peak  int   // the most lanes that one tick has needed
}

// A stall says why a timeline has no ID to give.
type stall uint8

const (
	flowing   stall = iota
	needStore       // nothing owned is left
	needClock       // the next tick is beyond the lead
	pastEnd         // the layout has run out
	stopped         // the generator is closed
)

// take issues the next ID. With needClock, it also says how long to wait.
func (t *timeline) take(now Instant) (int64, stall, time.Duration) {
	clockTick := t.grid.TickAt(now.Millis)
	t.ahead = 0
	for {
		if clockTick <= t.tick {
			if id := t.takeInTick(); id != 0 {
				return id, flowing, 0
			}
			t.full = t.last > 0 && t.grid.TickIn(t.last) == t.tick
		}
		next, why := t.firstOpenTick(max(clockTick, t.tick+1))
		if why != flowing {
			return 0, why, 0
		}
		t.base.advance(now, t.grid.StartOf(next))
		if next > clockTick {
			if wait := t.borrow(now, next); wait > 0 {
				return 0, needClock, wait
			}
		}
		t.enter(next)
	}
}

// catchUp takes note that a lane has issued up to id, behind the timeline's back.
func (t *timeline) catchUp(l *Lane, id int64) {
	l.next, t.last = t.grid.PositionIn(id)+1, id
	if tick := t.grid.TickIn(id); tick > t.tick {
		// Only the clock takes a cursor into another tick.
		t.tick, t.skip, t.full = tick, 0, false
		t.base.raise(t.grid.StartOf(tick), unread)
	}
}

// randomStart returns a sequence in the lower half of the range. Without it
// every ID would have sequence 0 at low traffic, and id % N would be skewed.
func (t *timeline) randomStart() uint64 {
	return t.random.Uint64() & (1<<(t.grid.SeqBits-1) - 1)
}

// borrow returns how long to wait before tick is within the lead.
func (t *timeline) borrow(now Instant, tick int64) time.Duration {
	// Look again this often, in case the clock is set forward meanwhile.
	const longestWait = 50 * time.Millisecond
	lead := t.lead
	if t.unproven {
		lead = 0
	}
	ahead := tick - t.grid.TickAt(t.base.ms)
	if t.full {
		t.ahead = ahead
	}
	if ahead <= lead {
		return 0
	}
	return now.Until(now.Millis+t.grid.StartOf(tick-lead)-t.base.ms, longestWait)
}

func (t *timeline) enter(tick int64) {
	t.skip = 0
	if !t.full || tick != t.tick+1 {
		t.skip = t.randomStart()
	}
	t.tick, t.at, t.full = tick, 0, false
}

func (t *timeline) takeInTick() int64 {
	start, end := t.grid.Position(t.tick), t.grid.Position(t.tick+1)
	for ; t.at < len(t.lanes); t.at++ {
		l := t.lanes[t.at]
		from, to := max(l.next, start+t.skip), min(l.end, end)
		if from >= to {
			continue
		}
		if id := t.grid.ID(l.slot, from); id > t.last {
			l.next, t.last = from+1, id
			t.skip, t.peak, t.unproven = 0, max(t.peak, t.at+1), false
			return id
		}
	}
	return 0
}

// firstOpenTick returns the lowest tick from `from` on in which a lane has room.
func (t *timeline) firstOpenTick(from int64) (int64, stall) {
	first, why := int64(math.MaxInt64), needStore
	if from >= t.grid.Ticks() {
		return 0, pastEnd
	}
	for _, l := range t.lanes {
		switch position := max(l.next, t.grid.Position(from)); {
		case position < l.end:
			if first, why = min(first, t.grid.TickOf(position)), flowing; first == from {
				return first, flowing
			}
		case why == needStore && position == t.grid.End():
			why = pastEnd
		}
	}
	return first, why
}

// join adds a lane.
func (t *timeline) join(l *Lane) {
	l.next = max(l.next, 1) // position 0 of slot 0 would be ID 0
	i, _ := slices.BinarySearchFunc(t.lanes, l, func(a, b *Lane) int { return cmp.Compare(a.slot, b.slot) })
	t.lanes, t.at = slices.Insert(t.lanes, i, l), 0
}

// leave removes a lane.
func (t *timeline) leave(l *Lane) {
	t.lanes, t.at = slices.DeleteFunc(t.lanes, func(other *Lane) bool { return other == l }), 0
}

// jumpTo lets the timeline go on from a tick that is ahead of the clock, as if
// the clock had gone back from there.
func (t *timeline) jumpTo(tick int64, now Instant) {
	t.base.raise(t.grid.StartOf(tick-t.lead), now.Mono)
}

// end returns the highest mark among the lanes.
func (t *timeline) end() (end uint64) {
	for _, l := range t.lanes {
		end = max(end, l.end)
	}
	return end
}
