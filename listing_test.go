package firn_test

import (
	"errors"
	"fmt"
	"slices"
	"testing"

	"github.com/firnid/firn"
	"github.com/firnid/firn/firntest"
	"github.com/firnid/firn/internal/testkit"
)

// crowded returns a store with so many members of "order:*", and others among them.
func crowded(t *testing.T, members int) *testkit.Paged {
	t.Helper()
	ctx, store, spec := t.Context(), &testkit.Paged{Store: firntest.NewStore()}, firn.CounterSpec{Max: 9, Ordered: true}
	testkit.Check(t, errors.Join(
		firn.CreateCounter(ctx, store, "order:early", firn.CounterSpec{Start: 7}), // before its family
		firn.CreateCounter(ctx, store, "order:*", spec),
		testkit.AddMembers(ctx, store, "order:", members),
		firn.CreateCounter(ctx, store, "order:own", firn.CounterSpec{}),
		firn.CreateCounter(ctx, store, "order:same", spec),
		firn.CreateCounter(ctx, store, "order:eu:*", spec),
		firn.Raise(ctx, store, "order:eu:1", 1),
		firn.Raise(ctx, store, "order:eu:2", 9),
		firn.CreateSnowflake(ctx, store, "order:flake", firn.SnowflakeSpec{}),
		firn.CreateCounter(ctx, store, "orders", firn.CounterSpec{}),
		store.CompareAndSwap(ctx, "space/order:0000001x", nil, []byte("damaged")),
	))
	asia := testkit.Must(firn.OpenCounter(ctx, store, "order:asia", firn.CounterOptions{}))
	us := testkit.Must(firn.OpenCounter(ctx, store, "order:us", firn.CounterOptions{}))
	for range 9 {
		testkit.Must(asia.Next(ctx))
	}
	testkit.Must(us.Next(ctx))
	old := testkit.Must(store.Get(ctx, "space/order:us"))
	testkit.Must(us.Next(ctx))
	testkit.Check(t, store.CompareAndSwap(ctx, "space/order:us", testkit.Must(store.Get(ctx, "space/order:us")), old))
	if _, err := us.Next(ctx); !errors.Is(err, firn.ErrRewound) {
		t.Fatalf("after a rewind, got %v", err)
	}
	_, _ = asia.Close(), us.Close()
	return store
}

func outline(all []firn.Space) (names []string) {
	for _, space := range all {
		names = append(names, space.Name+map[bool]string{true: "+"}[space.Partial]+map[bool]string{true: "!"}[space.InTrouble()])
	}
	return names
}

func TestOverviewCostsWhatItShows(t *testing.T) {
	want := []string{"order:*+", "order:0000001x!", "order:asia!", "order:early", "order:eu:*+", "order:eu:2!", "order:flake", "order:own", "order:us!", "orders"}
	for _, members := range []int{1001, 2500, 20_000} {
		store := crowded(t, members)
		store.Calls.Store(0)
		store.Bytes.Store(0)
		if got := outline(testkit.Must(firn.Overview(t.Context(), store))); !slices.Equal(got, want) {
			t.Errorf("with %d members, got %v", members, got)
		}
		if calls, bytes := store.Calls.Load(), store.Bytes.Load(); calls > 15 || bytes > 600_000 {
			t.Errorf("%d members cost %d calls and %d bytes", members, calls, bytes)
		}
		if got := outline(testkit.Must(firn.Overview(t.Context(), store.Store))); !slices.Equal(got, want) {
			t.Errorf("with %d members and no pages, got %v", members, got)
		}
	}
}

func TestOverviewOfManyFamilies(t *testing.T) {
	ctx, store := t.Context(), &testkit.Paged{Store: firntest.NewStore()}
	for i := range 14 {
		prefix := fmt.Sprintf("f%02d:", i)
		testkit.Check(t, errors.Join(firn.CreateCounter(ctx, store, prefix+"*", firn.CounterSpec{}), testkit.AddMembers(ctx, store, prefix, 1000)))
	}
	all := testkit.Must(firn.Overview(ctx, store))
	if got := outline(all[len(all)-5:]); len(all) != 10_014 || !slices.Equal(got, []string{"f09:0000999", "f10:*+", "f11:*+", "f12:*+", "f13:*+"}) {
		t.Errorf("got %d spaces, ending in %v", len(all), got)
	}
}

func TestPagesAddUpToSpaces(t *testing.T) {
	ctx, store := t.Context(), crowded(t, 2100)
	testkit.Check(t, firn.Retire(ctx, store, "order:0000005"))
	var got []firn.Space
	for after, more := "", true; more; more = after != "" {
		page, next, err := firn.SpacesUnder(ctx, store, "order:", after, 211)
		testkit.Check(t, err)
		got, after = append(got, page...), next
	}
	all := testkit.Must(firn.Spaces(ctx, store))
	if len(got) != 2110 || !slices.Equal(outline(got), outline(all[:len(all)-1])) {
		t.Errorf("the pages have %d spaces of %d", len(got), len(all))
	}
}

func TestLargeFamilyMovesAndRetires(t *testing.T) {
	ctx, from, to := t.Context(), crowded(t, 4100), &testkit.Paged{Store: firntest.NewStore()}
	const damaged = "space/order:0000001x"
	testkit.Check(t, from.CompareAndSwap(ctx, damaged, []byte("damaged"), testkit.Must(from.Get(ctx, "space/order:0000001"))))
	want := outline(testkit.Must(firn.Overview(ctx, from)))
	testkit.Must(firn.Move(ctx, from, to, "there"))
	if got := outline(testkit.Must(firn.Overview(ctx, to))); !slices.Equal(got, want) || len(testkit.Must(firn.Spaces(ctx, to))) != 4112 {
		t.Errorf("after the move, got %v, want %v", got, want)
	}
	testkit.Check(t, firn.Retire(ctx, to, "order:*"))
	want = []string{"order:early", "order:eu:*", "order:eu:1", "order:eu:2!", "order:flake", "order:own", "orders"}
	if got := outline(testkit.Must(firn.Spaces(ctx, to))); !slices.Equal(got, want) {
		t.Errorf("after retiring, got %v", got)
	}
	to.Bytes.Store(0)
	if got := testkit.Must(firn.Overview(ctx, to)); len(got) != len(want)-1 || to.Bytes.Load() > 600_000 {
		t.Errorf("a retired family cost %d bytes, and left %v", to.Bytes.Load(), outline(got))
	}
}
