package sim

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/firnid/firn"
)

// The bounds within which firn keeps its promises.
const (
	grace     = 15 * time.Second // how long an old primary may serve beside the new one
	skew      = 5 * time.Second  // between any two clocks
	shortLoss = 90 * time.Second // up to this, no operator is needed
	longLoss  = 2 * time.Minute  // beyond this, counters refuse
)

// A cluster is a database that loses acknowledged writes: a series of
// primaries, each of which starts from a part of its predecessor's log.
type cluster struct {
	w         *world
	name      string
	kind      firn.Failover
	replicaAt time.Duration // until then, a cluster that is LossyFailover shows NoReplica
	rebuilds  bool

	mu        sync.Mutex
	primaries []*primary
}

// A primary is one server's time in charge.
type primary struct {
	name         string
	server, data string
	offset       time.Duration // of its clock
	serves       period
	restart      period
	waits        bool // whether its era opens only after the grace
	alone        bool // whether it shows no replica, as just after a promotion

	log       []entry
	inherited int // how much of the log is from its predecessor
	values    map[string]string
}

// An entry is an applied write.
type entry struct {
	at         time.Duration
	key, value string
}

func newCluster(w *world, name string, kind firn.Failover) *cluster {
	c := &cluster{w: w, name: name, kind: kind, rebuilds: w.dice.chance(0.3)}
	first := c.add(w.dice, nil, 0)
	first.server, first.data = first.name, first.name
	return c
}

// add appends a primary that starts from log, with the history of the one before.
func (c *cluster) add(d dice, log []entry, from time.Duration) *primary {
	p := &primary{name: fmt.Sprint(c.name, len(c.primaries)+1), offset: newOffset(c.w, d), serves: period{from, never}, values: map[string]string{}}
	p.log, p.inherited = slices.Clone(log), len(log)
	for _, e := range log {
		p.values[e.key] = e.value
	}
	if len(c.primaries) > 0 {
		p.server, p.data = c.newest().server, c.newest().data
	}
	c.primaries = append(c.primaries, p)
	return p
}

// newOffset returns the error of a clock, often the largest allowed.
func newOffset(w *world, d dice) time.Duration {
	if w.goodClocks {
		return 0
	}
	return pick(d, -skew/2, skew/2, d.around(skew/2))
}

func (c *cluster) newest() *primary { return c.primaries[len(c.primaries)-1] }

func (p *primary) answers(at time.Duration) bool { return p.serves.has(at) && !p.restart.has(at) }

// before returns the part of the log that was written before a point in time.
func (p *primary) before(at time.Duration) []entry {
	end := len(p.log)
	for end > 0 && p.log[end-1].at >= at {
		end--
	}
	return p.log[:end]
}

// eraBegan returns when a primary first took a write of the era's record, or never.
func (p *primary) eraBegan() time.Duration {
	for _, e := range p.log[p.inherited:] {
		if e.key == eraKey {
			return e.at
		}
	}
	return never
}

func (c *cluster) history(p *primary) firn.History {
	h := firn.History{Server: p.server, Data: p.data, Rebuilds: c.rebuilds, Failover: c.kind, Now: time.Now().Add(p.offset)}
	if c.kind == firn.LossyFailover && (p.alone || c.w.now() < c.replicaAt) {
		h.Failover = firn.NoReplica
	}
	return h
}

func (p *primary) list(prefix string) map[string][]byte {
	values := map[string][]byte{}
	for key, value := range p.values {
		if strings.HasPrefix(key, prefix) {
			values[key] = []byte(value)
		}
	}
	return values
}

// apply swaps, if the primary has the old value and the required history.
func (p *primary) apply(w write, required *firn.History) bool {
	if p.values[w.key] != w.old || required != nil && (required.Server != p.server || required.Data != p.data) {
		return false
	}
	p.values[w.key] = w.value
	p.log = append(p.log, entry{w.by.w.now(), w.key, w.value})
	w.by.tracef("sets %s on %s to %s", w.key, p.name, w.value)
	return true
}

// marks returns the mark that a counter had at a point in time, as the newest
// primary has it, and the highest that any primary has seen after that.
func (c *cluster) marks(name string, at time.Duration) (then, highest int64) {
	c.mu.Lock()
	defer c.mu.Unlock()
	key := "space/" + name
	for _, e := range slices.Backward(c.newest().before(at + 1)) {
		if e.key == key {
			then = c.markOf(e)
			break
		}
	}
	highest = then
	for _, e := range c.newest().log[:c.newest().inherited] {
		if e.key == key && e.at > at {
			then = min(then, c.markOf(e)) // a give-back that survived, so that all above it was reserved anew
		}
	}
	for _, p := range c.primaries {
		for _, e := range p.log[p.inherited:] {
			if e.key == key && e.at > at {
				highest = max(highest, c.markOf(e))
			}
		}
	}
	return then, highest
}

func (c *cluster) markOf(e entry) int64 {
	var record struct {
		Mark int64 `json:"mark,string"`
	}
	if err := json.Unmarshal([]byte(e.value), &record); err != nil {
		c.w.failf("cannot read the mark of %s: %v", e.value, err)
	}
	return record.Mark
}
