package era

import (
	"context"
	"fmt"
	"time"

	"github.com/firnid/firn/internal/core/errs"
	"github.com/firnid/firn/internal/core/record"
)

// A View is the era as it was at one look. It never changes.
//
// It is also the store to use in that era. Invariant: each of its swaps requires
// the history that it saw, so nothing planned in one era is written in another.
type View struct {
	record.Store
	Era record.Era

	watcher     *Watcher
	history     History
	asked, told time.Time // on this host, around the reading of history.Now
	clocked     bool      // whether history.Now is the store's own
	moving      bool      // whether it is the mover's, whom a move does not shut out
}

// CompareAndSwap implements [record.Store].
func (v *View) CompareAndSwap(ctx context.Context, key string, old, new []byte) error {
	if v.history.named() {
		ctx = v.watcher.store.Require(ctx, v.history)
	}
	return v.Store.CompareAndSwap(ctx, key, old, new)
}

// Page passes on the pages of the store, if it has them.
func (v *View) Page(ctx context.Context, prefix, after string, limit int) (map[string][]byte, error) {
	return record.PageOf(ctx, v.watcher.store.Store, prefix, after, limit)
}

// Confirm implements [record.Guard].
func (v *View) Confirm(ctx context.Context) error {
	e := record.Entry{Store: v.Store, Key: record.EraKey}
	if err := e.Load(ctx); err != nil || v.moving || e.Seen.Era == nil || e.Seen.Era.MovedTo == "" {
		return err
	}
	return errMoved(*e.Seen.Era)
}

// Recheck implements [record.Guard].
func (v *View) Recheck(ctx context.Context) error {
	now, err := v.watcher.Refresh(ctx)
	if err == nil && (now.Era.Stamp != v.Era.Stamp || now.Era.Token != v.Era.Token || !v.history.names(now.Era) && v.history.named()) {
		return fmt.Errorf("%w: %w", errs.ErrUnavailable, errs.ErrNewEra)
	}
	return err
}

// since returns the least and the most time that can have passed since t. The
// monotonic clock stops during suspend, and the wall clock can step.
func since(t time.Time) (least, most time.Duration) {
	now := time.Now()
	mono, wall := now.Sub(t), now.Round(0).Sub(t.Round(0))
	return min(mono, wall), max(mono, wall)
}

// earliest and latest bound the time on the store's clock now.

func (v *View) earliest() int64 {
	passed, _ := since(v.told)
	return v.history.Now.Add(passed).UnixMilli()
}

func (v *View) latest() int64 {
	_, passed := since(v.asked)
	return v.history.Now.Add(passed).UnixMilli() + 1
}

// Follows reports whether v is of a later era than old, so that writes may have been lost between them.
func (v *View) Follows(old *View) bool {
	return v.Era.Number != old.Era.Number || v.Era.Token != old.Era.Token && old.Era.Token != ""
}

// History returns the store's history, with this host's time if the store has no clock.
func (v *View) History() History { return v.history }

// Limited reports whether a replica may lag, so that limits are in force.
func (v *View) Limited() bool { return v.Era.LimitedFrom != 0 }

// fresh reports whether a write may be planned from v. A state that refuses is
// looked at more often, so that its end is soon noticed.
func (v *View) fresh() bool {
	_, age := since(v.asked)
	return age < freshFor && (age < time.Second || v.Err() == nil)
}

// Closed returns why nothing may be reserved in this era, or nil.
func (v *View) Closed() error {
	switch e := v.Era; {
	case e.MovedTo != "" && !v.moving:
		return errMoved(e)
	case e.Filling && !v.moving:
		return fmt.Errorf(`%w: a move into it has not finished: wait, or if "firn move" was interrupted, run it again`, errs.ErrUnavailable)
	case e.Opens != 0:
		return fmt.Errorf("%w: %w, as another server has taken over: reserving resumes by itself at %s, when the old one must have stopped",
			errs.ErrUnavailable, errs.ErrNewEra, errs.Time(time.UnixMilli(e.Opens)))
	}
	return nil
}

// Doubt returns why counters and backfills refuse in this era, or nil.
func (v *View) Doubt() error {
	if !inDoubt(v.Era) {
		return nil
	}
	return fmt.Errorf(`%w, as when a backup is restored or a failover loses minutes, so counters refuse: run "firn recover --skip N" `+
		"with more than any counter can have reserved since, or raise each counter above the highest number in use", errs.ErrRewound)
}

// Err returns what an operator should know, or nil if all is well.
func (v *View) Err() error {
	if err := v.Closed(); err != nil {
		return err
	}
	return v.Doubt()
}

func errMoved(e record.Era) error {
	if !e.MoveDone {
		return fmt.Errorf(`%w to %s, or is being moved: once "firn move" has finished, use that store; if it was interrupted, run it again`, errs.ErrMoved, e.MovedTo)
	}
	return fmt.Errorf("%w to %s: use that store", errs.ErrMoved, e.MovedTo)
}
