package sqlitestore_test

import (
	"bytes"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/firnid/firn/internal/testkit"
	"github.com/firnid/firn/sqlitestore"
)

// largeStore makes a closed store that is large enough to be sealed.
func largeStore(t *testing.T) string {
	t.Helper()
	path := tempPath(t)
	closedStore(t, path, 100)
	execSQL(t, path, `WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 6000)
		INSERT INTO firn_records (name, value) SELECT 'z/' || (10000 + i), zeroblob(800) FROM n`)
	takeOne(t, path)
	return path
}

// Damage that leaves no trace on the file's time shows which pages are read.
func TestSealedFileIsNotReadWhole(t *testing.T) {
	const page = 4096
	for _, leave := range []func(string){func(string) {}, func(path string) { crash(t, path, 5) }} {
		path := largeStore(t)
		leave(path)
		before, content := testkit.Must(os.Stat(path)), testkit.Must(os.ReadFile(path))
		at := bytes.Index(content, []byte("z/13000")) / page * page
		clear(content[at : at+page])
		testkit.Check(t, errors.Join(os.WriteFile(path, content, 0o600), os.Chtimes(path, before.ModTime(), before.ModTime())))
		store := open(t, path)
		testkit.Must(increment(t.Context(), store))
		history(t, store)
		_, err := store.Get(t.Context(), "z/13000")
		mentions(t, err, "damaged")
		testkit.Check(t, store.Close())

		testkit.Check(t, os.Chtimes(path, before.ModTime(), before.ModTime()))
		_, err = sqlitestore.Open(t.Context(), path)
		mentions(t, err, "damaged")
	}
}

func TestRestoreOfLargeFileUnderCrashedLog(t *testing.T) {
	for _, folded := range []bool{false, true} {
		path, backup := largeStore(t), tempPath(t)
		shell(t, "cp", "-p", path, backup)
		store := open(t, path)
		before := history(t, store).Data
		testkit.Check(t, store.CompareAndSwap(t.Context(), "slot/a/99", bytes.Repeat([]byte("v"), 200), bytes.Repeat([]byte("w"), 200)))
		testkit.Check(t, store.Close())
		crash(t, path, 5)
		shell(t, "cp", "-p", backup, path)
		if folded {
			execSQL(t, path, "PRAGMA wal_checkpoint(TRUNCATE)")
		}
		if nameAt(t, path) == before {
			t.Errorf("with the log folded in: %v, the history is the same", folded)
		}
	}
}

func TestRestoreOfLargeFileUnderRunningProcess(t *testing.T) {
	for _, looks := range []bool{true, false} {
		path, backup := largeStore(t), tempPath(t)
		shell(t, "cp", path, backup)
		store := open(t, path)
		before := history(t, store).Data
		testkit.Check(t, store.CompareAndSwap(t.Context(), "slot/a/99", bytes.Repeat([]byte("v"), 200), bytes.Repeat([]byte("w"), 200)))
		testkit.Must(increment(t.Context(), store))
		shell(t, "cp", backup, path)
		if looks && history(t, store).Data == before {
			t.Error("the running process sees the same history")
		}
		if testkit.Check(t, store.Close()); nameAt(t, path) == before {
			t.Error("the next process sees the same history")
		}
	}
}

func TestCrowdOfProcesses(t *testing.T) {
	const crowd = 60
	path := tempPath(t)
	var wg sync.WaitGroup
	for range crowd {
		wg.Go(func() {
			if out, err := child(t, "once", path).CombinedOutput(); err != nil {
				t.Errorf("%v: %s", err, out)
			}
		})
	}
	wg.Wait()
	if n := testkit.Must(increment(t.Context(), open(t, path))); n != crowd+1 {
		t.Errorf("the next number is %d", n)
	}
}

// Each size runs out at another write: of the draft, the side files or the log.
func TestFullDisk(t *testing.T) {
	path := tempPath(t)
	// The mount ends with the command, as it is in a namespace of its own.
	onDisk := func(options, program string) (string, error) {
		cmd := exec.CommandContext(t.Context(), "unshare", "-m", "sh", "-c", `mount -t tmpfs -o "$1" none "$2" && exec "$3" "$4" >/dev/null`, "sh", options, filepath.Dir(path), program, path)
		cmd.Env = child(t, "forever", path).Env
		out, err := cmd.CombinedOutput()
		return strings.TrimSpace(string(out)), err
	}
	if out, err := onDisk("size=4k", "true"); err != nil {
		t.Skipf("this user cannot mount: %v: %s", err, out)
	}
	for options := range strings.FieldsSeq("size=4k size=8k size=12k size=16k size=24k size=32k size=44k size=48k size=52k size=64k size=200k " +
		"size=200k,nr_inodes=1 size=200k,nr_inodes=2 size=200k,nr_inodes=3 size=200k,nr_inodes=4") {
		if out, _ := onDisk(options, os.Args[0]); !strings.Contains(out, "the disk is full") || strings.Contains(out, "backup") {
			t.Errorf("with %s: %s", options, out)
		}
	}
}
