package record

import (
	"context"
	"errors"
	"strings"

	"github.com/firnid/firn/internal/core/errs"
	"github.com/firnid/firn/internal/core/spacename"
)

// A note is an empty record that says: the space of this name is worth a look,
// though it may lie among a million members of a family. Only listings read notes,
// and they go by the space's own record, so no ID rests on one.
const (
	// OwnNotes starts the keys of the notes on spaces with a definition of their own.
	OwnNotes = "note/own/"
	// TroubleNotes starts the keys of those on counters that were used up or rewound.
	TroubleNotes = "note/trouble/"
)

// NoteOwn notes a space that was created by name, unless no family could hide it
// or it is just what its family would have made.
func NoteOwn(ctx context.Context, store Store, name string, def Counter) error {
	for _, familyName := range spacename.Above(name) {
		family, err := ReadSpace(ctx, store, familyName)
		if errors.Is(err, errs.ErrNotFound) {
			continue
		}
		if err == nil && !spacename.IsFamily(name) && def.SameAs(family.Counter) {
			return nil
		}
		break
	}
	return Retry(ctx, func() error { return note(ctx, store, OwnNotes, name) })
}

// noteTrouble notes a counter that a write has just used up or found rewound.
func noteTrouble(ctx context.Context, store Store, key string, before, after Record) {
	if name, ok := strings.CutPrefix(key, SpacePrefix); ok && after.stuck() && !before.stuck() {
		_ = note(ctx, store, TroubleNotes, name) // The write stands, and its caller must hear so.
	}
}

func (r Record) stuck() bool {
	return r.Counter.Increment > 0 && (r.Rewound || r.Mark == r.Counter.Size())
}

func note(ctx context.Context, store Store, kind, name string) error {
	if len(spacename.Above(name)) == 0 {
		return nil
	}
	e := Entry{Store: store, Key: kind + name}
	if err := e.Swap(ctx, Record{}); !errors.Is(err, errs.ErrConflict) {
		return err
	}
	return nil
}
