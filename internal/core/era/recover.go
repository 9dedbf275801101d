package era

import (
	"context"
	"errors"
	"math"

	"github.com/firnid/firn/internal/core/record"
	"github.com/firnid/firn/internal/core/spacename"
)

// Recover makes every counter skip so many numbers, and ends the doubt. If there
// is none, the operator knows of a loss that the store does not show, and an era
// begins for it.
func (w *Watcher) Recover(ctx context.Context, skip uint64) error {
	var attempt record.Era
	_, err := w.amend(ctx, func(l look, e *record.Era) error {
		switch {
		case e.MovedTo != "":
			return errMoved(*e)
		case e.Token == attempt.Token && e.Stamp == attempt.Stamp:
			return nil // an attempt whose reply was lost
		case !inDoubt(*e):
			*e = l.begin(*e, true)
		}
		if l.now-e.LastRecovery >= lostCounterTime.Milliseconds() {
			e.SkippedBefore = e.Skipped
		}
		e.LastRecovery = l.now
		e.Skipped, e.Recovered = e.Skipped+min(skip, math.MaxUint64-e.Skipped), e.Doubt
		attempt = *e
		return nil
	})
	return err
}

// Restamp gives a family or a dated counter the current stamp, so that new members skip nothing
// for earlier recoveries.
func (v *View) Restamp(ctx context.Context, family string) error {
	if err := v.Doubt(); err != nil {
		return err
	}
	e := record.Entry{Store: v, Key: record.SpaceKey(family)}
	return record.Retry(ctx, func() error {
		return e.Update(ctx, func(r record.Record) (record.Record, error) {
			allowedFor := min(r.Stamp.Failovers, v.Era.Failovers)
			if r.Stamp = v.Era.Stamp; r.Counter.Dated() {
				// The operator speaks of a restore. A period lost in a recent failover must still skip, as a member does.
				r.Stamp.Failovers = max(allowedFor, v.Era.Failovers-recentFailovers(v.Era, v.earliest()))
			}
			if r.Exists() && !spacename.IsFamily(family) && !r.Counter.Dated() {
				return r, errors.New(`it is not the name of a family, such as "order:*", or of a counter with a date`)
			}
			return r, r.CheckSpace(e.Key)
		})
	})
}
