package sim

import (
	"time"

	"github.com/firnid/firn"
)

const (
	pathNoOperator  path = "storm: a failover with lost writes needed no operator"
	pathNewReplica  path = "storm: a failover to a replica that appeared during the run"
	pathNobodyThere path = "storm: an upheaval with nothing running"
)

func stormPaths() []path { return []path{pathNoOperator, pathNewReplica, pathNobodyThere} }

// A storm is a run of upheavals, under faulty processes that take all they can.
// It checks that nothing repeats, that counters refuse just when they should,
// and that all works at the end.
type storm struct {
	*site
	events   []event
	target   *cluster
	short    bool          // whether every loss is short, so that nothing may end in doubt
	watched  bool          // whether a process to which nothing happens runs throughout
	deserted bool          // whether every other process ends at each event
	floors   int           // how many raises and upheavals may have put the snowflake ahead
	keep     time.Duration // no upheaval loses what was written before
}

// An event is something that the script does, at a time or as soon after as it can.
type event struct {
	at   time.Duration
	kind string
}

func planStorm(w *world) {
	d := w.dice
	s := &storm{site: newSite(w, pick(d, firn.LossyFailover, firn.LossyFailover, firn.LossyFailover, firn.LossyFailover,
		firn.LossyFailover, firn.LosslessFailover, firn.NoReplica, firn.NoFailover)), keep: setUp}
	s.target = newCluster(w, "new", pick(d, firn.LossyFailover, s.first.kind))
	s.short = s.first.kind == firn.LossyFailover && d.chance(0.5)
	s.watched, s.deserted = s.short || d.chance(0.2), d.chance(0.2)
	s.planEvents(d)
	if d.chance(0.5) {
		s.addSnowflake(pick(d, 0, 0, 1, 2, 4, 6), pick(d, time.Second, time.Second, 2*time.Second, 10*time.Second, time.Minute))
		s.addSnowflakeLoad(d)
	} else {
		c := s.addCounter(pick(d, "plain", "ordered", "shuffled"), d.chance(0.25))
		s.addCounterLoad(d, c)
	}
	s.direct(s.script)
}

func (s *storm) planEvents(d dice) {
	at := setUp + d.upTo(pick(d, 30*time.Second, 3*time.Minute, 6*time.Minute))
	if !s.short && d.chance(0.3) {
		s.first.replicaAt = at - d.upTo(pick(d, 20*time.Second, at))
	}
	moves := !s.short && d.chance(0.2)
	for range pick(d, 1, 1, 1, 2, 3, 4) {
		kind := pick(d, "failover", "failover", "failover", "failover", "restart", "retire", "raise")
		if !s.short && d.chance(0.4) {
			kind = pick(d, "long failover", "restore", "restore", "rebuild")
		}
		if moves && d.chance(0.7) {
			kind, moves = "move", false
		}
		s.events = append(s.events, event{at, kind})
		at += d.upTo(pick(d, 30*time.Second, 90*time.Second, 4*time.Minute))
	}
	s.w.calm = s.events[len(s.events)-1].at + time.Minute + d.upTo(2*time.Minute)
	s.w.tracef("events %v, replica from %v", s.events, s.first.replicaAt)
}

func (s *storm) script(d dice) {
	if s.watched {
		_, watcher := s.watch(d)
		defer watcher.Close()
	}
	for _, e := range s.events {
		s.w.sleepUntil(e.at)
		s.happen(d, e.kind)
	}
	s.w.sleepUntil(s.w.calm)
	s.checkAtWork(d)
}

func (s *storm) happen(d dice, kind string) {
	c, o := s.cluster(), s.operator
	failsOver := c.kind == firn.LossyFailover && s.w.now() > c.replicaAt
	switch {
	case kind == "restart":
		time.Sleep(6 * time.Second) // or it would be part of the failover before
		down := d.upTo(pick(d, 5*time.Second, 3*time.Minute))
		c.restart(down)
		time.Sleep(down)
	case kind == "raise" && s.ids != nil:
		s.mend(d)
		o.raiseFloor(d.upTo(pick(d, time.Minute, 5*time.Minute, time.Hour)))
		s.floors++
		s.keep = s.w.now() + 1
	case kind == "move":
		s.mend(d)
		o.move(d, s.target)
		s.keep, o.since, o.recoveries = s.w.now()+1, never, nil
	case kind == "retire" && len(s.counters) > 0 && s.counters[0].used.Load():
		s.mend(d)
		o.retire(d, s.counters[0])
		s.keep = s.w.now() + 1
	case kind == "rebuild" && c.rebuilds:
		s.strike(d, upheaval{data: true})
	case kind == "restore" || c.kind == firn.NoFailover || c.kind == firn.NoReplica:
		s.strike(d, c.newRestore(d, d.upTo(pick(d, 20*time.Second, s.w.now()))))
	case c.kind == firn.LosslessFailover:
		s.strike(d, upheaval{server: true, down: d.upTo(pick(d, time.Second, shortLoss, 3*time.Minute))})
	case failsOver && kind == "long failover":
		s.strike(d, newFailover(d, shortLoss+d.upTo(pick(d, 40*time.Second, 4*time.Minute))))
	case failsOver:
		s.strike(d, newFailover(d, pick(d, d.upTo(5*time.Second), d.upTo(30*time.Second), d.upTo(shortLoss), shortLoss-5*time.Second)))
	}
}

// strike causes an upheaval, and does what an operator then would.
func (s *storm) strike(d dice, u upheaval) {
	c, o, keep := s.cluster(), s.operator, s.keep
	if u.server && !u.data && c.kind == firn.LossyFailover {
		keep = max(keep, c.replicaAt) // a replica starts as a copy
	}
	if c.kind == firn.LosslessFailover && u.lag > 0 {
		u.data = true // its user has stated that no other server is behind
	}
	if u.data && u.lag > 0 && c.rebuilds {
		// A table that is dumped and loaded again between two beats looks like one that was rebuilt.
		u.down += 2 * grace
		if c.kind == firn.LosslessFailover {
			u.down += longLoss // or like a replica's copy
		}
		u.afterlife = min(u.afterlife, u.down)
	}
	if s.ids != nil && !s.short {
		// Floors on top of others lie further ahead than a successor that never heard of them would go.
		if s.floors++; s.floors > 1 {
			keep, u.afterlife = max(keep, c.latestEra()+1), 0
		}
	}
	a := c.strike(d, u, keep)
	o.note(a)
	// Limits need a moment to come into force, and so a new replica may end in doubt.
	automatic := a.server && !a.data && c.kind >= firn.LossyFailover && a.gap() <= shortLoss && (c.replicaAt <= 0 || a.survived > c.replicaAt+30*time.Second)
	if !automatic || !s.watched || c != s.first {
		s.excuse(firn.ErrRewound)
	}
	s.w.reachIf(automatic && s.watched && !s.excused(firn.ErrRewound) && a.lag > 0, pathNoOperator)
	s.w.reachIf(automatic && c.replicaAt > 0, pathNewReplica)
	s.w.reachIf(s.deserted && !s.watched, pathNobodyThere)
	s.w.sleepUntil(a.born)

	reloaded := a.data && a.sameServer && !c.rebuilds
	if mustRefuse := reloaded || a.gap() > longLoss && c.kind != firn.LosslessFailover; mustRefuse && d.chance(0.8) {
		s.w.sleepUntil(a.over + d.upTo(pick(d, time.Second, time.Minute)))
		o.checkRefusal()
		if d.chance(0.7) {
			o.recover()
		} else {
			o.raiseAll()
		}
	}
}

// mend waits until old primaries are gone, and recovers if the era is in doubt.
func (s *storm) mend(d dice) {
	time.Sleep(grace)
	era := s.operator.era()
	for ; era.State == firn.EraWaiting; era = s.operator.era() {
		_, watcher := s.watch(d)
		time.Sleep(25 * time.Second)
		watcher.Close()
		if s.w.now() > s.w.calm+time.Hour {
			s.w.failf("the era does not open: %+v", era)
			return
		}
	}
	if era.State != firn.EraInDoubt {
		return
	}
	if !s.excused(firn.ErrRewound) {
		s.w.failf("the era is in doubt for no reason: %v", era.Err)
	}
	s.operator.recover()
}

// checkAtWork checks that, once the others have gone, a new process can issue.
func (s *storm) checkAtWork(d dice) {
	const patience = 15 * time.Minute // for a limit to rise, or a crashed holder's slot
	s.mend(d)
	for _, c := range s.counters {
		if err := s.operator.drawOne(c, patience); err != nil {
			s.w.failf("%s does not work at the end: %v", c.name, err)
		}
	}
	if s.ids == nil {
		return
	}
	h := s.operator.connect(s.cluster())
	g, err := s.openGenerator(h, firn.Options{MinHold: 5 * time.Minute}, 2*patience)
	if err == nil {
		defer g.Close()
		_, err = s.drawSnowflakes(h, g, 4, patience)
	}
	if err != nil {
		s.w.failf("snowflakes do not work at the end: %v", err)
	}
}
