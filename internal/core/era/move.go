package era

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/firnid/firn/internal/await"
	"github.com/firnid/firn/internal/core/errs"
	"github.com/firnid/firn/internal/core/record"
)

// Move copies a store's records to an empty one, and seals it. It returns how
// many there are. Each step can be done again. Its invariants:
//
//  1. The target is closed until every record is copied.
//  2. A record is sealed by a swap before it is copied, so the copy has its final mark.
//  3. The source's era is sealed before the records are listed, and whoever first
//     writes a record then reads that seal (see [record.Guard]). So a record that
//     the listing misses gives no ID.
//  4. The source names its one target for good before that target opens.
func Move(ctx context.Context, from, to *Watcher, location string) (records int, err error) {
	err = throughNewEras(ctx, func() error {
		records, err = move(ctx, from, to, location)
		return err
	})
	return records, err
}

func move(ctx context.Context, from, to *Watcher, location string) (records int, err error) {
	source, target, err := pair(ctx, from, to)
	if err != nil {
		return 0, err
	}
	if !target.Era.Filling {
		return eachPage(ctx, source, func([]record.Pair) error { return nil }) // it had finished
	}
	into := target.Era.Origin
	source, err = from.amend(ctx, func(_ look, e *record.Era) error {
		if e.MoveDone && e.MovedInto != into {
			return errMoved(*e)
		}
		e.MovedTo, e.MovedInto = location, into
		return nil
	})
	if err != nil {
		return 0, inSource(err)
	}
	if records, err = copyAll(ctx, source.forMover(), target.forMover()); err != nil {
		return 0, err
	}

	errInterrupted := fmt.Errorf("%w: it failed over, was restored or was moved elsewhere during the move: run the move again", errs.ErrUnavailable)
	_, err = from.amend(ctx, func(_ look, e *record.Era) error {
		if e.MovedInto != into || e.Token != source.Era.Token {
			return errInterrupted
		}
		e.MoveDone = true
		return nil
	})
	if err != nil {
		return 0, inSource(err)
	}
	_, err = to.amend(ctx, func(_ look, e *record.Era) error {
		if e.Token != target.Era.Token {
			return errInterrupted
		}
		if e.Filling {
			inherit(e, source.Era)
		}
		return nil
	})
	return records, inTarget(err)
}

// inherit opens a target's era, with the past that the copied stamps refer to.
// The target's own eras since it was closed come after those: one of them may
// have lost an earlier opening, and what was issued after it.
func inherit(e *record.Era, source record.Era) {
	own := *e
	e.Stamp = record.Stamp{Number: source.Number + own.Number, Failovers: source.Failovers + own.Failovers, Skipped: source.Skipped}
	e.Doubt, e.Recovered = source.Doubt, source.Recovered
	if own.Doubt > 0 {
		e.Doubt = source.Number + own.Doubt
	}
	e.Floors, e.LostFrom = slices.Concat(source.Floors, own.Floors), slices.Concat(source.LostFrom, own.LostFrom)
	e.LastFailover, e.RecentFailovers = max(source.LastFailover, own.LastFailover), source.RecentFailovers+own.RecentFailovers
	e.Secret, e.LastRecovery, e.SkippedBefore = source.Secret, source.LastRecovery, source.SkippedBefore
	e.LongestHoldMillis, e.Filling = source.LongestHoldMillis, false
}

func inSource(err error) error { return in("the old store", err) }
func inTarget(err error) error { return in("the new store", err) }

func in(store string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w", store, err)
}

func (v *View) forMover() *View {
	mover := *v
	mover.moving = true
	return &mover
}

// pair checks both stores, and closes the target, unless it is this source's already.
func pair(ctx context.Context, from, to *Watcher) (source, target *View, err error) {
	// The source needs a record, as its origin is what the target remembers.
	if source, err = from.amend(ctx, func(look, *record.Era) error { return nil }); err == nil {
		err = source.forMover().Closed()
	}
	if err != nil {
		return nil, nil, inSource(err)
	}
	stored, err := eachPage(ctx, source, func(page []record.Pair) error {
		for _, r := range page {
			if _, err := record.Decode(r.Key, r.Value); err != nil {
				return err
			}
		}
		return nil
	})
	if err == nil && stored == 0 {
		err = errors.New("it has no spaces, so there is nothing to move: check its location")
	}
	if err != nil {
		return nil, nil, inSource(err)
	}
	errPresent := errors.New("there are records")
	_, err = eachPage(ctx, to.store.Store, func([]record.Pair) error { return errPresent })
	present := errors.Is(err, errPresent)
	if err != nil && !present {
		return nil, nil, inTarget(err)
	}
	target, err = to.amend(ctx, func(_ look, e *record.Era) error {
		switch {
		case e.Origin == source.Era.Origin:
			return errors.New("it is the old store itself, or a copy of it: name an empty one")
		case source.Era.MoveDone && source.Era.MovedInto != e.Origin:
			return fmt.Errorf("it is not the one that the old store went to: %w", errMoved(source.Era))
		case e.MovedFrom == source.Era.Origin && (e.Filling || source.Era.MoveDone):
			return nil
		case present || e.MovedFrom != "":
			return errors.New("it has spaces already, and two stores cannot be merged: name an empty one, or another prefix")
		}
		// The eras that it had while it was empty lost nothing.
		e.Stamp, e.Doubt, e.Recovered, e.RecentFailovers, e.Floors, e.LostFrom = record.Stamp{}, 0, 0, 0, nil, nil
		e.MovedFrom, e.Filling = source.Era.Origin, true
		return nil
	})
	if err == nil {
		err = target.forMover().Closed()
	}
	return source, target, inTarget(err)
}

// eachPage calls do with every record but the era's, some at a time, and counts them.
func eachPage(ctx context.Context, store record.Store, do func([]record.Pair) error) (records int, err error) {
	err = record.EachPage(ctx, store, "", func(page []record.Pair) error {
		page = slices.DeleteFunc(slices.Clone(page), func(r record.Pair) bool { return r.Key == record.EraKey })
		if records += len(page); len(page) == 0 {
			return nil
		}
		return do(page)
	})
	return records, err
}

func copyAll(ctx context.Context, source, target *View) (int, error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	records, err := eachPage(ctx, source, func(page []record.Pair) error {
		return await.Each(page, func(r record.Pair) error {
			err := context.Cause(ctx)
			if err == nil {
				err = copyOne(ctx, source, target, r.Key, r.Value)
			}
			if err != nil {
				cancel(err)
			}
			return context.Cause(ctx)
		})
	})
	if ctx.Err() == nil {
		err = inSource(err) // It is the listing's.
	}
	return records, err
}

func copyOne(ctx context.Context, source, target *View, key string, raw []byte) error {
	listed, err := record.Decode(key, raw)
	if err != nil {
		return inSource(err)
	}
	old := record.Entry{Store: source, Key: key, Seen: listed, Known: true, Unsealed: true}
	err = record.Retry(ctx, func() error {
		return old.Update(ctx, func(r record.Record) (record.Record, error) {
			r.Moved = true
			return r, nil
		})
	})
	if err != nil {
		return inSource(err)
	}
	copied := old.Seen.Record
	copied.Moved, copied.Margin.Oldest, copied.Margin.Newest = false, record.Sighting{}, record.Sighting{}
	fresh := record.Entry{Store: target, Key: key, Known: true, Unsealed: true}
	return inTarget(record.Retry(ctx, func() error {
		return fresh.Update(ctx, func(r record.Record) (record.Record, error) {
			copied.Nonce = r.Nonce
			if r.Exists() && r != copied {
				return r, fmt.Errorf("its record %s was written by something other than this move: move to an empty store", key)
			}
			return copied, nil
		})
	}))
}
