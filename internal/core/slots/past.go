package slots

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"strconv"

	"github.com/firnid/firn/internal/core/errs"
	"github.com/firnid/firn/internal/core/grid"
	"github.com/firnid/firn/internal/core/record"
)

// CheckPast fails if the periods would not fit a pool whose whole past is unused.
func CheckPast(layout grid.Named, pool grid.Pool, periods []grid.Period) error {
	_, err := poolView{layout: layout, pool: pool, own: map[int64]bool{}}.choosePast(periods)
	return err
}

// ReservePast reserves each period in a slot of its own, and returns the slots.
// Each period lies within the one before. The token is random and names this
// job, so that doing it again after an error reuses what it had reserved.
func ReservePast(ctx context.Context, store record.Store, space string, layout grid.Named, pool grid.Pool, periods []grid.Period, token string) ([]int64, error) {
	v := poolView{layout: layout, pool: pool}
	var reserved []int64
	tokenOf := func(period int) string { return token + "." + strconv.Itoa(period) }
	for conflicts := 0; len(reserved) < len(periods); conflicts++ {
		err := v.read(ctx, store, space)
		if err != nil {
			return nil, err
		}
		chosen := v.withBackfill(tokenOf(len(reserved)))
		if chosen == nil {
			chosen, err = v.choosePast(periods[len(reserved):])
		}
		for _, slot := range chosen {
			e := record.Entry{Store: store, Key: record.SlotKey(space, slot), Seen: v.records[slot], Known: true}
			if err = reservePeriod(ctx, &e, layout.Grid, periods[len(reserved)], tokenOf(len(reserved))); err != nil {
				break
			}
			reserved = append(reserved, slot)
		}
		if errors.Is(err, errTaken) {
			if err = record.BackOff(ctx, conflicts); err != nil {
				err = errs.Store("reserving a slot's past", err)
			}
		}
		if err != nil {
			return nil, err
		}
	}
	return reserved, nil
}

// withBackfill returns a slot whose latest backfill has the token, if there is one.
func (v poolView) withBackfill(token string) []int64 {
	for slot, r := range v.records {
		if r.Backfill == token {
			return []int64{slot}
		}
	}
	return nil
}

// reservePeriod reserves p in one slot. After a lost reply it knows its own
// write by the token, or else it would leave that period spent and need another.
func reservePeriod(ctx context.Context, e *record.Entry, g grid.Grid, p grid.Period, token string) error {
	return record.Retry(ctx, func() error {
		return e.Update(ctx, func(r record.Record) (_ record.Record, err error) {
			if r.Backfill != token {
				r, err = takePast(g, r, p)
				r.Backfill = token
			}
			return r, err
		})
	})
}

// takePast returns r with a period reserved, or errTaken if any of that period
// lies between its since and its mark.
//
// Invariant: a slot that was unused gets its mark at the top of the period,
// which keeps off a generator whose clock is behind.
func takePast(g grid.Grid, r record.Record, p grid.Period) (record.Record, error) {
	bottom, top := g.Position(p.First), g.Position(p.Last+1)
	switch {
	case r.Mark == 0:
		return record.Record{Mark: top, Slot: record.Slot{Since: bottom, Released: true}}, nil
	case top <= r.Since:
		// The owner stays, so a running holder keeps its slot.
		r.Since = bottom
		return r, nil
	case r.Mark <= bottom:
		// An ordinary reservation. A paused or slow holder stops at the old mark,
		// and with its owner gone it can neither renew nor lower the new one.
		return record.Record{Mark: top, Slot: record.Slot{Since: r.Since, Released: true}}, nil
	}
	return r, errTaken
}

// choosePast returns a slot for each period, or none and an error. Each period
// lies within the one before, so taking any slot that fits never spoils a later
// choice. It takes the one that wastes the least, and an unused one last.
func (v poolView) choosePast(periods []grid.Period) ([]int64, error) {
	random := rand.New(rand.NewPCG(rand.Uint64(), 0))
	chosen := make([]int64, len(periods))
	if periods[0].First == 0 {
		v.own[0] = true // its first ID would be 0
	}
	for i, p := range periods {
		best, least := int64(-1), uint64(0)
		for slot, r := range v.records {
			next, err := takePast(v.layout.Grid, r.Record, p)
			if spent := (next.Mark - next.Since) - (r.Mark - r.Since); err == nil && !v.own[slot] &&
				(best < 0 || cmp.Or(cmp.Compare(spent, least), cmp.Compare(slot, best)) < 0) {
				best, least = slot, spent
			}
		}
		if best < 0 {
			var ok bool
			if best, ok = v.chooseUnused(random); !ok {
				return nil, fmt.Errorf("%w in its past: the rows from %s to %s need %d of its %d slots, and earlier backfills or generators have used that time in so many that %d are left; use a space with more workers",
					errs.ErrExhausted, errs.Time(v.layout.TimeOf(periods[0].First)), errs.Time(v.layout.TimeOf(periods[0].Last)), len(periods), v.pool.Size(), i)
			}
		}
		chosen[i], v.own[best] = best, true
	}
	return chosen, nil
}
