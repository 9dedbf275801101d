package firn_test

import (
	"context"
	"fmt"
	"os"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/firnid/firn"
	"github.com/firnid/firn/firntest"
	"github.com/firnid/firn/internal/core/record"
	"github.com/firnid/firn/internal/testkit"
)

func TestIdenticalOpenersAtOnce(t *testing.T) {
	store, batches := firntest.NewStore(), make([][]firn.ID, 100)
	var wg sync.WaitGroup
	for i := range batches {
		wg.Go(func() {
			gen := testkit.Must(firn.Open(t.Context(), store, "orders", firn.Options{Seed: 7}))
			t.Cleanup(func() { gen.Close() })
			batches[i] = draw(t, gen, 3000)
		})
	}
	wg.Wait()
	wantDistinct(t, batches...)
}

func TestRestartsGiveRisingIDsAndFewRecords(t *testing.T) {
	for _, spec := range []string{"snowflake", "excel", "sonyflake"} {
		inWorld(t, func(w *world) {
			var batches [][]firn.ID
			for i := range 2000 {
				gen := w.process().open(layout(spec))
				batches = append(batches, draw(w, gen, 1+i%5))
				testkit.Check(w, gen.Close())
				time.Sleep(time.Duration(i%3) * 10 * time.Millisecond)
			}
			wantRising(w, batches...)
			wantEqual(w, "records", len(w.inspect("orders").Slots), 1)
		})
	}
}

func TestRestartAfterBorrowingOrWithAnEarlierClock(t *testing.T) {
	for _, killed := range []bool{false, true} {
		for _, back := range []time.Duration{0, time.Second, time.Hour} {
			inWorld(t, func(w *world) {
				a, b := w.process(), w.process()
				gen := a.open(pinned(7))
				first := draw(w, gen, 50_000)
				if killed {
					a.kill(gen)
				}
				gen.Close()
				b.step(-back)
				wantRising(w, first, draw(w, b.open(pinned(7)), 50_000))
				if took := time.Since(today); took > 11*time.Second || !killed && took > 20*time.Millisecond {
					w.Errorf("killed %v, back %v: took %v", killed, back, took)
				}
				if back == time.Hour {
					b.wantLog("starting ahead of the clock")
				}
			})
		}
	}
}

func TestRestartsAtFullLoadDoNotAddUpLeads(t *testing.T) {
	inWorld(t, func(w *world) {
		for range 20 {
			gen := w.process().open(layout("time=32,sequence=2,tick=1s,epoch=2025-01-01"))
			for range 8 {
				draw(w, gen, 1)
				if lead := gen.Status().Lead; lead > time.Second {
					w.Fatalf("lead = %v", lead)
				}
			}
			testkit.Check(w, gen.Close())
		}
	})
}

func TestMarkOverADayAheadIsRefused(t *testing.T) {
	inWorld(t, func(w *world) {
		wrong := w.process()
		wrong.step(48 * time.Hour)
		gen := wrong.open(pinned(7))
		draw(w, gen, 1)
		testkit.Check(w, gen.Close())
		wantError(w, errOf(w.process().tryOpen(w.Context(), pinned(7))), "slot 7", "2027-01-04", "lies in the future")
		wantEqual(w, "waited", time.Since(today), 0)
		wantEqual(w, "time on another slot", gen.Layout().Time(draw(w, w.process().open(firn.Options{}), 1)[0]), today)
	})
}

func TestFifthProcessOnFourSlots(t *testing.T) {
	inWorld(t, func(w *world) {
		var gens []*firn.Generator
		for range 4 {
			gens = append(gens, w.process().open(layout("js53")))
		}
		_, err := w.process().tryOpen(w.Context(), firn.Options{})
		wantIs(w, err, firn.ErrNoSlot)
		wantError(w, err, "slot 0 is held", "slot 3 is held", fmt.Sprint("pid ", os.Getpid()))
		wantEqual(w, "waited", time.Since(today).Truncate(time.Second), time.Minute)

		_, err = w.process().tryOpen(within(w, 5*time.Minute), firn.Options{})
		wantIs(w, err, firn.ErrNoSlot)
		wantIs(w, err, context.DeadlineExceeded)

		freed := gens[2].Status().Slots[0]
		time.AfterFunc(3*time.Second, func() { gens[2].Close() })
		wantEqual(w, "slot", w.process().open(firn.Options{}).Status().Slots[0], freed)
	})
}

func TestLiveHolderWithAnUnchangedMarkKeepsItsSlot(t *testing.T) {
	inWorld(t, func(w *world) {
		p := w.process()
		p.open(pinned(7))
		p.step(-time.Hour) // its renewals no longer move the mark
		waiter := w.process()
		waiter.step(-time.Hour)
		wantIs(w, errOf(waiter.tryOpen(w.Context(), pinned(7))), firn.ErrNoSlot)
	})
}

func TestRollingDeployWithoutClosing(t *testing.T) {
	inWorld(t, func(w *world) {
		procs, gens := make([]*process, 150), make([]*firn.Generator, 150)
		for deploy := range 2 {
			for i := range procs {
				if deploy > 0 {
					procs[i].cut.Store(true)
				}
				start := time.Now()
				procs[i] = w.process()
				gens[i] = procs[i].open(layout("excel"))
				if waited := time.Since(start); waited > 10*time.Second {
					w.Fatalf("replica %d waited %v", i, waited)
				}
			}
			if deploy == 0 {
				time.Sleep(45 * time.Second)
			}
		}
		if time.Since(today) < 50*time.Second {
			w.Error("the pool never filled")
		}
		for _, p := range procs {
			wantEqual(w, "a slot was lost", p.log.String(), "")
		}
	})
}

func TestHoldGrowsUnlessCrowded(t *testing.T) {
	inWorld(t, func(w *world) {
		p := w.process()
		gen := p.open(layout("js53"))
		wantEqual(w, "first hold", gen.Status().HoldLeft, 10*time.Second)
		time.Sleep(3 * time.Minute)
		if left := gen.Status().HoldLeft; left < 9*time.Minute+30*time.Second || left > 10*time.Minute {
			w.Errorf("hold left after three minutes = %v", left)
		}
		p.writes.Store(0)
		time.Sleep(time.Hour)
		wantEqual(w, "writes in an hour", p.writes.Load(), 120)

		other := w.process().open(firn.Options{})
		time.Sleep(11 * time.Minute)
		if a, b := gen.Status().HoldLeft, other.Status().HoldLeft; max(a, b) > 10*time.Second || min(a, b) < 8*time.Second {
			w.Errorf("holds in a crowded pool = %v, %v", a, b)
		}
	})
}

func TestStoreOutage(t *testing.T) {
	inWorld(t, func(w *world) {
		p := w.process()
		gen := p.open(firn.Options{})
		time.Sleep(3 * time.Minute)
		p.cut.Store(true)
		for range 9 * 60 {
			time.Sleep(time.Second)
			draw(w, gen, 1)
		}
		if s := gen.Status(); s.Waits > 0 || s.Err == nil || s.StoreErrors == 0 || s.HoldLeft <= 0 || s.HoldLeft > time.Minute {
			w.Errorf("during the outage: %+v", s)
		}
		p.wantLog("cannot reserve")

		time.Sleep(2 * time.Minute)
		start := time.Now()
		_, err := gen.Next(w.Context())
		wantIs(w, err, firn.ErrUnavailable)
		wantIs(w, err, errCut)
		wantEqual(w, "patience", time.Since(start), 10*time.Second)
		wantIs(w, errOf(gen.Next(within(w, time.Second))), context.DeadlineExceeded)

		time.AfterFunc(time.Second, func() { p.cut.Store(false) })
		wantEqual(w, "time after", gen.Layout().Time(draw(w, gen, 1)[0]), time.Now().UTC().Truncate(time.Millisecond))
		wantEqual(w, "error after", gen.Status().Err, nil)
	})
}

func TestCutOffHolderStopsAtItsMarkAndRecovers(t *testing.T) {
	inWorld(t, func(w *world) {
		a := w.process()
		genA := a.open(layout("js53,sequence=2"))
		b, genB := a.loseSlot(genA, time.Minute) // to B, A's hold has passed
		a.cut.Store(true)
		b.step(-time.Minute)

		fromA := make([]firn.ID, 4*20_000)
		wantIs(w, genA.Fill(w.Context(), fromA), errCut)
		wantEqual(w, "A's last", genA.Layout().Time(genA.Last()), today.Add(9999*time.Millisecond))
		fromA = fromA[:slices.Index(fromA, 0)]

		a.cut.Store(false)
		again := draw(w, genA, 1000)
		wantRising(w, fromA, again)
		wantDistinct(w, fromA, again, draw(w, genB, 1000))
		a.wantLog("has taken")
	})
}

func TestReplacementSlotKeepsIDsRising(t *testing.T) {
	for seed := range uint64(20) {
		inWorld(t, func(w *world) {
			opts := layout("time=30,worker=3,sequence=10,tick=1m,epoch=2025-01-01")
			opts.Seed = seed + 1
			p := w.process()
			gen := p.open(opts)
			before := draw(w, gen, 1)
			p.loseSlot(gen, time.Hour)
			time.Sleep(3 * time.Second)
			if slot := gen.Status().Slots[0]; slot == gen.Layout().Slot(before[0]) {
				w.Fatal("the slot was not lost")
			}
			wantRising(w, before, draw(w, gen, 1))
		})
	}
}

func TestLostRepliesAreWrittenAgain(t *testing.T) {
	inWorld(t, func(w *world) {
		p := w.process()
		testkit.Check(w, firn.CreateSnowflake(w.Context(), p, "orders", firn.SnowflakeSpec{}))
		p.loseReplies.Store(2)
		gen := p.open(pinned(1))
		wantEqual(w, "writes", p.writes.Load(), 1+3)

		p.loseReplies.Store(1 << 30)
		time.Sleep(11 * time.Second)
		wantError(w, errOf(gen.Next(w.Context())), "reply was lost")
		p.loseReplies.Store(1)
		testkit.Check(w, gen.Close())
		wantEqual(w, "held", held(w), 0)
	})
}

func TestGeneratorNoticesARestore(t *testing.T) {
	inWorld(t, func(w *world) {
		p := w.process()
		gen := p.open(pinned(1))
		restore := w.backup()
		time.Sleep(time.Minute)
		before := draw(w, gen, 10_000)
		restore()
		time.Sleep(2 * time.Second)
		wantEqual(w, "rewinds", gen.Status().Rewinds, 1)
		p.wantLog("level=ERROR")
		wantRising(w, before, draw(w, gen, 10))
	})
}

func TestPoolLimits(t *testing.T) {
	inWorld(t, func(w *world) {
		opts := layout("twitter")
		opts.Workers = firn.WorkerRange(31, 100)
		w.process().open(opts).Close()
		var slots []int64
		for range 5 {
			gen := w.process().open(firn.Options{Pin: map[string]int64{"datacenter": 3}})
			slots = append(slots, gen.Layout().Slot(draw(w, gen, 1)[0]))
		}
		slices.Sort(slots)
		wantEqual(w, "slots", fmt.Sprint(slots), "[96 97 98 99 100]")
		wantError(w, errOf(w.process().tryOpen(w.Context(), firn.Options{Pin: map[string]int64{"datacenter": 4}})), "31-100")
		wantEqual(w, "slot", w.process().open(firn.Options{Pin: map[string]int64{"datacenter": 0}}).Status().Slots[0], 31)
	})
}

func TestSuccessorInACrowdedPoolHasTrueTime(t *testing.T) {
	inWorld(t, func(w *world) {
		settled := w.process()
		settled.open(layout("js53"))
		time.Sleep(5 * time.Minute)
		for range 3 {
			w.process().open(firn.Options{})
		}
		time.Sleep(31 * time.Second)
		settled.cut.Store(true)
		gen := w.process().open(firn.Options{})
		draw(w, gen, 1)
		wantEqual(w, "lead", gen.Status().Lead, 0)
	})
}

func TestWideningReusesSlotsWhileTheClockIsBehind(t *testing.T) {
	inWorld(t, func(w *world) {
		p := w.process()
		gen := p.open(layout("snowflake,worker=8,sequence=2"))
		p.step(-8 * time.Hour)
		for range 5 {
			load(w, gen, 100, 200*time.Millisecond)
			wantEqual(w, "slots", len(gen.Status().Slots), 16)
			time.Sleep(20 * time.Second)
		}
		wantEqual(w, "records", len(w.inspect("orders").Slots), 16)
	})
}

// A busyStore does one call at a time.
type busyStore struct {
	firn.Store
	turn chan struct{}
}

func (s busyStore) CompareAndSwap(ctx context.Context, key string, old, new []byte) error {
	select {
	case s.turn <- struct{}{}:
		defer func() { <-s.turn }()
		time.Sleep(10 * time.Millisecond)
		return s.Store.CompareAndSwap(ctx, key, old, new)
	case <-ctx.Done():
		return ctx.Err()
	}
}

func TestRenewalsLeaveABusyStoreRoom(t *testing.T) {
	inWorld(t, func(w *world) {
		p := w.process()
		store := busyStore{p, make(chan struct{}, 1)} // 100 writes a second
		var start time.Time
		for i := range 250 {
			if i == 200 {
				start = time.Now()
			}
			gen := testkit.Must(firn.Open(w.Context(), store, fmt.Sprint(i), firn.Options{MaxHold: 10 * time.Second, Logger: p.logger()}))
			defer gen.Close()
		}
		// Renewing every second, each of the two writes would queue for over a second.
		if each := time.Since(start) / 50; each > time.Second {
			w.Errorf("opening beside 200 generators took %v", each)
		}
		wantEqual(w, "log", p.log.String(), "")
	})
}

func TestSuccessorWaitsATickRatherThanPassItsLead(t *testing.T) {
	inWorld(t, func(w *world) {
		opts, crashed := layout("time=20,sequence=20,tick=1h,epoch=2025-01-01"), w.process()
		gen := crashed.open(opts)
		before := draw(w, gen, 1)
		crashed.kill(gen)
		gen = w.process().open(opts)
		wantRising(w, before, draw(w, gen, 1))
		wantEqual(w, "lead", gen.Status().Lead, time.Hour)
	})
}

func TestACallerWhoWaitsOnADamagedSlotFloodsNoStore(t *testing.T) {
	inWorld(t, func(w *world) {
		store := testkit.Wrap(w.process())
		gen := testkit.Must(firn.Open(w.Context(), store, "js53", firn.Options{Logger: w.process().logger()}))
		defer gen.Close()
		for key, value := range testkit.Must(store.List(w.Context(), record.SlotPrefix("js53"))) {
			testkit.Check(w, store.CompareAndSwap(w.Context(), key, value, []byte("?")))
		}
		time.Sleep(time.Minute)
		most := store.Reads.Load() + 100
		store.Before(testkit.Reads, func(testkit.Call) error {
			if store.Reads.Load() > most {
				time.Sleep(time.Second) // or the test's clock would stand still
			}
			return nil
		})
		wantError(w, errOf(gen.Next(within(w, time.Second))), "damaged")
		if store.Reads.Load() > most {
			w.Error("over 100 reads in a second")
		}
	})
}
