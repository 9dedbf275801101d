package service

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/firnid/firn"
	"github.com/firnid/firn/internal/core/spacename"
	"github.com/firnid/firn/internal/spaces"
)

// List returns the stored spaces to show to a caller, sorted by name and without
// their slots: its part of [firn.Overview], less the members that are in no trouble
// and whose family it sees. It can be about a second old.
func (s *Service) List(ctx context.Context, access *Access) ([]firn.Space, error) {
	listed, err := s.directory.list(ctx)
	if err != nil {
		return nil, s.counted(err)
	}
	return slices.DeleteFunc(slices.Clone(listed), func(space firn.Space) bool {
		return !access.Allows(space.Name) || space.MemberOf != "" && !space.InTrouble() && access.Allows(space.MemberOf)
	}), nil
}

// Members is [firn.SpacesUnder] for the spaces that the caller may use. A short
// page need not be the last: that is the one whose next is "".
func (s *Service) Members(ctx context.Context, access *Access, prefix, after string, limit int) (page []firn.Space, next string, err error) {
	page, next, err = firn.SpacesUnder(ctx, s.store, prefix, after, limit)
	return slices.DeleteFunc(page, func(space firn.Space) bool { return !access.Allows(space.Name) }), next, s.counted(err)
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
	if i := slices.IndexFunc(listed, func(space firn.Space) bool { return space.Name == name }); i >= 0 && access.Allows(name) {
		return spaces.StatusOf(listed[i], time.Now()), s.counted(listed[i].Err)
	}
	return spaces.Status{}, s.Refuse(NotFound, "family %.140q is not in this store, or the token does not cover it: check the name against the list of spaces", name)
}
