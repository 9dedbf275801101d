package spaces

import (
	"context"
	"errors"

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
