// Package firnurl lets [storeurl.Open] open firn:// URLs, with package firnstore.
// It imports only the standard library.
package firnurl

import (
	"context"
	"errors"

	"github.com/firnid/firn"
	"github.com/firnid/firn/firnstore"
	"github.com/firnid/firn/internal/address"
	"github.com/firnid/firn/storeurl"
)

// Kind returns the kind to pass to [storeurl.Open].
func Kind() storeurl.Kind { return address.NewKind("firn", configure, open) }

func configure(a address.Address) (firnstore.Options, error) {
	if a.Path != "" {
		return firnstore.Options{}, errors.New("the URL has a path, and a server has one store: drop it")
	}
	config, err := a.TLSConfig()
	return firnstore.Options{Hosts: a.Hosts, Token: a.Password, TLS: config}, err
}

func open(ctx context.Context, _ address.Address, options firnstore.Options, _ bool) (firn.Store, address.Closers, error) {
	store, err := firnstore.Open(ctx, options)
	if err != nil {
		return nil, nil, err
	}
	return store, address.Closers{store.Close}, nil
}
