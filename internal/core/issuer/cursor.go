package issuer

import (
	"context"
	"math/rand/v2"
	"sync/atomic"
	"time"

	"github.com/firnid/firn/internal/core/grid"
	"github.com/firnid/firn/internal/core/run"
	"github.com/firnid/firn/internal/cycles"
)

// A cursor issues IDs of one lane without a lock: a caller swaps the last ID for
// the next. It is one cache line, since after an idle moment a call costs what
// it has to fetch. Its invariants:
//
//  1. While it is open, last is the largest ID issued. While it is closed, last is 0.
//  2. It opens only on an ID that has just been issued, so last never has the same
//     value twice. A swap that succeeds thus shows that the cursor stayed open
//     since the caller read last, however long that caller was paused.
//  3. limit changes only while it is closed, and callers read it after last.
//  4. last only rises, so once the clock is known not to pass its tick before
//     fresh, that holds for every later value.
type cursor struct {
	last  atomic.Int64
	limit atomic.Int64  // every ID up to it that has last's slot is ours
	fresh atomic.Uint64 // the cycle count up to which the clock need not be read; 0: read it

	// passed is the distance, in IDs, that last has jumped over without issuing.
	// A caller adds to it before its swap, so a count taken meanwhile is too low, never too high.
	passed atomic.Int64

	epochMicros int64
	tickMicros  uint64
	sequence    int64         // the bits of that field
	perMicro    atomic.Uint32 // cycles that take no more than a microsecond; 0 if they cannot be used
	tickShift   uint8
	stepShift   uint8
	realTime    bool // whether the clock is the machine's
}

// freshMicros bounds how late a step of the clock is noticed.
const freshMicros = 1000

func (c *cursor) init(g *grid.Grid, realTime bool) {
	c.epochMicros, c.tickMicros, c.realTime = g.EpochMillis*1000, uint64(g.TickMillis)*1000, realTime
	c.sequence, c.tickShift, c.stepShift = (g.PerTick()-1)<<g.SeqShift(), g.TickShift(), g.SeqShift()
}

// freshUntil returns a value for fresh. The tick ends after so many microseconds,
// by a clock that was read after stamp. A stamp of 0 gives a count that is long past.
func (c *cursor) freshUntil(stamp, micros uint64) uint64 {
	return stamp + (min(micros, freshMicros)-1)*uint64(c.perMicro.Load())
}

// Next returns a new ID. It runs straight through, because after an idle moment
// each line of code has to be fetched too, and each branch is guessed wrong.
func (i *Issuer) Next(ctx context.Context) (int64, error) {
	c := &i.cursor
	var stamp uint64
	if fresh := c.fresh.Load(); fresh != 0 {
		stamp = cycles.Now()
		// A cycle counter that went back, as after a suspend, fails this test too.
		if fresh-stamp-1 < freshMicros*uint64(c.perMicro.Load()) {
			last := c.last.Load()
			id := last + c.step()
			if c.spare(last, id) >= 0 && c.last.CompareAndSwap(last, id) {
				return id, nil
			}
			return i.nextSlowly(ctx, last)
		}
	}

	var now time.Time
	if c.realTime {
		now = time.Now()
	} else {
		now = i.otherNow()
	}
	last := c.last.Load()
	micros, shift, next := uint64(now.UnixMicro()-c.epochMicros), c.tickShift&63, last+c.step()
	tick, left := int64(micros/c.tickMicros), c.tickMicros-micros%c.tickMicros
	// A new tick starts at random, as in [timeline.randomStart].
	random := int64(uint64(last^tick)*0x9e3779b97f4a7c15>>32<<(c.stepShift&63)) & (c.sequence >> 1)
	id := tick<<shift | last&(1<<shift-1)&^c.sequence | random
	if tick == last>>shift {
		id = next
	}
	if c.spare(last, id)|(id-next)|(c.limit.Load()>>shift-tick) >= 0 {
		c.passed.Add(id - next)
		if c.last.CompareAndSwap(last, id) {
			// The cycle counter pays only if a tick has several calls, so it is read
			// from the first tick that has two.
			if stamp != 0 || id == next {
				c.fresh.Store(c.freshUntil(stamp, left))
			}
			return id, nil
		}
		c.passed.Add(next - id)
	}
	return i.nextSlowly(ctx, last)
}

func (c *cursor) step() int64 { return 1 << (c.stepShift & 63) }

// spare is negative unless id may follow last: the cursor is open, last's tick
// has a sequence number left, and id is within the limit.
func (c *cursor) spare(last, id int64) int64 {
	return (last - 1) | (c.sequence&^last - 1) | (c.limit.Load() - id)
}

// takeMore issues up to n IDs that follow the last within its tick. It reads no
// clock, so it is only for a caller who has just been given an ID.
func (c *cursor) takeMore(n uint64) run.Range {
	last := c.last.Load()
	step := c.step()
	count := min(int64(n), (min(last|c.sequence, c.limit.Load())-last)>>c.stepShift)
	if last == 0 || count <= 0 || !c.last.CompareAndSwap(last, last+count*step) {
		return run.Range{}
	}
	return run.Range{First: last + step, Step: step, Count: uint64(count)}
}

// nextSlowly is for a caller whom the cursor did not serve when it stood at seen.
func (i *Issuer) nextSlowly(ctx context.Context, seen int64) (int64, error) {
	if !i.cursor.movedFrom(seen) {
		if i.reopenedSince(seen) {
			return i.Next(ctx)
		}
		return i.nextWaiting(ctx)
	}
	// Another caller came first. Stand back for a moment, since cores that take
	// the cursor by turns spend most of their time handing it over.
	const pauseMicros = 2
	pause := pauseMicros * uint64(i.cursor.perMicro.Load())
	for start := cycles.Now(); cycles.Now()-start < pause; {
		continue
	}
	if rand.N(16) == 0 {
		return i.nextWaiting(ctx) // so that nobody loses for long
	}
	return i.Next(ctx)
}

// movedFrom reports whether the cursor is open, and no longer at seen.
func (c *cursor) movedFrom(seen int64) bool {
	last := c.last.Load()
	return last != 0 && last != seen
}

// reopenedSince is movedFrom, once any caller who is opening the cursor has done so.
func (i *Issuer) reopenedSince(seen int64) bool {
	i.mu.Lock()
	defer i.mu.Unlock()
	return i.cursor.movedFrom(seen)
}

//go:noinline
func (i *Issuer) otherNow() time.Time { return i.Now().Wall }
