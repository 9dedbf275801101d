package firn_test

import (
	"context"
	"errors"
	"sync/atomic"
	"testing"
	"time"

	"github.com/firnid/firn"
	"github.com/firnid/firn/internal/testkit"
)

const year = 365 * 24 * time.Hour

// A clockedStore is a process's connection to a store that has a clock.
type clockedStore struct {
	*process
	skew *atomic.Int64 // the store's
}

func (s clockedStore) History(context.Context) (firn.History, error) {
	if s.cut.Load() {
		return firn.History{}, errCut
	}
	return firn.History{Server: "a", Failover: firn.NoReplica, Now: time.Now().Add(time.Duration(s.skew.Load()))}, nil
}

// A host opens js53, which has four slots, on a store with or without a clock.
type host struct {
	*process
	store firn.Store
}

func (w *world) host(storeSkew *atomic.Int64, skew time.Duration) host {
	p := w.process()
	p.step(skew)
	if storeSkew == nil {
		return host{p, p}
	}
	return host{p, clockedStore{p, storeSkew}}
}

func (h host) tryOpen(ctx context.Context) (*firn.Generator, error) {
	gen, err := firn.Open(ctx, h.store, "js53", firn.Options{Now: h.now, Logger: h.logger()})
	if err == nil {
		h.Cleanup(func() { gen.Close() })
	}
	return gen, err
}

func (h host) open() *firn.Generator { return testkit.Must(h.tryOpen(h.Context())) }

func (w *world) wantTrueTime(gen *firn.Generator) {
	w.Helper()
	if off := time.Until(gen.Layout().Time(draw(w, gen, 1)[0])); off.Abs() > time.Second {
		w.Errorf("an ID's time is off by %v", off)
	}
}

func (w *world) futureSlots() (n int) {
	for _, slot := range w.inspect("js53").Slots {
		if slot.Future {
			n++
		}
	}
	return n
}

func TestAFastHostInACrashLoopHarmsNoOther(t *testing.T) {
	for _, storeSkew := range []*atomic.Int64{nil, new(atomic.Int64)} {
		for _, ahead := range []time.Duration{50 * time.Second, time.Hour, year} {
			inWorld(t, func(w *world) {
				var healthy []*firn.Generator
				for range 3 {
					healthy = append(healthy, w.host(storeSkew, 0).open())
				}
				for range 4 {
					fast := w.host(storeSkew, ahead)
					if gen, err := fast.tryOpen(within(w, 30*time.Second)); err == nil {
						draw(w, gen, 1)
						fast.kill(gen)
					}
					time.Sleep(2 * time.Second)
				}
				for _, gen := range healthy {
					w.wantTrueTime(gen)
					wantEqual(w, "waits", gen.Status().Waits, 0)
					for _, slot := range w.inspect("js53").Slots {
						if slot.Number == gen.Status().Slots[0] && time.Until(slot.Mark) > 11*time.Second {
							w.Errorf("%v ahead: slot %d was moved", ahead, slot.Number)
						}
					}
				}
			})
		}
	}
}

func TestAHolderThatIssuedNothingLeavesTheMark(t *testing.T) {
	inWorld(t, func(w *world) {
		used := w.host(nil, 0).open()
		last := draw(w, used, 1)[0]
		testkit.Check(w, used.Close())
		var fast []*firn.Generator
		for range 4 {
			fast = append(fast, w.host(nil, year).open())
		}
		time.Sleep(time.Minute)
		for _, gen := range fast {
			testkit.Check(w, gen.Close())
		}
		wantEqual(w, "slots in the future", w.futureSlots(), 0)

		// The past of the three that were never used is whole.
		rows := testkit.Must(firn.NewBackfill(w.inspect("js53")))
		for range 4 * used.Layout().PerTick() {
			testkit.Check(w, rows.Add(today.Add(-time.Hour)))
		}
		testkit.Must(rows.Reserve(w.Context(), w.process()))
		for range 4 {
			gen := w.host(nil, 0).open()
			w.wantTrueTime(gen)
			wantRising(w, []firn.ID{last, gen.Last()})
		}
	})
}

func TestAnUnusedClaimKeepsABackfillBelowIt(t *testing.T) {
	inWorld(t, func(w *world) {
		spec := firn.Options{Workers: firn.WorkerRange(1, 1)}
		idle := w.process().open(spec)
		backfill := func() error {
			rows := testkit.Must(firn.NewBackfill(w.inspect("orders")))
			testkit.Check(w, rows.Add(today.Add(-time.Hour)))
			return errOf(rows.Reserve(w.Context(), w.process()))
		}
		testkit.Check(w, backfill())
		testkit.Check(w, idle.Close())
		wantIs(w, backfill(), firn.ErrExhausted)
	})
}

func TestAHostAheadOfTheStoreIsRefused(t *testing.T) {
	inWorld(t, func(w *world) {
		_, err := w.host(new(atomic.Int64), 61*time.Second).tryOpen(w.Context())
		wantIs(w, err, firn.ErrClock)
		wantError(w, err, "2027-01-02T12:01:01Z", "2027-01-02T12:00:00Z")
		wantEqual(w, "slots", len(w.inspect("js53").Slots), 0)
	})
}

func TestALeapIssuesNothingFromTheFuture(t *testing.T) {
	for _, leap := range []time.Duration{2 * time.Minute, year} { // within the hold, and beyond
		for _, cut := range []bool{false, true} {
			inWorld(t, func(w *world) {
				h := w.host(new(atomic.Int64), 0)
				gen := h.open()
				time.Sleep(4 * time.Minute)
				w.wantTrueTime(gen)
				h.cut.Store(cut)
				h.step(leap)
				_, err := gen.Next(within(w, 2*time.Second))
				if !errors.Is(err, firn.ErrClock) && (!cut || !errors.Is(err, context.DeadlineExceeded)) {
					w.Errorf("after a leap of %v: %v", leap, err)
				}
				wantEqual(w, "hold left", gen.Status().HoldLeft, 0)
				h.step(-leap)
				w.wantTrueTime(gen)
				wantEqual(w, "slots in the future", w.futureSlots(), 0)
			})
		}
	}
}

func TestAWrongStoreClockStopsNoFleet(t *testing.T) {
	for _, step := range []time.Duration{-time.Hour, -time.Second, time.Hour} { // -time.Second is a drift
		inWorld(t, func(w *world) {
			store := new(atomic.Int64)
			a, b := w.host(store, 0), w.host(store, 0)
			fleet := []*firn.Generator{a.open(), b.open()}
			for i := range 1500 {
				if i == 0 || step.Abs() < time.Minute && i < 200 {
					store.Add(int64(step))
				}
				time.Sleep(3 * time.Second)
				w.wantTrueTime(fleet[i%2])
			}
			newcomer := w.host(store, 0).open()
			w.wantTrueTime(newcomer)
			if step > 0 {
				return
			}
			a.wantLog("the store's clock is behind")
			wantIs(w, errOf(w.host(store, 2*time.Minute).tryOpen(w.Context())), firn.ErrClock)

			// Once nothing runs, and the store has been set right, the note lapses.
			for _, gen := range append(fleet, newcomer) {
				testkit.Check(w, gen.Close())
			}
			store.Store(0)
			time.Sleep(2 * time.Hour)
			wantIs(w, errOf(w.host(store, 70*time.Second).tryOpen(w.Context())), firn.ErrClock)
		})
	}
}

func TestAStoreClockThatFallsBehindMovesNoOldFloor(t *testing.T) {
	for _, step := range []time.Duration{-2 * time.Hour, -year} {
		inWorld(t, func(w *world) {
			store := new(atomic.Int64)
			h := w.host(store, 0)
			running := h.open()
			testkit.Check(w, firn.Recover(w.Context(), h.store, 1))
			time.Sleep(20 * time.Minute)
			for range 2 {
				store.Add(int64(step))
				time.Sleep(time.Minute)
				w.wantTrueTime(w.host(store, 0).open())
				time.Sleep(time.Minute)
				w.wantTrueTime(running)
			}
		})
	}
}

func TestAFloorStaysWhenTheStoreClockIsSetRight(t *testing.T) {
	inWorld(t, func(w *world) {
		store := new(atomic.Int64)
		h := w.host(store, 0)
		before := h.open()
		store.Store(int64(-time.Hour))
		time.Sleep(time.Minute)
		testkit.Check(w, firn.Recover(w.Context(), h.store, 1))
		h.kill(before)
		store.Store(0)
		after := w.host(store, 0).open()
		if ahead := time.Until(after.Layout().Time(draw(w, after, 1)[0])); ahead.Round(time.Minute) != 11*time.Minute {
			w.Errorf("IDs go on %v ahead, and a lost hold may have had ten minutes", ahead)
		}
		// With nobody to vouch for it, a host that is ahead sets no floor.
		stranger := new(atomic.Int64)
		stranger.Store(int64(-3 * time.Hour))
		wantIs(w, firn.Recover(w.Context(), w.host(stranger, 0).store, 1), firn.ErrClock)
	})
}

func TestALeapWithoutAStoreClockIsLoudAndCanBeUndone(t *testing.T) {
	inWorld(t, func(w *world) {
		h, other := w.host(nil, 0), w.host(nil, 0)
		gen, bystander := h.open(), other.open()
		before := draw(w, gen, 1)
		h.step(year)
		draw(w, gen, 1)
		time.Sleep(2 * time.Second)
		h.step(-year)
		time.Sleep(time.Minute)
		h.wantLog("the clock has leapt")
		h.wantLog("this generator's IDs carry a time in the future")
		other.wantLog("a slot lies in the future")
		wantEqual(w, "slots that a bystander knows of", len(bystander.Status().FutureSlots), 1)
		wantEqual(w, "slots in the future", w.futureSlots(), 1)

		wantError(w, firn.Reclaim(w.Context(), w.process(), "js53"), "stop that process first")
		wantEqual(w, "slots in the future", w.futureSlots(), 1)
		h.kill(gen)
		operator := w.process()
		operator.loseReplies.Store(1)
		testkit.Check(w, firn.Reclaim(w.Context(), operator, "js53"))
		wantEqual(w, "slots in the future", w.futureSlots(), 0)
		for range 3 {
			successor := w.host(nil, 0).open()
			w.wantTrueTime(successor)
			wantRising(w, before, []firn.ID{successor.Last()})
		}
		wantEqual(w, "rewinds", bystander.Status().Rewinds, 0)
	})
}

func TestAMarkFromALeapIsTakenBackIfUnused(t *testing.T) {
	inWorld(t, func(w *world) {
		h := w.host(nil, 0)
		gen := h.open()
		h.step(year)
		time.Sleep(2 * time.Second)
		h.step(-year)
		wantEqual(w, "slots in the future", w.futureSlots(), 1)
		time.Sleep(time.Minute)
		wantEqual(w, "slots in the future", w.futureSlots(), 0)
		w.wantTrueTime(gen)
	})
}

func TestAFullPoolInTheFutureNamesTheWayBack(t *testing.T) {
	inWorld(t, func(w *world) {
		var fast []*firn.Generator
		for range 4 {
			fast = append(fast, w.host(nil, year).open())
		}
		for _, gen := range fast {
			draw(w, gen, 1)
			testkit.Check(w, gen.Close())
		}
		_, err := w.host(nil, 0).tryOpen(w.Context())
		wantIs(w, err, firn.ErrNoSlot)
		wantError(w, err, "lies in the future", "firn reclaim")
	})
}

func TestAbandonedSlotsNeedNoWatchingOnceAHolderHasSeenThem(t *testing.T) {
	inWorld(t, func(w *world) {
		w.host(nil, 0).open()
		for range 3 {
			h := w.host(nil, 0)
			h.kill(h.open())
		}
		time.Sleep(2 * time.Minute)
		start := time.Now()
		for range 3 {
			w.wantTrueTime(w.host(nil, 0).open())
		}
		wantEqual(w, "wait", time.Since(start), 0)
	})
}

func TestAClockAt1970IsBlamed(t *testing.T) {
	inWorld(t, func(w *world) {
		_, err := w.host(nil, time.Until(time.Unix(5, 0))).tryOpen(w.Context())
		wantError(w, err, "1970-01-01", "check the clock")
	})
}

func TestASlotInTheFutureSettlesBesideAReplica(t *testing.T) {
	inWorld(t, func(w *world) {
		fast := w.process()
		fast.step(time.Hour)
		spoiler := fast.open(pinned(1))
		before := draw(w, spoiler, 1)
		testkit.Check(w, spoiler.Close())

		p := w.process()
		opts := firn.Options{Pin: pinned(1).Pin, MinHold: 5 * time.Minute, Logger: p.logger()}
		gen := testkit.Must(firn.Open(w.Context(), failingStore{p, new(atomic.Int64)}, "orders", opts))
		defer gen.Close()
		wantRising(w, before, []firn.ID{testkit.Must(gen.Next(within(w, 3*time.Minute)))})
		if writes := p.writes.Load(); writes > 250 {
			w.Errorf("it made %d writes while it waited", writes)
		}
	})
}
