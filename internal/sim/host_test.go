package sim

import (
	"context"
	"fmt"
	"log/slog"
	"slices"
	"time"

	"github.com/firnid/firn"
)

const (
	pathOldWrite     path = "cluster: an old primary took a write beside the new one"
	pathFlipped      path = "cluster: a process went back to an old primary"
	pathWrongHistory path = "cluster: a write required another history"
)

func hostPaths() []path {
	return []path{pathOldWrite, pathFlipped, pathWrongHistory, faultSlow, faultRead, faultLost, faultLate, faultNoReply, faultResent}
}

// A habit is which primary a host talks to while several answer.
type habit string

const (
	follows habit = "follows" // the newest
	lingers habit = "lingers" // the oldest
	flips   habit = "flips"   // any, for each call
	sticks  habit = "sticks"  // the first that it met, even once that is gone
)

// A host is a process that is connected to a cluster. It is a firn.HistoryStore.
type host struct {
	*process
	cluster *cluster
	habit   habit
	sound   bool // whether it is spared the store's faults
	met     int  // the latest primary that it talked to, from 1; guarded by the cluster's lock
}

// newHost returns a host to which nothing happens.
func (c *cluster) newHost(d dice, name string) *host {
	p := &process{w: c.w, name: name, clock: clock{{0, newOffset(c.w, d)}}, ends: never, dice: d.fork(), clockDice: d.fork()}
	return &host{process: p, cluster: c, habit: follows, sound: true}
}

// route returns the primary that takes the next call, or nil.
func (h *host) route(d dice) *primary {
	chosen := 0
	for i, p := range h.cluster.primaries {
		switch {
		case !p.answers(h.w.now()), h.habit == sticks && h.met != 0 && h.met != i+1:
		case chosen == 0, h.habit == follows, h.habit == flips && d.chance(0.5):
			chosen = i + 1
		}
	}
	if chosen == 0 {
		return nil
	}
	h.w.reachIf(chosen < h.met, pathFlipped)
	h.met = chosen
	return h.cluster.primaries[chosen-1]
}

func (h *host) strikes(d dice, fault path) bool {
	struck := !h.sound && h.w.store.strikes(d, fault)
	h.w.reachIf(struck, fault)
	return struck
}

// call makes one round trip, in the middle of which a primary does serve.
func (h *host) call(ctx context.Context, serve func(dice, *primary) error) error {
	h.mu.Lock()
	delay := h.dice.upTo(h.w.store.latency) - 1
	if h.strikes(h.dice, faultSlow) {
		delay += h.dice.upTo(pick(h.dice, time.Second, 6*time.Second))
	}
	out := pick(h.dice, 0, delay)
	h.mu.Unlock()
	if err := h.travel(ctx, out); err != nil {
		return err
	}
	answer := h.arrive(serve)
	if err := h.travel(ctx, delay-out); err != nil {
		return err
	}
	return answer
}

func (h *host) arrive(serve func(dice, *primary) error) error {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.cluster.mu.Lock()
	defer h.cluster.mu.Unlock()
	p := h.route(h.dice)
	if p == nil {
		return errCutOff
	}
	return serve(h.dice, p)
}

// read makes a call that changes nothing.
func read[T any](ctx context.Context, h *host, look func(*primary) T) (T, error) {
	var seen, none T
	err := h.call(ctx, func(d dice, p *primary) error {
		if h.strikes(d, faultRead) {
			return errNoAnswer
		}
		seen = look(p)
		return nil
	})
	if err != nil {
		return none, err
	}
	return seen, nil
}

func (h *host) History(ctx context.Context) (firn.History, error) {
	return read(ctx, h, func(p *primary) firn.History { return h.cluster.history(p) })
}

func (h *host) Get(ctx context.Context, key string) ([]byte, error) {
	return read(ctx, h, func(p *primary) []byte {
		if value, ok := p.values[key]; ok {
			return []byte(value)
		}
		return nil
	})
}

func (h *host) List(ctx context.Context, prefix string) (map[string][]byte, error) {
	return read(ctx, h, func(p *primary) map[string][]byte { return p.list(prefix) })
}

func (h *host) CompareAndSwap(ctx context.Context, key string, old, value []byte) error {
	w := write{h.process, key, string(old), string(value)}
	var required *firn.History
	if history, ok := firn.RequiredHistory(ctx); ok {
		required = &history
	}
	return h.call(ctx, func(d dice, p *primary) error {
		switch {
		case h.strikes(d, faultLost):
			return errNoAnswer
		case h.strikes(d, faultLate):
			h.w.after(d.upTo(pick(d, time.Second, 20*time.Second)), func() { h.applyLate(p, w, required) })
			return errNoAnswer
		case !p.apply(w, required):
			h.w.reachIf(p.values[key] == w.old, pathWrongHistory)
			return firn.ErrConflict
		case h.strikes(d, faultNoReply):
			return errNoAnswer
		case h.strikes(d, faultResent):
			return firn.ErrConflict
		}
		newest := h.cluster.newest()
		h.w.reachIf(p != newest && newest.answers(h.w.now()), pathOldWrite)
		return nil
	})
}

func (h *host) applyLate(p *primary, w write, required *firn.History) {
	h.cluster.mu.Lock()
	defer h.cluster.mu.Unlock()
	if p.answers(h.w.now()) {
		p.apply(w, required)
	}
}

// log returns a logger that writes to the trace.
func (h *host) log() *slog.Logger {
	return slog.New(listener(func(r slog.Record) { h.tracef("logs %q %v", r.Message, slices.Collect(r.Attrs)) }))
}

// within calls do with a context that ends after a time.
func within(limit time.Duration, do func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(context.Background(), limit)
	defer cancel()
	return do(ctx)
}

func (h *host) String() string {
	return fmt.Sprintf("on %s, %s, clock %v, ends %v, crashes %t, pause %v, partition %v", h.cluster.name, h.habit, h.clock, h.ends, h.crashes, h.pause, h.partition)
}

func (h *host) wallClock() time.Time { return time.Now().Add(h.clock[0].offset) }
