// Package redisstore keeps firn's records in Redis or Valkey, over the caller's
// go-redis client.
//
// The server must be a primary with appendonly yes, appendfsync always,
// no-appendfsync-on-rewrite no, and no allkeys-* eviction. Its defaults are
// refused. The settings are read at [Open], and again when a call finds that the
// server has restarted, become a replica or turned appendonly off.
//
// Replication is asynchronous, so promoting a replica can lose acknowledged
// writes. firn sees the promotion and skips what may be lost, provided that the
// old primary soon stops taking writes. So with Sentinel or any replica, in a
// cluster or not, the servers need min-replicas-to-write 1 or more and
// min-replicas-max-lag 10 or less.
//
// The records are in the hash "{firn}:records", and their keys in the sorted set
// "{firn}:keys". An ACL user needs:
//
//	~{firn}:* +eval +hget +hmget +hset +zadd +zrangebylex +info +config|get
//
// Add +cluster|slots in a cluster, +client|setname for a client with a name, and
// +select for any database other than 0.
package redisstore

import (
	"context"
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/firnid/firn"
	"github.com/firnid/firn/internal/await"
	"github.com/firnid/firn/internal/netstore"
)

const (
	pageSize = 2000 // Lua's unpack takes at most 8,000 values

	// socketTimeout frees a dead connection of a client that has no time-out.
	socketTimeout = 5 * time.Second
)

// Options adjusts [Open]. The zero value is the usual choice.
type Options struct {
	// Prefix keeps these records apart from other keys, and from those under
	// any other prefix. The default is "firn".
	Prefix string

	// AssumeDurable vouches for what cannot be read: the settings, where CONFIG
	// or INFO is blocked, MemoryDB's own log, and that an old primary takes no writes
	// after a failover. Any other setting that is read and found unsafe is still refused.
	AssumeDurable bool

	// LosslessFailover states that only a replica with every acknowledged write is
	// ever promoted, as the FAILOVER command does. Counters then skip no numbers in
	// a failover, and never wait because of a replica. If it is not true, IDs can repeat.
	LosslessFailover bool
}

// Store is a [firn.HistoryStore] in Redis. It holds nothing that needs closing.
type Store struct {
	node          func(context.Context) (*redis.Client, error) // the server that has the keys
	reroute       func(context.Context)                        // makes node look again
	records, keys string
	opts          Options
	stated        string                  // what scripts are told about failovers
	verified      atomic.Pointer[process] // the last to pass verify, if any
}

// A process is one run of a server, and what scripts are told about it.
type process struct{ runID, stated string }

// rules are the ACL rules that every user needs, beside its keys.
const rules = "+eval +hget +hmget +hset +zadd +zrangebylex +info +config|get"

// Open returns a store over client, which is a [redis.Client] or a
// [redis.ClusterClient] with any options. The context covers opening only.
func Open(ctx context.Context, client redis.UniversalClient, opts Options) (*Store, error) {
	prefix, err := netstore.Prefix(opts.Prefix)
	if err != nil {
		return nil, err
	}
	// The braces put both keys on one node of a cluster.
	s := &Store{records: "{" + prefix + "}:records", keys: "{" + prefix + "}:keys", opts: opts}
	var failsOver bool
	switch c := client.(type) {
	case *redis.Client:
		s.node = func(context.Context) (*redis.Client, error) { return c, nil }
		s.reroute = func(context.Context) {}
		failsOver = c.Options().Addr == "FailoverClient"
	case *redis.ClusterClient:
		s.node = func(ctx context.Context) (*redis.Client, error) { return c.MasterForKey(ctx, s.records) }
		s.reroute = c.ReloadState
		failsOver = c.Options().ClusterSlots != nil // as NewFailoverClusterClient sets
	default:
		return nil, fmt.Errorf("a %T may send one key to several servers, which would repeat IDs: pass a *redis.Client or a *redis.ClusterClient", client)
	}
	if failsOver {
		s.stated += sentinel
	}
	if opts.AssumeDurable || opts.LosslessFailover {
		s.stated += vouched
	}
	if _, err := s.run(ctx, getScript, ""); err != nil {
		return nil, fmt.Errorf("open Redis: %w", err)
	}
	return s, nil
}

// Get implements [firn.Store].
func (s *Store) Get(ctx context.Context, key string) ([]byte, error) {
	reply, err := s.run(ctx, getScript, key)
	if err != nil {
		return nil, fmt.Errorf("read %q: %w", key, err)
	}
	if len(reply) == 0 {
		return nil, nil
	}
	return []byte(reply[0]), nil
}

// List implements [firn.Store].
func (s *Store) List(ctx context.Context, prefix string) (map[string][]byte, error) {
	return s.Page(ctx, prefix, "", math.MaxInt)
}

// Page implements [firn.PageStore].
func (s *Store) Page(ctx context.Context, prefix, after string, limit int) (map[string][]byte, error) {
	records := map[string][]byte{}
	for from := "[" + max(prefix, after+"\x00"); ; {
		size := min(pageSize, limit-len(records))
		reply, err := s.run(ctx, listScript, from, "("+prefix+"\xff", fmt.Sprint(size))
		if err != nil {
			return nil, fmt.Errorf("list %q: %w", prefix, err)
		}
		for i := 0; i+1 < len(reply); i += 2 {
			if from = "(" + reply[i]; reply[i+1] != "" {
				records[reply[i]] = []byte(reply[i+1])
			}
		}
		if len(reply) < 2*size || len(records) == limit {
			return records, nil
		}
	}
}

// CompareAndSwap implements [firn.Store].
func (s *Store) CompareAndSwap(ctx context.Context, key string, old, value []byte) error {
	args := []string{key, string(old), string(value)}
	if h, ok := firn.RequiredHistory(ctx); ok {
		args = append(args, h.Server, h.Data)
	}
	reply, err := s.run(ctx, swapScript, args...)
	if err != nil {
		return fmt.Errorf("write %q: %w", key, err)
	}
	if len(reply) == 0 {
		return firn.ErrConflict
	}
	return nil
}

// History implements [firn.HistoryStore].
func (s *Store) History(ctx context.Context) (firn.History, error) {
	reply, err := s.run(ctx, historyScript)
	if err != nil {
		return firn.History{}, fmt.Errorf("read the history: %w", err)
	}
	if len(reply) != 3 {
		return firn.History{}, fmt.Errorf("read the history: the server answered %.100q: use Redis or Valkey", reply)
	}
	h := firn.History{Server: reply[0], Failover: firn.NoReplica}
	if s.opts.LosslessFailover {
		h.Failover = firn.LosslessFailover
	} else if reply[1] == "true" {
		h.Failover = firn.LossyFailover
	}
	if micros, err := strconv.ParseInt(reply[2], 10, 64); err == nil { // An old server shows none.
		h.Now = time.UnixMicro(micros)
	}
	return h, nil
}

// run runs a script on a verified server. It returns when the context ends,
// which go-redis by default does not.
func (s *Store) run(ctx context.Context, script string, args ...string) ([]string, error) {
	reply, err := await.Result(ctx, func() ([]string, error) {
		node, err := s.node(ctx)
		if err != nil {
			return nil, err
		}
		if o := node.Options(); o.ReadTimeout <= 0 || o.WriteTimeout <= 0 {
			node = node.WithTimeout(socketTimeout)
		}
		reply, err := s.eval(ctx, node, script, args)
		if errors.Is(err, errUnverified) {
			if err := s.verify(ctx, node); err != nil {
				return nil, err
			}
			return s.eval(ctx, node, script, args)
		}
		return reply, err
	})
	if err != nil {
		s.reroute(ctx)
	}
	if redis.IsPermissionError(err) && !errors.As(err, new(unreadable)) {
		err = fmt.Errorf("%w: give the user ~%s* %s, and +cluster|slots in a cluster, +client|setname for a client with a name, "+
			"and +select for any database other than 0", err, strings.TrimSuffix(s.keys, "keys"), rules)
	}
	return reply, err
}
