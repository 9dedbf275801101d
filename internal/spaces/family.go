package spaces

import (
	"context"
	"errors"
	"slices"

	"github.com/firnid/firn"
	"github.com/firnid/firn/internal/core/spacename"
)

// FamilyOf returns the name of the nearest family that stands for a space, or "".
func FamilyOf(ctx context.Context, store firn.Store, space firn.Space) (string, error) {
	if space.MemberOf != "" || space.Kind() != firn.KindCounter {
		return space.MemberOf, nil
	}
	// A member that has been used has a record of its own, which names no family.
	for _, family := range spacename.Families(space.Name) {
		if _, err := firn.Lookup(ctx, store, family); !errors.Is(err, firn.ErrNotFound) {
			return family, err
		}
	}
	return "", nil
}

// WithoutMembers drops the counters that a family in the sorted list stands for,
// so that one for each day or tenant does not crowd out the rest. A family sorts
// before its members.
func WithoutMembers(sorted []firn.Space) (kept []firn.Space) {
	families := map[string]bool{}
	isListed := func(family string) bool { return families[family] }
	for _, space := range sorted {
		if space.Kind() == firn.KindFamily {
			families[space.Name] = true
		}
		if space.Kind() != firn.KindCounter || !slices.ContainsFunc(spacename.Families(space.Name), isListed) {
			kept = append(kept, space)
		}
	}
	return kept
}
