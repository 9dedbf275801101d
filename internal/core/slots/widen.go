package slots

import (
	"context"
	"time"
)

// widenRetry is how long to leave alone a pool that had no room.
const widenRetry = 2 * time.Second

// adjustWidth doubles the slots held when that is wanted, and gives back
// extras that a while has passed without needing.
func (h *Holder) adjustWidth(ctx context.Context) error {
	keep, more := h.issuer.WantedLanes(h.MinHold / 2)
	if !more {
		return h.narrow(ctx, keep)
	}
	before := len(h.held)
	err := h.widen(ctx)
	var rest time.Duration
	if len(h.held) == before && (err != nil || !h.contested) {
		rest = widenRetry
	}
	h.issuer.Widened(rest)
	return err
}

func (h *Holder) widen(ctx context.Context) error {
	if _, err := h.readFloor(ctx, h.era); err != nil {
		return err
	}
	v, err := h.viewPool(ctx)
	if err != nil {
		return err
	}
	n := min(len(h.held), h.MaxSlots-len(h.held), int(max(v.room(), 0)))
	if h.Layout.TickOf(h.floor) > h.Layout.TickAt(v.now.Millis)+v.lead+1 {
		n = 0 // a new slot would start too far ahead to be of use
	}
	return h.claim(ctx, v, v.chooseFree(n, h.contested, h.random))
}

// narrow gives back the newest extras, down to keep slots and never below one.
func (h *Holder) narrow(ctx context.Context, keep int) error {
	keep = min(max(keep, 1), len(h.held))
	extras := h.held[keep:]
	h.held = h.held[:keep:keep]
	return h.releaseAll(ctx, extras)
}
