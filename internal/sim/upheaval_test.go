package sim

import (
	"fmt"
	"strings"
	"time"

	"github.com/firnid/firn"
)

const (
	pathLostTail    path = "upheaval: a failover lost writes"
	pathLostEra     path = "upheaval: a failover lost the beginning of an era"
	pathLostHealing path = "upheaval: a failover lost a part of the era before"
)

func upheavalPaths() []path { return []path{pathLostTail, pathLostEra, pathLostHealing} }

// An upheaval is a change of primary.
type upheaval struct {
	lag       time.Duration // the writes of so long are lost
	down      time.Duration // until the new primary answers
	afterlife time.Duration // until the old one stops

	// What changes in the history.
	server, data bool
}

// newFailover returns a failover with so long between the last write that
// could survive and the new primary.
func newFailover(d dice, gap time.Duration) upheaval {
	u := upheaval{server: true, lag: pick(d, gap, gap, d.upTo(gap), 0)}
	u.down = gap - u.lag
	u.afterlife = pick(d, 0, u.down+d.upTo(grace), u.down+grace)
	return u
}

// An aftermath is what an upheaval came to.
type aftermath struct {
	upheaval
	sameServer bool          // whether the surviving record of the era names the new primary's server
	survived   time.Duration // when the last surviving write was made
	born       time.Duration // when the new primary answers
	over       time.Duration // when it is the only one that does
}

func (a aftermath) gap() time.Duration { return a.born - a.survived }

// strike replaces the newest primary. It keeps the writes from before keep.
func (c *cluster) strike(d dice, u upheaval, keep time.Duration) aftermath {
	c.mu.Lock()
	defer c.mu.Unlock()
	old, now := c.newest(), c.w.now()
	cut := max(now-u.lag+1, keep)
	old.serves.to = now + u.afterlife
	// A long loss ends in doubt, and so does a restore that is seen as one.
	if now+u.down-cut <= longLoss && (u.server || old.server != c.primaries[0].server) {
		for _, p := range c.primaries[1:] {
			cut = p.spareOpenEra(now, cut)
		}
	}
	if began := old.eraBegan(); len(c.primaries) > 1 && began != never {
		c.w.reachIf(cut <= began, pathLostEra)
		c.w.reachIf(cut > began && cut < began+grace && now > began+grace, pathLostHealing)
	}
	p := c.add(d, old.before(cut), now+u.down)
	if u.server {
		p.server, p.alone, p.waits = p.name, d.chance(0.5), c.kind != firn.LosslessFailover
	} else {
		p.offset = old.offset
	}
	if u.data {
		p.data = p.name
	}
	old.alone = false
	a := aftermath{upheaval: u, born: p.serves.from, over: p.serves.from}
	for _, earlier := range c.primaries[:len(c.primaries)-1] {
		a.over = max(a.over, earlier.serves.to)
	}
	a.sameServer = strings.Contains(p.values[eraKey], fmt.Sprintf(`"server":%q`, p.server))
	if len(p.log) > 0 {
		a.survived = p.log[len(p.log)-1].at
	}
	c.w.reachIf(u.server && !u.data && len(p.log) < len(old.log), pathLostTail)
	c.w.tracef("%s serves until %v, and %s from %v with the writes up to %v; new server %t, new data %t",
		old.name, old.serves.to, p.name, a.born, a.survived, u.server, u.data)
	return a
}

// spareOpenEra keeps a short loss from taking every trace of an era that opens
// on p. No successor could know of that era, and firn does not cover it. So either
// p stops before its era opens, or the cut that it returns is late enough.
func (p *primary) spareOpenEra(now, cut time.Duration) time.Duration {
	began := p.eraBegan()
	opens := min(began, now)
	if p.waits {
		opens += grace
	}
	switch {
	case cut > began:
	case opens >= now:
		p.serves.to = min(p.serves.to, opens)
	case p.serves.to > opens:
		return began + 1
	}
	return cut
}

// restart stops the newest primary for a time. It loses nothing.
func (c *cluster) restart(down time.Duration) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.newest().restart = period{c.w.now(), c.w.now() + down}
	c.w.tracef("%s restarts, which takes %v", c.newest().name, down)
}

// wasSplit reports whether two primaries have served at once.
func (c *cluster) wasSplit() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	for i, p := range c.primaries[1:] {
		if c.primaries[i].serves.to > p.serves.from {
			return true
		}
	}
	return false
}

// newRestore returns a restore of a backup that is so old: of a dump into the
// same server or another, or to a point in time.
func (c *cluster) newRestore(d dice, age time.Duration) upheaval {
	u := upheaval{lag: age, down: d.upTo(pick(d, time.Second, time.Minute)), data: true}
	if c.kind != firn.NoFailover && d.chance(0.3) {
		u.server, u.data, u.afterlife = true, d.chance(0.5), pick(d, 0, u.down+grace)
	}
	return u
}

// strikeWithin is strike, with at most gap between the last surviving write and the new primary.
func (c *cluster) strikeWithin(d dice, u upheaval, gap time.Duration) aftermath {
	c.mu.Lock()
	log, born := c.newest().log, c.w.now()+u.down
	last := log[len(log)-1].at
	keep := last
	for i := len(log) - 1; i >= 0 && log[i].at >= max(born-gap, setUp); i-- {
		keep = log[i].at
	}
	c.mu.Unlock()
	early := max(born-gap-last, 0)
	u.down, u.afterlife = u.down-early, max(u.afterlife-early, 0)
	return c.strike(d, u, keep+1)
}

// latestEra returns when the latest era of any primary began.
func (c *cluster) latestEra() (began time.Duration) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, p := range c.primaries {
		if at := p.eraBegan(); at != never {
			began = max(began, at)
		}
	}
	return began
}
