//go:build unix

package server_test

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/firnid/firn"
	"github.com/firnid/firn/internal/server"
	"github.com/firnid/firn/internal/testkit"
	"github.com/firnid/firn/internal/testserver"
)

// A ledger is all that clients have received, from any number of servers.
type ledger struct {
	mu       sync.Mutex
	ids      map[string][]firn.ID // by space
	requests map[server.Protocol]int
}

func newLedger() *ledger {
	return &ledger{ids: map[string][]firn.ID{}, requests: map[server.Protocol]int{}}
}

func (l *ledger) add(protocol server.Protocol, space string, ids []firn.ID) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.ids[space] = append(l.ids[space], ids...)
	l.requests[protocol]++
}

// distinct returns a space's IDs in order, and fails the test for repeats.
func (l *ledger) distinct(t *testing.T, space string) []firn.ID {
	t.Helper()
	ids := slices.Compact(slices.Sorted(slices.Values(l.ids[space])))
	if repeats := len(l.ids[space]) - len(ids); repeats > 0 {
		t.Errorf("%s: %d of %d IDs are repeats", space, repeats, len(l.ids[space]))
	}
	return ids
}

// A load is clients of every protocol, each of which draws until its first failure.
type load struct {
	clients sync.WaitGroup
	failure atomic.Pointer[error] // the first
}

// load returns once every client has been served from every space.
func (l *ledger) load(t *testing.T, p *process, who caller, spaces ...string) *load {
	t.Helper()
	running := new(load)
	var served sync.WaitGroup
	for _, protocol := range server.Protocols() {
		for _, n := range []int{1, 1, 7, 500} {
			served.Add(1)
			running.clients.Go(func() {
				client, done := who.dial(p, protocol), sync.OnceFunc(served.Done)
				defer client.close()
				defer done()
				for turn := 0; ; turn++ {
					space := spaces[turn%len(spaces)]
					ids, err := client.draw(space, n)
					if err != nil {
						running.failure.CompareAndSwap(nil, new(fmt.Errorf("%s: %w", protocol, err)))
						return
					}
					if l.add(protocol, space, ids); len(ids) != n {
						t.Errorf("%s gave %d IDs for %d", protocol, len(ids), n)
					}
					if turn == len(spaces) {
						done()
					}
				}
			})
		}
	}
	served.Wait()
	testkit.Check(t, running.err())
	return running
}

func (l *load) err() error {
	if failure := l.failure.Load(); failure != nil {
		return *failure
	}
	return nil
}

// A request that was begun and not answered would leave a gap in a counter.
func TestGracefulStopLosesNothing(t *testing.T) {
	for _, security := range []string{"plain", "tls"} {
		t.Run(security, func(t *testing.T) {
			if security == "tls" {
				testkit.Slow(t, "it waits out a second drain")
			}
			location, env := newStore(t)
			store := openStore(t, location)
			testkit.Check(t, firn.CreateCounter(t.Context(), store, "plain", firn.CounterSpec{}))
			testkit.Check(t, firn.CreateCounter(t.Context(), store, "ordered", firn.CounterSpec{Ordered: true}))
			args, who := []string{"--drain", "5s"}, caller{}
			if security == "tls" {
				pair := newKeyPair(t)
				args, who.roots = append(args, pair.flags(t, t.TempDir())...), pair.roots
			}
			p, received := serve(t, env, args...), newLedger()
			running := received.load(t, p, who, "snowflake", "plain", "ordered")

			p.signal(syscall.SIGTERM)
			testkit.Eventually(t, func() error {
				if _, err := who.get(p, "/readyz"); err != nil {
					wantError(t, err, "503")
					return nil
				}
				return errors.New("it is still ready")
			})
			_, err := who.get(p, "/healthz")
			testkit.Check(t, errors.Join(err, who.once(p, server.Redis, "js53"), running.err()))
			p.wait()
			running.clients.Wait()

			for _, name := range []string{"plain", "ordered"} {
				space, err := firn.Lookup(t.Context(), store, name)
				if got := len(received.distinct(t, name)); err != nil || uint64(got) != space.Taken {
					t.Errorf("%s: clients got %d numbers, and %d are taken (%v)", name, got, space.Taken, err)
				}
			}
			received.distinct(t, "snowflake")
			space, err := firn.Inspect(t.Context(), store, "snowflake")
			if err != nil || len(space.Slots) == 0 || slices.ContainsFunc(space.Slots, func(s firn.Slot) bool { return !s.Released }) {
				t.Errorf("slots = %+v, %v; want all released", space.Slots, err)
			}
		})
	}
}

func TestTwoServersKilledUnderLoad(t *testing.T) {
	const kills = 10
	postgres := testserver.For(t, testserver.Postgres)
	store := openStore(t, postgres.URL())
	for name, spec := range map[string]firn.CounterSpec{"plain": {}, "ordered": {Ordered: true}, "shuffled": {Shuffled: true}, "day:*": {}} {
		testkit.Check(t, firn.CreateCounter(t.Context(), store, name, spec))
	}
	// With a tick of a second, a server is back within the tick in which it was killed.
	spaces := []string{"snowflake", "idcreator", "plain", "ordered", "shuffled", "day:1"}
	received := newLedger()
	var servers [2]*process
	var loads [2]*load
	start := func(i int) {
		servers[i] = serve(t, []string{"FIRN_STORE=" + postgres.URL()})
		loads[i] = received.load(t, servers[i], caller{}, spaces...)
	}
	end := func(i int, sig os.Signal) {
		testkit.Check(t, loads[i].err())
		servers[i].signal(sig)
		<-servers[i].ended
		loads[i].clients.Wait()
	}
	start(0)
	start(1)
	for kill := range kills {
		time.Sleep(300 * time.Millisecond)
		end(kill%2, syscall.SIGKILL)
		start(kill % 2)
	}
	for i, p := range servers {
		end(i, syscall.SIGTERM)
		p.wait()
	}
	for _, space := range spaces {
		t.Logf("%s: %d IDs, %d distinct", space, len(received.ids[space]), len(received.distinct(t, space)))
	}
	t.Logf("%d kills; requests answered: %v", kills, received.requests)
}
