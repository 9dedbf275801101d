package cli

import (
	"bytes"
	"errors"
	"log/slog"
	"testing"
	"testing/synctest"
	"time"

	"github.com/firnid/firn"
	"github.com/firnid/firn/firntest"
	"github.com/firnid/firn/internal/anystore"
	"github.com/firnid/firn/internal/testkit"
	"github.com/firnid/firn/storeurl"
)

// backUp returns a function that puts a counter's record back as it is now.
func backUp(t *testing.T, store firn.Store, name string) (restore func()) {
	key := "space/" + name
	backup, err := store.Get(t.Context(), key)
	testkit.Check(t, err)
	return func() {
		for err = firn.ErrConflict; errors.Is(err, firn.ErrConflict); {
			var current []byte
			current, err = store.Get(t.Context(), key)
			testkit.Check(t, err)
			err = store.CompareAndSwap(t.Context(), key, current, backup)
		}
		testkit.Check(t, err)
	}
}

// backUp also opens the store, which the caller closes.
func (s storeFile) backUp(t *testing.T, name string) (storeurl.Store, func()) {
	store, err := anystore.OpenExisting(t.Context(), string(s))
	testkit.Check(t, err)
	return store, backUp(t, store, name)
}

func TestCounterAtOnce(t *testing.T) {
	const processes, each = 20, 5000
	store := newStoreFile(t)
	run(t, store.command(t, "create", "plain", "--counter"))
	run(t, store.command(t, "create", "ordered", "--counter", "--ordered"))
	run(t, store.command(t, "create", "shuffled", "--counter", "--shuffled", "--max", "99999999"))
	run(t, store.command(t, "create", "day:*", "--counter"))
	for _, space := range []string{"plain", "ordered", "shuffled", "day:1"} {
		all := drawAtOnce(t, store, space, processes, each)
		if last := all[len(all)-1]; space == "ordered" && last != processes*each {
			t.Errorf("the ordered counter has gaps: it reached %d", last)
		}
	}
}

func TestOrderedRunWritesLittle(t *testing.T) {
	t.Parallel()
	for count, want := range map[int64]int64{0: 0, 1: 1, firstBlock: 1, firstBlock + 1: 2, 1_000_000: 5} {
		store := testkit.Wrap(firntest.NewStore())
		testkit.Check(t, firn.CreateCounter(t.Context(), store.Inner, "c", firn.CounterSpec{Start: 2, Increment: 3, Ordered: true}))
		counter, err := firn.OpenCounter(t.Context(), store, "c", firn.CounterOptions{})
		testkit.Check(t, err)
		var out bytes.Buffer
		testkit.Check(t, (&app{timeout: time.Minute}).stream(t.Context(), &out, counter, draw{count: count}))
		writes := store.Writes.Load()
		testkit.Check(t, counter.Close())
		ids := rising(t, out.Bytes())
		if writes != want || int64(len(ids)) != count || count > 0 && ids[count-1] != firn.ID(3*count-1) {
			t.Errorf("-n %d gave %d numbers in %d writes, want %d writes and no gap", count, len(ids), writes, want)
		}
	}
}

func TestRewindAfterTheLastDraw(t *testing.T) {
	// One more number leaves the rewind for Close to find. Eighty start a refill, which finds it first.
	for _, more := range []int{1, 80} {
		synctest.Test(t, func(t *testing.T) {
			a, store := &app{log: slog.New(slog.DiscardHandler)}, firntest.NewStore()
			testkit.Check(t, firn.CreateCounter(t.Context(), store, "c", firn.CounterSpec{}))
			restore := backUp(t, store, "c")
			counter, err := firn.OpenCounter(t.Context(), store, "c", firn.CounterOptions{Logger: a.log})
			testkit.Check(t, err)
			synctest.Wait()
			restore()
			testkit.Check(t, counter.Fill(t.Context(), make([]firn.ID, more)))
			synctest.Wait()
			if err := a.closeSource(counter); !errors.Is(err, firn.ErrRewound) {
				t.Errorf("after %d numbers: got %v, want ErrRewound", more, err)
			}
		})
	}
}
