package firn

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/firnid/firn/internal/await"
	"github.com/firnid/firn/internal/core/era"
	"github.com/firnid/firn/internal/core/errs"
	"github.com/firnid/firn/internal/core/record"
	"github.com/firnid/firn/internal/core/spacename"
)

// What [Overview] reads under families.
const (
	membersOfEach = 1000   // records of one family
	membersOfAll  = 10_000 // after so many in all, only firstPage of each
	notesOfEach   = 250    // notes of each kind, beyond a family's records
	firstPage     = 32     // the page after a skip, which wastes the rest of one
)

// Spaces reads every space of a store, sorted by name, without their slots,
// and leaves out those that are retired. A record that cannot be read does not hide the rest: see [Space.Err].
//
// Its cost grows with the members of families. That of [Overview] and [SpacesUnder] does not.
func Spaces(ctx context.Context, store Store) ([]Space, error) {
	v, err := peekEra(ctx, store)
	if err != nil {
		return nil, err
	}
	spaces := []Space{}
	err = record.EachPage(ctx, store, record.SpacePrefix, func(page []record.Pair) error {
		spaces = append(spaces, inUse(v, page)...)
		return nil
	})
	if err != nil {
		return nil, err
	}
	return spaces, inPeriods(ctx, store, v, spaces)
}

// inPeriods gives a listing's dated counters the state of their present periods.
func inPeriods(ctx context.Context, store Store, v *era.View, spaces []Space) error {
	var dated []*Space
	for i := range spaces {
		if spaces[i].Counter.Zone != "" {
			dated = append(dated, &spaces[i])
		}
	}
	return await.Each(dated, func(s *Space) error {
		state, err := s.inPeriod(ctx, store, v, time.Now())
		if errors.Is(err, ErrUnavailable) || ctx.Err() != nil {
			return err
		}
		if err != nil {
			state = Space{Name: s.Name, Err: err}
		}
		*s = state
		return nil
	})
}

// SpacesUnder is a page of [Spaces]: it reads the first limit names that start
// with prefix and sort after after. Retired ones count towards the limit, so a
// short page need not be the last. next is the after of the following page, or "".
func SpacesUnder(ctx context.Context, store Store, prefix, after string, limit int) (spaces []Space, next string, err error) {
	const most = 100_000
	if limit < 1 || limit > most {
		return nil, "", fmt.Errorf("a page cannot have %d spaces: ask for 1 to %d", limit, most)
	}
	if prefix != "" && spacename.CheckOrFamily(prefix) != nil {
		return nil, "", nil // No name starts so, and a database may refuse such bytes.
	}
	if after != "" && spacename.CheckOrFamily(after) != nil {
		return nil, "", fmt.Errorf("a page cannot start after %.140q: give the name of a space", after)
	}
	v, err := peekEra(ctx, store)
	if err != nil {
		return nil, "", err
	}
	pager := record.Pager{Store: store}
	page, err := pager.Page(ctx, record.SpaceKey(prefix), record.SpaceKey(after), limit+1)
	if len(page) > limit {
		page, next = page[:limit], strings.TrimPrefix(page[limit-1].Key, record.SpacePrefix)
	}
	spaces = inUse(v, page)
	return spaces, next, cmp.Or(err, inPeriods(ctx, store, v, spaces))
}

// inUse describes the spaces of a page that are not retired.
func inUse(v *era.View, page []record.Pair) (spaces []Space) {
	for _, stored := range page {
		if space, retired := listed(v, stored); !retired {
			spaces = append(spaces, space)
		}
	}
	return spaces
}

// listed describes a space's record, whatever state it is in.
func listed(v *era.View, r record.Pair) (space Space, retired bool) {
	name := strings.TrimPrefix(r.Key, record.SpacePrefix)
	stored, err := record.Decode(r.Key, r.Value)
	found := record.Found{Snapshot: stored}
	if err = cmp.Or(err, stored.CheckSpace(r.Key)); err == nil {
		space, err = describe(name, found)
	}
	space.Name, space.Err = name, err
	return space.healed(v, found), stored.Retired
}

// Overview is [Spaces] at a cost that does not grow with the members of families,
// in a [PageStore]. It sets MemberOf in each counter that has its family's definition.
//
// It reads up to 1,000 names under a family, or 32 once it has read 10,000 under all.
// A family with more is Partial, and its members are left out unless they are
// [Space.InTrouble]. Among the names that it does not read, it still finds the first
// 250 that were created with a definition of their own, and the first 250 that
// were ever used up or rewound, since firn notes those as it writes them.
func Overview(ctx context.Context, store Store) ([]Space, error) {
	v, err := peekEra(ctx, store)
	if err != nil {
		return nil, err
	}
	s := survey{pager: record.Pager{Store: store}, view: v, families: map[string]Space{}}
	for after, size := "", 2*membersOfEach; ; {
		page, err := s.pager.Page(ctx, record.SpacePrefix, after, size)
		if err != nil {
			return nil, err
		}
		if s.takeAll(page) {
			if len(page) < size {
				return s.spaces, inPeriods(ctx, store, v, s.spaces)
			}
			after, size = page[size-1].Key, 2*membersOfEach
			if s.under != "" && strings.HasPrefix(s.last, s.under) {
				size = s.room + 1
			}
			continue
		}
		if err := s.skip(ctx); err != nil {
			return nil, err
		}
		after, size = record.SpaceKey(s.under)+"~", firstPage // "~" is above every character of a name
	}
}

// A survey is an [Overview] under way. It relies on a family sorting before its members.
type survey struct {
	pager    record.Pager
	view     *era.View
	spaces   []Space
	families map[string]Space
	last     string // the latest name taken
	members  int    // names read under all families

	// The latest family that lies in no other.
	under string // its members' prefix
	start int    // where it is in spaces
	room  int    // how many more names to read under it
}

// takeAll takes a page, or stops and returns false where a family has too many names.
func (s *survey) takeAll(page []record.Pair) bool {
	for _, r := range page {
		switch name := strings.TrimPrefix(r.Key, record.SpacePrefix); {
		case s.under != "" && strings.HasPrefix(name, s.under):
			if s.room == 0 {
				return false
			}
			s.room--
			s.members++
		case spacename.IsFamily(name):
			s.under, s.start, s.room = spacename.MemberPrefix(name), len(s.spaces), max(firstPage, min(membersOfEach, membersOfAll-s.members))
		}
		s.take(r)
	}
	return true
}

func (s *survey) take(r record.Pair) {
	space, retired := listed(s.view, r)
	if s.last = space.Name; spacename.IsFamily(space.Name) {
		s.families[space.Name] = space
	}
	for _, name := range spacename.Above(space.Name) {
		if family, ok := s.families[name]; ok {
			if space.Kind() == KindCounter && family.Family && space.Counter == family.Counter {
				space.MemberOf = name
			}
			break
		}
	}
	if !retired {
		s.spaces = append(s.spaces, space)
	}
}

// skip ends a family that has too many names, with those of the rest that are noted.
func (s *survey) skip(ctx context.Context) error {
	cut := s.last
	var noted []record.Pair
	for _, kind := range []string{record.OwnNotes, record.TroubleNotes} {
		notes, err := s.pager.Page(ctx, kind+s.under, kind+cut, notesOfEach)
		if err != nil {
			return err
		}
		for _, note := range notes {
			noted = append(noted, record.Pair{Key: record.SpaceKey(note.Key[len(kind):])})
		}
	}
	slices.SortFunc(noted, func(a, b record.Pair) int { return strings.Compare(a.Key, b.Key) })
	noted = slices.CompactFunc(noted, func(a, b record.Pair) bool { return a.Key == b.Key })
	places := make([]*record.Pair, len(noted))
	for i := range noted {
		places[i] = &noted[i]
	}
	err := await.Each(places, func(r *record.Pair) (err error) {
		if r.Value, err = s.pager.Store.Get(ctx, r.Key); err != nil {
			return errs.Store("reading "+r.Key, err)
		}
		return nil
	})
	if err != nil {
		return err
	}
	for _, r := range noted {
		if r.Value != nil {
			s.take(r)
		}
	}
	kept := s.spaces[:s.start]
	for _, space := range s.spaces[s.start:] {
		space.Partial = space.Family && spacename.MemberPrefix(space.Name)+"~" > cut
		// After a restore every member refuses, and the family says so for all.
		if space.MemberOf == "" || space.InTrouble() && (space.Left == 0 || !s.families[space.MemberOf].Rewound) {
			kept = append(kept, space)
		}
	}
	s.spaces = kept
	return nil
}
