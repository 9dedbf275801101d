package sqlstore

import (
	"context"
	"database/sql"
	"slices"
	"sync"

	"github.com/firnid/firn"
)

// maxGroup bounds how long one transaction keeps other processes waiting.
const maxGroup = 128

// A swap is one call of CompareAndSwap.
type swap struct {
	caller     context.Context
	key        string
	old, value []byte

	// These belong to whoever has the session's turn.
	swapped   bool // meaningful once committed
	committed bool
}

// A swapQueue holds the swaps whose callers wait for their turn, oldest first.
type swapQueue struct {
	mu    sync.Mutex
	swaps []*swap
}

func (q *swapQueue) add(w *swap) {
	q.mu.Lock()
	defer q.mu.Unlock()
	// While the database is locked nothing is taken, and callers come and go.
	for len(q.swaps) > 0 && q.swaps[0].caller.Err() != nil {
		q.swaps = q.swaps[1:]
	}
	q.swaps = append(q.swaps, w)
}

// take removes the oldest swaps, and returns first and those of them that are still wanted.
func (q *swapQueue) take(first *swap) []*swap {
	q.mu.Lock()
	defer q.mu.Unlock()
	n := min(len(q.swaps), maxGroup)
	others := slices.DeleteFunc(q.swaps[:n:n], func(w *swap) bool { return w == first || w.committed || w.caller.Err() != nil })
	q.swaps = q.swaps[n:]
	return append([]*swap{first}, others...)
}

// commit makes w durable, unless an earlier turn has. In SQLite, the swaps that
// are waiting share its transaction, and so its sync. On a server that could
// deadlock with another process's group, and nothing waits in the queue.
func (s *Store) commit(ctx context.Context, conn *sql.Conn, w *swap) error {
	if w.committed {
		return nil
	}
	group := s.waiting.take(w)
	if len(group) == 1 {
		err := s.execute(ctx, conn, w)
		w.committed = err == nil
		return err
	}
	// If this fails, the others try again in their own turns.
	_, err := conn.ExecContext(ctx, "BEGIN IMMEDIATE")
	if err != nil && s.dialect.locked(err) {
		return err
	}
	for _, w := range group {
		if err == nil {
			err = s.execute(ctx, conn, w)
		}
	}
	if err == nil {
		_, err = conn.ExecContext(ctx, "COMMIT")
	}
	if err != nil {
		// A transaction left open would make later writes look committed.
		s.session.link.disconnect()
		return err
	}
	for _, w := range group {
		w.committed = true
	}
	return nil
}

// execute runs w's statement.
func (s *Store) execute(ctx context.Context, conn *sql.Conn, w *swap) error {
	d := s.dialect
	statement, guarded, args := d.update, d.updateIf, []any{w.value, w.key, w.old}
	if w.old == nil {
		statement, guarded, args = d.insert, d.insertIf, []any{w.key, w.value}
	}
	if h, ok := firn.RequiredHistory(w.caller); ok && guarded != "" {
		statement, args = guarded, append(args, h.Server, h.Data)
	} else if ok && (h.Server != "" || h.Data != fixedData) {
		return nil
	}
	var result sql.Result
	var err error
	if d.write != nil {
		result, err = d.write(ctx, conn, statement, args...)
	} else {
		result, err = conn.ExecContext(ctx, statement, args...)
	}
	if err != nil {
		if d.duplicate != nil && d.duplicate(err) {
			w.swapped = false
			return nil
		}
		return err
	}
	changed, err := result.RowsAffected()
	w.swapped = changed > 0
	return err
}
