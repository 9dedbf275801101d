package record

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/firnid/firn/internal/core/errs"
	"github.com/firnid/firn/internal/core/spacename"
)

// CheckSpace returns an error unless r, stored at key, defines a space that is in use.
func (r Record) CheckSpace(key string) error {
	switch {
	case !r.Exists():
		return fmt.Errorf("it %w in this store: check the name and the store, or create it", errs.ErrNotFound)
	case (r.Layout == "") != r.Counter.Exists():
		return errs.Damaged(key, "it defines no space")
	case r.Counter.Exists() && (r.Counter.Check() != nil || max(r.Mark, r.Margin.Reach) > r.Counter.Size()):
		return errs.Damaged(key, "its counter is impossible")
	case r.Retired:
		return r.sealed()
	}
	return nil
}

// CheckCounter returns an error unless the space that r defines is a counter.
func (r Record) CheckCounter() error {
	if !r.Counter.Exists() {
		return errs.Like(errs.ErrMismatch, "it is a snowflake, not a counter: open it as one or use another name")
	}
	return nil
}

// ReadSpace returns the record of an existing space.
func ReadSpace(ctx context.Context, store Store, name string) (Snapshot, error) {
	e := Entry{Store: store, Key: SpaceKey(name)}
	if err := Retry(ctx, func() error { return e.Load(ctx) }); err != nil {
		return Snapshot{}, err
	}
	return e.Seen, e.Seen.CheckSpace(e.Key)
}

// Found is what [FindSpace] found under a name.
type Found struct {
	// For a family's member that was never used, Snapshot is the record that it
	// would start with, which does not exist, and Family is the family's name.
	// The same goes for a dated space's period.
	Snapshot
	Family string
}

// A Memo carries a result of [FindSpace] to the next call, so that a space can
// be judged and then opened with one lookup. It is not safe for concurrent use.
type Memo struct {
	name  string
	found Found
}

type memoKey struct{}

// In returns a context in which FindSpace uses the memo.
func (m *Memo) In(ctx context.Context) context.Context { return context.WithValue(ctx, memoKey{}, m) }

// FindSpace returns a space's record, or else goes by the nearest family.
func FindSpace(ctx context.Context, store Store, name string) (Found, error) {
	memo, _ := ctx.Value(memoKey{}).(*Memo)
	if memo != nil && memo.name == name {
		memo.name = ""
		return memo.found, nil
	}
	found, err := findSpace(ctx, store, name)
	if memo != nil && err == nil {
		memo.name, memo.found = name, found
	}
	return found, err
}

func findSpace(ctx context.Context, store Store, name string) (Found, error) {
	space, missing := ReadSpace(ctx, store, name)
	if !errors.Is(missing, errs.ErrNotFound) || spacename.IsFamily(name) {
		return Found{Snapshot: space}, missing
	}
	if strings.Contains(name, "/") {
		return findPeriod(ctx, store, name)
	}
	for _, familyName := range spacename.Families(name) {
		family, err := ReadSpace(ctx, store, familyName)
		if !errors.Is(err, errs.ErrNotFound) {
			return Found{Snapshot{Record: NewCounter(family.Counter, family.Stamp, family.Counter.Key, name)}, familyName}, cmp.Or(err, family.CheckCounter())
		}
	}
	return Found{}, missing
}

// EnsureSpace stores fresh at e unless a space is there. Whichever of the two
// it is must pass check, and is then e.Seen.
func (e *Entry) EnsureSpace(ctx context.Context, fresh Record, check func(Record) error) error {
	errExists := errors.New("exists")
	fresh.Owner = Owner{}
	err := Retry(ctx, func() error {
		return e.Update(ctx, func(stored Record) (Record, error) {
			if !stored.Exists() {
				fresh.Owner = cmp.Or(fresh.Owner, newOwner())
				return fresh, check(fresh)
			}
			if err := stored.CheckSpace(e.Key); err != nil {
				return stored, err
			}
			// Our own record is there without an acknowledgement: write it again.
			ours := fresh.Owner.Token != "" && stored.Owner == fresh.Owner
			if err := check(stored); err != nil || ours {
				return stored, err
			}
			return stored, errExists
		})
	})
	if errors.Is(err, errExists) {
		e.Known, err = true, nil
	}
	return err
}
