// Package dated issues serials whose count restarts. Each period is a counter of
// its own, named by the date in its text. So no text repeats, whichever period a
// clock picks, and however often it comes back to one.
package dated

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/firnid/firn/internal/await"
	"github.com/firnid/firn/internal/core/counter"
	"github.com/firnid/firn/internal/core/era"
	"github.com/firnid/firn/internal/core/errs"
	"github.com/firnid/firn/internal/core/record"
	"github.com/firnid/firn/internal/core/refill"
	"github.com/firnid/firn/pattern"
)

// Config is what a [Counter] is made from.
type Config struct {
	Eras          *era.Watcher
	Space, Member string
	Pattern       *pattern.Pattern
	Hold          time.Duration
	Log           *slog.Logger
	Now           func() time.Time
}

// A Counter is safe for concurrent use.
type Counter struct {
	Config
	current atomic.Pointer[window]
	loop    *refill.Loop
	turn    chan struct{} // holds a value while a period opens or closes, so that none is open twice

	mu      sync.Mutex
	periods map[string]*period // those that are open, by name
	past    counter.Status     // the counts of those that were
	health  refill.Health      // of opening periods
	closed  bool
}

type period struct {
	counter.Counter
	stencil *pattern.Stencil
}

// A window is a time in which calls go to one period.
type window struct {
	from, until int64 // Unix seconds
	*period
}

// Open opens the present period, and from then on each next one ahead of its time.
func Open(ctx context.Context, config Config) (*Counter, error) {
	c := &Counter{Config: config, loop: refill.NewLoop(), turn: make(chan struct{}, 1), periods: map[string]*period{}}
	if _, err := c.present(ctx); err != nil {
		return nil, err
	}
	c.loop.Start(0, c.round)
	return c, nil
}

// Next returns a new number of the present period, and what writes it.
func (c *Counter) Next(ctx context.Context) (n int64, stencil *pattern.Stencil, err error) {
	stencil, err = c.Draw(ctx, func(from *counter.Counter) (err error) {
		n, err = from.Next(ctx)
		return err
	})
	return n, stencil, err
}

// Draw calls draw with the present period's counter, and returns what writes its numbers.
func (c *Counter) Draw(ctx context.Context, draw func(*counter.Counter) error) (*pattern.Stencil, error) {
	for {
		p, err := c.present(ctx)
		if err != nil {
			return nil, errs.InSpace(c.Space, err)
		}
		if err := draw(&p.Counter); !errors.Is(err, errs.ErrClosed) {
			return p.stencil, err
		}
		// The clock has come back to a period that is closing, and can soon be opened again.
		if err := await.Sleep(ctx, time.Millisecond); err != nil {
			return nil, errs.InSpace(c.Space, err)
		}
	}
}

func (c *Counter) present(ctx context.Context) (*period, error) {
	now := c.Now()
	if w, second := c.current.Load(), now.Unix(); w != nil && w.from <= second && second < w.until {
		return w.period, nil
	}
	for {
		if p, err := c.enter(now); p != nil || err != nil {
			return p, err
		}
		if err := c.open(ctx, now); err != nil {
			return nil, err
		}
	}
}

// enter sends calls to the period of a time, and returns that, if it is open.
func (c *Counter) enter(now time.Time) (*period, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.closed {
		return nil, errs.ErrClosed
	}
	p := c.periods[c.Pattern.Period(now)]
	if p != nil {
		from, until := c.Pattern.Bounds(now)
		c.current.Store(&window{from.Unix(), until.Unix(), p})
	}
	return p, nil
}

// open opens the period of a time, unless it is open.
func (c *Counter) open(ctx context.Context, at time.Time) error {
	if _, limited := ctx.Deadline(); !limited {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, refill.StoreWaitLimit)
		defer cancel()
	}
	select {
	case c.turn <- struct{}{}:
		defer func() { <-c.turn }()
	case <-ctx.Done():
		return refill.GaveUp(ctx, nil)
	}
	name := c.Pattern.Period(at)
	open, closed := c.snapshot()
	if open[name] != nil || closed {
		return nil
	}
	stencil, err := c.Pattern.Stencil(at, c.Member)
	if at.Year() < 2000 {
		err = fmt.Errorf("this host's clock says %s: check the clock", errs.Time(at))
	}
	if err != nil {
		return err
	}
	config := counter.Config{Eras: c.Eras, Space: record.PeriodName(c.Space, name), Hold: c.Hold, Log: c.Log}
	if w := c.current.Load(); w != nil {
		config.Load = w.Load()
	}
	return c.Eras.Do(ctx, func(v *era.View) (err error) {
		if _, err := v.CheckClock(c.Now()); err != nil {
			return err
		}
		found, err := record.FindSpace(ctx, v, config.Space)
		if err != nil {
			return err
		}
		if found.Counter.Pattern != c.Pattern.String() {
			return errs.Like(errs.ErrMismatch, fmt.Sprintf("its period %s has pattern %q, not %q, as it was defined twice: use another name", name, found.Counter.Pattern, c.Pattern))
		}
		p := &period{stencil: stencil}
		config.Found = found.Snapshot
		if err = p.Open(ctx, v, config); err == nil && !c.add(name, p) {
			err = cmp.Or(p.Close(), errs.ErrClosed)
		}
		return err
	})
}

func (c *Counter) snapshot() (open map[string]*period, closed bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return maps.Clone(c.periods), c.closed
}

// add reports whether it took a period, as it does unless the counter is closed.
func (c *Counter) add(name string, p *period) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.closed {
		c.periods[name] = p
	}
	return !c.closed
}

// round keeps open the periods within a hold of now, so that midnight needs no
// store, even on a clock that is then set back.
func (c *Counter) round(ctx context.Context) (time.Duration, error) {
	now, lead := c.Now(), min(c.Hold, era.PeriodLead)
	err := c.open(ctx, now)
	if err == nil {
		err = c.open(ctx, now.Add(lead))
	}
	c.note(err)(c.Log)
	if err != nil {
		return time.Second, err
	}
	select {
	case c.turn <- struct{}{}:
		defer func() { <-c.turn }()
		// A failure leaves a gap in a period that is over, and a rewind has been logged.
		_ = c.closeBut(c.Pattern.Period(now.Add(-lead)), c.Pattern.Period(now), c.Pattern.Period(now.Add(lead)))
	case <-ctx.Done():
	}
	return min(lead/10, 30*time.Second), nil
}

func (c *Counter) note(err error) (report func(*slog.Logger)) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.closed {
		err = nil
	}
	return c.health.Note(err)
}

// closeBut closes every period that it is not told to keep.
func (c *Counter) closeBut(keep ...string) error {
	open, _ := c.snapshot()
	maps.DeleteFunc(open, func(name string, _ *period) bool { return slices.Contains(keep, name) })
	return await.Each(slices.Collect(maps.Keys(open)), func(name string) error {
		defer c.remove(name)
		return open[name].Close()
	})
}

// remove forgets a period that has closed, and keeps its counts.
func (c *Counter) remove(name string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if p := c.periods[name]; p != nil {
		c.past = plusCounts(c.past, p.Status())
		delete(c.periods, name)
		c.current.Store(nil)
	}
}

func plusCounts(s, other counter.Status) counter.Status {
	s.Issued, s.Waits = s.Issued+other.Issued, s.Waits+other.Waits
	s.StoreErrors, s.Rewinds = s.StoreErrors+other.StoreErrors, s.Rewinds+other.Rewinds
	return s
}

// Kick asks for a round of store work soon.
func (c *Counter) Kick() {
	open, _ := c.snapshot()
	for _, p := range open {
		p.Kick()
	}
}

// Status is the present period's, with the counts of all.
func (c *Counter) Status() (s counter.Status) {
	c.mu.Lock()
	defer c.mu.Unlock()
	present := c.periods[c.Pattern.Period(c.Now())]
	if present != nil {
		s = present.Status()
	}
	for _, p := range c.periods {
		if p != present {
			s = plusCounts(s, p.Status())
		}
	}
	s = plusCounts(plusCounts(s, c.past), counter.Status{Health: c.health})
	if s.Err = cmp.Or(s.Err, c.health.Err); c.closed {
		s.Err = errs.ErrClosed
	}
	return s
}

// Close closes every period.
func (c *Counter) Close() error {
	c.mu.Lock()
	c.closed = true
	c.current.Store(nil)
	c.mu.Unlock()
	closed := make(chan error, 1)
	go func() { closed <- c.closeBut() }()
	return cmp.Or(c.loop.Close(func(context.Context) error { return nil }), <-closed)
}
