// Package spaces says what a space's name means to the command and the server.
//
// A preset's name is a space that needs no creating, and has that preset's
// layout. Any other name must have been created, so that a typo cannot start a
// second series of IDs that overlaps the first.
package spaces

import (
	"context"
	"errors"
	"fmt"

	"github.com/firnid/firn"
	"github.com/firnid/firn/internal/core/spacename"
)

// Default is the space to use when none is named.
const Default = "snowflake"

// CreateSnowflake is [firn.CreateSnowflake], with a preset's name held to its layout.
func CreateSnowflake(ctx context.Context, store firn.Store, name string, spec firn.SnowflakeSpec) (err error) {
	if spec.Layout, err = LayoutFor(name, spec.Layout); err != nil {
		return err
	}
	return firn.CreateSnowflake(ctx, store, name, spec)
}

// CreateCounter is [firn.CreateCounter], but refuses a preset's name.
func CreateCounter(ctx context.Context, store firn.Store, name string, spec firn.CounterSpec) error {
	if _, isPreset := Preset(name); isPreset {
		return fmt.Errorf("space %q is named after a preset, so it is always a snowflake: give the counter another name", name)
	}
	return firn.CreateCounter(ctx, store, name, spec)
}

// Lookup is [firn.Lookup], but also describes a preset's space before its first use.
func Lookup(ctx context.Context, store firn.Store, name string) (firn.Space, error) {
	space, err := firn.Lookup(ctx, store, name)
	return interpret(name, space, err)
}

// Preset returns the space that name stands for by itself, if it is a preset's.
func Preset(name string) (space firn.Space, ok bool) {
	layout, ok := firn.Preset(name)
	return firn.Space{Name: name, Layout: layout}, ok
}

// Unstored is [Lookup] for a name that the store knows nothing of.
func Unstored(name string) (firn.Space, error) {
	switch preset, isPreset := Preset(name); {
	case isPreset:
		return preset, nil
	case spacename.IsFamily(name):
		return firn.Space{}, fmt.Errorf(`family %q %w in this store: check the name and the store, or run "firn create '%s' --counter"`, name, firn.ErrNotFound, name)
	}
	return firn.Space{}, fmt.Errorf(`space %q %w in this store: check the name and the store, or run "firn create %s", with --counter for a counter`, name, firn.ErrNotFound, name)
}

// interpret gives the library's answer about a name the meaning that it has here.
func interpret(name string, space firn.Space, err error) (firn.Space, error) {
	if errors.Is(err, firn.ErrNotFound) {
		return Unstored(name)
	}
	if errors.Is(err, firn.ErrRetired) {
		return space, explainRetired(name, err)
	}
	if preset, isPreset := Preset(name); err == nil && isPreset && space.Layout != preset.Layout {
		// The library gives names no meaning, so a program can have done this.
		how := "as a counter"
		if space.Kind() == firn.KindSnowflake {
			how = "with layout " + space.Layout.String()
		}
		return space, fmt.Errorf("space %q is named after a preset, but was created %s: use it through the library, or use another name", name, how)
	}
	return space, err
}

// Prepare readies the store for a call of the library that needs the space to
// be there: it stores a preset's space, and checks that any other exists.
func Prepare(ctx context.Context, store firn.Store, name string) error {
	if _, isPreset := Preset(name); isPreset {
		return CreateSnowflake(ctx, store, name, firn.SnowflakeSpec{})
	}
	_, err := Lookup(ctx, store, name)
	return err
}

// Raise is [firn.Raise], but also works on a preset's space before its first use.
func Raise(ctx context.Context, store firn.Store, name string, above firn.ID) error {
	if _, err := Lookup(ctx, store, name); err != nil {
		return err
	}
	if err := firn.Raise(ctx, store, name, above); !errors.Is(err, firn.ErrNotFound) {
		return err
	}
	createAndRaise := func(store firn.Store) error {
		if err := Prepare(ctx, store, name); err != nil {
			return err
		}
		return firn.Raise(ctx, store, name, above)
	}
	// A definition is for good, so a refused floor must leave none.
	if err := Rehearse(createAndRaise); err != nil {
		return err
	}
	return createAndRaise(store)
}

// RaiseBy is [firn.RaiseBy], for the names that [Lookup] knows.
func RaiseBy(ctx context.Context, store firn.Store, name string, n int64) error {
	space, err := Lookup(ctx, store, name)
	if err != nil {
		return err
	}
	if space.Kind() == firn.KindSnowflake {
		return fmt.Errorf("space %q is a snowflake, which has no count to skip: use --above ID", name)
	}
	return firn.RaiseBy(ctx, store, name, n)
}

// LayoutFor returns the layout to expect of the named space: a preset's own,
// or else the stated one, which may be zero. It fails if the two differ.
func LayoutFor(name string, stated firn.Layout) (firn.Layout, error) {
	preset, isPreset := Preset(name)
	switch {
	case !isPreset:
		return stated, nil
	case stated.IsZero() || stated == preset.Layout:
		return preset.Layout, nil
	}
	way := "create a space with another name"
	if _, named := Preset(stated.String()); named {
		way = fmt.Sprintf("use the space %q, or %s", stated, way)
	}
	return firn.Layout{}, fmt.Errorf("space %q always has the preset layout of that name, not %s: %s", name, stated, way)
}

// LayoutOf returns the layout in which a space's IDs are read. A counter has none.
func LayoutOf(space firn.Space) (firn.Layout, error) {
	if space.Counter.Pattern != "" {
		return firn.Layout{}, fmt.Errorf("space %q is a counter, which has a pattern and no layout: use a snowflake's space", space.Name)
	}
	if space.Kind() != firn.KindSnowflake {
		return firn.Layout{}, fmt.Errorf("space %q is a counter, whose numbers carry no time or fields: use a snowflake's space", space.Name)
	}
	return space.Layout, nil
}

// Max returns the largest ID that a space could ever give.
func Max(space *firn.Space) firn.ID {
	if space.Kind() != firn.KindSnowflake {
		return space.Counter.Max
	}
	return space.Layout.Max()
}
