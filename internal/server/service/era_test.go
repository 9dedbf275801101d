package service

import (
	"context"
	"sync/atomic"
	"testing"
	"time"

	"github.com/firnid/firn"
	"github.com/firnid/firn/firntest"
	"github.com/firnid/firn/internal/testkit"
)

func TestAnIdleSpaceThatIsRetiredCloses(t *testing.T) {
	for retired, name := range map[string]string{"plain": "plain", "day:*": "day:1", "js53": "js53"} {
		withRig(t, Config{}, func(r *rig) {
			r.counter("plain")
			r.counter("day:*")
			kept := r.space(name)
			before := testkit.Must(kept.Next(r.Context()))
			time.Sleep(2 * time.Minute)

			testkit.Check(r, firn.Retire(r.Context(), r.faults.Inner, retired))
			time.Sleep(30*time.Second + 2*retiredEvery)
			if open := r.spaces(); len(open) > 0 {
				r.Errorf("%s is still open", name)
			}
			_, err := kept.Next(r.Context())
			r.wantKind(err, Retired)

			testkit.Check(r, firn.Unretire(r.Context(), r.faults.Inner, retired))
			time.Sleep(time.Second)
			if after, err := kept.Next(r.Context()); after <= before || err != nil {
				r.Errorf("%s gave %d, and after its return %d, %v", name, before, after, err)
			}
		})
	}
}

func TestAServerOnAMovedStoreIsNeverReady(t *testing.T) {
	withRig(t, Config{}, func(r *rig) {
		r.counter("plain")
		testkit.Must(firn.Move(r.Context(), r.faults.Inner, firntest.NewStore(), "new.db"))
		started := New(testkit.Wrap(r.faults.Inner), r.config)
		defer started.Close()
		if err := started.Ready(r.Context()); err == nil {
			r.Error("it is ready")
		}
	})
}

// A lateStore has a clock that is behind the host's.
type lateStore struct {
	firn.Store
	behind atomic.Int64
}

func (s *lateStore) History(context.Context) (firn.History, error) {
	return firn.History{Server: "one", Now: time.Now().Add(-time.Duration(s.behind.Load()))}, nil
}

func TestNotReadyWhileTheClockStopsSnowflakes(t *testing.T) {
	withRig(t, Config{}, func(r *rig) {
		store := &lateStore{Store: testkit.Wrap(firntest.NewStore())}
		store.behind.Store(int64(time.Hour))
		r.Service = New(store, r.config)
		defer r.Close()
		wantReady := func(when string, want bool) {
			if err := r.Ready(r.Context()); (err == nil) != want {
				r.Errorf("%s: %v", when, err)
			}
		}
		wantReady("at the start", false)
		testkit.Check(r, firn.CreateCounter(r.Context(), store, "c", firn.CounterSpec{}))
		r.wantNext(r.space("c"), 1)
		wantReady("with counters alone", true)
		r.wantKind(r.tryOpen("snowflake"), Unavailable)
		wantReady("once a snowflake was refused", false)
		store.behind.Store(0)
		time.Sleep(10 * time.Second)
		wantReady("once the clocks agree", true)
	})
}
