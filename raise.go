package firn

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/firnid/firn/internal/core/era"
	"github.com/firnid/firn/internal/core/errs"
	"github.com/firnid/firn/internal/core/record"
)

// Raise makes later reservations in a space give IDs above the given one, as
// when taking over from another system or after a backup was restored. A floor
// only ever rises. Running generators and counters finish what they hold, and a
// generator holds its slots until it is closed.
//
// For one counter it also ends [ErrRewound], as [Recover] does for all. A shuffled
// one needs [RaiseBy].
//
// If a snowflake's floor lies in the future, new generators stamp that time
// until the clock catches up. One over a day ahead is refused.
func Raise(ctx context.Context, store Store, name string, above ID) error {
	return raise(ctx, store, name, func(v *era.View, space *record.Record) error {
		def := space.Counter
		switch {
		case def.Shuffled:
			return errors.New("it is shuffled, so its numbers have no order to be above: raise it by a count instead")
		case def.Exists() && (above < 0 || int64(above) > def.Max):
			return fmt.Errorf("%d is outside the counter: use 0 to its max, %d", above, def.Max)
		case def.Exists():
			space.Mark = max(space.Mark, def.UpTo(int64(above)))
			return nil
		}
		snowflake, err := SnowflakeSpec{}.match(name, *space)
		if err != nil {
			return err
		}
		l := snowflake.Layout
		if err := l.holds(above); err != nil {
			return err
		}
		space.Floor = max(v.Floor(&l.grid, *space), int64(above))
		return l.named().CheckFloor(l.grid.Above(int64(above)), time.Now())
	})
}

// RaiseBy is [Raise] for a counter whose highest number is not known: it skips
// n of the numbers that nobody has reserved. If the store loses a reply, it may
// skip them more than once.
func RaiseBy(ctx context.Context, store Store, name string, n int64) error {
	return raise(ctx, store, name, func(_ *era.View, space *record.Record) error {
		if !space.Counter.Exists() {
			return errors.New("it is a snowflake, which has no count to skip: raise it above an ID instead")
		}
		if left := space.Counter.Size() - space.Mark; n < 1 || uint64(n) > left {
			return fmt.Errorf("cannot skip %d numbers: use 1 to the %d that remain", n, left)
		}
		space.Mark += uint64(n)
		return nil
	})
}

func raise(ctx context.Context, store Store, name string, lift func(*era.View, *record.Record) error) error {
	if err := CheckName(name); err != nil {
		return errs.InSpace(name, err)
	}
	return errs.InSpace(name, inEra(ctx, store, func(v *era.View) error {
		return v.Raise(ctx, name, func(space *record.Record) error { return lift(v, space) })
	}))
}
