package firnstore_test

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/firnid/firn"
	"github.com/firnid/firn/firnstore"
	"github.com/firnid/firn/firntest"
	"github.com/firnid/firn/internal/server/httpapi"
	"github.com/firnid/firn/internal/server/service"
	"github.com/firnid/firn/internal/testkit"
	"github.com/firnid/firn/sqlitestore"
)

const (
	admin    = "admin-0123456789abcdef"
	shop     = "shop-0123456789abcdef"
	tenant   = "tenant-0123456789abcdef"
	manager  = "manager-0123456789abcdef"
	drawOnly = "draw-0123456789abcdef"

	tokens = admin + " +admin;" + shop + " +reserve orders invoices order:* snowflake new;" + tenant + " +reserve order:us;" + manager + " +admin own:*;" + drawOnly
)

func quiet() *slog.Logger { return slog.New(slog.DiscardHandler) }

// serve starts a server on loopback. It returns its address, and what stops it.
func serve(t *testing.T, store firn.Store, tokens string) (host string, stop func()) {
	config := service.Config{Logger: quiet()}
	if tokens != "" {
		config.Tokens = testkit.Must(service.ParseTokens(tokens))
	}
	l, svc := testkit.Must(net.Listen("tcp", "127.0.0.1:0")), service.New(store, config)
	server, served := httpapi.New(svc, httpapi.Options{}), make(chan error, 1)
	go func() { served <- server.Serve(l) }()
	stop = sync.OnceFunc(func() { testkit.Check(t, errors.Join(server.Shutdown(context.Background()), <-served, svc.Close())) })
	t.Cleanup(stop)
	return l.Addr().String(), stop
}

func sqlite(t *testing.T) firn.Store {
	store := testkit.Must(sqlitestore.Open(t.Context(), filepath.Join(t.TempDir(), "ids.db")))
	t.Cleanup(func() { store.Close() })
	return store
}

func connect(t *testing.T, token string, hosts ...string) *firnstore.Store {
	t.Helper()
	store, err := firnstore.Open(t.Context(), firnstore.Options{Hosts: hosts, Token: token})
	testkit.Check(t, err)
	t.Cleanup(func() { store.Close() })
	return store
}

// A database can be restored, and shows that in its history.
type database struct {
	now atomic.Pointer[contents]
}

type contents struct {
	*firntest.Store
	name string
}

func newDatabase() *database {
	d := new(database)
	d.now.Store(&contents{firntest.NewStore(), "first"})
	return d
}

func (d *database) Get(ctx context.Context, key string) ([]byte, error) {
	return d.now.Load().Get(ctx, key)
}

func (d *database) List(ctx context.Context, prefix string) (map[string][]byte, error) {
	return d.now.Load().List(ctx, prefix)
}

func (d *database) CompareAndSwap(ctx context.Context, key string, old, value []byte) error {
	now := d.now.Load()
	if h, ok := firn.RequiredHistory(ctx); ok && h.Data != now.name {
		return firn.ErrConflict
	}
	return now.CompareAndSwap(ctx, key, old, value)
}

func (d *database) History(context.Context) (firn.History, error) {
	return firn.History{Data: d.now.Load().name}, nil
}

// backup returns a copy that has a history of the given name.
func (d *database) backup(t *testing.T, name string) *contents {
	copied := &contents{firntest.NewStore(), name}
	for key, value := range testkit.Must(d.List(t.Context(), "")) {
		testkit.Check(t, copied.CompareAndSwap(t.Context(), key, nil, value))
	}
	return copied
}

// define creates the spaces that the tests use.
func define(t *testing.T, store firn.Store) {
	ctx := t.Context()
	testkit.Check(t, errors.Join(
		firn.CreateSnowflake(ctx, store, "orders", firn.SnowflakeSpec{Workers: firn.WorkerRange(4, 7)}),
		firn.CreateCounter(ctx, store, "invoices", firn.CounterSpec{}),
		firn.CreateCounter(ctx, store, "invoices2", firn.CounterSpec{}),
		firn.CreateCounter(ctx, store, "order:*", firn.CounterSpec{Max: 999_999, Shuffled: true}),
	))
}

// run opens a space, draws n IDs and closes it.
func run(ctx context.Context, store firn.Store, name string, n int) ([]firn.ID, error) {
	source, err := firn.OpenSource(ctx, store, name, firn.Options{Logger: quiet()})
	if err != nil {
		return nil, err
	}
	ids := make([]firn.ID, n)
	return ids, errors.Join(source.Fill(ctx, ids), source.Close())
}
