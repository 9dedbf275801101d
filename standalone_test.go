package firn_test

import (
	"testing"
	"time"

	"github.com/firnid/firn"
	"github.com/firnid/firn/internal/testkit"
)

func (p *process) standalone(opts firn.StandaloneOptions) *firn.Generator {
	opts.Now = p.now
	gen := testkit.Must(firn.NewStandalone(5, opts))
	p.Cleanup(func() { gen.Close() })
	return gen
}

func TestStandaloneRestartsWaitOutTheLead(t *testing.T) {
	for _, lead := range []time.Duration{0, 50 * time.Millisecond} {
		inWorld(t, func(w *world) {
			var batches [][]firn.ID
			for range 5 {
				start := time.Now()
				gen := w.process().standalone(firn.StandaloneOptions{MaxLead: lead})
				first := draw(w, gen, 1)
				wantEqual(w, "waited", time.Since(start), lead+time.Millisecond)
				batches = append(batches, first, draw(w, gen, 4096*60))
				wantEqual(w, "lead", gen.Status().Lead, lead)
				wantEqual(w, "worker", gen.Layout().Slot(first[0]), 5)
				testkit.Check(w, gen.Close())
			}
			wantRising(w, batches...)
		})
	}
}

func TestStandaloneAfter(t *testing.T) {
	inWorld(t, func(w *world) {
		p := w.process()
		gen := p.standalone(firn.StandaloneOptions{})
		before := draw(w, gen, 10)
		testkit.Check(w, gen.Close())
		p.step(-time.Hour)
		start := time.Now()
		gen = p.standalone(firn.StandaloneOptions{After: gen.Last()})
		first := draw(w, gen, 1)
		wantEqual(w, "waited", time.Since(start), 0)
		wantRising(w, before, first, draw(w, gen, 4096*10))
		wantEqual(w, "time for ten ticks", time.Since(start), 10*time.Millisecond)
	})
}

func TestStandaloneRefusals(t *testing.T) {
	gen := testkit.Must(firn.NewStandalone(5, firn.StandaloneOptions{}))
	defer gen.Close()
	try := func(worker int64, opts firn.StandaloneOptions) error { return errOf(firn.NewStandalone(worker, opts)) }
	wantError(t, try(5, firn.StandaloneOptions{}), "already has")
	wantError(t, try(5, firn.StandaloneOptions{Layout: firn.MustParseLayout("twitter")}), "already has")
	wantError(t, try(1024, firn.StandaloneOptions{}), "0 to 1023")
	wantError(t, try(6, firn.StandaloneOptions{Layout: firn.MustParseLayout("baidu")}), "2024-11-20")
	wantError(t, try(6, firn.StandaloneOptions{After: 5 << 12}), "worker 5")
	wantError(t, try(6, firn.StandaloneOptions{After: 1<<62 | 6<<12}), "over a day")
	testkit.Check(t, testkit.Must(firn.NewStandalone(6, firn.StandaloneOptions{})).Close())
}

func TestAClockBeforeTheEpochWrapsInNoLayout(t *testing.T) {
	inWorld(t, func(w *world) {
		p, layout := w.process(), testkit.Must(firn.ParseLayout("time=50,worker=3,sequence=10,tick=1s,epoch=2025-01-01"))
		gen := testkit.Must(firn.NewStandalone(1, firn.StandaloneOptions{Layout: layout, Now: p.now}))
		defer gen.Close()
		first := testkit.Must(gen.Next(w.Context()))
		p.step(-50 * year)
		wantEqual(w, "the next ID", testkit.Must(gen.Next(w.Context())), first+1)
	})
}
