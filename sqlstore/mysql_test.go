package sqlstore_test

import (
	"strings"
	"testing"

	"github.com/firnid/firn"
	"github.com/firnid/firn/internal/testkit"
	"github.com/firnid/firn/internal/testserver"
	"github.com/firnid/firn/sqlstore"
)

func TestMySQL(t *testing.T) {
	t.Parallel()
	at, _ := start(t, testserver.MySQL, "--default-storage-engine=MyISAM")
	const strict = "autocommit=0&clientFoundRows=true&interpolateParams=true&tx_isolation='SERIALIZABLE'" +
		"&sql_mode='ANSI,NO_BACKSLASH_ESCAPES,NO_TABLE_OPTIONS'&completion_type='CHAIN'&sql_select_limit=5"
	testServer(t, at, strict)
	t.Run("StrictConformance", at.with(strict).conforms)

	t.Run("NoBinaryLog", func(t *testing.T) { shows(t, at.fresh().with("binlog_format='STATEMENT'").open(t), firn.NoReplica) })
	t.Run("OpenTransactionInPool", func(t *testing.T) {
		at := at.fresh()
		other, db := at.open(t), at.pool(t)
		_, err := db.Exec("BEGIN")
		testkit.Check(t, err)
		testkit.Check(t, create(t.Context(), at.openIn(t, db), "a"))
		holds(t, other, "a", "v")
	})
	t.Run("UserWhoCannotCreate", func(t *testing.T) {
		at := at.fresh()
		at.exec(t, "CREATE DATABASE app", "CREATE USER plain@localhost, nosy@localhost", "GRANT SELECT ON app.* TO nosy@localhost")
		at.database = "app"
		at.as("nosy").refused(t, "no such table", "denied", at.ddl(t))
		at.exec(t, "CREATE TABLE other (x INT)", "GRANT SELECT ON other TO plain@localhost")
		at.as("plain").refused(t, "grant the user", at.ddl(t))
		at.exec(t, at.ddl(t), "GRANT SELECT, INSERT, UPDATE ON TABLE_NAME TO plain@localhost")
		store := at.as("plain").open(t)
		testkit.Check(t, create(t.Context(), store, "a"))
		testkit.Check(t, store.CompareAndSwap(t.Context(), "a", []byte("v"), []byte("w")))

		at.database, at.opts.Table = "test", "app."+at.opts.Table
		holds(t, at.open(t), "a", "w")
	})
	t.Run("UnsafeTables", func(t *testing.T) {
		for change, want := range map[string]string{
			"ENGINE=MyISAM":            "ENGINE=InnoDB",
			"ENGINE=Aria":              "ENGINE=InnoDB",
			"DROP PRIMARY KEY":         "sqlstore.DDL",
			"MODIFY name VARCHAR(200)": "sqlstore.DDL",
			"MODIFY value TEXT":        "sqlstore.DDL",
		} {
			at := at.fresh().vouched()
			at.exec(t, at.ddl(t), "ALTER TABLE TABLE_NAME "+change)
			at.refused(t, want)
		}
		at := at.fresh()
		db := at.pool(t)
		_, err := db.Exec(strings.Replace(at.ddl(t), "TABLE", "TEMPORARY TABLE", 1))
		testkit.Check(t, err)
		_, err = sqlstore.Open(t.Context(), db, at.dialect, at.opts)
		mentions(t, err, "temporary")
	})
}

func TestMySQLSettings(t *testing.T) {
	t.Parallel()
	at, server := start(t, testserver.MySQL, "--log-bin=binlog", "--sync-binlog=1", "--server-id=2")
	set := func(setting string) { at.exec(t, "SET GLOBAL "+setting) }
	testKill(t, at.with("autocommit=0"), server)

	const flush = "innodb_flush_log_at_trx_commit"
	testRecheck(t, at, flush+"=1", func() { set(flush + "=2") }, func() { set(flush + "=1") })
	for unsafe, safe := range map[string]string{flush + "=0": flush + "=1", "sync_binlog=0": "sync_binlog=1", "sync_binlog=100": "sync_binlog=1"} {
		set(unsafe)
		at.vouched().refused(t, unsafe, safe)
		set(safe)
	}
	set("sync_binlog=0, GLOBAL " + flush + "=3")
	at.open(t)

	set("read_only=ON")
	at.vouched().refused(t, "read_only=ON", "primary")
	set("read_only=OFF")
}

func TestMySQLStartOptions(t *testing.T) {
	t.Parallel()
	t.Run("nosync", func(t *testing.T) {
		at, _ := start(t, testserver.MySQL, "--innodb-flush-method=nosync")
		at.vouched().refused(t, "innodb_flush_method=nosync")
	})
	t.Run("doublewrite", func(t *testing.T) {
		at, _ := start(t, testserver.MySQL, "--skip-innodb-doublewrite")
		at.refused(t, "innodb_doublewrite", "AssumeDurable", "assume_durable=true")
		at.vouched().open(t)
	})
	t.Run("innodb_read_only", func(t *testing.T) {
		at, _ := start(t, testserver.MySQL, "--innodb-read-only")
		at.vouched().refused(t, "innodb_read_only=ON")
	})
	t.Run("hidden", func(t *testing.T) {
		at, _ := start(t, testserver.MySQL, "--skip-innodb", "--default-storage-engine=Aria")
		at.refused(t, "does not show innodb_flush_log_at_trx_commit", "AssumeDurable", "assume_durable=true")
		at.vouched().refused(t, "Unknown storage engine")
	})
	t.Run("Galera", func(t *testing.T) {
		provider, err := testserver.Find("galera-4", "/usr/lib/galera/libgalera_smm.so")
		testserver.Require(t, err)
		at, _ := start(t, testserver.MySQL, "--wsrep-on", "--wsrep-provider="+provider, "--binlog-format=ROW",
			"--wsrep-cluster-address=gcomm://", "--wsrep-node-address=127.0.0.1",
			"--wsrep-provider-options=gcache.size=1M;gmcast.listen_addr=tcp://"+testserver.FreeAddr())
		at.vouched().refused(t, "Galera", "wsrep_on")
	})
}
