package sim

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/firnid/firn"
)

const (
	pathRefused    path = "operator: found counters refusing"
	pathRecover    path = "operator: ran Recover"
	pathReopened   path = "operator: reopened counters with Raise"
	pathMoved      path = "operator: moved the store"
	pathMovedAgain path = "operator: ran an interrupted move again"
	pathRetired    path = "operator: retired a space"
)

func operatorPaths() []path {
	return []path{pathRefused, pathRecover, pathReopened, pathMoved, pathMovedAgain, pathRetired}
}

// commandLimit is how long a command may take. It may have to wait out a grace.
const commandLimit = 40 * time.Second

// An operator runs commands, each in a process of its own to which nothing
// happens. Only a site's script uses it, once the spaces exist.
type operator struct {
	site *site

	mu   sync.Mutex
	dice dice

	// since is when the last write was made that has survived every upheaval
	// after the latest surviving Recover, or never.
	since      time.Duration
	recoveries []recovery
}

type recovery struct{ at, since time.Duration }

func newOperator(s *site) *operator { return &operator{site: s, dice: s.w.dice.fork(), since: never} }

func (o *operator) connect(c *cluster) *host {
	o.mu.Lock()
	defer o.mu.Unlock()
	return c.newHost(o.dice, "operator")
}

// try runs a command.
func (o *operator) try(what string, command func(context.Context, *host) error) error {
	h := o.connect(o.site.cluster())
	err := within(commandLimit, func(ctx context.Context) error { return command(ctx, h) })
	h.tracef("tries to %s: %v", what, err)
	return err
}

func (o *operator) must(what string, command func(context.Context, *host) error) {
	if err := o.try(what, command); err != nil {
		o.site.w.failf("the operator could not %s: %v", what, err)
	}
}

// note takes note of what an upheaval has lost.
func (o *operator) note(a aftermath) {
	o.since = min(o.since, a.survived)
	for _, r := range o.recoveries {
		if r.at > a.survived {
			o.since = min(o.since, r.since)
		}
	}
}

func (o *operator) era() (era firn.Era) {
	o.must("inspect the era", func(ctx context.Context, h *host) (err error) {
		era, err = firn.InspectEra(ctx, h)
		return err
	})
	return era
}

// drawOne opens a counter as a new process would, and takes a number.
func (o *operator) drawOne(c *tally, limit time.Duration) error {
	h := o.connect(o.site.cluster())
	counter, err := c.open(h, 0, limit)
	if err != nil {
		return err
	}
	defer counter.Close()
	_, err = c.draw(h, counter, 1, limit)
	return err
}

// checkRefusal checks that every counter refuses, and says what to run.
func (o *operator) checkRefusal() {
	for _, c := range o.site.counters {
		if err := o.drawOne(c, commandLimit); !errors.Is(err, firn.ErrRewound) || !strings.Contains(err.Error(), "firn recover") {
			o.site.w.failf("%s must refuse and say what to run, and gave %v", c.name, err)
		}
		o.site.w.reach(pathRefused)
	}
}

// recover skips just as many numbers as may have been lost.
func (o *operator) recover() {
	s, skip := o.site, int64(1)
	for _, c := range s.counters {
		then, highest := s.cluster().marks(c.name, o.since)
		skip = max(skip, highest-then)
	}
	s.w.tracef("the operator skips %d", skip)
	o.must("recover", func(ctx context.Context, h *host) error { return firn.Recover(ctx, h, skip) })
	o.recoveries, o.since = append(o.recoveries, recovery{s.w.now(), o.since}), never
	s.w.reach(pathRecover)
}

// raiseAll raises each counter just above all that was ever reserved.
func (o *operator) raiseAll() {
	s := o.site
	for _, c := range s.counters {
		then, highest := s.cluster().marks(c.name, o.since)
		o.must("raise "+c.name, func(ctx context.Context, h *host) error {
			if c.spec.Shuffled {
				return firn.RaiseBy(ctx, h, c.name, max(highest-then, 1))
			}
			return firn.Raise(ctx, h, c.name, firn.ID(highest))
		})
		s.w.reach(pathReopened)
	}
}

// move moves the store to another cluster, perhaps after attempts that were killed.
func (o *operator) move(d dice, to *cluster) {
	s := o.site
	s.excuse(firn.ErrMoved)
	for range pick(d, 0, 0, 1, 3) {
		source, target := o.connect(s.first), o.connect(to)
		source.crashes, source.ends = true, s.w.now()+d.upTo(12*s.w.store.latency)
		target.crashes, target.ends = true, source.ends
		err := within(source.ends-s.w.now(), func(ctx context.Context) error {
			_, err := firn.Move(ctx, source, target, to.name)
			return err
		})
		source.tracef("is killed in a move: %v", err)
		s.w.reachIf(err != nil, pathMovedAgain)
		time.Sleep(d.upTo(10 * time.Second))
	}
	o.must("move the store", func(ctx context.Context, h *host) error {
		_, err := firn.Move(ctx, h, o.connect(to), to.name)
		return err
	})
	for _, c := range s.counters {
		if err := o.drawOne(c, commandLimit); !errors.Is(err, firn.ErrMoved) {
			s.w.failf("%s gave %v in the store that was moved", c.name, err)
		}
	}
	s.moved.Store(to)
	s.w.reach(pathMoved)
}

// retire retires a counter for a while, and checks that it cannot start again meanwhile.
func (o *operator) retire(d dice, c *tally) {
	s := o.site
	s.excuse(firn.ErrRetired)
	name := pick(d, c.name, c.declared)
	o.must("retire "+name, func(ctx context.Context, h *host) error { return firn.Retire(ctx, h, name) })
	time.Sleep(d.upTo(40 * time.Second))
	create := o.try("create "+name, func(ctx context.Context, h *host) error { return firn.CreateCounter(ctx, h, name, c.spec) })
	if draw := o.drawOne(c, commandLimit); !errors.Is(create, firn.ErrRetired) || !errors.Is(draw, firn.ErrRetired) {
		s.w.failf("%s is retired, yet creating it gave %v, and using it %v", name, create, draw)
	}
	o.must("unretire "+name, func(ctx context.Context, h *host) error { return firn.Unretire(ctx, h, name) })
	s.w.reach(pathRetired)
}

// raiseFloor raises the snowflake to so far ahead of the clock.
func (o *operator) raiseFloor(ahead time.Duration) {
	ids := o.site.ids
	above := firn.ID(ids.tickAt(ids.w.now()+ahead) * ids.layout.Slots() * ids.layout.PerTick())
	o.must(fmt.Sprint("raise the floor by ", ahead), func(ctx context.Context, h *host) error { return firn.Raise(ctx, h, ids.name, above) })
	ids.w.reach(pathFutureFloor)
}
