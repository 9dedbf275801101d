package cli

import (
	"cmp"
	"context"
	"errors"
	"io"
	"os"

	"github.com/firnid/firn"
	"github.com/firnid/firn/internal/address"
	"github.com/firnid/firn/internal/anystore"
	"github.com/firnid/firn/internal/spaces"
	"github.com/firnid/firn/storeurl"
)

func (a *app) storeLocation() (string, error) {
	if a.location != nil {
		return *a.location, checkLasts(*a.location)
	}
	if _, named := os.LookupEnv(address.Variable); !named && inContainer() {
		return "", errNoDefaultStore
	}
	location, err := anystore.Default()
	return location, cmp.Or(err, checkLasts(location))
}

// openExisting opens the store for a command that has no use for a new one.
func (a *app) openExisting(ctx context.Context) (storeurl.Store, error) {
	location, err := a.storeLocation()
	if err != nil {
		return nil, err
	}
	return anystore.OpenExisting(ctx, location)
}

// openOrCreate opens the store for a command that writes. It creates a missing
// store only if rehearse succeeds on an empty one in memory, so that a refused
// command leaves no file behind.
func (a *app) openOrCreate(ctx context.Context, rehearse func(firn.Store) error) (storeurl.Store, error) {
	location, err := a.storeLocation()
	if err != nil {
		return nil, err
	}
	if store, err := anystore.OpenExisting(ctx, location); !errors.Is(err, storeurl.ErrMissing) {
		return store, err
	}
	if err := spaces.Rehearse(rehearse); err != nil {
		return nil, err
	}
	return anystore.Open(ctx, location)
}

// onStore applies do to the store within the timeout, without creating the store.
func (a *app) onStore(ctx context.Context, do func(context.Context, firn.Store) error) error {
	ctx, cancel := context.WithTimeout(ctx, a.timeout)
	defer cancel()
	store, err := a.openExisting(ctx)
	if err != nil {
		return err
	}
	defer a.close(store)
	return do(ctx, store)
}

// lookup describes a space within the timeout, without creating it or the store.
func (a *app) lookup(ctx context.Context, name string) (space firn.Space, err error) {
	err = a.onStore(ctx, func(ctx context.Context, store firn.Store) (err error) {
		space, err = spaces.Lookup(ctx, store, name)
		return err
	})
	return space, err
}

// change applies do to the store within the timeout, and returns the named
// space as it then is. do may be rehearsed first, so it must have no other effect.
func (a *app) change(ctx context.Context, name string, do func(context.Context, firn.Store) error) (firn.Space, error) {
	ctx, cancel := context.WithTimeout(ctx, a.timeout)
	defer cancel()
	store, err := a.openOrCreate(ctx, func(empty firn.Store) error { return do(ctx, empty) })
	if err != nil {
		return firn.Space{}, err
	}
	defer a.close(store)
	if err := do(ctx, store); err != nil {
		return firn.Space{}, err
	}
	return firn.Lookup(ctx, store, name)
}

// close only warns of a failure, which takes nothing from the work already done.
func (a *app) close(c io.Closer) { a.warnUnclosed(c.Close()) }

func (a *app) warnUnclosed(err error) {
	if err != nil {
		a.log.Warn("closing failed", "error", err)
	}
}
