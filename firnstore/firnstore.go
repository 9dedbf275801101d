// Package firnstore uses a firn server as a store, so that a program needs a token
// and no database credentials. IDs still come from the program's own memory.
//
// It imports only the standard library.
package firnstore

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"maps"
	"math"
	"net"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/firnid/firn"
	"github.com/firnid/firn/internal/storewire"
)

// Options say which servers to use.
type Options struct {
	// Hosts are the HTTP addresses of one or more servers, as "host:port". They
	// must all serve the same store. One is used until it fails, and then the next.
	Hosts []string

	// Token needs the right +reserve or +admin in the servers' token file.
	Token string

	// TLS turns on TLS. Without it, the token crosses the network as plain text.
	TLS *tls.Config
}

// A Store is a [firn.HistoryStore] and a [firn.PageStore].
type Store struct {
	opts    Options
	client  *http.Client
	origin  string        // names the servers' store
	current atomic.Uint64 // modulo the number of hosts, the one in use
}

// Open asks every host which store it serves. Some may be down, but not all.
func Open(ctx context.Context, opts Options) (*Store, error) {
	if len(opts.Hosts) == 0 || opts.Token == "" {
		return nil, errors.New("a firn server as a store needs a host and a token: in a URL, firn://:TOKEN@host:port")
	}
	opts.Hosts = slices.Clone(opts.Hosts)
	s := &Store{opts: opts}
	s.client = &http.Client{
		// No proxy and no redirect, so that the token goes only to the hosts.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		Transport: &http.Transport{
			DialContext: (&net.Dialer{Timeout: s.connectTimeout()}).DialContext, TLSClientConfig: opts.TLS, TLSHandshakeTimeout: s.connectTimeout(),
			MaxConnsPerHost: mostConnections, MaxIdleConnsPerHost: mostConnections, IdleConnTimeout: time.Minute,
		},
	}
	if err := s.survey(ctx); err != nil {
		s.client.CloseIdleConnections()
		return nil, err
	}
	return s, nil
}

// mostConnections keeps a process with thousands of spaces from using up a server's.
const mostConnections = 16

// connectTimeout, with several hosts, leaves a generator's first attempt at a
// write the time to pass a silent one.
func (s *Store) connectTimeout() time.Duration {
	if len(s.opts.Hosts) > 1 {
		return 2 * time.Second
	}
	return 5 * time.Second
}

// survey fixes the store's origin, and starts with the host that answered first.
// So clients spread over the hosts, and prefer a near one.
func (s *Store) survey(ctx context.Context) error {
	asking, stop := context.WithTimeout(ctx, 10*time.Second)
	defer stop()
	replies, failures := make([]storewire.Reply, len(s.opts.Hosts)), make([]error, len(s.opts.Hosts))
	var first sync.Once
	var wg sync.WaitGroup
	for i, host := range s.opts.Hosts {
		wg.Go(func() {
			if replies[i], failures[i] = s.ask(asking, host, storewire.History, storewire.Request{}); failures[i] == nil {
				first.Do(func() {
					s.current.Store(uint64(i))
					time.AfterFunc(s.connectTimeout(), stop)
				})
			}
		})
	}
	wg.Wait()
	chosen := s.current.Load()
	if failures[chosen] != nil {
		return errors.Join(failures...)
	}
	for i, r := range replies {
		// A restored copy has the same origin, and another history.
		if failures[i] == nil && (r.Origin != replies[chosen].Origin || r.History != replies[chosen].History) {
			return fmt.Errorf("%s and %s serve different stores, and moving between them would repeat IDs: list only servers of one store",
				s.opts.Hosts[chosen], s.opts.Hosts[i])
		}
	}
	s.origin = replies[chosen].Origin
	return nil
}

// Get implements [firn.Store].
func (s *Store) Get(ctx context.Context, key string) ([]byte, error) {
	reply, err := s.call(ctx, storewire.Get, storewire.Request{Key: key})
	return reply.Value, err
}

// List implements [firn.Store]. It leaves out what the token does not cover.
func (s *Store) List(ctx context.Context, prefix string) (map[string][]byte, error) {
	return s.Page(ctx, prefix, "", math.MaxInt)
}

// Page implements [firn.PageStore].
func (s *Store) Page(ctx context.Context, prefix, after string, limit int) (map[string][]byte, error) {
	records := map[string][]byte{}
	for len(records) < limit {
		want := min(limit-len(records), storewire.MostRecords)
		reply, err := s.call(ctx, storewire.Page, storewire.Request{Prefix: prefix, After: after, Limit: want})
		if err != nil {
			return nil, err
		}
		if maps.Copy(records, reply.Records); len(reply.Records) < want {
			break
		}
		after = slices.Max(slices.Collect(maps.Keys(reply.Records)))
	}
	return records, nil
}

// CompareAndSwap implements [firn.Store].
func (s *Store) CompareAndSwap(ctx context.Context, key string, old, new []byte) error {
	request := storewire.Request{Key: key, Old: old, New: new}
	if h, ok := firn.RequiredHistory(ctx); ok {
		request.Require = &storewire.Name{Server: h.Server, Data: h.Data}
	}
	reply, err := s.call(ctx, storewire.Swap, request)
	if reply.Conflict {
		return firn.ErrConflict
	}
	return err
}

// History implements [firn.HistoryStore]. It is that of the servers' own store,
// with no name if that has none, and with the server's clock if that has none.
func (s *Store) History(ctx context.Context) (firn.History, error) {
	r, err := s.call(ctx, storewire.History, storewire.Request{})
	return firn.History{Server: r.History.Server, Data: r.History.Data, Rebuilds: r.Rebuilds, Failover: firn.Failover(r.Failover), Now: r.Now, KeepsEra: true}, err
}

// Close closes the idle connections. Close the generators that use the store first.
func (s *Store) Close() error {
	s.client.CloseIdleConnections()
	return nil
}
