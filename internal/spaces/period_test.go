package spaces

import (
	"testing"
	"time"

	"github.com/firnid/firn"
)

func TestAPeriodOutlastsDaylightSaving(t *testing.T) {
	at := time.Date(2027, 3, 28, 0, 30, 0, 0, time.UTC) // half an hour before Berlin's clocks go forward
	for pattern, want := range map[string]time.Duration{"{yyyy}{mm}{dd}{n}": 23 * time.Hour, "{yyyy}{n}": 365 * 24 * time.Hour} {
		p := PeriodAround(firn.CounterSpec{Pattern: pattern, Zone: "Europe/Berlin"}, at)
		if p.Until.Sub(p.From) != want || at.Before(p.From) || !at.Before(p.Until) {
			t.Errorf("%s: got %v, want %v", pattern, p, want)
		}
	}
}
