package sqlitestore

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"

	"github.com/firnid/firn/sqlstore"
)

// The ways out.
const (
	restore      = "restore it from a backup, then run \"firn status\" to see what is left to do"
	otherOrFix   = "use another path, or if this was a store, " + restore
	makeWritable = "let this user write to the file, its directory and any -wal, -shm and -witness files beside it, or use another path"
)

var (
	errDirectory       = errors.New("it is a directory: give the path of a file, such as ids.db inside it")
	errSpecial         = errors.New("it is not a regular file: use another path")
	errReadOnly        = errors.New("the file is read-only: " + makeWritable)
	errEmpty           = errors.New("the file is empty: remove it if it never was a store; otherwise " + restore)
	errPartialPage     = errors.New("the file is not a database, or was truncated: " + otherOrFix)
	errOrphanedLog     = errors.New("the file is missing, but its -wal file shows that there was a store: put the file back, or remove the -wal and -witness files to start afresh, which can repeat IDs")
	errOrphanedWitness = errors.New("the file is missing, but its -witness file shows that there was a store: put the file back or give its new path, or remove the -witness file to start afresh, which can repeat IDs")
	errHardLinked      = errors.New("the file has another name (a hard link), and each name would hand out the same IDs: remove the other names (find -samefile lists them), or make them symbolic links")
	errMounted         = errors.New("the file is mounted by itself, so its newest records would stay outside the mount and IDs would repeat: mount its directory instead, as in -v ./data:/data")
	errClosed          = errors.New("the store is closed: close it only after everything that uses it")
	errRestored        = errors.New("the file went back to an earlier state during the write: try again")
	errMoved           = errors.New("the file was removed or replaced while in use: put it back, and open the store again")
)

// resultCode returns SQLite's code for an error, without the extended part.
func resultCode(err error) int {
	if e, ok := errors.AsType[*sqlite.Error](err); ok {
		return e.Code() & 0xff
	}
	return sqlite3.SQLITE_OK
}

// locked reports whether err only says that another connection was in the way.
func locked(err error) bool {
	return resultCode(err) == sqlite3.SQLITE_BUSY || resultCode(err) == sqlite3.SQLITE_PROTOCOL
}

// diskFull reports whether dir lacks the room for a store's side files. SQLite
// calls that an I/O error, or says that it cannot open them.
func diskFull(dir string) bool {
	probe, err := os.CreateTemp(dir, draftPrefix+"*")
	if err == nil {
		_, err = probe.Write(make([]byte, 64<<10))
		err = errors.Join(err, probe.Close(), os.Remove(probe.Name()))
	}
	return errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT)
}

// explain names the store in an error, and adds the way out where SQLite or the
// system gives none. It passes nil through.
func explain(path string, err error) error {
	if err == nil {
		return nil
	}
	code := resultCode(err)
	_, system := errors.AsType[syscall.Errno](err)
	switch {
	case code == sqlite3.SQLITE_FULL || errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT),
		(code == sqlite3.SQLITE_IOERR || code == sqlite3.SQLITE_CANTOPEN) && diskFull(filepath.Dir(path)):
		err = fmt.Errorf("the disk is full (%w): free some space, and try again", err)
	case code == sqlite3.SQLITE_CORRUPT || errors.Is(err, sqlstore.ErrDamaged):
		err = fmt.Errorf("the file is damaged (%w): %s", err, restore)
	case code == sqlite3.SQLITE_NOTADB || code == sqlite3.SQLITE_ERROR || code == sqlite3.SQLITE_OK && errors.Is(err, sqlstore.ErrNoTable):
		err = fmt.Errorf("the file is not a firn store (%w): %s", err, otherOrFix)
	case code == sqlite3.SQLITE_READONLY || code == sqlite3.SQLITE_CANTOPEN || errors.Is(err, fs.ErrPermission):
		err = fmt.Errorf("it cannot be written (%w): %s", err, makeWritable)
	case code == sqlite3.SQLITE_IOERR:
		err = fmt.Errorf("%w: check the disk and its free space", err)
	case system:
		err = fmt.Errorf("%w: use a path in a writable directory, on a local file system that has hard links", err)
	}
	return fmt.Errorf("store %s: %w", path, err)
}
