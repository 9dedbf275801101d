package spaces_test

import (
	"log/slog"
	"testing"

	"github.com/firnid/firn"
	"github.com/firnid/firn/firntest"
	"github.com/firnid/firn/internal/spaces"
	"github.com/firnid/firn/internal/testkit"
)

func TestASpaceThatWasUsedSinceItWasFoundRepeatsNothing(t *testing.T) {
	for _, name := range []string{"day:1", "plain", "js53"} {
		store, opts := firntest.NewStore(), firn.Options{Logger: slog.New(slog.DiscardHandler)}
		for _, counter := range []string{"day:*", "plain"} {
			testkit.Check(t, firn.CreateCounter(t.Context(), store, counter, firn.CounterSpec{}))
		}
		found := testkit.Must(spaces.Find(t.Context(), store, name))
		other := testkit.Must(spaces.Open(t.Context(), store, name, opts))
		taken := testkit.Must(other.Next(t.Context()))
		late := testkit.Must(found.Open(t.Context(), opts))
		if id, err := late.Next(t.Context()); id == taken || err != nil || late.Status().Rewinds != 0 {
			t.Errorf("%s: after %d came %d, %v, with %d rewinds", name, taken, id, err, late.Status().Rewinds)
		}
		testkit.Check(t, late.Close())
		testkit.Check(t, other.Close())
	}
}
