package sqlstore_test

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	_ "github.com/go-sql-driver/mysql"
	_ "github.com/jackc/pgx/v5/stdlib"

	"github.com/firnid/firn"
	"github.com/firnid/firn/internal/testkit"
	"github.com/firnid/firn/internal/testserver"
	"github.com/firnid/firn/sqlstore"
	"github.com/firnid/firn/storetest"
)

// A target is a way to reach a real server, and a table there.
type target struct {
	dialect                     sqlstore.Dialect
	addr, user, database, query string
	opts                        sqlstore.Options
	tables                      *atomic.Int32
}

func start(t testing.TB, kind testserver.Kind, settings ...string) (target, *testserver.Server) {
	t.Helper()
	server := testserver.For(t, kind, settings...)
	at := target{dialect: sqlstore.Postgres, addr: server.Addr, user: "postgres", database: "postgres", tables: new(atomic.Int32)}
	if kind != testserver.Postgres {
		at.dialect, at.user, at.database = sqlstore.MySQL, "root", "test"
	}
	return at, server
}

// fresh names a table that does not exist yet.
func (at target) fresh() target {
	at.opts.Table = fmt.Sprint("t", at.tables.Add(1))
	return at
}

func (at target) with(query string) target { at.query = query; return at }
func (at target) as(user string) target    { at.user = user; return at }
func (at target) via(addr string) target   { at.addr = addr; return at }
func (at target) vouched() target          { at.opts.AssumeDurable = true; return at }

func (at target) dsn() string {
	format := "postgres://%s@%s/%s?sslmode=disable&%s"
	if at.dialect == sqlstore.MySQL {
		format = "%s@tcp(%s)/%s?%s"
	}
	return fmt.Sprintf(format, at.user, at.addr, at.database, at.query)
}

func (at target) pool(t testing.TB) *sql.DB {
	t.Helper()
	db, err := sql.Open(map[sqlstore.Dialect]string{sqlstore.Postgres: "pgx", sqlstore.MySQL: "mysql"}[at.dialect], at.dsn())
	testkit.Check(t, err)
	t.Cleanup(func() { db.Close() })
	return db
}

// exec runs statements on one connection, with the table's name for TABLE_NAME.
func (at target) exec(t *testing.T, statements ...string) {
	t.Helper()
	db := at.pool(t)
	defer db.Close()
	for _, statement := range statements {
		_, err := db.Exec(strings.ReplaceAll(statement, "TABLE_NAME", at.opts.Table))
		testkit.Check(t, err)
	}
}

func (at target) ddl(t *testing.T) string {
	t.Helper()
	ddl, err := sqlstore.DDL(at.dialect, at.opts.Table)
	testkit.Check(t, err)
	return ddl
}

func (at target) openIn(t *testing.T, db *sql.DB) *sqlstore.Store {
	t.Helper()
	store, err := sqlstore.Open(t.Context(), db, at.dialect, at.opts)
	testkit.Check(t, err)
	t.Cleanup(func() { store.Close() })
	return store
}

func (at target) open(t *testing.T) *sqlstore.Store { t.Helper(); return at.openIn(t, at.pool(t)) }

// refused expects Open to fail with all the phrases.
func (at target) refused(t *testing.T, phrases ...string) {
	t.Helper()
	db := at.pool(t)
	store, err := sqlstore.Open(t.Context(), db, at.dialect, at.opts)
	if err == nil {
		store.Close()
	}
	mentions(t, err, phrases...)
	if n := db.Stats().InUse; n != 0 {
		t.Errorf("%d connections are still in use", n)
	}
}

func (at target) proxied(t *testing.T) (target, *testserver.Proxy) {
	t.Helper()
	proxy, err := testserver.NewProxy(at.addr)
	testkit.Check(t, err)
	t.Cleanup(proxy.Close)
	return at.via(proxy.Addr), proxy
}

func (at target) conforms(t *testing.T) {
	storetest.Run(t, func(t *testing.T) firn.Store { return at.fresh().open(t) })
}

func mentions(t *testing.T, err error, phrases ...string) {
	t.Helper()
	for _, phrase := range phrases {
		if err == nil || !strings.Contains(err.Error(), phrase) {
			t.Errorf("got %v, want an error that mentions %q", err, phrase)
		}
	}
}

func holds(t *testing.T, store firn.Store, key, want string) {
	t.Helper()
	if got, err := store.Get(within(t, 10*time.Second), key); err != nil || string(got) != want {
		t.Errorf("Get(%q) = %q, %v, want %q", key, got, err, want)
	}
}

func within(t *testing.T, d time.Duration) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), d)
	t.Cleanup(cancel)
	return ctx
}

// together runs f n times at once, and reports its errors.
func together(t *testing.T, n int, f func(i int) error) {
	t.Helper()
	errs := make([]error, n)
	var wg sync.WaitGroup
	for i := range n {
		wg.Go(func() { errs[i] = f(i) })
	}
	wg.Wait()
	if err := errors.Join(errs...); err != nil {
		t.Fatalf("%.2000v", err)
	}
}

// testServer checks what every server must do. The query strict makes its
// connections as awkward as a caller's can be.
func testServer(t *testing.T, at target, strict string) {
	t.Run("Conformance", at.conforms)
	for name, test := range map[string]func(*testing.T, target){
		"CreateRace":        testCreateRace,
		"Contention":        testContention,
		"SameValue":         testSameValue,
		"PoolUsedUp":        testRenewalWithPoolUsedUp,
		"Impatience":        testImpatienceKeepsConnection,
		"BrokenConnections": testBrokenConnections,
		"DroppedTable":      testDroppedTable,
	} {
		t.Run(name, func(t *testing.T) { test(t, at.fresh().with(strict)) })
	}
}

func testCreateRace(t *testing.T, at target) {
	pools := make([]*sql.DB, 24)
	for i := range pools {
		pools[i] = at.pool(t)
	}
	for range 3 {
		at = at.fresh()
		together(t, len(pools), func(i int) error { return pools[i].Ping() })
		var winners atomic.Int32
		together(t, len(pools), func(i int) error {
			store, err := sqlstore.Open(t.Context(), pools[i], at.dialect, at.opts)
			if err != nil {
				return err
			}
			defer store.Close()
			if err = create(t.Context(), store, "a"); errors.Is(err, firn.ErrConflict) {
				return nil
			}
			winners.Add(1)
			return err
		})
		if n := winners.Load(); n != 1 {
			t.Errorf("%d stores created the record", n)
		}
	}
}

// testContention has several connections fight over one record.
func testContention(t *testing.T, at target) {
	const swaps = 25
	stores := []firn.Store{at.open(t), at.open(t), at.open(t), at.open(t)}
	together(t, len(stores), func(i int) error {
		for won := 0; won < swaps; {
			old, err := stores[i].Get(t.Context(), "a")
			if err == nil {
				err = stores[i].CompareAndSwap(t.Context(), "a", old, []byte(string(old)+"x"))
			}
			if err == nil {
				won++
			} else if !errors.Is(err, firn.ErrConflict) {
				return err
			}
		}
		return nil
	})
	holds(t, at.open(t), "a", strings.Repeat("x", swaps*len(stores)))
}

func testSameValue(t *testing.T, at target) {
	for _, store := range []firn.Store{at.open(t), at.fresh().with("").open(t)} {
		testkit.Check(t, create(t.Context(), store, "a"))
		testkit.Check(t, store.CompareAndSwap(t.Context(), "a", []byte("v"), []byte("v")))
		if err := create(t.Context(), store, "a"); !errors.Is(err, firn.ErrConflict) {
			t.Errorf("creating the same record again: %v", err)
		}
		mentions(t, create(t.Context(), store, strings.Repeat("k", 201)), "too large")
	}
}

func testRenewalWithPoolUsedUp(t *testing.T, at target) {
	const hold = time.Second
	db := at.pool(t)
	db.SetMaxOpenConns(3)
	gen, err := firn.Open(t.Context(), at.openIn(t, db), "orders", firn.Options{MinHold: hold, MaxHold: hold})
	testkit.Check(t, err)
	defer gen.Close()
	for range 2 {
		tx, err := db.Begin()
		testkit.Check(t, err)
		defer tx.Rollback()
	}
	if db.PingContext(within(t, 50*time.Millisecond)) == nil {
		t.Fatal("the pool is not used up")
	}
	time.Sleep(hold + hold/2)
	_, err = gen.Next(within(t, 5*time.Second))
	testkit.Check(t, err)
	if status := gen.Status(); status.StoreErrors != 0 {
		t.Errorf("renewals failed: %+v", status)
	}
}

// lockRows makes writes to every record wait until the transaction ends.
func lockRows(t *testing.T, at target) *sql.Tx {
	t.Helper()
	tx, err := at.pool(t).Begin()
	testkit.Check(t, err)
	t.Cleanup(func() { tx.Rollback() })
	_, err = tx.Exec("SELECT name FROM " + at.opts.Table + " FOR UPDATE")
	testkit.Check(t, err)
	return tx
}

func testImpatienceKeepsConnection(t *testing.T, at target) {
	db := at.pool(t)
	store := at.openIn(t, db)
	testkit.Check(t, create(t.Context(), store, "a"))
	// The store would not get another connection.
	_, err := db.BeginTx(t.Context(), nil)
	testkit.Check(t, err)
	db.SetMaxOpenConns(1)

	tx := lockRows(t, at)
	if err := store.CompareAndSwap(within(t, 20*time.Millisecond), "a", []byte("v"), []byte("w")); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("CompareAndSwap: %v, want a time-out", err)
	}
	testkit.Check(t, tx.Rollback())
	testkit.Check(t, create(within(t, 5*time.Second), store, "b"))
}

func testBrokenConnections(t *testing.T, direct target) {
	t.Run("cut", func(t *testing.T) {
		t.Parallel()
		at, proxy := direct.fresh().proxied(t)
		store := at.open(t)
		cut := func() { proxy.Set(testserver.Refuse); proxy.Set(testserver.None) }
		cut()
		holds(t, store, "a", "")
		cut()
		if err := create(t.Context(), store, "a"); errors.Is(err, firn.ErrConflict) {
			t.Errorf("a write on a dead connection: %v", err)
		}
		testkit.Check(t, create(t.Context(), store, "b"))
	})
	t.Run("reply lost", func(t *testing.T) {
		t.Parallel()
		at, proxy := direct.fresh().proxied(t)
		store := at.open(t)
		testkit.Check(t, create(t.Context(), store, "first"))
		proxy.Set(testserver.DropReplies)
		time.AfterFunc(200*time.Millisecond, func() { proxy.Set(testserver.None) })
		if err := create(t.Context(), store, "a"); errors.Is(err, firn.ErrConflict) {
			t.Errorf("an unknown outcome was reported as %v", err)
		}
		testkit.Check(t, create(t.Context(), store, "b"))
	})
	// silenced returns a store whose connection, and an idle one in its pool,
	// never answer again, while new connections work.
	silenced := func(t *testing.T) (store *sqlstore.Store, lost <-chan struct{}) {
		at := direct.fresh()
		through, proxy := at.proxied(t)
		connector := &rerouted{driver: at.pool(t).Driver()}
		connector.dsn.Store(new(through.dsn()))
		db := sql.OpenDB(connector)
		t.Cleanup(func() { db.Close() })
		store = at.openIn(t, db)
		testkit.Check(t, db.Ping())
		connector.dsn.Store(new(at.dsn()))
		proxy.Set(testserver.Blackhole)
		return store, proxy.Lost()
	}
	t.Run("blackhole", func(t *testing.T) {
		t.Parallel()
		store, _ := silenced(t)
		timesOut(t, `"a"`, func(ctx context.Context) error { return create(ctx, store, "a") })
		testkit.Check(t, create(within(t, 10*time.Second), store, "a"))
	})
	t.Run("blackhole and no deadline", func(t *testing.T) {
		t.Parallel()
		store, lost := silenced(t)
		stuck := make(chan error)
		go func() { stuck <- create(t.Context(), store, "a") }()
		<-lost
		mentions(t, create(within(t, time.Second), store, "b"), "deadline")
		testkit.Check(t, create(within(t, 10*time.Second), store, "b"))
		mentions(t, <-stuck, "did not answer")
	})
	t.Run("blackhole and Close", func(t *testing.T) {
		t.Parallel()
		store, lost := silenced(t)
		go func() {
			<-lost
			store.Close()
		}()
		mentions(t, create(within(t, 10*time.Second), store, "a"), "closed")
	})
}

// rerouted is a connector whose address can change, as a host name's can.
type rerouted struct {
	driver driver.Driver
	dsn    atomic.Pointer[string]
}

func (r *rerouted) Driver() driver.Driver { return r.driver }

func (r *rerouted) Connect(context.Context) (driver.Conn, error) { return r.driver.Open(*r.dsn.Load()) }

func testDroppedTable(t *testing.T, at target) {
	store := at.open(t)
	at.exec(t, "DROP TABLE TABLE_NAME")
	for range 2 {
		if _, err := store.Get(t.Context(), "a"); !errors.Is(err, sqlstore.ErrNoTable) {
			t.Errorf("Get: %v, want ErrNoTable", err)
		}
	}
	at.opts.MustExist = true
	at.refused(t, "no such table", at.ddl(t))
}

// testRecheck changes a setting to an unsafe value and back under open stores.
func testRecheck(t *testing.T, at target, setting string, spoil, mend func()) {
	through, proxy := at.fresh().proxied(t)
	reconnected, undisturbed := through.open(t), at.fresh().open(t)
	spoil()
	at.vouched().refused(t, setting)
	proxy.Set(testserver.Refuse)
	proxy.Set(testserver.None)
	_, err := reconnected.Get(t.Context(), "a")
	mentions(t, err, setting)
	mentions(t, create(t.Context(), reconnected, "a"), setting)
	time.Sleep(5 * time.Second)
	mentions(t, create(t.Context(), undisturbed, "a"), setting)
	mend()
	testkit.Check(t, create(t.Context(), reconnected, "a"))
	testkit.Check(t, create(t.Context(), undisturbed, "a"))
}

// testKill expects writes to survive a server that is killed right after them.
func testKill(t *testing.T, at target, server *testserver.Server) {
	store := at.fresh().open(t)
	testkit.Check(t, create(t.Context(), store, "a"))
	testkit.Check(t, store.CompareAndSwap(t.Context(), "a", []byte("v"), []byte("w")))
	testkit.Check(t, server.Restart())
	holds(t, store, "a", "w")
}
