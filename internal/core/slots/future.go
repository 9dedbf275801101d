package slots

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/firnid/firn/internal/await"
	"github.com/firnid/firn/internal/core/era"
	"github.com/firnid/firn/internal/core/grid"
	"github.com/firnid/firn/internal/core/record"
)

// A Present is how far a space's marks can be while every clock is right.
type Present struct {
	grid   *grid.Grid
	millis int64 // the latest of this host's clock, the store's and the floors
}

// PresentIn returns the present of a space whose claims start at floor.
func PresentIn(view *era.View, g *grid.Grid, floor uint64, hostMillis int64) Present {
	if store, ok := view.StoreClock(); ok {
		hostMillis = max(hostMillis, store)
	}
	return Present{g, max(hostMillis, g.StartOf(g.TickOf(floor)))}
}

// Precedes reports whether a slot lies in the future: its mark is further ahead
// than its hold and the tolerance explain.
func (p Present) Precedes(r record.Record) bool {
	latest := p.millis + era.Tolerance.Milliseconds() + 3*p.grid.TickMillis
	if !r.Released {
		latest += r.HoldMillis
	}
	return p.grid.StartOf(p.grid.TickOf(r.Mark)) > latest
}

// Reclaim lowers the marks of a space's slots that lie in the future to the
// present. It first watches them for as long as a holder could be silent, and
// leaves out, with an error, those that change.
//
// This is the one place where a mark falls below IDs that may have been issued.
func Reclaim(ctx context.Context, store record.Store, space string, layout grid.Named, present func() Present) error {
	records, err := List(ctx, store, space, layout)
	maps.DeleteFunc(records, func(_ int64, r record.Snapshot) bool { return !present().Precedes(r.Record) })
	if len(records) == 0 {
		return err
	}
	watch := 5 * time.Second // lets our clock pass any ID that a right one put on a slot
	for _, r := range records {
		if !r.Released {
			watch = max(watch, missedRenewal(r.Record))
		}
	}
	if err := await.Sleep(ctx, watch); err != nil {
		return fmt.Errorf("%w while watching for holders, which takes %v", err, watch)
	}
	return await.Each(slices.Sorted(maps.Keys(records)), func(slot int64) error {
		e := record.Entry{Store: store, Key: record.SlotKey(space, slot), Seen: records[slot], Known: true}
		if err := present().lower(ctx, e); err != nil {
			return fmt.Errorf("slot %d: %w", slot, err)
		}
		return nil
	})
}

// lower moves a mark back to the present, if its record is still e.Seen.
func (p Present) lower(ctx context.Context, e record.Entry) error {
	errDone, watched := errors.New("done"), e.Seen.Nonce
	err := record.Retry(ctx, func() error {
		return e.Update(ctx, func(r record.Record) (record.Record, error) {
			if !p.Precedes(r) {
				return r, errDone
			}
			if r.Nonce != watched {
				return r, fmt.Errorf("host %q pid %d has written to it just now: stop that process first", r.Owner.Host, r.Owner.PID)
			}
			mark := p.grid.Position(p.grid.TickAt(p.millis) + 1)
			return record.Record{Mark: mark, Slot: record.Slot{Since: min(r.Since, mark), Released: true}}, nil
		})
	})
	if errors.Is(err, errDone) {
		return nil
	}
	return err
}
