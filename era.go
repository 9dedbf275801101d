package firn

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"time"

	"github.com/firnid/firn/internal/core/era"
	"github.com/firnid/firn/internal/core/errs"
	"github.com/firnid/firn/internal/core/record"
	"github.com/firnid/firn/internal/core/slots"
	"github.com/firnid/firn/internal/core/spacename"
)

// An Era is a span of a store's life in which it lost no write. A failover or a
// restore begins the next, if the store is a [HistoryStore].
type Era struct {
	Number int64
	State  EraState
	Began  time.Time // zero in era 0
	Opens  time.Time // while it is waiting

	// Limited says that a replica may lag, so that no more is issued at once than
	// a failover could safely lose. See [CounterSpec.Slack].
	Limited bool

	MovedTo string // the location that was given to Move

	// Err is nil in an open era. Otherwise it says what is refused and what to do.
	Err error
}

// An EraState says what a store allows. It is empty if that is not known yet.
type EraState string

// The states of an era.
const (
	EraOpen    EraState = "open"
	EraWaiting EraState = "waiting"  // nothing is reserved for 15 s after a failover
	EraInDoubt EraState = "in doubt" // counters and backfills refuse until [Recover]
	EraMoved   EraState = "moved"    // sealed by [Move]
	EraFilling EraState = "filling"  // the target of a Move that has not finished
)

func describeEra(v *era.View) Era {
	if v == nil {
		return Era{}
	}
	e := Era{Number: v.Era.Number, State: EraOpen, Limited: v.Limited(), MovedTo: v.Era.MovedTo, Err: v.Err()}
	if v.Era.Began != 0 {
		e.Began = time.UnixMilli(v.Era.Began).UTC()
	}
	switch {
	case e.MovedTo != "":
		e.State = EraMoved
	case v.Era.Filling:
		e.State = EraFilling
	case v.Era.Opens != 0:
		e.State, e.Opens = EraWaiting, time.UnixMilli(v.Era.Opens).UTC()
	case e.Err != nil:
		e.State = EraInDoubt
	}
	return e
}

// InspectEra reads a store's era. It writes nothing, and shows a failover or a
// restore even if no process has met it yet.
func InspectEra(ctx context.Context, store Store) (Era, error) {
	w := joinEra(store)
	defer w.Leave()
	v, err := w.Peek(ctx, false)
	if err != nil {
		return Era{}, err
	}
	return describeEra(v), nil
}

// An EraWatcher follows a store's era.
type EraWatcher struct {
	watcher *era.Watcher
	stop    func()
}

// WatchEra follows a store's era, as every open generator and counter does. That
// keeps a heartbeat in the store, without which a failover leaves it in doubt.
// A nil logger means slog.Default().
func WatchEra(store Store, log *slog.Logger) *EraWatcher {
	w := joinEra(store)
	return &EraWatcher{w, w.Follow(func() {}, cmp.Or(log, slog.Default()))}
}

// Era returns the era as of the latest look, at most a few seconds ago while the
// store answers. It does not use the store.
func (w *EraWatcher) Era() Era { return describeEra(w.watcher.Latest()) }

// Close stops following.
func (w *EraWatcher) Close() { w.stop() }

// Recover reopens every counter after a restore, with one write. Each skips so
// many numbers, which must be more than any of them can have reserved since the
// backup. It also serves after a restore that the store does not show, such as a
// disk snapshot's: call it before anything issues IDs.
//
// A family's member that has no record may be one that the restore lost, so it
// skips as many, until [RecoverFamily].
func Recover(ctx context.Context, store Store, skip int64) error {
	if skip < 1 {
		return fmt.Errorf("cannot skip %d numbers: use 1 or more", skip)
	}
	w := joinEra(store)
	defer w.Leave()
	return w.Recover(ctx, uint64(skip))
}

// RecoverFamily makes the members of a family that are first used from now on
// begin at its start again, after [Recover]. Call it once every member that the
// restore lost has been used or raised, or will never be used again. It does the
// same for the periods of a counter with a date, the present one too: if the restore
// lost that, its texts repeat unless you [Raise] it before the next is drawn.
func RecoverFamily(ctx context.Context, store Store, family string) error {
	if err := spacename.CheckOrFamily(family); err != nil {
		return errs.InSpace(family, err)
	}
	return errs.InSpace(family, inEra(ctx, store, func(v *era.View) error { return v.Restamp(ctx, family) }))
}

// Move copies every record of a store to an empty one, and seals the old one, so
// that no ID repeats between them. It returns how many records there are.
//
// Processes may be running. They finish what they hold, and then fail with
// [ErrMoved], which quotes location: give the new store's name without secrets.
// After an error, call Move again. Until it succeeds, neither store may be usable.
func Move(ctx context.Context, from, to Store, location string) (records int, err error) {
	const longest = 300
	if location == "" || len(location) > longest {
		return 0, fmt.Errorf("the new store's location must have 1 to %d bytes, not %d", longest, len(location))
	}
	source, target := joinEra(from), joinEra(to)
	defer source.Leave()
	defer target.Leave()
	return era.Move(ctx, source, target, location)
}

// Retire hides a space from [Spaces] and makes every use of it fail with
// [ErrRetired]; in running processes within 30 s. A family retires with its
// members. The records stay, so the name can never start again at 1.
func Retire(ctx context.Context, store Store, name string) error {
	return setRetired(ctx, store, name, true)
}

// Unretire undoes [Retire]. The space goes on from where it was.
func Unretire(ctx context.Context, store Store, name string) error {
	return setRetired(ctx, store, name, false)
}

func setRetired(ctx context.Context, store Store, name string, retired bool) error {
	if err := spacename.CheckOrFamily(name); err != nil {
		return errs.InSpace(name, err)
	}
	return errs.InSpace(name, inEra(ctx, store, func(v *era.View) error { return record.SetRetired(ctx, v, name, retired) }))
}

// Reclaim gets back the slots of a snowflake space that a wrong clock has left
// in the future, by moving their marks back to the present.
//
// This can repeat IDs: any that was issued with the wrong time can be issued
// again when the clock gets there. Make sure first that none is in use.
//
// It watches the slots for 5 to 36 seconds, and fails for one whose holder still
// writes. It cannot see a holder that is cut off from the store, so stop those too.
func Reclaim(ctx context.Context, store Store, name string) error {
	space, err := Lookup(ctx, store, name)
	if err != nil {
		return err
	}
	if space.IsCounter() {
		return errs.InSpace(name, errs.Like(ErrMismatch, "it is a counter, which has no slots"))
	}
	return errs.InSpace(name, inEra(ctx, store, func(v *era.View) error {
		return slots.Reclaim(ctx, v, name, *space.Layout.named(), func() slots.Present { return space.present(v) })
	}))
}

// joinEra returns the process's watcher of a store. The caller must leave it.
func joinEra(store Store) *era.Watcher {
	s := era.Store{Store: store}
	if named, ok := store.(HistoryStore); ok {
		s.History = func(ctx context.Context) (era.History, error) {
			h, err := named.History(ctx)
			return era.History{Server: h.Server, Data: h.Data, Rebuilds: h.Rebuilds, Failover: era.Failover(h.Failover), Now: h.Now, Local: h.Local, KeepsEra: h.KeepsEra}, err
		}
		s.Require = func(ctx context.Context, h era.History) context.Context {
			return WithHistory(ctx, History{Server: h.Server, Data: h.Data})
		}
	}
	return era.Join(s)
}

// inEra calls do with the store's open era, through which it must write.
func inEra(ctx context.Context, store Store, do func(*era.View) error) error {
	w := joinEra(store)
	defer w.Leave()
	return w.Do(ctx, do)
}
