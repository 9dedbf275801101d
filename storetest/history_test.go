package storetest

import (
	"context"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/firnid/firn"
)

// historic is a sound store with a history, until its fields are changed.
type historic struct {
	*faulty
	shown   firn.History
	history func(context.Context) (firn.History, error)
	allows  func(required firn.History, old []byte) bool
}

func newHistoric(inject func(*historic)) *historic {
	h := &historic{faulty: newFaulty(func(*faulty) {}), shown: firn.History{Server: "1", Data: "2", Now: time.Now()}}
	h.history = func(ctx context.Context) (firn.History, error) { return h.shown, ctx.Err() }
	h.allows = func(r firn.History, _ []byte) bool { return r.Server == h.shown.Server && r.Data == h.shown.Data }
	h.swap = func(ctx context.Context, key string, old, value []byte) error {
		if required, ok := firn.RequiredHistory(ctx); ok && !h.allows(required, old) {
			return firn.ErrConflict
		}
		return h.sound.CompareAndSwap(ctx, key, old, value)
	}
	inject(h)
	return h
}

func (h *historic) History(ctx context.Context) (firn.History, error) { return h.history(ctx) }

func alsoAllows(loose func(required firn.History, old []byte) bool) func(*historic) {
	return func(h *historic) {
		strict := h.allows
		h.allows = func(r firn.History, old []byte) bool { return strict(r, old) || loose(r, old) }
	}
}

func TestBrokenHistoriesFail(t *testing.T) {
	faults := map[string]map[string]func(*historic){
		"HistoryForm": {
			"no name":          func(h *historic) { h.shown = firn.History{} },
			"long name":        func(h *historic) { h.shown.Data = strings.Repeat("d", maxName+1) },
			"binary name":      func(h *historic) { h.shown.Server = "\xff" },
			"unknown failover": func(h *historic) { h.shown.Failover = 9 },
			"local time":       func(h *historic) { h.shown.Now = time.Now().Add(time.Hour) },
		},
		"HistoryStays": {
			"counts calls": func(h *historic) {
				var calls atomic.Int64
				h.history = func(context.Context) (firn.History, error) {
					return firn.History{Server: fmt.Sprint(calls.Add(1))}, nil
				}
			},
			"follows writes": func(h *historic) {
				h.history = func(ctx context.Context) (firn.History, error) {
					value, err := h.Get(ctx, "a")
					return firn.History{Data: string(value)}, err
				}
			},
			"lists its own record": func(h *historic) {
				h.list = func(context.Context, string) (map[string][]byte, error) {
					return map[string][]byte{"history": {1}}, nil
				}
			},
		},
		"RightHistory": {
			"compares the clock too": func(h *historic) { h.allows = func(r firn.History, _ []byte) bool { return r == h.shown } },
		},
		"WrongHistory": {
			"ignores Server":     alsoAllows(func(r firn.History, _ []byte) bool { return r.Data == "2" }),
			"ignores Data":       alsoAllows(func(r firn.History, _ []byte) bool { return r.Server == "1" }),
			"unguarded inserts":  alsoAllows(func(_ firn.History, old []byte) bool { return old == nil }),
			"unguarded updates":  alsoAllows(func(_ firn.History, old []byte) bool { return old != nil }),
			"empty is any":       alsoAllows(func(r firn.History, _ []byte) bool { return r.Server == "" }),
			"compares as number": alsoAllows(func(r firn.History, _ []byte) bool { return r.Data == "02" }),
			"checks afterwards": func(h *historic) {
				guarded := h.swap
				h.swap = func(ctx context.Context, key string, old, value []byte) error {
					err := guarded(ctx, key, old, value)
					if err != nil {
						_ = h.sound.CompareAndSwap(context.Background(), key, old, value)
					}
					return err
				}
			},
		},
		"HistoryEndedContext": {
			"ignores the context": func(h *historic) {
				h.history = func(context.Context) (firn.History, error) { return h.shown, nil }
			},
		},
	}
	for _, r := range historyRules() {
		t.Run(r.name, func(t *testing.T) {
			if err := r.check(t.Context(), probe{Store: newHistoric(func(*historic) {})}); err != nil {
				t.Errorf("a sound store failed: %v", err)
			}
			if len(faults[r.name]) == 0 {
				t.Error("no broken store tries this rule")
			}
			for fault, inject := range faults[r.name] {
				if r.check(t.Context(), probe{Store: newHistoric(inject)}) == nil {
					t.Errorf("a store with the fault %q passed", fault)
				}
			}
		})
	}
}
