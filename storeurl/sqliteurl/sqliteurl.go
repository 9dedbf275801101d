// Package sqliteurl lets [storeurl.Open] open the path of a SQLite file, with package sqlitestore.
package sqliteurl

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"

	"github.com/firnid/firn"
	"github.com/firnid/firn/internal/address"
	"github.com/firnid/firn/sqlitestore"
	"github.com/firnid/firn/storeurl"
)

// Kind returns the kind to pass to [storeurl.Open].
func Kind() storeurl.Kind { return address.NewKind("sqlite", configure, open) }

func configure(a address.Address) (string, error) { return a.Path, nil }

func open(ctx context.Context, _ address.Address, path string, mustExist bool) (firn.Store, address.Closers, error) {
	if _, err := os.Stat(path); mustExist && errors.Is(err, fs.ErrNotExist) {
		return nil, nil, fmt.Errorf("store %s %w: check the path, %s", path, address.ErrMissing, address.HowToStart)
	}
	store, err := sqlitestore.Open(ctx, path)
	if err != nil {
		return nil, nil, err
	}
	return store, nil, nil
}
