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
	"github.com/firnid/firn/internal/core/record"
	"github.com/firnid/firn/internal/core/spacename"
	"github.com/firnid/firn/internal/spaces"
)

const (
	// wastedReads is how many reads a second unknown names may cost the store.
	wastedReads = 200
	// lookupsAtOnce bounds the reads that are under way before they prove wasted.
	lookupsAtOnce = 16
	// searchesAtOnce keeps pages of spaces from crowding out the store's writes.
	searchesAtOnce = 2
	// namesInPage is the size of the pages that stand in for those reads.
	namesInPage = 256
)

// A directory finds spaces in the store. It remembers no unknown name, so a new
// space works at once and garbage takes no memory. While unknown names have
// used up their share of reads, it goes by recent pages of names instead.
type directory struct {
	store    firn.Store
	turns    *semaphore.Weighted
	searches *semaphore.Weighted

	mu     sync.Mutex
	second time.Time // when wasted was last cleared
	wasted int

	listing shared[[]firn.Space]
	pages   shared[[]string] // of keys, by prefix
}

func newDirectory(store firn.Store) *directory {
	return &directory{store: store, turns: semaphore.NewWeighted(lookupsAtOnce), searches: semaphore.NewWeighted(searchesAtOnce)}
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

// list returns the store's overview, as of about a second ago.
func (d *directory) list(ctx context.Context) ([]firn.Space, error) {
	return d.listing.recent(ctx, "", func(ctx context.Context) ([]firn.Space, error) { return firn.Overview(ctx, d.store) })
}

// under reads a page of spaces, in its turn.
func (d *directory) under(ctx context.Context, prefix, after string, limit int) ([]firn.Space, string, error) {
	ctx, cancel := context.WithTimeout(ctx, MaxWait)
	defer cancel()
	if d.searches.Acquire(ctx, 1) != nil {
		return nil, "", gaveUp(ctx)
	}
	defer d.searches.Release(1)
	return firn.SpacesUnder(ctx, d.store, prefix, after, limit)
}

// has reports whether a name had a record about a second ago. It goes by the first
// page under the shortest prefix whose page reaches that name. Unknown names share
// those pages, and in a small store there is only one.
func (d *directory) has(ctx context.Context, name string) (bool, error) {
	key := record.SpaceKey(name)
	for end := len(record.SpacePrefix); ; end++ {
		keys, err := d.pages.recent(ctx, key[:end], func(ctx context.Context) (keys []string, err error) {
			pager := record.Pager{Store: d.store}
			page, err := pager.Page(ctx, key[:end], "", namesInPage)
			for _, stored := range page {
				keys = append(keys, stored.Key)
			}
			return keys, err
		})
		// Under the whole name as a prefix, no key is below it.
		if place, found := slices.BinarySearch(keys, key); err != nil || place < namesInPage {
			return found, err
		}
	}
}

// mayExist fails unless a name or a family of it had a record about a second ago.
func (d *directory) mayExist(ctx context.Context, name string) error {
	for _, candidate := range slices.Backward(append([]string{name}, spacename.Families(name)...)) {
		if found, err := d.has(ctx, candidate); found || err != nil {
			return err
		}
	}
	return fmt.Errorf("space %q %w in this store, or is only a moment old", name, firn.ErrNotFound)
}

// find looks a name up.
func (d *directory) find(ctx context.Context, name string) (spaces.Found, error) {
	if d.turns.Acquire(ctx, 1) != nil {
		return spaces.Found{}, gaveUp(ctx)
	}
	defer d.turns.Release(1)
	if _, preset := spaces.Preset(name); !preset && d.waste(0) {
		if err := d.mayExist(ctx, name); err != nil {
			return spaces.Found{}, err
		}
	}
	space, err := spaces.Find(ctx, d.store, name)
	if errors.Is(err, firn.ErrNotFound) {
		d.waste(1 + len(spacename.Families(name)))
	}
	return space, err
}
