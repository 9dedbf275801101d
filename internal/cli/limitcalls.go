package cli

import (
	"context"
	"time"

	"github.com/firnid/firn"
	"github.com/firnid/firn/internal/core/record"
)

// limitCalls gives each call of a store a time limit, for a job whose length
// grows with the number of records. It shows the history if store does.
func limitCalls(store firn.Store, limit time.Duration) firn.Store {
	limited := limitedStore{store, limit}
	if shows, ok := store.(firn.HistoryStore); ok {
		return limitedHistoryStore{limited, shows}
	}
	return limited
}

type limitedStore struct {
	store firn.Store
	limit time.Duration
}

func (s limitedStore) Get(ctx context.Context, key string) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, s.limit)
	defer cancel()
	return s.store.Get(ctx, key)
}

func (s limitedStore) List(ctx context.Context, prefix string) (map[string][]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, s.limit)
	defer cancel()
	return s.store.List(ctx, prefix)
}

func (s limitedStore) Page(ctx context.Context, prefix, after string, limit int) (map[string][]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, s.limit)
	defer cancel()
	return record.PageOf(ctx, s.store, prefix, after, limit)
}

func (s limitedStore) CompareAndSwap(ctx context.Context, key string, old, value []byte) error {
	ctx, cancel := context.WithTimeout(ctx, s.limit)
	defer cancel()
	return s.store.CompareAndSwap(ctx, key, old, value)
}

type limitedHistoryStore struct {
	limitedStore
	shows firn.HistoryStore
}

func (s limitedHistoryStore) History(ctx context.Context) (firn.History, error) {
	ctx, cancel := context.WithTimeout(ctx, s.limit)
	defer cancel()
	return s.shows.History(ctx)
}
