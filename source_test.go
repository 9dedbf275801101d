package firn_test

import (
	"testing"
	"time"

	"github.com/firnid/firn"
	"github.com/firnid/firn/firntest"
	"github.com/firnid/firn/internal/testkit"
)

func TestOpenSourceOpensEitherKind(t *testing.T) {
	inWorld(t, func(w *world) {
		p := w.process()
		w.create("c", firn.CounterSpec{})
		w.create("day:*", firn.CounterSpec{})
		testkit.Check(w, firn.CreateSnowflake(w.Context(), p, "s", firn.SnowflakeSpec{}))
		for name, kind := range map[string]firn.Kind{"c": firn.KindCounter, "day:1": firn.KindCounter, "s": firn.KindSnowflake} {
			store, lookups := testkit.Wrap(p), 0
			store.Before(testkit.Get, func(call testkit.Call) error {
				if call.Key == "space/"+name {
					lookups++
				}
				return nil
			})
			source := testkit.Must(firn.OpenSource(w.Context(), store, name, firn.Options{}))
			wantEqual(w, "lookups of "+name, lookups, 1)
			wantEqual(w, "kind", source.Space().Kind(), kind)
			wantRising(w, draw(w, source, 3), []firn.ID{testkit.Must(source.Next(w.Context()))})
			testkit.Check(w, source.Close())
		}
		source, err := firn.OpenSource(w.Context(), p, "typo", firn.Options{})
		wantIs(w, err, firn.ErrNotFound)
		wantEqual(w, "source", source, nil)
		wantEqual(w, "kind", w.inspect("day:*").Kind(), firn.KindFamily)
	})
}

func TestEveryOtherDefinitionIsAMismatch(t *testing.T) {
	inWorld(t, func(w *world) {
		p, ctx := w.process(), w.Context()
		w.create("c", firn.CounterSpec{})
		testkit.Check(w, firn.CreateSnowflake(ctx, p, "s", firn.SnowflakeSpec{}))
		for _, err := range []error{
			errOf(firn.Open(ctx, p, "c", firn.Options{})),
			errOf(firn.Open(ctx, p, "s", layout("js53"))),
			errOf(firn.OpenCounter(ctx, p, "s", firn.CounterOptions{})),
			errOf(firn.OpenSource(ctx, p, "c", pinned(1))),
			firn.CreateCounter(ctx, p, "c", firn.CounterSpec{Start: 2}),
			firn.CreateCounter(ctx, p, "s", firn.CounterSpec{}),
			firn.CreateSnowflake(ctx, p, "s", firn.SnowflakeSpec{Workers: firn.WorkerRange(1, 2)}),
		} {
			wantIs(w, err, firn.ErrMismatch)
		}
	})
}

func TestUnreadableRecordsHideNoOtherSpace(t *testing.T) {
	store := firntest.NewStore()
	testkit.Check(t, firn.CreateCounter(t.Context(), store, "d", firn.CounterSpec{}))
	for name, value := range map[string]string{"a": `{"v":99}`, "b": `{`, "c": `{"v":1,"nonce":"a","mark":"0","layout":"?"}`} {
		testkit.Check(t, store.CompareAndSwap(t.Context(), "space/"+name, nil, []byte(value)))
	}
	spaces := testkit.Must(firn.Spaces(t.Context(), store))
	for i, cause := range []string{"upgrade firn", "damaged", "damaged"} {
		wantEqual(t, "kind", spaces[i].Kind(), firn.KindUnreadable)
		wantError(t, spaces[i].Err, "space/"+spaces[i].Name, cause)
	}
	wantEqual(t, "the healthy one", spaces[3].Kind(), firn.KindCounter)
}

func TestStatusHasNoErrorOnceACallRecovers(t *testing.T) {
	for range 100 {
		inWorld(t, func(w *world) {
			w.create("c", firn.CounterSpec{Ordered: true})
			p := w.process()
			sources := []firn.Source{p.open(firn.Options{}), p.counter("c")}
			for _, source := range sources {
				p.cut.Store(true)
				time.Sleep(time.Minute)
				wantIs(w, errOf(source.Next(within(w, time.Second))), firn.ErrUnavailable)
				p.cut.Store(false)
				testkit.Must(source.Next(w.Context()))
				wantIs(w, source.Status().Err, nil)
			}
		})
	}
}

func BenchmarkNext(b *testing.B) {
	store := firntest.NewStore()
	testkit.Check(b, firn.CreateCounter(b.Context(), store, "c", firn.CounterSpec{}))
	gen := testkit.Must(firn.Open(b.Context(), store, "s", firn.Options{}))
	defer gen.Close()
	counter := testkit.Must(firn.OpenCounter(b.Context(), store, "c", firn.CounterOptions{}))
	defer counter.Close()
	b.Run("snowflake", func(b *testing.B) {
		for ctx := b.Context(); b.Loop(); {
			if _, err := gen.Next(ctx); err != nil {
				b.Fatal(err)
			}
		}
	})
	b.Run("counter", func(b *testing.B) {
		for ctx := b.Context(); b.Loop(); {
			if _, err := counter.Next(ctx); err != nil {
				b.Fatal(err)
			}
		}
	})
}
