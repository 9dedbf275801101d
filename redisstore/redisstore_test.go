package redisstore

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/redis/go-redis/v9"

	"github.com/firnid/firn"
	"github.com/firnid/firn/internal/netstore/netstoretest"
	"github.com/firnid/firn/internal/testserver"
	"github.com/firnid/firn/storetest"
)

func connect(t *testing.T, opts redis.Options) *redis.Client {
	client := redis.NewClient(&opts)
	t.Cleanup(func() { client.Close() })
	return client
}

func opener(opts redis.Options) netstoretest.Opener {
	return func(t *testing.T, addr, prefix string) (firn.Store, error) {
		opts.Addr = addr
		return Open(t.Context(), connect(t, opts), Options{Prefix: prefix})
	}
}

func start(t *testing.T, settings ...string) (*testserver.Server, *redis.Client) {
	server := testserver.For(t, testserver.Redis, settings...)
	return server, connect(t, redis.Options{Addr: server.Addr})
}

func mustOpen(t *testing.T, client redis.UniversalClient, opts Options) *Store {
	t.Helper()
	store, err := Open(t.Context(), client, opts)
	testserver.Require(t, err)
	return store
}

// needsVouching checks that Open refuses with the words, unless AssumeDurable is set.
func needsVouching(t *testing.T, client redis.UniversalClient, words ...string) {
	t.Helper()
	_, err := Open(t.Context(), client, Options{})
	netstoretest.Refused(t, err, append(words, "AssumeDurable", "assume_durable=true")...)
	store := mustOpen(t, client, Options{AssumeDurable: true, Prefix: rand.Text()})
	testserver.Require(t, store.CompareAndSwap(t.Context(), "a", nil, []byte("one")))
	netstoretest.Holds(t, store, "a", "one")
}

// needsBound checks that Open refuses a primary with a replica, unless the user answers for it.
func needsBound(t *testing.T, client redis.UniversalClient) {
	t.Helper()
	_, err := Open(t.Context(), client, Options{})
	netstoretest.Refused(t, err, `"min-replicas-to-write 1"`, `"min-replicas-max-lag 10"`, "lossless_failover=true")
	for opts, want := range map[Options]firn.Failover{{AssumeDurable: true}: firn.LossyFailover, {LosslessFailover: true}: firn.LosslessFailover} {
		opts.Prefix = rand.Text()
		netstoretest.Eventually(t, func(ctx context.Context) error {
			if h, err := mustOpen(t, client, opts).History(ctx); err != nil || h.Failover != want {
				return errors.Join(err, fmt.Errorf("with %+v the history is %+v", opts, h))
			}
			return nil
		})
	}
}

func awaitInfo(t *testing.T, client *redis.Client, text string) {
	t.Helper()
	netstoretest.Eventually(t, func(ctx context.Context) error {
		if !strings.Contains(client.Info(ctx).Val()+client.ClusterInfo(ctx).Val(), text) {
			return fmt.Errorf("the server does not show %s", text)
		}
		return nil
	})
}

func TestStore(t *testing.T) {
	t.Parallel()
	netstoretest.Run(t, testserver.For(t, testserver.Redis), opener(redis.Options{}))
}

func TestClientOptions(t *testing.T) {
	t.Parallel()
	server := testserver.For(t, testserver.Redis)
	for name, opts := range map[string]redis.Options{
		"eager retries": {MaxRetries: 10, MinRetryBackoff: -1, Protocol: 2, DB: 3},
		"no time-outs":  {ReadTimeout: -1, WriteTimeout: -1},
		"no deadlines":  {ReadTimeout: -2, WriteTimeout: -2},
		"contexts":      {ContextTimeoutEnabled: true, MaxRetries: -1},
	} {
		t.Run(name, func(t *testing.T) { netstoretest.Faults(t, server, opener(opts)) })
	}
}

func TestSilentConnectionIsFreed(t *testing.T) {
	t.Parallel()
	proxy := netstoretest.Proxy(t, testserver.For(t, testserver.Redis).Addr)
	store := mustOpen(t, connect(t, redis.Options{Addr: proxy.Addr, ReadTimeout: -1}), Options{})
	proxy.Set(testserver.Blackhole)
	ctx, cancel := context.WithTimeout(t.Context(), 3*socketTimeout)
	defer cancel()
	netstoretest.Refused(t, store.CompareAndSwap(ctx, "a", nil, []byte("one")), "i/o timeout")
}

func TestUnsafeSettings(t *testing.T) {
	const noConfig = " --rename-command CONFIG hidden"
	for settings, want := range map[string]string{
		"--appendonly no --appendfsync everysec":    `"appendonly yes" and "appendfsync always"`,
		"--appendfsync everysec":                    "appendfsync always",
		"--appendfsync no":                          "appendfsync always",
		"--no-appendfsync-on-rewrite yes":           "no-appendfsync-on-rewrite no",
		"--maxmemory-policy allkeys-lru":            "maxmemory-policy noeviction",
		"--appendonly no" + noConfig:                "appendonly yes",
		"--maxmemory-policy allkeys-lfu" + noConfig: "maxmemory-policy noeviction",
	} {
		t.Run(settings, func(t *testing.T) {
			_, client := start(t, strings.Fields(settings)...)
			for _, vouch := range []bool{false, true} {
				_, err := Open(t.Context(), client, Options{AssumeDurable: vouch})
				netstoretest.Refused(t, err, want)
			}
		})
	}
}

func TestUnreadableSettings(t *testing.T) {
	_, client := start(t, "--rename-command", "CONFIG", "hidden")
	needsVouching(t, client, "unknown command", "CONFIG GET")
}

func TestPermissions(t *testing.T) {
	server, admin := start(t, "--maxmemory-policy", "volatile-lru")
	user := func(rules string) redis.Options {
		name := rand.Text()
		testserver.Require(t, admin.ACLSetUser(t.Context(), name, strings.Fields("on >pw +eval +hget +hmget +hset +zadd +zrangebylex "+rules)...).Err())
		return redis.Options{Addr: server.Addr, Username: name, Password: "pw"}
	}
	documented := user("~{firn}:* +info +config|get")
	store := mustOpen(t, connect(t, documented), Options{})
	testserver.Require(t, store.CompareAndSwap(t.Context(), "a", nil, []byte("one")))
	if got, err := store.List(t.Context(), ""); len(got) != 1 {
		t.Errorf("List = %q, %v", got, err)
	}
	if h := netstoretest.Record(t, store); h.Now.IsZero() {
		t.Errorf("the history has no time: %+v", h)
	}
	netstoretest.Record(t, mustOpen(t, connect(t, user("~*")), Options{AssumeDurable: true}))
	needsVouching(t, connect(t, user("~* +info")), "NOPERM")
	needsVouching(t, connect(t, user("~*")), "NOPERM")

	documented.Password = "wrong"
	_, err := Open(t.Context(), connect(t, documented), Options{})
	if netstoretest.Refused(t, err, "WRONGPASS"); strings.Contains(err.Error(), "AssumeDurable") {
		t.Errorf("a wrong password is no reason to vouch: %v", err)
	}
}

func TestPermissionAdvice(t *testing.T) {
	_, bus, _ := net.SplitHostPort(testserver.FreeAddr())
	node, clusterAdmin := start(t, "--cluster-enabled", "yes", "--cluster-port", bus, "--cluster-announce-ip", "127.0.0.1")
	testserver.Require(t, clusterAdmin.ClusterAddSlotsRange(t.Context(), 0, 16383).Err())
	awaitInfo(t, clusterAdmin, "cluster_state:ok")
	server, admin := start(t)
	for _, c := range []struct {
		rule  string
		admin *redis.Client
		opts  redis.UniversalOptions
	}{
		{"+client|setname", admin, redis.UniversalOptions{Addrs: []string{server.Addr}, ClientName: "ids"}},
		{"+select", admin, redis.UniversalOptions{Addrs: []string{server.Addr}, DB: 2}},
		{"+cluster|slots", clusterAdmin, redis.UniversalOptions{Addrs: []string{node.Addr}, IsClusterMode: true}},
	} {
		c.opts.Username, c.opts.Password = rand.Text(), "pw"
		open := func(rules string) (*Store, error) {
			testserver.Require(t, c.admin.ACLSetUser(t.Context(), c.opts.Username, strings.Fields(rules)...).Err())
			client := redis.NewUniversalClient(&c.opts)
			t.Cleanup(func() { client.Close() })
			return Open(t.Context(), client, Options{})
		}
		_, err := open("on >pw ~{firn}:* " + rules)
		if netstoretest.Refused(t, err, "~{firn}:* +eval", c.rule); strings.Contains(fmt.Sprint(err), "AssumeDurable") {
			t.Errorf("vouching would not help: %v", err)
		}
		store, err := open(c.rule)
		testserver.Require(t, err)
		testserver.Require(t, store.CompareAndSwap(t.Context(), "a", nil, []byte("one")))
	}
}

// asMemoryDB makes INFO name the system as MemoryDB does.
type asMemoryDB struct{}

func (asMemoryDB) DialHook(next redis.DialHook) redis.DialHook          { return next }
func (asMemoryDB) ProcessHook(next redis.ProcessHook) redis.ProcessHook { return next }
func (asMemoryDB) ProcessPipelineHook(next redis.ProcessPipelineHook) redis.ProcessPipelineHook {
	return func(ctx context.Context, cmds []redis.Cmder) error {
		err := next(ctx, cmds)
		if info, ok := cmds[0].(*redis.InfoCmd); ok && info.Err() == nil {
			info.Val()["Server"]["os"] = "Amazon MemoryDB"
		}
		return err
	}
}

func TestMemoryDB(t *testing.T) {
	_, client := start(t, "--appendonly", "no", "--rename-command", "CONFIG", "hidden")
	client.AddHook(asMemoryDB{})
	needsVouching(t, client, "MemoryDB")
}

func TestSettingsChange(t *testing.T) {
	_, client := start(t, "--appendonly", "no", "--appendfsync", "everysec", "--rdb-key-save-delay", "500000")
	ctx := t.Context()
	testserver.Require(t, errors.Join(client.Set(ctx, "slow", "to save", 0).Err(),
		client.ConfigSet(ctx, "appendfsync", "always").Err(), client.ConfigSet(ctx, "appendonly", "yes").Err()))
	_, err := Open(ctx, client, Options{})
	netstoretest.Refused(t, err, "first append-only file")
	awaitInfo(t, client, "aof_rewrite_in_progress:0")
	store := mustOpen(t, client, Options{})

	testserver.Require(t, client.ConfigSet(ctx, "appendonly", "no").Err())
	netstoretest.Refused(t, store.CompareAndSwap(ctx, "a", nil, []byte("one")), "appendonly yes")

	// Only appendfsync, which INFO does not show, is undone by this restart.
	server, client := start(t, "--appendfsync", "everysec")
	testserver.Require(t, client.ConfigSet(ctx, "appendfsync", "always").Err())
	store = mustOpen(t, client, Options{})
	testserver.Require(t, server.Restart())
	netstoretest.Refused(t, store.CompareAndSwap(ctx, "a", nil, []byte("one")), "appendfsync always")
	testserver.Require(t, client.ConfigSet(ctx, "appendfsync", "always").Err())
	testserver.Require(t, store.CompareAndSwap(ctx, "a", nil, []byte("two")))
}

func TestReplicas(t *testing.T) {
	t.Parallel()
	server, primary := start(t, "--repl-diskless-sync-delay", "0")
	_, replica := start(t)
	demoted := mustOpen(t, replica, Options{})
	host, port, _ := net.SplitHostPort(server.Addr)
	testserver.Require(t, replica.Do(t.Context(), "replicaof", host, port).Err())
	awaitInfo(t, replica, "master_link_status:up")

	_, err := demoted.Get(t.Context(), "a")
	netstoretest.Refused(t, err, "is a replica")
	_, err = Open(t.Context(), replica, Options{AssumeDurable: true})
	netstoretest.Refused(t, err, "is a replica")
	needsBound(t, primary)
}

func TestCluster(t *testing.T) {
	t.Parallel()
	node := func() *redis.Client {
		_, bus, _ := net.SplitHostPort(testserver.FreeAddr())
		_, client := start(t, "--cluster-enabled", "yes", "--cluster-port", bus, "--cluster-announce-ip", "127.0.0.1", "--repl-diskless-sync-delay", "0")
		return client
	}
	ctx, primary, replica := t.Context(), node(), node()
	testserver.Require(t, primary.ClusterAddSlotsRange(ctx, 0, 16383).Err())
	awaitInfo(t, primary, "cluster_state:ok")
	client := redis.NewClusterClient(&redis.ClusterOptions{Addrs: []string{primary.Options().Addr}, ReadOnly: true, RouteRandomly: true})
	defer client.Close()
	storetest.Run(t, func(t *testing.T) firn.Store { return mustOpen(t, client, Options{Prefix: rand.Text()}) })

	host, port, _ := net.SplitHostPort(primary.Options().Addr)
	bus := primary.ConfigGet(ctx, "cluster-port").Val()["cluster-port"]
	testserver.Require(t, replica.Do(ctx, "cluster", "meet", host, port, bus).Err())
	netstoretest.Eventually(t, func(ctx context.Context) error {
		return replica.ClusterReplicate(ctx, primary.ClusterMyID(ctx).Val()).Err()
	})
	awaitInfo(t, replica, "master_link_status:up")
	needsBound(t, client)

	store := mustOpen(t, client, Options{AssumeDurable: true})
	testserver.Require(t, store.CompareAndSwap(ctx, "a", nil, []byte("one")))
	before := netstoretest.Record(t, store)
	awaitInfo(t, replica, fmt.Sprintf("db0:keys=%d,", primary.DBSize(ctx).Val()))
	netstoretest.Eventually(t, func(ctx context.Context) error {
		if known := primary.ClusterNodes(ctx).Val(); !strings.Contains(known, "slave") {
			return fmt.Errorf("the primary knows of no replica: %s", known)
		}
		return replica.Do(ctx, "cluster", "failover", "takeover").Err()
	})
	awaitInfo(t, primary, "role:slave")
	netstoretest.Holds(t, store, "a", "one")
	netstoretest.Changed(t, store, before)
}

func TestFailoverClients(t *testing.T) {
	server, _ := start(t)
	ring := redis.NewRing(&redis.RingOptions{Addrs: map[string]string{"one": server.Addr}})
	defer ring.Close()
	_, err := Open(t.Context(), ring, Options{AssumeDurable: true})
	netstoretest.Refused(t, err, "*redis.Ring")

	opts := &redis.FailoverOptions{MasterName: "firn", SentinelAddrs: []string{startSentinel(t, server.Addr)}}
	for _, client := range []redis.UniversalClient{redis.NewFailoverClient(opts), redis.NewFailoverClusterClient(opts)} {
		needsBound(t, client)
		client.Close()
	}
}

func startSentinel(t *testing.T, primary string) string {
	program, err := testserver.FindServer("redis-server", "redis-server", "valkey-server")
	testserver.Require(t, err)
	addr, config := testserver.FreeAddr(), filepath.Join(t.TempDir(), "sentinel.conf")
	lines := fmt.Sprintf("bind %s\nsentinel monitor firn %s 1\n", strings.Replace(addr, ":", "\nport ", 1), strings.Replace(primary, ":", " ", 1))
	testserver.Require(t, os.WriteFile(config, []byte(lines), 0o600))
	cmd := exec.CommandContext(t.Context(), program, config, "--sentinel")
	testserver.Require(t, cmd.Start())
	t.Cleanup(func() { _ = cmd.Wait() }) // it ends by being killed
	awaitInfo(t, connect(t, redis.Options{Addr: addr}), "sentinel_masters:1")
	return addr
}
