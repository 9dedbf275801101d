package sqlstore

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"strings"

	"github.com/firnid/firn"
)

// Dialect is the kind of database behind a [sql.DB].
type Dialect int

const (
	// SQLite is version 3.33 or later, through any driver. The database must be
	// a file with a journal on disk. The store does not notice when that is restored
	// from a backup, as package sqlitestore does.
	//
	// SQLite has one writer at a time, so the store's writes wait for any write
	// transaction on the same file. If such a transaction waits for an ID in
	// turn, neither can go on: give the store a file of its own.
	SQLite Dialect = iota + 1

	// Postgres is PostgreSQL, through pgx's stdlib driver. The server must be a
	// primary with fsync and full_page_writes on. Each write raises
	// synchronous_commit to "on" for its own transaction, or keeps "remote_apply".
	//
	// The store sets nothing on the session, so it works through PgBouncer in
	// transaction mode. Unless that carries prepared statements, connect with
	// default_query_exec_mode=exec.
	Postgres

	// MySQL is MySQL or MariaDB, through go-sql-driver/mysql. The server must be
	// a primary outside a Galera cluster, with innodb_flush_log_at_trx_commit=1,
	// innodb_doublewrite on and, if it has a binary log, sync_binlog=1 and a
	// binlog_format other than STATEMENT.
	//
	// Connecting with interpolateParams=true saves a round trip a call.
	MySQL
)

// DDL returns the statement that creates the table, for a migration or an
// administrator to run. The table is named as in [Options], so "" is the
// default. The store then needs only SELECT, INSERT and UPDATE on it.
func DDL(d Dialect, table string) (string, error) {
	dialect, err := d.with(Options{Table: table})
	return dialect.create, err
}

// dialect is all that differs between databases.
type dialect struct {
	table tableName

	create string
	get    string // key
	list   string // lowest key, and a bound above the highest
	page   string // ends list, and takes a limit
	insert string // key, value; if the key exists, changes no row or fails as a duplicate
	update string // value, key, old value

	// insertIf and updateIf take two more arguments, a history's Server and Data.
	// They change no row unless history would now return exactly those texts.
	// They are empty with [fixedHistory].
	insertIf, updateIf string
	// history names the history of the table. It may be repeated.
	history func(context.Context, *sql.Conn) (firn.History, error)
	// adapt, if set, fills in those three for a new connection's server.
	adapt func(context.Context, *sql.Conn, *dialect) error
	// write, if set, runs inserts and updates in place of [sql.Conn.ExecContext].
	write func(ctx context.Context, conn *sql.Conn, statement string, args ...any) (sql.Result, error)

	// hangUp, if set, closes what is under a driver's connection before that is discarded.
	hangUp func(driverConn any)

	// embedded says that the database is in this process. So an error does not
	// put a connection in doubt, and nobody else changes its settings.
	embedded bool

	// check refuses a connection that cannot be made durable, and changes nothing.
	check func(context.Context, *sql.Conn) error
	// rollBack, if set, ends a transaction that a connection from the pool is still in.
	rollBack func(context.Context, *sql.Conn) error
	// setup makes a connection's writes durable.
	setup []string
	// verify refuses a table that is missing, damaged or unsafe.
	verify func(context.Context, *sql.Conn) error

	// locked reports whether err only says that another client was in the way,
	// so that the statement had no effect and can be repeated.
	locked func(err error) bool
	// duplicate, if set, reports whether err says that an inserted key exists.
	duplicate func(err error) bool
	// advice, if set, returns the way out of a driver's error, or "".
	advice func(err error) string
}

func (d Dialect) with(opts Options) (result dialect, err error) {
	table, err := parseTable(cmp.Or(opts.Table, "firn_records"))
	if err != nil {
		return dialect{}, err
	}
	switch d {
	case SQLite:
		if table.schema != "" {
			return dialect{}, fmt.Errorf("table name %q is not valid for SQLite: leave out the schema", table)
		}
		result = sqliteDialect(table, opts)
		result.history = fixedHistory
	case Postgres:
		table.schema = cmp.Or(table.schema, "public")
		result = postgresDialect(table, opts)
	case MySQL:
		result = mysqlDialect(table, opts.AssumeDurable)
	default:
		return dialect{}, fmt.Errorf("SQL dialect %d is unknown: use sqlstore.SQLite, sqlstore.Postgres or sqlstore.MySQL", d)
	}
	result.table = table
	return result, nil
}

// explain adds the way out to an error, where one is known.
func (d *dialect) explain(err error) error {
	// PostgreSQL's disk_full, and MySQL's numbers for a full disk and a full table.
	if hasState(err, "53100") || hasNumber(err, "1021", "1114") {
		return fmt.Errorf("the database's disk is full (%w): free some space there", err)
	}
	if errors.Is(err, ErrNoTable) && !d.embedded {
		return fmt.Errorf("%w: if IDs were issued before, find or restore their table; "+
			"otherwise create it and allow SELECT, INSERT and UPDATE on it: %s", err, d.create)
	}
	if d.advice != nil && d.advice(err) != "" {
		return fmt.Errorf("%w: %s", err, d.advice(err))
	}
	return err
}

// A tableName holds only characters that are safe between any quotes.
type tableName struct {
	schema string // may be empty
	name   string
}

func parseTable(text string) (tableName, error) {
	valid := func(part string) bool {
		return part != "" && len(part) <= 63 && strings.Trim(part, "abcdefghijklmnopqrstuvwxyz0123456789_") == ""
	}
	if valid(text) {
		return tableName{name: text}, nil
	}
	if schema, name, _ := strings.Cut(text, "."); valid(schema) && valid(name) {
		return tableName{schema, name}, nil
	}
	return tableName{}, fmt.Errorf("table name %q is not valid: use up to 63 lower-case letters, digits and underscores", text)
}

func (t tableName) String() string { return t.quoted("") }

func (t tableName) quoted(quote string) string {
	if t.schema == "" {
		return quote + t.name + quote
	}
	return quote + t.schema + quote + "." + quote + t.name + quote
}

// orVouch ends the errors that [Options.AssumeDurable] lifts.
const orVouch = "set Options.AssumeDurable (assume_durable=true in a URL)"

func errLosesWrites(found, want string) error {
	return fmt.Errorf("the server has %s, so a crash could lose writes and IDs would repeat: set %s", found, want)
}

func errTearsPages(setting string) error {
	return fmt.Errorf("the server has %s off, so a power cut could damage records and IDs would repeat: "+
		"turn it on or, if the storage never tears a page, %s", setting, orVouch)
}

func errHidden(what string) error {
	return fmt.Errorf("the server does not show %s: if it keeps every write that it acknowledges, %s", what, orVouch)
}

func errNotPrimary(found string) error {
	return fmt.Errorf("the server is a replica or read-only (%s): connect to the primary", found)
}
