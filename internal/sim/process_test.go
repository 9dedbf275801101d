package sim

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/firnid/firn"
)

const (
	pathCrash     path = "process: crashed"
	pathPause     path = "process: paused"
	pathPartition path = "process: cut off from the store"
)

func processPaths() []path { return []path{pathCrash, pathPause, pathPartition} }

const never = time.Duration(math.MaxInt64)

var errCutOff = errors.New("simulated: no route to the store")

// A process is what one actor runs on: a clock, a connection to the store
// (it is a firn.Store), and the mishaps planned for it.
type process struct {
	w     *world
	name  string
	clock clock

	born, ends       time.Duration // ends is never if it outlives the faults
	crashes          bool          // whether it ends without warning
	pause, partition period
	blackHole        bool // whether calls hang in the partition, rather than fail

	killed  atomic.Bool  // a crash that was not planned
	calls   atomic.Int64 // to the store
	ackedAt atomic.Int64 // when its latest write was acknowledged

	// These serve firn's goroutines. They are two, so that how often the clock
	// is read does not change which faults strike.
	mu              sync.Mutex
	dice, clockDice dice
}

type period struct{ from, to time.Duration }

func (p period) has(at time.Duration) bool { return p.from <= at && at < p.to }

// newProcess plans a process that starts at born.
func (w *world) newProcess(born time.Duration) *process {
	d := w.dice
	w.processes++
	p := &process{w: w, name: fmt.Sprint("p", w.processes), clock: newClock(w, d), born: born, ends: never, dice: d.fork(), clockDice: d.fork()}
	if born >= w.calm {
		return p
	}
	if ends := born + d.upTo(pick(d, w.scale/4, w.calm, w.calm)); ends < w.calm && d.chance(0.8) {
		p.ends, p.crashes = ends, d.chance(0.4)
	}
	mishap := func() period {
		if !d.chance(0.25) {
			return period{}
		}
		from := born + d.upTo(w.calm-born)/2
		return period{from, min(from+d.upTo(3*w.scale), w.calm)}
	}
	p.pause, p.partition, p.blackHole = mishap(), mishap(), d.chance(0.5)
	return p
}

// deploy plans so many lines of processes, each one following the last as in a
// restart or a rolling deploy, and perhaps one that starts after the faults.
func (w *world) deploy(lineages int, start func(*process)) {
	d := w.dice
	for range lineages {
		p := w.newProcess(d.upTo(pick(d, w.store.latency, w.calm/2)))
		for start(p); p.ends != never && d.chance(0.8); start(p) {
			p = w.newProcess(max(p.born, p.ends+d.around(pick(d, w.store.latency, w.scale/4))))
		}
	}
	if d.chance(0.2) {
		start(w.newProcess(w.calm + d.upTo(w.store.latency)))
	}
}

// run gives the process its actor, which starts when the process is born.
func (p *process) run(actor func(dice)) {
	d := p.w.dice.fork()
	p.w.actors = append(p.w.actors, func() {
		p.w.sleepUntil(p.born)
		p.tracef("starts: clock %v, ends %v, crashes %t, pause %v, partition %v", p.clock, p.ends, p.crashes, p.pause, p.partition)
		actor(d)
		p.w.reachIf(p.crashed(), pathCrash)
	})
}

func (s step) String() string   { return fmt.Sprintf("%v from %v", s.offset, s.at) }
func (p period) String() string { return fmt.Sprintf("%v to %v", p.from, p.to) }

// busyUntil returns when the process ends or the faults do.
func (p *process) busyUntil() time.Duration { return min(p.ends, p.w.calm) }

func (p *process) crashed() bool { return p.crashes && p.w.now() >= p.ends || p.killed.Load() }

// A source is a generator or a counter.
type source interface {
	Next(context.Context) (firn.ID, error)
	Close() error
}

// checkClose closes s. After a crash that only ends its goroutines, since the
// store is out of its reach.
func (p *process) checkClose(s source) {
	began := p.w.now()
	err := s.Close()
	p.tracef("closes: %v", err)
	if took := p.w.now() - began; took > 3*time.Second && p.pause == (period{}) {
		p.failf("took %v to close", took)
	}
	if err != nil && (began > p.w.calm || errors.Is(err, firn.ErrRewound)) {
		p.failf("could not close, and no fault explains it: %v", err)
	}
	if id, err := s.Next(context.Background()); !errors.Is(err, firn.ErrClosed) {
		p.failf("got %d and error %v after Close", id, err)
	}
}

// Now reads the process's clock. At times it lets other goroutines run, so
// that they come between the steps of firn's lock-free path. It must not sleep:
// virtual time stands still while anyone waits for a lock that its caller holds.
func (p *process) Now() time.Time {
	now := time.Now()
	p.mu.Lock()
	yield := p.clockDice.chance(0.2)
	p.mu.Unlock()
	if yield {
		runtime.Gosched()
	}
	return now.Add(p.clock.offsetAt(now.Sub(p.w.start)))
}

// thaw waits out a pause. A paused process starts no call, and its store calls
// neither leave nor return, whatever their contexts say.
func (p *process) thaw() {
	if p.pause.has(p.w.now()) {
		p.w.reach(pathPause)
		p.w.sleepUntil(p.pause.to)
	}
}

// travel carries a request to the store, or a reply back.
func (p *process) travel(ctx context.Context, delay time.Duration) error {
	p.thaw()
	if now := p.w.now(); p.partition.has(now) {
		p.w.reach(pathPartition)
		if !p.blackHole {
			return errCutOff
		}
		delay += p.partition.to - now
	}
	if p.crashed() {
		return errCutOff
	}
	if delay > 0 {
		timer := time.NewTimer(delay)
		defer timer.Stop()
		select {
		case <-ctx.Done():
		case <-timer.C:
		}
	}
	p.thaw()
	return ctx.Err()
}

// call makes one round trip, in the middle of which the store does serve.
func (p *process) call(ctx context.Context, serve func(dice) error) error {
	p.calls.Add(1)
	p.mu.Lock()
	out, back := p.w.store.delays(p.dice)
	p.mu.Unlock()
	if err := p.travel(ctx, out); err != nil {
		return err
	}
	p.mu.Lock()
	answer := serve(p.dice)
	p.mu.Unlock()
	if err := p.travel(ctx, back); err != nil {
		return err
	}
	return answer
}

func (p *process) Get(ctx context.Context, key string) (value []byte, err error) {
	err = p.call(ctx, func(d dice) (err error) {
		value, err = p.w.store.get(d, key)
		return err
	})
	if err != nil {
		return nil, err
	}
	return value, nil
}

func (p *process) List(ctx context.Context, prefix string) (values map[string][]byte, err error) {
	err = p.call(ctx, func(d dice) (err error) {
		values, err = p.w.store.list(d, prefix)
		return err
	})
	if err != nil {
		return nil, err
	}
	return values, nil
}

func (p *process) CompareAndSwap(ctx context.Context, key string, old, value []byte) error {
	err := p.call(ctx, func(d dice) error { return p.w.store.swap(d, write{p, key, string(old), string(value)}) })
	if err == nil {
		p.ackedAt.Store(int64(p.w.now()))
	}
	return err
}

// wroteSince reports whether a write was acknowledged after a point in time.
func (p *process) wroteSince(at time.Duration) bool { return time.Duration(p.ackedAt.Load()) > at }

func (p *process) tracef(format string, args ...any) {
	p.w.tracef(p.name+" "+format, args...)
}

func (p *process) failf(format string, args ...any) { p.w.failf(p.name+" "+format, args...) }

// logger returns a logger that passes firn's records to hear. No fault here
// loses an acknowledged write, so a logged error is a false alarm, unless it is about a clock.
func (p *process) logger(hear func(slog.Record)) *slog.Logger {
	return slog.New(listener(func(r slog.Record) {
		p.tracef("logs %q %v", r.Message, slices.Collect(r.Attrs))
		if r.Level >= slog.LevelError && !strings.Contains(r.Message, "wrong clock") {
			p.failf("logged %q", r.Message)
		}
		hear(r)
	}))
}

type listener func(slog.Record)

func (listener) Enabled(context.Context, slog.Level) bool { return true }
func (l listener) WithAttrs([]slog.Attr) slog.Handler     { return l }
func (l listener) WithGroup(string) slog.Handler          { return l }

func (l listener) Handle(_ context.Context, r slog.Record) error {
	l(r)
	return nil
}
