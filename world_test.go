package firn_test

import (
	"bytes"
	"context"
	"errors"
	"log/slog"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/firnid/firn"
	"github.com/firnid/firn/firntest"
	"github.com/firnid/firn/internal/testkit"
)

// today is when tests in a bubble take place.
var today = time.Date(2027, 1, 2, 12, 0, 0, 0, time.UTC)

// A world is a store and a fake time that processes share.
type world struct {
	*testing.T
	store atomic.Pointer[firntest.Store]
}

// inWorld runs test in a synctest bubble whose time is today.
func inWorld(t *testing.T, test func(w *world)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		time.Sleep(time.Until(today))
		w := &world{T: t}
		w.store.Store(firntest.NewStore())
		test(w)
	})
}

// backup returns a function that puts the store back to its present state.
func (w *world) backup() (restore func()) {
	copied := firntest.NewStore()
	for key, value := range testkit.Must(w.store.Load().List(w.Context(), "")) {
		testkit.Check(w, copied.CompareAndSwap(w.Context(), key, nil, value))
	}
	return func() { w.store.Store(copied) }
}

// A process has its own clock, log and connection to the store.
type process struct {
	*world
	cut         atomic.Bool
	loseReplies atomic.Int64 // so many writes will apply and then fail
	latency     atomic.Int64
	writes      atomic.Int64
	skew        atomic.Int64

	mu  sync.Mutex
	log bytes.Buffer
}

var errCut = errors.New("the cable is cut")

func (w *world) process() *process { return &process{world: w} }

func (p *process) now() time.Time        { return time.Now().Add(time.Duration(p.skew.Load())) }
func (p *process) step(by time.Duration) { p.skew.Add(int64(by)) }
func (p *process) logger() *slog.Logger  { return slog.New(slog.NewTextHandler(p, nil)) }

func (p *process) Write(line []byte) (int, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.log.Write(line)
}

func (p *process) wantLog(text string) {
	p.Helper()
	p.mu.Lock()
	defer p.mu.Unlock()
	if !strings.Contains(p.log.String(), text) {
		p.Errorf("the log lacks %q:\n%s", text, &p.log)
	}
}

func (p *process) Get(ctx context.Context, key string) ([]byte, error) {
	if p.cut.Load() {
		return nil, errCut
	}
	return p.store.Load().Get(ctx, key)
}

func (p *process) List(ctx context.Context, prefix string) (map[string][]byte, error) {
	if p.cut.Load() {
		return nil, errCut
	}
	return p.store.Load().List(ctx, prefix)
}

func (p *process) CompareAndSwap(ctx context.Context, key string, old, new []byte) error {
	if p.cut.Load() {
		return errCut
	}
	select {
	case <-time.After(time.Duration(p.latency.Load())):
	case <-ctx.Done():
		return ctx.Err()
	}
	p.writes.Add(1)
	err := p.store.Load().CompareAndSwap(ctx, key, old, new)
	if err == nil && p.loseReplies.Load() > 0 {
		p.loseReplies.Add(-1)
		return errors.New("the reply was lost")
	}
	return err
}

func (p *process) tryOpen(ctx context.Context, opts firn.Options) (*firn.Generator, error) {
	opts.Now, opts.Logger = p.now, p.logger()
	gen, err := firn.Open(ctx, p, "orders", opts)
	if err == nil {
		p.Cleanup(func() { gen.Close() })
	}
	return gen, err
}

func (p *process) open(opts firn.Options) *firn.Generator {
	p.Helper()
	gen, err := p.tryOpen(p.Context(), opts)
	if err != nil {
		p.Fatal(err)
	}
	return gen
}

// loseSlot cuts p off until a host whose clock is ahead has taken gen's slot.
func (p *process) loseSlot(gen *firn.Generator, ahead time.Duration) (thief *process, taken *firn.Generator) {
	p.cut.Store(true)
	defer p.cut.Store(false)
	thief = p.process()
	thief.step(ahead)
	return thief, thief.open(pinned(gen.Status().Slots[0]))
}

// kill ends a generator or counter without a word to the store.
func (p *process) kill(source interface{ Close() error }) {
	p.cut.Store(true)
	source.Close()
}

func (w *world) inspect(name string) firn.Space {
	return testkit.Must(firn.Inspect(w.Context(), w.store.Load(), name))
}

type filler interface {
	Fill(context.Context, []firn.ID) error
}

// draw returns n IDs, having checked that they rise.
func draw(t testing.TB, source filler, n int) []firn.ID {
	t.Helper()
	ids := make([]firn.ID, n)
	if err := source.Fill(t.Context(), ids); err != nil {
		t.Fatal(err)
	}
	wantRising(t, ids)
	return ids
}

func wantRising(t testing.TB, batches ...[]firn.ID) {
	t.Helper()
	var last firn.ID
	for b, ids := range batches {
		for i, id := range ids {
			if id <= last {
				t.Fatalf("ID %d of batch %d is %d, after %d", i, b, id, last)
			}
			last = id
		}
	}
}

func wantDistinct(t testing.TB, batches ...[]firn.ID) {
	t.Helper()
	seen := map[firn.ID]bool{}
	for _, ids := range batches {
		for _, id := range ids {
			if seen[id] {
				t.Fatalf("ID %d was issued twice", id)
			}
			seen[id] = true
		}
	}
}

func wantError(t testing.TB, err error, texts ...string) {
	t.Helper()
	for _, text := range texts {
		if err == nil || !strings.Contains(err.Error(), text) {
			t.Errorf("error = %v, want one with %q", err, text)
		}
	}
}

func wantIs(t testing.TB, err, target error) {
	t.Helper()
	if !errors.Is(err, target) {
		t.Errorf("error = %v, want %v", err, target)
	}
}

func wantEqual[T comparable](t testing.TB, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s = %v, want %v", what, got, want)
	}
}

func within(t testing.TB, d time.Duration) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), d)
	t.Cleanup(cancel)
	return ctx
}

func errOf[T any](_ T, err error) error { return err }

func layout(spec string) firn.Options { return firn.Options{Layout: firn.MustParseLayout(spec)} }

func pinned(worker int64) firn.Options { return firn.Options{Pin: map[string]int64{"worker": worker}} }
