package service

import (
	"errors"
	"fmt"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/firnid/firn"
	"github.com/firnid/firn/firntest"
	"github.com/firnid/firn/internal/testkit"
)

func largeStore(t *testing.T) *testkit.Paged {
	t.Helper()
	store := &testkit.Paged{Store: firntest.NewStore()}
	testkit.Check(t, errors.Join(firn.CreateCounter(t.Context(), store, "order:*", firn.CounterSpec{}), testkit.AddMembers(t.Context(), store, "order:", 10_000)))
	store.Bytes.Store(0)
	return store
}

func TestMistypedNamesInLargeStore(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, store := t.Context(), largeStore(t)
		d := newDirectory(store)
		mistype := func() {
			for i := range 3 * wastedReads {
				if _, err := d.find(ctx, fmt.Sprint([]string{"typo", "ordre:", "order"}[i%3], i)); !errors.Is(err, firn.ErrNotFound) {
					t.Fatalf("got %v", err)
				}
			}
		}
		mistype()
		if store.Bytes.Load() > 500_000 {
			t.Errorf("they cost %d bytes", store.Bytes.Load())
		}
		testkit.Check(t, firn.CreateCounter(ctx, store, "orders", firn.CounterSpec{}))
		time.Sleep(time.Second + time.Millisecond)
		mistype()
		for _, name := range []string{"orders", "order:0009999", "order:new"} {
			testkit.Must(d.find(ctx, name))
		}
		time.Sleep(time.Minute)
	})
}

func TestLimitedTokenInLargeFamily(t *testing.T) {
	ctx, s := t.Context(), &Service{directory: newDirectory(largeStore(t))}
	access := &Access{patterns: []string{"order:0009000", "order:000800*", "order:000", "other*"}}
	var want, paged, listed []string
	for i := range 10 {
		want = append(want, fmt.Sprint("order:000800", i))
	}
	want = append(want, "order:0009000")
	for after, more := "", true; more; more = after != "" {
		page, next, err := s.Members(ctx, access, "order:", after, 4)
		if err != nil || len(page) > 4 || next != "" && !access.Allows(next) {
			t.Fatalf("got %d spaces, then %q: %v", len(page), next, err)
		}
		for _, space := range page {
			paged = append(paged, space.Name)
		}
		after = next
	}
	for _, space := range testkit.Must(s.List(ctx, access)) {
		listed = append(listed, space.Name)
	}
	if !slices.Equal(paged, want) || !slices.Equal(listed, want) {
		t.Errorf("the pages have %v, and the list %v", paged, listed)
	}
}
