package testserver

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"os"
	"slices"
	"strings"
	"testing"
)

// BinaryLog is the setting that MariaDB needs in order to have a replica. With it,
// firn also wants --sync-binlog=1.
const BinaryLog = "--log-bin=binlog"

// SentinelName is the name under which a Sentinel knows its primary.
const SentinelName = "firn"

// ReplicaFor is [Server.StartReplica] for a test, as [For] is [Start].
func ReplicaFor(tb testing.TB, primary *Server, settings ...string) *Server {
	tb.Helper()
	replica, err := primary.StartReplica(settings...)
	Require(tb, err)
	tb.Cleanup(replica.Remove)
	return replica
}

// StartReplica starts a read-only, asynchronous replica of a PostgreSQL, Redis or
// either MySQL, and waits until it has caught up. Call Remove when done.
func (s *Server) StartReplica(settings ...string) (*Server, error) {
	replica, err := prepare(s.Kind, settings)
	if err != nil {
		return nil, err
	}
	if err := replica.follow(s); err != nil {
		replica.Remove()
		return nil, err
	}
	return replica, nil
}

func (s *Server) follow(primary *Server) (err error) {
	s.primary = primary
	if s.link, err = NewProxy(primary.Addr); err != nil {
		return err
	}
	host, port, _ := net.SplitHostPort(s.link.Addr)
	var statements []string
	switch s.Kind {
	case Postgres:
		err = cmp.Or(os.RemoveAll(s.dataDir()),
			s.run(s.tool("pg_basebackup", "-NR", "-c", "fast", "-d", Postgres.URL(s.link.Addr), "-D", s.dataDir())...))
		s.command = append(s.command, "-c", "wal_retrieve_retry_interval=200ms")
	case MySQL:
		statements = []string{fmt.Sprintf("CHANGE MASTER TO MASTER_HOST='%s', MASTER_PORT=%s, MASTER_USER='root', MASTER_CONNECT_RETRY=1", host, port), "START REPLICA"}
	case OracleMySQL:
		statements = []string{fmt.Sprintf("CHANGE REPLICATION SOURCE TO SOURCE_HOST='%s', SOURCE_PORT=%s, SOURCE_USER='root', SOURCE_CONNECT_RETRY=1", host, port), "START REPLICA"}
	case Redis:
		s.command = append(s.command, "--replicaof "+host+" "+port)
	default:
		return fmt.Errorf("%s has no replicas", s.Kind)
	}
	if s.Kind == MySQL || s.Kind == OracleMySQL {
		_, id, _ := net.SplitHostPort(s.Addr)
		s.command = append(s.command, "--server-id="+id, BinaryLog, "--sync-binlog=1", "--log-slave-updates", "--read-only")
	}
	if err == nil {
		err = s.Restart()
	}
	if err == nil {
		err = s.execAll(statements...)
	}
	if err != nil {
		return err
	}
	return s.CatchUp()
}

// Lag makes a replica receive nothing more until [Server.CatchUp]. Its
// connection stays open, so for a minute the primary still counts it.
func (s *Server) Lag() { s.link.Set(Blackhole) }

// CatchUp ends a lag, and waits until the replica has all that its primary has now.
func (s *Server) CatchUp() error {
	s.link.Set(None)
	if s.Kind == Redis {
		// This key travels behind the earlier writes, in a database that nothing else uses.
		mark := rand.Text()
		if err := s.primary.awaitAnswer("-n 15 SET caught-up "+mark, "OK"); err != nil {
			return err
		}
		return s.awaitAnswer("-n 15 GET caught-up", mark)
	}
	position, err := s.primary.Exec(map[Kind]string{
		Postgres:    "SELECT pg_current_wal_flush_lsn()",
		MySQL:       "SHOW BINLOG STATUS",
		OracleMySQL: "SHOW BINARY LOG STATUS",
	}[s.Kind])
	at := strings.Fields(position)
	switch {
	case err != nil:
		return err
	case len(at) == 0:
		return fmt.Errorf("the primary has no binary log: start it with %s", BinaryLog)
	case s.Kind == Postgres:
		return s.awaitAnswer("SELECT pg_last_wal_replay_lsn() >= '"+at[0]+"' AND status = 'streaming' FROM pg_stat_wal_receiver", "t")
	default:
		return s.awaitAnswer(fmt.Sprintf("SELECT MASTER_POS_WAIT('%s', %s, 1) >= 0", at[0], at[1]), "1")
	}
}

// MakeSynchronous makes a PostgreSQL standby's primary wait for it at each commit.
func (s *Server) MakeSynchronous() error {
	if err := s.primary.execAll("ALTER SYSTEM SET synchronous_standby_names = '*'", "SELECT pg_reload_conf()"); err != nil {
		return err
	}
	return s.primary.awaitAnswer("SELECT count(*) > 0 FROM pg_stat_replication WHERE sync_state = 'sync'", "t")
}

// Promote makes a replica a primary, without what it has not received. The old
// primary goes on until it is killed.
func (s *Server) Promote() error {
	s.link.Close()
	s.command = slices.DeleteFunc(s.command, func(arg string) bool { return arg == "--read-only" || strings.HasPrefix(arg, "--replicaof") })
	switch s.Kind {
	case Postgres:
		return s.awaitAnswer("SELECT pg_promote()", "t")
	case Redis:
		// A new replica is still writing its first append-only file, and until then keeps nothing.
		return errors.Join(s.execAll("REPLICAOF NO ONE"), s.awaitAnswer("INFO persistence", "aof_rewrite_in_progress:0\r\naof_rewrite_scheduled:0"))
	default:
		return s.execAll("STOP REPLICA", "RESET REPLICA ALL", "SET GLOBAL read_only = OFF")
	}
}

// StartSentinel starts a Sentinel that watches a Redis primary as [SentinelName],
// and waits until it knows a replica. It promotes one, unaided, a few seconds
// after the primary is killed. Start the replicas first, and call Remove when done.
func (s *Server) StartSentinel() (*Server, error) {
	host, port, _ := net.SplitHostPort(s.Addr)
	watcher, err := Start(sentinel,
		"sentinel monitor "+SentinelName+" "+host+" "+port+" 1",
		"sentinel down-after-milliseconds "+SentinelName+" 2000",
		// After this long it would point the replicas past the proxies that make them lag.
		"sentinel failover-timeout "+SentinelName+" 3600000")
	if err != nil {
		return nil, err
	}
	if err := watcher.awaitAnswer("SENTINEL REPLICAS "+SentinelName, "master-link-status\nok"); err != nil {
		watcher.Remove()
		return nil, err
	}
	return watcher, nil
}

// AwaitPromotion waits until a Sentinel names the replica as the primary.
func (s *Server) AwaitPromotion(replica *Server) error {
	return s.awaitAnswer("SENTINEL GET-MASTER-ADDR-BY-NAME "+SentinelName, strings.Replace(replica.Addr, ":", "\n", 1))
}

// StartPostgresStandby is [Server.StartReplica] without settings.
func (s *Server) StartPostgresStandby() (*Server, error) { return s.StartReplica() }
