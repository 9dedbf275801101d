package sqlstore_test

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/firnid/firn"
	"github.com/firnid/firn/internal/testkit"
	"github.com/firnid/firn/internal/testserver"
	"github.com/firnid/firn/sqlstore"
	"github.com/firnid/firn/storetest"
)

// plainPostgres makes the default table as the manual says, with a record that was
// written before any history was read, and returns a role with the manual's grants.
func plainPostgres(t *testing.T, admin target) target {
	t.Helper()
	admin.exec(t, admin.ddl(t), "CREATE ROLE plain LOGIN", "GRANT SELECT, INSERT, UPDATE ON firn_records TO plain",
		"INSERT INTO firn_records VALUES ('a', 'v')")
	return admin.as("plain")
}

func TestPostgresHistory(t *testing.T) {
	t.Parallel()
	admin, server := start(t, testserver.Postgres)
	at := plainPostgres(t, admin)

	admin.exec(t, "CREATE ROLE reader LOGIN", "GRANT SELECT ON firn_records TO reader")
	reader, store := at.as("reader").open(t), at.open(t)
	historyOf(t, reader)
	storetest.SameHistory(t, store, reader)
	storetest.SameHistory(t, store, admin.with("timezone=Asia/Tokyo&standard_conforming_strings=off").open(t))

	event := func(name string, want change, do func() error) {
		t.Helper()
		undergoes(t, store, name, want, inPlace(t, store, do))
	}
	event("crash", change{}, server.Restart)
	event("vacuum", change{}, statements(server, "VACUUM FREEZE", "VACUUM FULL firn_records", "CLUSTER firn_records USING firn_records_pkey"))
	event("restart", change{}, func() error { _, err := server.Backup(); return err })
	event("reload", change{data: true}, func() error { return testkit.Must(server.Dump())() })
	event("data-only", change{data: true}, func() error {
		dump := testkit.Must(testserver.Find("postgresql", "/usr/lib/postgresql/*/bin/pg_dump", "pg_dump"))
		file := t.TempDir() + "/dump"
		return errors.Join(exec.Command(dump, "-Fc", "-f", file, admin.dsn()).Run(), statements(server, "TRUNCATE firn_records")(),
			exec.Command(strings.TrimSuffix(dump, "dump")+"restore", "--data-only", "-d", admin.dsn(), file).Run())
	})
	event("rewrite", change{data: true}, statements(server, "ALTER TABLE firn_records SET UNLOGGED", "ALTER TABLE firn_records SET LOGGED"))
	event("point-in-time", change{server: true}, func() error { return testkit.Must(server.RestorePoint())() })
	undergoes(t, store, "template", change{data: true}, func() *sqlstore.Store {
		admin.database, at.database = "template1", "copy"
		admin.exec(t, "SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity WHERE datname = 'postgres'", "CREATE DATABASE copy TEMPLATE postgres")
		return at.open(t)
	})
}

func TestPostgresPromotion(t *testing.T) {
	t.Parallel()
	admin, server := start(t, testserver.Postgres, "-c", "wal_level=logical")
	at := plainPostgres(t, admin)
	store := at.open(t)
	shows(t, store, firn.NoReplica)
	shows(t, at.lossless().open(t), firn.LosslessFailover)
	admin.exec(t, "SELECT pg_create_logical_replication_slot('changes', 'pgoutput')")
	shows(t, store, firn.NoReplica)
	admin.exec(t, "SELECT pg_create_physical_replication_slot('absent')")
	shows(t, store, firn.LossyFailover)
	admin.exec(t, "SELECT pg_drop_replication_slot('absent')")

	// A slow base backup stays connected, with a temporary slot.
	program := testkit.Must(testserver.Find("postgresql", "/usr/lib/postgresql/*/bin/pg_basebackup", "pg_basebackup"))
	backup := exec.Command(program, "-d", admin.dsn(), "-D", t.TempDir(), "-c", "fast", "--max-rate=8M", "--no-sync")
	testkit.Check(t, backup.Start())
	testkit.Until(t, "the backup streams", func() bool {
		return testkit.Must(server.Exec("SELECT count(*) FROM pg_replication_slots WHERE temporary")) == "1"
	})
	shows(t, store, firn.NoReplica)
	testkit.Check(t, backup.Wait())

	standby := testserver.ReplicaFor(t, server, "-c", "wal_level=logical")
	shows(t, store, firn.LossyFailover)
	undergoes(t, store, "promotion", change{server: true}, func() *sqlstore.Store {
		testkit.Check(t, standby.Promote())
		return at.via(startPgBouncer(t, standby.Addr, 2)).with("default_query_exec_mode=exec").open(t)
	})
}

// A compatible server is played by one that refuses the functions.
func TestPostgresThatShowsLess(t *testing.T) {
	t.Parallel()
	admin, server := start(t, testserver.Postgres)
	at := plainPostgres(t, admin)
	admin.exec(t, "REVOKE SELECT ON pg_stat_replication FROM public")
	shows(t, at.open(t), firn.LossyFailover)
	admin.exec(t, "REVOKE EXECUTE ON FUNCTION pg_walfile_name, pg_control_system FROM public")
	store := at.open(t)
	shows(t, store, firn.NoFailover)
	undergoes(t, store, "reload", change{data: true}, inPlace(t, store, func() error { return testkit.Must(server.Dump())() }))
}

func TestCancelledWaitForStandby(t *testing.T) {
	t.Parallel()
	admin, server := start(t, testserver.Postgres)
	at := plainPostgres(t, admin).lossless()
	standby := testserver.ReplicaFor(t, server)
	testkit.Check(t, standby.MakeSynchronous())
	stores := map[string]*sqlstore.Store{
		"default": at.open(t),
		"quiet":   at.with("client_min_messages=error&synchronous_commit=local&default_query_exec_mode=simple_protocol").open(t),
		"chatty":  at.with("client_min_messages=debug5").open(t),
		"pooled":  at.via(startPgBouncer(t, at.addr, 2)).with("default_query_exec_mode=exec").open(t),
	}
	required := firn.WithHistory(t.Context(), historyOf(t, stores["default"]))
	for name, store := range stores {
		testkit.Check(t, create(required, store, name))
	}
	testkit.Check(t, firn.CreateCounter(t.Context(), stores["default"], "invoices", firn.CounterSpec{Ordered: true}))
	counter := testkit.Must(firn.OpenCounter(t.Context(), stores["default"], "invoices", firn.CounterOptions{}))
	defer counter.Close()
	testkit.Must(counter.Next(t.Context()))

	standby.Lag()
	watchdog, stop := context.WithCancel(t.Context())
	defer stop()
	db := admin.pool(t)
	go func() {
		for ; watchdog.Err() == nil; time.Sleep(10 * time.Millisecond) {
			_, _ = db.ExecContext(watchdog, "SELECT pg_cancel_backend(pid) FROM pg_stat_activity WHERE wait_event = 'SyncRep'") // A failure shows below.
		}
	}()
	for name, store := range stores {
		mentions(t, create(within(t, 10*time.Second), store, name+"/new"), "synchronous standby")
		mentions(t, store.CompareAndSwap(required, name, []byte("v"), []byte("w")), "synchronous standby")
	}
	if id, err := counter.Next(within(t, 2*time.Second)); err == nil {
		t.Errorf("%d was issued, and the standby does not know", id)
	}
	stop()
	testkit.Check(t, standby.CatchUp())
	testkit.Must(counter.Next(within(t, 10*time.Second)))

	connector := &rerouted{driver: wrapping{db.Driver()}}
	connector.dsn.Store(new(at.dsn()))
	wrapped := sql.OpenDB(connector)
	defer wrapped.Close()
	_, err := sqlstore.Open(t.Context(), wrapped, sqlstore.Postgres, at.opts)
	mentions(t, err, "LosslessFailover", "sql.DB of its own")
	testkit.Check(t, create(required, admin.openIn(t, wrapped), "wrapped"))
}

// wrapping hides a driver's own methods, as a tracing library does.
type wrapping struct{ driver.Driver }

func (w wrapping) Open(dsn string) (driver.Conn, error) {
	conn, err := w.Driver.Open(dsn)
	if err != nil {
		return nil, err
	}
	type full interface {
		driver.Conn
		driver.ExecerContext
		driver.QueryerContext
	}
	inner, _ := conn.(full)
	return struct{ full }{inner}, nil
}
