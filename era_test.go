package firn_test

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/firnid/firn"
	"github.com/firnid/firn/firntest"
	"github.com/firnid/firn/internal/testkit"
)

func TestErasCostTheSameForAnyNumberOfSpaces(t *testing.T) {
	calls := func(spaces int) (n int) {
		inWorld(t, func(w *world) {
			w.create("c:*", firn.CounterSpec{})
			store, eraCalls := testkit.Wrap(w.process()), make(chan struct{}, 1000)
			named := &withHistory{store, func() { eraCalls <- struct{}{} }}
			for i := range spaces {
				defer testkit.Must(firn.OpenCounter(w.Context(), named, fmt.Sprint("c:", i), firn.CounterOptions{})).Close()
			}
			time.Sleep(time.Second)
			before := len(eraCalls)
			store.Before(testkit.All, func(call testkit.Call) error {
				if call.Key == "era" {
					eraCalls <- struct{}{}
				}
				return nil
			})
			time.Sleep(time.Minute)
			n = len(eraCalls) - before
			store.Before(testkit.None, nil)
		})
		return n
	}
	wantEqual(t, "calls in a minute with one space", calls(1), 36)
	wantEqual(t, "calls in a minute with 10,000", calls(10_000), 36)
}

// withHistory gives a store a history that never changes.
type withHistory struct {
	firn.Store
	asked func()
}

func (s *withHistory) History(context.Context) (firn.History, error) {
	s.asked()
	return firn.History{Server: "a", Failover: firn.NoReplica}, nil
}

func TestRecoverAfterARestoreThatTheStoreHides(t *testing.T) {
	inWorld(t, func(w *world) {
		p, ctx := w.process(), w.Context()
		w.create("c", firn.CounterSpec{})
		w.create("day:*", firn.CounterSpec{Max: 9999, Shuffled: true})
		restore := w.backup()
		use := func() (ids [3][]firn.ID) {
			for i, source := range []firn.Source{p.counter("c"), p.counter("day:1"), p.open(pinned(1))} {
				ids[i] = make([]firn.ID, 3000)
				testkit.Check(w, source.Fill(ctx, ids[i]))
				testkit.Check(w, source.Close())
			}
			return ids
		}
		before := use()
		restore()
		wantError(w, firn.Recover(ctx, p, 0), "1 or more")
		p.loseReplies.Store(2)
		testkit.Check(w, firn.Recover(ctx, p, 3000))
		wantEqual(w, "next", w.inspect("c").Next, 3001)
		for i, after := range use() {
			wantDistinct(w, before[i], after)
		}
		wantEqual(w, "skipped by a new member", w.inspect("day:2").Taken, 3000)
		wantError(w, firn.RecoverFamily(ctx, p, "c"), "not the name of a family")
		testkit.Check(w, firn.RecoverFamily(ctx, p, "day:*"))
		wantEqual(w, "skipped by a new member", w.inspect("day:2").Taken, 0)
	})
}

func TestMoveCanStopAtAnyCallAndRunAgain(t *testing.T) {
	for stop, finished := 1, false; !finished; stop++ {
		inWorld(t, func(w *world) {
			p, ctx := w.process(), w.Context()
			w.create("c", firn.CounterSpec{Max: 9999, Shuffled: true})
			counter, gen := p.counter("c"), p.open(pinned(1))
			issued := []firn.ID{testkit.Must(counter.Next(ctx)), testkit.Must(gen.Next(ctx))}

			from, to := testkit.Wrap(w.process()), testkit.Wrap(firntest.NewStore())
			calls := func() int64 { return from.Reads.Load() + from.Writes.Load() + to.Reads.Load() + to.Writes.Load() }
			for _, store := range []*testkit.Store{from, to} {
				store.Before(testkit.All, func(testkit.Call) error {
					if calls() >= int64(stop) {
						return testkit.ErrDown
					}
					return nil
				})
			}
			finished = errOf(firn.Move(ctx, from, to, "there")) == nil
			wantEqual(w, "records", testkit.Must(firn.Move(ctx, from.Inner, to.Inner, "there")), 3)
			wantError(w, errOf(firn.Move(ctx, p, firntest.NewStore(), "elsewhere")), "moved to there")

			for _, old := range []firn.Source{counter, gen} {
				id, err := old.Next(ctx)
				for ; err == nil; id, err = old.Next(ctx) {
					issued = append(issued, id)
					time.Sleep(time.Second)
				}
				wantIs(w, err, firn.ErrMoved)
				moved := testkit.Must(firn.OpenSource(ctx, to.Inner, old.Space().Name, pinnedIfSnowflake(old)))
				ids := make([]firn.ID, 9000)
				testkit.Check(w, moved.Fill(ctx, ids))
				wantDistinct(w, issued, ids)
				testkit.Check(w, moved.Close())
			}
			wantIs(w, firn.CreateCounter(ctx, p, "new", firn.CounterSpec{}), firn.ErrMoved)
		})
	}
}

func pinnedIfSnowflake(source firn.Source) firn.Options {
	if source.Space().IsCounter() {
		return firn.Options{}
	}
	return pinned(1)
}

// The opener looked at the era before the move, and writes after its listing.
func TestAMemberThatAMoveMissesIssuesNothing(t *testing.T) {
	inWorld(t, func(w *world) {
		w.create("day:*", firn.CounterSpec{})
		slow, to := testkit.Wrap(w.process()), firntest.NewStore()
		slow.Before(testkit.Swap, func(testkit.Call) error { return errOf(firn.Move(w.Context(), w.process(), to, "there")) })
		wantIs(w, errOf(firn.OpenCounter(w.Context(), slow, "day:1", firn.CounterOptions{})), firn.ErrMoved)
	})
}

func TestMoveRefusals(t *testing.T) {
	ctx, from, used := t.Context(), firntest.NewStore(), firntest.NewStore()
	wantError(t, errOf(firn.Move(ctx, from, firntest.NewStore(), "x")), "nothing to move")
	for _, store := range []firn.Store{from, used} {
		testkit.Check(t, firn.CreateCounter(ctx, store, "c", firn.CounterSpec{}))
	}
	wantError(t, errOf(firn.Move(ctx, from, from, "x")), "old store itself")
	wantError(t, errOf(firn.Move(ctx, from, used, "x")), "has spaces already")
	for _, store := range []firn.Store{from, used} {
		wantEqual(t, "era", testkit.Must(firn.InspectEra(ctx, store)).State, firn.EraOpen)
	}
}

func TestRetire(t *testing.T) {
	inWorld(t, func(w *world) {
		p, ctx := w.process(), w.Context()
		w.create("day:*", firn.CounterSpec{})
		w.create("day:own", firn.CounterSpec{Start: 7})
		member, gen := p.counter("day:1"), p.open(firn.Options{})
		last := testkit.Must(member.Next(ctx))
		for _, name := range []string{"day:*", "orders"} {
			testkit.Check(w, firn.Retire(ctx, p, name))
		}
		time.Sleep(31 * time.Second)
		for _, err := range []error{
			errOf(member.Next(ctx)), errOf(gen.Next(ctx)), errOf(p.tryCounter("day:1")), errOf(p.tryCounter("day:2")),
			errOf(p.tryOpen(ctx, firn.Options{})), firn.CreateCounter(ctx, p, "day:*", firn.CounterSpec{}), firn.Raise(ctx, p, "day:1", 5),
		} {
			wantIs(w, err, firn.ErrRetired)
		}
		wantIs(w, firn.Retire(ctx, p, "typo"), firn.ErrNotFound)
		if spaces := testkit.Must(firn.Spaces(ctx, p)); len(spaces) != 1 || spaces[0].Name != "day:own" {
			w.Errorf("the store lists %+v", spaces)
		}
		for _, name := range []string{"day:*", "orders"} {
			testkit.Check(w, firn.Unretire(ctx, p, name))
		}
		time.Sleep(2 * time.Second)
		wantRising(w, []firn.ID{last, testkit.Must(member.Next(ctx)), testkit.Must(gen.Next(ctx))})
	})
}

// A program that creates its counter at each start does so again after a restore.
func TestACounterThatARestoreLostIsCreatedAgain(t *testing.T) {
	inWorld(t, func(w *world) {
		ctx, spec := w.Context(), firn.CounterSpec{Max: 9999, Shuffled: true}
		store := &withHistory{w.process(), func() {}}
		testkit.Check(w, firn.CreateCounter(ctx, store, "older", spec))
		restore := w.backup()
		start := func() []firn.ID {
			testkit.Check(w, firn.CreateCounter(ctx, store, "c", spec))
			c, ids := testkit.Must(firn.OpenCounter(ctx, store, "c", firn.CounterOptions{})), make([]firn.ID, 3000)
			testkit.Check(w, errors.Join(c.Fill(ctx, ids), c.Close()))
			return ids
		}
		before := start()
		restore()
		testkit.Check(w, firn.Recover(ctx, store, 3000))
		time.Sleep(59 * time.Minute)
		wantDistinct(w, before, start())
		time.Sleep(time.Minute)
		w.create("new", spec)
		wantEqual(w, "skipped an hour later", w.inspect("new").Taken, 0)
	})
}
