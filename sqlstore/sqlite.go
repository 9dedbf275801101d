package sqlstore

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"strings"
)

func sqliteDialect(table tableName, opts Options) dialect {
	t := table.quoted(`"`)
	return dialect{
		create:   "CREATE TABLE IF NOT EXISTS " + t + " (name TEXT PRIMARY KEY, value BLOB NOT NULL) WITHOUT ROWID",
		get:      "SELECT value FROM " + t + " WHERE name = ?",
		list:     "SELECT name, value FROM " + t + " WHERE name >= ? AND name < ?",
		page:     " ORDER BY name LIMIT ?",
		insert:   "INSERT INTO " + t + " (name, value) VALUES (?, ?) ON CONFLICT (name) DO NOTHING",
		update:   "UPDATE " + t + " SET value = ? WHERE name = ? AND value = ?",
		embedded: true,
		check:    checkSQLite,
		setup: []string{
			// The store waits for locks itself: not every driver can interrupt
			// SQLite's wait, and a crowd that polls starves the lock's holder.
			"PRAGMA busy_timeout = 0",
			// FULL leaves out the directory sync that commits a DELETE journal.
			"PRAGMA synchronous = EXTRA",
			// A damaged page is then refused when it is read.
			"PRAGMA cell_size_check = ON",
			// On macOS a plain fsync stops at the drive's cache.
			"PRAGMA fullfsync = ON",
		},
		verify: func(ctx context.Context, conn *sql.Conn) error { return verifySQLite(ctx, conn, t, opts.AssumeIntact) },
		locked: sqliteLocked,
	}
}

func checkSQLite(ctx context.Context, conn *sql.Conn) error {
	var seq, name, file, journal string
	// The first row is the main database.
	if err := conn.QueryRowContext(ctx, "PRAGMA database_list").Scan(&seq, &name, &file); err != nil {
		return err
	}
	if file == "" {
		return errors.New("the database is in memory or temporary, so IDs would repeat after a restart: use a file")
	}
	if err := conn.QueryRowContext(ctx, "PRAGMA main.journal_mode").Scan(&journal); err != nil {
		return err
	}
	if journal == "off" || journal == "memory" {
		return fmt.Errorf("the database has journal_mode=%s, so a crash could destroy it: use WAL or DELETE", journal)
	}
	return nil
}

// verifySQLite reads the whole table, since a damaged page can make a record
// look absent, and an absent record would be started afresh.
func verifySQLite(ctx context.Context, conn *sql.Conn, table string, intact bool) error {
	query, verdict := "PRAGMA quick_check("+table+")", ""
	if intact {
		query = "SELECT coalesce((SELECT 'ok' FROM " + table + " LIMIT 1), 'ok')"
	}
	if err := conn.QueryRowContext(ctx, query).Scan(&verdict); err != nil {
		if strings.Contains(err.Error(), "no such table") {
			return ErrNoTable
		}
		return err
	}
	if verdict != "ok" {
		return fmt.Errorf("%w (%.120s)", ErrDamaged, strings.Join(strings.Fields(verdict), " "))
	}
	return nil
}

// sqliteLocked knows SQLITE_BUSY and SQLITE_PROTOCOL by SQLite's own words for
// them, because each driver has its own error type.
func sqliteLocked(err error) bool {
	text := err.Error()
	return strings.Contains(text, "database is locked") || strings.Contains(text, "locking protocol")
}
