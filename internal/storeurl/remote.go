package storeurl

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"strings"
	"time"

	"github.com/firnid/firn"
	"github.com/firnid/firn/internal/core/record"
)

// A backend is all that differs between the kinds of server.
type backend struct {
	port   string
	params []string // the client's own parameters that a URL may set
	open   func(ctx context.Context, a address, mustExist bool) (firn.Store, closers, error)

	replicas bool // a failover may promote a replica that lags
}

func backendFor(scheme string) (backend, bool) {
	switch scheme {
	case "postgres", "postgresql":
		return backend{"5432", postgresParams(), openPostgres, true}, true
	case "mysql", "mariadb":
		return backend{"3306", mysqlParams(), openMySQL, true}, true
	case "redis", "rediss", "valkey", "valkeys":
		return backend{"6379", redisParams(), openRedis, true}, true
	case "etcd":
		return backend{"2379", nil, openEtcd, false}, true
	case "zk":
		return backend{"2181", nil, openZooKeeper, false}, true
	}
	return backend{}, false
}

// connectTimeout is for one host. With several, it leaves a generator's first
// attempt at a write the time to pass a silent host and reach the next.
func (a address) connectTimeout() time.Duration {
	if len(a.hosts) > 1 {
		return 2 * time.Second
	}
	return 5 * time.Second
}

// closers close a client and what is built on it, in order. A backend returns
// them with an error too.
type closers []func() error

func (c closers) Close() (err error) {
	for _, close := range c {
		err = errors.Join(err, close())
	}
	return err
}

// A remote is a store on a server. It owns its client, and names itself in errors.
type remote struct {
	closers
	name    string
	records firn.Store
}

func openURL(ctx context.Context, location string, mustExist bool) (Store, error) {
	a, err := parse(location)
	if err != nil {
		return nil, fmt.Errorf("the store's URL is not valid: %w", err)
	}
	// Not as a URL: what hides passwords in logs would hide all up to any later @.
	r := &remote{name: strings.Replace(a.String(), "://", " at ", 1)}
	if r.records, r.closers, err = a.backend.open(ctx, a, mustExist); err != nil {
		r.Close()
		// gRPC reports its own time-out as the closing of its socket, and only in words.
		if ctx.Err() == nil && (errors.Is(err, context.DeadlineExceeded) || strings.Contains(err.Error(), net.ErrClosed.Error())) {
			err = fmt.Errorf("no answer in time, so check the host, the port and any firewall: %w", err)
		}
		return nil, r.explain(err)
	}
	if records, ok := r.records.(firn.HistoryStore); ok {
		return historyRemote{r, records}, nil
	}
	return r, nil
}

// A historyRemote is a remote whose store names its history.
type historyRemote struct {
	*remote
	source firn.HistoryStore
}

func (r historyRemote) History(ctx context.Context) (firn.History, error) {
	h, err := r.source.History(ctx)
	return h, r.explain(err)
}

func (r *remote) Get(ctx context.Context, key string) ([]byte, error) {
	value, err := r.records.Get(ctx, key)
	return value, r.explain(err)
}

func (r *remote) List(ctx context.Context, prefix string) (map[string][]byte, error) {
	records, err := r.records.List(ctx, prefix)
	return records, r.explain(err)
}

func (r *remote) Page(ctx context.Context, prefix, after string, limit int) (map[string][]byte, error) {
	records, err := record.PageOf(ctx, r.records, prefix, after, limit)
	return records, r.explain(err)
}

func (r *remote) CompareAndSwap(ctx context.Context, key string, old, value []byte) error {
	return r.explain(r.records.CompareAndSwap(ctx, key, old, value))
}

func (r *remote) explain(err error) error {
	if err == nil || errors.Is(err, firn.ErrConflict) {
		return err
	}
	if _, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		err = fmt.Errorf("%w: use the host name in the server's certificate, and give its CA as tls_ca", err)
	}
	return fmt.Errorf("store %s: %w", r.name, oneLine{err})
}

// oneLine flattens the lists that clients make of their failed attempts.
type oneLine struct{ error }

func (e oneLine) Unwrap() error { return e.error }
func (e oneLine) Error() string {
	return strings.NewReplacer(":\n\t", ": ", "\n\t", "; ", "\n", "; ").Replace(e.error.Error())
}
