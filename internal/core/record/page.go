package record

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/firnid/firn/internal/core/errs"
)

// PageOf is firn.PageStore's method on any store: one without it gives
// [errors.ErrUnsupported]. Wrappers pass pages on with it.
func PageOf(ctx context.Context, store Store, prefix, after string, limit int) (map[string][]byte, error) {
	if paged, ok := store.(interface {
		Page(ctx context.Context, prefix, after string, limit int) (map[string][]byte, error)
	}); ok {
		return paged.Page(ctx, prefix, after, limit)
	}
	return nil, errors.ErrUnsupported
}

// A Pair is a key and its stored bytes.
type Pair struct {
	Key   string
	Value []byte
}

// A Pager reads a store in the order of its keys. Where the store has no pages,
// it lists a prefix once and pages through that. So it serves one reading, and is
// not safe for concurrent use.
type Pager struct {
	Store Store

	listed map[string][]Pair // by prefix
}

// Page returns the first limit records whose keys start with prefix and sort after after.
func (p *Pager) Page(ctx context.Context, prefix, after string, limit int) ([]Pair, error) {
	all, ok := p.listed[prefix]
	if !ok {
		values, err := PageOf(ctx, p.Store, prefix, after, limit)
		if err == nil {
			return sorted(values), nil
		} else if !errors.Is(err, errors.ErrUnsupported) {
			return nil, errs.Store("listing "+prefix, err)
		}
		if values, err = List(ctx, p.Store, prefix); err != nil {
			return nil, err
		}
		if all = sorted(values); p.listed == nil {
			p.listed = map[string][]Pair{}
		}
		p.listed[prefix] = all
	}
	first, _ := slices.BinarySearchFunc(all, after+"\x00", func(r Pair, key string) int { return strings.Compare(r.Key, key) })
	return all[first:][:min(limit, len(all)-first)], nil
}

// EachPage calls do with all the records under prefix, a page at a time. It meets
// every key that was stored before it began.
func EachPage(ctx context.Context, store Store, prefix string, do func([]Pair) error) error {
	const size = 2000
	p := Pager{Store: store}
	for after := ""; ; {
		var page []Pair
		err := Retry(ctx, func() (err error) {
			page, err = p.Page(ctx, prefix, after, size)
			return err
		})
		if err != nil {
			return err
		}
		if err := do(page); err != nil || len(page) < size {
			return err
		}
		after = page[size-1].Key
	}
}

func sorted(values map[string][]byte) []Pair {
	pairs := make([]Pair, 0, len(values))
	for _, key := range slices.Sorted(maps.Keys(values)) {
		pairs = append(pairs, Pair{key, values[key]})
	}
	return pairs
}
