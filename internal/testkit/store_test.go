package testkit_test

import (
	"errors"
	"testing"

	"github.com/firnid/firn"
	"github.com/firnid/firn/firntest"
	"github.com/firnid/firn/internal/testkit"
	"github.com/firnid/firn/storetest"
)

func TestConformance(t *testing.T) {
	storetest.Run(t, func(*testing.T) firn.Store { return testkit.Wrap(firntest.NewStore()) })
}

func TestOnlyTheNamedMethodsFail(t *testing.T) {
	for ops := range testkit.All + 1 {
		failing, hooked := testkit.Wrap(firntest.NewStore()), testkit.Wrap(firntest.NewStore())
		failing.Fail(ops)
		hooked.Before(ops, func(testkit.Call) error { return testkit.ErrDown })
		for _, store := range []*testkit.Store{failing, hooked} {
			_, get := store.Get(t.Context(), "a")
			_, list := store.List(t.Context(), "")
			swap := store.CompareAndSwap(t.Context(), "a", nil, []byte("v"))
			for op, err := range map[testkit.Op]error{testkit.Get: get, testkit.List: list, testkit.Swap: swap} {
				if errors.Is(err, testkit.ErrDown) != (ops&op != 0) {
					t.Errorf("with %03b failing, %03b gave %v", ops, op, err)
				}
			}
			stored := testkit.Must(store.Inner.Get(t.Context(), "a"))
			if (stored == nil) != (swap != nil) || store.Reads.Load() != 2 || store.Writes.Load() != 1 {
				t.Errorf("with %03b failing: %q stored, %d reads, %d writes", ops, stored, store.Reads.Load(), store.Writes.Load())
			}
		}
	}
}
