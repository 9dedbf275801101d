package sqlstore_test

import (
	"errors"
	"fmt"
	"sync"
	"testing"
	"testing/synctest"

	"github.com/firnid/firn"
	"github.com/firnid/firn/internal/testkit"
	"github.com/firnid/firn/sqlstore"
)

// Four writes wait behind a first, and so share a transaction: BEGIN, their four
// statements and COMMIT. Whichever of those fails, only what another connection
// can see is acknowledged, and each key has one winner.
func TestSharedTransactionFails(t *testing.T) {
	for failAt := range 7 {
		synctest.Test(t, func(t *testing.T) {
			path := tempFile(t) + "?_journal_mode=WAL"
			db, tap := openDB(t, path)
			store := open(t, db, sqlstore.Options{})
			otherDB, _ := openDB(t, path)
			other := open(t, otherDB, sqlstore.Options{})

			var wg sync.WaitGroup
			errs := make([]error, 4)
			statement := 0
			var step func(*tappedConn) error
			step = func(*tappedConn) error {
				tap.once(step)
				if statement++; statement == failAt+1 && failAt > 0 {
					return errors.New("disk I/O error")
				}
				for i := 0; statement == 1 && i < len(errs); i++ {
					wg.Go(func() {
						key := fmt.Sprint("k", i/2)
						if errs[i] = create(t.Context(), store, key); errs[i] == nil || errors.Is(errs[i], firn.ErrConflict) {
							if value, _ := other.Get(t.Context(), key); value == nil {
								t.Errorf("failing statement %d: %s was answered with %v, but is not stored", failAt, key, errs[i])
							}
						}
					})
					synctest.Wait() // until it is in the queue
				}
				return nil
			}
			tap.once(step)
			testkit.Check(t, create(t.Context(), store, "first"))
			wg.Wait()
			if (errs[0] == nil) == (errs[1] == nil) || (errs[2] == nil) == (errs[3] == nil) {
				t.Errorf("failing statement %d: results %v", failAt, errs)
			}
		})
	}
}
