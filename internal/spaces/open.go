package spaces

import (
	"context"

	"github.com/firnid/firn"
	"github.com/firnid/firn/internal/core/record"
)

// Found is a space that has been looked up for opening. Opening reserves IDs,
// and may write a definition, so a caller judges the space first.
type Found struct {
	firn.Space
	store firn.Store
	memo  *record.Memo
}

// Find is [Lookup], with a result that opens without another lookup in the store.
func Find(ctx context.Context, store firn.Store, name string) (Found, error) {
	memo := new(record.Memo)
	space, err := Lookup(memo.In(ctx), store, name)
	return Found{space, store, memo}, err
}

// Open returns a source of the space's IDs. Call it once, and soon after [Find].
func (f Found) Open(ctx context.Context, opts firn.Options) (_ firn.Source, err error) {
	if opts.Layout, err = LayoutFor(f.Name, opts.Layout); err != nil {
		return nil, err
	}
	if _, isPreset := Preset(f.Name); !isPreset {
		return firn.OpenSource(f.memo.In(ctx), f.store, f.Name, opts)
	}
	generator, err := firn.Open(ctx, f.store, f.Name, opts) // which creates the space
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
