package sqlstore

import (
	"context"
	"database/sql"
	"fmt"
	"strings"
	"time"

	"github.com/firnid/firn"
)

// What a PostgreSQL server shows to any role. A compatible server may refuse each.
const (
	// pgTimeline changes with every promotion and point-in-time recovery.
	// pg_control_checkpoint would show the old one until the next checkpoint.
	pgTimeline = `CASE WHEN NOT pg_is_in_recovery() THEN left(pg_walfile_name(pg_current_wal_lsn()), 8) END`

	// pgCluster is drawn by initdb, and inherited by standbys.
	pgCluster = `(SELECT max(system_identifier) FROM pg_control_system())`

	// pgReplicas leaves out base backups and logical subscribers, which are never promoted.
	pgReplicas = `EXISTS (SELECT FROM pg_catalog.pg_replication_slots WHERE slot_type = 'physical' AND NOT temporary)
		OR EXISTS (SELECT FROM pg_catalog.pg_stat_replication WHERE application_name <> 'pg_basebackup'
			AND NOT EXISTS (SELECT FROM pg_catalog.pg_replication_slots WHERE slot_type = 'logical' AND active_pid = pid))`
)

// pgDatabase tells a database from a copy that CREATE DATABASE made of it.
const pgDatabase = `(SELECT oid FROM pg_catalog.pg_database WHERE datname = current_database())`

// pgAnchor names a row that is written once, so that its xmin changes only when
// the table is loaded again. The name sorts above every range that List asks for.
const pgAnchor = `E'\x7fhistory'`

// A postgresHistory holds the SQL expressions for a table's history.
type postgresHistory struct {
	table                  string // quoted
	server, data, replicas string
}

// adaptPostgres builds d's history from what the server shows.
func adaptPostgres(ctx context.Context, conn *sql.Conn, d *dialect) error {
	timeline, cluster, replicas := pgTimeline, pgCluster, pgReplicas
	for expression, otherwise := range map[*string]string{&timeline: "''", &cluster: "''", &replicas: "true"} {
		const notSupported, noPrivilege, noFunction, noTable, wrongState = "0A000", "42501", "42883", "42P01", "55000"
		_, err := conn.ExecContext(ctx, "SELECT "+*expression)
		if hasState(err, notSupported, noPrivilege, noFunction, noTable, wrongState) {
			*expression = otherwise
		} else if err != nil {
			return err
		}
	}
	t := d.table.quoted(`"`)
	h := postgresHistory{table: t, server: timeline, replicas: replicas,
		data: "concat(" + cluster + ", '/', " + pgDatabase + ", '/', (SELECT xmin FROM " + t + " WHERE name = " + pgAnchor + "))"}
	guard := func(first int) string { return fmt.Sprintf("%s = $%d AND %s = $%d", h.server, first, h.data, first+1) }
	d.history = h.read
	d.insertIf = "INSERT INTO " + t + " (name, value) SELECT $1::text, $2::bytea WHERE " + guard(3) + " ON CONFLICT (name) DO NOTHING" + commitDurably
	d.updateIf = "UPDATE " + t + " SET value = $1 WHERE name = $2 AND value = $3 AND " + guard(4) + commitDurably
	return nil
}

// read names the history, after writing the anchor if the table lacks it. A role
// that may only read goes without, as it reserves nothing.
func (p postgresHistory) read(ctx context.Context, conn *sql.Conn) (firn.History, error) {
	h, mayInsert, err := p.query(ctx, conn)
	if err != nil || !mayInsert || !strings.HasSuffix(h.Data, "/") {
		return h, err
	}
	_, err = conn.ExecContext(ctx, "INSERT INTO "+p.table+" (name, value) VALUES ("+pgAnchor+
		", 'firn sees a restore by this row: never change it') ON CONFLICT (name) DO NOTHING"+commitDurably)
	if err == nil {
		h, _, err = p.query(ctx, conn)
	}
	return h, err
}

func (p postgresHistory) query(ctx context.Context, conn *sql.Conn) (h firn.History, mayInsert bool, err error) {
	var server sql.NullString
	var replicas bool
	var micros int64
	err = conn.QueryRowContext(ctx, "SELECT "+p.server+", "+p.data+", "+p.replicas+
		", (extract(epoch FROM clock_timestamp()) * 1e6)::bigint, has_any_column_privilege($1::text, 'INSERT')", p.table).
		Scan(&server, &h.Data, &replicas, &micros, &mayInsert)
	if err == nil && !server.Valid { // A pooler has moved on to another server.
		err = errNotPrimary("it is a standby")
	}
	h.Server, h.Now, h.Failover = server.String, time.UnixMicro(micros), firn.NoReplica
	if h.Server == "" { // No failover would show, so a limit would protect nothing.
		h.Failover = firn.NoFailover
	} else if replicas {
		h.Failover = firn.LossyFailover
	}
	return h, mayInsert, err
}
