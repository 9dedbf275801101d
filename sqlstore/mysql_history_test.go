package sqlstore_test

import (
	"testing"

	"github.com/firnid/firn"
	"github.com/firnid/firn/internal/testkit"
	"github.com/firnid/firn/internal/testserver"
	"github.com/firnid/firn/sqlstore"
	"github.com/firnid/firn/storetest"
)

// plainMySQL is [plainPostgres] for MySQL and MariaDB.
func plainMySQL(t *testing.T, admin target) target {
	t.Helper()
	admin.exec(t, "CREATE USER plain@localhost", admin.ddl(t), "GRANT SELECT, INSERT, UPDATE ON firn_records TO plain@localhost",
		"INSERT INTO firn_records (name, value) VALUES ('a', 'v')")
	return admin.as("plain")
}

func TestMySQLHistory(t *testing.T) {
	t.Parallel()
	for _, kind := range []testserver.Kind{testserver.MySQL, testserver.OracleMySQL} {
		t.Run(string(kind), func(t *testing.T) {
			admin, server := start(t, kind, testserver.BinaryLog, "--sync-binlog=1", "--binlog-format=MIXED")
			at := plainMySQL(t, admin)
			store := at.open(t)
			shows(t, store, firn.LossyFailover)
			shows(t, at.lossless().open(t), firn.LosslessFailover)
			storetest.SameHistory(t, store, admin.with("time_zone='%2B09:00'&interpolateParams=true").open(t))
			admin.with("binlog_format='STATEMENT'").vouched().refused(t, "binlog_format=STATEMENT", "binlog_format=ROW")
			admin.with("sql_log_bin=0").vouched().refused(t, "sql_log_bin=OFF")

			event := func(name string, want change, do func() error) {
				t.Helper()
				undergoes(t, store, name, want, inPlace(t, store, do))
			}
			event("crash", change{}, server.Restart)
			event("upkeep", change{}, statements(server, "ANALYZE TABLE firn_records", "FLUSH TABLES", "SET GLOBAL time_zone = '-05:00'"))
			// The second reload comes as soon after the table's creation as can be.
			reload := testkit.Must(server.Dump())
			event("reload", change{data: true}, reload)
			event("reload-again", change{data: true}, reload)
			event("optimize", change{data: true}, statements(server, "OPTIMIZE TABLE firn_records"))
			if !historyOf(t, store).Rebuilds {
				t.Error("Rebuilds is false")
			}
			testMySQLReplica(t, admin, server)
		})
	}
}

func testMySQLReplica(t *testing.T, admin target, server *testserver.Server) {
	at := admin.as("plain")
	replica := testserver.ReplicaFor(t, server, "--sync-binlog=1")
	for _, query := range []string{"interpolateParams=true", "interpolateParams=false"} {
		store := at.with(query).open(t)
		required := firn.WithHistory(t.Context(), historyOf(t, store))
		testkit.Check(t, create(required, store, query))
		testkit.Check(t, store.CompareAndSwap(required, query, []byte("v"), []byte("w")))
	}
	testkit.Check(t, replica.CatchUp())

	// A replica accepts writes unless it is told not to, and its source never sees them.
	testkit.Check(t, statements(replica, "SET GLOBAL read_only = OFF")())
	at.via(replica.Addr).vouched().refused(t, "replicates", "primary")
	admin.via(replica.Addr).vouched().refused(t, "replicates", "primary")

	// MySQL's replica dates its table as the source did, and MariaDB's by its own file.
	undergoes(t, at.open(t), "promotion", change{server: true, data: server.Kind == testserver.MySQL}, func() *sqlstore.Store {
		testkit.Check(t, statements(replica, "STOP REPLICA")())
		admin.via(replica.Addr).open(t)
		at.via(replica.Addr).open(t)
		testkit.Check(t, replica.Promote())
		store := at.via(replica.Addr).open(t)
		holds(t, store, "interpolateParams=true", "w")
		holds(t, store, "interpolateParams=false", "w")
		return store
	})
}

func TestOracleMySQL(t *testing.T) {
	t.Parallel()
	admin, server := start(t, testserver.OracleMySQL, "--gtid-mode=ON", "--enforce-gtid-consistency", "--performance-schema=on", "--report-host=127.0.0.1")
	at := plainMySQL(t, admin)
	t.Run("Conformance", admin.conforms)

	t.Run("NamedChannel", func(t *testing.T) {
		// It is never started.
		admin.exec(t, "CHANGE REPLICATION SOURCE TO SOURCE_HOST = '127.0.0.1' FOR CHANNEL 'named'")
		defer admin.exec(t, "RESET REPLICA ALL")
		at.refused(t, "named replication channel", "REPLICATION CLIENT")
		admin.exec(t, "CREATE USER told@localhost", "GRANT SELECT ON firn_records TO told@localhost", "GRANT REPLICATION CLIENT ON *.* TO told@localhost")
		at.as("told").open(t)
	})
	t.Run("GroupReplication", func(t *testing.T) {
		// The group talks through the server's own port, so nothing else listens.
		admin.exec(t, "INSTALL PLUGIN group_replication SONAME 'group_replication.so'",
			"SET GLOBAL group_replication_group_name = UUID(), GLOBAL group_replication_bootstrap_group = ON,"+
				" GLOBAL group_replication_communication_stack = 'MYSQL', GLOBAL group_replication_local_address = '"+server.Addr+"'",
			"CHANGE REPLICATION SOURCE TO SOURCE_USER = 'root' FOR CHANNEL 'group_replication_recovery'", "START GROUP_REPLICATION")
		testkit.Until(t, "the member is the primary", func() bool { return testkit.Must(server.Exec("SELECT @@read_only")) == "0" })
		for _, at := range []target{at, admin} {
			store := at.open(t)
			testkit.Check(t, create(firn.WithHistory(t.Context(), historyOf(t, store)), store, at.user))
		}
	})
}
