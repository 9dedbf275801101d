package firn

import (
	"cmp"
	"fmt"
	"math/bits"
	"strings"
	"time"

	"github.com/firnid/firn/internal/core/errs"
)

// Needs are what [PlanLayout] must meet. A zero field takes its default.
type Needs struct {
	Replicas int64     // generators that run at once; the default is 1
	Rate     int64     // the most IDs a second in one generator; the default is 1,000
	Years    int       // how long IDs must last from now, at most 10,000; the default is 30
	Oldest   time.Time // the earliest time that a backfill will need; the default is none

	// These limit every ID of the layout, not just those of the years asked for.
	Digits     int  // at most so many, such as SpreadsheetDigits; the default is 19
	JavaScript bool // exact as a JavaScript number
}

const (
	mostYears = 10_000
	day       = 24 * time.Hour
	// shardingBits of sequence keep id % N even at low traffic, for N up to 128.
	shardingBits = 8
)

// PlanLayout returns a layout that meets the needs: a preset if one does, or
// else the one with the finest tick from 1ms to 1s that leaves, if any does, 8
// bits of sequence to shard by. If there is none, the error is an [*UnmetError].
//
// It gives each replica four slots if it can, so that the pool is not crowded.
// Otherwise it gives two, so that in a rolling deploy every new process can start
// beside an old one; [LayoutFacts.Replicas] tells which. One slot carries the
// rate, since a crowded pool allows no widening.
func PlanLayout(needs Needs) (Layout, error) {
	now := time.Now()
	n := needs
	n.Replicas, n.Rate, n.Years, n.Digits = cmp.Or(n.Replicas, 1), cmp.Or(n.Rate, 1000), cmp.Or(n.Years, 30), cmp.Or(n.Digits, mostDigits)
	if err := n.check(now); err != nil {
		return Layout{}, err
	}
	l, ok := n.plan(now)
	if !ok {
		return Layout{}, &UnmetError{Needs: n, Relaxed: n.relax(now)}
	}
	return l, nil
}

func (n Needs) check(now time.Time) error {
	switch {
	case n.Replicas < 1 || n.Rate < 1:
		return fmt.Errorf("replicas is %d and rate is %d: use 1 or more for each", n.Replicas, n.Rate)
	case n.Years < 1 || n.Years > mostYears:
		return fmt.Errorf("years is %d: use 1 to %d", n.Years, mostYears)
	case n.Digits < 1 || n.Digits > mostDigits:
		return fmt.Errorf("digits is %d: use 1 to %d, the most that an int64 has", n.Digits, mostDigits)
	case n.Oldest.After(now) || n.Oldest.UTC().Year() < 1:
		return fmt.Errorf("the oldest time is %s: use one from the year 1 to now", errs.Time(n.Oldest))
	}
	return nil
}

// plan takes needs whose defaults are filled in.
func (n Needs) plan(now time.Time) (Layout, bool) {
	for _, spare := range []int{2, 1} { // bits: four slots a replica, or two
		slotBits := bitsFor(n.Replicas) + spare
		for _, p := range presets() {
			// With slot bits below the sequence, a layout neither widens nor shards evenly.
			if l := p.layout; l.grid.CanWiden() && int(l.grid.SlotBits) >= slotBits && n.metBy(l, now) {
				return l, true
			}
		}
		for _, sequenceBits := range []int{shardingBits, 1} {
			for _, tick := range []int64{1, 10, 100, 1000} {
				if l, ok := n.build(slotBits, sequenceBits, tick, now); ok {
					return l, true
				}
			}
		}
	}
	return Layout{}, false
}

// bitsFor returns how many bits hold n values.
func bitsFor(n int64) int { return bits.Len64(uint64(n - 1)) }

// bits returns the widest that a layout may be.
func (n Needs) bits() int {
	limit := largestWith(n.Digits)
	if n.JavaScript {
		limit = min(limit, MaxID53)
	}
	return bits.Len64(uint64(limit)+1) - 1
}

// span returns the times that IDs must be able to carry. It begins by
// yesterday, so that a slow clock is not before the epoch.
func (n Needs) span(now time.Time) (from, to time.Time) {
	if from = now.Add(-day); !n.Oldest.IsZero() && n.Oldest.Before(from) {
		from = n.Oldest
	}
	return from.UTC(), now.UTC().AddDate(n.Years, 0, 0)
}

// metBy reports whether l meets every need but replicas.
func (n Needs) metBy(l Layout, now time.Time) bool {
	from, to := n.span(now)
	return l.Bits() <= n.bits() && l.rate() >= float64(n.Rate) && !l.Epoch().After(from) && l.End().After(to)
}

// build makes a layout with this tick, and shares out the bits that are left.
func (n Needs) build(slotBits, sequenceBits int, tick int64, now time.Time) (Layout, bool) {
	from, to := n.span(now)
	epoch := from.Truncate(day).UnixMilli()
	fields := []Field{
		{Name: "time", Bits: bitsFor((to.UnixMilli()-epoch)/tick + 1)},
		{Name: "worker", Bits: slotBits},
		{Name: "sequence", Bits: max(bitsFor((n.Rate-1)/(1000/tick)+1), sequenceBits)},
	}
	for turn := 0; totalBits(fields) < n.bits(); turn++ {
		if f := &fields[2-turn%3]; f.Name != "sequence" || f.Bits < maxSequenceBits {
			f.Bits++
		}
	}
	// A new year's day is the plainer epoch, where the time field has room for it.
	for _, epoch := range []int64{time.Date(from.Year(), 1, 1, 0, 0, 0, 0, time.UTC).UnixMilli(), epoch} {
		if l, err := newLayout(fields, "", tick, epoch); err == nil && n.metBy(l, now) {
			return l, true
		}
	}
	return Layout{}, false
}

// An UnmetError says that no layout meets some needs, and which it could meet.
type UnmetError struct {
	Needs Needs // with defaults filled in
	// Each of Relaxed can be met. It differs from Needs in one field, by as
	// little as will do. If no one field is enough, there is one that differs in several.
	Relaxed []Needs
}

func (e *UnmetError) Error() string {
	ways := make([]string, len(e.Relaxed))
	for i, relaxed := range e.Relaxed {
		ways[i] = e.Needs.changesTo(relaxed)
	}
	return fmt.Sprintf("no layout of %d bits meets these needs: %s", e.Needs.bits(), strings.Join(ways, ", or "))
}

func (n Needs) changesTo(relaxed Needs) string {
	var changes []string
	note := func(changed bool, change string) {
		if changed {
			changes = append(changes, change)
		}
	}
	note(relaxed.Digits != n.Digits, fmt.Sprintf("allow %d digits", relaxed.Digits))
	note(relaxed.JavaScript != n.JavaScript, "do without exactness in JavaScript")
	note(relaxed.Rate != n.Rate, fmt.Sprintf("lower the rate to %d", relaxed.Rate))
	note(!relaxed.Oldest.Equal(n.Oldest), "move the oldest date to "+relaxed.Oldest.UTC().Format(time.DateOnly))
	note(relaxed.Years != n.Years, fmt.Sprintf("lower the years to %d", relaxed.Years))
	note(relaxed.Replicas != n.Replicas, fmt.Sprintf("lower the replicas to %d", relaxed.Replicas))
	return strings.Join(changes, " and ")
}

// A concession is one way to ask for less, by up to so many steps.
type concession struct {
	steps int64
	apply func(n *Needs, steps int64)
}

func (n Needs) concessions(now time.Time) []concession {
	from, _ := n.span(now)
	firstDay := from.Truncate(day)
	return []concession{
		{int64(mostDigits - n.Digits), func(n *Needs, steps int64) { n.Digits += int(steps) }},
		{1, func(n *Needs, _ int64) { n.JavaScript = false }},
		{n.Rate - 1, func(n *Needs, steps int64) { n.Rate -= steps }},
		{(now.Unix()-firstDay.Unix())/int64(day/time.Second) - 1, func(n *Needs, steps int64) { n.Oldest = firstDay.AddDate(0, 0, int(steps)) }},
		{int64(n.Years - 1), func(n *Needs, steps int64) { n.Years -= int(steps) }},
		{n.Replicas - 1, func(n *Needs, steps int64) { n.Replicas -= steps }},
	}
}

// least returns n after the fewest steps that let it be met, or else after all.
func (c concession) least(n Needs, now time.Time) (Needs, bool) {
	if c.steps == 0 {
		return n, false
	}
	after := func(steps int64) (Needs, bool) {
		relaxed := n
		c.apply(&relaxed, steps)
		_, ok := relaxed.plan(now)
		return relaxed, ok
	}
	tooFew, enough := int64(0), c.steps
	for enough-tooFew > 1 {
		middle := tooFew + (enough-tooFew)/2
		if _, ok := after(middle); ok {
			enough = middle
		} else {
			tooFew = middle
		}
	}
	return after(enough)
}

// relax returns the nearest needs that can be met.
func (n Needs) relax(now time.Time) (ways []Needs) {
	concessions := n.concessions(now)
	for _, c := range concessions {
		if relaxed, ok := c.least(n, now); ok {
			ways = append(ways, relaxed)
		}
	}
	if len(ways) > 0 {
		return ways
	}
	// Give way on one after another until that is enough, as all together are.
	for _, c := range concessions {
		var ok bool
		if n, ok = c.least(n, now); ok {
			break
		}
	}
	return []Needs{n}
}
