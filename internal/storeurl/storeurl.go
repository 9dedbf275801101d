// Package storeurl opens the store that --store or FIRN_STORE names: a SQLite
// file, or a server by its URL. Nothing else interprets a store's location, and
// no error repeats a password from one.
package storeurl

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/firnid/firn"
	"github.com/firnid/firn/sqlitestore"
)

// A Store is an open store. Close the generators that use it first.
// It is also a [firn.HistoryStore] if its kind of store is one.
type Store interface {
	firn.Store
	io.Closer
}

// ErrMissing is what [OpenExisting] returns where there is no store.
var ErrMissing = errors.New("does not exist")

const howToStart = `or start a store there with "firn next" or "firn create"`

// Open opens the store at location, a URL or the path of a SQLite file, and
// creates its file or table if that is missing. ctx covers opening only.
func Open(ctx context.Context, location string) (Store, error) {
	return open(ctx, location, false)
}

// OpenExisting is [Open], but fails with [ErrMissing] instead of creating a file
// or a table. Redis, etcd and ZooKeeper have neither: there a new store is an empty one.
func OpenExisting(ctx context.Context, location string) (Store, error) {
	return open(ctx, location, true)
}

// Redacted returns what a log may show of a location: a file's path, or of a URL
// only the scheme, since the rest may hold a password.
func Redacted(location string) string {
	shown, _, _ := strings.Cut(location, "://")
	return shown
}

func open(ctx context.Context, location string, mustExist bool) (Store, error) {
	if strings.Contains(location, "://") {
		return openURL(ctx, location, mustExist)
	}
	if err := checkPath(location); err != nil {
		return nil, err
	}
	if _, err := os.Stat(location); mustExist && errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("store %s %w: check the path, %s", location, ErrMissing, howToStart)
	}
	store, err := sqlitestore.Open(ctx, location)
	if err != nil {
		return nil, err
	}
	return store, nil
}

// checkPath refuses what would work as a file's name but cannot be meant as one.
// Such a file would be a private store that repeats the intended store's IDs.
func checkPath(location string) error {
	switch {
	case strings.TrimSpace(location) == "":
		return errors.New("the store's location is empty: give a URL or the path of a file, or leave out --store and unset " + variable + " for the default")
	case resemblesServer(location):
		// Any part of it may be a password, so none is repeated.
		return errors.New("the store's location is neither a URL nor a plain path, and if it became a private file IDs would repeat: " +
			"write a server as scheme://host, and start a file's path with ./ or /")
	case strings.HasPrefix(location, "~"), strings.HasPrefix(location, "$"):
		return fmt.Errorf("store %s starts with a %c that no shell has expanded: give the full path", location, location[0])
	}
	return nil
}

// resemblesServer knows drivers' connection strings, addresses and mistyped URLs.
func resemblesServer(location string) bool {
	path := filepath.ToSlash(location)
	if filepath.IsAbs(location) && !strings.HasPrefix(location, "//") || strings.HasPrefix(path, "./") || strings.HasPrefix(path, "../") {
		return false
	}
	scheme, _, noColon := strings.Cut(path, "//")
	_, known := backendFor(strings.ToLower(scheme))
	return noColon && known || regexp.MustCompile(`[:@=]|^//|^(tcp|unix)\(|^(localhost|\d+(\.\d+){3})(/|$)`).MatchString(location)
}
