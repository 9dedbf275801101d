package sqlstore_test

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"modernc.org/sqlite"

	"github.com/firnid/firn"
	"github.com/firnid/firn/internal/testkit"
	"github.com/firnid/firn/sqlstore"
	"github.com/firnid/firn/storetest"
)

// tap is a connector to real SQLite that lets a test step in before each statement.
type tap struct {
	driver.Connector
	before atomic.Pointer[func(*tappedConn) error]
}

type tappedConn struct {
	driver.Conn
	tap *tap
}

func (t *tap) Connect(ctx context.Context) (driver.Conn, error) {
	conn, err := t.Connector.Connect(ctx)
	if err != nil {
		return nil, err
	}
	return &tappedConn{conn, t}, nil
}

// once calls f before the next statement.
func (t *tap) once(f func(*tappedConn) error) { t.before.Store(&f) }

func (c *tappedConn) Prepare(query string) (driver.Stmt, error) {
	if f := c.tap.before.Swap(nil); f != nil {
		if err := (*f)(c); err != nil {
			return nil, err
		}
	}
	return c.Conn.Prepare(query)
}

func tempFile(t *testing.T) string { return filepath.Join(t.TempDir(), "app.db") }

func openDB(t *testing.T, dsn string) (*sql.DB, *tap) {
	t.Helper()
	connector, err := sqlite.NewConnector(dsn)
	testkit.Check(t, err)
	tap := &tap{Connector: connector}
	db := sql.OpenDB(tap)
	t.Cleanup(func() { db.Close() })
	return db, tap
}

func open(t *testing.T, db *sql.DB, opts sqlstore.Options) *sqlstore.Store {
	t.Helper()
	store, err := sqlstore.Open(t.Context(), db, sqlstore.SQLite, opts)
	testkit.Check(t, err)
	t.Cleanup(func() { store.Close() })
	return store
}

func create(ctx context.Context, store firn.Store, key string) error {
	return store.CompareAndSwap(ctx, key, nil, []byte("v"))
}

// timesOut expects call to end with its context, and to name the cause.
func timesOut(t *testing.T, cause string, call func(context.Context) error) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), 300*time.Millisecond)
	defer cancel()
	start := time.Now()
	err := call(ctx)
	if took := time.Since(start); !errors.Is(err, context.DeadlineExceeded) || !strings.Contains(err.Error(), cause) || took > 3*time.Second {
		t.Errorf("got %v after %v, want a prompt time-out that mentions %q", err, took, cause)
	}
}

func TestConformance(t *testing.T) {
	for _, journal := range []string{"DELETE", "WAL"} {
		t.Run(journal, func(t *testing.T) {
			t.Parallel()
			storetest.Run(t, func(t *testing.T) firn.Store {
				db, _ := openDB(t, tempFile(t)+"?_journal_mode="+journal)
				return open(t, db, sqlstore.Options{})
			})
		})
	}
}

func TestOpenRefuses(t *testing.T) {
	tests := []struct {
		name, dsn string
		maxConns  int
		dialect   sqlstore.Dialect
		opts      sqlstore.Options
		want      string
	}{
		{name: "memory", dsn: ":memory:", dialect: sqlstore.SQLite, want: "in memory or temporary"},
		{name: "temporary", dsn: "", dialect: sqlstore.SQLite, want: "in memory or temporary"},
		{name: "memdb", dsn: "file:/ids?vfs=memdb", dialect: sqlstore.SQLite, want: "memory"},
		{name: "no journal", dsn: tempFile(t) + "?_journal_mode=OFF", dialect: sqlstore.SQLite, want: "journal_mode=off"},
		{name: "journal in memory", dsn: tempFile(t) + "?_journal_mode=MEMORY", dialect: sqlstore.SQLite, want: "journal_mode=memory"},
		{name: "one connection", dsn: tempFile(t), maxConns: 1, dialect: sqlstore.SQLite, want: "SetMaxOpenConns"},
		{name: "no dialect", dsn: tempFile(t), want: "dialect 0 is unknown"},
		{name: "quote in table", dsn: tempFile(t), dialect: sqlstore.SQLite, opts: sqlstore.Options{Table: `a"b`}, want: "not valid"},
		{name: "schema", dsn: tempFile(t), dialect: sqlstore.SQLite, opts: sqlstore.Options{Table: "a.b"}, want: "leave out the schema"},
		{name: "three parts", dsn: tempFile(t), dialect: sqlstore.Postgres, opts: sqlstore.Options{Table: "a.b.c"}, want: "not valid"},
		{name: "long table", dsn: tempFile(t), dialect: sqlstore.SQLite, opts: sqlstore.Options{Table: strings.Repeat("t", 64)}, want: "not valid"},
		{name: "missing table", dsn: tempFile(t), dialect: sqlstore.SQLite, opts: sqlstore.Options{MustExist: true}, want: "no such table"},
	}
	for _, test := range tests {
		t.Run(test.name, func(t *testing.T) {
			db, _ := openDB(t, test.dsn)
			db.SetMaxOpenConns(test.maxConns)
			_, err := sqlstore.Open(t.Context(), db, test.dialect, test.opts)
			if err == nil || !strings.Contains(err.Error(), test.want) {
				t.Errorf("Open: %v, want %q", err, test.want)
			}
			if n := db.Stats().InUse; n != 0 {
				t.Errorf("%d connections are still in use", n)
			}
		})
	}
}

func TestRefusalSparesDatabaseInMemory(t *testing.T) {
	db, _ := openDB(t, ":memory:")
	_, err := db.Exec("CREATE TABLE mine (x)")
	testkit.Check(t, err)
	if _, err := sqlstore.Open(t.Context(), db, sqlstore.SQLite, sqlstore.Options{}); err == nil {
		t.Fatal("Open succeeded")
	}
	_, err = db.Exec("INSERT INTO mine VALUES (1)")
	testkit.Check(t, err)
}

func TestTablesAreSeparate(t *testing.T) {
	db, _ := openDB(t, tempFile(t))
	for _, table := range []string{"", "order", "2nd"} {
		testkit.Check(t, create(t.Context(), open(t, db, sqlstore.Options{Table: table}), "a"))
	}
}

func TestOpenRace(t *testing.T) {
	path := tempFile(t)
	var winners atomic.Int32
	var wg sync.WaitGroup
	for range 16 {
		db, _ := openDB(t, path)
		wg.Go(func() {
			store, err := sqlstore.Open(t.Context(), db, sqlstore.SQLite, sqlstore.Options{})
			if err != nil {
				t.Error(err)
				return
			}
			defer store.Close()
			if err := create(t.Context(), store, "a"); err == nil {
				winners.Add(1)
			} else if !errors.Is(err, firn.ErrConflict) {
				t.Error(err)
			}
		})
	}
	wg.Wait()
	if n := winners.Load(); n != 1 {
		t.Errorf("%d stores created the record", n)
	}
}

func TestEveryConnectionIsDurable(t *testing.T) {
	const off, extra = 0, 3
	db, tap := openDB(t, tempFile(t)+"?_synchronous=OFF")
	store := open(t, db, sqlstore.Options{})
	for _, key := range []string{"first", "replacement"} {
		level := make([]driver.Value, 1)
		tap.once(func(c *tappedConn) error {
			rows, err := c.Conn.(driver.QueryerContext).QueryContext(t.Context(), "PRAGMA synchronous", nil)
			if err != nil {
				return err
			}
			defer rows.Close()
			return rows.Next(level)
		})
		testkit.Check(t, create(t.Context(), store, key))
		if level[0] != int64(extra) {
			t.Errorf("the %s connection has synchronous=%v", key, level[0])
		}

		opened := db.Stats().OpenConnections
		var broken *tappedConn
		tap.once(func(c *tappedConn) error { broken = c; return driver.ErrBadConn })
		testkit.Check(t, create(t.Context(), store, key+"/broken"))
		tap.once(func(c *tappedConn) error {
			if c == broken || db.Stats().OpenConnections != opened {
				return errors.New("the broken connection was kept")
			}
			return nil
		})
		testkit.Check(t, create(t.Context(), store, key+"/replaced"))
	}
	testkit.Check(t, store.Close())
	var level int
	testkit.Check(t, db.QueryRow("PRAGMA synchronous").Scan(&level))
	if level != off {
		t.Errorf("after Close the pool has synchronous=%d", level)
	}
}

func TestUnknownOutcomeIsNotRetried(t *testing.T) {
	db, tap := openDB(t, tempFile(t))
	store := open(t, db, sqlstore.Options{})
	lost := errors.New("reply lost")
	tap.once(func(*tappedConn) error { return lost })
	if err := create(t.Context(), store, "a"); !errors.Is(err, lost) {
		t.Errorf("CompareAndSwap: %v, want %v", err, lost)
	}
}

func TestPoolUsedUp(t *testing.T) {
	db, tap := openDB(t, tempFile(t))
	db.SetMaxOpenConns(2)
	store := open(t, db, sqlstore.Options{})
	tx, err := db.Begin()
	testkit.Check(t, err)
	defer tx.Rollback()
	testkit.Check(t, create(t.Context(), store, "a"))

	timesOut(t, "a connection", func(ctx context.Context) error {
		_, err := sqlstore.Open(ctx, db, sqlstore.SQLite, sqlstore.Options{})
		return err
	})

	// The connection breaks, and the pool has no room for another.
	tap.once(func(*tappedConn) error { db.SetMaxOpenConns(1); return driver.ErrBadConn })
	timesOut(t, "a connection", func(ctx context.Context) error { return create(ctx, store, "b") })
	testkit.Check(t, tx.Rollback())
	testkit.Check(t, create(t.Context(), store, "c"))
}

func TestStuckDriver(t *testing.T) {
	db, tap := openDB(t, tempFile(t))
	store := open(t, db, sqlstore.Options{})
	resume := make(chan struct{})
	tap.once(func(*tappedConn) error { <-resume; return nil })
	for _, key := range []string{"stuck", "queued"} {
		timesOut(t, key, func(ctx context.Context) error { return create(ctx, store, key) })
	}
	close(resume)
	testkit.Check(t, create(t.Context(), store, "queued"))
}

func TestWaitingListsShareAQuery(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		path := tempFile(t)
		db, tap := openDB(t, path)
		otherDB, _ := openDB(t, path)
		store, other := open(t, db, sqlstore.Options{}), open(t, otherDB, sqlstore.Options{})
		testkit.Check(t, create(t.Context(), store, "a"))

		// The first query is held up while the others arrive. The second is
		// the last that may run, and must show what was written in between.
		resume := make(chan struct{})
		tap.once(func(*tappedConn) error {
			<-resume
			tap.once(func(*tappedConn) error {
				tap.once(func(*tappedConn) error { return errors.New("a third query") })
				return create(t.Context(), other, "b")
			})
			return nil
		})
		var wg sync.WaitGroup
		for _, want := range []int{1, 2, 2, 2} {
			wg.Go(func() {
				records, err := store.List(t.Context(), "")
				if err != nil || len(records) != want || string(records["a"]) != "v" {
					t.Errorf("List: %q, %v, want %d records", records, err, want)
				}
				clear(records["a"])
			})
			synctest.Wait()
		}
		close(resume)
		wg.Wait()
	})
}

func TestLocked(t *testing.T) {
	db, _ := openDB(t, tempFile(t)+"?_txlock=immediate")
	store := open(t, db, sqlstore.Options{})
	tx, err := db.Begin()
	testkit.Check(t, err)
	timesOut(t, "a lock", func(ctx context.Context) error { return create(ctx, store, "a") })
	time.AfterFunc(100*time.Millisecond, func() { tx.Rollback() })
	testkit.Check(t, create(t.Context(), store, "b"))
}

func TestCloseEndsWaits(t *testing.T) {
	db, _ := openDB(t, tempFile(t)+"?_txlock=immediate")
	store := open(t, db, sqlstore.Options{})
	tx, err := db.Begin()
	testkit.Check(t, err)
	defer tx.Rollback()
	time.AfterFunc(50*time.Millisecond, func() { store.Close() })
	for range 2 {
		if err := create(t.Context(), store, "a"); err == nil || !strings.Contains(err.Error(), "closed") {
			t.Errorf("CompareAndSwap: %v, want closed", err)
		}
	}
	testkit.Check(t, store.Close())
	if n := db.Stats().InUse; n != 1 {
		t.Errorf("%d connections are in use, want only the test's own", n)
	}
}
