// Package era keeps IDs from repeating when a store loses acknowledged writes.
//
// The store names its history, and every swap requires that name. While a
// replica may exist, nothing is issued more than a slack beyond what has been in
// the store for the ageing time. When the name changes, a new era begins, and a
// heartbeat shows how much time can have been lost. If that is less than the
// ageing time, skipping the slack is enough. Otherwise the era is in doubt, and
// counters refuse until an operator says how far to skip.
//
// This file decides when an era begins, counter.go and slot.go what that means
// for each kind of ID, and a [Watcher] does the I/O.
package era

import (
	"cmp"
	"crypto/rand"
	"slices"
	"time"

	"github.com/firnid/firn/internal/core/record"
	"github.com/firnid/firn/internal/core/refill"
)

const (
	// Ageing is how long a write must have been in the store, before a later
	// write is acknowledged, to count as settled: every successor in a short
	// failover has it. It covers a loss of 90 s, a beat that is two intervals old,
	// the next look at the store, the grace and the skew.
	Ageing = 135 * time.Second

	// grace is the wait before an era opens, and so the longest that an old
	// primary may go on taking writes after the new one has started.
	grace = 15 * time.Second

	// skew is the most that two clocks may differ.
	skew = 5 * time.Second

	beatInterval = 5 * time.Second

	// freshFor is how old a view may be when a write is planned from it.
	freshFor = 2 * beatInterval

	// mostFloors keeps the era's record small. An older floor has long been passed.
	mostFloors = 32
)

// Failover is firn.Failover.
type Failover uint8

// These are in the order of package firn's.
const (
	NoFailover Failover = iota
	NoReplica
	Lossy
	Lossless
)

// History is firn.History. It is zero for a store that does not name its history.
type History struct {
	Server, Data string
	Rebuilds     bool
	Failover     Failover
	Now          time.Time
	Local        bool
	KeepsEra     bool
}

func (h History) named() bool { return h.Server != "" || h.Data != "" }

func (h History) names(e record.Era) bool { return h.Server == e.Server && h.Data == e.Data }

// A look is what one process knows as it reads the era's record.
type look struct {
	history History
	now     int64      // on the store's clock
	lag     int64      // how far that is behind the hosts', whose time IDs carry
	used    record.Era // the latest open era that this process saw, if any
	waited  string     // the token of an era that it has seen waiting for the whole grace
}

// next returns what the record should say, given that it says stored, which is
// zero if there is none.
func (l look) next(stored record.Era) record.Era {
	h, e := l.history, stored
	if e.MoveDone || e.Origin == "" && l.used.Origin == "" && !h.named() {
		return e
	}
	if e.Origin == "" {
		e = newEra()
	}
	if e.Server == "" && e.Data == "" {
		e.Server, e.Data = h.Server, h.Data
		if h.named() {
			e.Beat = l.now
		}
		if h.Failover == Lossy {
			e.LimitedFrom = l.now // nobody can be writing without limits
		}
	}
	e = l.afterLoss(e)
	if !h.named() {
		return l.opened(e)
	}

	e.Server, e.Data = h.Server, h.Data
	switch {
	case h.Failover == Lossy && e.LimitedFrom == 0:
		e.LimitedFrom = l.now + (freshFor + skew).Milliseconds()
	case h.Failover == Lossless || h.Failover == NoFailover:
		e.LimitedFrom = 0
	}
	due := max(l.now-e.Beat, e.Beat-l.now) >= (beatInterval - time.Second).Milliseconds()
	if h.Failover == NoFailover {
		// Its one beat in an era says that the clock has passed the floors.
		due = e.Beat < highestFloor(e) && l.now >= highestFloor(e)
	}
	if e.MovedTo == "" && (due || e.Token != stored.Token) {
		e.Beat = l.now
	}
	return l.opened(e)
}

func newEra() record.Era {
	return record.Era{Origin: record.RandomToken(), Token: record.RandomToken(), Secret: rand.Text()}
}

// afterLoss begins a new era if the store may have lost writes since e was written.
func (l look) afterLoss(e record.Era) record.Era {
	h, used := l.history, l.used
	// Whether the record should follow from the era that we used, and does not.
	forgot := used.Origin != "" && e.Token != used.Token && e.Number <= used.Number
	switch {
	case forgot && e.Origin != used.Origin:
		return l.begin(e, true)
	case h.named() && !h.names(e):
		return l.afterNewHistory(e)
	case forgot:
		// Either another process has begun a successor without knowing of that
		// era, which needs one more skip, or the store went back.
		// That successor's doubt, and its floor, must outlast the merge.
		return l.begin(e, e.Began <= used.Began || inDoubt(e))
	case e.Token == used.Token && e.Writes < used.Writes:
		return l.begin(e, true)
	}
	return e
}

// afterNewHistory judges a change of the history's name.
func (l look) afterNewHistory(e record.Era) record.Era {
	h := l.history
	silence := time.Duration(l.now-e.Beat) * time.Millisecond
	short := silence >= -skew && silence+grace+skew <= Ageing
	switch {
	case h.Failover == NoFailover:
		return l.begin(e, true)
	case h.Server == e.Server:
		// Reloaded, unless we watched the table up to a moment ago and miss nothing.
		rebuilt := h.Rebuilds && e.Token == l.used.Token && e.Writes >= l.used.Writes && short && silence <= freshFor+grace
		return l.begin(e, !rebuilt)
	case h.Failover == Lossless && short && (h.Data == e.Data || h.Rebuilds) && (e.Token != l.used.Token || e.Writes >= l.used.Writes):
		return e
	}
	limited := e.LimitedFrom != 0 && e.Beat >= e.LimitedFrom
	e = l.begin(e, !short || !limited)
	if h.Failover != Lossless {
		e.Opens = l.now + grace.Milliseconds()
	}
	return e
}

// begin returns the era after e, and after the one that we used, which the
// store may have lost.
func (l look) begin(e record.Era, inDoubt bool) record.Era {
	used, lostFrom := l.used, e.Beat
	if used.Number > e.Number {
		if n := len(e.LostFrom); n > 0 && e.Began > used.Began {
			lostFrom = min(lostFrom, e.LostFrom[n-1])
		}
		e.Floors, e.LostFrom, e.LastFailover, e.RecentFailovers = used.Floors, used.LostFrom, used.LastFailover, used.RecentFailovers
	}
	e.Number, e.Failovers, e.Skipped = max(e.Number, used.Number)+1, max(e.Failovers, used.Failovers), max(e.Skipped, used.Skipped)
	e.Doubt = max(e.Doubt, used.Doubt) // but a recovery that was lost must be made again
	e.LongestHoldMillis = max(e.LongestHoldMillis, used.LongestHoldMillis)
	ahead := max(highestFloor(e)-l.lag-l.lastBeat(e), 0)
	e.Token, e.Began = record.RandomToken(), l.now

	floor := l.now + l.lag + (grace + skew).Milliseconds()
	if inDoubt {
		// Any hold may have been lost, and its holder may be cut off and issuing.
		// It may have been as far ahead of the clock as an earlier floor last was.
		e.Doubt, floor = e.Number, floor+longestHold(e)+ahead
	} else {
		// A lost member may have started while the failovers before were still recent.
		e.RecentFailovers = recentFailovers(e, l.now-Ageing.Milliseconds()) + 1
		e.Failovers, e.LastFailover = e.Failovers+1, l.now
	}
	e.Floors, e.LostFrom = appendLatest(e.Floors, floor), appendLatest(e.LostFrom, lostFrom)
	return e
}

func appendLatest(times []int64, ms int64) []int64 {
	return append(slices.Clone(times[max(len(times)-mostFloors+1, 0):]), ms)
}

// opened opens e if its grace is over, by the store's clock or by our own.
func (l look) opened(e record.Era) record.Era {
	if l.now >= e.Opens || e.Token == l.waited {
		e.Opens = 0
	}
	return e
}

// lastBeat returns the latest time of which we know that e's floors were in
// force. A store that names no history has no beats, and loses only what an operator says.
func (l look) lastBeat(e record.Era) int64 {
	if !l.history.named() {
		return l.now
	}
	return max(e.Beat, l.used.Beat, e.Began)
}

// highestFloor returns about where e's floors put a new claim, or 0.
func highestFloor(e record.Era) int64 {
	if len(e.Floors) == 0 {
		return 0
	}
	return slices.Max(e.Floors) + slotSlack.Milliseconds()
}

// longestHold returns how far past its clock or floor a generator may have reserved.
func longestHold(e record.Era) int64 {
	return cmp.Or(e.LongestHoldMillis, refill.DefaultHold.Milliseconds())
}

func inDoubt(e record.Era) bool { return e.Recovered < e.Doubt }
