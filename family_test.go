package firn_test

import (
	"context"
	"fmt"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/firnid/firn"
	"github.com/firnid/firn/firntest"
	"github.com/firnid/firn/internal/testkit"
)

func (p *process) family(spec firn.CounterSpec, opts firn.FamilyOptions) *firn.Family {
	p.create("order:*", spec)
	opts.Now, opts.Logger = p.now, p.logger()
	family := testkit.Must(firn.OpenFamily(p.Context(), p, "order:*", opts))
	p.Cleanup(func() { family.Close() })
	return family
}

func (w *world) wantMember(family *firn.Family, member string, want firn.ID) {
	w.Helper()
	got, err := family.Next(w.Context(), member)
	testkit.Check(w, err)
	wantEqual(w, "number of "+member, got, want)
}

func TestFamilyServesEveryMember(t *testing.T) {
	inWorld(t, func(w *world) {
		family := w.process().family(firn.CounterSpec{}, firn.FamilyOptions{})
		w.create("order:own", firn.CounterSpec{Start: 500})
		w.wantMember(family, "a", 1)
		w.wantMember(family, "b", 1)
		w.wantMember(family, "own", 500)
		ids := make([]firn.ID, 2)
		testkit.Check(w, family.Fill(w.Context(), "a", ids))
		wantEqual(w, "filled", [2]firn.ID(ids), [2]firn.ID{2, 3})
		wantEqual(w, "block", testkit.Must(family.Reserve(w.Context(), "c", 5)).Last(), 5)
		testkit.Check(w, family.Close())
		wantEqual(w, "next after closing", w.inspect("order:a").Next, 4)
		wantIs(w, errOf(family.Next(w.Context(), "a")), firn.ErrClosed)
	})
}

func TestFamilyWritesItsPattern(t *testing.T) {
	inWorld(t, func(w *world) {
		family := w.process().family(firn.CounterSpec{Pattern: "{member}-{yyyy}{mm}{dd}-{n:3}", Zone: "Asia/Shanghai"}, firn.FamilyOptions{})
		wantEqual(w, "text", testkit.Must(family.NextText(w.Context(), "acme")), "acme-20270102-001")
		time.Sleep(time.Hour) // it is closed meanwhile
		ids := make([]firn.ID, 1)
		stencil := testkit.Must(family.Draw(w.Context(), "acme", ids))
		wantEqual(w, "drawn", stencil.Text(int64(ids[0])), "acme-20270102-002")
		wantIs(w, errOf(family.Next(w.Context(), "acme")), firn.ErrMismatch)
	})
}

func TestFamilyClosesIdleMembersAndKeepsItsLimit(t *testing.T) {
	inWorld(t, func(w *world) {
		family := w.process().family(firn.CounterSpec{}, firn.FamilyOptions{IdleTimeout: time.Minute, MaxOpen: 2})
		for _, bad := range []string{"", "*", "a b"} { // these keep no place
			wantError(w, errOf(family.Next(w.Context(), bad)), "order:", "name")
		}
		w.wantMember(family, "idle", 1)
		w.wantMember(family, "busy", 1)
		err := errOf(family.Next(w.Context(), "third"))
		wantIs(w, err, firn.ErrUnavailable)
		wantError(w, err, "order:third", "MaxOpen")
		for i := range firn.ID(10) {
			time.Sleep(10 * time.Second)
			w.wantMember(family, "busy", 2+i)
		}
		wantEqual(w, "next of the idle member", w.inspect("order:idle").Next, 2)
		w.wantMember(family, "third", 1)
		wantIs(w, errOf(family.Next(w.Context(), "idle")), firn.ErrUnavailable)
	})
}

// Callers arrive before, during and after the closing, which takes a slow write.
func TestFamilySkipsNothingAsMembersCloseAndOpen(t *testing.T) {
	inWorld(t, func(w *world) {
		p := w.process()
		family := p.family(firn.CounterSpec{}, firn.FamilyOptions{IdleTimeout: time.Second})
		p.latency.Store(int64(200 * time.Millisecond))
		const members, callers, rounds = 20, 3, 5
		var wg sync.WaitGroup
		for m := range members {
			wg.Go(func() {
				for round := range rounds {
					var together sync.WaitGroup
					var sum [callers]firn.ID
					for c := range sum {
						together.Go(func() { sum[c] = testkit.Must(family.Next(w.Context(), fmt.Sprint(m))) })
					}
					together.Wait()
					wantDistinct(w, sum[:])
					wantEqual(w, "sum", sum[0]+sum[1]+sum[2], firn.ID(9*round+6))
					time.Sleep(time.Second + time.Duration(m)*50*time.Millisecond)
				}
			})
		}
		wg.Wait()
	})
}

func TestFamilyWaitsAreLimited(t *testing.T) {
	inWorld(t, func(w *world) {
		p := w.process()
		family := p.family(firn.CounterSpec{Ordered: true}, firn.FamilyOptions{IdleTimeout: time.Second})
		p.latency.Store(int64(time.Hour))
		wantIs(w, errOf(family.Next(within(w, time.Second), "a")), context.DeadlineExceeded)
		wantIs(w, errOf(family.Next(w.Context(), "b")), firn.ErrUnavailable)
		var wg sync.WaitGroup
		wg.Go(func() { wantIs(w, errOf(family.Next(w.Context(), "c")), firn.ErrClosed) })
		synctest.Wait()
		family.Close()
		wg.Wait()
	})
}

func TestOpenFamilyRefusals(t *testing.T) {
	inWorld(t, func(w *world) {
		w.create("order:*", firn.CounterSpec{})
		open := func(name string, opts firn.FamilyOptions) error {
			return errOf(firn.OpenFamily(w.Context(), w.store.Load(), name, opts))
		}
		for _, name := range []string{"order", "order:a", "other:*", "order:eu:*"} {
			wantIs(w, open(name, firn.FamilyOptions{}), firn.ErrNotFound)
		}
		wantError(w, open("order:*", firn.FamilyOptions{IdleTimeout: 60}), "IdleTimeout")
		wantError(w, open("order:*", firn.FamilyOptions{MaxOpen: -1}), "MaxOpen")
		for _, hold := range []time.Duration{-time.Minute, 600, 13 * time.Hour} {
			wantError(w, open("order:*", firn.FamilyOptions{CounterOptions: firn.CounterOptions{MaxHold: hold}}), "MaxHold")
		}
	})
}

func TestFamilyNextAllocatesNothing(t *testing.T) {
	store := firntest.NewStore()
	testkit.Check(t, firn.CreateCounter(t.Context(), store, "order:*", firn.CounterSpec{}))
	family := testkit.Must(firn.OpenFamily(t.Context(), store, "order:*", firn.FamilyOptions{}))
	defer family.Close()
	member := fmt.Sprint("tenant", 1)
	wantEqual(t, "allocations", testing.AllocsPerRun(10_000, func() { testkit.Must(family.Next(t.Context(), member)) }), 0)
}
