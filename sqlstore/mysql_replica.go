package sqlstore

import (
	"cmp"
	"context"
	"database/sql"
	"fmt"
	"slices"
	"strings"
)

// checkNotReplica refuses a MySQL server that replicates from another. Unlike
// MariaDB, it has no status variable that says so. The variables are the server's.
// Neither way of asking counts the channels of Group Replication.
func checkNotReplica(ctx context.Context, conn *sql.Conn, variables map[string][]byte) error {
	show, wait := "SHOW REPLICA STATUS", "SOURCE_POS_WAIT"
	if variables["replica_net_timeout"] == nil { // before 8.0.26
		show, wait = "SHOW SLAVE STATUS", "MASTER_POS_WAIT"
	}
	running, err := anyChannelRuns(ctx, conn, show)
	if fromServer(err) {
		// That needs a privilege, and waiting for a position that has long passed does
		// not. The wait gives NULL unless the server is applying a log of that name, so
		// try the name of its own log, and the usual ones.
		own := string(variables["log_bin_basename"])
		own = own[strings.LastIndexAny(own, `/\`)+1:]
		passed := func(log string) string { return wait + "(CONCAT(" + log + ", '.000000'), 0, 0.01)" }
		err = conn.QueryRowContext(ctx, "SELECT COALESCE("+passed("?")+", "+passed("'binlog'")+", "+passed("'mysql-bin'")+", "+
			passed("'mysql-bin-changelog'")+") IS NOT NULL", own).Scan(&running)
	}
	switch {
	case running:
		return errReplicates()
	case hasNumber(err, mysqlManyChannels):
		return fmt.Errorf("%w or, if this is it, grant the user REPLICATION CLIENT", errNotPrimary("it has a named replication channel"))
	case fromServer(err): // A compatible server may know neither.
		return nil
	}
	return err
}

func errReplicates() error { return errNotPrimary("it replicates from another server") }

// anyChannelRuns reads the result of SHOW REPLICA STATUS, whose columns vary.
func anyChannelRuns(ctx context.Context, conn *sql.Conn, show string) (running bool, err error) {
	rows, err := conn.QueryContext(ctx, show)
	if err != nil {
		return false, err
	}
	defer rows.Close()
	columns, err := rows.Columns()
	var applies sql.NullString
	into := slices.Repeat([]any{new(sql.NullString)}, len(columns))
	if i := slices.IndexFunc(columns, func(name string) bool { return strings.HasSuffix(name, "_SQL_Running") }); i >= 0 {
		into[i] = &applies
	}
	for err == nil && !running && rows.Next() {
		err = rows.Scan(into...)
		running = applies.String == "Yes"
	}
	return running, cmp.Or(err, rows.Err())
}

// fromServer reports whether the server refused a statement, and the connection still works.
func fromServer(err error) bool { return err != nil && strings.HasPrefix(err.Error(), "Error ") }
