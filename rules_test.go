package firn_test

import (
	"bytes"
	"testing"
	"time"

	"github.com/firnid/firn"
	"github.com/firnid/firn/internal/testkit"
)

// A version number would repeat here, and a swap from before the restore could then succeed.
func TestTheSameWriteAfterARestoreStoresOtherBytes(t *testing.T) {
	inWorld(t, func(w *world) {
		w.create("c", firn.CounterSpec{})
		p, restore := w.process(), w.backup()
		raise := func() []byte {
			testkit.Check(w, firn.Raise(w.Context(), p, "c", 5))
			return testkit.Must(p.Get(w.Context(), "space/c"))
		}
		first := raise()
		restore()
		if bytes.Equal(first, raise()) {
			w.Errorf("%s was stored twice", first)
		}
	})
}

func TestSinceIsWhenASlotWasFirstClaimed(t *testing.T) {
	inWorld(t, func(w *world) {
		for range 2 {
			gen := w.process().open(pinned(3))
			time.Sleep(time.Minute)
			draw(w, gen, 1)
			testkit.Check(w, gen.Close())
			if since := w.inspect("orders").Slots[0].Since; !since.Equal(today) {
				w.Errorf("since = %v, want %v", since, today)
			}
		}
	})
}

// Next has a path of its own at low traffic, which Fill never takes.
func TestNextWaitsATickToUseALowerSlot(t *testing.T) {
	lower := 0
	for seed := range uint64(20) {
		inWorld(t, func(w *world) {
			opts := layout("time=30,worker=3,sequence=10,tick=1m,epoch=2025-01-01")
			opts.Seed = seed + 1
			p := w.process()
			gen := p.open(opts)
			before := testkit.Must(gen.Next(w.Context()))
			p.loseSlot(gen, time.Hour)
			time.Sleep(3 * time.Second)
			after := testkit.Must(gen.Next(w.Context()))
			wantRising(w, []firn.ID{before, after})
			if gen.Layout().Slot(after) < gen.Layout().Slot(before) {
				lower++
			}
		})
	}
	if lower == 0 {
		t.Error("no seed replaced the slot with a lower one")
	}
}
