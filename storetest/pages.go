package storetest

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/firnid/firn"
)

func pages(ctx context.Context, p probe) error {
	store, ok := p.Store.(firn.PageStore)
	if !ok {
		return nil
	}
	if _, err := store.Page(ctx, "", "", 1); errors.Is(err, errors.ErrUnsupported) {
		return nil
	}
	// In the order of bytes, which no language's collation has.
	keys := []string{"a", "s/B", "s/a", "s/a-", "s/a/b", "s/a0", "s/a:*", "s/a:1", "s/a:10", "s/a:2", "s/a_", "s/b", "s0"}
	if err := p.create(ctx, keys...); err != nil {
		return err
	}
	for _, prefix := range []string{"", "s/", "s/a", "s/a:", "t"} {
		for _, after := range []string{"", "a", "s/a", "s/a:", "s/a:1", "s/a:~", "s0", "z"} {
			rest := slices.DeleteFunc(slices.Clone(keys), func(key string) bool { return key <= after || !strings.HasPrefix(key, prefix) })
			for _, limit := range []int{1, 3, 5000} {
				want := map[string][]byte{}
				for _, key := range rest[:min(limit, len(rest))] {
					want[key] = valueOf(key)
				}
				err := p.eventually(func() error {
					got, err := store.Page(ctx, prefix, after, limit)
					if err == nil && !maps.EqualFunc(got, want, bytes.Equal) {
						err = fmt.Errorf("got %q, want %q", got, want)
					}
					return err
				})
				if err != nil {
					return fmt.Errorf("Page(%q, %q, %d): %w", prefix, after, limit, err)
				}
			}
		}
	}
	return nil
}
