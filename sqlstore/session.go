package sqlstore

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/firnid/firn/internal/await"
)

const (
	// grace is how long a turn may last before it is taken to be stuck.
	// Interrupting a statement costs the connection, which all calls need and
	// a busy pool may not give back.
	grace = 500 * time.Millisecond
)

var (
	errClosed = errors.New("the store is closed: close it only after everything that uses it")
	errStuck  = errors.New("the database did not answer, and other calls were waiting: check the network, and for locks on the table")
)

// An operation is one statement. It must use the context that it is given.
type operation func(context.Context, *sql.Conn) error

// A session lets calls take turns on the store's connection.
type session struct {
	busy    chan struct{} // holds a token during a turn
	link    link          // belongs to whoever has the token
	current atomic.Pointer[turn]

	// obstacle says what the call that has the turn is waiting for, if anything.
	obstacle atomic.Pointer[string]

	closed   context.Context // ends when close is called
	shutdown context.CancelFunc
	once     sync.Once
}

// A turn is one call's use of the connection.
type turn struct {
	start  time.Time
	cancel context.CancelCauseFunc
}

// interrupt ends the turn once it has had its grace.
func (t *turn) interrupt(cause error) {
	time.AfterFunc(grace-time.Since(t.start), func() { t.cancel(cause) })
}

func newSession(db *sql.DB, d *dialect, mayCreate bool) *session {
	s := &session{busy: make(chan struct{}, 1), link: link{db: db, dialect: d, mayCreate: mayCreate}}
	s.closed, s.shutdown = context.WithCancel(context.Background())
	return s
}

// read runs an operation that is safe to repeat.
func (s *session) read(ctx context.Context, op operation) error { return s.do(ctx, op, true) }

// write runs an operation that is repeated only if it had no effect.
func (s *session) write(ctx context.Context, op operation) error { return s.do(ctx, op, false) }

// do runs op on the connection. It returns when ctx ends even if op has not.
// So after an error, the caller must not touch what op writes to.
func (s *session) do(ctx context.Context, op operation, repeatable bool) error {
	if err := s.await(ctx); err != nil {
		return err
	}
	work, cancel := context.WithCancelCause(context.WithoutCancel(ctx))
	t := &turn{time.Now(), cancel}
	s.current.Store(t)
	done := make(chan error, 1)
	go func() {
		stop := context.AfterFunc(s.closed, func() { t.interrupt(errClosed) })
		err := s.retry(ctx, work, op, repeatable)
		stop()
		cancel(nil)
		<-s.busy
		done <- err
	}()
	select {
	case err := <-done:
		return err
	case <-ctx.Done():
		t.interrupt(ctx.Err())
		return s.gaveUp(ctx)
	}
}

// await takes the token.
func (s *session) await(ctx context.Context) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	ahead, since := s.current.Load(), time.Now()
	select {
	case s.busy <- struct{}{}:
		return nil
	case <-s.closed.Done():
		return errClosed
	case <-ctx.Done():
		// If that turn is still not over, its caller may have no deadline, and
		// would keep everyone on a dead connection.
		if ahead != nil && !s.link.dialect.embedded && time.Since(since) >= grace {
			ahead.interrupt(errStuck)
		}
		return s.gaveUp(ctx)
	}
}

// gaveUp explains why a call did not finish before its context ended.
func (s *session) gaveUp(ctx context.Context) error {
	if obstacle := s.obstacle.Load(); obstacle != nil {
		return fmt.Errorf("%w while waiting for %s", ctx.Err(), *obstacle)
	}
	return ctx.Err()
}

// retry runs op under work, and repeats it while that is safe and the caller waits.
func (s *session) retry(caller, work context.Context, op operation, repeatable bool) error {
	d := s.link.dialect
	replaced, refusals := false, 0
	for s.closed.Err() == nil {
		old := s.link.conn != nil
		err := s.prepare(work)
		harmless := repeatable || err != nil
		if err == nil {
			err = op(work, s.link.conn)
		}
		if err == nil {
			s.obstacle.Store(nil)
			return nil
		}
		locked := d.locked(err)
		// These two promise that the statement was not sent.
		unsent := errors.Is(err, driver.ErrBadConn) || errors.Is(err, sql.ErrConnDone)
		// A server's connection may work and still be wrong, as after a failover.
		dropped := unsent || !locked && !d.embedded
		if dropped {
			s.link.disconnect()
		}
		switch {
		case caller.Err() != nil:
			return s.gaveUp(caller)
		case work.Err() != nil:
			return context.Cause(work)
		case locked:
			s.obstacle.Store(new("a lock on the database: end the transaction that holds it, or resume or end its process"))
			if await.Unlocked(caller, refusals) != nil {
				return s.gaveUp(caller)
			}
			refusals++
		case !replaced && (unsent || dropped && old && harmless):
			replaced = true
		default:
			s.obstacle.Store(nil)
			return d.explain(err)
		}
	}
	return errClosed
}

// prepare makes sure that there is a connection, and that it is durable.
func (s *session) prepare(ctx context.Context) error {
	if s.link.conn == nil {
		// Connecting to SQLite meets its locks, which stay the cause while it is repeated.
		before := s.obstacle.Load()
		if before == nil || !s.link.dialect.embedded {
			s.obstacle.Store(new("a connection: check that the database is up, and that the pool has one to spare"))
		}
		err := s.link.connect(ctx)
		if ctx.Err() == nil {
			s.obstacle.Store(before)
		}
		if err != nil {
			return err
		}
	}
	return s.link.verify(ctx)
}

func (s *session) close() {
	s.once.Do(func() {
		s.shutdown()
		s.busy <- struct{}{}
		s.link.disconnect()
	})
}
