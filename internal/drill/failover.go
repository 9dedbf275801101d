//go:build unix

package main

import (
	"errors"
	"time"

	"github.com/firnid/firn/internal/testserver"
)

// What docs/promises.md says of an automatic failover.
const (
	resumeWithin = 25 * time.Second
	mostAhead    = time.Minute
)

// A failover promotes a replica that has received nothing for a while, under load.
type failover struct {
	kind    testserver.Kind
	use     time.Duration // how long the fleet runs before the replica lags
	lag     time.Duration
	restart bool // every process dies with the primary, so none remembers anything
	inDoubt bool // so much is lost that counters must refuse
	central bool // the fleet is sidecars and commands that reach the store through central servers
}

func (f failover) play(s *scene) error {
	c, err := s.startCluster(f.kind)
	if err != nil {
		return err
	}
	stranded, err := f.begin(s, c)
	if err != nil {
		return err
	}
	time.Sleep(f.use)
	for _, replica := range c.replicas {
		if err := replica.CatchUp(); err != nil {
			return err
		}
	}
	for _, replica := range c.replicas {
		replica.Lag()
	}
	lagEnds := time.After(f.lag)
	// All that these servers reserve will be lost. After long use the second is left
	// out, so that the stall is that of servers with their full hold.
	if err := s.startStranded(stranded); err != nil {
		return err
	}
	if f.use == 0 {
		if err := s.startServers(1); err != nil {
			return err
		}
	}
	if err := s.awaitService(s.spaces...); err != nil {
		return err
	}
	<-lagEnds
	before := s.tally.outcome()

	c.primary.Kill()
	newcomers := 1
	if f.restart {
		s.kill()
		newcomers = 3
	}
	if err := c.promote(); err != nil {
		return err
	}
	promoted := time.Now()
	if f.restart {
		s.startCommands()
	}
	if err := s.startServers(newcomers); err != nil {
		return err
	}
	if f.inDoubt {
		return errors.Join(s.recover(), s.resume(promoted))
	}
	err = s.resume(promoted)
	o := s.tally.outcome()
	return errors.Join(err,
		unless(before.failures == 0, "%d calls failed under a steady load, before the failover: %v", before.failures, before.firstFailure),
		unless(o.refusals == 0, "%d calls asked for an operator", o.refusals),
		unless(s.resumed <= resumeWithin, "service resumed %v after the promotion", s.resumed),
		unless(o.lead <= mostAhead, "a snowflake was %v ahead", o.lead),
		unless(f.use == 0 || o.stall < 5*time.Second, "what was held did not serve: a server stalled for %v", o.stall))
}

// begin starts the fleet, and returns a URL that leads only to the first primary.
func (f failover) begin(s *scene, c cluster) (stranded string, err error) {
	if !f.central {
		return c.primary.URL(), s.use(c.url)
	}
	if _, err := s.useCentrals(c.url); err != nil {
		return "", err
	}
	lone, err := s.behindCentrals(c.primary.URL(), 1)
	return firnURL(lone.reserve, lone.addrs()), err
}

// use starts the fleet on a new store.
func (s *scene) use(store string) error {
	if err := s.open(store); err != nil {
		return err
	}
	return s.start()
}

// losslessFailover promotes a synchronous standby, as the URL says that it is.
func losslessFailover(s *scene) error {
	c, err := s.startCluster(testserver.Postgres)
	if err != nil {
		return err
	}
	if err := c.replicas[0].MakeSynchronous(); err != nil {
		return err
	}
	if err := s.use(c.url + "&lossless_failover=true"); err != nil {
		return err
	}
	c.primary.Kill()
	return s.goOnUnharmed(c.promote)
}

// crash kills a server that has no replica, and starts it again.
func crash(kind testserver.Kind) func(*scene) error {
	return func(s *scene) error {
		server, err := s.startServer(kind)
		if err != nil {
			return err
		}
		if err := s.use(server.URL()); err != nil {
			return err
		}
		return s.goOnUnharmed(server.Restart)
	}
}

// goOnUnharmed checks that a store that comes back with every write costs no wait and no skip.
func (s *scene) goOnUnharmed(bringBack func() error) error {
	if err := bringBack(); err != nil {
		return err
	}
	err := s.resume(time.Now())
	o := s.tally.outcome()
	return errors.Join(err,
		unless(o.refusals == 0, "%d calls asked for an operator", o.refusals),
		unless(s.resumed < 10*time.Second, "service resumed after %v, as if an era had begun", s.resumed),
		// A few calls in progress may lose their numbers.
		unless(o.orderedGap <= 1000, "an ordered counter skipped %d", o.orderedGap),
		unless(o.lead < 3*time.Second, "a snowflake was %v ahead", o.lead))
}
