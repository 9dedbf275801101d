package sqlstore

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/firnid/firn"
)

// The server's error numbers.
const (
	mysqlDuplicate    = "1062"
	mysqlDenied       = "1142"
	mysqlNoTable      = "1146"
	mysqlLockTimeout  = "1205"
	mysqlDeadlock     = "1213"
	mysqlManyChannels = "3079"
)

func mysqlDialect(table tableName, assumeDurable bool) dialect {
	t := table.quoted("`")
	// Text columns would ignore trailing spaces, and most of them case.
	create := "CREATE TABLE IF NOT EXISTS " + t + " (name VARBINARY(200) PRIMARY KEY, value BLOB NOT NULL," +
		" swaps BIGINT UNSIGNED NOT NULL DEFAULT 0) ENGINE=InnoDB"
	// Counting swaps changes every row that matches, so the result does not
	// depend on whether the client asks for found or changed rows.
	update := "UPDATE " + t + " SET value = ?, swaps = swaps + 1 WHERE name = ? AND value = ?"
	guard := mysqlServer + " = ? AND " + mysqlCreated(table) + " = ?"
	return dialect{
		create:   create,
		get:      "SELECT value FROM " + t + " WHERE name = ?",
		list:     "SELECT name, value FROM " + t + " WHERE name >= ? AND name < ?",
		page:     " ORDER BY name LIMIT ?",
		insert:   "INSERT INTO " + t + " (name, value) VALUES (?, ?)",
		update:   update,
		insertIf: "INSERT INTO " + t + " (name, value) SELECT ?, ? FROM DUAL WHERE " + guard,
		updateIf: update + " AND " + guard,
		history:  func(ctx context.Context, conn *sql.Conn) (firn.History, error) { return mysqlHistory(ctx, conn, table) },
		check:    func(ctx context.Context, conn *sql.Conn) error { return checkMySQL(ctx, conn, assumeDurable) },
		rollBack: rollBackMySQL,
		setup: []string{
			// Vitess reads the limit as a signed number.
			"SET SESSION autocommit = 1, sql_mode = 'STRICT_ALL_TABLES,NO_ENGINE_SUBSTITUTION'," +
				" sql_quote_show_create = 1, sql_select_limit = 9223372036854775807, time_zone = '+00:00'",
		},
		verify:    func(ctx context.Context, conn *sql.Conn) error { return verifyMySQL(ctx, conn, t, assumeDurable) },
		locked:    func(err error) bool { return hasNumber(err, mysqlLockTimeout, mysqlDeadlock) },
		duplicate: func(err error) bool { return hasNumber(err, mysqlDuplicate) },
		advice: func(err error) string {
			if !hasNumber(err, mysqlDenied) {
				return ""
			}
			// The server does not tell such a user whether the table exists.
			return "grant the user SELECT, INSERT and UPDATE on the table, after creating it if need be: " + create
		},
	}
}

// rollBackMySQL overrides completion_type, which could begin another transaction
// or hang up. A server that cannot parse that, such as Vitess, does neither.
func rollBackMySQL(ctx context.Context, conn *sql.Conn) error {
	_, err := conn.ExecContext(ctx, "ROLLBACK AND NO CHAIN NO RELEASE")
	const parseError, syntaxError, unknownError = "1064", "1149", "1105" // Vitess gives the last two.
	if hasNumber(err, parseError, syntaxError, unknownError) {
		_, err = conn.ExecContext(ctx, "ROLLBACK")
	}
	return err
}

func checkMySQL(ctx context.Context, conn *sql.Conn, assumeDurable bool) error {
	// SHOW leaves out the names that this server does not have. Where a session
	// has its own value, that is the one that counts.
	found, err := queryPairs(ctx, conn, `SHOW VARIABLES WHERE Variable_name IN ('read_only', 'innodb_read_only', 'wsrep_on',
		'innodb_flush_log_at_trx_commit', 'innodb_flush_method', 'innodb_doublewrite', 'log_bin', 'sync_binlog',
		'binlog_format', 'sql_log_bin', 'server_uuid', 'replica_net_timeout', 'log_bin_basename')`)
	if err != nil {
		return err
	}
	status, err := queryPairs(ctx, conn, "SHOW GLOBAL STATUS WHERE Variable_name IN ('Slaves_running', 'Innodb_redo_log_enabled')")
	if err != nil {
		return err
	}
	maps.Copy(found, status)
	is := func(name string, values ...string) bool { return slices.Contains(values, string(found[name])) }
	shown := func(name string) string { return name + "=" + string(found[name]) }

	if !is("server_uuid", "") {
		if err := checkNotReplica(ctx, conn, found); err != nil {
			return err
		}
	}

	const flush = "innodb_flush_log_at_trx_commit"
	switch {
	case !is("read_only", "OFF", ""):
		return errNotPrimary(shown("read_only"))
	case is("innodb_read_only", "ON"):
		return errNotPrimary(shown("innodb_read_only"))
	case !is("Slaves_running", "0", ""):
		return errReplicates()
	case is("wsrep_on", "ON"):
		return errors.New("the server is a Galera node (wsrep_on=ON), and a cluster can lose writes that it has acknowledged: use a server outside it")
	case is(flush, "0", "2"):
		return errLosesWrites(shown(flush), flush+"=1")
	// Recovery rolls back what the binary log lacks, unless InnoDB has also
	// synced the commit itself, which is MariaDB's level 3.
	case is("log_bin", "ON") && !is("sync_binlog", "1", "") && !is(flush, "3"):
		return errLosesWrites("a binary log with "+shown("sync_binlog"), "sync_binlog=1")
	case is("log_bin", "ON") && is("binlog_format", "STATEMENT"):
		return errSkipsReplicas(shown("binlog_format"), "binlog_format=ROW")
	case is("log_bin", "ON") && is("sql_log_bin", "OFF"):
		return errSkipsReplicas(shown("sql_log_bin"), "sql_log_bin=ON")
	case is("innodb_flush_method", "nosync", "littlesync"):
		return errLosesWrites(shown("innodb_flush_method"), "innodb_flush_method=O_DIRECT")
	case is("Innodb_redo_log_enabled", "OFF"):
		return errors.New("the server's redo log is disabled, so a crash would destroy the table: run ALTER INSTANCE ENABLE INNODB REDO_LOG")
	case assumeDurable:
		return nil
	case is("innodb_doublewrite", "OFF", "DETECT_ONLY"):
		return errTearsPages("innodb_doublewrite")
	}
	for _, name := range []string{flush, "log_bin", "sync_binlog"} {
		if is(name, "") {
			return errHidden(name)
		}
	}
	return nil
}

func errSkipsReplicas(found, want string) error {
	return fmt.Errorf("the connection has %s, so writes would not reach a replica and IDs would repeat after a failover: set %s", found, want)
}

// verifyMySQL reads the definition of the table that this connection sees.
// The information schema would miss a temporary table in front of it.
func verifyMySQL(ctx context.Context, conn *sql.Conn, table string, assumeDurable bool) error {
	var name, definition string
	err := conn.QueryRowContext(ctx, "SHOW CREATE TABLE "+table).Scan(&name, &definition)
	has := func(text string) bool { return strings.Contains(definition, text) }
	switch {
	case hasNumber(err, mysqlNoTable):
		return ErrNoTable
	case err != nil:
		return err
	case has("CREATE TEMPORARY"):
		return errors.New("the table is temporary, so IDs would repeat: drop it")
	case !has("ENGINE=") && !assumeDurable: // as on OceanBase
		return errHidden("the table's engine")
	case has("ENGINE=") && !has(") ENGINE=InnoDB"):
		return fmt.Errorf("the table is not InnoDB, so a crash could lose writes and IDs would repeat: run ALTER TABLE %s ENGINE=InnoDB", table)
	case !has("`name` varbinary(200)") || !has("PRIMARY KEY (`name`)") || !has("`value` blob") || !has("`swaps` bigint"):
		return errors.New("the table has other columns or another primary key than the store needs: define it as sqlstore.DDL does")
	}
	return nil
}

// hasNumber reports whether err is a server's error with one of the numbers.
// The driver's error has no method that gives it.
func hasNumber(err error, numbers ...string) bool {
	return err != nil && slices.ContainsFunc(numbers, func(n string) bool { return strings.Contains(err.Error(), "Error "+n+" (") })
}
