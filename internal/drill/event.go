//go:build unix

package main

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/firnid/firn/internal/testserver"
)

// An event is something that befalls a store. Its play fails if a promise is broken.
type event struct {
	name string
	play func(*scene) error
}

// events lists the longest first, so that the others run beside them.
func events() []event {
	const (
		postgres, mariaDB = testserver.Postgres, testserver.MySQL
		mySQL, redis      = testserver.OracleMySQL, testserver.Redis
		lag               = 5 * time.Second
	)
	return []event{
		{"postgres: failover after 3 minutes' use", failover{kind: postgres, use: 3 * time.Minute, lag: lag}.play},
		{"postgres: failover, 130 s lost", failover{kind: postgres, lag: 130 * time.Second, inDoubt: true}.play},
		{"postgres: failover, 90 s lost, all restart", failover{kind: postgres, lag: 90 * time.Second, restart: true}.play},
		{"mysql: failover, 90 s lost", failover{kind: mySQL, lag: 90 * time.Second}.play},
		{"postgres: failover", failover{kind: postgres, lag: lag}.play},
		{"postgres: failover, all restart", failover{kind: postgres, lag: lag, restart: true}.play},
		{"mysql: failover", failover{kind: mySQL, lag: lag}.play},
		{"mysql: failover, all restart", failover{kind: mySQL, lag: lag, restart: true}.play},
		{"mariadb: failover", failover{kind: mariaDB, lag: lag}.play},
		{"mariadb: failover, all restart", failover{kind: mariaDB, lag: lag, restart: true}.play},
		{"redis: failover", failover{kind: redis, lag: lag}.play},
		{"redis: failover, all restart", failover{kind: redis, lag: lag, restart: true}.play},
		{"firn: failover of its postgres", failover{kind: postgres, lag: lag, central: true}.play},
		{"firn: central servers killed and paused", loseCentrals},
		{"postgres: lossless failover", losslessFailover},
		{"postgres: restore by pg_restore", restoreServer(postgres, (*testserver.Server).Dump)},
		{"postgres: restore to a point in time", restoreServer(postgres, (*testserver.Server).RestorePoint)},
		{"mysql: restore of a dump", restoreServer(mySQL, (*testserver.Server).Dump)},
		{"mariadb: restore of a dump", restoreServer(mariaDB, (*testserver.Server).Dump)},
		{"sqlite: restore of a copy", restoreFile},
		{"sqlite: move to postgres", move},
		{"postgres: crash", crash(postgres)},
		{"mysql: crash", crash(mySQL)},
		{"mariadb: crash", crash(mariaDB)},
		{"redis: crash", crash(redis)},
	}
}

// A scene is one event in progress.
type scene struct {
	fleet
	resumed  time.Duration
	cleanUps []func()
}

// stage plays the event. The outcome is good even with an error, as far as it went.
func (e event) stage(firn program) (outcome, error) {
	dir, err := os.MkdirTemp("", "firn-drill")
	if err != nil {
		return outcome{}, err
	}
	defer os.RemoveAll(dir)
	s := &scene{fleet: fleet{firn: firn, dir: dir, tally: tally{ledgers: map[string]*ledger{}}}}
	err = e.play(s)
	s.kill()
	for _, cleanUp := range slices.Backward(s.cleanUps) {
		cleanUp()
	}
	o := s.tally.outcome()
	o.resumed = s.resumed
	return o, errors.Join(unless(o.repeats == 0, "IDs repeated: %s", strings.Join(o.repeated, ", ")), o.garbled, err)
}

// resume waits until every client is served again, notes how long that took from
// the store's return, and lets each process pass a few more renewals.
func (s *scene) resume(returned time.Time) error {
	err := s.awaitService(s.spaces...)
	s.resumed = time.Since(returned)
	if err != nil {
		return err
	}
	time.Sleep(6 * time.Second)
	return s.awaitService(s.spaces...)
}

// unless describes a broken promise, or returns nil if it was kept.
func unless(kept bool, format string, args ...any) error {
	if kept {
		return nil
	}
	return fmt.Errorf(format, args...)
}
