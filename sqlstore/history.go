package sqlstore

import (
	"context"
	"database/sql"
	"fmt"

	"github.com/firnid/firn"
)

// History implements [firn.HistoryStore]. In [SQLite] it never changes.
//
// In PostgreSQL the first call adds a row to the table, which List does not show.
// In MySQL it waits until the table is a second old.
func (s *Store) History(ctx context.Context) (firn.History, error) {
	var h firn.History
	err := s.session.read(ctx, func(ctx context.Context, conn *sql.Conn) (err error) {
		h, err = s.dialect.history(ctx, conn)
		return err
	})
	if err != nil {
		return firn.History{}, fmt.Errorf("read the history: %w", err)
	}
	if s.lossless && h.Failover != firn.NoFailover {
		h.Failover = firn.LosslessFailover
	}
	return h, nil
}

// fixedData names the history of a database that shows none. Package sqlitestore
// starts with the same name, so the two agree on a file that was never restored.
const fixedData = "original"

func fixedHistory(context.Context, *sql.Conn) (firn.History, error) {
	return firn.History{Data: fixedData}, nil
}
