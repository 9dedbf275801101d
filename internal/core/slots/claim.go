package slots

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/firnid/firn/internal/await"
	"github.com/firnid/firn/internal/core/errs"
	"github.com/firnid/firn/internal/core/record"
)

// viewPool reads the pool's records.
func (h *Holder) viewPool(ctx context.Context) (poolView, error) {
	v := poolView{layout: h.Layout, pool: h.Pool}
	v.floor = h.era.SlotFloor(&h.Layout.Grid, 0, record.Stamp{})
	if err := v.read(ctx, h.era, h.Space); err != nil {
		return v, err
	}
	for _, s := range h.held {
		// Count our own slots as in use even if the listing lags behind.
		v.own[s.number], v.records[s.number] = true, record.Snapshot{Record: s.Acked}
	}
	v.now, v.lead = h.issuer.Lead()
	if store, ok := h.era.StoreClock(); ok {
		v.store = store
	}
	v.present = PresentIn(h.era, &h.Layout.Grid, h.floor, v.now.Millis)
	return v, h.checkClock(v.now)
}

// claimFirst claims a slot for a generator that has none. If the pool is full,
// it returns with its error how long to wait before another try.
func (h *Holder) claimFirst(ctx context.Context) (time.Duration, error) {
	for conflicts := 0; ; conflicts++ {
		raised, err := h.readFloor(ctx, h.era)
		if err != nil {
			return 0, err
		}
		v, err := h.viewPool(ctx)
		if err != nil {
			return 0, err
		}
		if err := cmp.Or(h.Layout.CheckFloor(raised, v.now.Wall), h.era.CheckFloor(v.now.Wall)); err != nil {
			return 0, err
		}
		if v.room() > 0 {
			h.hold = max(h.hold, h.holdAt(0, h.Eras.Followers()))
		}
		slots := v.chooseFree(1, h.contested, h.random)
		if len(slots) == 0 {
			slot, found, wait := v.chooseAbandoned(h.unchanged)
			if !found {
				// A holder may close at any moment, so look again well within a hold.
				poll := renewalInterval(h.MinHold) / 4
				return min(wait, poll+time.Duration(h.random.Int64N(int64(poll)))), v.errNoSlot()
			}
			slots = []int64{slot}
		}
		if err := h.claim(ctx, v, slots); err != nil || len(h.held) > 0 {
			return 0, err
		}
		if err := record.BackOff(ctx, conflicts); err != nil {
			return 0, errs.Store("claiming a slot", err)
		}
	}
}

// claim tries to take each slot from the state that v shows. Those that others
// take first are left out without an error.
func (h *Holder) claim(ctx context.Context, v poolView, slots []int64) error {
	g, clockTick := &h.Layout, h.Layout.TickAt(v.now.Millis)
	claims := make([]*heldSlot, len(slots))
	for i, slot := range slots {
		s := &heldSlot{number: slot}
		s.Entry = record.Entry{Store: h.era, Key: record.SlotKey(h.Space, slot), Seen: v.records[slot], Known: true}
		s.Begin(s.Seen.Record)
		s.Start = max(s.Base, g.Position(clockTick), h.floor)
		claims[i] = s
	}
	first := len(h.held) == 0
	err := await.Each(claims, func(s *heldSlot) error {
		var usable uint64
		err := record.Retry(ctx, func() (err error) {
			usable, err = h.extend(ctx, s)
			return err
		})
		if errors.Is(err, errTaken) {
			return nil
		}
		if err != nil {
			return err
		}
		// With a lead of 1,000 ticks, a predecessor at full load leaves its mark
		// 1,001 ahead. Waiting out that one tick, rather than jumping, keeps
		// each restart from adding another 1,000.
		jump := first && g.TickOf(s.Start) > clockTick+v.lead+1
		if jump {
			h.Log.Warn("starting ahead of the clock, above a floor or an earlier holder's mark",
				"slot", s.number, "ahead", g.TimeAt(s.Start).Sub(v.now.Wall))
		}
		s.lane = h.issuer.AddLane(s.number, s.Start, usable, v.now, jump)
		return nil
	})
	claims = slices.DeleteFunc(claims, (*heldSlot).lost)
	h.held, h.contested = append(h.held, claims...), len(claims) < len(slots)
	return err
}
