package sim

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/firnid/firn"
)

// setUp is when a site's spaces exist. Nothing loses what was written before.
const setUp = time.Second

// A site is a cluster with its spaces, and what has happened to them.
type site struct {
	w        *world
	first    *cluster
	operator *operator
	ids      *snowflake
	counters []*tally
	slack    int // of each counter

	moved   atomic.Pointer[cluster] // where a move has ended
	excuses sync.Map                // the errors that events so far may cause
}

// A tally is a counter, and the numbers that it has issued.
type tally struct {
	name, declared string
	spec           firn.CounterSpec
	ledger         *ledger
	used           atomic.Bool  // whether a member has had its first use
	highest        atomic.Int64 // of the numbers returned
}

// newSite plans a site with no spaces. Its world lasts for as long as its actors.
func newSite(w *world, kind firn.Failover) *site {
	d := w.dice
	w.store.latency = pick(d, time.Millisecond, 5*time.Millisecond, 40*time.Millisecond)
	s := &site{w: w, first: newCluster(w, "db", kind), slack: pick(d, 20, 50, 100)}
	s.operator = newOperator(s)
	w.tracef("failover %d, slack %d, latency %v, faults %v", kind, s.slack, w.store.latency, w.store.rates)
	return s
}

// cluster returns where new processes are pointed.
func (s *site) cluster() *cluster {
	if c := s.moved.Load(); c != nil {
		return c
	}
	return s.first
}

// addSnowflake plans a space with two IDs for each tick and slot, so that a few
// hundred IDs cover all that a generator has reserved.
func (s *site) addSnowflake(workerBits int, tick time.Duration) {
	worker := ""
	if workerBits > 0 {
		worker = fmt.Sprintf("worker=%d,", workerBits)
	}
	epoch := s.w.start.Add(-24*time.Hour - s.w.dice.upTo(tick))
	layout := firn.MustParseLayout(fmt.Sprintf("time=40,%ssequence=1,tick=%v,epoch=%d", worker, tick, epoch.UnixMilli()))
	s.ids = &snowflake{w: s.w, name: "ids", layout: layout, ledger: newLedger()}
	s.w.tracef("layout %s", layout)
}

// addCounter plans a counter that is "plain", "ordered" or "shuffled".
func (s *site) addCounter(kind string, member bool) *tally {
	c := &tally{name: kind, declared: kind, ledger: newLedger()}
	c.spec = firn.CounterSpec{Max: 1e12, Slack: int64(s.slack), Ordered: kind == "ordered", Shuffled: kind == "shuffled"}
	if member {
		c.name, c.declared = kind+":1", kind+":*"
	}
	c.used.Store(!member)
	s.counters = append(s.counters, c)
	return c
}

// direct gives the site its script, which runs once the spaces exist.
func (s *site) direct(script func(dice)) {
	d := s.w.dice.fork()
	s.w.actors = append(s.w.actors, func() {
		s.create()
		s.w.sleepUntil(setUp)
		script(d)
	})
}

func (s *site) create() {
	o := s.operator
	var creating sync.WaitGroup
	if s.ids != nil {
		creating.Go(func() {
			o.must("create the snowflake", func(ctx context.Context, h *host) error {
				return firn.CreateSnowflake(ctx, h, s.ids.name, firn.SnowflakeSpec{Layout: s.ids.layout})
			})
		})
	}
	for _, c := range s.counters {
		creating.Go(func() {
			o.must("create "+c.declared, func(ctx context.Context, h *host) error { return firn.CreateCounter(ctx, h, c.declared, c.spec) })
		})
	}
	creating.Wait()
	if s.w.now() > setUp {
		s.w.failf("creating the spaces took until %v", s.w.now())
	}
}

// excuse allows an error from now on.
func (s *site) excuse(err error) { s.excuses.Store(err, true) }

func (s *site) excused(err error) (excused bool) {
	for _, known := range []error{firn.ErrRewound, firn.ErrMoved, firn.ErrRetired} {
		if _, ok := s.excuses.Load(known); ok && errors.Is(err, known) {
			excused = true
		}
	}
	return excused
}

// checkError checks that the faults or an event explain an error.
func (s *site) checkError(h *host, err error) {
	switch {
	case err == nil, s.excused(err), errors.Is(err, firn.ErrUnavailable), errors.Is(err, firn.ErrNoSlot):
	case errors.Is(err, context.DeadlineExceeded), errors.Is(err, context.Canceled):
	default:
		h.failf("got an error that nothing explains: %v", err)
	}
}

// draw takes n numbers in one call, and checks them.
func (c *tally) draw(h *host, from *firn.Counter, n int, limit time.Duration) ([]firn.ID, error) {
	ids, before := make([]firn.ID, n), firn.ID(c.highest.Load())
	if err := within(limit, func(ctx context.Context) error { return from.Fill(ctx, ids) }); err != nil {
		h.tracef("asks %s for %d: %v", c.name, n, err)
		return nil, err
	}
	last := ids[n-1]
	h.tracef("issues %d of %s: %d to %d", n, c.name, ids[0], last)
	c.ledger.record(h.process, ids)
	// While two primaries serve, each has an order of its own.
	if c.spec.Ordered && !h.cluster.wasSplit() {
		checkRising(h.process, before, ids)
	}
	for seen := c.highest.Load(); int64(last) > seen && !c.highest.CompareAndSwap(seen, int64(last)); {
		seen = c.highest.Load()
	}
	return ids, nil
}

func (c *tally) open(h *host, hold, limit time.Duration) (counter *firn.Counter, err error) {
	err = within(limit, func(ctx context.Context) (err error) {
		counter, err = firn.OpenCounter(ctx, h, c.name, firn.CounterOptions{MaxHold: hold, Logger: h.log()})
		return err
	})
	h.tracef("opens %s: %v", c.name, err)
	return counter, err
}

func (s *site) openGenerator(h *host, opts firn.Options, limit time.Duration) (g *firn.Generator, err error) {
	opts.Layout, opts.Now, opts.Logger = s.ids.layout, h.wallClock, h.log()
	err = within(limit, func(ctx context.Context) (err error) {
		g, err = firn.Open(ctx, h, s.ids.name, opts)
		return err
	})
	h.tracef("opens a generator with lead %v, hold %v to %v, pin %v: %v", opts.MaxLead, opts.MinHold, opts.MaxHold, opts.Pin, err)
	return g, err
}

// drawSnowflakes takes up to n IDs, and checks them. Only the first may wait.
func (s *site) drawSnowflakes(h *host, g *firn.Generator, n int, limit time.Duration) (ids []firn.ID, err error) {
	before, began := g.Last(), h.w.now()
	ctx, cancel := context.WithTimeout(context.Background(), limit)
	defer cancel()
	for len(ids) < n {
		var id firn.ID
		if id, err = g.Next(ctx); err != nil {
			break
		}
		ids = append(ids, id)
		cancel()
	}
	if len(ids) == 0 {
		h.tracef("asks for a snowflake: %v", err)
		return nil, err
	}
	h.tracef("issues %d snowflakes, %d to %d, from %v to %v", len(ids), ids[0], ids[len(ids)-1], s.timeOf(ids[0]), s.timeOf(ids[len(ids)-1]))
	s.ids.ledger.record(h.process, ids)
	checkRising(h.process, before, ids)
	if asked := s.ids.tickAt(began + h.clock[0].offset); s.ids.tickOf(ids[0]) < asked {
		h.failf("issued %d, of tick %d, for a call made in tick %d", ids[0], s.ids.tickOf(ids[0]), asked)
	}
	return ids, nil
}

// timeOf returns the point in time that a snowflake carries.
func (s *site) timeOf(id firn.ID) time.Duration { return s.ids.layout.Time(id).Sub(s.w.start) }

// watch keeps the beat going on a new host.
func (s *site) watch(d dice) (*host, *firn.EraWatcher) {
	h := s.cluster().newHost(d, "watcher")
	return h, firn.WatchEra(h, h.log())
}
