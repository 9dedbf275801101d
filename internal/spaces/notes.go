package spaces

import (
	"context"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/firnid/firn"
)

// notes are the spaces' records that a lookup has read, kept for the opening
// that follows. They travel in a context.
type notes struct {
	reads     sync.Map // from a key to its []byte
	replaying atomic.Bool
}

type notesKey struct{}

// withNotes returns a store that takes and replays notes. It shows the history if
// store does. It has no state, so the results for one store are equal, and the
// library watches one era for all their spaces.
func withNotes(store firn.Store) firn.Store {
	if shows, ok := store.(firn.HistoryStore); ok {
		return notingWithHistory{shows}
	}
	return noting{store}
}

type noting struct{ firn.Store }

// Get answers the opening's first read of each noted key from the notes. To the
// library that is a reply that was slow to arrive: if the record has changed
// since, its swap fails, and it reads again. The era's record is never noted,
// since an old one would look like a restore.
func (s noting) Get(ctx context.Context, key string) ([]byte, error) {
	n, ok := ctx.Value(notesKey{}).(*notes)
	if !ok || !strings.HasPrefix(key, "space/") {
		return s.Store.Get(ctx, key)
	}
	if n.replaying.Load() {
		if value, ok := n.reads.LoadAndDelete(key); ok {
			return value.([]byte), nil
		}
		return s.Store.Get(ctx, key)
	}
	value, err := s.Store.Get(ctx, key)
	if err == nil {
		n.reads.Store(key, value)
	}
	return value, err
}

type notingWithHistory struct{ firn.HistoryStore }

func (s notingWithHistory) Get(ctx context.Context, key string) ([]byte, error) {
	return noting{s.HistoryStore}.Get(ctx, key)
}
