package issuer

import (
	"context"
	"math/rand/v2"
	"sync/atomic"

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
	c.sequence, c.tickShift, c.stepShift = (g.PerTick()-1)<<g.LowBits, g.SlotBits+g.SeqBits, g.LowBits
}

// freshUntil returns a value for fresh. The tick ends after so many microseconds,
// by a clock that was read after stamp.
func (c *cursor) freshUntil(stamp, micros uint64) uint64 {
	return stamp + (min(micros, freshMicros)-1)*uint64(c.perMicro.Load())
}

// Next returns a new ID. It is one function that runs straight through, because
// after an idle moment each line of code that it touches has to be fetched too.
func (i *Issuer) Next(ctx context.Context) (int64, error) {
	c := &i.cursor
	var stamp uint64
	if fresh := c.fresh.Load(); fresh != 0 {
		stamp = cycles.Now()
		// A cycle counter that went back, as after a suspend, fails this test too.
		if fresh-stamp-1 < freshMicros*uint64(c.perMicro.Load()) {
			last := c.last.Load()
			id := last + 1<<(c.stepShift&63)
			if last == 0 || last&c.sequence == c.sequence || id > c.limit.Load() {
				return i.nextSlowly(ctx, last)
			}
			if !c.last.CompareAndSwap(last, id) {
				return i.nextAfterCollision(ctx)
			}
			return id, nil
		}
	}

	var micros int64
	if c.realTime {
		micros = wallMicros()
	} else {
		micros = i.otherMicros()
	}
	last, limit, shift := c.last.Load(), c.limit.Load(), c.tickShift&63
	tick, into := uint64(micros-c.epochMicros)/c.tickMicros, uint64(micros-c.epochMicros)%c.tickMicros
	next := last + 1<<(c.stepShift&63)
	// A new tick starts at random, as in [timeline.randomStart].
	random := int64((uint64(last)^tick)*0x9e3779b97f4a7c15>>32<<(c.stepShift&63)) & (c.sequence >> 1)
	id := int64(tick)<<shift | last&(1<<shift-1)&^c.sequence | random
	if tick == uint64(last>>shift) {
		id = next
	}
	if last == 0 || last&c.sequence == c.sequence || tick > uint64(limit>>shift) || id < next || id > limit {
		return i.nextSlowly(ctx, last)
	}
	c.passed.Add(id - next)
	if !c.last.CompareAndSwap(last, id) {
		c.passed.Add(next - id)
		return i.nextAfterCollision(ctx)
	}
	// The cycle counter pays only if a tick has several calls, so it is read from
	// the first tick that has two.
	if stamp != 0 {
		c.fresh.Store(c.freshUntil(stamp, c.tickMicros-into))
	} else if id == next {
		c.fresh.Store(uint64(c.perMicro.Load())) // long past, or 0 without a counter
	}
	return id, nil
}

// takeMore issues up to n IDs that follow the last within its tick. It reads no
// clock, so it is only for a caller who has just been given an ID.
func (c *cursor) takeMore(n uint64) run.Range {
	last := c.last.Load()
	step := int64(1) << c.stepShift
	count := min(int64(n), (min(last|c.sequence, c.limit.Load())-last)>>c.stepShift)
	if last == 0 || count <= 0 || !c.last.CompareAndSwap(last, last+count*step) {
		return run.Range{}
	}
	return run.Range{First: last + step, Step: step, Count: uint64(count)}
}

// nextAfterCollision stands back for a moment before it tries again. Cores that
// take the cursor by turns spend most of their time handing it over.
func (i *Issuer) nextAfterCollision(ctx context.Context) (int64, error) {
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

//go:noinline
func (i *Issuer) otherMicros() int64 { return i.Now().Wall.UnixMicro() }
