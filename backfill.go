package firn

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/firnid/firn/internal/core/backfill"
	"github.com/firnid/firn/internal/core/era"
	"github.com/firnid/firn/internal/core/errs"
	"github.com/firnid/firn/internal/core/grid"
	"github.com/firnid/firn/internal/core/record"
	"github.com/firnid/firn/internal/core/slots"
)

// maxBackfillRows keeps a row's number within 32 bits.
const maxBackfillRows = 1_000_000_000

// A Backfill gives old rows IDs that carry their old times. Those IDs never
// meet live ones or another backfill's. Add each row's time, in any order, and
// then call Reserve. The IDs sort as the times do, also within a tick, and in
// the order added among equal times. It takes about 14 bytes a row, or 22 if
// times are finer than the tick.
//
// A backfill spends, for good, one slot's past from its earliest time to its
// latest, and more slots where a tick has more rows than a slot holds. So do a
// whole table at once, or in parts that go through time in one direction.
type Backfill struct {
	space   Space
	ids     []ID // until Reserve, each row's tick and key alone
	offsets backfill.Offsets
	now     time.Time

	// What Check and Reserve have worked out, until the next Add.
	rows  *backfill.Rows[ID]
	token string // names the reservation
}

// NewBackfill starts a backfill of a snowflake space, as [Lookup] returns it.
func NewBackfill(space Space) (*Backfill, error) {
	if space.IsCounter() {
		return nil, errs.InSpace(space.Name, errors.New("it is a counter, whose numbers carry no time: draw them with Fill, or backfill a snowflake"))
	}
	return &Backfill{space: space, now: time.Now()}, nil
}

// Add adds a row. It refuses a time that is in the future, outside the layout,
// or not after the space's floor.
func (b *Backfill) Add(t time.Time) error {
	if b.space.Layout.grid.KeyBits != 0 {
		return b.space.Layout.keyMissing("AddWith")
	}
	return b.add(t, 0)
}

// AddWith is Add for a layout with a shard key, which the row's ID will carry.
func (b *Backfill) AddWith(t time.Time, key int64) error {
	if err := b.space.Layout.CheckKey(key); err != nil {
		return err
	}
	return b.add(t, key)
}

func (b *Backfill) add(t time.Time, key int64) error {
	l := &b.space.Layout
	if t.After(b.now) {
		if b.now = time.Now(); t.After(b.now) {
			return fmt.Errorf("%s is in the future: check the time and its zone", errs.Time(t))
		}
	}
	if err := l.covers(t); err != nil {
		return err
	}
	if len(b.ids) == maxBackfillRows {
		return fmt.Errorf("a backfill has at most %d rows: split it by time", maxBackfillRows)
	}
	first := l.firstAt(t)
	if err := checkAboveFloor(*l, first, b.space.Floor); err != nil {
		return err
	}
	millis := t.UnixMilli() - l.grid.StartOf(l.grid.TickIn(int64(first)))
	b.offsets.Set(len(b.ids), time.Duration(millis*1e6+int64(t.Nanosecond()%1e6)))
	b.ids, b.rows = append(b.ids, first|ID(key)), nil
	return nil
}

func checkAboveFloor(l Layout, id, floor ID) error {
	if floor > 0 && id <= floor {
		return fmt.Errorf("%s is not after the space's floor, %s, and IDs up to that may be in use: backfill before raising, or into a space with other workers",
			errs.Time(l.Time(id)), errs.Time(l.Time(floor)))
	}
	return nil
}

// Check fails with [ErrExhausted] if the rows would not fit the space even with
// its whole past unused. It needs no store, so it can come before creating the
// space. Reserve makes the same check, and does not repeat this one's work.
func (b *Backfill) Check() error {
	pool, err := b.space.Workers.pool(b.space.Layout, nil)
	if err == nil && len(b.ids) > 0 {
		if err = b.rank(pool); err == nil {
			err = slots.CheckPast(*b.space.Layout.named(), pool, b.rows.Layers)
		}
	}
	return errs.InSpace(b.space.Name, err)
}

func (b *Backfill) rank(pool grid.Pool) (err error) {
	if b.rows == nil {
		b.rows, err = backfill.Rank(b.space.Layout.grid, b.ids, &b.offsets, pool.Size())
		b.token = record.RandomToken()
	}
	return err
}

// Reserve returns one ID for each row, in the order added, and leaves the
// Backfill empty. After an error it keeps the rows, and can be called again.
//
// If the space's past has too little room, it fails with [ErrExhausted] before
// reserving anything, unless another backfill or a generator takes the room meanwhile.
func (b *Backfill) Reserve(ctx context.Context, store Store) ([]ID, error) {
	var reserved []int64
	err := inEra(ctx, store, func(v *era.View) (err error) {
		reserved, err = b.reserve(ctx, v, v)
		return err
	})
	if err != nil || len(b.ids) == 0 {
		return nil, errs.InSpace(b.space.Name, err)
	}
	ids := b.rows.Place(reserved)
	b.ids, b.offsets, b.rows = nil, backfill.Offsets{}, nil
	return ids, nil
}

// DryRun fails as Reserve would now, but reserves nothing and keeps the rows.
func (b *Backfill) DryRun(ctx context.Context, store Store) error {
	return errs.InSpace(b.space.Name, inEra(ctx, store, func(v *era.View) error {
		_, err := b.reserve(ctx, v, unwritten{v})
		return err
	}))
}

// An unwritten store acknowledges writes, and drops them.
type unwritten struct{ *era.View }

func (unwritten) CompareAndSwap(context.Context, string, []byte, []byte) error { return nil }

// reserve returns the slot of each layer, whose period it has written to target.
func (b *Backfill) reserve(ctx context.Context, store *era.View, target record.Store) ([]int64, error) {
	if err := store.Doubt(); err != nil {
		return nil, err
	}
	name, l := b.space.Name, b.space.Layout
	stored, err := record.ReadSpace(ctx, store, name)
	if err != nil {
		return nil, err
	}
	space, err := SnowflakeSpec{Layout: l}.match(name, stored.Record)
	if err != nil || len(b.ids) == 0 {
		return nil, err
	}
	pool, err := space.Workers.pool(l, nil)
	if err != nil {
		return nil, err
	}
	if err := b.rank(pool); err != nil {
		return nil, err
	}
	if err := checkAboveFloor(l, ID(l.grid.FirstID(b.rows.Layers[0].First)), space.Floor); err != nil {
		return nil, err
	}
	if err := b.checkNotLost(store.Lost(&l.grid, stored.Record)); err != nil {
		return nil, err
	}
	return slots.ReservePast(ctx, target, name, *l.named(), pool, b.rows.Layers, b.token)
}

// checkNotLost fails if a row lies in a period whose reservations the store has lost.
func (b *Backfill) checkNotLost(lost []grid.Period) error {
	g, all := &b.space.Layout.grid, b.rows.Layers[0]
	for _, p := range lost {
		has := func(id ID) bool { return p.First <= g.TickIn(int64(id)) && g.TickIn(int64(id)) <= p.Last }
		if p.First <= all.Last && all.First <= p.Last && slices.ContainsFunc(b.ids, has) {
			return fmt.Errorf("a failover or a restore lost what was reserved from %s to %s, and IDs of that time may be in use: leave those rows out, and give them new IDs",
				errs.Time(g.TimeOf(p.First)), errs.Time(g.TimeOf(p.Last+1)))
		}
	}
	return nil
}
