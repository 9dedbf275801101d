package spaces

import (
	"time"

	"github.com/firnid/firn"
	"github.com/firnid/firn/pattern"
)

// PeriodAround returns when a dated counter's count restarted before a time, and
// when it next will. For any other counter both are zero.
func PeriodAround(spec firn.CounterSpec, t time.Time) (from, until time.Time) {
	if spec.Zone == "" {
		return from, until
	}
	p, err := pattern.New(spec.Pattern, spec.Zone)
	if err != nil { // opening the counter reports it
		return from, until
	}
	period := p.Period(t)
	from, _ = p.Start(period)
	for until = t; p.Period(until) == period; { // Bounds stop where the zone's offset changes
		_, until = p.Bounds(until)
	}
	return from, until
}
