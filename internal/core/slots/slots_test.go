package slots_test

import (
	"context"
	"log/slog"
	"testing"
	"testing/synctest"
	"time"

	"github.com/firnid/firn/internal/core/era"
	"github.com/firnid/firn/internal/core/grid"
	"github.com/firnid/firn/internal/core/issuer"
	"github.com/firnid/firn/internal/core/record"
	"github.com/firnid/firn/internal/core/slots"
	"github.com/firnid/firn/internal/memstore"
	"github.com/firnid/firn/internal/testkit"
)

var (
	layout  = grid.Named{Grid: grid.Grid{TickMillis: 1, TimeBits: 41, SlotBits: 10, SeqBits: 12}}
	slotOne = grid.NewPool(1, 1, 1023, 0)
)

func readSlotOne(t *testing.T, store record.Store) record.Record {
	return testkit.Must(slots.List(t.Context(), store, "s", layout))[1].Record
}

// hold claims slot 1 with a clock that stands still.
func hold(t *testing.T, store record.Store, now time.Time) {
	eras := era.Join(era.Store{Store: store})
	t.Cleanup(eras.Leave)
	h := testkit.Must(slots.Open(t.Context(), testkit.Must(eras.Current(t.Context())), new(issuer.Issuer), issuer.NewClock(func() time.Time { return now }), slots.Config{
		Policy: testkit.Must(slots.NewPolicy(layout, slotOne, slots.Limits{})), Eras: eras, Space: "s", Log: slog.New(slog.DiscardHandler),
		Floor: func(context.Context, *era.View) (uint64, record.Stamp, error) { return 0, record.Stamp{}, nil },
	}))
	t.Cleanup(func() { testkit.Check(t, h.Close()) })
}

func TestANewSlotLeavesThePastFree(t *testing.T) {
	store := memstore.New()
	hold(t, store, time.UnixMilli(5000))
	if since := readSlotOne(t, store).Since; since != layout.Position(5000) {
		t.Errorf("since is %v", layout.TimeAt(since))
	}
}

func TestABackfilledSlotHasItsMarkAtTheTop(t *testing.T) {
	store := memstore.New()
	testkit.Must(slots.ReservePast(t.Context(), store, "s", layout, slotOne, []grid.Period{{First: 10, Last: 19}}, "job"))
	if r := readSlotOne(t, store); r.Since != layout.Position(10) || r.Mark != layout.Position(20) {
		t.Errorf("the slot has [%d, %d)", r.Since, r.Mark)
	}
}

func TestARenewalWritesAnUnchangedMark(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		store := memstore.New()
		hold(t, store, time.Now())
		before := readSlotOne(t, store)
		time.Sleep(2 * time.Second)
		if after := readSlotOne(t, store); after.Mark != before.Mark || after.Nonce == before.Nonce {
			t.Errorf("%+v became %+v", before, after)
		}
	})
}

func TestASequenceAboveSlotBitsGetsOneSlot(t *testing.T) {
	low, all := layout, grid.NewPool(0, 1023, 1023, 0)
	low.LowBits = 1
	if p := testkit.Must(slots.NewPolicy(low, all, slots.Limits{})); p.MaxSlots != 1 {
		t.Errorf("it may hold %d slots", p.MaxSlots)
	}
	if _, err := slots.NewPolicy(low, all, slots.Limits{MaxSlots: 2}); err == nil {
		t.Error("two slots were accepted")
	}
}
