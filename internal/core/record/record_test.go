package record_test

import (
	"bytes"
	"context"
	"errors"
	"testing"

	"github.com/firnid/firn/internal/core/record"
	"github.com/firnid/firn/internal/memstore"
	"github.com/firnid/firn/internal/testkit"
)

// lossy applies writes, and loses the replies to the next few.
type lossy struct {
	record.Store
	lose, writes int
}

func (s *lossy) CompareAndSwap(ctx context.Context, key string, old, new []byte) error {
	err := s.Store.CompareAndSwap(ctx, key, old, new)
	if err != nil {
		return err
	}
	s.writes++
	if s.lose > 0 {
		s.lose--
		return errors.New("the reply was lost")
	}
	return nil
}

func reservation(store record.Store) *record.Reservation {
	return &record.Reservation{Entry: record.Entry{Store: store, Key: "k"}}
}

func reserve(t *testing.T, r *record.Reservation, n uint64) error {
	return r.Reserve(t.Context(), func(stored record.Record, _ bool) (record.Record, error) {
		stored.Mark += n
		return stored, nil
	})
}

func wantMark(t *testing.T, store record.Store, want uint64) {
	t.Helper()
	e := record.Entry{Store: store, Key: "k"}
	testkit.Check(t, e.Load(t.Context()))
	if e.Seen.Mark != want {
		t.Errorf("the mark is %d, want %d", e.Seen.Mark, want)
	}
}

func TestStoredBytesNeverRepeat(t *testing.T) {
	write := func() []byte {
		e := record.Entry{Store: memstore.New(), Key: "k"}
		testkit.Check(t, e.Update(t.Context(), func(record.Record) (record.Record, error) { return record.Record{Mark: 5}, nil }))
		return testkit.Must(e.Store.Get(t.Context(), "k"))
	}
	if first := write(); bytes.Equal(first, write()) {
		t.Errorf("%s was stored twice", first)
	}
}

func TestALostReplyIsNoAcknowledgement(t *testing.T) {
	store := &lossy{Store: memstore.New(), lose: 1}
	r := reservation(store)
	if reserve(t, r, 10) == nil || r.Acked.Mark != 0 {
		t.Fatalf("a lost reply gave the positions up to %d", r.Acked.Mark)
	}
	testkit.Check(t, reserve(t, r, 0))
	if r.Base != 0 || r.Acked.Mark != 10 || store.writes != 2 {
		t.Errorf("after %d writes it owns [%d, %d), want [0, 10) after 2", store.writes, r.Base, r.Acked.Mark)
	}
}

func TestACreationWithALostReplyIsWrittenAgain(t *testing.T) {
	store := &lossy{Store: memstore.New(), lose: 1}
	e := record.Entry{Store: store, Key: "space/c"}
	testkit.Check(t, e.EnsureSpace(t.Context(), record.NewCounter(record.Counter{Start: 1, Increment: 1, Max: 9}, record.Stamp{}, "", "c"), record.Record.CheckCounter))
	if store.writes != 2 {
		t.Errorf("it wrote %d times, want 2", store.writes)
	}
}

func TestOnlyTheTailOfTheLatestSeriesIsGivenBack(t *testing.T) {
	store := memstore.New()
	a, b := reservation(store), reservation(store)
	testkit.Check(t, errors.Join(reserve(t, a, 10), reserve(t, b, 10), reserve(t, a, 10), reserve(t, a, 10)))
	testkit.Check(t, b.GiveBack(t.Context(), 15, false))
	wantMark(t, store, 40)
	testkit.Check(t, a.GiveBack(t.Context(), 25, false))
	wantMark(t, store, 25)
	testkit.Check(t, a.GiveBack(t.Context(), 5, false))
	wantMark(t, store, 20)
}

func FuzzDecode(f *testing.F) {
	f.Add([]byte(`{"v":1,"nonce":"a","mark":"3","counter":{"start":"1","increment":"1","max":"9"}}`))
	f.Add([]byte(`{"v":1,"nonce":"a","mark":"3","since":"2"}`))
	f.Fuzz(func(t *testing.T, raw []byte) {
		r, err := record.Decode("k", raw)
		if err == nil && r.CheckSpace("k") == nil && r.Counter.Exists() && r.Mark > 0 {
			if last := r.Counter.At(r.Mark - 1); last < r.Counter.Start || last > r.Counter.Max {
				t.Errorf("%s has issued %d", raw, last)
			}
		}
	})
}
