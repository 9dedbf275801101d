package sqlstore_test

import (
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/firnid/firn"
	"github.com/firnid/firn/internal/testkit"
	"github.com/firnid/firn/internal/testserver"
	"github.com/firnid/firn/sqlstore"
)

func TestPostgres(t *testing.T) {
	t.Parallel()
	at, _ := start(t, testserver.Postgres)
	// Its text sorts by language, which ignores case and punctuation at first.
	at.exec(t, "CREATE DATABASE app TEMPLATE template0 LOCALE_PROVIDER icu ICU_LOCALE 'en-u-ka-shifted'")
	at.database = "app"
	testServer(t, at, "default_transaction_isolation=serializable")

	t.Run("RoleThatCannotCreate", func(t *testing.T) {
		at := at.fresh()
		at.exec(t, "CREATE ROLE plain LOGIN")
		at.as("plain").refused(t, "no such table", "permission denied", at.ddl(t))
		at.exec(t, at.ddl(t))
		store := at.as("plain").open(t)
		mentions(t, create(t.Context(), store, "a"), "grant the role")
		at.exec(t, "GRANT SELECT, INSERT, UPDATE ON TABLE_NAME TO plain")
		testkit.Check(t, create(t.Context(), store, "a"))
		testkit.Check(t, store.CompareAndSwap(t.Context(), "a", []byte("v"), []byte("w")))
	})
	t.Run("HostAhead", func(t *testing.T) {
		before := time.Now()
		ahead := before.Add(2 * time.Minute).UTC().Truncate(time.Second)
		_, err := firn.Open(t.Context(), at.fresh().open(t), "js53", firn.Options{Now: func() time.Time { return ahead }})
		if !errors.Is(err, firn.ErrClock) {
			t.Fatalf("got %v, want %v", err, firn.ErrClock)
		}
		mentions(t, err, "this host's says "+ahead.Format(time.RFC3339))
		_, rest, _ := strings.Cut(err.Error(), "the store's ")
		named, _, _ := strings.Cut(rest, ",")
		if store, bad := time.Parse(time.RFC3339, named); bad != nil || store.Before(before.Add(-time.Second)) || time.Until(store) > 10*time.Second {
			t.Errorf("%q does not name the store's time", err)
		}
	})
	t.Run("SearchPath", func(t *testing.T) {
		for _, role := range []string{"one", "two"} {
			at.exec(t, "CREATE ROLE "+role+" LOGIN SUPERUSER", "CREATE SCHEMA AUTHORIZATION "+role)
		}
		testkit.Check(t, create(t.Context(), at.as("one").open(t), "a"))
		holds(t, at.as("two").open(t), "a", "v")
		holds(t, at.with("search_path=two").open(t), "a", "v")

		named := at
		named.opts.Table = "one.firn_records"
		testkit.Check(t, create(t.Context(), named.as("one").open(t), "b"))
		holds(t, named.as("two").open(t), "b", "v")
		holds(t, at.as("one").open(t), "b", "")
	})
	t.Run("SynchronousCommit", func(t *testing.T) { testSynchronousCommit(t, at) })
	t.Run("UnsafeTables", func(t *testing.T) {
		at := at.fresh().vouched()
		at.exec(t, at.ddl(t), "ALTER TABLE TABLE_NAME SET UNLOGGED")
		at.refused(t, "unlogged", "SET LOGGED")
		at.exec(t, "CREATE VIEW front AS SELECT * FROM TABLE_NAME")
		at.opts.Table = "front"
		at.refused(t, "not a plain table")
		at.opts.Table = "pg_temp.records"
		at.refused(t, "temporary")
	})
	t.Run("Subscriber", func(t *testing.T) {
		at := at.fresh()
		source := at
		source.database = "postgres"
		source.exec(t, at.ddl(t), "CREATE PUBLICATION ids FOR TABLE TABLE_NAME")
		at.exec(t, at.ddl(t), "CREATE SUBSCRIPTION ids CONNECTION '"+source.dsn()+"' PUBLICATION ids WITH (create_slot = false, enabled = false)")
		at.refused(t, "subscription", "primary")
	})
	t.Run("PgBouncer", func(t *testing.T) {
		pooled := at.via(startPgBouncer(t, at.addr, 3)).with("default_query_exec_mode=exec")
		t.Run("Conformance", pooled.conforms)
		t.Run("CreateRace", func(t *testing.T) { testCreateRace(t, pooled) })
		t.Run("Contention", func(t *testing.T) { testContention(t, pooled.fresh()) })
		for _, mode := range []string{"simple_protocol", "cache_describe"} {
			t.Run(mode, func(t *testing.T) { testContention(t, pooled.fresh().with("default_query_exec_mode="+mode)) })
		}
		t.Run("PreparedStatements", func(t *testing.T) {
			prepared := pooled.fresh().with("")
			var err error
			for i := 0; err == nil && i < 10; i++ {
				var store *sqlstore.Store
				if store, err = sqlstore.Open(t.Context(), prepared.pool(t), sqlstore.Postgres, prepared.opts); err == nil {
					store.Close()
				}
			}
			mentions(t, err, "default_query_exec_mode=exec")
		})
	})
}

// testSynchronousCommit looks at the setting from a trigger that runs during the commit.
func testSynchronousCommit(t *testing.T, at target) {
	at.exec(t, "CREATE TABLE seen (level text)", `CREATE FUNCTION note() RETURNS trigger LANGUAGE plpgsql AS
		$$ BEGIN INSERT INTO seen VALUES (current_setting('synchronous_commit')); RETURN NULL; END $$`)
	for level, want := range map[string]string{"off": "on", "local": "on", "remote_write": "on", "on": "on", "remote_apply": "remote_apply"} {
		at := at.fresh().with("synchronous_commit=" + level)
		at.exec(t, at.ddl(t), "DELETE FROM seen",
			"CREATE CONSTRAINT TRIGGER note AFTER INSERT OR UPDATE ON TABLE_NAME INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION note()")
		db := at.pool(t)
		store := at.openIn(t, db)
		testkit.Check(t, create(t.Context(), store, "a"))
		testkit.Check(t, store.CompareAndSwap(t.Context(), "a", []byte("v"), []byte("w")))
		var seen string
		testkit.Check(t, db.QueryRow("SELECT string_agg(level, ' ') FROM seen").Scan(&seen))
		if seen != want+" "+want {
			t.Errorf("with synchronous_commit=%s, writes committed with %q, want %s", level, seen, want)
		}
	}
}

// startPgBouncer returns the address of a pooler in transaction mode.
func startPgBouncer(t *testing.T, server string, size int) string {
	program, err := testserver.FindServer("pgbouncer", "/usr/sbin/pgbouncer", "pgbouncer")
	testserver.Require(t, err)
	addr, dir := testserver.FreeAddr(), t.TempDir()
	_, port, _ := net.SplitHostPort(addr)
	_, serverPort, _ := net.SplitHostPort(server)
	config := fmt.Sprintf(`[databases]
* = host=127.0.0.1 port=%s user=postgres
[pgbouncer]
listen_addr = 127.0.0.1
listen_port = %s
unix_socket_dir =
auth_type = any
pool_mode = transaction
default_pool_size = %d
server_round_robin = 1
`, serverPort, port, size)
	if os.Geteuid() == 0 {
		config += "user = nobody\n"
	}
	path := filepath.Join(dir, "pgbouncer.ini")
	testkit.Check(t, os.WriteFile(path, []byte(config), 0o600))
	cmd := exec.CommandContext(t.Context(), program, path)
	testkit.Check(t, cmd.Start())
	t.Cleanup(func() { _ = cmd.Wait() }) // it ends by being killed
	testkit.Until(t, "PgBouncer listens", func() bool {
		conn, err := net.Dial("tcp", addr)
		return err == nil && conn.Close() == nil
	})
	return addr
}

func TestPostgresSettings(t *testing.T) {
	t.Parallel()
	at, server := start(t, testserver.Postgres, "-c", "synchronous_commit=off", "-c", "wal_writer_delay=10s")
	set := func(name, value string) {
		at.exec(t, "ALTER SYSTEM SET "+name+" = "+value, "SELECT pg_reload_conf()")
		db := at.pool(t)
		db.SetMaxIdleConns(0)
		testkit.Until(t, "the server reloads", func() bool {
			var now string
			return db.QueryRow("SHOW "+name).Scan(&now) == nil && now == value
		})
	}
	testKill(t, at, server)

	// A pooler with one connection shows what the store leaves on it.
	pooled := at.fresh().via(startPgBouncer(t, at.addr, 1)).with("default_query_exec_mode=exec")
	testkit.Check(t, create(t.Context(), pooled.open(t), "a"))
	var level string
	testkit.Check(t, pooled.pool(t).QueryRow("SHOW synchronous_commit").Scan(&level))
	if level != "off" {
		t.Errorf("the store left synchronous_commit=%s on the session", level)
	}

	testRecheck(t, at, "fsync=on", func() { set("fsync", "off") }, func() { set("fsync", "on") })

	at.with("default_transaction_read_only=on").refused(t, "default_transaction_read_only", "primary")
	set("full_page_writes", "off")
	at.refused(t, "full_page_writes", "AssumeDurable", "assume_durable=true")
	at.vouched().open(t)

	standby, err := server.StartPostgresStandby()
	testkit.Check(t, err)
	defer standby.Remove()
	at.via(standby.Addr).vouched().refused(t, "standby", "primary")
}
