package storetest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/firnid/firn"
)

const (
	maxName = 200

	// maxSkew is loose enough for a test's server, and still shows a wrong unit or time zone.
	maxSkew = 10 * time.Minute
)

// historyRules are for a [firn.HistoryStore] only.
func historyRules() []rule {
	return []rule{
		{"HistoryForm", "Server and Data are up to 200 bytes of printable ASCII and not both empty, and Now is zero or the time", historyForm},
		{"HistoryStays", "Server and Data stay the same between calls and through writes, and List shows nothing of them", historyStays},
		{"RightHistory", "a swap that requires the store's own history works like any other", rightHistory},
		{"WrongHistory", "a swap that requires another Server or Data fails with ErrConflict, and writes nothing", wrongHistory},
		{"HistoryEndedContext", "History fails with the context's error if that has ended", historyEndedContext},
	}
}

// SameHistory checks that two clients of one store name the same history, so that
// each may require the other's. [Run] cannot, as it has one client of each store.
func SameHistory(t *testing.T, one, other firn.HistoryStore) {
	t.Helper()
	first, err := one.History(t.Context())
	if err == nil {
		err = probe{Store: other}.stillHas(t.Context(), first)
	}
	if err != nil {
		t.Errorf("broken rule: Server and Data are the same for every client\n%v", err)
	}
}

func (p probe) history(ctx context.Context) (firn.History, error) {
	store, ok := p.Store.(firn.HistoryStore)
	if !ok {
		return firn.History{}, errors.New("the store has no History method")
	}
	h, err := store.History(ctx)
	if err != nil {
		return h, fmt.Errorf("History: %w", err)
	}
	return h, nil
}

// stillHas expects History to give the name that want has.
func (p probe) stillHas(ctx context.Context, want firn.History) error {
	got, err := p.history(ctx)
	if err == nil && (got.Server != want.Server || got.Data != want.Data) {
		return fmt.Errorf("History has Server %q and Data %q, and had %q and %q", got.Server, got.Data, want.Server, want.Data)
	}
	return err
}

func historyForm(ctx context.Context, p probe) error {
	h, err := p.history(ctx)
	switch {
	case err != nil:
		return err
	case h.Server+h.Data == "", max(len(h.Server), len(h.Data)) > maxName,
		strings.ContainsFunc(h.Server+h.Data, func(r rune) bool { return r < ' ' || r > '~' }):
		return fmt.Errorf("History has Server %q and Data %q", h.Server, h.Data)
	case h.Failover > firn.LosslessFailover:
		return fmt.Errorf("History has Failover %d, which is none of firn's constants", h.Failover)
	case !h.Now.IsZero() && time.Since(h.Now).Abs() > maxSkew:
		return fmt.Errorf("History has Now %v at %v", h.Now.UTC(), time.Now().UTC())
	}
	return nil
}

func historyStays(ctx context.Context, p probe) error {
	h, err := p.history(ctx)
	if err != nil {
		return err
	}
	return cmp.Or(
		// Calls at once may use several connections.
		cmp.Or(race(func(int) error { return p.stillHas(ctx, h) })...),
		p.lists(ctx, ""),
		p.create(ctx, "a"),
		p.stillHas(ctx, h),
		p.swap(ctx, "a", valueOf("a"), []byte("next")),
		p.stillHas(ctx, h),
	)
}

func rightHistory(ctx context.Context, p probe) error {
	h, err := p.history(ctx)
	if err != nil {
		return err
	}
	ctx = firn.WithHistory(ctx, firn.History{Server: h.Server, Data: h.Data})
	return cmp.Or(exactValues(ctx, p), swapStale(ctx, p), p.conflict(ctx, "a", nil), p.conflict(ctx, "c", []byte("one")), oneWinner(ctx, p))
}

func wrongHistory(ctx context.Context, p probe) error {
	h, err := p.history(ctx)
	if err := cmp.Or(err, p.create(ctx, "present")); err != nil {
		return err
	}
	var others []firn.History
	for _, server := range unlike(h.Server) {
		others = append(others, firn.History{Server: server, Data: h.Data})
	}
	for _, data := range unlike(h.Data) {
		others = append(others, firn.History{Server: h.Server, Data: data})
	}
	for _, other := range others {
		required := firn.WithHistory(ctx, other)
		err := cmp.Or(
			p.conflict(required, "absent", nil),
			p.conflict(required, "present", valueOf("present")),
			p.lists(ctx, "", "present"),
		)
		if err != nil {
			return fmt.Errorf("requiring Server %q and Data %q of %q and %q: %w", other.Server, other.Data, h.Server, h.Data, err)
		}
	}
	return nil
}

// unlike returns names that a loose comparison would take for name.
func unlike(name string) []string {
	if name == "" {
		return []string{"0", " "}
	}
	return []string{"", name[:len(name)-1], name + " ", "0" + name}
}

func historyEndedContext(ctx context.Context, p probe) error {
	ended, cancel := context.WithCancel(ctx)
	cancel()
	if _, err := p.history(ended); !errors.Is(err, context.Canceled) {
		return fmt.Errorf("History returned %q, want %q", fmt.Sprint(err), context.Canceled.Error())
	}
	return nil
}
