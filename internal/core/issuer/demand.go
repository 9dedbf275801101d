package issuer

import (
	"errors"
	"time"

	"github.com/firnid/firn/internal/core/errs"
	"github.com/firnid/firn/internal/core/refill"
)

const (
	// widenLead is the lead at which a burst counts as load. Below it,
	// borrowing alone is cheaper than a claim.
	widenLead = 4 * time.Millisecond
	// widenRest is how long a shrinking lead is given before more lanes are asked for.
	widenRest = 100 * time.Millisecond
)

// A demand is what the callers' path has learnt about load.
type demand struct {
	wanted    bool          // more lanes would help
	lead      int64         // in ticks, at the latest widening
	at        time.Duration // when that was
	notBefore time.Duration
	peakSince time.Duration // when the timeline's peak was last cleared
}

// noteLead asks for more lanes if the issuer is well ahead of its lead base and
// not catching up.
func (i *Issuer) noteLead(lead int64, now Instant) {
	d, t := &i.demand, &i.line
	if d.wanted || len(t.lanes) >= i.config.MaxLanes || now.Mono < d.notBefore {
		return
	}
	loaded := lead >= min(t.lead, widenLead.Milliseconds()/t.grid.TickMillis)
	if loaded && (lead > d.lead || lead >= t.lead || now.Mono-d.at > widenRest) {
		d.wanted = true
		i.config.Kick()
	}
}

// WantedLanes reports whether more lanes would help. If not, it returns how many
// to keep: all, or once in each window as many as that window's peak calls for.
func (i *Issuer) WantedLanes(window time.Duration) (keep int, more bool) {
	i.mu.Lock()
	defer i.mu.Unlock()
	d, t, now := &i.demand, &i.line, i.clock.Now().Mono
	keep = len(t.lanes)
	if !d.wanted && now-d.peakSince >= max(window, 2*t.grid.Tick()) {
		keep = 2*t.peak - 1
		t.peak, d.peakSince = 0, now
	}
	return keep, d.wanted
}

// Widened says that the wish for more lanes was dealt with, and should not come
// again within rest.
func (i *Issuer) Widened(rest time.Duration) {
	i.mu.Lock()
	defer i.mu.Unlock()
	t, now := &i.line, i.clock.Now().Mono
	i.demand = demand{lead: t.tick - t.grid.TickAt(t.base.ms), at: now, peakSince: now, notBefore: now + rest}
}

// noteStarved asks for a renewal now.
func (i *Issuer) noteStarved() {
	i.starved = true
	if err := i.health.Err; !errors.Is(err, errs.ErrNoSlot) && !refill.Final(err) { // those are being watched already
		i.config.Kick()
	}
}

// TakeStarved reports whether a caller has run out of IDs since it was last called.
func (i *Issuer) TakeStarved() bool {
	i.mu.Lock()
	defer i.mu.Unlock()
	starved := i.starved
	i.starved = false
	return starved
}
