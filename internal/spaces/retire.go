package spaces

import (
	"context"
	"errors"
	"fmt"

	"github.com/firnid/firn"
	"github.com/firnid/firn/internal/core/spacename"
)

// Retire is [firn.Retire], but also works on a preset's space before its first use.
func Retire(ctx context.Context, store firn.Store, name string) error {
	if err := firn.Retire(ctx, store, name); !errors.Is(err, firn.ErrNotFound) {
		return err
	}
	if err := Prepare(ctx, store, name); err != nil {
		return err
	}
	return firn.Retire(ctx, store, name)
}

// Unretire is [firn.Unretire], for the names that [Lookup] knows.
func Unretire(ctx context.Context, store firn.Store, name string) error {
	err := firn.Unretire(ctx, store, name)
	if errors.Is(err, firn.ErrNotFound) {
		_, err = Unstored(name)
	} else if errors.Is(err, firn.ErrRetired) {
		err = explainRetired(name, err)
	}
	return err
}

// explainRetired adds that it may take a family's name to bring a member back.
func explainRetired(name string, err error) error {
	if families := spacename.Families(name); len(families) > 0 && !spacename.IsFamily(name) {
		return fmt.Errorf(`%w; if its family was retired, name that, as in "firn retire --undo '%s'"`, err, families[0])
	}
	return err
}
