package issuer

import "time"

// This file is how whoever reserves slots hands them over and takes them back.

// AddLane gives the issuer the positions [next, end) of a slot, claimed at now.
// With jump, IDs go on from next at once, however far ahead of the clock it is.
//
// Invariant: the lane gives no ID at or below the last. See [timeline].
func (i *Issuer) AddLane(slot int64, next, end uint64, now Instant, jump bool) *Lane {
	lane := &Lane{slot: slot, next: next, end: end}
	i.change(func(t *timeline) {
		i.health.Err = nil
		t.join(lane)
		t.base.raise(now.Millis, now.Mono)
		if jump {
			t.jumpTo(t.grid.TickOf(next), now)
		}
	})
	return lane
}

// ExtendLane lets a lane go up to a position that the store has acknowledged. It
// reports whether the lane then has anything left.
func (i *Issuer) ExtendLane(lane *Lane, end uint64) (usable bool) {
	i.update(func(t *timeline) {
		t.at = 0 // the lane may have been passed over in this tick
		lane.end, i.health.Err = max(lane.end, end), nil
		usable = lane.end > max(lane.next, t.grid.Position(t.tick+1))
	})
	return usable
}

// TrimLane cuts a lane down to a hold, and returns its end.
func (i *Issuer) TrimLane(lane *Lane, hold time.Duration) (end uint64) {
	i.change(func(t *timeline) {
		lane.end = min(lane.end, t.markFor(lane.next, i.clock.Now(), hold))
		end = lane.end
	})
	return end
}

// DropLane stops issuing from a lane, and returns its first unused position.
func (i *Issuer) DropLane(lane *Lane) (unused uint64) {
	i.change(func(t *timeline) {
		t.leave(lane)
		unused = lane.next
	})
	return unused
}

// TrustClock says that a right clock was no later than a Unix millisecond at now,
// or with 0 that nobody knows. While the clock is beyond that, callers get no IDs.
func (i *Issuer) TrustClock(latest int64, now Instant) {
	i.mu.Lock()
	defer i.mu.Unlock()
	i.horizon = horizon{latest, now.Mono}
	if now.Millis > i.horizon.at(now) {
		i.closeCursor()
	}
}

// WantedMark returns the mark that would hold a slot for hold. The slot is used
// from a position on, or from further on if it has a lane, which may be nil.
func (i *Issuer) WantedMark(lane *Lane, from uint64, now Instant, hold time.Duration) uint64 {
	i.mu.Lock()
	defer i.mu.Unlock()
	i.catchUp(i.cursor.last.Load())
	if lane != nil {
		from = lane.next
	}
	return i.line.markFor(from, now, hold)
}

// markFor counts a hold from the clock, the tick in use or next, whichever is
// latest. It always leaves a tick to borrow.
func (t *timeline) markFor(next uint64, now Instant, hold time.Duration) uint64 {
	g := &t.grid
	from := max(now.Millis, g.StartOf(max(t.tick, g.TickOf(next))))
	return g.Position(max(g.TickAt(from+hold.Milliseconds()-1)+1, g.TickAt(from)+2))
}

// Lead reads the clock, and returns how many ticks past it IDs may be now.
// While the clock is behind the lead base, that is more than the lead.
func (i *Issuer) Lead() (now Instant, ticks int64) {
	i.mu.Lock()
	defer i.mu.Unlock()
	i.catchUp(i.cursor.last.Load())
	t := &i.line
	now = i.clock.Now()
	return now, t.lead + max(t.grid.TickAt(t.base.ms)-t.grid.TickAt(now.Millis), 0)
}

// OwnSlot gives the issuer the whole future of a slot, above the ID after. If
// that is 0, it starts after the ticks that a predecessor may have borrowed.
func (i *Issuer) OwnSlot(slot, after int64) {
	i.change(func(t *timeline) {
		g, now := &t.grid, i.observed
		only := &Lane{slot: slot, end: g.End()}
		if after == 0 {
			only.next, t.unproven = g.Position(g.TickAt(now.Millis)+t.lead+1), true
		} else {
			only.next, t.last = g.PositionIn(after)+1, after
			t.jumpTo(g.TickIn(after), now)
		}
		t.join(only)
	})
}
