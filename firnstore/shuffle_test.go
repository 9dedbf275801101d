package firnstore_test

import (
	"slices"
	"testing"

	"github.com/firnid/firn"
	"github.com/firnid/firn/internal/testkit"
)

// These tokens cannot read the secrets that shuffles follow from.

func TestARunningTenantGetsItsLostShuffleBack(t *testing.T) {
	t.Parallel()
	backend, ctx := newDatabase(), t.Context()
	host, _ := serve(t, backend, tokens)
	define(t, backend)
	backup := backend.backup(t, "restored")
	counter := testkit.Must(firn.OpenCounter(ctx, connect(t, tenant, host), "order:us", firn.CounterOptions{Logger: quiet()}))
	defer counter.Close()
	ids := make([]firn.ID, 30_000)
	testkit.Check(t, counter.Fill(ctx, ids[:1000]))
	backend.now.Store(backup)
	testkit.Check(t, firn.Recover(ctx, backend, 100_000))
	testkit.Check(t, counter.Fill(ctx, ids[1000:]))
	if slices.Sort(ids); len(slices.Compact(ids)) != 30_000 {
		t.Error("numbers repeat")
	}
}

func TestWhatALimitedAdminCreatesAgainShufflesAsBefore(t *testing.T) {
	t.Parallel()
	backend, ctx := newDatabase(), t.Context()
	host, _ := serve(t, backend, manager+" +admin own:* order:us order:eu day:us")
	define(t, backend)
	spec := firn.CounterSpec{Max: 9999, Shuffled: true}
	testkit.Check(t, firn.CreateCounter(ctx, backend, "day:*", firn.CounterSpec{Pattern: "{member}{yyyy}{n:4}", Zone: "UTC", Shuffled: true}))
	store, backup, seen := connect(t, manager, host), backend.backup(t, "restored"), map[string]bool{}
	issue := func() {
		testkit.Check(t, firn.CreateCounter(ctx, store, "own:codes", spec))
		testkit.Check(t, firn.CreateCounter(ctx, store, "own:f:*", spec))
		for _, name := range []string{"own:codes", "own:f:a", "order:us", "day:us"} {
			counter, numbers := testkit.Must(firn.OpenCounter(ctx, store, name, firn.CounterOptions{})), make([]firn.ID, 4000)
			stencil := testkit.Must(counter.Draw(ctx, numbers))
			testkit.Check(t, counter.Close())
			for _, n := range numbers {
				text := name + " " + stencil.Text(int64(n))
				if seen[text] {
					t.Errorf("%s was issued twice", text)
					break
				}
				seen[text] = true
			}
		}
	}
	issue()
	testkit.Check(t, firn.RaiseBy(ctx, store, "order:eu", 7))
	if taken := testkit.Must(firn.Lookup(ctx, store, "order:eu")).Taken; taken != 7 {
		t.Errorf("raising a new member by 7 took %d", taken)
	}
	backend.now.Store(backup)
	testkit.Check(t, firn.Recover(ctx, backend, 5000))
	issue()
}
