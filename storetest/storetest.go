// Package storetest checks that an implementation of [firn.Store] keeps the
// rules of that interface:
//
//	func TestStore(t *testing.T) {
//		storetest.Run(t, func(t *testing.T) firn.Store { return newEmptyStore(t) })
//	}
//
// A store that implements [firn.HistoryStore] or [firn.PageStore] is held to those rules too.
//
// The package cannot tell whether an acknowledged write would survive a power
// cut, or whether the history changes in a failover or a restore.
package storetest

import (
	"context"
	"testing"
	"time"

	"github.com/firnid/firn"
)

// ruleTimeout bounds the check of one rule, so that a store that hangs fails by name.
const ruleTimeout = 2 * time.Minute

// Run checks each rule in a subtest, and names the rule if it is broken. It
// calls open once for each, one after another, for a store with no records.
// Open can release what it takes with t.Cleanup.
//
// Reads may lag: one that gives the wrong answer is repeated for five seconds.
func Run(t *testing.T, open func(t *testing.T) firn.Store) {
	t.Helper()
	for i, r := range append(rules(), historyRules()...) {
		t.Run(r.name, func(t *testing.T) {
			store := open(t)
			if _, ok := store.(firn.HistoryStore); !ok && i >= len(rules()) {
				return
			}
			ctx, cancel := context.WithTimeout(t.Context(), ruleTimeout)
			defer cancel()
			if err := r.check(ctx, probe{Store: store, lag: 5 * time.Second}); err != nil {
				t.Errorf("broken rule: %s\n%v", r.text, err)
			}
		})
	}
}
