package firn

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/firnid/firn/internal/core/counter"
	"github.com/firnid/firn/internal/core/dated"
	"github.com/firnid/firn/internal/core/era"
	"github.com/firnid/firn/internal/core/errs"
	"github.com/firnid/firn/internal/core/record"
	"github.com/firnid/firn/internal/core/refill"
	"github.com/firnid/firn/pattern"
)

// CounterOptions adjust a [Counter]. The zero value is the safe choice.
type CounterOptions struct {
	// MaxHold is how long the numbers fetched ahead should last at the current
	// rate, and so how long a store outage goes unnoticed. A crash skips up to
	// twice as many, but at most four times what was issued. The default is 10m.
	MaxHold time.Duration

	// Logger gets rare events, such as a failing store. The default is slog.Default().
	Logger *slog.Logger

	// Now replaces the clock that dates a pattern, for tests. It is called concurrently.
	Now func() time.Time
}

// hold returns MaxHold or its default, and refuses one that is out of range.
func (o CounterOptions) hold() (time.Duration, error) {
	hold := cmp.Or(o.MaxHold, refill.DefaultHold)
	if hold < refill.ShortestHold || hold > refill.LongestHold {
		return 0, fmt.Errorf("MaxHold is %v: use %v to %v, or 0 for the default", hold, refill.ShortestHold, refill.LongestHold)
	}
	return hold, nil
}

// A Counter issues short, dense numbers. It is safe for concurrent use, and one
// per space serves a whole process. Unless it is shuffled, a call that starts
// after another has returned gets a larger number.
type Counter struct {
	counter counter.Counter
	stencil *pattern.Stencil
	dated   *dated.Counter // in place of those two, if the pattern has a date
	space   Space
	attachment
}

// OpenCounter opens a counter that [CreateCounter] made, or a member of a
// family. For any other name it fails with [ErrNotFound]. ctx covers opening only.
func OpenCounter(ctx context.Context, store Store, name string, opts CounterOptions) (*Counter, error) {
	return open(ctx, store, name, opts.Logger, func(w *era.Watcher, v *era.View) (*Counter, error) {
		found, err := findIssuing(ctx, v, name)
		if err != nil {
			return nil, err
		}
		return openCounter(ctx, w, v, name, found, opts)
	})
}

func openCounter(ctx context.Context, w *era.Watcher, v *era.View, name string, found record.Found, opts CounterOptions) (*Counter, error) {
	hold, err := opts.hold()
	if err != nil {
		return nil, err
	}
	if err := found.CheckCounter(); err != nil {
		return nil, err
	}
	c := &Counter{space: describeCounter(name, found)}
	p, err := c.space.Counter.pattern()
	if err != nil {
		return nil, err
	}
	log := spaceLogger(opts.Logger, name)
	if p.Dated() {
		return c, c.openDated(ctx, v, dated.Config{Eras: w, Space: name, Member: c.space.Member, Pattern: p, Hold: hold, Log: log, Now: opts.Now})
	}
	if c.stencil, err = p.Stencil(time.Time{}, c.space.Member); err != nil {
		return nil, err
	}
	if err := c.counter.Open(ctx, v, counter.Config{Eras: w, Space: name, Found: found.Snapshot, Hold: hold, Log: log}); err != nil {
		return nil, err
	}
	c.attachment = attachment{kick: c.counter.Kick, release: c.counter.Close}
	found.Counter = c.counter.Definition() // another may have created a member first
	if found.Counter.Pattern != c.space.Counter.Pattern {
		return nil, cmp.Or(c.release(), errs.Like(ErrMismatch, "it has just been created with another pattern than its family's: open it again"))
	}
	c.space = describeCounter(name, found).healed(v, found)
	return c, nil
}

func (c *Counter) openDated(ctx context.Context, v *era.View, config dated.Config) (err error) {
	if config.Now == nil {
		config.Now = time.Now
	}
	if c.space, err = c.space.inPeriod(ctx, v, v, config.Now()); err != nil {
		return err
	}
	if c.dated, err = dated.Open(ctx, config); err != nil {
		return err
	}
	c.counter.Refuse(config.Space, errs.Like(ErrMismatch, "its count restarts, so its numbers repeat and only its text is unique: ask for text, as NextText gives"))
	c.attachment = attachment{kick: c.dated.Kick, release: c.dated.Close}
	return nil
}

// Spec returns the counter's definition.
func (c *Counter) Spec() CounterSpec { return c.space.Counter }

// Space returns the space as it was before the counter opened.
func (c *Counter) Space() Space { return c.space }

// Next returns a new number. A counter whose pattern has a date refuses, as do
// Fill and Reserve: its numbers repeat, and only [Counter.NextText] is unique.
//
// It waits for the store only if the counter is ordered or a burst has emptied
// its stock. ctx ends such a wait. If it has no deadline, Next gives up after 10
// seconds, with [ErrUnavailable].
func (c *Counter) Next(ctx context.Context) (ID, error) {
	n, err := c.counter.Next(ctx)
	return ID(n), err
}

// Fill fills ids with new numbers. If that many are not left, it fails with
// [ErrExhausted] and uses up none. After an error, use none of ids.
func (c *Counter) Fill(ctx context.Context, ids []ID) error {
	return counter.Fill(ctx, &c.counter, ids)
}

// NextText returns a new number, written in the counter's pattern or else in decimal.
func (c *Counter) NextText(ctx context.Context) (_ string, err error) {
	var n int64
	stencil := c.stencil
	if c.dated != nil {
		n, stencil, err = c.dated.Next(ctx)
	} else {
		n, err = c.counter.Next(ctx)
	}
	if err != nil {
		return "", err
	}
	return stencil.Text(n), nil
}

// Draw is [Counter.Fill] for text. It fills numbers, all from one period, and
// returns the stencil that writes each as NextText would.
func (c *Counter) Draw(ctx context.Context, numbers []ID) (*pattern.Stencil, error) {
	fill := func(from *counter.Counter) error { return counter.Fill(ctx, from, numbers) }
	if c.dated != nil {
		return c.dated.Draw(ctx, fill)
	}
	return c.stencil, fill(&c.counter)
}

// A Block is Count numbers in a row: First, First+Increment and so on.
type Block struct {
	First     ID
	Increment int64
	Count     int64
}

// Last returns the block's largest number.
func (b Block) Last() ID { return b.First + ID((b.Count-1)*b.Increment) }

// Reserve returns one unbroken block of n numbers. If the stock is too short
// and cannot be lengthened, it is skipped. It fetches nothing ahead. A shuffled
// counter has no blocks.
func (c *Counter) Reserve(ctx context.Context, n int64) (Block, error) {
	if n < 1 {
		return Block{}, errs.InSpace(c.space.Name, fmt.Errorf("cannot reserve %d numbers: ask for 1 or more", n))
	}
	if c.space.Counter.Shuffled {
		return Block{}, errs.InSpace(c.space.Name, errors.New("it is shuffled, so it has no unbroken blocks: ask for single numbers"))
	}
	first, err := c.counter.Reserve(ctx, uint64(n))
	if err != nil {
		return Block{}, err
	}
	return Block{ID(first), c.space.Counter.Increment, n}, nil
}

// Status reports the counter's state. It does not use the store.
func (c *Counter) Status() Status {
	status := c.counter.Status
	if c.dated != nil {
		status = c.dated.Status
	}
	own := status()
	s := newStatus(c.space.Name, own.Health)
	s.Issued, s.HoldLeft, s.Stock, s.Left = own.Issued, own.HoldLeft, own.Stock, own.Left
	return s
}

// Close stops the counter and gives its unused numbers back, unless someone else
// has reserved since. It takes at most three seconds. Later calls return
// [ErrClosed]. An error means only a gap, unless it is [ErrRewound].
func (c *Counter) Close() error { return errs.InSpace(c.space.Name, c.release()) }
