// Package netstoretest tests what the Redis, etcd and ZooKeeper stores all promise.
package netstoretest

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/firnid/firn"
	"github.com/firnid/firn/internal/testkit"
	"github.com/firnid/firn/internal/testserver"
	"github.com/firnid/firn/storetest"
)

// An Opener opens a store over a new client of the server at addr.
type Opener func(t *testing.T, addr, prefix string) (firn.Store, error)

func (open Opener) must(t *testing.T, addr, prefix string) firn.Store {
	t.Helper()
	store, err := open(t, addr, prefix)
	testserver.Require(t, err)
	return store
}

// Run runs package storetest, and then tests prefixes and faults.
func Run(t *testing.T, server *testserver.Server, open Opener) {
	storetest.Run(t, func(t *testing.T) firn.Store { return open.must(t, server.Addr, rand.Text()) })
	t.Run("Prefixes", func(t *testing.T) { prefixes(t, server, open) })
	t.Run("Pages", func(t *testing.T) { pages(t, open.must(t, server.Addr, "pages")) })
	t.Run("Faults", func(t *testing.T) { Faults(t, server, open) })
	t.Run("Kill", func(t *testing.T) { kill(t, server, open.must(t, server.Addr, "kill")) })
}

// Refused fails the test unless err is an error with each of the words.
func Refused(t *testing.T, err error, words ...string) {
	t.Helper()
	for _, word := range words {
		if err == nil || !strings.Contains(err.Error(), word) {
			t.Fatalf("got %v, want an error with %q", err, word)
		}
	}
}

// Eventually repeats try, with a second for each call, until it succeeds.
func Eventually(t *testing.T, try func(context.Context) error) {
	t.Helper()
	testkit.Eventually(t, func() error {
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		return try(ctx)
	})
}

// Holds waits until the store answers, and fails the test if its first answer is not want.
func Holds(t *testing.T, store firn.Store, key, want string) {
	t.Helper()
	var got []byte
	Eventually(t, func(ctx context.Context) (err error) {
		got, err = store.Get(ctx, key)
		return err
	})
	if string(got) != want {
		t.Fatalf("%s holds %q, want %q", key, got, want)
	}
}

// Record waits until a write in the store's own history succeeds, and returns that history.
func Record(t *testing.T, store firn.HistoryStore) (h firn.History) {
	t.Helper()
	Eventually(t, func(ctx context.Context) (err error) {
		if h, err = store.History(ctx); err != nil {
			return err
		}
		return store.CompareAndSwap(firn.WithHistory(ctx, h), rand.Text(), nil, []byte("v"))
	})
	return h
}

// Same fails the test unless the store still has the history.
func Same(t *testing.T, store firn.HistoryStore, want firn.History) {
	t.Helper()
	if got := Record(t, store); got.Server != want.Server || got.Data != want.Data {
		t.Fatalf("the history is %+v, want %+v", got, want)
	}
}

// Changed fails the test unless the store refuses writes in the old history, from
// the first, and keeps to a new one, which it returns.
func Changed(t *testing.T, store firn.HistoryStore, old firn.History) firn.History {
	t.Helper()
	Eventually(t, func(ctx context.Context) error {
		err := store.CompareAndSwap(firn.WithHistory(ctx, old), rand.Text(), nil, []byte("v"))
		if err == nil {
			t.Fatalf("a write in the history %+v was acknowledged", old)
		} else if errors.Is(err, firn.ErrConflict) {
			return nil
		}
		return err
	})
	h := Record(t, store)
	Same(t, store, h)
	return h
}

// Proxy starts a proxy that ends with the test.
func Proxy(t *testing.T, addr string) *testserver.Proxy {
	t.Helper()
	proxy, err := testserver.NewProxy(addr)
	testserver.Require(t, err)
	t.Cleanup(proxy.Close)
	return proxy
}

func prefixes(t *testing.T, server *testserver.Server, open Opener) {
	keys := []string{"a", "slot/a", "slot/slot/a", ".", "../a"}
	stores := map[string]firn.Store{}
	for _, prefix := range []string{"", "fir", "firn2", "firn/slot", "firn:records", "/apps/firn"} {
		stores[prefix] = open.must(t, server.Addr, prefix)
		for _, key := range keys {
			testserver.Require(t, stores[prefix].CompareAndSwap(t.Context(), key, nil, []byte(prefix+" "+key)))
		}
	}
	for prefix, store := range stores {
		got, err := store.List(t.Context(), "")
		for _, key := range keys {
			if err != nil || len(got) != len(keys) || string(got[key]) != prefix+" "+key {
				t.Fatalf("prefix %q lists %q, %v", prefix, got, err)
			}
		}
	}
	Holds(t, open.must(t, server.Addr, "firn"), "a", " a")
	_, err := open(t, server.Addr, "firn/@")
	Refused(t, err, `prefix "firn/@" is not valid`)
}

func pages(t *testing.T, store firn.Store) {
	const writers, each = 50, 41 // more than a page in all
	errs := make(chan error)
	for writer := range writers {
		go func() {
			var err error
			for i := range each {
				key := fmt.Sprint("space/", writer*each+i)
				err = errors.Join(err, store.CompareAndSwap(t.Context(), key, nil, []byte(key)))
			}
			errs <- err
		}()
	}
	for range writers {
		if err := <-errs; err != nil {
			t.Error(err)
		}
	}
	start := time.Now()
	got, err := store.List(t.Context(), "space/")
	t.Logf("listed %d records in %v", len(got), time.Since(start))
	for i := range writers * each {
		if key := fmt.Sprint("space/", i); string(got[key]) != key {
			t.Fatalf("List has %q at %s: %v", got[key], key, err)
		}
	}
}

// Faults tests that calls end with their context during each of a proxy's
// faults, that no write is reported wrongly, and that the store recovers.
func Faults(t *testing.T, server *testserver.Server, open Opener) {
	proxy := Proxy(t, server.Addr)
	store := open.must(t, proxy.Addr, rand.Text())
	for _, fault := range []testserver.Fault{testserver.Refuse, testserver.DropReplies, testserver.Blackhole} {
		key := fmt.Sprint("fault/", fault)
		testserver.Require(t, store.CompareAndSwap(t.Context(), key, nil, []byte("before")))
		proxy.Set(fault)
		for _, call := range []func(context.Context) error{
			func(ctx context.Context) error { return store.CompareAndSwap(ctx, key+"/new", nil, []byte("during")) },
			func(ctx context.Context) error { _, err := store.Get(ctx, key); return err },
			func(ctx context.Context) error { _, err := store.List(ctx, key); return err },
		} {
			start := time.Now()
			ctx, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
			err := call(ctx)
			cancel()
			silent := fault != testserver.Refuse
			if err == nil || errors.Is(err, firn.ErrConflict) || silent && !errors.Is(err, context.DeadlineExceeded) || time.Since(start) > 2*time.Second {
				t.Errorf("during fault %d, a call returned %v after %v", fault, err, time.Since(start))
			}
		}
		proxy.Set(testserver.None)
		Holds(t, store, key, "before")
	}

	// The write is applied, its reply is lost and the connection is cut. A
	// client that sent it again would find a conflict.
	proxy.Set(testserver.DropReplies)
	go func() {
		select {
		case <-proxy.Lost():
			proxy.Set(testserver.None)
		case <-t.Context().Done():
		}
	}()
	if err := store.CompareAndSwap(t.Context(), "lost", nil, []byte("reply")); err == nil || errors.Is(err, firn.ErrConflict) {
		t.Errorf("a write whose reply was lost returned %v, want an unknown outcome", err)
	}
}

// kill ends the server in the middle of a stream of writes.
func kill(t *testing.T, server *testserver.Server, store firn.Store) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	busy, acknowledged := make(chan struct{}), make(chan int)
	go func() {
		n := 0
		for ; store.CompareAndSwap(ctx, fmt.Sprint("k/", n), nil, []byte("kept")) == nil; n++ {
			if n == 50 {
				close(busy)
			}
		}
		acknowledged <- n
	}()
	select {
	case <-busy:
	case n := <-acknowledged:
		t.Fatalf("write %d failed", n)
	}
	server.Kill()
	cancel()
	n := <-acknowledged
	testserver.Require(t, server.Restart())
	for i := range n {
		Holds(t, store, fmt.Sprint("k/", i), "kept")
	}
	testserver.Require(t, store.CompareAndSwap(t.Context(), "k/0", []byte("kept"), []byte("after")))
}
