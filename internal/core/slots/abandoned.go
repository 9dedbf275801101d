package slots

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/firnid/firn/internal/core/errs"
	"github.com/firnid/firn/internal/core/grid"
	"github.com/firnid/firn/internal/core/record"
)

// This file finds the slots of holders that are gone, where no second clock
// says so: it watches their records stay the same.

// unchangedSince remembers since when each slot's record has had its nonce, by
// a clock that does not step.
type unchangedSince map[int64]seenNonce

type seenNonce struct {
	nonce string
	since time.Duration
}

// missedRenewal returns a silence that no holder who can reach the store keeps. See renewalAfter.
func missedRenewal(r record.Record) time.Duration {
	return min(time.Duration(r.HoldMillis)*time.Millisecond/2, longestRenewal) * 6 / 5
}

// untilAbandoned takes note of a slot's record, and returns how much longer it
// must stay the same: for a whole hold, or just past a renewal if our clock is
// past its mark.
func (v poolView) untilAbandoned(slot int64, unchanged unchangedSince) time.Duration {
	r := v.records[slot]
	if r.Released {
		return 0
	}
	if unchanged[slot].nonce != r.Nonce {
		unchanged[slot] = seenNonce{r.Nonce, v.now.Mono}
	}
	silent, hold := v.now.Mono-unchanged[slot].since, time.Duration(r.HoldMillis)*time.Millisecond
	untilMark := v.now.Until(v.layout.StartOf(v.layout.TickOf(r.Mark)), hold)
	return min(hold-silent, max(missedRenewal(r.Record)-silent, untilMark))
}

// chooseAbandoned looks in a full pool for the slot with the lowest mark that
// is released or abandoned. If it finds none, it says how long until one may
// become available, or 0 if none can.
func (v poolView) chooseAbandoned(unchanged unchangedSince) (chosen int64, found bool, wait time.Duration) {
	for _, slot := range slices.Sorted(maps.Keys(v.records)) {
		r := v.records[slot]
		switch until := v.untilAbandoned(slot, unchanged); {
		case until > 0:
			wait = min(until, cmp.Or(wait, until))
		case v.layout.StartOf(v.layout.TickOf(r.Mark))-v.now.Millis > grid.FarAhead.Milliseconds():
		case !found || r.Mark < v.records[chosen].Mark:
			chosen, found = slot, true
		}
	}
	return chosen, found, wait
}

// releaseAbandoned marks abandoned slots as released, so that a later process
// need not watch them first. The owner stays, so one that was only cut off goes on.
func (h *Holder) releaseAbandoned(ctx context.Context, v poolView) error {
	const mostAtOnce = 16
	released := 0
	for slot, r := range v.records {
		if v.isFree(slot) || !v.seemsFree(slot) {
			delete(h.unchanged, slot)
		} else if v.untilAbandoned(slot, h.unchanged) <= 0 && released < mostAtOnce {
			released++
			e := record.Entry{Store: h.era, Key: record.SlotKey(h.Space, slot), Seen: r}
			if r.Released = true; r.Moved || r.Retired {
				continue
			}
			if err := e.Swap(ctx, r.Record); err != nil && !errors.Is(err, errs.ErrConflict) {
				return err
			}
		}
	}
	return nil
}
