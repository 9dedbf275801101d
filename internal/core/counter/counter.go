// Package counter issues dense numbers. A counter's stock is the positions that
// it owns and has not used. Callers draw from the stock, or queue when that is
// too small, and a refiller reserves more in the store.
package counter

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/firnid/firn/internal/core/era"
	"github.com/firnid/firn/internal/core/errs"
	"github.com/firnid/firn/internal/core/record"
	"github.com/firnid/firn/internal/core/refill"
	"github.com/firnid/firn/internal/core/run"
	"github.com/firnid/firn/mask"
)

// Config is what a [Counter] is made from.
type Config struct {
	Eras  *era.Watcher
	Space string
	Found record.Snapshot // as record.FindSpace gave it
	Hold  time.Duration
	Log   *slog.Logger
	Load  Load // of a counter that this one succeeds
}

// A Counter is safe for concurrent use, after Open.
type Counter struct {
	run              atomic.Pointer[run.Run] // nil: every call takes the slow path
	shuffle          *mask.Permutation       // nil unless shuffled
	start, increment int64
	ordered          bool

	space    string
	hold     time.Duration
	born     time.Time
	refiller *refiller // a pointer, so that printing a Counter does not show its key

	mu      sync.Mutex
	stock   stock
	queue   []*request // oldest first
	served  int        // how many requests the latest write had
	health  refill.Health
	limited bool  // the refiller is waiting for the limit to rise, and needs no kicks
	closed  error // why it takes no calls
}

// Open fetches the counter's first block, and starts its refiller.
func (c *Counter) Open(ctx context.Context, view *era.View, config Config) (err error) {
	c.space, c.hold, c.born = config.Space, config.Hold, time.Now()
	c.stock.demand, c.stock.inherited = config.Load.demand, config.Load.drawn
	if c.refiller, err = newRefiller(ctx, view, c, config); err != nil {
		return err
	}
	def := c.refiller.def
	c.start, c.increment, c.ordered = def.Start, def.Increment, def.Ordered
	if c.shuffle, err = def.Permutation(); err != nil {
		return errs.Damaged(c.refiller.Key, err.Error())
	}
	return c.refiller.start(ctx)
}

// Refuse stands in for Open, and makes every call for numbers fail with err.
func (c *Counter) Refuse(space string, err error) { c.space, c.closed = space, err }

// A Load is what a counter has learnt of its callers.
type Load struct {
	demand float64
	drawn  uint64
}

// Load returns that.
func (c *Counter) Load() Load {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.retire()
	c.resume()
	return Load{c.stock.demand, c.stock.drawn() + c.stock.inherited}
}

// Kick asks for a round of store work soon.
func (c *Counter) Kick() { c.refiller.loop.Kick() }

// Definition returns the counter's definition.
func (c *Counter) Definition() record.Counter { return c.refiller.def }

// Next returns a new number.
func (c *Counter) Next(ctx context.Context) (int64, error) {
	if r := c.run.Load(); r != nil {
		if n, ok := r.Next(); ok {
			if c.shuffle == nil {
				return n, nil
			}
			return c.shuffled(n), nil
		}
	}
	return c.nextSlowly(ctx)
}

func (c *Counter) nextSlowly(ctx context.Context) (int64, error) {
	var one [1]run.Range
	got, err := c.take(ctx, one[:0], 1, false)
	if err != nil {
		return 0, err
	}
	if c.shuffle != nil {
		return c.shuffled(got[0].First), nil
	}
	return got[0].First, nil
}

// Fill fills ids with new numbers, or fails and uses up none.
func Fill[T ~int64](ctx context.Context, c *Counter, ids []T) error {
	if len(ids) == 0 {
		return nil
	}
	var few [2]run.Range
	got, err := c.take(ctx, few[:0], uint64(len(ids)), false)
	rest := ids
	for _, numbers := range got {
		rest = run.Fill(rest, numbers)
	}
	if c.shuffle != nil && err == nil {
		for i, position := range ids {
			ids[i] = T(c.shuffled(int64(position)))
		}
	}
	return err
}

// Reserve returns the first of n numbers in a row. The counter must not be shuffled.
func (c *Counter) Reserve(ctx context.Context, n uint64) (int64, error) {
	var one [1]run.Range
	got, err := c.take(ctx, one[:0], n, true)
	if err != nil {
		return 0, err
	}
	return got[0].First, nil
}

// numbers returns the numbers at a range of positions. For a shuffled counter
// it leaves them as positions, to be shuffled one by one outside the lock.
func (c *Counter) numbers(positions run.Range) run.Range {
	if c.shuffle != nil {
		return positions
	}
	return run.Range{First: c.start + positions.First*c.increment, Step: c.increment, Count: positions.Count}
}

func (c *Counter) shuffled(position int64) int64 {
	masked, _ := c.shuffle.Mask(uint64(position)) // every owned position is in its range
	return c.start + int64(masked)*c.increment
}

// withdraw is [stock.take], giving numbers. dst must be empty.
func (c *Counter) withdraw(dst []run.Range, n uint64, unbroken bool) []run.Range {
	dst = c.stock.take(dst, n, unbroken)
	for i, positions := range dst {
		dst[i] = c.numbers(positions)
	}
	return dst
}

// take appends exactly n numbers to dst, or fails and uses up none.
func (c *Counter) take(ctx context.Context, dst []run.Range, n uint64, unbroken bool) ([]run.Range, error) {
	if r := c.run.Load(); r != nil && !unbroken {
		if taken := r.TakeAll(n); taken.Count > 0 {
			return append(dst, taken), nil
		}
	}
	c.mu.Lock()
	if err := c.closed; err != nil {
		c.mu.Unlock()
		return nil, errs.InSpace(c.space, err)
	}
	if !c.ordered {
		c.retire()
		dst = c.withdraw(dst, n, unbroken)
		c.resume()
	}
	if len(dst) > 0 {
		c.mu.Unlock()
		return dst, nil
	}
	if errors.Is(ctx.Err(), context.Canceled) {
		c.mu.Unlock()
		return nil, errs.InSpace(c.space, ctx.Err())
	}
	r := &request{n: n, unbroken: unbroken, done: make(chan struct{})}
	c.queue = append(c.queue, r)
	c.health.Waits++
	c.mu.Unlock()
	c.refiller.loop.Kick()
	var forStore refill.Wait
	if !forStore.Pause(ctx, r.done, refill.Forever, nil) {
		c.giveUp(ctx, r)
	}
	return r.got, errs.InSpace(c.space, r.err)
}

func (c *Counter) giveUp(ctx context.Context, r *request) {
	c.mu.Lock()
	defer c.mu.Unlock()
	r.settle(refill.GaveUp(ctx, cmp.Or(c.health.Err, r.blocked)))
}

// retire ends the current run. It must precede any use of the stock.
func (c *Counter) retire() {
	if r := c.run.Load(); r != nil {
		c.run.Store(nil)
		if taken := r.Retire(); taken > 0 {
			c.stock.issued += c.stock.remove(taken).Count
		}
	}
}

// resume starts a run, and asks for more stock if that is low.
func (c *Counter) resume() {
	if c.ordered || c.closed != nil {
		return
	}
	c.stock.measure(time.Since(c.born), c.hold)
	if c.stock.shortfall() > 0 && c.health.Err == nil && !c.limited {
		c.refiller.loop.Kick()
	}
	if c.stock.size > 0 {
		c.run.Store(&run.Run{Range: c.numbers(c.stock.offer())})
	}
}

// Status is a counter's part of firn.Status.
type Status struct {
	refill.Health
	Issued, Stock, Left uint64
	HoldLeft            time.Duration
}

// Status reports the counter's state.
func (c *Counter) Status() Status {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.retire()
	c.resume()
	s := Status{Health: c.health, Issued: c.stock.issued, Left: c.stock.left + c.stock.size}
	if c.closed != nil {
		s.Err = errs.ErrClosed
	} else if !c.ordered {
		s.Stock, s.HoldLeft = c.stock.size, c.stock.lasts(c.hold)
	}
	return s
}

// Close stops the counter and gives its unused numbers back.
func (c *Counter) Close() error {
	c.mu.Lock()
	c.closed = errs.ErrClosed
	c.retire()
	for _, r := range c.queue {
		r.settle(errs.ErrClosed)
	}
	c.queue = nil
	spent := c.stock.spent
	c.mu.Unlock()
	return c.refiller.close(spent)
}
