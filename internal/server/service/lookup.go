package service

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/firnid/firn"
	"github.com/firnid/firn/internal/core/spacename"
	"github.com/firnid/firn/internal/spaces"
)

// List returns the stored spaces that the caller may use, sorted by name and
// without their slots. It can be about a second old.
func (s *Service) List(ctx context.Context, access *Access) ([]firn.Space, error) {
	listed, err := s.directory.list(ctx)
	if err != nil {
		return nil, s.counted(err)
	}
	var allowed []firn.Space
	for _, name := range slices.Sorted(maps.Keys(listed)) {
		if access.Allows(name) {
			allowed = append(allowed, listed[name])
		}
	}
	return allowed, nil
}

// Lookup returns a space's definition without opening it.
func (s *Service) Lookup(ctx context.Context, access *Access, name string) (firn.Space, error) {
	if err := s.admit(access, name); err != nil {
		return firn.Space{}, err
	}
	if space, ok := s.open.Load(name); ok {
		return space.(*OpenSpace).Definition, nil
	}
	return s.find(ctx, name)
}

// find asks the store about a name, for as long as a request may wait.
func (s *Service) find(ctx context.Context, name string) (firn.Space, error) {
	ctx, cancel := context.WithTimeout(ctx, MaxWait)
	defer cancel()
	found, err := s.directory.find(ctx, name)
	return found.Space, s.counted(err)
}

// Layout returns the layout to decode in: the one that spec states, the named
// space's, or with neither the default. A preset needs neither the store nor a
// right to its space.
func (s *Service) Layout(ctx context.Context, access *Access, name, spec string) (layout firn.Layout, err error) {
	switch _, isPreset := spaces.Preset(name); {
	case name != "" && spec != "":
		err = errors.New("space and layout cannot go together: give one")
	case name == "" || isPreset:
		layout, err = firn.ParseLayout(cmp.Or(spec, name, spaces.Default))
	default:
		var space firn.Space
		if space, err = s.Lookup(ctx, access, name); err != nil {
			return layout, err
		}
		layout, err = spaces.LayoutOf(space)
	}
	if err != nil {
		return layout, s.Refuse(Invalid, "%w", err)
	}
	return layout, nil
}

// Inspect returns what the store says of a space or a family, without opening it.
// A snowflake's slots can be about a second old.
func (s *Service) Inspect(ctx context.Context, access *Access, name string) (spaces.Status, error) {
	if spacename.IsFamily(name) {
		return s.inspectFamily(ctx, access, name)
	}
	if err := s.admit(access, name); err != nil {
		return spaces.Status{}, err
	}
	space, err := s.find(ctx, name)
	if err != nil || space.Kind() != firn.KindSnowflake {
		return spaces.StatusOf(space, time.Now()), err
	}
	status, err := s.inspections.recent(ctx, space.Name, func(ctx context.Context) (spaces.Status, error) {
		return spaces.Inspect(ctx, s.store, space.Name)
	})
	return status, s.counted(err)
}

func (s *Service) inspectFamily(ctx context.Context, access *Access, name string) (spaces.Status, error) {
	listed, err := s.directory.list(ctx)
	if err != nil {
		return spaces.Status{}, s.counted(err)
	}
	if family, ok := listed[name]; ok && access.Allows(name) {
		return spaces.StatusOf(family, time.Now()), s.counted(family.Err)
	}
	return spaces.Status{}, s.Refuse(NotFound, "family %.140q is not in this store, or the token does not cover it: check the name against the list of spaces", name)
}
