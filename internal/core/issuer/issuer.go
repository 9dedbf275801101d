// Package issuer decides which of a generator's owned IDs each caller gets. It
// does no I/O: package slots reserves IDs, and hands them over as lanes.
//
// A lane is the unused part of one slot. The timeline goes through the lanes
// tick by tick. Under load, the rest of a tick in one lane becomes a run, which
// callers share without the lock.
package issuer

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/firnid/firn/internal/core/errs"
	"github.com/firnid/firn/internal/core/grid"
	"github.com/firnid/firn/internal/core/refill"
	"github.com/firnid/firn/internal/core/run"
	"github.com/firnid/firn/internal/cycles"
)

// Config is what an [Issuer] is made from.
type Config struct {
	Space    string
	Layout   grid.Named
	Lead     int64 // in ticks
	MaxLanes int
	Seed     uint64
	// Kick asks for store work. It is called with the lock held, and must not block.
	Kick func()
}

// An Issuer is safe for concurrent use, after Init.
type Issuer struct {
	run   atomic.Pointer[run.Run] // nil: every call takes the slow path
	clock Clock

	config Config // also keeps the fields above, which every call reads, apart from those below

	mu         sync.Mutex
	line       timeline
	issued     uint64 // not counting the current run
	lastMillis int64  // the clock at the latest call that took the lock
	stopped    bool
	observed   Instant
	steps      uint64
	health     refill.Health
	starved    bool // a caller waits for the store
	demand     demand
	changed    chan struct{} // closed when waiting callers should look again; nil if there are none
}

// Init sets up an issuer with no lanes.
func (i *Issuer) Init(clock Clock, config Config) {
	i.clock, i.config, i.observed = clock, config, clock.Now()
	i.line = timeline{grid: config.Layout.Grid, lead: config.Lead, tick: -1, base: leadBase{i.observed.Millis, i.observed.Mono}}
	i.line.random.Seed(config.Seed, 0)
}

// Now reads the issuer's clock.
func (i *Issuer) Now() Instant { return i.clock.Now() }

// Next returns a new ID.
func (i *Issuer) Next(ctx context.Context) (int64, error) {
	if r := i.run.Load(); r != nil {
		// This is i.clock.stamp, which the compiler finds too large to inline.
		var stamp uint64
		if i.clock.counted {
			stamp = cycles.Now()
		} else {
			stamp = i.clock.wallStamp()
		}
		if stamp-r.Start < r.Span {
			if id, ok := r.Next(); ok {
				return id, nil
			}
		}
	} else if id := i.nextWithoutRun(); id != 0 {
		return id, nil
	}
	taken, err := i.takeSlowly(ctx, 1)
	return taken.First, err
}

// nextWithoutRun serves the first call in a millisecond without making a run,
// which at low traffic would go stale unused. It returns 0 if it cannot.
func (i *Issuer) nextWithoutRun() (id int64) {
	i.mu.Lock()
	if ms := i.clock.millis(); ms > i.lastMillis && i.run.Load() == nil && !i.stopped {
		if id = i.line.takeOne(ms); id != 0 {
			i.lastMillis = ms
			i.issued++
		}
	}
	i.mu.Unlock()
	return id
}

// Fill fills ids with new IDs, in rising order.
func Fill[T ~int64](ctx context.Context, i *Issuer, ids []T) (err error) {
	for len(ids) > 0 {
		taken := i.takeFromRun(uint64(len(ids)))
		if taken.Count == 0 {
			if taken, err = i.takeSlowly(ctx, uint64(len(ids))); err != nil {
				return err
			}
		}
		ids = run.Fill(ids, taken)
	}
	return nil
}

func (i *Issuer) takeFromRun(n uint64) run.Range {
	if r := i.run.Load(); r != nil && i.clock.stamp()-r.Start < r.Span {
		return r.Take(n)
	}
	return run.Range{}
}

// takeSlowly returns 1 to n IDs, and waits for them if it must.
func (i *Issuer) takeSlowly(ctx context.Context, n uint64) (run.Range, error) {
	var forStore refill.Wait
	for first := true; ; first = false {
		i.mu.Lock()
		taken, why, wait := i.takeLocked(n)
		if why == flowing {
			i.mu.Unlock()
			return taken, nil
		}
		changed, cause := i.noteStall(why, first), i.health.Err
		i.mu.Unlock()

		var err error
		switch why {
		case needStore:
			if refill.Final(cause) {
				err = cause
			} else if !forStore.Pause(ctx, changed, refill.Forever, cause) {
				err = refill.GaveUp(ctx, cause)
			}
		case needClock:
			err = awaitClock(ctx, changed, wait)
		case pastEnd:
			err = i.config.Layout.Ended()
		default:
			err = errs.ErrClosed
		}
		if err != nil {
			return run.Range{}, errs.InSpace(i.config.Space, err)
		}
	}
}

// noteStall counts a caller who has to wait, and returns what to wait on.
func (i *Issuer) noteStall(why stall, first bool) <-chan struct{} {
	if why != needStore && why != needClock {
		return nil
	}
	if first {
		i.health.Waits++
	}
	if why == needStore {
		i.noteStarved()
	}
	if i.changed == nil {
		i.changed = make(chan struct{})
	}
	return i.changed
}

func awaitClock(ctx context.Context, changed <-chan struct{}, wait time.Duration) error {
	timer := time.NewTimer(wait)
	defer timer.Stop()
	select {
	case <-changed:
	case <-timer.C:
	case <-ctx.Done():
		return fmt.Errorf("%w while waiting for the clock: every tick within the lead limit is used up", ctx.Err())
	}
	return nil
}

func (i *Issuer) takeLocked(n uint64) (run.Range, stall, time.Duration) {
	if taken := i.takeFromRun(n); taken.Count > 0 {
		return taken, flowing, 0 // another caller has just replaced the run
	}
	if i.stopped {
		return run.Range{}, stopped, 0
	}
	busy := i.retire() > 0
	now := i.observe()
	busy = busy || now.Millis == i.lastMillis
	i.lastMillis = now.Millis
	offer, why, wait := i.line.offer(now)
	if i.line.ahead > 0 {
		i.noteLead(i.line.ahead, now)
	}
	if why != flowing {
		return run.Range{}, why, wait
	}
	taken, rest := offer.Cut(n)
	i.consume(taken.Count)
	if busy && rest.Count > 0 {
		// The cap bounds how late a step of the clock is noticed.
		fresh := now.Until(i.line.grid.StartOf(i.line.tick+1), time.Millisecond)
		i.run.Store(&run.Run{Range: rest, Start: now.stamp, Span: i.clock.span(now, fresh)})
	}
	return taken, flowing, 0
}

// observe reads the clock, and counts a step since it last did.
func (i *Issuer) observe() Instant {
	now := i.clock.Now()
	passed, moved := now.Mono-i.observed.Mono, now.Millis-i.observed.Millis
	if drift := moved - passed.Milliseconds(); now.Millis < max(i.lastMillis, i.observed.Millis) || moved > 0 && max(drift, -drift) > 1000 {
		i.steps++
	}
	i.observed, i.lastMillis = now, min(i.lastMillis, now.Millis)
	return now
}

// retire ends the current run, and returns how many IDs it gave. It must
// precede any change to the timeline.
func (i *Issuer) retire() (taken uint64) {
	if r := i.run.Load(); r != nil {
		i.run.Store(nil)
		taken = r.Retire()
		i.consume(taken)
	}
	return taken
}

func (i *Issuer) consume(n uint64) {
	i.line.consume(n)
	i.issued += n
}

// change calls do with the timeline at rest, and wakes waiting callers.
func (i *Issuer) change(do func(*timeline)) {
	i.mu.Lock()
	defer i.mu.Unlock()
	i.retire()
	do(&i.line)
	i.line.at = 0
	if i.changed != nil {
		close(i.changed)
		i.changed = nil
	}
}

// Stop makes every later call fail with ErrClosed.
func (i *Issuer) Stop() { i.change(func(*timeline) { i.stopped = true }) }
