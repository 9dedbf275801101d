package sqlstore_test

import (
	"errors"
	"fmt"
	"log/slog"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/firnid/firn"
	"github.com/firnid/firn/internal/testkit"
	"github.com/firnid/firn/internal/testserver"
	"github.com/firnid/firn/sqlstore"
)

// crowd is how many generators open at once. Each decodes every slot's record,
// which the race detector makes many times slower.
func crowd() int {
	if info, ok := debug.ReadBuildInfo(); ok && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		return 100
	}
	return 1000
}

func TestLoad(t *testing.T) {
	testkit.Slow(t, "it keeps stores busy for seconds")
	for _, kind := range []testserver.Kind{testserver.Postgres, testserver.MySQL} {
		t.Run(string(kind), func(t *testing.T) {
			at, _ := start(t, kind)
			if kind == testserver.MySQL {
				at = at.with("interpolateParams=true")
			}
			for _, stores := range []int{1, 8} {
				t.Run(fmt.Sprint("OpenOn", stores), func(t *testing.T) { testOpenAtOnce(t, at.fresh(), crowd(), stores) })
			}
			t.Run("Renewals", func(t *testing.T) {
				store := at.fresh().open(t)
				together(t, 64, func(i int) error { return create(t.Context(), store, fmt.Sprint("slot/", i)) })
				began := time.Now()
				together(t, 64, func(i int) error {
					return store.CompareAndSwap(t.Context(), fmt.Sprint("slot/", i), []byte("v"), []byte("w"))
				})
				t.Logf("64 writes at once took %v", time.Since(began))
			})
			t.Run("Ordered", func(t *testing.T) {
				at := at.fresh()
				testOrderedRivals(t, at.open(t), at.open(t))
			})
		})
	}
	t.Run("sqlite/Ordered", func(t *testing.T) {
		dsn := tempFile(t) + "?_journal_mode=WAL"
		one, _ := openDB(t, dsn)
		two, _ := openDB(t, dsn)
		testOrderedRivals(t, open(t, one, sqlstore.Options{}), open(t, two, sqlstore.Options{}))
	})
}

func testOpenAtOnce(t *testing.T, at target, n, connections int) {
	var spaces, claims, others atomic.Int64
	countByPurpose := func(write testkit.Call) error {
		switch {
		case strings.HasPrefix(write.Key, "space/"):
			spaces.Add(1)
		case write.Old == nil:
			claims.Add(1)
		default:
			others.Add(1)
		}
		return nil
	}
	stores := make([]*testkit.Store, connections)
	for i := range stores {
		stores[i] = testkit.Wrap(at.open(t))
		stores[i].Before(testkit.Swap, countByPurpose)
	}
	gens := make([]*firn.Generator, n)
	defer together(t, n, func(i int) error {
		if gens[i] != nil {
			_ = gens[i].Close() // On a slow disk not all give their slots back in time.
		}
		return nil
	})
	began := time.Now()
	together(t, n, func(i int) (err error) {
		gens[i], err = firn.Open(within(t, 2*time.Minute), stores[i%connections], "orders", firn.Options{Logger: slog.New(slog.DiscardHandler)})
		return err
	})
	t.Logf("%d generators opened in %v, with %d writes to create the space, %d to claim unused slots, and %d more",
		n, time.Since(began), spaces.Load(), claims.Load(), others.Load())
	ids := make([]firn.ID, n)
	together(t, n, func(i int) (err error) {
		ids[i], err = gens[i].Next(within(t, 2*time.Minute))
		return err
	})
	distinct(t, ids)
}

func distinct(t *testing.T, ids []firn.ID) {
	t.Helper()
	if n := len(slices.Compact(slices.Sorted(slices.Values(ids)))); n != len(ids) {
		t.Errorf("only %d of %d IDs differ", n, len(ids))
	}
}

// testOrderedRivals keeps two users of one ordered counter busy.
func testOrderedRivals(t *testing.T, stores ...firn.Store) {
	const busyFor = 3 * time.Second // long beside one slow sync
	testkit.Check(t, firn.CreateCounter(t.Context(), stores[0], "invoices", firn.CounterSpec{Ordered: true}))
	var ready sync.WaitGroup
	ready.Add(len(stores))
	drawn, longest := make([][]firn.ID, len(stores)), make([]time.Duration, len(stores))
	together(t, len(stores), func(i int) error {
		counter, err := firn.OpenCounter(t.Context(), stores[i], "invoices", firn.CounterOptions{})
		ready.Done()
		if err != nil {
			return err
		}
		ready.Wait()
		for start := time.Now(); time.Since(start) < busyFor && err == nil; {
			asked := time.Now()
			var id firn.ID
			id, err = counter.Next(t.Context())
			drawn[i], longest[i] = append(drawn[i], id), max(longest[i], time.Since(asked))
		}
		return errors.Join(err, counter.Close())
	})
	all := slices.Concat(drawn...)
	for i, ids := range drawn {
		t.Logf("user %d drew %d of %d, and waited at most %v", i, len(ids), len(all), longest[i])
		if len(ids) < len(all)/10 || longest[i] > busyFor*2/3 || !slices.IsSorted(ids) {
			t.Errorf("user %d was starved, or its numbers fell", i)
		}
	}
	distinct(t, all)
}
