package service

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/firnid/firn"
	"github.com/firnid/firn/internal/core/spacename"
	"github.com/firnid/firn/internal/decode"
	"github.com/firnid/firn/internal/spaces"
)

// List returns the stored spaces to show to a caller, sorted by name and without
// their slots: its part of [firn.Overview], less the members that are in no trouble
// and whose family it sees. It can be about a second old.
func (s *Service) List(ctx context.Context, access *Access) ([]firn.Space, error) {
	const most = 1000
	listed, err := s.directory.list(ctx)
	if err != nil {
		return nil, s.counted(err)
	}
	var shown []firn.Space
	for _, space := range listed {
		switch {
		case access.Allows(space.Name):
			if space.MemberOf == "" || space.InTrouble() || !access.Allows(space.MemberOf) {
				shown = append(shown, space)
			}
		case space.Partial: // No family stands for the caller's own members.
			members, _, err := s.Members(ctx, access, spacename.MemberPrefix(space.Name), "", most)
			if err != nil {
				return nil, err
			}
			shown = append(shown, members...)
		}
	}
	return byName(shown), nil
}

// Members is [firn.SpacesUnder] for the spaces that the caller may use. A short
// page need not be the last: that is the one whose next is "".
func (s *Service) Members(ctx context.Context, access *Access, prefix, after string, limit int) (page []firn.Space, next string, err error) {
	if limit < 1 || after != "" && spacename.CheckOrFamily(after) != nil {
		return nil, "", s.Refuse(Invalid, "a page starts after the name of a space, and has room for one or more")
	}
	// Only what the token covers is read, so that next gives no other name away.
	for _, pattern := range access.covered() {
		start, wild := strings.CutSuffix(pattern, "*")
		size := limit
		switch {
		case wild && strings.HasPrefix(prefix, start):
			start = prefix
		case !strings.HasPrefix(start, prefix) || !wild && start <= after:
			continue
		case !wild:
			size = 1
		}
		part, end, err := s.directory.under(ctx, start, after, size)
		if err != nil {
			return nil, "", s.counted(err)
		}
		if page = append(page, part...); wild && end != "" {
			next = min(cmp.Or(next, end), end)
		}
	}
	page = slices.DeleteFunc(byName(page), func(space firn.Space) bool { return !access.Allows(space.Name) || next != "" && space.Name > next })
	if len(page) > limit {
		page, next = page[:limit], page[limit-1].Name
	}
	return page, next, nil
}

// covered returns patterns for all that the caller may use.
func (a *Access) covered() []string {
	switch {
	case a == nil:
		return nil
	case a.Unlimited():
		return []string{"*"}
	}
	return a.patterns
}

// byName sorts spaces, and keeps the first of each name.
func byName(all []firn.Space) []firn.Space {
	slices.SortStableFunc(all, func(a, b firn.Space) int { return strings.Compare(a.Name, b.Name) })
	return slices.CompactFunc(all, func(a, b firn.Space) bool { return a.Name == b.Name })
}

// Lookup returns a space's definition without opening it.
func (s *Service) Lookup(ctx context.Context, access *Access, name string) (firn.Space, error) {
	if err := s.admit(access, name); err != nil {
		return firn.Space{}, err
	}
	if space, ok := s.set.Open.Load(name); ok {
		return space.(*OpenSpace).Definition, nil
	}
	return s.find(ctx, name)
}

// IsOpen reports whether this server has the space open.
func (s *Service) IsOpen(name string) bool {
	_, open := s.set.Open.Load(name)
	return open
}

// find asks the store about a name, for as long as a request may wait.
func (s *Service) find(ctx context.Context, name string) (firn.Space, error) {
	ctx, cancel := context.WithTimeout(ctx, MaxWait)
	defer cancel()
	found, err := s.directory.find(ctx, name)
	return found.Space, s.counted(err)
}

// A Reader is how IDs are to be decoded: as a pattern's text, or else in a layout.
type Reader struct {
	Serials *decode.SerialDecoder
	Pattern string
	Layout  firn.Layout
}

// Reader returns how to decode IDs of a form: in the layout that spec states, as the
// named space or family writes them, or with neither in the default layout. A preset
// needs neither the store nor a right to its space.
func (s *Service) Reader(ctx context.Context, access *Access, name, spec string, form firn.Form) (r Reader, err error) {
	switch _, isPreset := spaces.Preset(name); {
	case name != "" && spec != "":
		err = errors.New("space and layout cannot go together: give one")
	case name == "" || isPreset:
		r.Layout, err = firn.ParseLayout(cmp.Or(spec, name, spaces.Default))
	default:
		var space firn.Space
		if space, err = s.lookupOrFamily(ctx, access, name); err != nil {
			return r, err
		}
		if r.Pattern = space.Counter.Pattern; r.Pattern == "" {
			r.Layout, err = spaces.LayoutOf(space)
		} else if err = s.CheckForm(&space, form); err != nil {
			return r, err
		} else {
			r.Serials, err = decode.NewSerial(space, nil)
		}
	}
	if err != nil {
		return r, s.Refuse(Invalid, "%w", err)
	}
	return r, nil
}

// CheckForm refuses any form but the default for a space with a pattern.
func (s *Service) CheckForm(space *firn.Space, form firn.Form) error {
	if space.Counter.Pattern != "" && form != firn.Decimal {
		return s.Refuse(Invalid, "space %q has a pattern, which says how its IDs are written: leave format out", space.Name)
	}
	return nil
}

// Inspect returns what the store says of a space or a family, without opening it.
// A snowflake's slots can be about a second old.
func (s *Service) Inspect(ctx context.Context, access *Access, name string) (spaces.Status, error) {
	if spacename.IsFamily(name) {
		family, err := s.family(ctx, access, name)
		return spaces.StatusOf(family, time.Now()), err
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

func (s *Service) lookupOrFamily(ctx context.Context, access *Access, name string) (firn.Space, error) {
	if spacename.IsFamily(name) {
		return s.family(ctx, access, name)
	}
	return s.Lookup(ctx, access, name)
}

func (s *Service) family(ctx context.Context, access *Access, name string) (firn.Space, error) {
	listed, err := s.directory.list(ctx)
	if err != nil {
		return firn.Space{}, s.counted(err)
	}
	if i := slices.IndexFunc(listed, func(space firn.Space) bool { return space.Name == name }); i >= 0 && access.Allows(name) {
		return listed[i], s.counted(listed[i].Err)
	}
	return firn.Space{}, s.Refuse(NotFound, "family %.140q is not in this store, or the token does not cover it: check the name against the list of spaces", name)
}
