package counter

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/firnid/firn/internal/core/era"
	"github.com/firnid/firn/internal/core/errs"
	"github.com/firnid/firn/internal/core/record"
	"github.com/firnid/firn/internal/core/refill"
)

const (
	// checkInterval is how often a counter that needs nothing reads its record,
	// to notice a store that went back.
	checkInterval = 30 * time.Second

	// calmWrites is how many writes without a rival make an ordered counter uncontested.
	calmWrites = 16
)

// A refiller does a counter's store work. Its fields belong to its loop.
type refiller struct {
	record.Reservation
	counter *Counter
	loop    *refill.Loop
	eras    *era.Watcher
	era     *era.View     // of the latest write; also the store to use
	opened  record.Record // as it was at first
	def     record.Counter
	log     *slog.Logger

	calm    int       // writes since a rival was seen
	limited bool      // whether the latest write was kept down by the limit
	rewound error     // why the counter refuses, until it has been raised
	heard   time.Time // when the store was last asked
}

// errNoNeed says that a write would serve no request and add nothing to the stock.
var errNoNeed = errors.New("nothing to reserve")

// newRefiller creates the counter's record, if it is a family's member that has none.
func newRefiller(ctx context.Context, view *era.View, c *Counter, config Config) (*refiller, error) {
	f := &refiller{counter: c, loop: refill.NewLoop(), eras: config.Eras, era: view, log: config.Log, calm: calmWrites}
	f.Entry = record.Entry{Store: view, Key: record.SpaceKey(config.Space), Seen: config.Found, Known: true}
	if !config.Found.Exists() {
		var err error
		if f.Entry, err = view.CreateMember(ctx, config.Space, config.Found.Record); err != nil {
			return nil, err
		}
	}
	f.opened, f.def = f.Seen.Record, f.Seen.Counter
	return f, f.Seen.CheckCounter()
}

// follow takes up an era. A series of writes ends with its era, as the old
// server may have given what followed it to others.
func (f *refiller) follow(ctx context.Context, view *era.View) {
	if view.Follows(f.era) {
		f.EndSeries()
		f.Known = false
	}
	f.era, f.Store = view, view
	f.Prepare = func(stored record.Record) (_ record.Record, err error) {
		if !stored.Exists() {
			if stored, err = f.replacement(ctx, view); err != nil {
				return stored, err
			}
		}
		return view.Prepare(stored), view.CheckStamp(ctx, stored)
	}
}

// replacement returns what to put in place of a record that is gone, or the zero
// Record if nothing explains that.
//
// Invariant: a member starts again as it would for a new process. The reach that
// we remember may be higher, and another failover would not know of that skip.
func (f *refiller) replacement(ctx context.Context, view *era.View) (record.Record, error) {
	// The read may have gone to a newer server than the view knows of.
	if err := view.Recheck(ctx); err != nil {
		return record.Record{}, err
	}
	known := cmp.Or(f.Acked, f.opened)
	known.Nonce = record.RandomToken() // a series that begins here must not go on from the real record
	found, err := record.FindSpace(ctx, view, f.counter.space)
	switch {
	case err != nil && !errors.Is(err, errs.ErrNotFound):
		return record.Record{}, err
	case found.Family != "":
		found.Nonce = known.Nonce
		if found.Counter.SameAs(f.def) {
			found.Counter = f.def // a server may have hidden the family's key
		}
		return view.Member(found.Record), nil
	case known.Stamp.Number < view.Era.Number:
		return known, nil
	case err == nil:
		return record.Record{}, fmt.Errorf("%w: two servers disagree on whether the counter exists", errs.ErrUnavailable)
	}
	return record.Record{}, nil
}

// start fetches the first block, and starts the loop.
func (f *refiller) start(ctx context.Context) error {
	if err := record.Retry(ctx, func() error { return f.fetch(ctx, writePlan{}) }); err != nil {
		return err
	}
	f.loop.Start(checkInterval, f.round)
	return nil
}

// round serves the waiting requests and refills the stock, with one write.
func (f *refiller) round(ctx context.Context) (time.Duration, error) {
	plan, due := f.counter.pending()
	if rest := checkInterval - time.Since(f.heard); !due && rest > 0 && f.eras.Latest().Era.Stamp == f.era.Era.Stamp {
		return rest, nil
	}
	f.Known = f.Known && due && !f.limited
	err := f.fetch(ctx, plan)
	waiting := f.counter.noteRound(plan, err, f.log)
	switch failing := errors.Is(err, errs.ErrUnavailable); {
	case failing && waiting:
		return refill.ErrorPause, err
	case failing:
		return time.Second, err
	case waiting:
		f.loop.Kick()
	case f.limited:
		return time.Second, nil
	}
	return checkInterval, nil // any other error has ended its requests, so the next need not wait
}

// fetch carries out a plan, and delivers the result.
func (f *refiller) fetch(ctx context.Context, plan writePlan) error {
	f.heard = time.Now()
	view, err := f.eras.Current(ctx)
	if err != nil {
		return err
	}
	f.follow(ctx, view)
	if len(plan.requests) > 0 && f.mustReadFirst(plan) {
		f.Known = false
	}
	var g grant
	var planned record.Record
	err = f.Reserve(ctx, func(stored record.Record, continues bool) (record.Record, error) {
		if err := f.check(stored); err != nil {
			return stored, err
		}
		f.calm++
		if !continues && f.Begun() {
			f.calm = 0
		}
		from := stored.Mark
		if continues {
			// Include writes whose replies were lost.
			from = max(f.Base, plan.stock.end)
		}
		g = plan.grant(view, &stored, from)
		planned = stored
		if g.size == 0 && !plan.probe {
			return stored, errNoNeed
		}
		stored.Mark = from + g.size
		return stored, nil
	})
	written := err == nil
	if errors.Is(err, errNoNeed) {
		err = f.saveMargin(ctx, planned)
	}
	if errors.Is(err, record.ErrWentBack) || errors.Is(err, errs.ErrRewound) {
		f.rewound = f.refuse(ctx, err)
		return f.rewound
	}
	if errors.Is(err, errs.ErrRetired) {
		f.counter.discardStock(false)
	}
	if err != nil {
		return err
	}
	f.rewound, f.limited = nil, g.limited
	mark := max(planned.Mark, f.Seen.Mark)
	f.counter.deliver(plan, delivery{written: written, from: f.Base, to: f.Acked.Mark, left: f.def.Size() - mark, grant: g})
	return nil
}

// saveMargin writes a record that reserves nothing, if its reach has risen or
// aged, or if the store has lost it. The owner stays, and can still give back.
func (f *refiller) saveMargin(ctx context.Context, r record.Record) error {
	was, is := f.Seen.Margin, r.Margin
	if f.Seen.Exists() && (is.Reach == is.Limit && is.Limit == was.Limit || is == was) {
		return nil
	}
	if err := f.Swap(ctx, r); !errors.Is(err, errs.ErrConflict) {
		return err
	}
	return nil // a rival has written, and so has done the same
}

// mustReadFirst reports whether the record in memory is not good enough to plan from.
func (f *refiller) mustReadFirst(plan writePlan) bool {
	// A writer that always swaps from memory is a round trip ahead of rivals
	// who must read first, and would starve them.
	if f.def.Ordered && (f.calm < calmWrites || f.calm%8 == 7) {
		return true
	}
	// Before refusing anyone, see whether it was raised or numbers were given back.
	_, refusals := plan.needed(f.def, f.Seen.Mark, f.def.Size())
	return f.Seen.Rewound || errors.Join(refusals...) != nil
}

// check returns an error unless stored is still this counter, in good order.
func (f *refiller) check(stored record.Record) error {
	if err := stored.CheckSpace(f.Key); err != nil {
		return err
	}
	if stored.Counter != f.def {
		return errs.Like(errs.ErrMismatch, "its definition in the store has been replaced: find out why, then open it again")
	}
	if stored.Rewound {
		return errRewound(stored)
	}
	return f.era.Refusal(stored)
}

func errRewound(r record.Record) error {
	if r.Counter.Shuffled {
		return fmt.Errorf("%w, as when a backup is restored: raise the counter by more than may have been issued since, or run \"firn recover --skip N\" for all counters", errs.ErrRewound)
	}
	return fmt.Errorf("%w, as when a backup is restored, and numbers up to at least %d were taken: raise the counter above the highest in use, or run \"firn recover --skip N\" for all counters",
		errs.ErrRewound, r.Counter.At(max(r.Mark, 1)-1))
}

// refuse stops issuing, after finding a rewind or another user's report of one.
func (f *refiller) refuse(ctx context.Context, cause error) error {
	found := errors.Is(cause, record.ErrWentBack)
	spent := f.counter.discardStock(found)
	if !found {
		return cause
	}
	f.log.Error("the store went back, so numbers may have been repeated; the counter refuses until it is raised")
	// Now that nothing more is issued, the record can say how far we really got.
	if err := f.GiveBack(ctx, spent, false); err != nil {
		f.log.Warn("cannot record the highest number issued", "error", err)
	}
	return errRewound(f.Acked)
}

// close ends the loop, and gives back the positions from spent on.
func (f *refiller) close(spent uint64) error {
	return f.loop.Close(func(ctx context.Context) error {
		if !f.Begun() || f.rewound != nil {
			return f.rewound // it never wrote, or it holds nothing
		}
		f.follow(ctx, f.eras.Latest())
		if f.era.Closed() != nil {
			return nil
		}
		err := f.GiveBack(ctx, spent, false)
		if errors.Is(err, record.ErrWentBack) {
			return f.refuse(ctx, err)
		}
		return err
	})
}
