package record

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/firnid/firn/internal/await"
	"github.com/firnid/firn/internal/core/errs"
	"github.com/firnid/firn/internal/core/spacename"
)

// SetRetired retires a space or brings it back, with its slots, its periods or,
// for a family, its members. Marks stay, so that the name never starts again.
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
	prefix, periods, isFamily := SlotPrefix(name), SpaceKey(PeriodName(name, "")), spacename.IsFamily(name)
	if isFamily {
		prefix, periods = SpaceKey(spacename.MemberPrefix(name)), PeriodPrefix+spacename.MemberPrefix(name)
	}
	nested := map[string]bool{} // the families under this one, which sort before their members
	setAll := func(page []Pair) error {
		var keys []string
		for _, r := range page {
			switch space := strings.TrimPrefix(r.Key, SpacePrefix); {
			case isFamily && spacename.IsFamily(space):
				nested[space] = space != name
			case !slices.ContainsFunc(spacename.Families(space), func(family string) bool { return nested[family] }):
				keys = append(keys, r.Key)
			}
		}
		return await.Each(keys, func(key string) error {
			return set(key, Record{}, func(r Record) bool { return !isFamily || r.Counter.SameAs(found.Counter) })
		})
	}
	if err := EachPage(ctx, store, prefix, setAll); err != nil || !found.Counter.Dated() {
		return err
	}
	return EachPage(ctx, store, periods, setAll)
}
