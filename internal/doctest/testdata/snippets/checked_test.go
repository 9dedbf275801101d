package snippets

import (
	"context"
	"database/sql"
	"fmt"
	"slices"
	"sync"
	"testing"
	"time"
)

// Each method of checked tests the variable of its name, after a block that defines it.
type checked struct{}

// addInvoice runs transactions at once, on both sides of New Year in Berlin, and rolls a third back.
func (checked) addInvoice(t *testing.T, add func(context.Context, *sql.Tx, time.Time) (string, error)) {
	const callers, each = 8, 30
	ctx, db, newYear := t.Context(), given{}.db(t), time.Date(2027, 12, 31, 23, 0, 0, 0, time.UTC)
	var wg sync.WaitGroup
	for range callers {
		wg.Go(func() {
			for i := range each {
				tx := must(db.BeginTx(ctx, nil))
				must(add(ctx, tx, newYear.Add(-time.Duration(i%2))))
				end := tx.Commit
				if i%3 == 0 {
					end = tx.Rollback
				}
				if err := end(); err != nil {
					t.Error(err)
				}
			}
		})
	}
	wg.Wait()
	var got, want []string
	for _, year := range []int{2027, 2028} {
		for n := range callers * each / 3 {
			want = append(want, fmt.Sprintf("INV-%d-%06d", year, n+1))
		}
	}
	for rows := must(db.QueryContext(ctx, "SELECT number FROM invoices ORDER BY number")); rows.Next(); {
		got = append(got, "")
		use(t, rows.Scan(&got[len(got)-1]))
	}
	if !slices.Equal(got, want) {
		t.Errorf("the invoices are %s", got)
	}
}
