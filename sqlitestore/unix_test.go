//go:build unix

package sqlitestore_test

import (
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/firnid/firn/internal/testkit"
	"github.com/firnid/firn/sqlitestore"
)

func TestNewFilesArePrivate(t *testing.T) {
	defer syscall.Umask(syscall.Umask(0))
	top := filepath.Join(t.TempDir(), "state")
	path := filepath.Join(top, "firn", "ids.db")
	testkit.Check(t, open(t, path).CompareAndSwap(t.Context(), "a", nil, []byte("v")))
	for name, want := range map[string]fs.FileMode{
		top: 0o700, filepath.Dir(path): 0o700, path: 0o600, path + "-wal": 0o600, path + "-shm": 0o600,
	} {
		info, err := os.Stat(name)
		testkit.Check(t, err)
		if got := info.Mode().Perm(); got != want {
			t.Errorf("%s has mode %v, want %v", name, got, want)
		}
	}
}

func TestOpenRefusesReadOnly(t *testing.T) {
	// Another user cannot enter t.TempDir, nor the test binary's directory.
	top, err := os.MkdirTemp("", "firn")
	testkit.Check(t, err)
	t.Cleanup(func() { os.RemoveAll(top) })
	testkit.Check(t, os.Chmod(top, 0o755))
	binary, err := os.ReadFile(os.Args[0])
	testkit.Check(t, err)
	program := filepath.Join(top, "child")
	testkit.Check(t, os.WriteFile(program, binary, 0o700))
	testkit.Check(t, os.Chmod(program, 0o755))

	use := func(path string) error {
		cmd := child(t, "once", path)
		cmd.Path = program
		if os.Geteuid() == 0 { // Permissions do not bind root.
			cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: 65534, Gid: 65534}}
		}
		if out, err := cmd.CombinedOutput(); err != nil {
			return errors.Join(err, errors.New(string(out)))
		}
		return nil
	}
	for name, test := range map[string]struct {
		dir, file fs.FileMode
		open      string
	}{
		"file":       {0o777, 0o444, "ids.db"},
		"unreadable": {0o777, 0o000, "ids.db"},
		"directory":  {0o555, 0o666, "ids.db"},
		"new":        {0o555, 0o666, "new.db"},
		"nested":     {0o555, 0o666, "new/ids.db"},
	} {
		t.Run(name, func(t *testing.T) {
			dir := filepath.Join(top, name)
			file, path := filepath.Join(dir, "ids.db"), filepath.Join(dir, test.open)
			closedStore(t, file, 1)
			testkit.Check(t, errors.Join(os.Chmod(file, test.file), os.Chmod(dir, test.dir)))
			err := use(path)
			mentions(t, err, path, "let this user write")
			onlyFile(t, file)

			// The advice works.
			testkit.Check(t, errors.Join(os.Chmod(dir, 0o777), os.Chmod(file, 0o666)))
			testkit.Check(t, use(path))
		})
	}
}

func TestOpenRefusesSpecialFiles(t *testing.T) {
	pipe, link := tempPath(t), tempPath(t)
	testkit.Check(t, syscall.Mkfifo(pipe, 0o600))
	_, err := sqlitestore.Open(t.Context(), pipe)
	mentions(t, err, pipe, "not a regular file")

	testkit.Check(t, os.Symlink(tempPath(t), link))
	_, err = sqlitestore.Open(t.Context(), link)
	mentions(t, err, link, "no such file")
	onlyFile(t, link)
}

func TestSymlinkSharesStore(t *testing.T) {
	path, link := tempPath(t), tempPath(t)
	testkit.Check(t, open(t, path).CompareAndSwap(t.Context(), "a", nil, []byte("1")))
	testkit.Check(t, os.Symlink(path, link))
	testkit.Check(t, open(t, link).CompareAndSwap(t.Context(), "a", []byte("1"), []byte("2")))
	onlyFile(t, link)
	if _, err := os.Lstat(link + "-witness"); err == nil {
		t.Error("the link has a witness of its own")
	}
}

func TestOpenRefusesMountedFile(t *testing.T) {
	path, inside := tempPath(t), filepath.Join(t.TempDir(), "a b", "ids.db")
	closedStore(t, path, 1)
	testkit.Check(t, errors.Join(os.Mkdir(filepath.Dir(inside), 0o700), os.WriteFile(inside, nil, 0o600)))
	// The mount ends with the command, as it is in a namespace of its own.
	withMount := func(from, to, program string) (string, error) {
		cmd := exec.CommandContext(t.Context(), "unshare", "-m", "sh", "-c", `mount --bind "$1" "$2" && exec "$3" "$4"`, "sh", from, to, program, inside)
		cmd.Env = child(t, "once", inside).Env
		out, err := cmd.CombinedOutput()
		return strings.TrimSpace(string(out)), err
	}
	if out, err := withMount(path, inside, "true"); err != nil {
		t.Skipf("this user cannot mount: %v: %s", err, out)
	}
	out, err := withMount(path, inside, os.Args[0])
	mentions(t, errors.Join(err, errors.New(out)), inside, "mount its directory")

	// The advice works, beside a process outside.
	testkit.Must(increment(t.Context(), open(t, path)))
	if out, err := withMount(filepath.Dir(path), filepath.Dir(inside), os.Args[0]); out != "2" {
		t.Errorf("took %q after 1: %v", out, err)
	}
}

func TestWriteFailsOnceFileIsGone(t *testing.T) {
	path := tempPath(t)
	store := open(t, path)
	testkit.Check(t, os.RemoveAll(filepath.Dir(path)))
	mentions(t, store.CompareAndSwap(t.Context(), "a", nil, []byte("v")), path, "removed or replaced")
	closedStore(t, path, 1)
	mentions(t, store.CompareAndSwap(t.Context(), "b", nil, []byte("v")), path, "removed or replaced")
}
