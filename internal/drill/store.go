//go:build unix

package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"
	"go.uber.org/zap"

	"github.com/firnid/firn/internal/testserver"
)

const (
	sqlite      = "sqlite"
	etcdCluster = "etcd-cluster"
	firnServers = "firn" // three central servers on PostgreSQL
)

func storeNames() []string {
	names := []string{sqlite}
	for _, kind := range testserver.Kinds() {
		names = append(names, string(kind))
	}
	return append(names, etcdCluster, firnServers)
}

// A store is a SQLite file, or servers that are each behind a proxy.
type store struct {
	url      string
	admin    string    // a URL that may create spaces, if url may not
	centrals *centrals // if they stand between the proxies and the server
	dir      string
	servers  []*testserver.Server
	proxies  []*testserver.Proxy
}

func startStore(name string, firn program) (s *store, err error) {
	s = &store{}
	switch {
	case !slices.Contains(storeNames(), name):
		return nil, fmt.Errorf("no such store: use %s", strings.Join(storeNames(), ", "))
	case name == sqlite:
		s.dir, err = os.MkdirTemp("", "firn-drill")
		s.url = filepath.Join(s.dir, "ids.db")
		return s, err
	case name == etcdCluster:
		s.servers, err = testserver.StartEtcdCluster(3)
	case name == firnServers:
		s.servers = make([]*testserver.Server, 1)
		s.servers[0], err = testserver.Start(testserver.Postgres)
	default:
		s.servers = make([]*testserver.Server, 1)
		s.servers[0], err = testserver.Start(testserver.Kind(name))
	}
	if err != nil {
		return nil, err
	}
	var targets, addrs []string
	for _, server := range s.servers {
		targets = append(targets, server.Addr)
	}
	if name == firnServers {
		if s.centrals, err = startCentrals(firn, s.servers[0].URL(), 3); err != nil {
			s.remove()
			return nil, err
		}
		targets = s.centrals.addrs()
	}
	for _, target := range targets {
		proxy, err := testserver.NewProxy(target)
		if err != nil {
			s.remove()
			return nil, err
		}
		s.proxies, addrs = append(s.proxies, proxy), append(addrs, proxy.Addr)
	}
	s.url = s.servers[0].Kind.URL(addrs...)
	if s.centrals != nil {
		s.url, s.admin = firnURL(s.centrals.reserve, addrs), firnURL(s.centrals.admin, addrs)
	}
	return s, nil
}

func (s *store) remove() {
	for _, proxy := range s.proxies {
		proxy.Close()
	}
	if s.centrals != nil {
		s.centrals.kill()
	}
	for _, server := range s.servers {
		server.Remove()
	}
	os.RemoveAll(s.dir)
}

func (s *store) setFault(fault testserver.Fault) {
	for _, proxy := range s.proxies {
		proxy.Set(fault)
	}
}

// toleratesLongPauses reports false for SQLite, where a process that is paused
// in a write holds up all the others, and little would be drawn.
func (s *store) toleratesLongPauses() bool { return len(s.servers) > 0 }

// leader returns the server that takes the writes.
func (s *store) leader() (*testserver.Server, error) {
	if len(s.servers) == 1 {
		return s.servers[0], nil
	}
	client, err := clientv3.New(clientv3.Config{Endpoints: []string{s.servers[0].Addr}, Logger: zap.NewNop()})
	if err != nil {
		return nil, err
	}
	defer client.Close()
	ctx, cancel := context.WithTimeout(context.Background(), 30*time.Second)
	defer cancel()
	for ; ctx.Err() == nil; time.Sleep(50 * time.Millisecond) {
		for _, server := range s.servers {
			if status, err := client.Status(ctx, server.Addr); err == nil && status.Leader == status.Header.MemberId {
				return server, nil
			}
		}
	}
	return nil, errors.New("the etcd cluster has no leader")
}
