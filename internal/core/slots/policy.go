package slots

import (
	"cmp"
	"fmt"
	"math"
	"time"

	"github.com/firnid/firn/internal/core/grid"
	"github.com/firnid/firn/internal/core/refill"
)

const (
	defaultLead    = time.Second
	defaultMinHold = 10 * time.Second
	mostSlots      = 512 // each costs a write every second

	longestRenewal = 30 * time.Second
	restPerSpace   = 5 * time.Millisecond // 200 renewals a second in all
)

// Limits are the fields of firn.Options with the same names.
type Limits struct {
	MaxLead          time.Duration
	MaxSlots         int
	MinHold, MaxHold time.Duration
}

// A Policy is a generator's options, checked and with defaults filled in.
type Policy struct {
	Limits
	Layout grid.Named
	Pool   grid.Pool
	Lead   int64 // MaxLead in ticks
}

// NewPolicy checks a generator's options.
func NewPolicy(layout grid.Named, pool grid.Pool, given Limits) (p Policy, err error) {
	p = Policy{Layout: layout, Pool: pool}
	p.MaxLead = cmp.Or(given.MaxLead, max(defaultLead, layout.Tick()))
	if p.Lead, err = LeadTicks(layout.Grid, p.MaxLead); err != nil {
		return p, err
	}

	p.MinHold = cmp.Or(given.MinHold, min(defaultMinHold, cmp.Or(given.MaxHold, refill.DefaultHold)))
	p.MaxHold = cmp.Or(given.MaxHold, max(refill.DefaultHold, p.MinHold))
	if p.MinHold < refill.ShortestHold || p.MinHold > p.MaxHold || p.MaxHold > refill.LongestHold {
		return p, fmt.Errorf("MinHold %v and MaxHold %v must be in order, from %v to %v", p.MinHold, p.MaxHold, refill.ShortestHold, refill.LongestHold)
	}

	p.MaxSlots = cmp.Or(given.MaxSlots, int(min(max(pool.Size()/16, 1), mostSlots)))
	switch {
	case p.MaxSlots < 1 || p.MaxSlots > mostSlots:
		return p, fmt.Errorf("MaxSlots is %d: use 1 to %d, or 0 for the default", p.MaxSlots, mostSlots)
	case !layout.CanWiden() && given.MaxSlots > 1:
		return p, fmt.Errorf("layout %s has its sequence above slot bits, so IDs from several slots would not rise: leave MaxSlots unset", layout.Name)
	case !layout.CanWiden():
		p.MaxSlots = 1
	}
	return p, nil
}

// LeadTicks checks a MaxLead, and returns it in ticks.
func LeadTicks(g grid.Grid, lead time.Duration) (int64, error) {
	if lead < g.Tick() || lead > grid.FarAhead {
		return 0, fmt.Errorf("MaxLead is %v: use one tick (%v) to %v, or 0 for the default", lead, g.Tick(), grid.FarAhead)
	}
	return int64(lead / g.Tick()), nil
}

// holdAt returns the hold of a generator that has run for age in a roomy pool.
// It grows geometrically, so that a crash loop strands little. In a process with
// thousands of spaces it starts longer, so that they need not be renewed too often.
func (p *Policy) holdAt(age time.Duration, spaces int) time.Duration {
	const grown = 2 * time.Minute
	if age >= grown {
		return p.MaxHold
	}
	growth := math.Pow(float64(p.MaxHold)/float64(p.MinHold), float64(age)/float64(grown))
	hold := time.Duration(float64(p.MinHold) * growth).Truncate(time.Millisecond)
	return max(hold, min(2*time.Duration(spaces)*restPerSpace, p.MaxHold))
}

// renewalInterval returns how often a hold is renewed.
func renewalInterval(hold time.Duration) time.Duration { return min(hold/10, longestRenewal) }

// renewalAfter returns when to renew after a renewal that took so long, in a
// process with so many spaces open on the store. The store is asked less often
// if it is slow to answer or the spaces are many, or renewals could keep it too
// busy for anything else.
func renewalAfter(hold, took time.Duration, spaces int) time.Duration {
	rest := max(20*took-time.Second, time.Duration(spaces)*restPerSpace)
	return max(renewalInterval(hold), min(rest, hold/2, longestRenewal))
}
