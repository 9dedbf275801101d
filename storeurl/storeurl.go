// Package storeurl opens a store from a location as the firn command takes it:
// a server's URL, or the path of a SQLite file.
//
// A program names the kinds of store that it accepts, and links only their clients:
//
//	store, err := storeurl.Open(ctx, os.Getenv("FIRN_STORE"), postgresurl.Kind(), firnurl.Kind())
//
// Each kind has a package below this one. No error repeats a password.
package storeurl

import (
	"context"
	"fmt"
	"io"
	"strings"

	"github.com/firnid/firn"
	"github.com/firnid/firn/internal/address"
)

// A Kind is a kind of store that [Open] may open, such as postgresurl.Kind().
type Kind = address.Kind

// A Store is an open store that owns its client. Close the generators that use
// it first. It is also a [firn.HistoryStore] if its kind of store is one.
type Store interface {
	firn.Store
	io.Closer
}

// ErrMissing is what [OpenExisting] returns where there is no store.
var ErrMissing = address.ErrMissing

// Open opens the store at location, which must be of one of the kinds, and
// creates its file or table if that is missing. ctx covers opening only.
func Open(ctx context.Context, location string, kinds ...Kind) (Store, error) {
	return open(ctx, location, kinds, false)
}

// OpenExisting is [Open], but fails with [ErrMissing] instead of creating a file
// or a table. The other stores have neither: there a new store is an empty one.
func OpenExisting(ctx context.Context, location string, kinds ...Kind) (Store, error) {
	return open(ctx, location, kinds, true)
}

func open(ctx context.Context, location string, kinds []Kind, mustExist bool) (Store, error) {
	if strings.Contains(location, "://") {
		return openURL(ctx, location, kinds, mustExist)
	}
	if err := address.CheckPath(location); err != nil {
		return nil, err
	}
	connect, err := address.Address{Kind: "sqlite", Path: location}.Configure(kinds)
	if err != nil {
		return nil, fmt.Errorf("store %s is a SQLite file, and %w", location, err)
	}
	records, _, err := connect(ctx, mustExist)
	store, _ := records.(Store) // A file's store closes itself, and names itself in errors.
	return store, err
}
