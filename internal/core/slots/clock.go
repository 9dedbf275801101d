package slots

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/firnid/firn/internal/core/era"
	"github.com/firnid/firn/internal/core/issuer"
)

// This file is how a holder deals with wrong clocks, its own and others'.

// checkClock fails if the clock is too far ahead of the store's, and tells the
// issuer how far it may go. Whatever is planned from a reading needs this first.
func (h *Holder) checkClock(now issuer.Instant) error {
	horizon, err := h.era.CheckClock(now.Wall)
	h.issuer.TrustClock(horizon, now)
	return err
}

// logLeap reports a large step of the clock since the round before.
func (h *Holder) logLeap(now issuer.Instant) {
	if leap := now.Wall.Round(0).Sub(h.lastRound.Wall.Round(0)) - (now.Mono - h.lastRound.Mono); leap.Abs() > era.Tolerance {
		h.Log.Warn("the clock has leapt, or the machine was suspended", "by", leap.Round(time.Second), "now", now.Wall)
	}
	h.lastRound = now
}

// takeBackFuture gives back what was reserved, and not used, while the clock was ahead.
// A mark that is needed stays, even in the future, since a give-back keeps it from settling.
func (h *Holder) takeBackFuture(ctx context.Context, v poolView) error {
	for _, s := range h.held {
		needed := h.issuer.WantedMark(s.lane, s.Start, v.now, h.holdOf(s))
		if h.Layout.TimeAt(s.Acked.Mark).Sub(h.Layout.TimeAt(needed)) > era.Tolerance {
			if err := h.giveBack(ctx, s, h.issuer.TrimLane(s.lane, h.holdOf(s)), false); err != nil {
				return err
			}
			v.records[s.number] = s.Seen
		}
	}
	return nil
}

// logFuture reports each slot that has come to lie in the future.
func (h *Holder) logFuture(v poolView) {
	var future []int64
	for _, slot := range slices.Sorted(maps.Keys(v.records)) {
		r := v.records[slot]
		if !v.inFuture(r.Record) {
			continue
		}
		if future = append(future, slot); slices.Contains(h.FutureSlots(), slot) {
			continue
		}
		message := `a slot lies in the future, after a wrong clock: see "firn reclaim"`
		if v.own[slot] {
			message = `this generator's IDs carry a time in the future, after a wrong clock: stop the process, and see "firn reclaim"`
		}
		h.Log.Error(message, "slot", slot, "mark", v.layout.TimeAt(r.Mark), "host", r.Owner.Host, "pid", r.Owner.PID)
	}
	h.future.Store(&future)
}

// FutureSlots returns the pool's slots that lay in the future at the latest
// look. It is safe for concurrent use, and the caller must not change the result.
func (h *Holder) FutureSlots() []int64 {
	if future := h.future.Load(); future != nil {
		return *future
	}
	return nil
}
