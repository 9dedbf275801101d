package spaces

import (
	"context"
	"sync"

	"github.com/firnid/firn"
)

// Found is a space that has been looked up for opening. Opening reserves IDs,
// and may write a definition, so a caller judges the space first.
type Found struct {
	firn.Space
	store firn.Store
	reads *sync.Map // from a key to the []byte that the lookup got for it
}

// Find is [Lookup], with a result that opens without another lookup in the store.
func Find(ctx context.Context, store firn.Store, name string) (Found, error) {
	reads := new(sync.Map)
	space, err := Lookup(ctx, recording{store, reads}, name)
	return Found{space, store, reads}, err
}

// Open returns a source of the space's IDs. Call it once, and soon after [Find].
func (f Found) Open(ctx context.Context, opts firn.Options) (_ firn.Source, err error) {
	defer f.reads.Clear()
	store := replaying{f.store, f.reads}
	if opts.Layout, err = LayoutFor(f.Name, opts.Layout); err != nil {
		return nil, err
	}
	if _, isPreset := Preset(f.Name); !isPreset {
		return firn.OpenSource(ctx, store, f.Name, opts)
	}
	generator, err := firn.Open(ctx, store, f.Name, opts) // which creates the space
	if err != nil {
		return nil, err
	}
	return generator, nil
}

// Open returns a source of the named space's IDs. It fails with
// [firn.ErrNotFound] if the space has to be created first.
func Open(ctx context.Context, store firn.Store, name string, opts firn.Options) (firn.Source, error) {
	found, err := Find(ctx, store, name)
	if err != nil {
		return nil, err
	}
	return found.Open(ctx, opts)
}

// A recording store notes what it reads.
type recording struct {
	firn.Store
	reads *sync.Map
}

func (r recording) Get(ctx context.Context, key string) ([]byte, error) {
	value, err := r.Store.Get(ctx, key)
	if err == nil {
		r.reads.Store(key, value)
	}
	return value, err
}

// A replaying store answers the first read of each noted key from the notes.
// To the library that is a reply that was slow to arrive: if the record has
// changed since, its swap fails, and it reads again.
type replaying struct {
	firn.Store
	reads *sync.Map
}

func (r replaying) Get(ctx context.Context, key string) ([]byte, error) {
	if value, ok := r.reads.LoadAndDelete(key); ok {
		return value.([]byte), nil
	}
	return r.Store.Get(ctx, key)
}
