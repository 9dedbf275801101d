// Package sqlstore keeps firn's records in one table of the caller's SQL
// database. It imports no driver.
//
// The store takes one connection out of the pool until it is closed, so it goes
// on working while the caller's transactions hold all the others. It makes that
// connection's writes durable whatever the pool's settings, and refuses a
// database where it cannot. A server's settings are checked again on each new
// connection, and every few seconds of use.
//
// A connection that breaks is replaced from the pool, in competition with its
// other users. To rule out that wait too, give the store a [sql.DB] of its own.
package sqlstore

import (
	"bytes"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"sync/atomic"

	"github.com/firnid/firn"
)

// ErrDamaged is what [Open] returns for a table that fails the database's own
// integrity check.
var ErrDamaged = errors.New("the table is damaged")

// ErrNoTable says that the table is missing, and that [Open] may not or cannot
// create it. A table that goes missing later is never created again.
var ErrNoTable = errors.New("there is no such table")

// The limits of [firn.Store].
const (
	maxKey   = 200
	maxValue = 4096
)

// Options adjusts [Open]. The zero value is the usual choice.
type Options struct {
	// Table names the table: up to 63 lower-case letters, digits and
	// underscores. The default is "firn_records".
	//
	// A PostgreSQL schema or a MySQL database may come first, as in
	// "ids.firn_records". PostgreSQL's default is public, whatever the
	// search_path: that can differ between roles, and two tables would hand out
	// the same IDs.
	Table string

	// MustExist makes Open fail if the table is missing, instead of creating it.
	MustExist bool

	// AssumeDurable vouches for what the store cannot read: settings or a table's
	// engine that a server hides, that the disk never tears a page where the server's
	// own guard against that is off, and that Neon's safekeepers stand in for fsync.
	// Any other unsafe setting is still refused.
	AssumeDurable bool

	// AssumeIntact skips SQLite's check of the whole table on each new connection,
	// for a caller that checks the file itself. Other databases ignore it.
	AssumeIntact bool

	// LosslessFailover states that only a replica with every acknowledged write is
	// ever promoted. Counters then skip no numbers in a failover, and never wait
	// because of a replica. If it is not true, IDs can repeat. SQLite ignores it.
	LosslessFailover bool
}

// Store is a [firn.HistoryStore] in an SQL table. Its calls take turns on one
// connection, and wait for other clients' locks until their context ends.
//
// A call that gives up leaves its statement half a second to finish, since
// interrupting one costs the connection. A statement that takes longer is
// interrupted, as is one that keeps another call waiting that long and until
// its context ends.
type Store struct {
	dialect *dialect
	session *session
	waiting swapQueue

	lossless bool

	listings atomic.Uint64 // how many have begun
	latest   listing       // belongs to whoever has the session's turn
}

// A listing is the result of one query, which nobody changes.
type listing struct {
	number  uint64
	prefix  string
	records map[string][]byte
}

// Open returns a store in db, and creates its table if that is missing. Any
// number of processes may do so at once. The context covers opening only.
func Open(ctx context.Context, db *sql.DB, d Dialect, opts Options) (*Store, error) {
	dialect, err := d.with(opts)
	if err != nil {
		return nil, err
	}
	if db.Stats().MaxOpenConnections == 1 {
		return nil, errors.New("the pool allows one connection, and the store would keep it: raise SetMaxOpenConns, or give the store its own sql.DB")
	}
	s := &Store{dialect: &dialect, session: newSession(db, &dialect, !opts.MustExist), lossless: opts.LosslessFailover}
	err = s.session.read(ctx, func(context.Context, *sql.Conn) error { return nil })
	if err != nil {
		if ctx.Err() != nil {
			go s.session.close() // A statement may still be running.
		} else {
			s.session.close()
		}
		return nil, fmt.Errorf("open table %s: %w", dialect.table, err)
	}
	return s, nil
}

// Get implements [firn.Store].
func (s *Store) Get(ctx context.Context, key string) ([]byte, error) {
	var value []byte
	err := s.session.read(ctx, func(ctx context.Context, conn *sql.Conn) error {
		err := conn.QueryRowContext(ctx, s.dialect.get, key).Scan(&value)
		if errors.Is(err, sql.ErrNoRows) {
			return nil
		}
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("read %q: %w", key, err)
	}
	return value, nil
}

// List implements [firn.Store].
func (s *Store) List(ctx context.Context, prefix string) (map[string][]byte, error) {
	var shared map[string][]byte
	begun := s.listings.Load()
	err := s.session.read(ctx, func(ctx context.Context, conn *sql.Conn) error {
		// A query that began after this call did is fresh enough for it. So a
		// crowd of generators that open together needs few of them.
		if s.latest.number <= begun || s.latest.prefix != prefix {
			number := s.listings.Add(1)
			// A range has no wildcards to escape, and uses the primary key. Its
			// bound is above every character of a key, and valid in every encoding.
			records, err := queryPairs(ctx, conn, s.dialect.list, prefix, prefix+"\x7f")
			if err != nil {
				return err
			}
			s.latest = listing{number, prefix, records}
		}
		shared = s.latest.records
		return nil
	})
	if err != nil {
		return nil, fmt.Errorf("list %q: %w", prefix, err)
	}
	records := make(map[string][]byte, len(shared))
	for key, value := range shared {
		records[key] = bytes.Clone(value)
	}
	return records, nil
}

// Page implements [firn.PageStore].
func (s *Store) Page(ctx context.Context, prefix, after string, limit int) (map[string][]byte, error) {
	var records map[string][]byte
	err := s.session.read(ctx, func(ctx context.Context, conn *sql.Conn) (err error) {
		// "\x01" is below every character of a key, and PostgreSQL has no "\x00".
		records, err = queryPairs(ctx, conn, s.dialect.list+s.dialect.page, max(prefix, after+"\x01"), prefix+"\x7f", limit)
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("list %q: %w", prefix, err)
	}
	return records, nil
}

// CompareAndSwap implements [firn.Store].
func (s *Store) CompareAndSwap(ctx context.Context, key string, old, value []byte) error {
	if len(key) > maxKey || len(value) > maxValue {
		return fmt.Errorf("write %.200q: the record is too large: keep to %d bytes of key and %d of value", key, maxKey, maxValue)
	}
	// The statement can outlive this call, and must not see the caller reuse the slices.
	w := &swap{caller: ctx, key: key, old: bytes.Clone(old), value: bytes.Clone(value)}
	if s.dialect.embedded {
		s.waiting.add(w)
	}
	err := s.session.write(ctx, func(ctx context.Context, conn *sql.Conn) error { return s.commit(ctx, conn, w) })
	if err != nil {
		return fmt.Errorf("write %q: %w", key, err)
	}
	if !w.swapped {
		return firn.ErrConflict
	}
	return nil
}

// Close ends the statement in progress, and closes the store's connection.
// The [sql.DB] stays open. Later calls fail, except further calls of Close.
func (s *Store) Close() error {
	s.session.close()
	return nil
}

// queryPairs returns the rows of a query for names and values.
func queryPairs(ctx context.Context, conn *sql.Conn, query string, args ...any) (map[string][]byte, error) {
	rows, err := conn.QueryContext(ctx, query, args...)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	pairs := map[string][]byte{}
	for rows.Next() {
		var name string
		var value []byte
		if err := rows.Scan(&name, &value); err != nil {
			return nil, err
		}
		pairs[name] = value
	}
	return pairs, rows.Err()
}
