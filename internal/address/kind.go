package address

import (
	"context"
	"errors"

	"github.com/firnid/firn"
)

// ErrMissing says that a store's file or table is not there, and may not be created.
var ErrMissing = errors.New("does not exist")

// HowToStart ends the advice for [ErrMissing].
const HowToStart = `or start a store there with "firn next" or "firn create"`

// A Kind opens the addresses of one kind of store. Its package is storeurl/NAMEurl.
type Kind struct {
	name      string
	configure func(Address) (Connect, error)
}

// A Connect opens a store. It returns its closers with an error too.
type Connect func(ctx context.Context, mustExist bool) (firn.Store, Closers, error)

// NewKind returns a kind that turns an address into its client's configuration,
// which touches no network, and later connects with that.
func NewKind[C any](name string, configure func(Address) (C, error),
	connect func(ctx context.Context, a Address, config C, mustExist bool) (firn.Store, Closers, error),
) Kind {
	return Kind{name, func(a Address) (Connect, error) {
		config, err := configure(a)
		if err != nil {
			return nil, err
		}
		return func(ctx context.Context, mustExist bool) (firn.Store, Closers, error) {
			return connect(ctx, a, config, mustExist)
		}, nil
	}}
}

// Configure checks the address with the one of kinds that it belongs to.
func (a Address) Configure(kinds []Kind) (Connect, error) {
	for _, kind := range kinds {
		if kind.name == a.Kind {
			return kind.configure(a)
		}
	}
	name := a.Kind + "url"
	return nil, errors.New(`this program does not link that kind of store: import "github.com/firnid/firn/storeurl/` + name + `", and pass ` + name + ".Kind() to storeurl.Open")
}

// Closers close a client and what is built on it, in order.
type Closers []func() error

// Close calls them all.
func (c Closers) Close() (err error) {
	for _, close := range c {
		err = errors.Join(err, close())
	}
	return err
}
