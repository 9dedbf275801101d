package spaces_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/firnid/firn"
	"github.com/firnid/firn/firntest"
	"github.com/firnid/firn/internal/core/record"
	"github.com/firnid/firn/internal/spaces"
	"github.com/firnid/firn/internal/testkit"
)

func TestListReadsCountersAtOnce(t *testing.T) {
	const counters = 10_000
	store := firntest.NewStore()
	for i := range counters {
		if err := spaces.CreateCounter(t.Context(), store, fmt.Sprint("c", i), firn.CounterSpec{}); err != nil {
			t.Fatal(err)
		}
	}
	counted := testkit.Wrap(store)
	if found, err := spaces.List(t.Context(), counted); err != nil || len(found) != counters || counted.Reads.Load() != 2 {
		t.Errorf("got %d spaces from %d reads and %v, want %d from 2, one of them for the era", len(found), counted.Reads.Load(), err, counters)
	}
}

func TestACancelledListBlamesNoSpace(t *testing.T) {
	store := testkit.Wrap(firntest.NewStore())
	testkit.Check(t, spaces.CreateSnowflake(t.Context(), store, "orders", firn.SnowflakeSpec{}))
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	store.Before(testkit.List, func(call testkit.Call) error {
		if call.Key == record.SlotPrefix("orders") {
			cancel()
		}
		return ctx.Err()
	})
	if found, err := spaces.List(ctx, store); !errors.Is(err, context.Canceled) {
		t.Errorf("got %d spaces and %v", len(found), err)
	}
}

func TestLookupListsNoSlots(t *testing.T) {
	counted := testkit.Wrap(firntest.NewStore())
	if err := spaces.CreateSnowflake(t.Context(), counted.Inner, "orders", firn.SnowflakeSpec{}); err != nil {
		t.Fatal(err)
	}
	if _, err := spaces.Lookup(t.Context(), counted, "orders"); err != nil || counted.Reads.Load() != 1 {
		t.Errorf("got %v after %d reads, want one", err, counted.Reads.Load())
	}
}

func TestPresetNameThatIsACounter(t *testing.T) {
	store := firntest.NewStore()
	if err := firn.CreateCounter(t.Context(), store, "js53", firn.CounterSpec{}); err != nil {
		t.Fatal(err)
	}
	if _, err := spaces.Open(t.Context(), store, "js53", firn.Options{}); err == nil || !strings.Contains(err.Error(), "was created as a counter") {
		t.Errorf("got %v, want a refusal", err)
	}
}
