// Package sqlitestore keeps firn's records in a SQLite file, which any number
// of processes on one host can share.
//
// The file must be on a local file system. While it is open, and after a crash,
// its newest records are in a second file whose name ends in "-wal": never
// delete that, or copy the store without it. The last process to close the
// store folds it back in.
//
// A third file, whose name ends in "-witness", counts the store's writes. When a
// backup is put in the store's place, the witness shows it, so leave that file
// out of backups and restores.
//
// A process that opens and closes the file by other means while it has the
// store open drops SQLite's locks on it, on Unix. Back it up from another process.
package sqlitestore

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"modernc.org/sqlite"

	"github.com/firnid/firn"
	"github.com/firnid/firn/sqlstore"
)

// Store is a [firn.HistoryStore] in a SQLite file. Its calls wait for other processes'
// locks until their context ends.
type Store struct {
	path    string
	file    fs.FileInfo
	db      *sql.DB
	records *sqlstore.Store
	history *history
	closing sync.Once
}

// Open opens the store at path. If there is no file, it creates one, and any
// missing directories, for the current user only. It refuses a file that is
// read-only, empty, damaged or not a store, and never replaces one. It also
// refuses a file that has a hard link or is mounted without its directory.
//
// The path is only ever a file's name, not a URI. The context covers opening only.
func Open(ctx context.Context, path string) (*Store, error) {
	switch {
	case path == "" || path == ":memory:":
		return nil, fmt.Errorf("store %q would be forgotten on exit, and IDs would repeat: give the path of a file", path)
	case os.IsPathSeparator(path[len(path)-1]):
		return nil, explain(path, errDirectory)
	}
	abs, err := filepath.Abs(path)
	if err != nil {
		return nil, explain(path, err)
	}
	s := &Store{path: abs}
	if err := s.open(ctx); err != nil {
		return nil, explain(abs, err)
	}
	return s, nil
}

func (s *Store) open(ctx context.Context) (err error) {
	if s.file, err = findOrCreate(ctx, s.path); err != nil {
		return err
	}
	path, err := onlyName(s.path, s.file)
	if err != nil {
		return err
	}
	log, err := os.Stat(path + "-wal") // before SQLite makes one
	hadLog := err == nil && log.Size() > 0
	intact := sealed(ctx, path, hadLog)
	if s.db, err = openDB(path); err != nil {
		return err
	}
	if err = checkWritable(ctx, s.db); err == nil {
		s.records, err = sqlstore.Open(ctx, s.db, sqlstore.SQLite, sqlstore.Options{MustExist: true, AssumeIntact: intact})
	}
	if err == nil {
		if s.history, err = openHistory(ctx, s.db, path, s.file, hadLog, intact); err != nil {
			s.records.Close()
		}
	}
	if err != nil {
		s.db.Close()
	}
	return err
}

// openDB returns a pool for the database at an absolute path, which it never creates.
func openDB(path string) (*sql.DB, error) {
	// A drive letter needs a slash before it too: file:///C:/ids.db.
	rooted := "/" + strings.TrimPrefix(filepath.ToSlash(path), "/")
	uri := url.URL{Scheme: "file", Path: rooted, RawQuery: "mode=rw&_error_rc=1"}
	connector, err := sqlite.NewConnector(uri.String())
	if err != nil {
		return nil, err
	}
	return sql.OpenDB(preparer{connector}), nil
}

// checkWritable must come before the first read. SQLite silently opens a
// read-only file for reading, and would leave read-only side files that keep
// the store unusable even after its own permissions are mended.
func checkWritable(ctx context.Context, db *sql.DB) error {
	conn, err := db.Conn(ctx)
	if err != nil {
		return err
	}
	defer conn.Close()
	return conn.Raw(func(raw any) error {
		readOnly, err := raw.(driverConn).IsReadOnly("main")
		if readOnly {
			return errReadOnly
		}
		return err
	})
}

// Get implements [firn.Store].
func (s *Store) Get(ctx context.Context, key string) ([]byte, error) {
	value, err := s.records.Get(ctx, key)
	return value, explain(s.path, err)
}

// List implements [firn.Store].
func (s *Store) List(ctx context.Context, prefix string) (map[string][]byte, error) {
	records, err := s.records.List(ctx, prefix)
	return records, explain(s.path, err)
}

// Page implements [firn.PageStore].
func (s *Store) Page(ctx context.Context, prefix, after string, limit int) (map[string][]byte, error) {
	records, err := s.records.Page(ctx, prefix, after, limit)
	return records, explain(s.path, err)
}

// CompareAndSwap implements [firn.Store].
func (s *Store) CompareAndSwap(ctx context.Context, key string, old, value []byte) error {
	err := s.swap(ctx, key, old, value)
	if errors.Is(err, firn.ErrConflict) {
		return err
	}
	return explain(s.path, err)
}

// swap checks the history before and after the write, as no lock keeps a copy from
// overwriting the file. A write during which it changed is not acknowledged.
func (s *Store) swap(ctx context.Context, key string, old, value []byte) error {
	before, err := s.history.beforeWrite(ctx)
	if err != nil {
		return cmp.Or(s.checkInPlace(), fmt.Errorf("write %q: %w", key, err))
	}
	if required, ok := firn.RequiredHistory(ctx); ok && (required.Server != "" || required.Data != before.name) {
		return firn.ErrConflict
	}
	s.history.writing.Add(1)
	defer s.history.writing.Add(-1)
	if err := s.records.CompareAndSwap(anyHistory{ctx}, key, old, value); err != nil {
		return err
	}
	if err := s.checkInPlace(); err != nil {
		return err
	}
	after, err := s.history.afterWrite(ctx, before)
	if err == nil && after != before.name {
		err = errRestored
	}
	if err != nil {
		return fmt.Errorf("write %q: %w", key, err)
	}
	return nil
}

// anyHistory is a context without its values, and so with no required history.
type anyHistory struct{ context.Context }

func (anyHistory) Value(any) any { return nil }

// History implements [firn.HistoryStore].
func (s *Store) History(ctx context.Context) (firn.History, error) {
	if err := s.checkInPlace(); err != nil {
		return firn.History{}, explain(s.path, err)
	}
	name, err := s.history.audit(ctx)
	return firn.History{Data: name, Local: true}, explain(s.path, err)
}

// checkInPlace fails if the file has lost its name. SQLite would go on
// acknowledging writes to it that no other process will ever see.
func (s *Store) checkInPlace() error {
	now, err := os.Stat(s.path)
	if errors.Is(err, fs.ErrNotExist) || err == nil && !os.SameFile(now, s.file) {
		return errMoved
	}
	return err
}

// Close closes the file. Close the generators that use the store first.
// Further calls of Close do nothing.
func (s *Store) Close() (err error) {
	s.closing.Do(func() {
		if err = errors.Join(s.records.Close(), s.history.close(), s.db.Close()); err == nil && s.history.sound {
			seal(s.history.path, s.file) // Closing folds the log in.
		}
	})
	return explain(s.path, err)
}
