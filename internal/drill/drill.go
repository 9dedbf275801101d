//go:build unix

package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/firnid/firn/internal/await"
	"github.com/firnid/firn/internal/testserver"
)

// A plan is how to drill.
type plan struct {
	firn     program
	duration time.Duration
	rate     int
	seed     uint64
}

// A space is drawn from by several processes at once.
type space struct {
	name      string
	create    string // the flags of "firn create"
	processes int
	slowdown  int // how many times more slowly than the plan's rate it is read
}

func drilled() []space {
	return []space{
		{"wide", "--layout snowflake", 3, 1},
		{"tight", "--layout js53", 3, 2}, // four slots, so they are fought over
		{"counter", "--counter", 3, 1},
		{"ordered", "--counter --ordered", 2, 4},
		{"shuffled", "--counter --shuffled", 2, 20},
	}
}

// A report is what a drill did and found.
type report struct {
	ids, repeats, falling    uint64
	processes, kills, pauses int
	storeKills               int
	networkFaults            int
	// The longest that a running process that had begun to print kept its reader waiting.
	stall, orderedStall time.Duration
	silent              []string // spaces that gave no ID
}

func (r report) check() error {
	switch {
	case r.repeats > 0 || r.falling > 0:
		return fmt.Errorf("%d IDs repeated, and %d were lower than their process's previous one", r.repeats, r.falling)
	case len(r.silent) > 0:
		return fmt.Errorf("no ID came from %s", strings.Join(r.silent, ", "))
	}
	return nil
}

// A session is one drill in progress.
type session struct {
	plan
	store *store
	heard sync.Map // the names of the spaces that have given an ID

	mu      sync.Mutex
	report  report
	running []*process
	ledgers map[string]*ledger
}

func drill(storeName string, p plan) (report, error) {
	store, err := startStore(storeName, p.firn)
	if err != nil {
		return report{}, err
	}
	defer store.remove()
	s := &session{plan: p, store: store, ledgers: map[string]*ledger{}}
	for _, sp := range drilled() {
		s.ledgers[sp.name] = &ledger{}
		if _, err := s.firn.run(cmp.Or(store.admin, store.url), "create "+sp.name+" "+sp.create); err != nil {
			return report{}, err
		}
	}

	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	var actors errgroup.Group
	stream := uint64(0)
	start := func(actor func(*rand.Rand) error) {
		stream++
		random := rand.New(rand.NewPCG(p.seed, stream))
		actors.Go(func() error { return actor(random) })
	}
	for _, sp := range drilled() {
		for range sp.processes {
			start(func(random *rand.Rand) error { return s.draw(ctx, sp, random) })
		}
	}
	s.awaitIDs()
	time.AfterFunc(p.duration, cancel)
	start(func(random *rand.Rand) error { s.harassProcesses(ctx, random); return nil })
	start(func(random *rand.Rand) error { return s.harassStore(ctx, random) })
	failure := actors.Wait()

	for name, l := range s.ledgers {
		ids, repeats := l.audit()
		s.report.ids, s.report.repeats = s.report.ids+ids, s.report.repeats+repeats
		if ids == 0 {
			s.report.silent = append(s.report.silent, name)
		}
	}
	// With the faults over, the store must serve again.
	_, err = s.firn.run(store.url, "next ordered")
	return s.report, errors.Join(failure, err)
}

// awaitIDs waits until every space has given an ID, or for half a minute.
func (s *session) awaitIDs() {
	for deadline := time.Now().Add(30 * time.Second); time.Now().Before(deadline); time.Sleep(20 * time.Millisecond) {
		heard := 0
		for range s.heard.Range {
			heard++
		}
		if heard == len(s.ledgers) {
			return
		}
	}
}

func (s *session) count(change func(*report)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	change(&s.report)
}

// harassProcesses kills, ends and pauses processes until ctx ends.
func (s *session) harassProcesses(ctx context.Context, random *rand.Rand) {
	for rest(ctx, random, 300*time.Millisecond) {
		s.mu.Lock()
		if len(s.running) > 0 {
			p := s.running[random.IntN(len(s.running))]
			switch roll := random.IntN(10); {
			case roll < 3:
				s.report.kills++
				p.signal(syscall.SIGKILL)
			case roll < 6:
				p.signal(syscall.SIGTERM)
			case roll == 6 && s.store.toleratesLongPauses():
				s.report.pauses++
				p.pause(13 * time.Second) // past its hold, so that its slot can be taken
			default:
				s.report.pauses++
				p.pause(time.Duration(random.Int64N(int64(time.Second))))
			}
		}
		s.mu.Unlock()
	}
}

// harassStore takes turns at killing the store and damaging the network, until ctx ends.
func (s *session) harassStore(ctx context.Context, random *rand.Rand) error {
	faults := []testserver.Fault{testserver.DropReplies, testserver.Refuse, testserver.Blackhole}
	calm := min(s.duration/6, 4*time.Second)
	for turn := 0; len(s.store.servers) > 0 && rest(ctx, random, calm); turn++ {
		if turn%2 == 0 {
			s.store.setFault(faults[turn/2%len(faults)])
			s.count(func(r *report) { r.networkFaults++ })
			rest(ctx, random, calm/2)
			s.store.setFault(testserver.None)
			continue
		}
		if c := s.store.centrals; c != nil {
			s.count(func(r *report) { r.storeKills++ })
			if err := c.disturb(turn/2, func() { rest(ctx, random, calm/2) }); err != nil {
				return err
			}
			continue
		}
		leader, err := s.store.leader()
		if err != nil {
			return err
		}
		leader.Kill()
		s.count(func(r *report) { r.storeKills++ })
		rest(ctx, random, calm/2)
		if err := leader.Restart(); err != nil {
			return err
		}
	}
	return nil
}

// rest sleeps for a half to the whole of d, and reports false if ctx ends first.
func rest(ctx context.Context, random *rand.Rand, d time.Duration) bool {
	return await.Sleep(ctx, d/2+time.Duration(random.Int64N(int64(d/2)))) == nil
}
