package record

import (
	"context"
	"encoding/json"
	"errors"
	"math/rand/v2"
	"time"

	"github.com/firnid/firn/internal/await"
	"github.com/firnid/firn/internal/core/errs"
)

// An Entry is one key of a store, with the value last seen there. It is not
// safe for concurrent use.
type Entry struct {
	Store Store
	Key   string
	Seen  Snapshot
	Known bool // whether Seen is worth trying a swap from

	// Unsealed lets Update change a sealed record, and is for those who seal.
	Unsealed bool

	confirmed bool
}

// A Guard is a Store that belongs to one era.
type Guard interface {
	// Confirm fails if the store is being moved. An entry calls it after its
	// first write, since the record may be newer than the mover's listing.
	Confirm(context.Context) error
	// Recheck fails if the era has ended. An entry calls it after a conflict that
	// no rival explains.
	Recheck(context.Context) error
}

// Load reads the entry from the store.
func (e *Entry) Load(ctx context.Context) error {
	raw, err := e.Store.Get(ctx, e.Key)
	if err != nil {
		return errs.Store("reading "+e.Key, err)
	}
	if e.Seen, err = Decode(e.Key, raw); err != nil {
		return err
	}
	e.Known = true
	return nil
}

// Update swaps the record for change's result, and calls change again with the
// new record after each conflict. Its invariants:
//
//  1. The swap compares stored bytes, which a nonce keeps from repeating. So it
//     cannot mistake a later record for an earlier one, even after a restore.
//  2. It returns nil only once the store has acknowledged a write. Finding an
//     earlier attempt in the store shows that it was applied, not that it is
//     durable, so that is written again too.
func (e *Entry) Update(ctx context.Context, change func(Record) (Record, error)) error {
	guard, guarded := e.Store.(Guard)
	for conflicts := 0; ; conflicts++ {
		tried := e.Seen.Nonce
		if !e.Known {
			if err := e.Load(ctx); err != nil {
				return err
			}
		}
		e.Known = false
		if guarded && conflicts > 0 && e.Seen.Nonce == tried {
			if err := guard.Recheck(ctx); err != nil {
				return err
			}
		}
		if err := e.Seen.sealed(); err != nil && !e.Unsealed {
			return err
		}
		next, err := change(e.Seen.Record)
		if err != nil {
			return err
		}
		err = e.Swap(ctx, next)
		if err == nil && guarded && !e.confirmed && !e.Unsealed {
			err = guard.Confirm(ctx)
			e.confirmed = err == nil
			return err
		}
		if !errors.Is(err, errs.ErrConflict) {
			return err
		}
		if err := BackOff(ctx, conflicts); err != nil {
			return errs.Store("writing "+e.Key, err)
		}
	}
}

// Swap makes one attempt to replace e.Seen. A conflict is returned as it is.
func (e *Entry) Swap(ctx context.Context, next Record) error {
	e.Known = false
	next.Version, next.Nonce = formatVersion, RandomToken()
	raw, err := json.Marshal(next)
	if err != nil {
		return err
	}
	switch err := e.Store.CompareAndSwap(ctx, e.Key, e.Seen.raw, raw); {
	case errors.Is(err, errs.ErrConflict):
		return err
	case err != nil:
		return errs.Store("writing "+e.Key, err)
	}
	if !e.Unsealed {
		noteTrouble(ctx, e.Store, e.Key, e.Seen.Record, next)
	}
	e.Seen, e.Known = Snapshot{next, raw}, true
	return nil
}

// BackOff pauses at random after every few conflicts, so that rivals fall out of
// step. In between, trying again at once has the best chance: the winner has
// only just finished.
func BackOff(ctx context.Context, conflicts int) error {
	if conflicts%4 != 3 {
		return ctx.Err()
	}
	return await.Sleep(ctx, rand.N(200*time.Microsecond<<min(conflicts/4, 6)))
}

// Retry tries do a few times while the store fails, to get past a broken
// connection or a lost reply without hiding an outage.
func Retry(ctx context.Context, do func() error) error {
	for pause := 5 * time.Millisecond; ; pause *= 3 {
		err := do()
		if !errors.Is(err, errs.ErrUnavailable) || errors.Is(err, errs.ErrNewEra) || pause > 200*time.Millisecond || await.Sleep(ctx, pause) != nil {
			return err
		}
	}
}

// List returns the stored bytes under prefix, by whole key.
func List(ctx context.Context, store Store, prefix string) (map[string][]byte, error) {
	values, err := store.List(ctx, prefix)
	if err != nil {
		return nil, errs.Store("listing "+prefix, err)
	}
	return values, nil
}
