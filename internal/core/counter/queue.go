package counter

import (
	"errors"
	"log/slog"
	"runtime"
	"slices"

	"github.com/firnid/firn/internal/core/era"
	"github.com/firnid/firn/internal/core/errs"
	"github.com/firnid/firn/internal/core/run"
)

// This file is how the refiller learns what callers need, and answers them.

// A request is a call that the stock could not serve at once.
type request struct {
	n        uint64
	unbroken bool
	done     chan struct{}

	// Guarded by the counter's lock until done is closed.
	settled bool
	blocked error // why the latest write left it waiting
	got     []run.Range
	err     error
}

// settle ends a request, unless it has ended. The caller holds the counter's lock.
func (r *request) settle(err error) {
	if !r.settled {
		r.settled, r.err = true, err
		close(r.done)
	}
}

func (c *Counter) dropSettled() {
	c.queue = slices.DeleteFunc(c.queue, func(r *request) bool { return r.settled })
}

// pending takes note of what is needed now, and reports whether that is anything.
func (c *Counter) pending() (p writePlan, due bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	// Callers that were just served often ask again at once. Letting them run
	// first fills one write instead of two halves.
	for tries := 0; len(c.queue) < c.served && tries < 4; tries++ {
		c.mu.Unlock()
		runtime.Gosched()
		c.mu.Lock()
	}
	c.dropSettled()
	c.served = len(c.queue)
	if c.closed != nil {
		return writePlan{}, false
	}
	p = writePlan{requests: slices.Clone(c.queue), stock: c.stock}
	if c.ordered {
		// What is left over counts only once another write has confirmed it.
		p.stock.forget()
	} else if n := len(c.stock.blocks); n > 0 {
		p.tail = c.stock.blocks[n-1].Count
	}
	// A failing store is tried until it takes a write, even if no call needs it now.
	p.probe = errors.Is(c.health.Err, errs.ErrUnavailable)
	return p, p.probe || len(p.requests) > 0 || !c.ordered && p.stock.shortfall() > 0
}

// A delivery is what came of a writePlan.
type delivery struct {
	written  bool
	from, to uint64 // if written, the positions that the series owns
	left     uint64 // positions that nobody has reserved
	grant
}

// deliver adds to the stock, and serves the requests that it can. An ordered
// counter serves only the plan's: each of them began before the write, which is
// what makes it linearizable.
func (c *Counter) deliver(p writePlan, d delivery) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.retire()
	c.stock.left, c.limited, c.health.Err = d.left, d.limited, nil
	if d.written {
		c.stock.add(d.from, d.to)
		if c.ordered {
			c.stock.discardBelow(d.from) // others have issued higher numbers since
		}
	}
	for i, r := range p.requests {
		r.blocked = nil
		if d.refusals[i] != nil {
			r.settle(d.refusals[i])
		} else if d.blocked != nil && d.blocked[i] != nil {
			r.blocked = era.ErrLimit(c.refiller.def)
		}
	}
	waiting := p.requests
	if !c.ordered {
		waiting = c.queue // stock serves those who came during the write too
	}
	for _, r := range waiting {
		if !r.settled && (d.written || !c.ordered) {
			r.got = c.withdraw(nil, r.n, r.unbroken)
			if r.got != nil {
				r.settle(nil)
			}
		}
	}
	c.resume()
}

// noteRound records how a round ended, and reports whether callers wait
// whom another write could serve at once.
// An error that trying again would not mend goes to the plan's requests.
func (c *Counter) noteRound(p writePlan, err error, log *slog.Logger) (waiting bool) {
	c.mu.Lock()
	if err != nil && !errors.Is(err, errs.ErrUnavailable) {
		for _, r := range p.requests {
			r.settle(err)
		}
	}
	c.dropSettled()
	waiting = slices.ContainsFunc(c.queue, func(r *request) bool { return r.blocked == nil })
	report := c.health.Note(err)
	c.mu.Unlock()
	report(log)
	return waiting
}

// discardStock stops issuing what is in stock, and returns the first position
// above all that was issued. With rewind, it counts one.
func (c *Counter) discardStock(rewind bool) (spent uint64) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.retire()
	c.stock.forget()
	if rewind {
		c.health.Rewinds++
	}
	return c.stock.spent
}
