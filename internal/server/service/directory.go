package service

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/firnid/firn"
	"github.com/firnid/firn/internal/spaces"
)

const (
	// wastedReads is how many reads a second unknown names may cost the store.
	wastedReads = 200
	// lookupsAtOnce bounds the reads that are under way before they prove wasted.
	lookupsAtOnce = 16
)

// A directory finds spaces in the store. It remembers no unknown name, so a new
// space works at once and garbage takes no memory. While unknown names have
// used up their share of reads, it goes by a recent listing instead.
type directory struct {
	store firn.Store
	turns *semaphore.Weighted

	mu     sync.Mutex
	second time.Time // when wasted was last cleared
	wasted int

	listing shared[map[string]firn.Space]
}

func newDirectory(store firn.Store) *directory {
	return &directory{store: store, turns: semaphore.NewWeighted(lookupsAtOnce)}
}

// waste adds to this second's wasted reads, and reports whether they are too many.
func (d *directory) waste(reads int) bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	if time.Since(d.second) > time.Second {
		d.second, d.wasted = time.Now(), 0
	}
	d.wasted += reads
	return d.wasted >= wastedReads
}

// list returns every stored space, as of about a second ago.
func (d *directory) list(ctx context.Context) (map[string]firn.Space, error) {
	return d.listing.recent(ctx, "", func(ctx context.Context) (map[string]firn.Space, error) {
		all, err := firn.Spaces(ctx, d.store)
		byName := make(map[string]firn.Space, len(all))
		for _, space := range all {
			byName[space.Name] = space
		}
		return byName, err
	})
}

// find looks a name up.
func (d *directory) find(ctx context.Context, name string) (firn.Space, error) {
	if d.turns.Acquire(ctx, 1) != nil {
		return firn.Space{}, gaveUp(ctx)
	}
	defer d.turns.Release(1)
	if _, preset := spaces.Preset(name); !preset && d.waste(0) {
		listed, err := d.list(ctx)
		if errors.Is(err, firn.ErrUnavailable) {
			return firn.Space{}, err
		}
		_, known := listed[name]
		known = known || err != nil // one damaged record spoils the listing, and must not hide the rest
		for _, family := range spaces.Families(name) {
			known = known || listed[family].Family
		}
		if !known {
			return firn.Space{}, fmt.Errorf("space %q %w in this store, or is only a moment old", name, firn.ErrNotFound)
		}
	}
	space, err := spaces.Lookup(ctx, d.store, name)
	if errors.Is(err, firn.ErrNotFound) {
		d.waste(1 + strings.Count(name, ":"))
	}
	return space, err
}

// label returns the name under which a space is counted: a member's family, so
// that a counter for each day or tenant adds no metric.
func (d *directory) label(ctx context.Context, space firn.Space) (string, error) {
	if !space.IsCounter() {
		return space.Name, nil
	}
	for _, family := range spaces.Families(space.Name) {
		if _, err := firn.Lookup(ctx, d.store, family); !errors.Is(err, firn.ErrNotFound) {
			return family, err
		}
	}
	return space.Name, nil
}
