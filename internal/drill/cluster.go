//go:build unix

package main

import (
	"github.com/firnid/firn/internal/testserver"
)

// A cluster is a primary and its replicas, and the URL that follows a failover.
type cluster struct {
	url      string
	primary  *testserver.Server
	replicas []*testserver.Server // the first is the one to promote
	promote  func() error
}

// startServer starts a server that ends with the scene.
func (s *scene) startServer(kind testserver.Kind, settings ...string) (*testserver.Server, error) {
	return s.keep(testserver.Start(kind, settings...))
}

func (s *scene) keep(server *testserver.Server, err error) (*testserver.Server, error) {
	if err == nil {
		s.cleanUps = append(s.cleanUps, server.Remove)
	}
	return server, err
}

// startCluster lets clients find the primary in the way that is usual for its kind:
// a list of hosts for PostgreSQL, Sentinel for Redis, and one address that moves for MySQL.
func (s *scene) startCluster(kind testserver.Kind) (c cluster, err error) {
	settings := map[testserver.Kind][]string{
		testserver.MySQL: {testserver.BinaryLog, "--sync-binlog=1"},
		testserver.Redis: {"--min-replicas-to-write", "1", "--min-replicas-max-lag", "10"},
	}[kind]
	if c.primary, err = s.startServer(kind, settings...); err != nil {
		return c, err
	}
	replica, err := s.keep(c.primary.StartReplica(settings...))
	if err != nil {
		return c, err
	}
	c.replicas = append(c.replicas, replica)

	switch kind {
	case testserver.Postgres:
		c.url, c.promote = kind.URL(c.primary.Addr, replica.Addr), replica.Promote
	case testserver.Redis:
		// The new primary will take writes only if it has a replica too.
		spare, err := s.keep(c.primary.StartReplica(append(settings, "--replica-priority", "0")...))
		if err != nil {
			return c, err
		}
		sentinel, err := s.keep(c.primary.StartSentinel())
		if err != nil {
			return c, err
		}
		c.replicas = append(c.replicas, spare)
		c.url = kind.URL(sentinel.Addr) + "?master_name=" + testserver.SentinelName
		c.promote = func() error { return sentinel.AwaitPromotion(replica) }
	default:
		address, err := testserver.NewProxy(c.primary.Addr)
		if err != nil {
			return c, err
		}
		s.cleanUps = append(s.cleanUps, address.Close)
		c.url = kind.URL(address.Addr)
		c.promote = func() error {
			defer address.Redirect(replica.Addr)
			return replica.Promote()
		}
	}
	return c, nil
}
