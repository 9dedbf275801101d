//go:build unix

package main

import (
	"context"
	"errors"
	"log/slog"
	"strings"
	"testing"
	"time"

	"github.com/firnid/firn"
	"github.com/firnid/firn/internal/anystore"
	"github.com/firnid/firn/internal/testkit"
	"github.com/firnid/firn/internal/testserver"
)

// A user is a running program with a generator and two counters.
type user struct {
	*testing.T
	sources map[string]firn.Source
	highest map[string]firn.ID
}

// eachStore runs test on every kind of server, with a user whose hold is given.
func eachStore(t *testing.T, hold time.Duration, test func(*user, *testserver.Server)) {
	for _, kind := range testserver.Kinds() {
		t.Run(string(kind), func(t *testing.T) {
			t.Parallel()
			server := testserver.For(t, kind)
			ctx, quiet := t.Context(), slog.New(slog.DiscardHandler)
			store, err := anystore.Open(ctx, server.URL())
			testkit.Check(t, err)
			t.Cleanup(func() { store.Close() })
			u := &user{t, map[string]firn.Source{}, map[string]firn.ID{}}
			t.Cleanup(u.stop)

			gen, err := firn.Open(ctx, store, "events", firn.Options{MinHold: hold, MaxHold: hold, Logger: quiet})
			testkit.Check(t, err)
			u.sources["events"] = gen
			for name, spec := range map[string]firn.CounterSpec{"invoices": {}, "tickets": {Ordered: true}} {
				testkit.Check(t, firn.CreateCounter(ctx, store, name, spec))
				counter, err := firn.OpenCounter(ctx, store, name, firn.CounterOptions{Logger: quiet})
				testkit.Check(t, err)
				u.sources[name] = counter
			}
			test(u, server)
		})
	}
}

func (u *user) stop() {
	for _, source := range u.sources {
		source.Close()
	}
}

// draw takes n IDs within a time limit, and checks that they rise.
func (u *user) draw(name string, n int, limit time.Duration) error {
	ctx, cancel := context.WithTimeout(u.Context(), limit)
	defer cancel()
	ids := make([]firn.ID, n)
	if err := u.sources[name].Fill(ctx, ids); err != nil {
		return err
	}
	u.saw(name, ids[0], ids[n-1])
	return nil
}

func (u *user) saw(name string, first, last firn.ID) {
	if first <= u.highest[name] {
		u.Errorf("%s gave %d after %d", name, first, u.highest[name])
	}
	u.highest[name] = last
}

func (u *user) drawAll(n int) {
	for name := range u.sources {
		testkit.Check(u.T, u.draw(name, n, time.Minute))
	}
}

func TestOutages(t *testing.T) {
	const hold, short = 6 * time.Second, 2 * time.Second
	eachStore(t, hold, func(u *user, server *testserver.Server) {
		u.drawAll(1000)
		testkit.Until(u, "stock and hold are ample", func() bool {
			return u.sources["invoices"].Status().Stock >= 1000 && u.sources["events"].Status().HoldLeft >= hold*3/4
		})
		waits := func() uint64 { return u.sources["events"].Status().Waits + u.sources["invoices"].Status().Waits }
		before := waits()
		server.Kill()
		killed := time.Now()
		for ; time.Since(killed) < short; time.Sleep(10 * time.Millisecond) {
			testkit.Check(u.T, u.draw("events", 1, time.Second))
			testkit.Check(u.T, u.draw("invoices", 1, time.Second))
		}
		if waits() != before {
			u.Error("a caller waited during an outage shorter than the hold")
		}

		time.Sleep(time.Until(killed.Add(hold + 500*time.Millisecond))) // PostgreSQL's children outlive it for a moment
		for name, n := range map[string]int{"events": 1, "invoices": 1e6, "tickets": 1} {
			if err := u.draw(name, n, 200*time.Millisecond); !errors.Is(err, firn.ErrUnavailable) {
				u.Errorf("%s after the hold: error = %v", name, err)
			}
		}
		testkit.Check(u.T, server.Restart())
		u.drawAll(100_000)
	})
}

// TestRestoreUnderRunningProcesses follows "After restoring a backup" in
// docs/runbooks.md. It puts back a copy of the server's files, which most stores
// cannot show, so it is the running program that has to notice.
func TestRestoreUnderRunningProcesses(t *testing.T) {
	command := buildFirn(t)
	eachStore(t, 2*time.Second, func(u *user, server *testserver.Server) {
		u.drawAll(11)
		restore, err := server.Backup()
		testkit.Check(u.T, err)
		u.drawAll(5000)
		time.Sleep(11 * time.Second) // a heartbeat that the backup lacks
		u.drawAll(5000)
		testkit.Check(u.T, restore())

		firnDoes := func(words string) string {
			out, err := command.run(server.URL(), words)
			testkit.Check(u.T, err)
			return strings.TrimSpace(out)
		}
		running := server.Kind != testserver.ZooKeeper
		if running {
			for name, n := range map[string]int{"tickets": 1, "invoices": 1e6} {
				if err := u.draw(name, n, time.Minute); !errors.Is(err, firn.ErrRewound) {
					u.Errorf("%s after a restore: error = %v", name, err)
				}
				if out, err := command.run(server.URL(), "next "+name); err == nil || !strings.Contains(err.Error(), "went back") {
					u.Errorf("a new user of %s got %q, %v", name, out, err)
				}
			}
		} else {
			// It turns away clients that have seen more than it has.
			if err := u.draw("tickets", 1, time.Second); err == nil {
				u.Error("a counter went on after a restore")
			}
			u.stop()
		}

		firnDoes("recover --skip 10000000")
		for name, highest := range u.highest {
			if next := firn.MustParseID(firnDoes("next " + name)); next <= highest {
				u.Errorf("%s gave %d after %d", name, next, highest)
			}
		}
		for name := range u.sources {
			if running {
				testkit.Eventually(u, func() error { return u.draw(name, 5000, time.Minute) })
			}
		}
	})
}
