package anystore

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/firnid/firn"
	"github.com/firnid/firn/internal/testkit"
	"github.com/firnid/firn/internal/testserver"
)

// The old primary is first in the list, goes silent, and later answers again.
func TestPostgresFollowsPromotion(t *testing.T) {
	t.Parallel()
	primary := testserver.For(t, testserver.Postgres)
	opens(t, primary.URL())
	standby := testserver.ReplicaFor(t, primary)
	old, promoted := testkit.Must(testserver.NewProxy(primary.Addr)), testkit.Must(testserver.NewProxy(standby.Addr))
	defer old.Close()
	defer promoted.Close()
	store, ok := opens(t, primary.Kind.URL(old.Addr, promoted.Addr)+"&lossless_failover=true").(firn.HistoryStore)
	if !ok {
		t.Fatal("the store has no history")
	}
	before := testkit.Must(store.History(t.Context()))
	if before.Failover != firn.LosslessFailover {
		t.Errorf("Failover is %d", before.Failover)
	}
	testkit.Check(t, standby.CatchUp())
	old.Set(testserver.Blackhole)
	testkit.Check(t, standby.Promote())

	began := time.Now()
	var after firn.History
	// Each call is shorter than the time that a host has to answer.
	testkit.Eventually(t, func() (err error) {
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		after, err = store.History(ctx)
		return err
	})
	t.Logf("reached the new primary after %v", time.Since(began))
	if err := store.CompareAndSwap(firn.WithHistory(t.Context(), before), "key", nil, []byte("value")); !errors.Is(err, firn.ErrConflict) {
		t.Errorf("a swap that requires the old primary: %v", err)
	}

	old.Set(testserver.None)
	promoted.Set(testserver.Refuse)
	promoted.Set(testserver.None)
	if h := testkit.Must(store.History(t.Context())); h.Server != after.Server {
		t.Errorf("reconnected to %q, want %q", h.Server, after.Server)
	}
}

func TestLosslessFailoverNeedsReplicas(t *testing.T) {
	refused(t, "postgres://127.0.0.1/ids?lossless_failover=yes", "lossless_failover must be true or false")
	refused(t, "etcd://127.0.0.1?lossless_failover=true", "lossless_failover is unknown")
}
