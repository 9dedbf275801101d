package redisstore

import (
	"testing"

	"github.com/redis/go-redis/v9"

	"github.com/firnid/firn"
	"github.com/firnid/firn/internal/netstore/netstoretest"
	"github.com/firnid/firn/internal/testserver"
	"github.com/firnid/firn/storetest"
)

func storeAt(t *testing.T, server *testserver.Server, opts Options) *Store {
	t.Helper()
	return mustOpen(t, connect(t, redis.Options{Addr: server.Addr}), opts)
}

func TestOnlyPromotionChangesLoneServersHistory(t *testing.T) {
	t.Parallel()
	server, client := start(t)
	store := mustOpen(t, client, Options{AssumeDurable: true})
	first := netstoretest.Record(t, store)
	if first.Failover != firn.NoReplica {
		t.Errorf("a lone server has the history %+v", first)
	}
	testserver.Require(t, server.Restart())
	netstoretest.Same(t, store, first)
	testserver.Require(t, server.Restart())

	// No write tells these that they are replicas.
	replicas := []*testserver.Server{testserver.ReplicaFor(t, server), testserver.ReplicaFor(t, server)}
	for _, replica := range replicas {
		replica.Lag()
	}
	netstoretest.Same(t, store, first)
	storetest.SameHistory(t, store, storeAt(t, server, Options{AssumeDurable: true}))

	names := map[string]bool{}
	for _, replica := range replicas {
		testserver.Require(t, replica.Promote())
		promoted := storeAt(t, replica, Options{})
		h := netstoretest.Changed(t, promoted, first)
		names[h.Server] = true
		testserver.Require(t, replica.Restart())
		netstoretest.Same(t, promoted, h)
	}
	if len(names) != len(replicas) {
		t.Errorf("the siblings share the history %v", names)
	}
}

func TestPromotionShowsAfterRestart(t *testing.T) {
	t.Parallel()
	server, client := start(t)
	replica := testserver.ReplicaFor(t, server)
	before := netstoretest.Record(t, mustOpen(t, client, Options{AssumeDurable: true}))
	testserver.Require(t, replica.CatchUp())
	testserver.Require(t, replica.Promote())
	testserver.Require(t, replica.Restart())
	store := storeAt(t, replica, Options{})
	if records, err := store.List(t.Context(), ""); len(records) != 1 {
		t.Fatalf("the replica has %q, %v", records, err)
	}
	netstoretest.Changed(t, store, before)
}

func TestReplicasNeedBound(t *testing.T) {
	t.Parallel()
	server, client := start(t)
	running := mustOpen(t, client, Options{})
	before := netstoretest.Record(t, running)
	replica := testserver.ReplicaFor(t, server)
	awaitInfo(t, client, "state=online")
	netstoretest.Refused(t, running.CompareAndSwap(t.Context(), "a", nil, []byte("v")), "min-replicas-to-write 1")
	bound := func(replicas, lag string) {
		testserver.Require(t, client.Do(t.Context(), "config", "set", "min-replicas-to-write", replicas, "min-replicas-max-lag", lag).Err())
	}
	for _, unsafe := range [][2]string{{"0", "10"}, {"1", "0"}, {"1", "11"}} {
		bound(unsafe[0], unsafe[1])
		needsBound(t, client)
	}
	bound("1", "10")
	netstoretest.Same(t, running, before)
	netstoretest.Same(t, mustOpen(t, client, Options{}), before)

	// The bound does stop a primary that is cut off, whose history can still be read.
	bound("1", "1")
	replica.Lag()
	awaitInfo(t, client, "min_slaves_good_slaves:0")
	netstoretest.Refused(t, running.CompareAndSwap(t.Context(), "a", nil, []byte("v")), "NOREPLICAS")
	if h, err := running.History(t.Context()); err != nil || h.Failover != firn.LossyFailover {
		t.Errorf("History = %+v, %v", h, err)
	}
}

func TestSentinelFailover(t *testing.T) {
	t.Parallel()
	server, _ := start(t, "--min-replicas-to-write", "1")
	replica := testserver.ReplicaFor(t, server, "--min-replicas-to-write", "1")
	watcher, err := server.StartSentinel()
	testserver.Require(t, err)
	t.Cleanup(watcher.Remove)
	client := redis.NewFailoverClient(&redis.FailoverOptions{MasterName: testserver.SentinelName, SentinelAddrs: []string{watcher.Addr}})
	defer client.Close()
	store := mustOpen(t, client, Options{})
	before := netstoretest.Record(t, store)
	testserver.Require(t, replica.CatchUp())
	replica.Lag()
	testserver.Require(t, store.CompareAndSwap(t.Context(), "lost", nil, []byte("v")))

	server.Kill()
	testserver.Require(t, watcher.AwaitPromotion(replica))
	netstoretest.Holds(t, store, "lost", "")
	testserver.ReplicaFor(t, replica) // It takes no writes without one.
	after := netstoretest.Changed(t, store, before)
	if before.Failover != firn.LossyFailover || after.Failover != firn.LossyFailover {
		t.Errorf("the history is %+v, after %+v", after, before)
	}
}
