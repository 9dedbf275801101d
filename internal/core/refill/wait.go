package refill

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/firnid/firn/internal/core/errs"
)

// How long a caller whose context has no deadline waits.
const (
	StoreWaitLimit = 10 * time.Second
	slotWaitLimit  = time.Minute
)

// Forever is a pause that only a signal or a limit ends.
const Forever time.Duration = math.MaxInt64

// A Wait is one call's waiting for IDs to be reserved. The zero Wait has not begun.
type Wait struct {
	Limit time.Duration // if not 0, replaces the usual limit
	since time.Time
}

// Pause waits for a signal or for d. It reports false if the caller should give
// up instead: its context has ended or, if that has no deadline, it has waited
// in all as long as a caller does for cause.
func (w *Wait) Pause(ctx context.Context, signal <-chan struct{}, d time.Duration, cause error) bool {
	left := Forever
	if _, ok := ctx.Deadline(); !ok {
		if w.since.IsZero() {
			w.since = time.Now()
		}
		left = cmp.Or(w.Limit, waitLimit(cause)) - time.Since(w.since)
	}
	if left <= 0 {
		return false
	}
	var timeout <-chan time.Time
	if pause := min(d, left); pause != Forever {
		timer := time.NewTimer(pause)
		defer timer.Stop()
		timeout = timer.C
	}
	select {
	case <-signal:
		return true
	case <-timeout:
		return d < left
	case <-ctx.Done():
		return false
	}
}

func waitLimit(cause error) time.Duration {
	if errors.Is(cause, errs.ErrNoSlot) {
		return slotWaitLimit
	}
	return StoreWaitLimit
}

// Final reports whether only an operator can end an error, so that waiting is pointless.
func Final(err error) bool {
	return errors.Is(err, errs.ErrRetired) || errors.Is(err, errs.ErrMoved) || errors.Is(err, errs.ErrClock)
}

// GaveUp is the error for a caller who waited in vain. The cause is the latest
// round's error, if there was one.
func GaveUp(ctx context.Context, cause error) error {
	if errors.Is(ctx.Err(), context.Canceled) {
		return ctx.Err() // which says nothing about the store
	}
	if cause == nil {
		cause = fmt.Errorf("%w: it has not answered yet", errs.ErrUnavailable)
	}
	if ctx.Err() != nil {
		return fmt.Errorf("%w while waiting to reserve IDs: %w", ctx.Err(), cause)
	}
	return fmt.Errorf("gave up waiting to reserve IDs: %w", cause)
}
