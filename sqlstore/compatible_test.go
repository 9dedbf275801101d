package sqlstore_test

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"slices"
	"strings"
	"testing"

	"github.com/go-sql-driver/mysql"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/jackc/pgx/v5/stdlib"

	"github.com/firnid/firn"
	"github.com/firnid/firn/internal/testkit"
	"github.com/firnid/firn/internal/testserver"
	"github.com/firnid/firn/sqlstore"
	"github.com/firnid/firn/storetest"
)

func TestRowLevelSecurity(t *testing.T) {
	t.Parallel()
	admin, _ := start(t, testserver.Postgres)
	admin.exec(t, `CREATE USER "App"`, "CREATE USER other")
	for _, policies := range [][]string{
		{},
		{"CREATE POLICY p ON TABLE_NAME TO other USING (true)"},
		{"CREATE POLICY p ON TABLE_NAME USING (name <> 'a')"},
		{"CREATE POLICY p ON TABLE_NAME FOR SELECT USING (true)"},
		{"CREATE POLICY p ON TABLE_NAME USING (true)", "CREATE POLICY q ON TABLE_NAME AS RESTRICTIVE USING (name <> 'a')"},
	} {
		admin := admin.fresh()
		testkit.Check(t, admin.open(t).CompareAndSwap(t.Context(), "a", nil, []byte("one")))
		admin.exec(t, append(policies, `GRANT SELECT, INSERT, UPDATE ON TABLE_NAME TO "App"`, "ALTER TABLE TABLE_NAME ENABLE ROW LEVEL SECURITY")...)
		holds(t, admin.open(t), "a", "one")

		app := admin.as("App").vouched()
		_, err := sqlstore.Open(t.Context(), app.pool(t), app.dialect, app.opts)
		if mentions(t, err, "row-level security"); err == nil {
			continue
		}
		_, statement, _ := strings.Cut(err.Error(), "have its owner run ")
		admin.exec(t, statement)
		store := app.open(t)
		testkit.Check(t, store.CompareAndSwap(t.Context(), "a", []byte("one"), []byte("two")))
		testkit.Check(t, store.CompareAndSwap(t.Context(), "b", nil, []byte("one")))
	}
}

// PostgreSQL stands in for Neon, and for a server that lacks a setting.
func TestVouchingForPostgres(t *testing.T) {
	t.Parallel()
	at, _ := start(t, testserver.Postgres, "--fsync=off")
	at.vouched().refused(t, "fsync=on")
	neon := at.with("neon.safekeepers=a:5454")
	neon.refused(t, "safekeepers", "assume_durable=true")
	testkit.Check(t, create(t.Context(), neon.vouched().open(t), "a"))

	at.exec(t, "CREATE SCHEMA shim", `CREATE FUNCTION shim.current_setting(text, bool) RETURNS text LANGUAGE sql
		AS $$ SELECT CASE WHEN $1 <> pg_catalog.current_setting('shim.hide') AND $1 IN ('fsync', 'full_page_writes') THEN 'on' END $$`)
	for _, name := range []string{"fsync", "full_page_writes"} {
		hiding := at.with("search_path=shim,pg_catalog&shim.hide=" + name)
		hiding.refused(t, "does not show "+name, "assume_durable=true")
		testkit.Check(t, create(t.Context(), hiding.vouched().open(t), name))
	}
}

// A rewriter edits the statements that set a connection up, so that MariaDB answers as another server does.
type rewriter struct {
	driver.Connector
	edits *strings.Replacer
}

type rewrittenConn struct {
	driver.Conn
	edits *strings.Replacer
}

func (r rewriter) Connect(ctx context.Context) (driver.Conn, error) {
	conn, err := r.Connector.Connect(ctx)
	return rewrittenConn{conn, r.edits}, err
}

func (c rewrittenConn) ExecContext(ctx context.Context, statement string, args []driver.NamedValue) (driver.Result, error) {
	return c.Conn.(driver.ExecerContext).ExecContext(ctx, c.edits.Replace(statement), args)
}

func TestServersLikeMySQL(t *testing.T) {
	t.Parallel()
	at, _ := start(t, testserver.MySQL)
	like := func(edits ...string) *sql.DB {
		db := sql.OpenDB(rewriter{testkit.Must(mysql.NewConnector(testkit.Must(mysql.ParseDSN(at.dsn())))), strings.NewReplacer(edits...)})
		t.Cleanup(func() { db.Close() })
		return db
	}
	vitess := like("AND NO CHAIN", "unknown words", "18446744073709551615", "'too large'")
	testkit.Check(t, create(t.Context(), at.openIn(t, vitess), "a"))

	oceanBase := like("NO_ENGINE_SUBSTITUTION", "NO_TABLE_OPTIONS")
	_, err := sqlstore.Open(t.Context(), oceanBase, at.dialect, at.opts)
	mentions(t, err, "does not show the table's engine", "assume_durable=true")
	testkit.Check(t, create(t.Context(), at.vouched().openIn(t, oceanBase), "b"))

	at.exec(t, "ALTER TABLE firn_records ENGINE=MyISAM")
	at.vouched().refused(t, "ENGINE=InnoDB")
}

func TestPgxPool(t *testing.T) {
	t.Parallel()
	at, _ := start(t, testserver.Postgres)
	ctx := t.Context()
	config := testkit.Must(pgxpool.ParseConfig(at.with("default_query_exec_mode=exec&pool_max_conns=20").dsn()))
	config.AfterConnect = func(_ context.Context, conn *pgx.Conn) error {
		conn.TypeMap().RegisterDefaultPgType([]firn.ID{}, "_int8")
		return nil
	}
	pool := testkit.Must(pgxpool.NewWithConfig(ctx, config))
	t.Cleanup(pool.Close)
	db := stdlib.OpenDBFromPool(pool)

	// A connection that has become useless must not come back from the pool.
	store := at.lossless().openIn(t, db)
	store.Close()
	testkit.Until(t, "the pool drops the store's connection", func() bool { return pool.Stat().TotalConns() == 0 })

	t.Run("Conformance", func(t *testing.T) {
		storetest.Run(t, func(t *testing.T) firn.Store { return at.fresh().openIn(t, db) })
	})

	const query = "SELECT id FROM unnest('{1, 2, 9223372036854775807}'::bigint[]) id WHERE id = ANY($1) ORDER BY id"
	want := []firn.ID{2, 1<<63 - 1}
	if got := testkit.Must(pgx.CollectRows(testkit.Must(pool.Query(ctx, query, want)), pgx.RowTo[firn.ID])); !slices.Equal(got, want) {
		t.Errorf("through the pool: got %v", got)
	}
	var first firn.ID
	own := stdlib.OpenDB(*config.ConnConfig, stdlib.OptionAfterConnect(config.AfterConnect))
	defer own.Close()
	if err := own.QueryRowContext(ctx, query, want).Scan(&first); err != nil || first != 2 {
		t.Errorf("through database/sql: got %v, %v", first, err)
	}
}
