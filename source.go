package firn

import (
	"cmp"
	"context"
	"log/slog"
	"time"

	"github.com/firnid/firn/internal/core/era"
	"github.com/firnid/firn/internal/core/errs"
	"github.com/firnid/firn/internal/core/record"
	"github.com/firnid/firn/internal/core/refill"
)

// A Source issues a space's IDs. It is a [*Generator] or a [*Counter], whose
// methods have the details.
type Source interface {
	Next(ctx context.Context) (ID, error)
	Fill(ctx context.Context, ids []ID) error
	Space() Space
	Status() Status
	Close() error
}

// OpenSource opens a space of either kind, or a member of a family. Unlike
// [Open] it creates no space, and fails with [ErrNotFound] instead.
//
// A counter takes MaxHold, Logger and Now from opts, and refuses Layout, Workers and
// Pin with [ErrMismatch].
func OpenSource(ctx context.Context, store Store, name string, opts Options) (Source, error) {
	return open(ctx, store, name, opts.Logger, func(w *era.Watcher, v *era.View) (attachedSource, error) {
		found, err := findIssuing(ctx, v, name)
		switch {
		case err != nil:
			return nil, err
		case !found.Counter.Exists():
			return openGenerator(ctx, w, v, name, found.Snapshot, opts)
		case !opts.Layout.IsZero() || !opts.Workers.IsZero() || len(opts.Pin) > 0:
			return nil, errs.Like(ErrMismatch, "it is a counter, which has no layout, workers or fields to pin: drop the option")
		}
		return openCounter(ctx, w, v, name, found, CounterOptions{MaxHold: opts.MaxHold, Logger: opts.Logger, Now: opts.Now})
	})
}

// An attachment ties a generator or a counter to its store work.
type attachment struct {
	kick    func()       // asks for store work soon
	release func() error // ends what the constructor began; idempotent
}

// follow has the source hear of new eras, until it is closed.
func (a *attachment) follow(w *era.Watcher, log *slog.Logger) {
	release, stop := a.release, w.Follow(a.kick, cmp.Or(log, slog.Default()))
	a.release = func() error {
		defer stop()
		return release()
	}
}

type attachedSource interface {
	Source
	follow(*era.Watcher, *slog.Logger)
}

// open calls start in the store's open era, and has the result follow the eras.
func open[S attachedSource](ctx context.Context, store Store, name string, log *slog.Logger, start func(*era.Watcher, *era.View) (S, error)) (S, error) {
	var source, none S
	w := joinEra(store)
	err := w.Do(ctx, func(v *era.View) (err error) {
		source, err = start(w, v)
		return err
	})
	if err != nil {
		w.Leave()
		return none, errs.InSpace(name, err)
	}
	source.follow(w, log)
	return source, nil
}

// findIssuing looks up a name that is to issue IDs, so not a family's.
func findIssuing(ctx context.Context, store Store, name string) (record.Found, error) {
	if err := CheckName(name); err != nil {
		return record.Found{}, err
	}
	return record.FindSpace(ctx, store, name)
}

func spaceLogger(log *slog.Logger, name string) *slog.Logger {
	return cmp.Or(log, slog.Default()).With("space", name)
}

// Status is a generator's or a counter's state at one moment.
type Status struct {
	Space  string
	Issued uint64 // IDs handed out since opening

	// Err is why the latest attempt to reserve failed, or nil. IDs go on being
	// issued from what is already reserved.
	Err error

	// HoldLeft is how long IDs can be issued without the store: for a counter,
	// at its current rate.
	HoldLeft time.Duration

	Waits       uint64 // times that a call had to wait, for the clock or the store
	StoreErrors uint64 // failed attempts to reserve
	Rewinds     uint64 // times that the store was found to have gone back

	// A generator's.
	Slots      []int64       // held now, ascending
	Lead       time.Duration // how far the newest ID's time is ahead of the clock
	ClockSteps uint64        // times that the clock was seen to go back, or to leap by over a second

	// FutureSlots are the slots of its pool, its own too, that a wrong clock has
	// left in the future, as of up to a minute ago. See [Reclaim].
	FutureSlots []int64

	// A counter's.
	Stock uint64 // numbers reserved and not yet issued
	Left  uint64 // Stock, and those that nobody had reserved at the latest write
}

func newStatus(name string, h refill.Health) Status {
	return Status{Space: name, Err: h.Err, Waits: h.Waits, StoreErrors: h.StoreErrors, Rewinds: h.Rewinds}
}
