package firn_test

import (
	"context"
	"errors"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/firnid/firn"
	"github.com/firnid/firn/firntest"
	"github.com/firnid/firn/internal/testkit"
)

func (p *process) tryBackfill(times ...time.Time) ([]firn.ID, error) {
	b, err := firn.NewBackfill(testkit.Must(firn.Lookup(p.Context(), p, "orders")))
	for _, t := range times {
		if err == nil {
			err = b.Add(t)
		}
	}
	if err != nil {
		return nil, err
	}
	return b.Reserve(p.Context(), p)
}

// backfill checks that each ID carries its row's time.
func (p *process) backfill(times ...time.Time) []firn.ID {
	p.Helper()
	ids, l := testkit.Must(p.tryBackfill(times...)), p.inspect("orders").Layout
	for i, t := range times {
		if late := t.Sub(l.Time(ids[i])); late < 0 || late >= l.Tick() || ids[i] <= 0 {
			p.Fatalf("row %d at %v got %d, which carries %v", i, t, ids[i], l.Time(ids[i]))
		}
	}
	return ids
}

func (w *world) createSnowflake(spec string, workers firn.Workers) {
	testkit.Check(w, firn.CreateSnowflake(w.Context(), w.store.Load(), "orders", firn.SnowflakeSpec{Layout: firn.MustParseLayout(spec), Workers: workers}))
}

func TestTwoImportersOfOneSecondDuringLiveTraffic(t *testing.T) {
	inWorld(t, func(w *world) {
		live := w.process()
		gen := live.open(layout("excel"))
		batches := [][]firn.ID{draw(w, gen, 500)}
		time.Sleep(3 * time.Second)
		for _, second := range []time.Time{today, today.Add(-time.Hour), time.Now()} {
			rows := slices.Repeat([]time.Time{second}, 2500)
			batches = append(batches, w.process().backfill(rows...), draw(w, gen, 100), w.process().backfill(rows...))
		}
		time.Sleep(3 * time.Second)
		wantDistinct(w, append(batches, draw(w, gen, 100))...)
		wantEqual(w, "the live generator's log", live.log.String(), "")
	})
}

func TestBackfillOfRandomRows(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 5))
	for _, spec := range []string{"snowflake,sequence=1", "sonyflake,sequence=3", "idcreator", "time=41,a=3,sequence=4,b=3,epoch=2020-01-01"} {
		inWorld(t, func(w *world) {
			w.createSnowflake(spec, firn.WorkerRange(5, 63))
			var batches [][]firn.ID
			for range 4 {
				var rows []time.Time
				for range 300 {
					when := today.Add(-time.Duration(random.Int64N(int64(time.Hour) << random.IntN(12))))
					rows = append(rows, slices.Repeat([]time.Time{when}, 1+random.IntN(20))...)
				}
				random.Shuffle(len(rows), func(i, j int) { rows[i], rows[j] = rows[j], rows[i] })
				batches = append(batches, w.process().backfill(rows...))
			}
			wantDistinct(w, batches...)
			for _, id := range slices.Concat(batches...) {
				if slot := firn.MustParseLayout(spec).Slot(id); slot < 5 || slot > 63 {
					w.Fatalf("slot %d is outside the workers", slot)
				}
			}
		})
	}
}

func TestBackfillSortsByTimeAndThenAsAdded(t *testing.T) {
	random := rand.New(rand.NewPCG(7, 7))
	for _, spec := range []string{
		"snowflake", "snowflake,sequence=1", "yitter", "sonyflake,sequence=3", "time=41,a=3,sequence=3,b=3,epoch=2020-01-01",
		"time=41,worker=6,sequence=3,user=4,key=user,epoch=2020-01-01", "time=20,worker=8,sequence=4,tick=24h,epoch=2020-01-01",
	} {
		inWorld(t, func(w *world) {
			w.createSnowflake(spec, firn.Workers{})
			l, p := firn.MustParseLayout(spec), w.process()
			var batches [][]firn.ID
			for _, parts := range []int64{1, 5, 1e6} { // of a tick
				var times []time.Time
				for tick := range 40 {
					start := today.Truncate(l.Tick()).Add(-time.Duration(1+tick) * l.Tick())
					for range 1 + random.IntN(4<<random.IntN(4)) + random.IntN(2)*int(min(l.PerTick(), 64)) {
						times = append(times, start.Add(l.Tick()/time.Duration(parts)*time.Duration(random.Int64N(parts))))
					}
				}
				random.Shuffle(len(times), func(i, j int) { times[i], times[j] = times[j], times[i] })
				b, order := testkit.Must(firn.NewBackfill(w.inspect("orders"))), make([]int, len(times))
				key, keyed := l.Key()
				for i, at := range times {
					if order[i] = i; keyed {
						testkit.Check(w, b.AddWith(at, int64(i%16)))
					} else {
						testkit.Check(w, b.Add(at))
					}
					if i == len(times)/2 {
						testkit.Check(w, b.Check()) // these rows are then ranked twice
					}
				}
				ids := testkit.Must(b.Reserve(w.Context(), p))
				slices.SortStableFunc(order, func(a, b int) int { return times[a].Compare(times[b]) })
				for n, i := range order {
					if n > 0 && ids[i] <= ids[order[n-1]] || !l.Time(ids[i]).Equal(times[i].Truncate(l.Tick())) || keyed && key.Of(ids[i]) != int64(i%16) {
						w.Fatalf("%s: row %d at %v got %d, which is out of order or has another time or key", spec, i, times[i], ids[i])
					}
				}
				batches = append(batches, ids)
			}
			wantDistinct(w, batches...)
		})
	}
}

func TestBackfillDryRun(t *testing.T) {
	inWorld(t, func(w *world) {
		w.createSnowflake("js53", firn.Workers{})
		p, yesterday := w.process(), today.AddDate(0, 0, -1)
		b := testkit.Must(firn.NewBackfill(w.inspect("orders")))
		for range 2049 {
			testkit.Check(w, b.Add(yesterday))
		}
		testkit.Check(w, b.DryRun(w.Context(), p))
		w.process().backfill(slices.Repeat([]time.Time{yesterday}, 1025)...)
		wantIs(w, b.DryRun(w.Context(), p), firn.ErrExhausted)
		wantEqual(w, "writes", p.writes.Load(), 0)
	})
}

func TestBackfillInPartsReusesSlots(t *testing.T) {
	for _, direction := range []int{1, -1} {
		inWorld(t, func(w *world) {
			w.createSnowflake("js53", firn.Workers{})
			var batches [][]firn.ID
			for part := range 100 { // neighbouring parts share a millisecond
				start := today.AddDate(0, -6, part*direction)
				batches = append(batches, w.process().backfill(start, start.AddDate(0, 0, 1)))
			}
			wantDistinct(w, batches...)
			wantEqual(w, "slots", len(w.inspect("orders").Slots), 2)
		})
	}
}

func TestBackfillShardsEvenly(t *testing.T) {
	for _, crowd := range []int{0, 4096} {
		inWorld(t, func(w *world) {
			w.createSnowflake("snowflake", firn.WorkerRange(0, 0))
			rows := slices.Repeat([]time.Time{today}, crowd)
			for i := range 16_000 {
				rows = append(rows, today.AddDate(0, 0, -1).Add(time.Duration(i)*time.Second))
			}
			ids := w.process().backfill(rows...)
			wantRising(w, ids[:crowd])
			var counts [16]int
			for _, id := range ids[crowd:] {
				counts[id%16]++
			}
			if slices.Min(counts[:]) < 800 {
				w.Errorf("counts by id %% 16 = %v", counts)
			}
		})
	}
}

func TestGeneratorWithASlowClockStaysOffABackfill(t *testing.T) {
	inWorld(t, func(w *world) {
		w.createSnowflake("time=32,sequence=2,tick=1s,epoch=2025-01-01", firn.Workers{})
		old := w.process().backfill(slices.Repeat([]time.Time{today.Add(-time.Minute)}, 4)...)
		slow := w.process()
		slow.step(-time.Minute)
		wantRising(w, old, draw(w, slow.open(firn.Options{}), 4))
	})
}

func TestBackfillAtTheEpochGivesNoZero(t *testing.T) {
	for range 20 {
		inWorld(t, func(w *world) {
			w.createSnowflake("js53,worker=1,sequence=1", firn.Workers{})
			w.process().backfill(time.Date(2025, 1, 1, 0, 0, 0, 0, time.UTC))
		})
	}
}

func TestRefusedBackfillsReserveNothing(t *testing.T) {
	inWorld(t, func(w *world) {
		w.createSnowflake("js53", firn.Workers{})
		yesterday := today.AddDate(0, 0, -1)
		w.process().backfill(slices.Repeat([]time.Time{yesterday}, 1025)...)
		testkit.Check(w, firn.Raise(w.Context(), w.process(), "orders", 1<<12))

		p := w.process()
		wantError(w, errOf(p.tryBackfill(yesterday, today.Add(time.Millisecond))), "in the future")
		wantError(w, errOf(p.tryBackfill(today.AddDate(-3, 0, 0))), "begins on 2025-01-01")
		wantError(w, errOf(p.tryBackfill(time.Date(2025, 1, 1, 0, 0, 0, 1e6, time.UTC))), "floor")
		wantError(w, errOf(p.tryBackfill(slices.Repeat([]time.Time{today}, 4097)...)), "4096 that one tick holds")
		_, err := p.tryBackfill(slices.Repeat([]time.Time{yesterday}, 2049)...)
		wantIs(w, err, firn.ErrExhausted)
		wantError(w, err, "need 3 of its 4 slots", "2 are left")
		wantEqual(w, "IDs for no rows", len(p.backfill()), 0)
		wantEqual(w, "writes", p.writes.Load(), 0)
		p.backfill(slices.Repeat([]time.Time{yesterday}, 2048)...)

		w.create("c", firn.CounterSpec{})
		wantError(w, errOf(firn.NewBackfill(w.inspect("c"))), "is a counter")
	})
}

// interrupted calls between after each write that applies but seems to fail.
type interrupted struct {
	*process
	between func()
}

func (s interrupted) CompareAndSwap(ctx context.Context, key string, old, new []byte) error {
	err := s.process.CompareAndSwap(ctx, key, old, new)
	if err != nil && !errors.Is(err, firn.ErrConflict) {
		s.between()
	}
	return err
}

func TestBackfillSpendsNothingOnALostReply(t *testing.T) {
	inWorld(t, func(w *world) {
		w.createSnowflake("js53", firn.WorkerRange(1, 1))
		var batches [][]firn.ID
		backfill := func(daysAgo int, between func()) {
			p, b := w.process(), testkit.Must(firn.NewBackfill(w.inspect("orders")))
			p.loseReplies.Store(1)
			for range 1024 {
				testkit.Check(w, b.Add(today.AddDate(0, 0, -daysAgo)))
			}
			ids, err := b.Reserve(w.Context(), interrupted{p, between})
			if err != nil {
				w.Fatalf("%d days ago: %v", daysAgo, err)
			}
			if p.writes.Load() < 2 {
				w.Error("it issued with no acknowledged write")
			}
			batches = append(batches, ids)
		}
		backfill(5, func() {})                              // creates the record
		backfill(6, func() {})                              // moves since down
		backfill(4, func() { w.process().open(pinned(1)) }) // moves the mark up, and a generator claims
		backfill(7, func() { time.Sleep(3 * time.Second) }) // the generator renews
		wantDistinct(w, batches...)
	})
}

func TestBackfillGoesOnAfterAnOutage(t *testing.T) {
	inWorld(t, func(w *world) {
		p, opts := w.process(), layout("js53")
		// The rows need every slot, so a second try that spent others would not fit.
		testkit.Check(w, firn.CreateSnowflake(w.Context(), p, "old", firn.SnowflakeSpec{Layout: opts.Layout}))
		rows, n := testkit.Must(firn.NewBackfill(w.inspect("old"))), int(4*opts.Layout.PerTick())
		for range n {
			testkit.Check(w, rows.Add(today.Add(-time.Hour)))
		}
		p.cut.Store(true)
		wantIs(w, errOf(rows.Reserve(w.Context(), p)), firn.ErrUnavailable)
		p.cut.Store(false)
		p.loseReplies.Store(100)
		wantIs(w, errOf(rows.Reserve(w.Context(), p)), firn.ErrUnavailable)
		p.loseReplies.Store(0)
		ids := testkit.Must(rows.Reserve(w.Context(), p))
		wantEqual(w, "IDs", len(ids), n)
		wantDistinct(w, ids)
	})
}

func TestBackfillCheckedAfterEachRow(t *testing.T) {
	store, layout := firntest.NewStore(), firn.MustParseLayout("js53")
	space := firn.Space{Name: "old", Layout: layout, Workers: firn.WorkerRange(1, 2)}
	at := layout.Epoch().Add(time.Hour)
	rows, err := firn.NewBackfill(space)
	if err != nil {
		t.Fatal(err)
	}
	for range 2*layout.PerTick() - 1 {
		err = errors.Join(err, rows.Add(at), rows.Check())
	}
	err = errors.Join(err, rows.Add(at), firn.CreateSnowflake(t.Context(), store, space.Name, firn.SnowflakeSpec{Layout: layout, Workers: space.Workers}))
	ids, reserveErr := rows.Reserve(t.Context(), store)
	distinct := map[firn.ID]bool{}
	for _, id := range ids {
		distinct[id] = true
		err = errors.Join(err, rows.Add(layout.Time(id)))
	}
	if err = errors.Join(err, reserveErr, rows.Add(at)); err != nil || int64(len(distinct)) != 2*layout.PerTick() {
		t.Fatalf("got %d distinct IDs and %v", len(distinct), err)
	}
	if err := rows.Check(); !errors.Is(err, firn.ErrExhausted) {
		t.Errorf("one row too many gave %v", err)
	}
}
