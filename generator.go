package firn

import (
	"cmp"
	"context"
	"log/slog"
	"math/rand/v2"
	"slices"
	"time"
	"unsafe"

	"github.com/firnid/firn/internal/core/era"
	"github.com/firnid/firn/internal/core/errs"
	"github.com/firnid/firn/internal/core/issuer"
	"github.com/firnid/firn/internal/core/record"
	"github.com/firnid/firn/internal/core/slots"
)

// Options adjust a [Generator]. The zero Options is the safe choice.
type Options struct {
	// Layout and Workers define the space. If the space exists, each must be
	// zero or equal to what is stored. A new space defaults to all the slots of
	// the snowflake layout, or of the preset that it is named after.
	Layout  Layout
	Workers Workers

	// Pin fixes slot fields for this generator: {"datacenter": 3} leaves it the
	// workers of that datacenter, and {"worker": 7} leaves it one slot of the
	// snowflake layout. Pinned slots are claimed in the store like any other.
	Pin map[string]int64

	// MaxLead is how far the time in an ID may run ahead of the clock when
	// ticks are used up faster than they pass. It is at least one tick. The
	// default is 1s, or one tick if that is longer.
	MaxLead time.Duration

	// MaxSlots is how many slots the generator may hold under load; 1 turns
	// widening off. The default is a sixteenth of the pool, at most 512.
	MaxSlots int

	// A slot is reserved MinHold (default 10s) ahead at first, and MaxHold
	// (default 10m) ahead within three minutes unless the pool is crowded. The
	// hold is how long a store outage goes unnoticed, and how long a crashed
	// process keeps its slot.
	MinHold, MaxHold time.Duration

	// Logger gets rare events, such as a failing store. The default is slog.Default().
	Logger *slog.Logger

	// Now replaces the wall clock, for tests. It does not replace timers.
	// It is called concurrently.
	Now func() time.Time

	// Seed, if not 0, makes the choice of slots and of sequence starts
	// repeatable, for tests. Uniqueness does not depend on it.
	Seed uint64
}

func (o Options) policy(l Layout, workers Workers) (slots.Policy, error) {
	pool, err := workers.pool(l, o.Pin)
	if err != nil {
		return slots.Policy{}, err
	}
	return slots.NewPolicy(*l.named(), pool, slots.Limits{MaxLead: o.MaxLead, MaxSlots: o.MaxSlots, MinHold: o.MinHold, MaxHold: o.MaxHold})
}

// A Generator issues snowflake IDs. It is safe for concurrent use, and one per
// space serves a whole process. A call that starts after another has returned
// gets a larger ID.
type Generator struct {
	// plain serves Next and Fill. If the layout has a key it only refuses, which
	// spares those calls a test, and issuer is another. Otherwise the two are one.
	plain  issuer.Issuer
	issuer *issuer.Issuer
	keys   uint64 // how many there are; 0 if the layout has no key
	space  *Space
	holder *slots.Holder // nil if it is standalone
	*attachment

	// At 128 bytes, the allocator starts plain on a cache line.
	_ [128 - unsafe.Sizeof(issuer.Issuer{}) - 8 - 4*unsafe.Sizeof(uintptr(0))]byte
}

// newGenerator returns a generator whose issuer is yet to be set up.
func newGenerator(space Space) *Generator {
	g := &Generator{space: &space}
	g.issuer = &g.plain
	if key, ok := space.Layout.Key(); ok {
		g.plain.Refuse(space.Name, space.Layout.keyMissing("NextWith or FillWith"))
		g.issuer, g.keys = &new(Generator).plain, 1<<key.Bits // on a cache line too
	}
	return g
}

// Open returns a generator for the named space, and creates the space if it is
// missing. ctx covers opening only.
//
// If other generators hold every slot, Open waits until ctx ends, or for a
// minute if it has no deadline, and then fails with [ErrNoSlot].
func Open(ctx context.Context, store Store, name string, opts Options) (*Generator, error) {
	if err := CheckName(name); err != nil {
		return nil, errs.InSpace(name, err)
	}
	return open(ctx, store, name, opts.Logger, func(w *era.Watcher, v *era.View) (*Generator, error) {
		return openGenerator(ctx, w, v, name, record.Snapshot{}, opts)
	})
}

// openGenerator reads the space's record, unless found is it.
func openGenerator(ctx context.Context, w *era.Watcher, v *era.View, name string, found record.Snapshot, opts Options) (*Generator, error) {
	clock := issuer.NewClock(opts.Now)
	config := slots.Config{Eras: w, Space: name, Log: spaceLogger(opts.Logger, name), Seed: cmp.Or(opts.Seed, rand.Uint64())}
	space, stored, err := ensureSnowflake(ctx, v, name, found, SnowflakeSpec{opts.Layout, opts.Workers}, func(space Space) (err error) {
		if config.Policy, err = opts.policy(space.Layout, space.Workers); err != nil {
			return err
		}
		return space.Layout.coversClock(clock.Now().Wall)
	})
	if err != nil {
		return nil, err
	}
	warnOfEnd(space.Layout, clock.Now().Wall, config.Log)
	config.Floor = floorOf(space, stored)
	g := newGenerator(space)
	if g.holder, err = slots.Open(ctx, v, g.issuer, clock, config); err != nil {
		return nil, err
	}
	g.attachment = &attachment{kick: g.holder.Kick, release: g.holder.Close}
	return g, nil
}

// floorOf returns a function that gives the lowest position whose IDs are all
// above the space's floor, and the space's stamp. Its first call goes by known, which was just read.
// If the store has lost the space, later calls put the definition back.
func floorOf(space Space, known record.Record) func(context.Context, *era.View) (uint64, record.Stamp, error) {
	justRead := true
	return func(ctx context.Context, v *era.View) (uint64, record.Stamp, error) {
		if !justRead {
			e := record.Entry{Store: v, Key: record.SpaceKey(space.Name)}
			err := e.EnsureSpace(ctx, known, func(stored record.Record) error {
				_, err := SnowflakeSpec{space.Layout, space.Workers}.match(space.Name, stored)
				return err
			})
			if err != nil {
				return 0, known.Stamp, err
			}
			if e.Seen.Floor >= known.Floor {
				known = e.Seen.Record
			}
		}
		justRead = false
		if known.Floor == 0 {
			return 0, known.Stamp, nil
		}
		return space.Layout.grid.Above(known.Floor), known.Stamp, nil
	}
}

func warnOfEnd(l Layout, now time.Time, log *slog.Logger) {
	if l.End().Before(now.AddDate(1, 0, 0)) {
		log.Warn("the layout runs out within a year", "layout", l, "end", l.End())
	}
}

// Next returns a new ID. If the layout has a shard key, it fails with [ErrKey].
//
// It waits only when the lead is used up, or when nothing reserved is left and
// the store has yet to answer. ctx ends such a wait. If it has no deadline, Next
// gives up on the store after 10 seconds, with [ErrUnavailable].
func (g *Generator) Next(ctx context.Context) (ID, error) {
	id, err := g.plain.Next(ctx)
	return ID(id), err
}

// Fill fills ids with new IDs, in rising order, far faster than as many calls
// of Next. After an error, use none of them.
func (g *Generator) Fill(ctx context.Context, ids []ID) error {
	return issuer.Fill(ctx, &g.plain, ids)
}

// NextWith is Next for a layout with a shard key, and returns an ID whose
// [Layout.Key] field holds key. IDs rise from call to call, whatever their keys.
// If the layout has no such field, or key does not fit it, the error is [ErrKey].
func (g *Generator) NextWith(ctx context.Context, key int64) (ID, error) {
	if uint64(key) >= g.keys {
		return 0, g.refuse(key)
	}
	id, err := g.issuer.Next(ctx)
	if err != nil {
		return 0, err
	}
	return ID(id | key), nil
}

// FillWith is Fill for a layout with a shard key. All the IDs get the same key.
func (g *Generator) FillWith(ctx context.Context, key int64, ids []ID) error {
	if uint64(key) >= g.keys {
		return g.refuse(key)
	}
	if err := issuer.Fill(ctx, g.issuer, ids); err != nil {
		return err
	}
	for i := range ids {
		ids[i] |= ID(key)
	}
	return nil
}

//go:noinline
func (g *Generator) refuse(key int64) error {
	return errs.InSpace(g.space.Name, g.space.Layout.CheckKey(key))
}

// Layout returns the space's layout.
func (g *Generator) Layout() Layout { return g.space.Layout }

// Space returns the space as it was when the generator opened.
func (g *Generator) Space() Space { return *g.space }

// Last returns the largest ID issued so far, or 0. If the layout has a shard key,
// it has the largest key in place of its own.
func (g *Generator) Last() ID {
	last := g.issuer.Last()
	if last == 0 {
		return 0
	}
	return ID(last | g.space.Layout.grid.MaxKey())
}

// Status reports the generator's state. It does not use the store.
func (g *Generator) Status() Status {
	own := g.issuer.Status()
	s := newStatus(g.space.Name, own.Health)
	s.Issued, s.HoldLeft, s.Slots, s.Lead, s.ClockSteps = own.Issued, own.HoldLeft, own.Slots, own.Lead, own.ClockSteps
	if g.holder != nil {
		s.FutureSlots = slices.Clone(g.holder.FutureSlots())
	}
	return s
}

// Close stops the generator and gives its slots back, taking at most three
// seconds. Later calls for IDs return [ErrClosed]. An error, like never
// closing, means only that a slot stays taken until its hold ends.
func (g *Generator) Close() error {
	g.issuer.Stop()
	return errs.InSpace(g.space.Name, g.release())
}
