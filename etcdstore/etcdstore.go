// Package etcdstore keeps firn's records in etcd, over the caller's client.
//
// A record is the key "firn/@/" followed by its own. A user needs the readwrite
// permission on that prefix. No member may run with --unsafe-no-fsync, which
// [Open] checks through /metrics on each of the client's endpoints.
//
// Every write adds a revision, and by default etcd keeps them all until it
// reaches its quota and refuses all writes. Set --auto-compaction-retention; the
// store never reads an old revision. Give the client a DialKeepAliveTime too,
// or only the operating system will ever drop a connection that went silent.
package etcdstore

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"math"
	"strconv"
	"sync/atomic"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"
	"google.golang.org/grpc/connectivity"

	"github.com/firnid/firn"
	"github.com/firnid/firn/internal/await"
	"github.com/firnid/firn/internal/netstore"
)

const (
	pageSize = 2000

	// The client waits for ever on a silent member. A request that is safe to
	// repeat goes to the next one after firstPatience, and then waits longer.
	firstPatience = time.Second
	maxPatience   = 8 * time.Second // beyond etcd's own limit on a request
)

// Options adjusts [Open]. The zero value is the usual choice.
type Options struct {
	// Prefix keeps these records apart from other keys, and from those under
	// any other prefix. The default is "firn".
	Prefix string

	// TLS is the client's TLS configuration, which it does not reveal. Open
	// needs it to read the members' metrics.
	TLS *tls.Config

	// AssumeDurable vouches for members whose metrics cannot be read. A member
	// that is seen not to sync its writes is still refused.
	AssumeDurable bool
}

// Store is a [firn.HistoryStore] in etcd. It holds nothing that needs closing.
type Store struct {
	client  *clientv3.Client
	root    string
	cluster atomic.Uint64 // its ID in the latest reply to History or a write
}

// Open returns a store over client. It checks the members that the client has
// endpoints for, and passes over those that are down. The context covers
// opening only.
func Open(ctx context.Context, client *clientv3.Client, opts Options) (*Store, error) {
	prefix, err := netstore.Prefix(opts.Prefix)
	if err != nil {
		return nil, err
	}
	s := &Store{client: client, root: prefix + "/@/"}
	if err = s.touch(ctx); err == nil {
		err = s.verify(ctx, opts)
	}
	if err != nil {
		return nil, fmt.Errorf("open etcd: %w", err)
	}
	return s, nil
}

// Get implements [firn.Store].
func (s *Store) Get(ctx context.Context, key string) ([]byte, error) {
	reply, err := s.repeat(ctx, clientv3.OpGet(s.root+key))
	if err != nil {
		return nil, fmt.Errorf("read %q: %w", key, err)
	}
	if found := reply.Get().Kvs; len(found) > 0 {
		return found[0].Value, nil
	}
	return nil, nil
}

// List implements [firn.Store].
func (s *Store) List(ctx context.Context, prefix string) (map[string][]byte, error) {
	return s.Page(ctx, prefix, "", math.MaxInt)
}

// Page implements [firn.PageStore].
func (s *Store) Page(ctx context.Context, prefix, after string, limit int) (map[string][]byte, error) {
	records := map[string][]byte{}
	from := s.root + max(prefix, after+"\x00")
	end := clientv3.WithRange(clientv3.GetPrefixRangeEnd(s.root + prefix))
	for {
		reply, err := s.repeat(ctx, clientv3.OpGet(from, end, clientv3.WithLimit(int64(min(pageSize, limit-len(records))))))
		if err != nil {
			return nil, fmt.Errorf("list %q: %w", prefix, err)
		}
		for _, record := range reply.Get().Kvs {
			records[string(record.Key[len(s.root):])] = record.Value
			from = string(record.Key) + "\x00"
		}
		if !reply.Get().More || len(records) == limit {
			return records, nil
		}
	}
}

// History implements [firn.HistoryStore]. It is the cluster's ID, which changes
// when a snapshot is restored with a new --initial-cluster-token.
func (s *Store) History(ctx context.Context) (firn.History, error) {
	reply, err := s.repeat(ctx, clientv3.OpGet(s.root))
	if err != nil {
		return firn.History{}, fmt.Errorf("read the history: %w", err)
	}
	s.cluster.Store(reply.Get().Header.ClusterId)
	return historyOf(reply.Get().Header.ClusterId), nil
}

func historyOf(cluster uint64) firn.History {
	return firn.History{Data: strconv.FormatUint(cluster, 16)}
}

var errRestored = errors.New("the cluster was restored or replaced: try again")

// CompareAndSwap implements [firn.Store].
//
// A transaction cannot test the cluster's ID, but its reply has it. So a write that
// is the first to meet another history may be applied. It is never acknowledged.
func (s *Store) CompareAndSwap(ctx context.Context, key string, old, value []byte) error {
	h, required := firn.RequiredHistory(ctx)
	h = firn.History{Server: h.Server, Data: h.Data}
	if required && h != historyOf(s.cluster.Load()) {
		if now, err := s.History(ctx); err != nil || h != now {
			return cmp.Or(err, firn.ErrConflict)
		}
	}
	same := clientv3.Compare(clientv3.Value(s.root+key), "=", string(old))
	if old == nil {
		same = clientv3.Compare(clientv3.CreateRevision(s.root+key), "=", 0)
	}
	reply, err := s.send(ctx, maxPatience, putIf(same, s.root+key, string(value)))
	if err != nil {
		return fmt.Errorf("write %q: %w", key, err)
	}
	cluster := reply.Txn().Header.ClusterId
	s.cluster.Store(cluster)
	if !reply.Txn().Succeeded {
		return firn.ErrConflict
	}
	if required && h != historyOf(cluster) {
		return fmt.Errorf("write %q: %w", key, errRestored)
	}
	return nil
}

func putIf(condition clientv3.Cmp, key, value string) clientv3.Op {
	return clientv3.OpTxn([]clientv3.Cmp{condition}, []clientv3.Op{clientv3.OpPut(key, value)}, nil)
}

// touch sends a write whose condition never holds. It passes through every
// member's log, and changes no key and no revision.
func (s *Store) touch(ctx context.Context) error {
	_, err := s.repeat(ctx, putIf(clientv3.Compare(clientv3.Version(s.root), "<", 0), s.root, ""))
	return err
}

// repeat sends op again while it goes unanswered.
func (s *Store) repeat(ctx context.Context, op clientv3.Op) (clientv3.OpResponse, error) {
	for patience := firstPatience; ; patience *= 2 {
		reply, err := s.send(ctx, patience, op)
		if !errors.Is(err, errSilent) || patience >= maxPatience {
			return reply, err
		}
	}
}

var errSilent = errors.New("no member answered in time: check the endpoints, their TLS settings and the cluster's health")

func (s *Store) send(ctx context.Context, patience time.Duration, op clientv3.Op) (clientv3.OpResponse, error) {
	// After a long outage, gRPC would wait up to two minutes before it dials again.
	if conn := s.client.ActiveConnection(); conn != nil && conn.GetState() == connectivity.TransientFailure {
		conn.ResetConnectBackoff()
	}
	// A member that is cut off from the leader then fails at once.
	attempt, cancel := context.WithTimeout(clientv3.WithRequireLeader(ctx), patience)
	defer cancel()
	reply, err := s.client.Do(attempt, op)
	if err != nil && await.Ended(attempt, nil) != nil {
		err = await.Ended(ctx, errSilent)
	}
	return reply, err
}
