package testkit

import (
	"context"
	"fmt"
	"sync/atomic"

	"github.com/firnid/firn"
	"github.com/firnid/firn/internal/core/record"
)

// Paged makes a store a [firn.PageStore], and counts what its callers get.
type Paged struct {
	firn.Store
	Calls, Bytes atomic.Int64 // of Get, List and Page
}

func (s *Paged) counted(records map[string][]byte, err error) (map[string][]byte, error) {
	s.Calls.Add(1)
	for key, value := range records {
		s.Bytes.Add(int64(len(key) + len(value)))
	}
	return records, err
}

// Get implements [firn.Store].
func (s *Paged) Get(ctx context.Context, key string) ([]byte, error) {
	value, err := s.Store.Get(ctx, key)
	_, err = s.counted(map[string][]byte{key: value}, err)
	return value, err
}

// List implements [firn.Store].
func (s *Paged) List(ctx context.Context, prefix string) (map[string][]byte, error) {
	return s.counted(s.Store.List(ctx, prefix))
}

// Page implements [firn.PageStore].
func (s *Paged) Page(ctx context.Context, prefix, after string, limit int) (map[string][]byte, error) {
	pager, records := record.Pager{Store: s.Store}, map[string][]byte{}
	page, err := pager.Page(ctx, prefix, after, limit)
	for _, r := range page {
		records[r.Key] = r.Value
	}
	return s.counted(records, err)
}

// AddMembers stores n used members of a family, named by its prefix and seven digits.
func AddMembers(ctx context.Context, store firn.Store, prefix string, n int) error {
	if err := firn.Raise(ctx, store, prefix+"0000000", 1); err != nil {
		return err
	}
	value, err := store.Get(ctx, record.SpaceKey(prefix+"0000000"))
	for i := 1; i < n && err == nil; i++ {
		err = store.CompareAndSwap(ctx, record.SpaceKey(fmt.Sprintf("%s%07d", prefix, i)), nil, value)
	}
	return err
}
