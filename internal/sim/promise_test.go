package sim

import (
	"errors"
	"strings"
	"sync"
	"time"

	"github.com/firnid/firn"
)

// The plans in this file have no faults but the one event that each is about,
// and so can hold firn to its promises of time.

const (
	resumeLimit = 25 * time.Second
	aheadLimit  = time.Minute
	pace        = 10 * time.Second // of a steady load
	// After so long, what a process first reserved has settled, and its hold has grown.
	warm = 6 * time.Minute
)

// prompt returns how long a call may take that needs only a few round trips.
func (s *site) prompt() time.Duration { return 8 * s.w.store.latency }

// A client is a process that has all of a site's spaces open.
type client struct {
	*host
	site     *site
	gen      *firn.Generator
	counters []*firn.Counter
}

// start starts a client, and fails unless its spaces are open by a point in time.
func (s *site) start(d dice, name string, by time.Duration) *client {
	return s.startWith(d, name, firn.Options{}, by)
}

func (s *site) startWith(d dice, name string, opts firn.Options, by time.Duration) *client {
	c := &client{host: s.cluster().newHost(d, name), site: s, counters: make([]*firn.Counter, len(s.counters))}
	opts.Seed = d.Uint64()
	c.each(func() (err error) {
		c.gen, err = s.openGenerator(c.host, opts, by-s.w.now())
		return err
	}, func(i int, t *tally) (err error) {
		c.counters[i], err = t.open(c.host, 0, by-s.w.now())
		return err
	})
	return c
}

// each does something with every space at once, and fails on an error.
func (c *client) each(snowflake func() error, counter func(int, *tally) error) {
	var all sync.WaitGroup
	check := func(err error) {
		if err != nil {
			c.failf("must not fail or wait here: %v", err)
		}
	}
	if c.site.ids != nil {
		all.Go(func() { check(snowflake()) })
	}
	for i, t := range c.site.counters {
		all.Go(func() { check(counter(i, t)) })
	}
	all.Wait()
}

// draw takes a snowflake that is at most so far ahead, and n numbers of each
// counter. An ordered counter may take until a point in time, and the rest must not wait.
func (c *client) draw(n int, ahead, by time.Duration) {
	s := c.site
	if s.w.failed() {
		return
	}
	c.each(func() error {
		ids, err := s.drawSnowflakes(c.host, c.gen, 1, s.prompt())
		const lead = time.Second // a predecessor with a faster clock may have used it
		if err == nil && s.timeOf(ids[0]) > s.w.now()+c.clock[0].offset+max(ahead, lead) {
			c.failf("issued a snowflake of %v, which is more than %v ahead", s.timeOf(ids[0]), ahead)
		}
		return err
	}, func(i int, t *tally) error {
		limit := s.prompt()
		if t.spec.Ordered {
			limit = max(limit, by-s.w.now())
		}
		_, err := t.draw(c.host, c.counters[i], n, limit)
		return err
	})
}

// work calls draw at a steady pace until a point in time.
func (c *client) work(until time.Duration, draw func()) {
	for next := c.w.now(); next < until; next += pace {
		c.w.sleepUntil(next)
		draw()
	}
	c.w.sleepUntil(until)
}

func (c *client) close() {
	if c.gen != nil {
		c.gen.Close()
	}
	for _, counter := range c.counters {
		if counter != nil {
			counter.Close()
		}
	}
}

func (c *client) kill() {
	c.killed.Store(true)
	c.close()
}

// addUsualSpaces adds a roomy snowflake or a counter.
func (s *site) addUsualSpaces(d dice) {
	if d.chance(0.4) {
		s.addSnowflake(8, pick(d, time.Millisecond, 10*time.Millisecond, time.Second))
	} else {
		s.addCounter(pick(d, "plain", "ordered", "shuffled"), false)
	}
}

// planFailover checks that after an automatic failover nobody is needed, that
// reservations resume in time, and that what is held serves meanwhile.
func planFailover(w *world) {
	s := newSite(w, firn.LossyFailover)
	s.slack = 1000
	s.addUsualSpaces(w.dice)
	s.direct(func(d dice) {
		old, survives := s.start(d, "old", w.now()+time.Second), d.chance(0.5)
		until := 20*time.Second + d.upTo(warm)
		if survives {
			until += warm
		}
		old.work(until, func() { old.draw(1, 0, 0) })
		u := newFailover(d, pick(d, d.upTo(shortLoss), shortLoss))
		a := s.first.strikeWithin(d, u, shortLoss)
		var both sync.WaitGroup
		if survives {
			both.Go(func() {
				defer old.close()
				old.work(a.born+3*time.Minute, func() { old.draw(1, aheadLimit, a.born+resumeLimit) })
			})
		} else {
			old.kill()
		}
		w.sleepUntil(a.born + d.upTo(pick(d, time.Second, 4*time.Second)))
		young := s.start(d, "young", a.born+resumeLimit)
		defer young.close()
		young.work(a.born+3*time.Minute, func() { young.draw(1, aheadLimit, 0) })
		both.Wait()
	})
}

// planRestore checks that after a restore snowflakes go on unaided, and that
// counters refuse until Recover, and then work at once.
func planRestore(w *world) {
	s := newSite(w, pick(w.dice, firn.NoFailover, firn.NoReplica, firn.LossyFailover, firn.LosslessFailover))
	s.slack, s.first.rebuilds = 1000, w.dice.chance(0.3)
	s.addUsualSpaces(w.dice)
	s.direct(func(d dice) {
		old := s.start(d, "old", w.now()+time.Second)
		old.work(10*time.Second+d.upTo(warm), func() { old.draw(3, 0, 0) })
		u := upheaval{lag: d.upTo(w.now()), data: true}
		if d.chance(0.5) {
			pick(d, old.kill, old.close)()
		} else {
			defer old.close()
			// To a running process, a recent backup in a store that rebuilds its tables is a short failover.
			if s.first.rebuilds {
				old.work(w.now()+longLoss+time.Second, func() { old.draw(3, 0, 0) })
				u.lag += longLoss + time.Second
			}
		}
		s.operator.note(s.first.strike(d, u, setUp))
		if len(s.counters) > 0 {
			s.operator.checkRefusal()
			s.operator.recover()
		}
		young := s.start(d, "young", w.now()+resumeLimit)
		defer young.close()
		young.work(w.now()+3*time.Minute, func() { young.draw(3, 12*time.Minute, 0) })
	})
}

// planSnapshot checks that a running process notices a store that goes back
// under the same history. What is issued until then is not covered.
func planSnapshot(w *world) {
	s := newSite(w, pick(w.dice, firn.NoReplica, firn.LossyFailover))
	c := s.addCounter("ordered", false)
	s.direct(func(d dice) {
		_, watcher := s.watch(d)
		defer watcher.Close()
		time.Sleep(time.Minute)
		if err := s.operator.drawOne(c, time.Second); err != nil {
			w.failf("%v", err)
		}
		time.Sleep(20 * time.Second)
		s.operator.note(s.first.strike(d, upheaval{lag: 30*time.Second + d.upTo(30*time.Second)}, setUp))
		time.Sleep(6 * time.Second)
		s.operator.checkRefusal()
	})
}

// planNoLoss checks that nothing waits and nothing is skipped through a plain
// restart or a lossless failover, nor in bursts of any size with no lagging replica.
func planNoLoss(w *world) {
	s := newSite(w, pick(w.dice, firn.NoFailover, firn.NoReplica, firn.LossyFailover, firn.LosslessFailover))
	most := 5 * s.slack
	if s.first.kind == firn.LossyFailover {
		s.slack, most = 1000, 3
	}
	if w.dice.chance(0.3) {
		s.addSnowflake(8, time.Millisecond)
	} else {
		s.addCounter(pick(w.dice, "plain", "ordered"), w.dice.chance(0.3))
	}
	s.direct(func(d dice) {
		c, issued := s.start(d, "first", w.now()+time.Second), int64(0)
		for range d.between(1, 3) {
			c.work(w.now()+d.upTo(time.Minute), func() {
				n := d.between(1, most)
				c.draw(n, 0, 0)
				issued += int64(n)
			})
			restarts := d.chance(0.5)
			if restarts {
				c.close()
			}
			down := d.upTo(pick(d, time.Second, time.Minute, 5*time.Minute))
			if s.first.kind == firn.LosslessFailover && !restarts && down < shortLoss-10*time.Second {
				s.first.strike(d, upheaval{server: true, down: down}, setUp)
			} else {
				s.first.restart(down)
			}
			time.Sleep(down)
			if restarts {
				c = s.start(d, "next", w.now()+time.Second)
			} else {
				time.Sleep(6 * time.Second) // until it has looked at the store again
			}
		}
		c.draw(1, 0, 0)
		c.close()
		for _, t := range s.counters {
			if t.highest.Load() != issued+1 {
				w.failf("%s reached %d with %d numbers", t.name, t.highest.Load(), issued+1)
			}
		}
	})
}

// planSteadyLoad checks that with a replica a steady load of any rate never
// waits for the limit once it is warm.
func planSteadyLoad(w *world) {
	s := newSite(w, firn.LossyFailover)
	c := s.addCounter(pick(w.dice, "plain", "ordered"), false)
	s.direct(func(d dice) {
		const warmedUp = 4 * warm
		var all sync.WaitGroup
		for range d.between(1, 3) {
			d, n := d.fork(), d.between(1, pick(d, 2, s.slack/4, s.slack/2))
			all.Go(func() {
				time.Sleep(d.upTo(pace))
				client := s.start(d, "steady", warm)
				defer client.close()
				if w.failed() {
					return
				}
				client.work(warmedUp, func() {
					_, err := c.draw(client.host, client.counters[0], n, pace/5)
					s.checkError(client.host, err)
				})
				client.work(warmedUp+warm, func() { client.draw(n, 0, w.now()+3*s.prompt()) })
			})
		}
		all.Wait()
	})
}

// planBurst checks that with a replica a burst of up to the slack does not
// wait, that a larger one says why it does, and that it is served in the end.
func planBurst(w *world) {
	s := newSite(w, firn.LossyFailover)
	s.slack = pick(w.dice, s.slack, 1000)
	c := s.addCounter(pick(w.dice, "plain", "ordered", "shuffled"), w.dice.chance(0.3))
	s.direct(func(d dice) {
		client := s.start(d, "first", w.now()+time.Second)
		defer func() { client.close() }()
		bursts := d.between(0, 3)
		for range bursts {
			for left := s.slack; left > 0; {
				n := pick(d, left, d.between(1, left))
				client.draw(n, 0, 0)
				left -= n
			}
			restarts := d.chance(0.5)
			if restarts {
				client.close()
			}
			time.Sleep(warm)
			if restarts {
				client = s.start(d, "next", w.now()+time.Second)
			}
		}
		if bursts > 0 || w.failed() { // use has made the limit grow
			return
		}
		_, err := c.draw(client.host, client.counters[0], 2*s.slack, time.Second)
		if !errors.Is(err, firn.ErrUnavailable) || !strings.Contains(err.Error(), "--slack") || !strings.Contains(err.Error(), "lossless_failover") {
			w.failf("a burst of twice the slack gave %v", err)
		}
		if _, err := c.draw(client.host, client.counters[0], 2*s.slack, 5*time.Minute); err != nil {
			w.failf("a burst of twice the slack was never served: %v", err)
		}
	})
}
