package firn_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/firnid/firn"
	"github.com/firnid/firn/internal/testkit"
)

const keyedSpec = "time=41,worker=8,sequence=8,user=6,key=user,tick=1ms,epoch=2025-01-01"

func TestKeysInSpecs(t *testing.T) {
	l := firn.MustParseLayout(" time=41, Key = User ,worker=8,sequence=8,user=6,epoch=2025-01-01")
	key, ok := l.Key()
	wantEqual(t, "the key", key, firn.Field{Name: "user", Bits: 6})
	wantEqual(t, "the rest", fmt.Sprint(ok, l.Slots(), l.Bits(), l.PerTick(), l.Fields()[3] == key, l), "true 256 63 256 true "+keyedSpec)

	plain := firn.MustParseLayout("time=41,worker=8,sequence=8,key=6,epoch=2025-01-01")
	_, ok = plain.Key()
	wantEqual(t, "a field called key", fmt.Sprint(ok, plain.Slots()), "false 16384")
	both := firn.MustParseLayout(plain.Spec() + ",key=key")
	wantEqual(t, "a key called key", fmt.Sprint(both.Slots(), firn.MustParseLayout(both.Spec()) == both), "256 true")

	for spec, want := range map[string]string{
		"instagram,key=shard":    "move shard after sequence",
		"snowflake,key=sequence": "the sequence cannot be the key",
		"snowflake,key=user":     "names no field",
		"snowflake,key=":         "needs a width",
		keyedSpec + ",key=user":  "given twice",
	} {
		wantError(t, errOf(firn.ParseLayout(spec)), want)
	}
}

// drawKeyed draws n IDs and a few batches with random keys, and checks the keys.
func drawKeyed(t testing.TB, gen *firn.Generator, random *rand.Rand, n int) (all []firn.ID) {
	t.Helper()
	field, _ := gen.Layout().Key()
	for range n {
		key, ids := random.Int64N(field.Max()+1), make([]firn.ID, 1+random.IntN(2)*random.IntN(20))
		if len(ids) == 1 {
			ids[0] = testkit.Must(gen.NextWith(t.Context(), key))
		} else {
			testkit.Check(t, gen.FillWith(t.Context(), key, ids))
		}
		if slices.ContainsFunc(ids, func(id firn.ID) bool { return field.Of(id) != key }) {
			t.Fatalf("%s: key %d gave %d", gen.Layout(), key, ids)
		}
		all = append(all, ids...)
	}
	return all
}

func TestKeyedIDsInRandomLayouts(t *testing.T) {
	random := rand.New(rand.NewPCG(15, 1))
	for range 25 {
		slot := [...]string{"worker=%d,sequence=%d", "sequence=%[2]d,worker=%[1]d", "zone=1,sequence=%[2]d,worker=%[1]d"}[random.IntN(3)]
		opts := layout(fmt.Sprintf("time=40,"+slot, 3+random.IntN(5), 1+random.IntN(7)) + fmt.Sprintf(",user=%d,key=user,epoch=2020-01-01", 1+random.IntN(8)))
		l := opts.Layout
		key, _ := l.Key()
		inWorld(t, func(w *world) {
			var batches [][]firn.ID
			for range 3 {
				p := w.process()
				gen, start := p.open(opts), time.Now()
				ids := drawKeyed(w, gen, random, 100)
				wantEqual(w, "the first ID's time", l.Time(ids[0]).Sub(start).Abs() <= time.Second, true)
				p.step(-time.Second)
				ids = append(ids, drawKeyed(w, gen, random, 100)...)
				wantRising(w, ids)
				last := ids[len(ids)-1]
				wantEqual(w, "Last", gen.Last(), last|firn.ID(key.Max()))
				wantEqual(w, "issued", gen.Status().Issued, uint64(len(ids)))
				wantEqual(w, "its slot is held", slices.Contains(gen.Status().Slots, l.Slot(last)), true)
				wantEqual(w, "made again", testkit.Must(l.Make(testkit.Must(l.Split(last)))), last)
				lo, hi, err := l.Bounds(l.Time(ids[0]), l.Time(last).Add(1))
				wantEqual(w, "within bounds", err == nil && lo <= ids[0] && last < hi, true)
				if batches = append(batches, ids); random.IntN(2) == 0 {
					testkit.Check(w, gen.Close())
				}
			}

			b := testkit.Must(firn.NewBackfill(w.inspect("orders")))
			rowTime := func(row int) time.Time { return today.Add(-time.Duration(1+row%50) * time.Hour) }
			for row := range 200 {
				testkit.Check(w, b.AddWith(rowTime(row), int64(row)&key.Max()))
			}
			testkit.Check(w, b.Check())
			old := testkit.Must(b.Reserve(w.Context(), w.process()))
			for row, id := range old {
				if key.Of(id) != int64(row)&key.Max() || !l.Time(id).Equal(rowTime(row)) {
					w.Fatalf("%s: row %d got %d", l, row, id)
				}
			}

			// No ID owes it to its key that it is unique.
			all := append(slices.Concat(batches...), old...)
			for i := range all {
				all[i] >>= key.Bits
			}
			wantDistinct(w, all)
		})
	}
}

// oneKey makes a keyed generator a nexter.
type oneKey struct{ *firn.Generator }

func (g oneKey) Next(ctx context.Context) (firn.ID, error)     { return g.NextWith(ctx, 63) }
func (g oneKey) Fill(ctx context.Context, ids []firn.ID) error { return g.FillWith(ctx, 1, ids) }

func TestConcurrentCallersWithKeys(t *testing.T) { hammer(t, oneKey{openReal(t, layout(keyedSpec))}) }

func TestBadKeysUseUpNothing(t *testing.T) {
	keyed, plain, ctx, ids := openReal(t, layout(keyedSpec)), openReal(t, firn.Options{}), t.Context(), make([]firn.ID, 3)
	testkit.Must(keyed.NextWith(ctx, 5))
	keyedRows, plainRows := testkit.Must(firn.NewBackfill(keyed.Space())), testkit.Must(firn.NewBackfill(plain.Space()))
	for want, errs := range map[string][]error{
		"needs a shard key for its field user": {errOf(keyed.Next(ctx)), keyed.Fill(ctx, ids), keyedRows.Add(time.Now())},
		"use 0 to 63":                          {errOf(keyed.NextWith(ctx, 64)), errOf(keyed.NextWith(ctx, -1)), keyed.FillWith(ctx, 64, ids), keyedRows.AddWith(time.Now(), 64)},
		"takes no shard key":                   {errOf(plain.NextWith(ctx, 0)), plain.FillWith(ctx, 0, ids), plainRows.AddWith(time.Now(), 0)},
	} {
		for _, err := range errs {
			wantIs(t, err, firn.ErrKey)
			wantError(t, err, want)
		}
	}
	wantEqual(t, "issued", keyed.Status().Issued+plain.Status().Issued, 1)
	testkit.Check(t, keyed.Close())
	wantIs(t, errOf(keyed.NextWith(ctx, 5)), firn.ErrClosed)
}

func TestKeysWithPinsFloorsAndNoStore(t *testing.T) {
	inWorld(t, func(w *world) {
		opts, random := layout(keyedSpec), rand.New(rand.NewPCG(15, 2))
		l := opts.Layout
		opts.Pin = map[string]int64{"user": 1}
		wantError(w, errOf(w.process().tryOpen(w.Context(), opts)), "user is the shard key")

		w.createSnowflake(keyedSpec, firn.WorkerRange(200, 255))
		floor := testkit.Must(l.Make(firn.Parts{Time: time.Now().Add(time.Minute)})) | (1<<22 - 1)
		testkit.Check(w, firn.Raise(w.Context(), w.process(), "orders", floor))
		opts.Pin = map[string]int64{"worker": 255}
		ids := drawKeyed(w, w.process().open(opts), random, 10)
		wantRising(w, []firn.ID{floor}, ids)
		wantEqual(w, "the slot", l.Slot(ids[0]), 255)

		after := ids[len(ids)-1]
		alone := testkit.Must(firn.NewStandalone(255, firn.StandaloneOptions{Layout: l, After: after, MaxLead: time.Second}))
		wantIs(w, errOf(alone.Next(w.Context())), firn.ErrKey)
		wantRising(w, []firn.ID{after | 63}, drawKeyed(w, alone, random, 100))
		testkit.Check(w, alone.Close())
	})
}
