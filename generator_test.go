package firn_test

import (
	"context"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/firnid/firn"
	"github.com/firnid/firn/firntest"
	"github.com/firnid/firn/internal/testkit"
)

func openReal(t *testing.T, opts firn.Options) *firn.Generator {
	gen := testkit.Must(firn.Open(t.Context(), firntest.NewStore(), "orders", opts))
	t.Cleanup(func() { testkit.Check(t, gen.Close()) })
	return gen
}

type nexter interface {
	filler
	Next(context.Context) (firn.ID, error)
	Status() firn.Status
}

// hammer checks uniqueness, order across goroutines and the count issued, while
// runs are retired under the callers' feet.
func hammer(t *testing.T, source nexter) {
	var returned atomic.Int64 // the largest ID whose call has returned
	batches := make([][]firn.ID, 4)
	var wg sync.WaitGroup
	for i := range batches {
		wg.Go(func() {
			for len(batches[i]) < 150_000 {
				floor, ids := returned.Load(), make([]firn.ID, 1+i/3*6)
				if len(ids) == 1 {
					ids[0] = testkit.Must(source.Next(t.Context()))
				} else {
					testkit.Check(t, source.Fill(t.Context(), ids))
				}
				if int64(ids[0]) <= floor {
					t.Errorf("got %d after %d had been returned", ids[0], floor)
					return
				}
				returned.CompareAndSwap(floor, int64(ids[len(ids)-1]))
				if batches[i] = append(batches[i], ids...); len(batches[i])%16 == 0 {
					source.Status()
				}
			}
		})
	}
	wg.Wait()
	wantDistinct(t, batches...)
	wantEqual(t, "issued", source.Status().Issued, uint64(len(slices.Concat(batches...))))
}

func TestConcurrentCallers(t *testing.T) {
	for _, spec := range []string{"snowflake", "idcreator", "snowflake,sequence=6"} {
		t.Run(spec, func(t *testing.T) { hammer(t, openReal(t, layout(spec))) })
	}
}

// This runs on the real clock, so that it tests the cycle counter.
func TestTrueTimeOnTheRealClock(t *testing.T) {
	gen := openReal(t, layout("snowflake,time=41,worker=2,sequence=20"))
	for i := range 300_000 {
		if i%10_000 == 0 {
			time.Sleep(time.Duration(i/10_000) * 100 * time.Microsecond)
		}
		before := time.Now()
		got := gen.Layout().Time(testkit.Must(gen.Next(t.Context())))
		if after := time.Now(); got.Before(before.Truncate(time.Millisecond)) || got.After(after) {
			t.Fatalf("an ID asked for from %v to %v carries %v", before, after, got)
		}
	}
}

func TestTrueTimeInABubbleWithoutNow(t *testing.T) {
	inWorld(t, func(w *world) {
		gen := testkit.Must(firn.Open(w.Context(), firntest.NewStore(), "orders", firn.Options{}))
		defer gen.Close()
		for range 200 {
			wantEqual(w, "time", gen.Layout().Time(draw(w, gen, 2)[0]), time.Now().UTC())
			draw(w, gen, 2)
			time.Sleep(time.Second)
		}
	})
}

func TestNextAllocatesNothingPerID(t *testing.T) {
	gen := openReal(t, firn.Options{})
	if n := testing.AllocsPerRun(100_000, func() { testkit.Must(gen.Next(t.Context())) }); n != 0 {
		t.Errorf("%v allocations per ID", n)
	}
}

func TestIdleGeneratorsAreSmall(t *testing.T) {
	used := func() uint64 {
		var m runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&m)
		return m.HeapAlloc + m.StackInuse
	}
	before := used()
	for range 200 {
		draw(t, openReal(t, firn.Options{}), 10)
	}
	if each := (int64(used()) - int64(before)) / 200; each > 64<<10 {
		t.Errorf("each takes %d bytes", each)
	}
}

func TestIdleAndSuspended(t *testing.T) {
	inWorld(t, func(w *world) {
		p := w.process()
		gen := p.open(firn.Options{})
		for _, pause := range []func(time.Duration){time.Sleep, p.step} {
			draw(w, gen, 2)
			draw(w, gen, 2)
			pause(8 * time.Hour)
			wantEqual(w, "time", gen.Layout().Time(testkit.Must(gen.Next(w.Context()))), p.now().UTC())
		}
		wantEqual(w, "clock steps", gen.Status().ClockSteps, 1)
	})
}

func TestClockStepsBackAtFullLoad(t *testing.T) {
	for _, back := range []time.Duration{16 * time.Millisecond, 2 * time.Second, 8 * time.Hour} {
		inWorld(t, func(w *world) {
			p := w.process()
			gen := p.open(layout("js53,sequence=4"))
			before := draw(w, gen, 16*1500) // to the limit of the lead
			p.step(-back)
			start := time.Now()
			wantRising(w, before, draw(w, gen, 16*20_000))
			if took := time.Since(start); took > 20_002*time.Millisecond || took < 19*time.Second {
				w.Errorf("20,000 ticks took %v after a step of %v", took, back)
			}
			wantEqual(w, "clock steps", gen.Status().ClockSteps, 1)
		})
	}
}

func TestTimeStandsStillUntilTheClockCatchesUp(t *testing.T) {
	inWorld(t, func(w *world) {
		p := w.process()
		gen := p.open(firn.Options{})
		draw(w, gen, 1)
		p.step(-time.Hour)
		for range 59 {
			time.Sleep(time.Minute)
			wantEqual(w, "time", gen.Layout().Time(draw(w, gen, 1)[0]), today)
		}
		time.Sleep(2 * time.Minute)
		wantEqual(w, "time", gen.Layout().Time(draw(w, gen, 1)[0]), p.now().UTC())
		wantEqual(w, "waits", gen.Status().Waits, 0)
	})
}

func TestBorrowThenWait(t *testing.T) {
	inWorld(t, func(w *world) {
		opts := layout("idcreator")
		opts.MaxSlots = 1
		gen := w.process().open(opts)
		ids := draw(w, gen, 65_537)
		wantEqual(w, "the second that follows", gen.Layout().Time(ids[65_536]), today.Add(time.Second))
		wantEqual(w, "waited", time.Since(today), 0)
		wantEqual(w, "lead", gen.Status().Lead, time.Second)
		wantEqual(w, "last", gen.Last(), ids[65_536])

		err := gen.Fill(within(w, 300*time.Millisecond), ids)
		wantIs(w, err, context.DeadlineExceeded)
		wantError(w, err, `"orders"`, "waiting for the clock")
		draw(w, gen, 1)
		wantEqual(w, "waited", time.Since(today), time.Second)
	})
}

func TestFrozenClockBoundsTheLead(t *testing.T) {
	inWorld(t, func(w *world) {
		opts := layout("js53")
		opts.Now = func() time.Time { return today }
		gen := testkit.Must(firn.Open(w.Context(), w.process(), "orders", opts))
		defer gen.Close()
		wantIs(w, gen.Fill(within(w, time.Minute), make([]firn.ID, 2<<20)), context.DeadlineExceeded)
		wantEqual(w, "lead", gen.Status().Lead, time.Second)
	})
}

// load draws perTick IDs in every millisecond of d.
func load(w *world, gen *firn.Generator, perTick int, d time.Duration) {
	w.Helper()
	var ids []firn.ID
	for end := time.Now().Add(d); time.Now().Before(end); time.Sleep(time.Millisecond) {
		ids = append(ids, draw(w, gen, perTick)...)
	}
	wantRising(w, ids)
}

func TestWidenUnderLoadAndNarrowAfter(t *testing.T) {
	inWorld(t, func(w *world) {
		p := w.process()
		p.latency.Store(int64(3 * time.Millisecond))
		gen := p.open(layout("snowflake,sequence=4"))
		draw(w, gen, 40)
		time.Sleep(time.Second)
		wantEqual(w, "slots after a small burst", len(gen.Status().Slots), 1)

		load(w, gen, 16*10, 2*time.Second)
		if s := gen.Status(); len(s.Slots) < 10 || len(s.Slots) > 32 || s.Lead > 0 || s.Waits > 0 {
			w.Errorf("under load: %+v", s)
		}
		load(w, gen, 16*100, 300*time.Millisecond)
		wantEqual(w, "slots under overload", len(gen.Status().Slots), 64)

		load(w, gen, 1, 15*time.Second)
		wantEqual(w, "slots after", len(gen.Status().Slots), 1)
		wantEqual(w, "held in the store", held(w), 1)
	})
}

func held(w *world) (n int) {
	for _, slot := range w.inspect("orders").Slots {
		if slot.HeldAt(time.Now()) {
			n++
		}
	}
	return n
}

func TestWideningLeavesThePoolRoomy(t *testing.T) {
	inWorld(t, func(w *world) {
		opts := layout("snowflake,worker=6,sequence=2")
		for range 13 {
			w.process().open(opts)
		}
		gen := w.process().open(opts)
		load(w, gen, 100, 100*time.Millisecond)
		wantEqual(w, "held", held(w), 16)
		w.process().open(opts)
		load(w, gen, 100, 11*time.Second)
		wantEqual(w, "held after a newcomer", held(w), 16)
	})
}

func TestSequenceAboveTheSlotNeverWidens(t *testing.T) {
	inWorld(t, func(w *world) {
		opts := layout("sonyflake")
		gen := w.process().open(opts)
		load(w, gen, 300, time.Second)
		wantEqual(w, "slots", len(gen.Status().Slots), 1)
		opts.MaxSlots = 2
		wantError(w, errOf(w.process().tryOpen(w.Context(), opts)), "would not rise")
	})
}

func TestLowTrafficShardsEvenly(t *testing.T) {
	inWorld(t, func(w *world) {
		opts := firn.Options{Seed: 1}
		gen := w.process().open(opts)
		var counts [2][16]int // two callers take turns
		for i := range 6400 {
			counts[i%2][testkit.Must(gen.Next(w.Context()))%16]++
			time.Sleep(100 * time.Millisecond)
		}
		for _, c := range counts {
			if slices.Min(c[:]) < 150 || slices.Max(c[:]) > 250 {
				w.Errorf("counts by id %% 16 = %v, want about 200 each", c)
			}
		}
	})
}

func TestLayoutEnds(t *testing.T) {
	for _, spec := range []string{"snowflake", "idcreator", "time=41,sequence=22,epoch=0"} {
		inWorld(t, func(w *world) {
			opts, p := layout(spec), w.process()
			var now atomic.Int64
			now.Store(opts.Layout.End().UnixMilli() - 1)
			opts.Now, opts.Logger, opts.MaxSlots = func() time.Time { return time.UnixMilli(now.Load()) }, p.logger(), 1
			gen := testkit.Must(firn.Open(w.Context(), p, "orders", opts))
			defer gen.Close()
			p.wantLog("within a year")
			wantEqual(w, "time", gen.Layout().Time(draw(w, gen, 1)[0]), opts.Layout.End().Add(-opts.Layout.Tick()))
			date := opts.Layout.End().Format(time.DateOnly)
			wantError(w, gen.Fill(w.Context(), make([]firn.ID, opts.Layout.PerTick())), date)
			now.Add(1)
			wantIs(w, errOf(gen.Next(w.Context())), firn.ErrExhausted)
			wantError(w, errOf(firn.Open(w.Context(), p, "orders", opts)), date)
		})
	}
}

func TestFirstTickGivesNoZero(t *testing.T) {
	inWorld(t, func(w *world) {
		draw(w, w.process().open(layout("time=41,sequence=1,epoch=2027-01-02T12:00:00Z")), 3)
	})
}

func TestClose(t *testing.T) {
	inWorld(t, func(w *world) {
		p := w.process()
		gen := p.open(layout("js53"))
		waiting := make(chan error)
		go func() { waiting <- gen.Fill(w.Context(), make([]firn.ID, 2<<20)) }()
		synctest.Wait()
		testkit.Check(w, gen.Close())
		testkit.Check(w, gen.Close())
		wantIs(w, <-waiting, firn.ErrClosed)
		wantIs(w, errOf(gen.Next(w.Context())), firn.ErrClosed)
		wantEqual(w, "held", held(w), 0)

		gen = p.open(firn.Options{})
		p.latency.Store(int64(time.Hour))
		time.Sleep(2 * time.Second) // a renewal hangs
		start := time.Now()
		wantIs(w, gen.Close(), firn.ErrUnavailable)
		wantEqual(w, "time to close", time.Since(start), 3*time.Second)
	})
}

func TestCloseWhileWideningGivesAllBack(t *testing.T) {
	inWorld(t, func(w *world) {
		p := w.process()
		p.latency.Store(int64(20 * time.Millisecond))
		gen := p.open(layout("snowflake,sequence=4"))
		load(w, gen, 100, 50*time.Millisecond)
		testkit.Check(w, gen.Close())
		if len(w.inspect("orders").Slots) < 4 || held(w) != 0 {
			w.Errorf("slots = %+v", w.inspect("orders").Slots)
		}
	})
}
