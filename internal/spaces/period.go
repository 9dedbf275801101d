package spaces

import (
	"time"

	"github.com/firnid/firn"
	"github.com/firnid/firn/pattern"
)

// A Period is the time from one restart of a dated counter's count to the next.
type Period struct {
	Name        string
	From, Until time.Time
}

// PeriodAround returns a counter's period at a time, which is zero unless it has a date.
func PeriodAround(spec firn.CounterSpec, t time.Time) (period Period) {
	if spec.Zone == "" {
		return period
	}
	p, err := pattern.New(spec.Pattern, spec.Zone)
	if err != nil { // opening the counter reports it
		return period
	}
	period.Name = p.Period(t)
	period.From, _ = p.Start(period.Name)
	for period.Until = t; p.Period(period.Until) == period.Name; { // Bounds stop where the zone's offset changes
		_, period.Until = p.Bounds(period.Until)
	}
	return period
}
