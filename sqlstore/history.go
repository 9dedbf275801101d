package sqlstore

import (
	"context"
	"database/sql"
	"fmt"

	"github.com/firnid/firn"
)

// History implements [firn.HistoryStore].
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

// unnamed gives a dialect that shows no history one that never changes.
func (d *dialect) unnamed() {
	d.history = func(context.Context, *sql.Conn) (firn.History, error) { return firn.History{Data: "unnamed"}, nil }
}
