package sqlstore

import (
	"context"
	"database/sql"
	"strconv"
	"time"

	"github.com/firnid/firn"
)

// mysqlServer is MySQL's server_uuid. MariaDB has none and skips the comment, and
// its server_id differs from that of any server that it replicates from.
//
// Reading a global variable also makes binlog_format=MIXED log a swap's rows. As a
// statement, the swap would find another history on a replica, and change nothing.
const mysqlServer = "CAST(COALESCE(/*!50700 @@global.server_uuid, */ @@global.server_id) AS BINARY)"

// mysqlCreated is the second in which a table was created, which loading a dump
// does again. It is not among the statistics that MySQL caches.
func mysqlCreated(table tableName) string {
	schema := "DATABASE()"
	if table.schema != "" {
		schema = "'" + table.schema + "'"
	}
	return "CAST(COALESCE((SELECT UNIX_TIMESTAMP(create_time) FROM information_schema.tables" +
		" WHERE table_schema = " + schema + " AND table_name = '" + table.name + "'), 0) AS BINARY)"
}

// mysqlHistory names a history only once the second of the table's creation is
// over. Until then, a table that replaced it could get the same name.
func mysqlHistory(ctx context.Context, conn *sql.Conn, table tableName) (firn.History, error) {
	// MariaDB takes the time from a file, whose clock is a few milliseconds behind.
	const second = 1050 * time.Millisecond
	for {
		h := firn.History{Rebuilds: true, Failover: firn.NoReplica}
		var created, micros int64
		var logged bool
		err := conn.QueryRowContext(ctx, "SELECT "+mysqlServer+", "+mysqlCreated(table)+
			", @@global.log_bin, CAST(UNIX_TIMESTAMP(NOW(6)) * 1000000 AS SIGNED)").Scan(&h.Server, &created, &logged, &micros)
		h.Data, h.Now = strconv.FormatInt(created, 10), time.UnixMicro(micros)
		if logged {
			h.Failover = firn.LossyFailover
		}
		age := h.Now.Sub(time.Unix(created, 0))
		if err != nil || age.Abs() >= second {
			return h, err
		}
		select {
		case <-time.After(second - age):
		case <-ctx.Done():
			return h, ctx.Err()
		}
	}
}
