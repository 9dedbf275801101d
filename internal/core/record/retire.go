package record

import (
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/firnid/firn/internal/await"
	"github.com/firnid/firn/internal/core/errs"
	"github.com/firnid/firn/internal/core/spacename"
)

// SetRetired retires a space or brings it back, with its slots or, for a family,
// its members. Marks stay, so that the name never starts again.
func SetRetired(ctx context.Context, store Store, name string, retired bool) error {
	// fresh stands in for an absent record: a family's member that was never used.
	set := func(key string, fresh Record, applies func(Record) bool) error {
		errSkip := errors.New("nothing to change")
		e := Entry{Store: store, Key: key, Unsealed: true}
		err := Retry(ctx, func() error {
			return e.Update(ctx, func(r Record) (Record, error) {
				if !r.Exists() {
					r = fresh
				}
				switch {
				case r.Moved:
					return r, r.sealed()
				case r == Record{} || !applies(r):
					return r, errSkip
				}
				r.Retired = retired
				return r, nil
			})
		})
		if errors.Is(err, errSkip) {
			return nil
		}
		return err
	}
	always := func(Record) bool { return true }

	found, err := FindSpace(ctx, store, name)
	if err != nil && (!errors.Is(err, errs.ErrRetired) || !found.Exists()) {
		return err
	}
	if err := set(SpaceKey(name), found.Record, always); err != nil {
		return err
	}
	prefix, applies := SlotPrefix(name), func(string, Record) bool { return true }
	if spacename.IsFamily(name) {
		prefix = SpaceKey(spacename.MemberPrefix(name))
	}
	stored, err := List(ctx, store, prefix)
	if err != nil {
		return err
	}
	if spacename.IsFamily(name) {
		applies = func(key string, r Record) bool {
			return isMember(key[len(SpacePrefix):], r.Counter, name, found.Counter, stored)
		}
	}
	return await.Each(slices.Sorted(maps.Keys(stored)), func(key string) error {
		return set(key, Record{}, func(r Record) bool { return applies(key, r) })
	})
}

// isMember reports whether a counter has its definition from a family: it is
// the same, and no nearer family is among the stored records.
func isMember(name string, def Counter, family string, familyDef Counter, stored map[string][]byte) bool {
	def.Key, familyDef.Key = "", ""
	families := spacename.Families(name)
	nearest := slices.IndexFunc(families, func(f string) bool { return stored[SpaceKey(f)] != nil })
	return def == familyDef && !spacename.IsFamily(name) && nearest >= 0 && families[nearest] == family
}
