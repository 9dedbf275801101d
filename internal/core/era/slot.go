package era

import (
	"context"
	"slices"
	"time"

	"github.com/firnid/firn/internal/core/grid"
	"github.com/firnid/firn/internal/core/record"
	"github.com/firnid/firn/internal/core/refill"
)

// This file is what eras mean for a snowflake. Its invariants:
//
//  1. While limits are in force, a slot is used only up to a settled mark, or up
//     to a slack past the clock or the floor as they were at an acknowledged write.
//  2. Each era's floor is a slack past the floor before it, and past the clock at
//     the last moment that the old server can have taken a write.
//
// So after a short failover, whatever was issued lies below a mark that
// survived, or below the floor.

const slotSlack = 30 * time.Second

// pastSlack returns the first position that is a slack past both a Unix
// millisecond and a position.
func pastSlack(g *grid.Grid, ms int64, position uint64) uint64 {
	ticks := (slotSlack.Milliseconds() + g.TickMillis - 1) / g.TickMillis
	return g.Position(max(g.TickAt(ms+slotSlack.Milliseconds())+1, g.TickOf(position)+ticks))
}

// SlotFloor returns the lowest position that a claim may use. raised is the
// space's own floor, or 0, and stamp is from when that was set.
func (v *View) SlotFloor(g *grid.Grid, raised uint64, stamp record.Stamp) uint64 {
	return slices.Max(append(v.slotFloors(g, raised, stamp), raised))
}

// slotFloors returns the position of each of the era's floors.
func (v *View) slotFloors(g *grid.Grid, raised uint64, stamp record.Stamp) (floors []uint64) {
	var floor uint64
	for i, ms := range v.Era.Floors {
		number := v.Era.Number - int64(len(v.Era.Floors)-1-i)
		if number > stamp.Number && raised > 0 {
			// A loss that outlasts the ageing can have taken a whole hold above that floor.
			if i < len(v.Era.LostFrom) && ms-v.Era.LostFrom[i] > Ageing.Milliseconds() {
				raised = g.Position(g.TickOf(raised) + longestHold(v.Era)/g.TickMillis + 1)
			}
			floor = max(floor, raised)
		}
		floor = pastSlack(g, ms, floor)
		floors = append(floors, floor)
	}
	return floors
}

// Lost returns the periods in which generators may have issued IDs that no slot's
// record shows. A backfill must keep out of them.
func (v *View) Lost(g *grid.Grid, space record.Record) (periods []grid.Period) {
	var raised uint64
	if space.Floor > 0 {
		raised = g.Above(space.Floor)
	}
	floors := v.slotFloors(g, raised, space.Stamp)
	for i, ms := range v.Era.LostFrom[:min(len(v.Era.LostFrom), len(floors))] {
		periods = append(periods, grid.Period{First: g.TickAt(ms - skew.Milliseconds()), Last: g.TickOf(floors[i]) - 1})
	}
	return periods
}

// Floor returns the ID to store as a space's own floor when it gets the current
// stamp. One that is still ahead of the clock keeps what eras since have added.
func (v *View) Floor(g *grid.Grid, space record.Record) int64 {
	now := v.earliest() + v.storeBehind()
	floor := v.SlotFloor(g, g.Above(space.Floor), space.Stamp)
	if space.Floor == 0 || floor == g.Above(space.Floor) || floor <= max(v.SlotFloor(g, 0, space.Stamp), g.Position(g.TickAt(now))) {
		return space.Floor
	}
	return g.FirstID(g.TickOf(floor) - 1)
}

// A Settler works out how much of one held slot may be used. Its zero value is
// for a new claim.
type Settler struct {
	settled uint64
	ageing  []ageingMark // oldest first
}

type ageingMark struct {
	mark  uint64
	acked time.Duration
}

// A Write is an acknowledged write of a slot's mark.
type Write struct {
	Mark        uint64
	Floor       uint64        // the era's, for this space
	Millis      int64         // the clock, before it was sent
	Sent, Acked time.Duration // on a clock that does not step
}

// Usable takes note of a write, and returns the end of what may be issued.
func (s *Settler) Usable(v *View, g *grid.Grid, w Write) uint64 {
	if !v.Limited() {
		return w.Mark
	}
	for len(s.ageing) > 0 && w.Sent-s.ageing[0].acked >= Ageing {
		s.settled, s.ageing = max(s.settled, s.ageing[0].mark), s.ageing[1:]
	}
	const spacing = Ageing / 8 // keeps the list short when renewals are many
	if n := len(s.ageing); n == 0 || w.Acked-s.ageing[n-1].acked >= spacing {
		s.ageing = append(s.ageing, ageingMark{w.Mark, w.Acked})
	}
	return min(w.Mark, max(s.settled, pastSlack(g, w.Millis, w.Floor)))
}

// Unsettle must precede a give-back down to mark, and follow a new era. A replica
// may then have a lower mark than those that were ageing.
func (s *Settler) Unsettle(mark uint64) { s.settled, s.ageing = min(s.settled, mark), nil }

// NoteHold records a hold that is longer than any before, for the floor of an era
// in doubt. A hold counts from the end of the lead, of which the slack covers the usual one.
func (v *View) NoteHold(ctx context.Context, hold, lead time.Duration) error {
	if lead > skew {
		hold += lead
	}
	if hold <= refill.DefaultHold || hold.Milliseconds() <= v.Era.LongestHoldMillis {
		return nil
	}
	_, err := v.watcher.amend(ctx, func(_ look, e *record.Era) error {
		e.LongestHoldMillis = max(e.LongestHoldMillis, hold.Milliseconds())
		return nil
	})
	return err
}
