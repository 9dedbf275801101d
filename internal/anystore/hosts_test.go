package anystore

import (
	"fmt"
	"os/exec"
	"strings"
	"testing"

	"github.com/redis/go-redis/v9"

	"github.com/firnid/firn/internal/testkit"
	"github.com/firnid/firn/internal/testserver"
)

const independent = "not one cluster"

func TestPostgresHosts(t *testing.T) {
	t.Parallel()
	const kind = testserver.Postgres
	primary, stranger, down := testserver.For(t, kind), testserver.For(t, kind), testserver.FreeAddr()
	refused(t, kind.URL(primary.Addr, stranger.Addr), independent)
	refused(t, kind.URL(down, primary.Addr), "not every host answers")
	write(t, opens(t, primary.URL()))
	reads(t, opens(t, kind.URL(down, primary.Addr)), "value")

	// A stranger that comes up later is not used, even with a table of its own.
	opens(t, stranger.URL())
	proxy := testkit.Must(testserver.NewProxy(primary.Addr))
	defer proxy.Close()
	stranger.Kill()
	store := opens(t, kind.URL(proxy.Addr, stranger.Addr))
	testserver.Require(t, stranger.Restart())
	proxy.Set(testserver.Refuse)
	testkit.Eventually(t, func() error {
		if _, err := store.Get(t.Context(), "key"); err == nil {
			t.Fatal("read from the stranger")
		} else if !strings.Contains(err.Error(), independent) {
			return err
		}
		return nil
	})

	standby := testkit.Must(primary.StartPostgresStandby())
	defer standby.Remove()
	refused(t, standby.URL(), "read only")
	testserver.Require(t, opens(t, kind.URL(standby.Addr, primary.Addr)).CompareAndSwap(t.Context(), "key", []byte("value"), []byte("next")))
	execSQL(t, "pgx", standby.URL(), "SELECT pg_promote()")
	refused(t, kind.URL(standby.Addr, primary.Addr), independent)
}

func TestEtcdHosts(t *testing.T) {
	t.Parallel()
	const kind = testserver.Etcd
	members, err := testserver.StartEtcdCluster(3)
	testserver.Require(t, err)
	for _, member := range members {
		defer member.Remove()
	}
	stranger := testserver.For(t, kind)
	location := kind.URL(members[0].Addr, members[1].Addr, members[2].Addr)
	write(t, opens(t, location))
	refused(t, kind.URL(members[0].Addr, stranger.Addr), independent)
	members[0].Kill()
	refused(t, kind.URL(members[0].Addr, stranger.Addr), independent)
	readsSoon(t, location)
}

// readsSoon allows for an election.
func readsSoon(t *testing.T, location string) {
	t.Helper()
	testkit.Eventually(t, func() error {
		store, err := Open(t.Context(), location)
		if err != nil {
			return err
		}
		defer store.Close()
		value, err := store.Get(t.Context(), "key")
		if err == nil && string(value) != "value" {
			t.Errorf("read %q", value)
		}
		return err
	})
}

func TestZooKeeperHosts(t *testing.T) {
	t.Parallel()
	const kind = testserver.ZooKeeper
	down := testserver.FreeAddr()
	members, err := testserver.StartZooKeeperEnsemble(2)
	testserver.Require(t, err)
	for _, member := range members {
		defer member.Remove()
	}
	write(t, opens(t, members[0].URL()))
	reads(t, opens(t, kind.URL(down, members[0].Addr, members[1].Addr)), "value")
	refused(t, kind.URL(down, testserver.For(t, kind).Addr), independent)
}

func TestRedisHosts(t *testing.T) {
	t.Parallel()
	const kind = testserver.Redis
	down, master := testserver.FreeAddr(), testserver.For(t, kind, "--requirepass", "inner")
	write(t, opens(t, "redis://:inner@"+master.Addr))
	refused(t, "redis://:inner@"+master.Addr+"?cluster=true", "cluster support disabled")

	sentinel := testserver.FreeAddr()
	config := makeCertificates(t).write(t, "sentinel.conf", fmt.Appendf(nil,
		"bind 127.0.0.1\nport %s\nrequirepass outer\nsentinel monitor main 127.0.0.1 %s 1\nsentinel auth-pass main inner\n", port(sentinel), port(master.Addr)))
	process := exec.Command(testkit.Must(testserver.FindServer("redis-server", "redis-server", "valkey-server")), config, "--sentinel")
	testserver.Require(t, process.Start())
	defer func() { _, _ = process.Process.Kill(), process.Wait() }()
	readsSoon(t, "redis://:outer@"+down+","+sentinel+"?master_name=main&password=inner&assume_durable=true")

	refused(t, "redis://:outer@"+sentinel+"?master_name=main&password=inner", "min-replicas-to-write 1")

	node := testserver.For(t, kind, "--cluster-enabled", "yes", "--cluster-port", port(testserver.FreeAddr()), "--cluster-announce-ip", "127.0.0.1")
	admin := redis.NewClient(&redis.Options{Addr: node.Addr})
	defer admin.Close()
	testkit.Must(admin.Do(t.Context(), "CLUSTER", "ADDSLOTSRANGE", 0, 16383).Result())
	testkit.Eventually(t, func() error { return admin.Exists(t.Context(), "key").Err() })
	location := kind.URL(down, node.Addr) + "?cluster=true"
	write(t, opens(t, location))
	reads(t, opens(t, location), "value")
}
