package era

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"reflect"
	"sync"
	"sync/atomic"
	"time"

	"github.com/firnid/firn/internal/core/errs"
	"github.com/firnid/firn/internal/core/record"
	"github.com/firnid/firn/internal/core/refill"
)

// A Store is a user's store, with its optional part.
type Store struct {
	record.Store
	// History and Require are nil for a store that does not name its history.
	History func(context.Context) (History, error)
	Require func(context.Context, History) context.Context
}

// A Watcher follows one store's era for a whole process, however many spaces
// are open. It is safe for concurrent use.
type Watcher struct {
	store  Store
	latest atomic.Pointer[View]

	turn         chan struct{} // holds a value during a look, and guards the fields below
	used         record.Era
	agreed       *View  // the latest whose clock agreed with this host's
	waiting      string // the token of an era that is not open
	waitingSince time.Time

	// These are guarded by the lock of watchers.
	users     int
	followers map[*follower]struct{}
	loop      *refill.Loop // runs while there are followers
}

type follower struct {
	changed func()
	log     *slog.Logger
}

// A registry has the watcher of each store in use.
type registry struct {
	mu      sync.Mutex
	byStore map[record.Store]*Watcher
}

var watchers registry

// Join returns the store's watcher. Call Leave once for each Join.
func Join(store Store) *Watcher { return watchers.join(store) }

// Leave ends one use of the watcher.
func (w *Watcher) Leave() { watchers.leave(w) }

// Follow keeps the beat going, and calls changed, which must not block, when the
// era changes. It ends when stop is called, which does the Leave of a Join.
func (w *Watcher) Follow(changed func(), log *slog.Logger) (stop func()) {
	f := &follower{changed, log}
	watchers.follow(w, f)
	return sync.OnceFunc(func() {
		if loop := watchers.unfollow(w, f); loop != nil {
			loop.Abort()
		}
		w.Leave()
	})
}

// Followers returns how many follow the watcher, which is about how many spaces are open.
func (w *Watcher) Followers() int { return watchers.countFollowers(w) }

// shareable reports whether a store can be a map's key. Any pointer can.
func shareable(store record.Store) bool { return reflect.ValueOf(store).Comparable() }

func (r *registry) join(store Store) *Watcher {
	r.mu.Lock()
	defer r.mu.Unlock()
	w := &Watcher{store: store, turn: make(chan struct{}, 1), followers: map[*follower]struct{}{}}
	if shareable(store.Store) {
		if r.byStore == nil {
			r.byStore = map[record.Store]*Watcher{}
		}
		w = cmp.Or(r.byStore[store.Store], w)
		r.byStore[store.Store] = w
	}
	w.users++
	return w
}

func (r *registry) leave(w *Watcher) {
	r.mu.Lock()
	defer r.mu.Unlock()
	w.users--
	if w.users == 0 && shareable(w.store.Store) {
		delete(r.byStore, w.store.Store)
	}
}

func (r *registry) follow(w *Watcher, f *follower) {
	r.mu.Lock()
	defer r.mu.Unlock()
	w.followers[f] = struct{}{}
	if w.loop == nil {
		w.loop = refill.NewLoop()
		w.loop.Start(w.rest(), w.round)
	}
}

func (r *registry) countFollowers(w *Watcher) int {
	r.mu.Lock()
	defer r.mu.Unlock()
	return len(w.followers)
}

// unfollow returns the loop if it is no longer needed.
func (r *registry) unfollow(w *Watcher, f *follower) (idle *refill.Loop) {
	r.mu.Lock()
	defer r.mu.Unlock()
	delete(w.followers, f)
	if len(w.followers) == 0 {
		idle, w.loop = w.loop, nil
	}
	return idle
}

// notify tells the followers of a change, and returns the log of one of them, if there is any.
func (r *registry) notify(w *Watcher) (log *slog.Logger) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for f := range w.followers {
		f.changed()
		log = f.log
	}
	return log
}

func (w *Watcher) round(ctx context.Context) (time.Duration, error) {
	if _, err := w.Refresh(ctx); err != nil {
		return time.Second, err
	}
	return w.rest(), nil
}

// rest returns the time until the next look.
func (w *Watcher) rest() time.Duration {
	v := w.Latest()
	switch {
	case v == nil:
		return 0
	case v.Era.Opens != 0:
		return time.Second
	}
	return beatInterval - time.Since(v.asked)
}

// Latest returns the latest view, however old, or nil.
func (w *Watcher) Latest() *View { return w.latest.Load() }

// Current returns a view in which IDs may be reserved now.
func (w *Watcher) Current(ctx context.Context) (*View, error) {
	v := w.Latest()
	if v == nil || !v.fresh() {
		var err error
		if v, err = w.look(ctx, (*View).fresh, nil); err != nil {
			return nil, err
		}
	}
	return v, v.Closed()
}

// Refresh returns a view that was read after the call began.
func (w *Watcher) Refresh(ctx context.Context) (*View, error) {
	start := time.Now()
	return w.look(ctx, func(v *View) bool { return v.asked.After(start) }, nil)
}

// Named returns a view of a store that has an era's record, and so an origin,
// whatever the era's state. With refresh, it was read after the call began.
func (w *Watcher) Named(ctx context.Context, refresh bool) (*View, error) {
	if v := w.Latest(); !refresh && v != nil && v.Era.Origin != "" {
		return v, nil
	}
	v, err := w.Refresh(ctx)
	if err != nil || v.Era.Origin != "" {
		return v, err
	}
	return w.amend(ctx, func(look, *record.Era) error { return nil })
}

// Do calls do with the current view. If an era is waiting, or begins meanwhile,
// it waits for that to open and calls do again.
func (w *Watcher) Do(ctx context.Context, do func(*View) error) error {
	return throughNewEras(ctx, func() error {
		var v *View
		err := record.Retry(ctx, func() (err error) {
			v, err = w.Current(ctx)
			return err
		})
		if err != nil {
			return err
		}
		return do(v)
	})
}

// throughNewEras calls do again for as long as an era takes to open.
func throughNewEras(ctx context.Context, do func() error) error {
	forEra := refill.Wait{Limit: 2 * grace}
	for {
		err := do()
		if !errors.Is(err, errs.ErrNewEra) {
			return err
		}
		if !forEra.Pause(ctx, nil, 100*time.Millisecond, err) {
			return refill.GaveUp(ctx, err)
		}
	}
}

// Peek returns the era as a look would leave it, and writes nothing. With
// recent, a fresh view will do.
func (w *Watcher) Peek(ctx context.Context, recent bool) (v *View, err error) {
	if v = w.Latest(); recent && v != nil && v.fresh() {
		return v, nil
	}
	err = record.Retry(ctx, func() error {
		var e record.Entry
		if v, e, err = w.read(ctx); err == nil {
			v.Era = look{history: v.history, now: v.earliest(), lag: storedEra(e).Clock.Behind}.next(storedEra(e))
		}
		return err
	})
	return v, err
}

// read reads the history, and then the era's record.
func (w *Watcher) read(ctx context.Context) (v *View, e record.Entry, err error) {
	v = &View{Store: w.store.Store, watcher: w, asked: time.Now()}
	if w.store.History != nil {
		if v.history, err = w.store.History(ctx); err != nil {
			return nil, e, errs.Store("reading its history", err)
		}
	}
	v.told, v.clocked = time.Now(), !v.history.Now.IsZero()
	if !v.clocked {
		v.history.Now = v.told
	}
	e = record.Entry{Store: v, Key: record.EraKey}
	if err = e.Load(ctx); err == nil && e.Seen.Exists() && e.Seen.Era == nil {
		err = errs.Damaged(e.Key, "it describes no era")
	}
	return v, e, err
}

func storedEra(e record.Entry) record.Era {
	if e.Seen.Era == nil {
		return record.Era{}
	}
	return *e.Seen.Era
}

// look brings the era's record up to date, unless the latest view suffices. If
// amend is not nil, it changes the record further, and the result is written.
func (w *Watcher) look(ctx context.Context, suffices func(*View) bool, amend func(look, *record.Era) error) (*View, error) {
	select {
	case w.turn <- struct{}{}:
		defer func() { <-w.turn }()
	case <-ctx.Done():
		return nil, errs.Store("reading "+record.EraKey, ctx.Err())
	}
	if v := w.Latest(); v != nil && amend == nil && suffices(v) {
		return v, nil
	}
	for conflicts := 0; ; conflicts++ {
		v, err := w.lookOnce(ctx, amend)
		if err == nil {
			w.publish(v)
		}
		if !errors.Is(err, errs.ErrConflict) {
			return v, err
		}
		if err := record.BackOff(ctx, conflicts); err != nil {
			return nil, errs.Store("writing "+record.EraKey, err)
		}
	}
}

func (w *Watcher) lookOnce(ctx context.Context, amend func(look, *record.Era) error) (*View, error) {
	v, e, err := w.read(ctx)
	if err != nil {
		return nil, err
	}
	stored := storedEra(e)
	v.Era = stored
	note := v.vouch(w.agreed)
	v.Era.Clock = note
	lag, errClock := v.lag()
	l := look{history: v.history, now: v.earliest(), lag: lag, used: w.used}
	if time.Since(w.waitingSince) >= grace {
		l.waited = w.waiting
	}
	v.Era = l.next(stored)
	if v.history.KeepsEra && amend == nil && v.Era.Token == stored.Token {
		v.Era, v.Era.Clock = stored, note
		return v, nil
	}
	v.Era.Clock = note
	if amend != nil {
		if v.Era.Origin == "" {
			v.Era = newEra()
		}
		if err := amend(l, &v.Era); err != nil {
			return nil, err
		}
	}
	if amend == nil && reflect.DeepEqual(v.Era, stored) {
		return v, nil
	}
	if errClock != nil && v.Era.Number != stored.Number {
		return nil, errClock // the new floor would be too high or too low, whichever clock is wrong
	}
	v.Era.Writes++
	return v, e.Swap(ctx, record.Record{Era: &v.Era})
}

// publish makes v the latest view, and tells the followers if it differs.
func (w *Watcher) publish(v *View) {
	if v.Era.Opens == 0 {
		w.used = v.Era
	} else if w.waiting != v.Era.Token {
		w.waiting, w.waitingSince = v.Era.Token, time.Now()
	}
	if v.agrees() {
		w.agreed = v
	}
	before := w.latest.Swap(v)
	if before == nil || phaseOf(before.Era) == phaseOf(v.Era) {
		return
	}
	switch log, err := watchers.notify(w), v.Err(); {
	case log == nil:
	case err == nil && v.storeBehind() > 0:
		log.Warn("the store's clock is behind those of its users: set it right", "by", time.Duration(v.storeBehind())*time.Millisecond)
	case err == nil:
		log.Info("the store's era is open", "era", v.Era.Number)
	case errors.Is(err, errs.ErrNewEra):
		log.Warn("a new era is waiting to open", "era", v.Era.Number, "cause", err)
	default:
		log.Error("the store needs an operator", "era", v.Era.Number, "error", err)
	}
}

// A phase is what followers need to hear of when it changes.
type phase struct {
	stamp                   record.Stamp
	waiting, moved, filling bool
	storeBehind             bool
}

func phaseOf(e record.Era) phase {
	return phase{e.Stamp, e.Opens != 0, e.MovedTo != "", e.Filling, e.Clock.Behind > 0}
}

// amend changes the era's record. change may be called again after a lost reply.
func (w *Watcher) amend(ctx context.Context, change func(look, *record.Era) error) (v *View, err error) {
	err = record.Retry(ctx, func() error {
		v, err = w.look(ctx, nil, change)
		return err
	})
	return v, err
}
