package service

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/firnid/firn"
	"github.com/firnid/firn/internal/core/spacename"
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
func (d *directory) find(ctx context.Context, name string) (spaces.Found, error) {
	if d.turns.Acquire(ctx, 1) != nil {
		return spaces.Found{}, gaveUp(ctx)
	}
	defer d.turns.Release(1)
	if _, preset := spaces.Preset(name); !preset && d.waste(0) {
		listed, err := d.list(ctx)
		if err != nil {
			return spaces.Found{}, err
		}
		isListed := func(name string) bool { return listed[name].Name != "" }
		if !isListed(name) && !slices.ContainsFunc(spacename.Families(name), isListed) {
			return spaces.Found{}, fmt.Errorf("space %q %w in this store, or is only a moment old", name, firn.ErrNotFound)
		}
	}
	space, err := spaces.Find(ctx, d.store, name)
	if errors.Is(err, firn.ErrNotFound) {
		d.waste(1 + len(spacename.Families(name)))
	}
	return space, err
}
