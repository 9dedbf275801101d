// Package issuer decides which of a generator's owned IDs each caller gets. It
// does no I/O: package slots reserves IDs, and hands them over as lanes.
//
// A lane is the unused part of one slot. The timeline goes through the lanes
// tick by tick, under a lock. Most calls need neither: they move a cursor along
// the lane in use.
package issuer

import (
	"cmp"
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/firnid/firn/internal/core/errs"
	"github.com/firnid/firn/internal/core/grid"
	"github.com/firnid/firn/internal/core/refill"
	"github.com/firnid/firn/internal/core/run"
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
	cursor cursor // first, so that it starts a cache line
	*state
}

// state is all that a call does not need while the cursor serves it.
type state struct {
	clock  Clock
	config Config

	mu         sync.Mutex
	line       timeline
	lane       *Lane  // the cursor's, while that is open
	moved      int64  // the distance in IDs that the cursor was seen to move
	issued     uint64 // without the cursor
	reported   uint64 // the most that Status has given as issued
	lastMillis int64  // the latest that the clock is known to have been
	horizon    horizon
	stopped    error // what every call now fails with
	observed   Instant
	steps      uint64
	health     refill.Health
	starved    bool // a caller waits for the store
	demand     demand
	changed    chan struct{} // closed when waiting callers should look again; nil if there are none
}

// Init sets up an issuer with no lanes.
func (i *Issuer) Init(clock Clock, config Config) {
	i.state = &state{clock: clock, config: config, observed: clock.Now()}
	i.lastMillis = i.observed.Millis
	i.cursor.init(&config.Layout.Grid, clock.real)
	i.line = timeline{grid: config.Layout.Grid, lead: config.Lead, tick: -1, base: leadBase{i.observed.Millis, i.observed.Mono}}
	i.line.random.Seed(config.Seed, 0)
}

// Refuse stands in for Init, and makes every call for IDs fail with err. The
// cursor never opens, so [Issuer.Next] needs no test for this.
func (i *Issuer) Refuse(space string, err error) {
	i.state = &state{config: Config{Space: space}, stopped: err}
	i.cursor.init(&grid.Grid{TickMillis: 1}, true)
}

// Now reads the issuer's clock.
func (i *Issuer) Now() Instant { return i.clock.Now() }

// Fill fills ids with new IDs, in rising order.
func Fill[T ~int64](ctx context.Context, i *Issuer, ids []T) error {
	for len(ids) > 0 {
		id, err := i.Next(ctx)
		if err != nil {
			return err
		}
		ids[0], ids = T(id), ids[1:]
		if len(ids) > 0 {
			ids = run.Fill(ids, i.cursor.takeMore(uint64(len(ids))))
		}
	}
	return nil
}

// nextWaiting issues from the timeline, and waits if it must.
func (i *Issuer) nextWaiting(ctx context.Context) (int64, error) {
	var forStore refill.Wait
	for first := true; ; first = false {
		i.mu.Lock()
		id, why, wait := i.nextLocked()
		if why == flowing {
			i.mu.Unlock()
			return id, nil
		}
		changed, cause := i.noteStall(why, first), cmp.Or(i.stopped, i.health.Err)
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
			err = cause
		}
		if err != nil {
			return 0, errs.InSpace(i.config.Space, err)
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

func (i *Issuer) nextLocked() (int64, stall, time.Duration) {
	if i.stopped != nil {
		return 0, stopped, 0
	}
	i.closeCursor()
	now := i.observe()
	if now.Millis > i.horizon.at(now) {
		return 0, needStore, 0 // only the store can say whether the clock is right
	}
	id, why, wait := i.line.take(now)
	if i.line.ahead > 0 {
		i.noteLead(i.line.ahead, now)
	}
	if why != flowing {
		return 0, why, wait
	}
	i.issued++
	i.openCursor(now)
	return id, flowing, 0
}

// openCursor lets callers go on from the ID that was just issued.
func (i *Issuer) openCursor(now Instant) {
	c, t := &i.cursor, &i.line
	i.lane = t.lanes[t.at]
	end := min(i.lane.end, t.grid.Position(max(t.grid.TickAt(i.horizon.at(now)), t.tick)+1))
	if len(t.lanes) > 1 {
		end = min(end, t.grid.Position(t.tick+1)) // the next tick starts in the lowest lane
	}
	c.limit.Store(t.grid.ID(i.lane.slot, end-1))
	if c.perMicro.Load() != 0 && (c.fresh.Load() != 0 || t.grid.TickAt(now.Millis) < t.tick) {
		c.fresh.Store(c.freshUntil(now.stamp, uint64(t.grid.StartOf(t.tick+1)*1000-now.Wall.UnixMicro())))
	}
	c.last.Store(t.last)
}

// closeCursor sends callers to the lock. It must precede any change that takes
// IDs away from the timeline or issues from it.
//
// Invariant: reading the last ID and closing are one atomic step. Otherwise a
// caller could take an ID between them that is then issued again.
func (i *Issuer) closeCursor() {
	i.catchUp(i.cursor.last.Swap(0))
}

// catchUp brings the timeline up to the cursor's last ID, unless that is 0.
func (i *Issuer) catchUp(last int64) {
	if t := &i.line; last > t.last {
		i.moved += last - t.last
		if tick := t.grid.TickIn(last); tick > t.tick {
			i.lastMillis = max(i.lastMillis, t.grid.StartOf(tick))
		}
		t.catchUp(i.lane, last)
	}
}

// observe reads the clock, and counts a step since it last did.
func (i *Issuer) observe() Instant {
	now := i.clock.Now()
	passed, moved := now.Mono-i.observed.Mono, now.Millis-i.observed.Millis
	if drift := moved - passed.Milliseconds(); now.Millis < i.lastMillis || moved > 0 && max(drift, -drift) > 1000 {
		i.steps++
	}
	i.observed, i.lastMillis = now, now.Millis
	i.cursor.perMicro.Store(i.clock.cyclesPerMicro(now))
	return now
}

// change calls do with the timeline at rest, and wakes waiting callers.
func (i *Issuer) change(do func(*timeline)) {
	i.update(func(t *timeline) {
		i.closeCursor()
		do(t)
		t.at = 0
	})
}

// update is change for a do that takes no IDs away, so callers go on meanwhile.
func (i *Issuer) update(do func(*timeline)) {
	i.mu.Lock()
	defer i.mu.Unlock()
	i.catchUp(i.cursor.last.Load())
	do(&i.line)
	if i.changed != nil {
		close(i.changed)
		i.changed = nil
	}
}

// Stop makes every later call fail with ErrClosed.
func (i *Issuer) Stop() { i.change(func(*timeline) { i.stopped = errs.ErrClosed }) }
