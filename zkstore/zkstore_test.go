package zkstore

import (
	"errors"
	"io"
	"log"
	"net"
	"testing"
	"time"

	"github.com/go-zookeeper/zk"

	"github.com/firnid/firn"
	"github.com/firnid/firn/internal/netstore/netstoretest"
	"github.com/firnid/firn/internal/testkit"
	"github.com/firnid/firn/internal/testserver"
)

func connect(t *testing.T, addr string) *zk.Conn {
	t.Helper()
	conn, _, err := zk.Connect([]string{addr}, 4*time.Second, zk.WithLogger(log.New(io.Discard, "", 0)))
	testserver.Require(t, err)
	t.Cleanup(conn.Close)
	return conn
}

func mustOpen(t *testing.T, conn *zk.Conn, opts Options) *Store {
	t.Helper()
	store, err := Open(t.Context(), conn, opts)
	testserver.Require(t, err)
	return store
}

func TestStore(t *testing.T) {
	t.Parallel()
	server := testserver.For(t, testserver.ZooKeeper)
	t.Run("WrappedVersion", func(t *testing.T) { wrappedVersion(t, server.Addr) })
	t.Run("ReadsCommit", func(t *testing.T) { readsCommit(t, server.Addr) })
	t.Run("ACLAndDialer", func(t *testing.T) { aclAndDialer(t, server.Addr) })
	netstoretest.Run(t, server, func(t *testing.T, addr, prefix string) (firn.Store, error) {
		return Open(t.Context(), connect(t, addr), Options{Prefix: prefix})
	})
}

// wrappedVersion has two writers that both read version -1, which a real node
// reaches only after 2^32 writes.
func wrappedVersion(t *testing.T, addr string) {
	store := mustOpen(t, connect(t, addr), Options{Prefix: "wrap"})
	testserver.Require(t, store.CompareAndSwap(t.Context(), "a", nil, []byte("old")))
	for _, winner := range []string{"first wrap", "second wrap"} {
		n, err := store.read("a")
		testserver.Require(t, err)
		n.stat.Version = anyVersion
		testserver.Require(t, store.replace(n, []byte(winner)))
		if err := store.replace(n, []byte("loser")); !errors.Is(err, zk.ErrNodeExists) {
			t.Errorf("the second writer got %v", err)
		}
		if got, err := store.List(t.Context(), ""); len(got) != 1 || string(got["a"]) != winner {
			t.Errorf("List = %q, %v", got, err)
		}
	}
}

// readsCommit counts transactions, whose IDs are consecutive on a quiet server.
func readsCommit(t *testing.T, addr string) {
	ctx, conn := t.Context(), connect(t, addr)
	store := mustOpen(t, conn, Options{Prefix: "commit"})
	zxid := func() int64 {
		stat, err := conn.Set("/", nil, anyVersion)
		testserver.Require(t, err)
		return stat.Mzxid
	}
	for _, key := range []string{"before/the/root/exists", "after"} {
		before := zxid()
		_, getErr := store.Get(ctx, key)
		_, listErr := store.List(ctx, key)
		testserver.Require(t, errors.Join(getErr, listErr))
		if err := store.CompareAndSwap(ctx, key, []byte("x"), []byte("y")); !errors.Is(err, firn.ErrConflict) {
			t.Fatal(err)
		}
		if got := zxid() - before - 1; got != 3 {
			t.Errorf("a Get, a List and a conflict made %d transactions, want 3", got)
		}
		testserver.Require(t, store.CompareAndSwap(ctx, key, nil, []byte("one")))
	}
}

func aclAndDialer(t *testing.T, addr string) {
	conn, dialed := connect(t, addr), ""
	testserver.Require(t, conn.AddAuth("digest", []byte("firn:pw")))
	store := mustOpen(t, conn, Options{
		Prefix: "private",
		ACL:    zk.AuthACL(zk.PermRead | zk.PermWrite | zk.PermCreate),
		Dialer: func(network, address string, timeout time.Duration) (net.Conn, error) {
			dialed = address
			return net.DialTimeout(network, address, timeout)
		},
	})
	if dialed != addr {
		t.Errorf("Open dialed %q, want %q", dialed, addr)
	}
	testserver.Require(t, store.CompareAndSwap(t.Context(), "a/b", nil, []byte("one")))
	testserver.Require(t, store.CompareAndSwap(t.Context(), "a/b", []byte("one"), []byte("two")))
	netstoretest.Holds(t, store, "a/b", "two")
	if _, err := Open(t.Context(), connect(t, addr), Options{Prefix: "private"}); !errors.Is(err, zk.ErrNoAuth) {
		t.Errorf("Open by a stranger: %v", err)
	}
}

func TestNoForceSync(t *testing.T) {
	t.Parallel()
	conn := connect(t, testserver.For(t, testserver.ZooKeeper, "forceSync=no").Addr)
	for _, vouch := range []bool{false, true} {
		_, err := Open(t.Context(), conn, Options{AssumeDurable: vouch})
		netstoretest.Refused(t, err, "remove forceSync=no")
	}
}

func TestNoMntrAndExpiry(t *testing.T) {
	t.Parallel()
	server := testserver.For(t, testserver.ZooKeeper, "4lw.commands.whitelist=srvr", "tickTime=100", "maxSessionTimeout=1000")
	proxy := netstoretest.Proxy(t, server.Addr)
	conn := connect(t, proxy.Addr)
	_, err := Open(t.Context(), conn, Options{})
	netstoretest.Refused(t, err, "not in the whitelist", "4lw.commands.whitelist", "AssumeDurable", "assume_durable=true")
	store := mustOpen(t, conn, Options{AssumeDurable: true})
	testserver.Require(t, store.CompareAndSwap(t.Context(), "a", nil, []byte("one")))

	session := conn.SessionID()
	testkit.Must(conn.Create("/session", nil, zk.FlagEphemeral, zk.WorldACL(zk.PermAll)))
	witness := connect(t, server.Addr)
	proxy.Set(testserver.Blackhole)
	testkit.Until(t, "the session expires", func() bool {
		exists, _, err := witness.Exists("/session")
		return err == nil && !exists
	})
	proxy.Set(testserver.None)
	netstoretest.Holds(t, store, "a", "one")
	if conn.SessionID() == session {
		t.Error("the session did not expire")
	}
}
