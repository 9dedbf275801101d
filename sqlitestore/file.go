package sqlitestore

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/firnid/firn/sqlstore"
)

// minPage is SQLite's smallest page size, and divides all the others.
const minPage = 512

// draftPrefix starts the name of a store that is being built.
const draftPrefix = ".firn-new-"

// findOrCreate returns the file at path, if it could be a store. It never opens
// that file: closing it would drop the locks of this process's other stores.
func findOrCreate(ctx context.Context, path string) (fs.FileInfo, error) {
	// Look for the log and the witness first: they only appear after the file, so
	// a racing creator cannot make them look orphaned.
	witnessed, _ := readWitness(path) // A bad path is explained below.
	_, logErr := os.Lstat(path + "-wal")
	info, err := os.Stat(path)
	if errors.Is(err, fs.ErrNotExist) {
		if logErr == nil {
			return nil, errOrphanedLog
		}
		if witnessed > 0 {
			return nil, errOrphanedWitness
		}
		if err := create(ctx, path); err != nil {
			return nil, err
		}
		info, err = os.Stat(path)
	}
	switch {
	case err != nil:
		return nil, err
	case info.IsDir():
		return nil, errDirectory
	case !info.Mode().IsRegular():
		return nil, errSpecial
	case info.Size() == 0:
		// SQLite would take it for a new database, and delete its log.
		return nil, errEmpty
	case info.Size()%minPage != 0:
		// SQLite would read the missing end of the last page as zeros.
		return nil, errPartialPage
	}
	return info, nil
}

// onlyName returns the file's path without symbolic links, and refuses a file that
// could be opened under another. SQLite names the log and its locks after that
// path, so each name would have its own, and hand out the same IDs.
func onlyName(path string, file fs.FileInfo) (string, error) {
	path, err := filepath.EvalSymlinks(path)
	if err != nil {
		return "", err
	}
	if mounted(path) {
		return "", errMounted
	}
	if !hardLinked(path) {
		return path, nil
	}
	// The store's creator has not removed its draft yet, or was killed first.
	entries, _ := os.ReadDir(filepath.Dir(path))
	for _, entry := range entries {
		if draft := filepath.Join(filepath.Dir(path), entry.Name()); strings.HasPrefix(entry.Name(), draftPrefix) && draft != path {
			if info, err := os.Lstat(draft); err == nil && os.SameFile(info, file) {
				os.Remove(draft)
			}
		}
	}
	if hardLinked(path) {
		return "", errHardLinked
	}
	return path, nil
}

// create builds a store under another name and links it to path, unless a
// racing process has done so first. A store thus appears whole or not at all,
// and a file that is less than a store can only be a damaged one.
func create(ctx context.Context, path string) error {
	dir := filepath.Dir(path)
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	draft, err := os.CreateTemp(dir, draftPrefix+"*")
	if err != nil {
		return err
	}
	defer os.Remove(draft.Name())
	if err := draft.Close(); err != nil {
		return err
	}
	if err := initialize(ctx, draft.Name()); err != nil {
		if diskFull(dir) { // as it may not be once the draft is gone
			err = fmt.Errorf("%w: %w", err, syscall.ENOSPC)
		}
		return err
	}
	syncAncestors(dir)
	// Unlike a rename, a link never replaces a file.
	if err := os.Link(draft.Name(), path); !errors.Is(err, fs.ErrExist) {
		return err
	}
	return nil
}

// initialize makes an empty file a store.
func initialize(ctx context.Context, path string) error {
	db, err := openDB(path)
	if err != nil {
		return err
	}
	defer db.Close()
	records, err := sqlstore.Open(ctx, db, sqlstore.SQLite, sqlstore.Options{})
	if err != nil {
		return err
	}
	if err := records.Close(); err != nil {
		return err
	}
	ledger, err := openLedger(ctx, db)
	if err != nil {
		return err
	}
	if err := errors.Join(ledger.install(ctx), ledger.close()); err != nil {
		return err
	}
	// With a write-ahead log a write costs one sync instead of five, and readers
	// do not block it. The file remembers the mode. Switching last leaves
	// nothing in a log under the draft's name.
	_, err = db.ExecContext(ctx, "PRAGMA fullfsync = ON; PRAGMA journal_mode = WAL")
	return err
}

// syncAncestors makes the way to dir survive a power cut, whichever process
// made its parts. SQLite syncs dir itself before it acknowledges a write.
// Like SQLite, this passes over directories that the system will not sync.
func syncAncestors(dir string) {
	for parent := filepath.Dir(dir); parent != dir; dir, parent = parent, filepath.Dir(parent) {
		if f, err := os.Open(parent); err == nil {
			_ = f.Sync()
			f.Close()
		}
	}
}
