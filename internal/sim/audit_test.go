package sim

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/firnid/firn"
)

// An audit checks one generator's calls against the promises.
type audit struct {
	*process
	space *snowflake
	pool  []int64
	lead  int64 // in ticks

	mu        sync.Mutex
	opened    time.Duration
	floor     firn.ID
	headStart time.Duration // how far beyond its lead it said that it would start
	lostSlot  bool
	closed    bool
	slots     int // held, at the latest Status

	calls, running int
	first, last    firn.ID // of those returned
	unseen         bool    // whether a failed call may have used IDs above last
}

// A call is what was true when a call of Next or Fill began.
type call struct {
	began  time.Duration
	number int
	last   firn.ID
	alone  bool
}

func newAudit(s *snowflake, p *process, opts firn.Options) *audit {
	lead := max(cmp.Or(opts.MaxLead, time.Second)/s.layout.Tick(), 1)
	return &audit{process: p, space: s, pool: s.pool(opts.Pin), lead: int64(lead)}
}

func (a *audit) maxLead() time.Duration { return time.Duration(a.lead) * a.space.layout.Tick() }

func (a *audit) opening() {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.opened = a.w.now()
	a.floor = a.space.floorAt(a.opened)
}

func (a *audit) closing() {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.closed = true
	a.w.reachIf(a.running > 0, pathClosedBusy)
}

func (a *audit) begin() call {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.calls++
	a.running++
	return call{began: a.w.now(), number: a.calls, last: a.last, alone: a.running == 1}
}

func (a *audit) end(c call, ids []firn.ID, err error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.running--
	if err != nil {
		a.unseen = true
		a.tracef("asks for %d IDs: %v", len(ids), err)
		return
	}
	s, last := a.space, ids[len(ids)-1]
	a.tracef("issues %d in ticks %d to %d: %d", len(ids), s.tickOf(ids[0]), s.tickOf(last), ids)
	s.ledger.record(a.process, ids)
	checkRising(a.process, c.last, ids)
	a.checkBounds(ids)
	a.checkTime(c, ids)
	if c.alone && c.number == a.calls {
		a.checkNoLeap(c, ids)
		a.unseen = false
	} else {
		a.w.reach(pathOverlap)
	}
	a.first, a.last = cmp.Or(a.first, ids[0]), max(a.last, last)
	a.w.reachIf(a.lostSlot, pathLostSlot)
	a.w.reachIf(s.strict, pathStrict)
}

// checkBounds checks that IDs are inside the layout and the pool, and above the floor.
func (a *audit) checkBounds(ids []firn.ID) {
	s, widened := a.space, false
	for i, id := range ids {
		if _, inPool := slices.BinarySearch(a.pool, s.slotOf(id)); !inPool || id > s.layout.Max() {
			a.failf("issued %d, of slot %d, outside layout %s or pool %v", id, s.slotOf(id), s.layout, a.pool)
		}
		if id <= a.floor {
			a.failf("issued %d, not above the floor %d", id, a.floor)
		}
		widened = widened || i > 0 && s.tickOf(id) == s.tickOf(ids[i-1]) && s.slotOf(id) != s.slotOf(ids[i-1])
	}
	a.w.reachIf(widened && !a.lostSlot, pathWidened)
	a.w.reachIf(a.floor > 0 && s.tickOf(a.floor) > s.tickAt(a.opened), pathAboveFloor)
}

// checkTime checks that IDs are not before the tick in which they were asked
// for, and at most the lead after it. After a step back, the lead counts from
// where the clock would be without the step.
func (a *audit) checkTime(c call, ids []firn.ID) {
	s, now := a.space, a.w.now()
	first, last := s.tickOf(ids[0]), s.tickOf(ids[len(ids)-1])
	if low, _ := a.clock.readings(c.began, now); first < s.tickAt(low) {
		a.failf("issued %d, of tick %d, for a call made in tick %d", ids[0], first, s.tickAt(low))
	}
	offset := a.clock.highestOffset(a.opened, now)
	limit := s.tickAt(now+offset+a.headStart) + a.lead
	if last > limit {
		a.failf("issued an ID of tick %d, when its lead of %d ticks ends at tick %d", last, a.lead, limit)
	}
	ahead := last > s.tickAt(now+a.clock.offsetAt(now))
	a.w.reachIf(ahead && last > first, pathBorrowed)
	a.w.reachIf(last == limit, pathLeadUsed)
	a.w.reachIf(ahead && a.clock.offsetAt(now) < offset, pathBehind)
}

// checkNoLeap checks that time runs ahead of the clock only one tick after
// another, so that an idle generator comes back to the clock. It covers the
// first slot only, since a slot claimed later may begin anywhere within the lead.
func (a *audit) checkNoLeap(c call, ids []firn.ID) {
	s, before := a.space, c.last
	if before == 0 || a.unseen || a.lostSlot {
		return
	}
	_, high := a.clock.readings(c.began, a.w.now())
	clockTick := s.tickAt(high)
	for _, id := range ids {
		if s.tickOf(id) > max(clockTick, s.tickOf(before)+1) && s.slotOf(id) == s.slotOf(a.first) {
			a.failf("leapt from tick %d to %d, with its clock in tick %d", s.tickOf(before), s.tickOf(id), clockTick)
		}
		before = id
	}
}

// hear follows the generator's log.
func (a *audit) hear(r slog.Record) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.lostSlot = a.lostSlot || strings.Contains(r.Message, "has taken")
	for attr := range r.Attrs {
		if attr.Key == "ahead" {
			a.checkHeadStart(attr.Value.Duration())
		}
	}
}

// checkHeadStart checks that a generator that starts beyond its lead has a
// reason: a floor that far ahead, or a pool with no unused slot.
func (a *audit) checkHeadStart(ahead time.Duration) {
	s := a.space
	low, _ := a.clock.readings(a.opened, a.w.now())
	floor := s.floorAt(never)
	forFloor := floor > 0 && s.tickAt(low+ahead) <= s.tickOf(floor)+1
	hadRoom := slices.ContainsFunc(a.pool, func(slot int64) bool {
		return a.w.store.everApplied(fmt.Sprintf("slot/%s/%d", s.name, slot)) == nil
	})
	if s.strict || hadRoom && !forFloor {
		a.failf("started %v ahead of its clock for no reason", ahead)
	}
	a.headStart = max(a.headStart, ahead-a.maxLead())
	a.w.reach(pathJumped)
	a.w.reachIf(a.w.goodClocks && floor == 0, pathJumpedSound)
}

// ranOut reports whether err says, with reason, that the layout has ended.
func (a *audit) ranOut(err error) bool {
	ranOut := a.space.ending && errors.Is(err, firn.ErrExhausted)
	a.w.reachIf(ranOut, pathEnded)
	return ranOut
}

// checkError checks that an error is one that the faults explain.
func (a *audit) checkError(err error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	switch {
	case errors.Is(err, firn.ErrNoSlot):
		a.w.reach(pathPoolFull)
	case errors.Is(err, firn.ErrUnavailable):
		a.w.reach(pathStarved)
	case errors.Is(err, context.DeadlineExceeded), a.ranOut(err), a.closed && errors.Is(err, firn.ErrClosed):
	default:
		a.failf("got an error that no fault explains: %v", err)
	}
}

func (a *audit) checkStatus(status firn.Status) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if len(status.Slots) > 1 && !a.space.widens {
		a.failf("holds slots %v in a layout that must not widen", status.Slots)
	}
	a.w.reachIf(len(status.Slots) < a.slots && !a.lostSlot && status.Err == nil, pathNarrowed)
	a.slots = len(status.Slots)
}
