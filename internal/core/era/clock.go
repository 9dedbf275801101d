package era

import (
	"fmt"
	"time"

	"github.com/firnid/firn/internal/core/errs"
	"github.com/firnid/firn/internal/core/grid"
	"github.com/firnid/firn/internal/core/record"
)

// This file is how hosts' clocks are checked against the store's. When the two
// part, a process can tell whose clock moved: its own wall clock either kept
// step with its monotonic one, or did not. If it did, the process vouches for
// itself, and notes in the era how far behind the store is. Newcomers are then
// judged by that.

const (
	// Tolerance is how far a host's clock may be ahead of the store's.
	Tolerance = time.Minute

	// A note that nobody has confirmed for vouchLife no longer counts.
	vouchLife = time.Hour
)

// StoreClock returns the earliest that the store's clock can say now, in Unix
// milliseconds, and whether it has one. A file's is this machine's.
func (v *View) StoreClock() (ms int64, ok bool) {
	if v.history.Local {
		return time.Now().UnixMilli(), true
	}
	return v.earliest(), v.clocked
}

// CheckClock returns the latest Unix millisecond that a right clock can say now,
// or 0 if the store cannot tell. It fails if now is later.
func (v *View) CheckClock(now time.Time) (horizon int64, err error) {
	if !v.clocked {
		return 0, nil
	}
	store := v.history.Now.Add(time.Since(v.asked)) // which no step of our clock moves
	horizon = store.Add(Tolerance).UnixMilli() + v.storeBehind()
	if now.UnixMilli() > horizon {
		err = fmt.Errorf("%w: this host's says %s and the store's %s, so IDs could carry a time in the future: set right the one that is wrong",
			errs.ErrClock, errs.Time(now), errs.Time(store))
	}
	return horizon, err
}

// CheckFloor refuses a floor that IDs could pass only by carrying a wrong date.
func (v *View) CheckFloor(now time.Time) error {
	if n := len(v.Era.Floors); n > 0 && time.UnixMilli(v.Era.Floors[n-1]).Sub(now) > grid.FarAhead {
		return fmt.Errorf("the store's era began on %s, over a day after this host's %s: check both clocks",
			errs.Time(time.UnixMilli(v.Era.Floors[n-1])), errs.Time(now))
	}
	return nil
}

// storeBehind returns how many milliseconds the store is known to be behind the fleet.
func (v *View) storeBehind() int64 {
	note := v.Era.Clock
	if apart(v.history.Now.UnixMilli()+note.Behind, note.At) > vouchLife {
		return 0
	}
	return note.Behind
}

// hostAhead returns how many milliseconds this host was ahead of the store, or 0.
func (v *View) hostAhead() int64 { return max(v.asked.UnixMilli()-v.history.Now.UnixMilli(), 0) }

// agrees reports whether this host's clock was well within the tolerance.
func (v *View) agrees() bool { return apart(v.hostAhead(), v.storeBehind()) <= Tolerance/2 }

// vouch returns what v's era should say of the store's clock. agreed is the
// latest view that agreed with this host, or nil.
func (v *View) vouch(agreed *View) record.ClockNote {
	note, ahead, now := v.Era.Clock, v.hostAhead(), v.asked.UnixMilli()
	if !v.clocked || v.Era.MoveDone {
		return note
	}
	if v.agrees() {
		if v.storeBehind() > 0 && apart(now, note.At) > vouchLife/6 {
			note.At = now
		}
		return note
	}
	if agreed == nil {
		return note
	}
	// A clock that drifts keeps step with itself too. Then others go on putting
	// the note back, and once they differ by the tolerance, they have won.
	// After a failover the note may only have been lost, and where the store keeps the era we cannot write it.
	least, most := since(agreed.asked)
	outvoted := !v.history.KeepsEra && !v.Follows(agreed) && v.history.names(agreed.Era) && note.Behind != agreed.Era.Clock.Behind && apart(ahead, v.storeBehind()) > Tolerance
	switch {
	case most-least > skew || outvoted:
		return note
	case ahead <= (Tolerance / 2).Milliseconds():
		return record.ClockNote{}
	}
	return record.ClockNote{Behind: ahead, At: now}
}

// lag returns how many milliseconds the store's clock is behind the hosts', by
// this host's word or the note. It fails if this host's is not to be believed.
func (v *View) lag() (int64, error) {
	if _, err := v.CheckClock(time.Now()); err != nil {
		return 0, err
	}
	return max(v.hostAhead(), v.storeBehind()), nil
}

func apart(a, b int64) time.Duration { return time.UnixMilli(a).Sub(time.UnixMilli(b)).Abs() }
