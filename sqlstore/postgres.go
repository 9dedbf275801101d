package sqlstore

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"slices"
)

// commitDurably ends each write. It sets synchronous_commit until the end of the
// statement's own transaction, which includes the commit. So it takes no extra
// round trip, and leaves nothing on a connection that a pooler shares out.
// In the same way it lets the commit's warnings through, for [writePostgres].
const commitDurably = ` RETURNING set_config('synchronous_commit',
	CASE current_setting('synchronous_commit') WHEN 'remote_apply' THEN 'remote_apply' ELSE 'on' END, true),
	set_config('client_min_messages', 'warning', true)`

func postgresDialect(table tableName, opts Options) dialect {
	t := table.quoted(`"`)
	return dialect{
		create: "CREATE TABLE IF NOT EXISTS " + t + ` (name text COLLATE "C" PRIMARY KEY, value bytea NOT NULL)`,
		get:    "SELECT value FROM " + t + " WHERE name = $1",
		list:   "SELECT name, value FROM " + t + ` WHERE name COLLATE "C" >= $1 AND name COLLATE "C" < $2`,
		page:   ` ORDER BY name COLLATE "C" LIMIT $3`,
		insert: "INSERT INTO " + t + " (name, value) VALUES ($1, $2) ON CONFLICT (name) DO NOTHING" + commitDurably,
		update: "UPDATE " + t + " SET value = $1 WHERE name = $2 AND value = $3" + commitDurably,
		adapt:  adaptPostgres,
		write:  writePostgres,
		hangUp: closePgx,
		check:  func(ctx context.Context, conn *sql.Conn) error { return checkPostgres(ctx, conn, opts) },
		verify: func(ctx context.Context, conn *sql.Conn) error { return verifyPostgres(ctx, conn, table) },
		locked: func(err error) bool {
			const serializationFailure, deadlock, lockTimeout = "40001", "40P01", "55P03"
			return hasState(err, serializationFailure, deadlock, lockTimeout)
		},
		advice: func(err error) string {
			const noPrivilege, duplicateStatement, unknownStatement = "42501", "42P05", "26000"
			switch {
			case hasState(err, noPrivilege):
				return "grant the role USAGE on the schema, and SELECT, INSERT and UPDATE on " + table.String()
			case hasState(err, duplicateStatement, unknownStatement):
				return "behind PgBouncer, connect with default_query_exec_mode=exec"
			}
			return ""
		},
	}
}

func checkPostgres(ctx context.Context, conn *sql.Conn, opts Options) error {
	var standby, readOnly bool
	var fsync, fullPages, safekeepers sql.NullString // NULL where the server has no such setting
	err := conn.QueryRowContext(ctx, `SELECT pg_is_in_recovery(), current_setting('transaction_read_only')::bool,
		current_setting('fsync', true), current_setting('full_page_writes', true), current_setting('neon.safekeepers', true)`).
		Scan(&standby, &readOnly, &fsync, &fullPages, &safekeepers)
	switch {
	case err != nil:
		return err
	case standby:
		return errNotPrimary("it is a standby")
	case readOnly:
		return errNotPrimary("default_transaction_read_only=on")
	case fsync.String == "off" && safekeepers.String == "":
		return errLosesWrites("fsync=off", "fsync=on")
	case fsync.String == "off" && !opts.AssumeDurable:
		return fmt.Errorf("the server has fsync=off and leaves durability to Neon's safekeepers, which cannot be checked: to vouch for them, %s", orVouch)
	case fullPages.String == "off" && !opts.AssumeDurable:
		return errTearsPages("full_page_writes")
	case fsync.String != "on" && !opts.AssumeDurable:
		return errHidden("fsync")
	case fullPages.String != "on" && !opts.AssumeDurable:
		return errHidden("full_page_writes")
	case opts.LosslessFailover && !trace(conn, nil):
		return errHiddenWarnings
	}
	return nil
}

func verifyPostgres(ctx context.Context, conn *sql.Conn, table tableName) error {
	var kind, persistence string
	var subscribed, filtered bool
	err := conn.QueryRowContext(ctx, `SELECT relkind::text, relpersistence::text,
		EXISTS (SELECT FROM pg_catalog.pg_subscription_rel WHERE srrelid = c.oid), row_security_active(c.oid)
		FROM pg_catalog.pg_class c WHERE oid = to_regclass($1)`, table.quoted(`"`)).Scan(&kind, &persistence, &subscribed, &filtered)
	switch {
	case errors.Is(err, sql.ErrNoRows):
		return ErrNoTable
	case err != nil:
		return err
	case kind != "r":
		return errors.New("it is not a plain table, so it cannot be checked: name another, or create it with sqlstore.DDL")
	case persistence == "t":
		return errors.New("the table is temporary, so IDs would repeat: name another schema")
	case persistence != "p":
		return fmt.Errorf("the table is unlogged, so a crash would empty it and IDs would repeat: run ALTER TABLE %s SET LOGGED", table)
	case subscribed:
		return errNotPrimary("a subscription fills the table")
	case filtered:
		return verifyPolicies(ctx, conn, table)
	}
	return nil
}

// verifyPolicies refuses row-level security unless it plainly lets this role read
// and write every row. A hidden record looks like one that was never written.
func verifyPolicies(ctx context.Context, conn *sql.Conn, table tableName) error {
	var role string
	var open, restricted bool
	err := conn.QueryRowContext(ctx, `SELECT quote_ident(current_user),
		count(*) FILTER (WHERE polpermissive AND polcmd = '*' AND pg_get_expr(polqual, polrelid) = 'true'
			AND coalesce(pg_get_expr(polwithcheck, polrelid), 'true') = 'true') > 0,
		count(*) FILTER (WHERE NOT polpermissive) > 0
		FROM pg_catalog.pg_policy WHERE polrelid = to_regclass($1)
		AND EXISTS (SELECT FROM unnest(polroles) r WHERE CASE r WHEN 0 THEN true ELSE pg_has_role(r, 'USAGE') END)`,
		table.quoted(`"`)).Scan(&role, &open, &restricted)
	const hides = "row-level security can hide the table's records from this role: have its owner run "
	switch {
	case err != nil:
		return err
	case restricted:
		return fmt.Errorf(hides+"ALTER TABLE %s DISABLE ROW LEVEL SECURITY", table)
	case !open:
		return fmt.Errorf(hides+"CREATE POLICY %s ON %s TO %[1]s USING (true)", role, table)
	}
	return nil
}

// hasState reports whether err is a server's error with one of the SQLSTATE codes.
func hasState(err error, codes ...string) bool {
	var coded interface{ SQLState() string }
	return errors.As(err, &coded) && slices.Contains(codes, coded.SQLState())
}
