package sqlstore

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"time"
)

const (
	// firstDial is how long a first attempt to get a connection may take. The
	// pool hands out idle ones first, which may be as dead as the one just lost.
	firstDial = time.Second

	// trustFor is how long a check holds. Settings change while a server runs,
	// and behind a pooler so does the server.
	trustFor = 5 * time.Second
)

// A link is the store's own connection, and what is known about it. It is not
// safe for concurrent use.
type link struct {
	db        *sql.DB
	dialect   *dialect
	mayCreate bool // until the table has been seen

	conn     *sql.Conn // nil until needed
	verified time.Time // zero until the table has been seen through conn
}

// connect takes a connection out of the pool, and makes it durable.
func (l *link) connect(ctx context.Context) error {
	if l.dialect.embedded {
		return l.dial(ctx)
	}
	for limit := firstDial; ; limit *= 2 {
		attempt, cancel := context.WithTimeout(ctx, limit)
		err := l.dial(attempt)
		slow := attempt.Err() != nil && ctx.Err() == nil
		cancel()
		if err == nil || !slow {
			return err
		}
	}
}

func (l *link) dial(ctx context.Context) (err error) {
	if l.conn, err = l.db.Conn(ctx); err != nil {
		return err
	}
	if l.dialect.embedded {
		if err := l.dialect.check(ctx, l.conn); err != nil {
			l.conn.Close() // Back to the pool untouched: closing a database in memory would destroy it.
			l.conn = nil
			return err
		}
	}
	if l.dialect.rollBack != nil {
		err = l.dialect.rollBack(ctx, l.conn)
	}
	for _, statement := range l.dialect.setup {
		if err == nil {
			_, err = l.conn.ExecContext(ctx, statement)
		}
	}
	// A server is checked last, since a session's settings can bend its answers.
	if err == nil && !l.dialect.embedded {
		err = l.dialect.check(ctx, l.conn)
	}
	if err == nil && l.dialect.adapt != nil {
		err = l.dialect.adapt(ctx, l.conn, l.dialect)
	}
	if err != nil {
		l.disconnect()
	}
	return err
}

// verify checks the table on a new connection, and the server too on an old one.
func (l *link) verify(ctx context.Context) error {
	if !l.verified.IsZero() {
		if l.dialect.embedded || time.Since(l.verified) < trustFor {
			return nil
		}
		if err := l.dialect.check(ctx, l.conn); err != nil {
			return err
		}
	}
	err := l.dialect.verify(ctx, l.conn)
	if errors.Is(err, ErrNoTable) && l.mayCreate {
		err = l.create(ctx)
	}
	if err == nil {
		l.verified, l.mayCreate = time.Now(), false
	}
	return err
}

// create makes the table. Losing a race to do so fails in several ways, even
// with IF NOT EXISTS, so all that counts is whether the table is there afterwards.
func (l *link) create(ctx context.Context) error {
	_, failure := l.conn.ExecContext(ctx, l.dialect.create)
	err := l.dialect.verify(ctx, l.conn)
	if failure != nil && errors.Is(err, ErrNoTable) {
		return fmt.Errorf("%w, and creating it failed: %w", err, failure)
	}
	return err
}

// disconnect closes the connection for good, so that the store's settings do
// not reach the pool's other users, and the pool does not offer it again.
func (l *link) disconnect() {
	if l.conn != nil {
		// ErrBadConn is how database/sql is told to discard one, and comes straight back.
		_ = l.conn.Raw(func(driverConn any) error {
			if l.dialect.hangUp != nil {
				l.dialect.hangUp(driverConn)
			}
			return driver.ErrBadConn
		})
	}
	l.conn, l.verified = nil, time.Time{}
}
