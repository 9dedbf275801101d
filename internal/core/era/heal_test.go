package era

import (
	"testing"

	"github.com/firnid/firn/internal/core/record"
)

func TestHealingForgetsTheOwnerAndTheSightings(t *testing.T) {
	sighting := record.Sighting{Reach: 300, Mark: 150, At: 1}
	stored := record.Record{
		Counter: record.Counter{Start: 1, Increment: 1, Max: 1e6, Slack: 100},
		Owner:   record.Owner{Token: "old"}, Mark: 150,
		Margin: record.Margin{Reach: 300, Limit: 200, Oldest: sighting, Newest: sighting},
	}
	stamp := record.Stamp{Number: 2, Failovers: 2}
	want := record.Record{Counter: stored.Counter, Mark: 400, Snowflake: record.Snowflake{Floor: 400}, Stamp: stamp}
	if got := (&View{Era: record.Era{Stamp: stamp}}).Heal(stored); got != want {
		t.Errorf("healed to %+v, not %+v", got, want)
	}
}
