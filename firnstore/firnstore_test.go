package firnstore_test

import (
	"context"
	"errors"
	"maps"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/firnid/firn"
	"github.com/firnid/firn/firnstore"
	"github.com/firnid/firn/firntest"
	"github.com/firnid/firn/internal/testkit"
	"github.com/firnid/firn/storetest"
)

func wantError(t *testing.T, what string, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Errorf("%s: error %v, want one with %q", what, err, text)
	}
}

func errOf[T any](_ T, err error) error { return err }

func TestConformance(t *testing.T) {
	t.Parallel()
	storetest.Run(t, func(t *testing.T) firn.Store {
		host, _ := serve(t, sqlite(t), tokens)
		return connect(t, admin, host)
	})
}

func TestImportsOnlyTheStandardLibrary(t *testing.T) {
	modules := testkit.Must(exec.Command("go", "list", "-deps", "-f", "{{with .Module}}{{.Path}}{{end}}").Output())
	if got := slices.Compact(strings.Fields(string(modules))); len(got) != 1 {
		t.Errorf("it needs the modules %v", got)
	}
}

func TestOnlyATokenWithARightGetsAStore(t *testing.T) {
	guarded, _ := serve(t, firntest.NewStore(), tokens)
	open, _ := serve(t, firntest.NewStore(), "")
	other := httptest.NewServer(http.NotFoundHandler())
	defer other.Close()
	for _, c := range [][3]string{
		{guarded, drawOnly, "+reserve or +admin"},
		{guarded, "unknown-0123456789abcdef", "not one of this server's"},
		{guarded, "", "firn://:TOKEN@host"},
		{open, admin, "+reserve or +admin"},
		{other.Listener.Addr().String(), admin, "HTTP port of an up-to-date firn server"},
	} {
		wantError(t, c[1], errOf(firnstore.Open(t.Context(), firnstore.Options{Hosts: c[:1], Token: c[1]})), c[2])
	}
}

// The servers' store may name its history or not.
func TestAReservingTokenIssuesBesideDirectUsers(t *testing.T) {
	t.Parallel()
	for _, backend := range []firn.Store{sqlite(t), firntest.NewStore()} {
		host, _ := serve(t, backend, tokens)
		ctx, viaShop := t.Context(), connect(t, shop, host)
		define(t, connect(t, admin, host))
		testkit.Check(t, testkit.Must(firn.Open(ctx, viaShop, "snowflake", firn.Options{})).Close())
		for name, first := range map[string]firn.Store{"orders": viaShop, "invoices": viaShop, "snowflake": viaShop, "order:eu": viaShop, "order:us": connect(t, tenant, host)} {
			var ids []firn.ID
			for _, store := range []firn.Store{first, backend, first} {
				ids = append(ids, testkit.Must(run(ctx, store, name, 5000))...)
			}
			if slices.Sort(ids); len(slices.Compact(ids)) != 15000 || name == "invoices" && ids[14999] != 15000 {
				t.Errorf("%s repeats or skips", name)
			}
		}
		rows := testkit.Must(firn.NewBackfill(testkit.Must(firn.Lookup(ctx, viaShop, "orders"))))
		testkit.Check(t, rows.Add(time.Now().Add(-time.Hour)))
		testkit.Must(rows.Reserve(ctx, viaShop))
	}
}

func TestAReservingTokenOpensPeriods(t *testing.T) {
	t.Parallel()
	backend, ctx := sqlite(t), t.Context()
	host, _ := serve(t, backend, tokens)
	testkit.Check(t, firn.CreateCounter(ctx, backend, "order:*", firn.CounterSpec{Pattern: "{member}{yyyy}{n:1}", Zone: "UTC", Shuffled: true}))
	viaTenant, texts := connect(t, tenant, host), map[string]bool{}
	for i := range 9 {
		counter := testkit.Must(firn.OpenCounter(ctx, []firn.Store{viaTenant, backend}[i%2], "order:us", firn.CounterOptions{}))
		texts[testkit.Must(counter.NextText(ctx))] = true
		testkit.Check(t, counter.Close())
	}
	if len(texts) != 9 || len(testkit.Must(viaTenant.List(ctx, "period/"))) == 0 {
		t.Errorf("texts: %v", texts)
	}
	wantError(t, "raising", firn.RaiseBy(ctx, connect(t, shop, host), "order:eu", 1), "+admin")
	wantError(t, "another's period", errOf(viaTenant.Get(ctx, "period/order:eu/2027")), "does not cover")
}

func TestAReservingTokenSeesOnlyItsSpaces(t *testing.T) {
	t.Parallel()
	backend, ctx := sqlite(t), t.Context()
	host, _ := serve(t, backend, tokens)
	define(t, backend)
	for _, name := range []string{"orders", "order:eu", "order:us", "order:usa"} {
		testkit.Must(run(ctx, backend, name, 1))
	}
	for i := range 1100 { // over two pages
		testkit.Check(t, backend.CompareAndSwap(ctx, "space/own:"+strconv.Itoa(i), nil, []byte("{")))
	}
	for token, want := range map[string]int{shop: 6, tenant: 1, manager: 1100} {
		store := connect(t, token, host)
		if listed := testkit.Must(store.List(ctx, "space/")); len(listed) != want || listed["space/invoices2"] != nil {
			t.Errorf("%s lists %v", token, slices.Sorted(maps.Keys(listed)))
		}
		for _, key := range []string{"space/invoices2", "space/absent", "slot/absent/1", "slot/orders/1/x", "other"} {
			wantError(t, key, errOf(store.Get(ctx, key)), "does not cover")
		}
		if era := string(testkit.Must(store.Get(ctx, "era"))); !strings.Contains(era, "origin") || strings.Contains(era, "secret") {
			t.Errorf("%s reads the era as %s", token, era)
		}
	}
	viaTenant := connect(t, tenant, host)
	if family := string(testkit.Must(viaTenant.Get(ctx, "space/order:*"))); !strings.Contains(family, "shuffled") || strings.Contains(family, "key") {
		t.Errorf("a member's token reads its family as %s", family)
	}
	if listed := testkit.Must(viaTenant.List(ctx, "")); len(listed) != 1 {
		t.Errorf("a member's token lists %v", slices.Sorted(maps.Keys(listed)))
	}
}

func TestOnlyAnAdminTokenAdministers(t *testing.T) {
	t.Parallel()
	backend, ctx := sqlite(t), t.Context()
	host, _ := serve(t, backend, tokens)
	define(t, backend)
	for _, c := range []struct {
		what string
		do   func(firn.Store) error
	}{
		{"create a counter", func(s firn.Store) error { return firn.CreateCounter(ctx, s, "new", firn.CounterSpec{}) }},
		{"create under a family", func(s firn.Store) error { return firn.CreateCounter(ctx, s, "order:x", firn.CounterSpec{}) }},
		{"create a family", func(s firn.Store) error { return firn.CreateCounter(ctx, s, "order:a:*", firn.CounterSpec{}) }},
		{"narrow a preset", func(s firn.Store) error {
			return firn.CreateSnowflake(ctx, s, "snowflake", firn.SnowflakeSpec{Workers: firn.WorkerRange(1, 1)})
		}},
		{"raise a counter", func(s firn.Store) error { return firn.Raise(ctx, s, "invoices", 500) }},
		{"raise a new member", func(s firn.Store) error { return firn.RaiseBy(ctx, s, "order:y", 500) }},
		{"raise a snowflake", func(s firn.Store) error { return firn.Raise(ctx, s, "orders", 500) }},
		{"retire", func(s firn.Store) error { return firn.Retire(ctx, s, "invoices") }},
		{"unretire", func(s firn.Store) error { return firn.Unretire(ctx, s, "invoices") }},
		{"recover", func(s firn.Store) error { return firn.Recover(ctx, s, 10) }},
	} {
		t.Run(c.what, func(t *testing.T) {
			wantError(t, "+reserve", c.do(connect(t, shop, host)), "+admin")
			testkit.Check(t, c.do(connect(t, admin, host)))
		})
	}
	viaManager := connect(t, manager, host)
	testkit.Check(t, firn.CreateCounter(ctx, viaManager, "own:*", firn.CounterSpec{}))
	wantError(t, "another's", firn.Raise(ctx, viaManager, "invoices", 900), "does not cover")
	wantError(t, "the era", firn.Recover(ctx, viaManager, 10), "every space")
}

// A client need not be firn.
func TestHandMadeSwapsAreChecked(t *testing.T) {
	t.Parallel()
	backend, ctx := sqlite(t), t.Context()
	host, _ := serve(t, backend, tokens)
	define(t, backend)
	store := connect(t, shop, host)
	testkit.Check(t, firn.Raise(ctx, backend, "invoices", 500))
	testkit.Must(run(ctx, store, "invoices", 7))
	testkit.Must(run(ctx, store, "orders", 1))
	slot := slices.Collect(maps.Keys(testkit.Must(store.List(ctx, "slot/orders/"))))[0]
	before := testkit.Must(backend.List(ctx, ""))
	for _, c := range [][3]string{ // a key, and a replacement in its value
		{"space/invoices", `"mark":"507"`, `"mark":"499"`},
		{"space/invoices", `"floor":"500"`, `"floor":"1"`},
		{"space/invoices", `"mark"`, `"margin":{"reach":"1","limit":"1"},"mark"`}, // where a failover would put the mark and the floor
		{"space/invoices", `"increment":"1"`, `"increment":"2"`},
		{"space/invoices", `"mark":"507"`, `"mark":"9000000000000000000"`},
		{"space/invoices", `"mark"`, `"retired":true,"mark"`},
		{"space/invoices", `"mark"`, `"moved":true,"mark"`},
		{"space/invoices", `"mark"`, `"stamp":{"number":9},"mark"`},
		{"space/invoices", `"v":2`, `"v":3`},
		{"space/invoices", `{`, `[`},
		{"space/invoices2", `"mark":"0"`, `"mark":"1"`},
		{"space/order:*", `"mark":"0"`, `"mark":"1"`},
		{"space/orders", `"4-7"`, `"0-7"`},
		{"space/orders", `"mark"`, `"floor":"5","mark"`},
		{"era", `"writes"`, `"doubt":1,"writes"`},
		{slot, `"mark":"`, `"mark":"9`},
		{slot, `"mark"`, `"retired":true,"mark"`},
	} {
		old := before[c[0]]
		if !strings.Contains(string(old), c[1]) {
			t.Fatalf("%s has no %s", old, c[1])
		}
		if err := store.CompareAndSwap(ctx, c[0], old, []byte(strings.Replace(string(old), c[1], c[2], 1))); err == nil {
			t.Errorf("%s took %s", c[0], c[2])
		}
	}
	for _, key := range []string{"slot/orders/3", "slot/orders/05", "slot/orders/x", "slot/invoices/1", "slot/new/1", "note/own/order:1", "note/trouble/order:1", "space/new", "a b"} {
		if err := store.CompareAndSwap(ctx, key, nil, before[slot]); err == nil {
			t.Errorf("%s was created", key)
		}
	}
	if after := testkit.Must(backend.List(ctx, "")); !maps.EqualFunc(before, after, slices.Equal) {
		t.Errorf("the store has changed to %s", after)
	}
}

func TestErasReachAReservingToken(t *testing.T) {
	t.Parallel()
	backend, ctx := newDatabase(), t.Context()
	host, _ := serve(t, backend, tokens)
	define(t, backend)
	store := connect(t, shop, host)
	backup, issued := backend.backup(t, "restored"), map[string][]firn.ID{}
	for _, name := range []string{"orders", "invoices", "order:eu"} {
		issued[name] = testkit.Must(run(ctx, store, name, 300))
	}
	backend.now.Store(backup)
	if _, err := run(ctx, store, "invoices", 1); !errors.Is(err, firn.ErrRewound) {
		t.Errorf("after a restore: %v", err)
	}
	testkit.Check(t, firn.Recover(ctx, connect(t, admin, host), 1000))
	for name, ids := range issued {
		ids = append(ids, testkit.Must(run(ctx, store, name, 300))...)
		if slices.Sort(ids); len(slices.Compact(ids)) != 600 {
			t.Errorf("%s repeats after a restore", name)
		}
	}
}

func TestHostsAreReplicas(t *testing.T) {
	t.Parallel()
	backend, ctx := newDatabase(), t.Context()
	testkit.Check(t, firn.CreateCounter(ctx, backend, "invoices", firn.CounterSpec{Ordered: true}))
	silent := testkit.Must(net.Listen("tcp", "127.0.0.1:0"))
	defer silent.Close()
	for first := range 2 {
		a, stopA := serve(t, backend, tokens)
		b, stopB := serve(t, backend, tokens)
		stops := []func(){stopA, stopB}
		counter := testkit.Must(firn.OpenCounter(ctx, connect(t, shop, a, silent.Addr().String(), b), "invoices", firn.CounterOptions{Logger: quiet()}))
		last := testkit.Must(counter.Next(ctx))
		stops[first]()
		if next := testkit.Must(counter.Next(ctx)); next <= last {
			t.Errorf("%d follows %d", next, last)
		}
		testkit.Check(t, counter.Close())
	}
}

func TestHostsOnDifferentStoresAreRefused(t *testing.T) {
	t.Parallel()
	backend, copied, ctx := newDatabase(), newDatabase(), t.Context()
	define(t, backend)
	copied.now.Store(backend.backup(t, "a copy"))
	a, stopA := serve(t, backend, tokens)
	for _, other := range []firn.Store{newDatabase(), copied, firntest.NewStore()} {
		b, _ := serve(t, other, tokens)
		wantError(t, "opening", errOf(firnstore.Open(ctx, firnstore.Options{Hosts: []string{a, b}, Token: admin})), "serve different stores")
	}

	// This one is down at first.
	other := newDatabase()
	b, _ := serve(t, other, tokens)
	up := make(chan struct{})
	late := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		select {
		case <-up:
			httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: b}).ServeHTTP(w, r)
		default:
			w.WriteHeader(http.StatusBadGateway)
		}
	}))
	defer late.Close()
	store := connect(t, admin, a, late.Listener.Addr().String())
	close(up)
	stopA()
	wantError(t, "reading", errOf(store.Get(ctx, "space/orders")), "another store")
	for range 2 {
		if store.CompareAndSwap(ctx, "key", nil, []byte("value")) == nil || testkit.Must(other.Get(context.Background(), "key")) != nil {
			t.Error("a write went to the other store")
		}
	}
}
