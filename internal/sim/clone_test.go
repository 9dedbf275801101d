package sim

import (
	"context"
	"crypto/rand"
	"maps"
	mathrand "math/rand/v2"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/firnid/firn"
)

// A tape is a source of random bytes that can start again while it is in use.
type tape struct {
	mu    sync.Mutex
	bytes mathrand.ChaCha8
}

func (t *tape) restart(seed byte) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.bytes = *mathrand.NewChaCha8([32]byte{seed})
}

func (t *tape) Read(p []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.bytes.Read(p)
}

// clones returns two hosts on one cluster, which have both done what past does.
// Memory cannot be copied through firn's API. So each lives through the same
// instant, with the same random bytes, on a cluster of its own. That the two
// then hold the same records, nonces and all, shows that the hosts are alike.
func clones(t *testing.T, w *world, past func(int, *host)) (twins [2]*host) {
	w.goodClocks, w.store.latency = true, 0
	kind := pick(w.dice, firn.NoFailover, firn.NoReplica, firn.LossyFailover)
	random, usual := &tape{}, rand.Reader
	rand.Reader = random
	t.Cleanup(func() { rand.Reader = usual })
	for i, name := range []string{"left", "right"} {
		random.restart(1)
		twins[i] = newCluster(w, "db", kind).newHost(w.dice, name)
		past(i, twins[i])
		synctest.Wait()
	}
	if !maps.Equal(twins[0].cluster.newest().values, twins[1].cluster.newest().values) || w.now() != 0 {
		t.Fatal(w.report("the two pasts differ"))
	}
	random.restart(2)
	alter(twins, func() { twins[1].cluster, w.store.latency = twins[0].cluster, 5*time.Millisecond })
	return twins
}

// alter changes what the twins' calls depend on, while their goroutines are running.
func alter(twins [2]*host, do func()) {
	for _, h := range twins {
		h.mu.Lock()
		defer h.mu.Unlock()
	}
	do()
}

// withClones runs a test in many worlds.
func withClones(t *testing.T, test func(*testing.T, *world)) {
	for seed := *firstSeed; seed < *firstSeed+max(seedsToRun()/10, 1) && !t.Failed(); seed++ {
		synctest.Test(t, func(t *testing.T) {
			w := newWorld(seed)
			if test(t, w); w.failed() {
				t.Error(w.report(w.failure))
			}
		})
	}
}

// cloneCounter returns a counter that is open in two clones, with what it issued before.
func cloneCounter(t *testing.T, w *world, kind string) (c *tally, twins [2]*host, counters [2]*firn.Counter) {
	draws := w.dice.between(0, 3)
	twins = clones(t, w, func(i int, h *host) {
		c = (&site{w: w}).addCounter(kind, false)
		err := firn.CreateCounter(context.Background(), h, c.name, c.spec)
		if err == nil {
			counters[i], err = c.open(h, 0, time.Second)
		}
		for n := 0; n < draws && err == nil; n++ {
			_, err = c.draw(h, counters[i], 2, time.Second)
			synctest.Wait()
		}
		if err != nil {
			t.Fatal(err)
		}
	})
	return c, twins, counters
}

func TestClonedOrderedCounterNeverRepeats(t *testing.T) {
	withClones(t, func(t *testing.T, w *world) {
		c, twins, counters := cloneCounter(t, w, "ordered")
		// Replies are lost, so that a clone has to judge whose write it finds.
		alter(twins, func() {
			w.calm, w.store.rates = time.Hour, map[path]float64{faultNoReply: 0.2, faultLost: 0.2, faultResent: 0.2}
			twins[0].sound, twins[1].sound = false, false
		})
		for i, h := range twins {
			d := w.dice.fork()
			w.actors = append(w.actors, func() {
				defer counters[i].Close()
				for range d.between(0, 6) {
					time.Sleep(d.upTo(20 * time.Millisecond))
					if _, err := c.draw(h, counters[i], d.between(1, 3), 10*time.Second); err != nil {
						h.failf("%v", err)
					}
				}
			})
		}
		w.run()
		checkCounterGoesOn(c, twins[0])
	})
}

// checkCounterGoesOn has a new process take more numbers than the clones had.
func checkCounterGoesOn(c *tally, beside *host) {
	h := beside.cluster.newHost(beside.w.dice, "next")
	counter, err := c.open(h, 0, time.Second)
	if err == nil {
		defer counter.Close()
		_, err = c.draw(h, counter, 2000, time.Second)
	}
	if err != nil {
		h.failf("%v", err)
	}
}

// Clones share what was in stock. So here only one of them uses that.
func TestClonedCounterPartsAtItsNextWrite(t *testing.T) {
	withClones(t, func(t *testing.T, w *world) {
		c, twins, counters := cloneCounter(t, w, "plain")
		must := func(_ []firn.ID, err error) {
			if err != nil {
				w.failf("%v", err)
			}
		}
		shared := int(counters[0].Status().Stock)
		must(c.draw(twins[0], counters[0], shared+w.dice.between(1, 300), time.Second))
		if w.dice.chance(0.5) {
			unchecked := &tally{name: c.name, ledger: newLedger()}
			must(unchecked.draw(twins[1], counters[1], shared, time.Second))
			for range 4 {
				i := w.dice.IntN(2)
				must(c.draw(twins[i], counters[i], w.dice.between(1, 300), time.Second))
			}
		}
		counters[1].Close()
		checkCounterGoesOn(c, twins[0])
		must(c.draw(twins[0], counters[0], 300, time.Second))
		counters[0].Close()
	})
}

func TestClonedGeneratorPartsAtItsNextWrite(t *testing.T) {
	withClones(t, func(t *testing.T, w *world) {
		s, d := &site{w: w}, w.dice
		s.addSnowflake(pick(d, 2, 4), time.Second)
		opts := firn.Options{MaxLead: time.Minute, MaxSlots: 1, Seed: d.Uint64()}
		var generators [2]*firn.Generator
		twins := clones(t, w, func(i int, h *host) {
			var err error
			if generators[i], err = s.openGenerator(h, opts, time.Second); err != nil {
				t.Fatal(err)
			}
		})
		defer generators[0].Close()
		// The right one wakes later, while the left one has been at work.
		alter(twins, func() { twins[1].pause = period{0, 2*time.Second + d.upTo(pick(d, 5*time.Second, time.Minute))} })
		draw := func(h *host, g *firn.Generator) {
			if _, err := s.drawSnowflakes(h, g, 200, time.Second); err != nil {
				h.failf("%v", err)
			}
		}
		w.sleepUntil(twins[1].pause.to)
		draw(twins[0], generators[0])
		if d.chance(0.5) {
			time.Sleep(2 * time.Second)
			draw(twins[1], generators[1])
			draw(twins[0], generators[0])
		}
		generators[1].Close()

		h := twins[0].cluster.newHost(d, "next")
		next, err := s.openGenerator(h, opts, time.Second)
		if err != nil {
			t.Fatal(w.report(err.Error()))
		}
		defer next.Close()
		draw(h, next)
		time.Sleep(2 * time.Second)
		draw(twins[0], generators[0])
		if status := generators[0].Status(); status.Rewinds > 0 {
			w.failf("the left clone's mark was lowered")
		}
	})
}
