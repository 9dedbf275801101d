// Package atomicfile writes a file so that its path has either the old content
// or all of the new, even after a crash.
package atomicfile

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
)

// A File is new content that waits in a temporary file beside its path.
type File struct {
	*os.File
	path string
	old  fs.FileInfo // nil if there was no file
}

// Create fails unless path can be written. It follows a symbolic link, and keeps
// an existing file's permissions.
func Create(path string) (*File, error) {
	f := &File{path: path}
	mode := fs.FileMode(0o666)
	if target, err := filepath.EvalSymlinks(path); err == nil {
		// Renaming would also replace a read-only file.
		old, err := os.OpenFile(target, os.O_WRONLY, 0)
		if err != nil {
			return nil, err
		}
		defer old.Close()
		if f.old, err = old.Stat(); err != nil {
			return nil, err
		}
		f.path, mode = target, f.old.Mode().Perm()
	} else if !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	dir, name := filepath.Split(f.path)
	if name == "" {
		return nil, errors.New("it names no file")
	}
	var err error
	if f.File, err = os.OpenFile(dir+".firn-"+rand.Text(), os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode); err != nil {
		return nil, fmt.Errorf("creating a file in %s: %w", filepath.Clean(dir), errors.Unwrap(err))
	}
	if f.old != nil {
		_ = f.Chmod(mode) // undoes the umask, on a file system that has permissions
	}
	return f, nil
}

// Commit puts the content in place, unless someone else has written to the path meanwhile.
func (f *File) Commit() error {
	if err := cmp.Or(f.Sync(), f.Close()); err != nil {
		return err
	}
	if now, err := os.Stat(f.path); err == nil &&
		(f.old == nil || !os.SameFile(now, f.old) || now.Size() != f.old.Size() || !now.ModTime().Equal(f.old.ModTime())) {
		return fmt.Errorf("%s was changed by another program meanwhile, and is left as it is: run again", f.path)
	}
	return os.Rename(f.Name(), f.path)
}

// Discard removes the content, unless it has been committed.
func (f *File) Discard() {
	f.Close()
	os.Remove(f.Name())
}
