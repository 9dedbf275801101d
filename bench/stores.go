package main

import (
	"context"
	"database/sql"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	_ "github.com/jackc/pgx/v5/stdlib"
	"github.com/redis/go-redis/v9"

	"github.com/firnid/firn"
	"github.com/firnid/firn/internal/anystore"
	"github.com/firnid/firn/internal/testserver"
	"github.com/firnid/firn/sqlstore"
)

func (b *bench) server(kind testserver.Kind, settings ...string) *testserver.Server {
	server := must(testserver.Start(kind, settings...))
	b.Cleanup(server.Remove)
	return server
}

func (b *bench) connect(server *testserver.Server) firn.Store {
	store := must(anystore.Open(b.ctx, server.URL()))
	b.Cleanup(func() { store.Close() })
	return store
}

func stores(b *bench) {
	servers := map[testserver.Kind]*testserver.Server{}
	for _, kind := range testserver.Kinds() {
		servers[kind] = b.server(kind)
	}

	header("`Next`, widened", "on this store", "on SQLite", "cost (target)")
	for _, kind := range testserver.Kinds() {
		here, local := b.generator(b.connect(servers[kind]), firn.Options{}), b.generator(b.sqlite(), firn.Options{})
		alternate(time.Second, 1, b.next(here), b.next(local))
		ns := alternate(b.sustain/2, 1, b.next(here), b.next(local))
		row(string(kind), nanos(ns[0]), nanos(ns[1]), atMost(ns[0]/ns[1], 1.05))
		check(here.Close())
		check(local.Close())
	}
	againstSequences(b, servers[testserver.Postgres], servers[testserver.Redis])

	header("generators opening at once, on 20 clients", "failed", "time", "writes each (target)")
	for _, kind := range []testserver.Kind{testserver.Postgres, testserver.Etcd} {
		clients := make([]firn.Store, 20)
		for i := range clients {
			clients[i] = b.connect(servers[kind])
		}
		for _, n := range []int{100, 1000} {
			failed, took, writes := stampede(b, clients, n)
			row(fmt.Sprintf("%d on %s", n, kind), marked(fmt.Sprint(failed), failed == 0), nanos(float64(took)),
				marked(number(writes)+" (≤ 3)", writes <= 3))
		}
	}
}

func againstSequences(b *bench, postgres, durableRedis *testserver.Server) {
	const callers = 64
	db := must(sql.Open("pgx", postgres.URL()))
	defer db.Close()
	db.SetMaxIdleConns(callers)
	must(db.Exec("CREATE SEQUENCE numbers"))
	nextval := repeat(func() {
		var n int64
		check(db.QueryRow("SELECT nextval('numbers')").Scan(&n))
	})
	client := redis.NewClient(&redis.Options{Addr: durableRedis.Addr})
	defer client.Close()
	incr := repeat(func() { check(client.Incr(b.ctx, "numbers").Err()) })

	header("IDs a second, one call each", "firn", "the store's own", "result (target)")
	compare := func(name string, store firn.Store, spec firn.CounterSpec, callers int, theirs loop, target float64) {
		ns := alternate(b.sustain/2, callers, b.count(b.counter(store, spec)), theirs)
		row(name, number(1e9/ns[0]), number(1e9/ns[1]), atLeast(ns[1]/ns[0], target))
	}
	compare("counter against PostgreSQL `nextval`", b.connect(postgres), firn.CounterSpec{}, 1, nextval, 1000)
	compare("counter against Redis `INCR`, `appendfsync always`", b.connect(durableRedis), firn.CounterSpec{}, 1, incr, 1000)
	prepared := must(sqlstore.Open(b.ctx, must(sql.Open("pgx", postgres.URL())), sqlstore.Postgres, sqlstore.Options{}))
	b.Cleanup(func() { prepared.Close() })
	compare("ordered counter against `nextval`, 64 callers, both with pgx's defaults", prepared, firn.CounterSpec{Ordered: true}, callers, nextval, 2)
	compare("the same from a URL, which prepares no statements", b.connect(postgres), firn.CounterSpec{Ordered: true}, callers, nextval, 2)
}

// A countingStore counts attempts to write, successful or not.
type countingStore struct {
	firn.Store
	writes atomic.Int64
}

func (s *countingStore) CompareAndSwap(ctx context.Context, key string, old, new []byte) error {
	s.writes.Add(1)
	return s.Store.CompareAndSwap(ctx, key, old, new)
}

// stampede opens n generators of one new space at once.
func stampede(b *bench, clients []firn.Store, n int) (failed int, took time.Duration, writesEach float64) {
	name, gens := uniqueName(), make([]*firn.Generator, n)
	var writes atomic.Int64
	var wg sync.WaitGroup
	start := time.Now()
	for i := range gens {
		wg.Go(func() {
			store := &countingStore{Store: clients[i%len(clients)]}
			gens[i], _ = firn.Open(b.ctx, store, name, firn.Options{Logger: slog.New(slog.DiscardHandler)}) // counted below
			writes.Add(store.writes.Load())
		})
	}
	wg.Wait()
	took = time.Since(start)
	for _, gen := range gens {
		if gen == nil {
			failed++
		} else {
			wg.Go(func() { gen.Close() })
		}
	}
	wg.Wait()
	return failed, took, float64(writes.Load()) / float64(n)
}
