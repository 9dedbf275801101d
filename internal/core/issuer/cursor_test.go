package issuer

import (
	"context"
	"slices"
	"sync"
	"testing"
	"time"
	"unsafe"

	"github.com/firnid/firn/internal/core/grid"
)

func TestTheCursorIsOneCacheLine(t *testing.T) {
	if size := unsafe.Sizeof(cursor{}); size > 64 {
		t.Errorf("it has %d bytes", size)
	}
}

// Callers race a holder that hands one slot back and takes it again at the
// first position that it was told is unused.
func TestCallersRaceALaneThatComesAndGoes(t *testing.T) {
	for _, g := range []grid.Grid{
		{TickMillis: 1, TimeBits: 41, SlotBits: 10, SeqBits: 12},
		{TickMillis: 10, TimeBits: 39, SlotBits: 8, SeqBits: 16, LowBits: 8},
		{TickMillis: 1, TimeBits: 41, SlotBits: 6, SeqBits: 10, LowBits: 2, KeyBits: 6},
	} {
		i := new(Issuer)
		i.Init(NewClock(nil), Config{Layout: grid.Named{Grid: g}, Lead: 10_000, Kick: func() {}})
		lane := i.AddLane(5, 0, g.End(), i.Now(), false)
		var wg sync.WaitGroup
		drawn := make([][]int64, 4)
		for caller := range drawn {
			wg.Go(func() {
				for round := range 20_000 {
					var err error
					ids := make([]int64, 1+caller%2*(round%7))
					if len(ids) == 1 {
						ids[0], err = i.Next(t.Context())
					} else {
						err = Fill(t.Context(), i, ids)
					}
					if err != nil {
						t.Error(err)
						return
					}
					drawn[caller] = append(drawn[caller], ids...)
				}
			})
		}
		done := make(chan struct{})
		go func() {
			wg.Wait()
			close(done)
		}()
		var reported uint64
		for running := true; running; {
			select {
			case <-done:
				running = false
			default:
			}
			issued := i.Status().Issued
			if issued < reported {
				t.Errorf("the count fell from %d to %d", reported, issued)
			}
			reported = issued
			lane = i.AddLane(5, i.DropLane(lane), g.End(), i.Now(), false)
		}
		all := slices.Concat(drawn...)
		slices.Sort(all)
		if n := len(all); len(slices.Compact(all)) != n || reported != uint64(n) {
			t.Errorf("%d IDs were drawn, %d reported and %d distinct", n, reported, len(slices.Compact(all)))
		}
		for _, ids := range drawn {
			if !slices.IsSorted(ids) || slices.ContainsFunc(ids, func(id int64) bool { return g.SlotIn(id) != 5 }) {
				t.Error("a caller's IDs fell, or left the slot")
			}
		}
	}
}

func TestTheCursorStopsAtTheEndOfItsLane(t *testing.T) {
	now := time.UnixMilli(1000)
	i := new(Issuer)
	i.Init(NewClock(func() time.Time { return now }), Config{Layout: grid.Named{Grid: testGrid}, Lead: 10, Kick: func() {}})
	end := testGrid.Position(1002) + 200 // above any random start
	i.AddLane(3, 0, end, i.Now(), false)
	if _, err := i.Next(t.Context()); err != nil {
		t.Fatal(err)
	}
	now = time.UnixMilli(1002)
	if _, err := i.Next(t.Context()); err != nil {
		t.Fatal(err)
	}
	if taken := i.cursor.takeMore(1000); testGrid.PositionIn(taken.First)+taken.Count != end {
		t.Errorf("it took %+v", taken)
	}
	ended, cancel := context.WithCancel(t.Context())
	cancel()
	for _, ms := range []int64{1002, 1003} {
		now = time.UnixMilli(ms)
		if id, err := i.Next(ended); err == nil {
			t.Errorf("at %d it issued %d", ms, id)
		}
	}
}

// Each size of burst takes another way between the clock and the cycle counter.
func TestBurstsCarryTheTrueTime(t *testing.T) {
	g := grid.Grid{TickMillis: 1, TimeBits: 41, SlotBits: 2, SeqBits: 20}
	i := new(Issuer)
	i.Init(NewClock(nil), Config{Layout: grid.Named{Grid: g}, Lead: 1000})
	i.AddLane(1, 0, g.End(), i.Now(), false)
	for round := range 400 {
		time.Sleep(time.Duration(round%5) * 300 * time.Microsecond)
		for range []int{1, 1, 2, 3, 1, 10, 3000}[round%7] {
			before := time.Now().UnixMilli()
			id, err := i.Next(t.Context())
			if tick, after := g.TickIn(id), time.Now().UnixMilli(); err != nil || tick < before || tick > after {
				t.Fatalf("a call from %d to %d gave tick %d, %v", before, after, tick, err)
			}
		}
	}
}
