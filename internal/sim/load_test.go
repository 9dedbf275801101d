package sim

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/firnid/firn"
)

const (
	pathFutureFloor path = "load: raised a floor into the future"
	pathAtLimit     path = "load: a counter waited for its limit"
	pathYoungMember path = "load: first used a member just before an upheaval"
	pathBackfilled  path = "load: backfilled"
)

func loadPaths() []path {
	return []path{pathFutureFloor, pathAtLimit, pathYoungMember, pathBackfilled, pathCrash, pathPause, pathPartition}
}

// near returns a time shortly before or after an event, or any time.
func (s *storm) near(d dice) time.Duration {
	at := pick(d, s.events...).at + d.around(pick(d, 5*time.Second, 40*time.Second, 150*time.Second))
	return min(max(pick(d, at, at, at, d.upTo(s.w.calm)), setUp+d.upTo(time.Second)), s.w.calm-1)
}

// spawn plans a process with its mishaps. It lives for a moment, a while or to the end.
func (s *storm) spawn(born time.Duration, actor func(dice, *host)) {
	w, d := s.w, s.w.dice
	w.processes++
	h := s.first.newHost(d, fmt.Sprint("p", w.processes))
	h.sound, h.habit = false, pick(d, follows, lingers, lingers, flips, sticks)
	h.born, h.crashes = born, d.chance(0.4)
	h.ends = min(pick(d, born+d.upTo(2*time.Second), born+d.upTo(time.Minute), max(born, s.near(d)), w.calm, w.calm), w.calm)
	for _, e := range s.events {
		if s.deserted && born < e.at {
			h.ends = min(h.ends, e.at)
		}
	}
	mishap := func() period {
		if !d.chance(0.2) {
			return period{}
		}
		from := s.near(d)
		return period{from, min(from+d.upTo(pick(d, 20*time.Second, time.Minute, 5*time.Minute)), w.calm)}
	}
	h.pause, h.partition, h.blackHole = mishap(), mishap(), d.chance(0.5)
	own := d.fork()
	w.actors = append(w.actors, func() {
		w.sleepUntil(born)
		h.cluster = s.cluster()
		h.tracef("starts %v", h)
		actor(own, h)
		w.reachIf(h.crashed(), pathCrash)
	})
}

// spawnMany plans processes, of which one starts early and one after the last event.
func (s *storm) spawnMany(d dice, actor func(dice, *host)) {
	s.spawn(setUp+d.upTo(time.Second), actor)
	for range d.between(1, 6) {
		s.spawn(s.near(d), actor)
	}
	s.spawn(s.events[len(s.events)-1].at+d.upTo(time.Minute), actor)
}

// live opens a source, uses it until the host ends, and closes it.
func live[S source](s *storm, d dice, h *host, open func(limit time.Duration) (S, error), use func(S, time.Duration) error) {
	// A waiting caller makes firn poll, so most waits are short.
	limit := func() time.Duration {
		return min(d.upTo(pick(d, 10*s.w.store.latency, 10*s.w.store.latency, time.Second)), h.ends-s.w.now())
	}
	pace := pick(d, 3*time.Second, 10*time.Second, 40*time.Second)
	rest := func() bool {
		time.Sleep(min(d.upTo(pace), h.ends-s.w.now()))
		h.thaw()
		return s.w.now() < h.ends
	}
	h.thaw()
	from, err := open(min(30*time.Second, h.ends-s.w.now()))
	for ; err != nil; from, err = open(min(30*time.Second, h.ends-s.w.now())) {
		if s.checkError(h, err); errors.Is(err, firn.ErrMoved) || !rest() {
			return
		}
	}
	for more := !h.crashed(); more; more = rest() {
		s.checkError(h, use(from, limit()))
	}
	err = from.Close()
	h.tracef("closes: %v", err)
	s.checkError(h, err)
}

func (s *storm) addCounterLoad(d dice, c *tally) {
	s.spawnMany(d, func(d dice, h *host) {
		for !c.used.Load() && s.w.now() < h.ends {
			time.Sleep(2 * time.Second)
		}
		if c.used.Load() {
			s.useCounter(d, h, c)
		}
	})
	if c.used.Load() {
		return
	}
	// The member's first user survives, and finds each new primary at once.
	h, own := s.first.newHost(d, "survivor"), d.fork()
	h.ends = s.w.calm
	born := max(s.events[0].at-time.Second-d.upTo(pick(d, 5*time.Second, time.Minute)), setUp)
	s.w.actors = append(s.w.actors, func() {
		s.w.sleepUntil(born)
		s.useCounter(own, h, c)
	})
}

func (s *storm) useCounter(d dice, h *host, c *tally) {
	most, hold := pick(d, 1, s.slack/4, s.slack, 3*s.slack), pick(d, 0, 10*time.Second)
	live(s, d, h, func(limit time.Duration) (*firn.Counter, error) {
		counter, err := c.open(h, hold, limit)
		s.w.reachIf(err == nil && !c.used.Swap(true), pathYoungMember)
		return counter, err
	}, func(counter *firn.Counter, limit time.Duration) error {
		// Numbers that stay in stock would hide a repeated reservation.
		stock := int(min(max(counter.Status().Stock, 1), uint64(3*s.slack)))
		_, err := c.draw(h, counter, pick(d, d.between(1, most), d.between(1, most), stock), limit)
		s.w.reachIf(err != nil && strings.Contains(err.Error(), "--slack"), pathAtLimit)
		return err
	})
}

func (s *storm) addSnowflakeLoad(d dice) {
	pinned := s.ids.layout.Slots() > 1 && d.chance(0.3)
	s.spawnMany(d, func(d dice, h *host) { s.useGenerator(d, h, pinned) })
	if d.chance(0.4) {
		s.spawn(s.near(d), s.backfill)
	}
}

func (s *storm) useGenerator(d dice, h *host, pinned bool) {
	tick := s.ids.layout.Tick()
	opts := firn.Options{MaxLead: pick(d, 0, max(tick, 20*time.Second)), MaxSlots: 1, Seed: d.Uint64()}
	opts.MinHold = pick(d, 0, 40*time.Second, 40*time.Second, 2*time.Minute, 2*time.Minute, 10*time.Minute)
	// With a long lead, a generator runs to the end of what it may use. A restore
	// of a backup from before it opened would leave no sign of that.
	if s.short && d.chance(0.6) {
		opts.MaxLead = 20 * time.Minute
	}
	if pinned {
		opts.Pin = map[string]int64{"worker": int64(d.between(0, 1))}
	} else if s.ids.layout.Slots() >= 16 {
		opts.MaxSlots = pick(d, 1, 1, 2)
	}
	most := pick(d, 2, 20, 2500)
	live(s, d, h, func(limit time.Duration) (*firn.Generator, error) { return s.openGenerator(h, opts, limit) },
		func(g *firn.Generator, limit time.Duration) error {
			_, err := s.drawSnowflakes(h, g, pick(d, most, d.between(1, most)), limit)
			return err
		})
}

// backfill gives IDs to rows of the last minutes, or of long ago.
func (s *storm) backfill(d dice, h *host) {
	rows := make([]time.Duration, 10)
	latest := pick(d, s.w.now(), s.w.now()-d.upTo(3*time.Minute), -time.Hour)
	for i := range rows {
		rows[i] = latest - time.Duration(i)*s.ids.layout.Tick()
	}
	err := within(3*time.Minute, func(ctx context.Context) error {
		return s.backfillRows(ctx, h, rows...)
	})
	s.w.reachIf(err == nil, pathBackfilled)
	if err != nil && !errors.Is(err, firn.ErrExhausted) && !strings.Contains(err.Error(), "may be in use") {
		s.checkError(h, err)
	}
}

func (s *site) backfillRows(ctx context.Context, h *host, rows ...time.Duration) error {
	space, err := firn.Lookup(ctx, h, s.ids.name)
	if err != nil {
		return err
	}
	b, err := firn.NewBackfill(space)
	for i := 0; i < len(rows) && err == nil; i++ {
		err = b.Add(s.w.start.Add(rows[i]))
	}
	if err != nil {
		return err
	}
	ids, err := b.Reserve(ctx, h)
	h.tracef("backfills %d: %v", ids, err)
	s.ids.ledger.record(h.process, ids)
	return err
}
