// Package usage sums up what generators and counters have done, and presents that to Prometheus.
package usage

import (
	"slices"
	"time"

	"github.com/firnid/firn"
	"github.com/firnid/firn/internal/spaces"
)

// Usage is what a process has done with one space, or with all the members of one
// family. It has its worst source's HoldLeft, Left, Lead and Err.
type Usage struct {
	firn.Status
	Kind    firn.Kind
	Ordered bool      // an ordered counter holds nothing, so its HoldLeft is 0
	Open    int       // how many sources it stands for that are open now
	Ends    time.Time // a snowflake's

	Restarts time.Time // when a dated counter's period ends
}

// PlusCounts adds what outlasts a source, so that counts never fall.
func (u Usage) PlusCounts(s firn.Status) Usage {
	u.Issued += s.Issued
	u.Waits += s.Waits
	u.StoreErrors += s.StoreErrors
	u.Rewinds += s.Rewinds
	u.ClockSteps += s.ClockSteps
	return u
}

// Plus adds an open source.
func (u Usage) Plus(source firn.Source) Usage {
	s, space := source.Status(), source.Space()
	u = u.PlusCounts(s)
	if u.Open++; u.Open == 1 {
		u.HoldLeft, u.Left, u.Lead = s.HoldLeft, s.Left, s.Lead
	}
	u.HoldLeft, u.Left, u.Lead = min(u.HoldLeft, s.HoldLeft), min(u.Left, s.Left), max(u.Lead, s.Lead)
	u.Stock, u.Slots = u.Stock+s.Stock, slices.Concat(u.Slots, s.Slots)
	if s.Err != nil {
		u.Err = s.Err
	}
	if u.Kind, u.Ordered = space.Kind(), space.Counter.Ordered; u.Kind == firn.KindSnowflake {
		u.Ends = space.Layout.End()
	}
	if until := spaces.PeriodAround(space.Counter, time.Now()).Until; until.After(u.Restarts) {
		u.Restarts = until
	}
	return u
}
