package sqlstore_test

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/firnid/firn"
	"github.com/firnid/firn/internal/testkit"
	"github.com/firnid/firn/internal/testserver"
	"github.com/firnid/firn/sqlstore"
)

func historyOf(t *testing.T, store firn.HistoryStore) firn.History {
	t.Helper()
	h, err := store.History(t.Context())
	testkit.Check(t, err)
	return h
}

// A change is what an event does to a history's name.
type change struct{ server, data bool }

// undergoes expects an event to change the history of a store that has the record
// "a", and swaps that require the earlier one to fail exactly if it does. The event
// returns the store to go on with.
func undergoes(t *testing.T, store *sqlstore.Store, name string, want change, event func() *sqlstore.Store) {
	t.Helper()
	before := historyOf(t, store)
	store = event()
	holds(t, store, "a", "v")
	// These come first, so that they cannot rest on what History has found out.
	required := firn.WithHistory(t.Context(), before)
	for _, err := range []error{create(required, store, name), store.CompareAndSwap(required, "a", []byte("v"), []byte("v"))} {
		if stays := want == (change{}); stays && err != nil || !stays && !errors.Is(err, firn.ErrConflict) {
			t.Errorf("after %s, a swap that requires the earlier history: %v", name, err)
		}
	}
	after := historyOf(t, store)
	if got := (change{after.Server != before.Server, after.Data != before.Data}); got != want {
		t.Errorf("%s changed %+v, want %+v: from %+v to %+v", name, got, want, before, after)
	}
	testkit.Check(t, store.CompareAndSwap(firn.WithHistory(t.Context(), after), "a", []byte("v"), []byte("v")))
}

// inPlace makes an event for [undergoes] after which the same store goes on.
func inPlace(t *testing.T, store *sqlstore.Store, event func() error) func() *sqlstore.Store {
	return func() *sqlstore.Store {
		t.Helper()
		testkit.Check(t, event())
		return store
	}
}

func statements(server *testserver.Server, list ...string) func() error {
	return func() (err error) {
		for _, statement := range list {
			if err == nil {
				_, err = server.Exec(statement)
			}
		}
		return err
	}
}

func shows(t *testing.T, store firn.HistoryStore, want firn.Failover) {
	t.Helper()
	if got := historyOf(t, store).Failover; got != want {
		t.Errorf("Failover is %d, want %d", got, want)
	}
}

func (at target) lossless() target { at.opts.LosslessFailover = true; return at }

// BenchmarkSwap compares swaps with and without a required history, on a URL's settings.
func BenchmarkSwap(b *testing.B) {
	for _, kind := range []testserver.Kind{testserver.Postgres, testserver.MySQL, testserver.OracleMySQL} {
		b.Run(string(kind), func(b *testing.B) {
			at, _ := start(b, kind)
			at.query = "interpolateParams=true"
			if kind == testserver.Postgres {
				at.query = "default_query_exec_mode=exec"
			}
			store, err := sqlstore.Open(b.Context(), at.pool(b), at.dialect, at.opts)
			testkit.Check(b, err)
			defer store.Close()
			h, err := store.History(b.Context())
			testkit.Check(b, errors.Join(err, create(b.Context(), store, "a")))
			var spent [2]time.Duration
			contexts := []context.Context{b.Context(), firn.WithHistory(b.Context(), h)}
			for b.Loop() {
				for i, ctx := range contexts {
					began := time.Now()
					testkit.Check(b, store.CompareAndSwap(ctx, "a", []byte("v"), []byte("v")))
					spent[i] += time.Since(began)
				}
			}
			b.ReportMetric(float64(spent[0].Microseconds())/float64(b.N), "µs/plain")
			b.ReportMetric(float64(spent[1].Microseconds())/float64(b.N), "µs/guarded")
		})
	}
}
