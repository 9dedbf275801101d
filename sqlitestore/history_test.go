package sqlitestore_test

import (
	"bufio"
	"bytes"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/firnid/firn"
	"github.com/firnid/firn/internal/testkit"
	"github.com/firnid/firn/internal/testserver"
	"github.com/firnid/firn/sqlitestore"
	"github.com/firnid/firn/storetest"
)

func history(t *testing.T, store *sqlitestore.Store) firn.History {
	t.Helper()
	h, err := store.History(t.Context())
	testkit.Check(t, err)
	return h
}

// nameAt opens the store for long enough to read its history's name.
func nameAt(t *testing.T, path string) string {
	t.Helper()
	store := open(t, path)
	defer store.Close()
	return history(t, store).Data
}

// shell runs a command in a process of its own, which has its own locks.
func shell(t *testing.T, command ...string) {
	t.Helper()
	program, err := testserver.Find(map[string]string{"cp": "coreutils", "sqlite3": "sqlite3"}[command[0]], command[0])
	testserver.Require(t, err)
	if out, err := exec.CommandContext(t.Context(), program, command[1:]...).CombinedOutput(); err != nil {
		t.Fatalf("%s: %v: %s", command, err, out)
	}
}

func takeOne(t *testing.T, path string) {
	t.Helper()
	if out, err := child(t, "once", path).CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
}

// crash kills a process once it has taken n numbers.
func crash(t *testing.T, path string, n int) {
	t.Helper()
	cmd := child(t, "forever", path)
	cmd.Stderr = os.Stderr
	stdout, err := cmd.StdoutPipe()
	testkit.Check(t, errors.Join(err, cmd.Start()))
	for lines := bufio.NewScanner(stdout); n > 0 && lines.Scan(); {
		n--
	}
	testkit.Check(t, cmd.Process.Kill())
	if err := cmd.Wait(); n > 0 {
		t.Fatalf("the child ended early: %v", err)
	}
}

// restores are the ways to put a backup in a store's place.
func restores(t *testing.T, test func(t *testing.T, restore func(backup, path string))) {
	t.Run("cp", func(t *testing.T) { test(t, func(backup, path string) { shell(t, "cp", backup, path) }) })
	t.Run("sqlite3", func(t *testing.T) {
		test(t, func(backup, path string) { shell(t, "sqlite3", path, ".restore '"+backup+"'") })
	})
}

func TestRestoreChangesHistory(t *testing.T) {
	restores(t, func(t *testing.T, restore func(backup, path string)) {
		old, recent, path := tempPath(t), tempPath(t), tempPath(t)
		shell(t, "cp", "testdata/format1.db", old)
		shell(t, "cp", old, path)
		seen := map[string]bool{nameAt(t, path): true}
		takeOne(t, path)
		shell(t, "cp", path, recent)
		for round, backup := range []string{recent, recent, old, old, recent} {
			takeOne(t, path)
			if !seen[nameAt(t, path)] {
				t.Errorf("round %d: a write changed the history", round)
			}
			restore(backup, path)
			name := nameAt(t, path)
			if seen[name] || nameAt(t, path) != name {
				t.Errorf("round %d: the history is %q and then %q, after %v", round, name, nameAt(t, path), seen)
			}
			seen[name] = true
		}
	})
}

func TestCounterRefusesAfterRestore(t *testing.T) {
	for _, format := range []int{1, 2} {
		path, backup := tempPath(t), tempPath(t)
		use := func(do func(firn.Store) error) error {
			store := open(t, path)
			defer store.Close()
			return do(store)
		}
		var last firn.ID
		next := func(store firn.Store) error {
			counter, err := firn.OpenCounter(t.Context(), store, "tickets", firn.CounterOptions{})
			if err != nil {
				return err
			}
			defer counter.Close()
			id, err := counter.Next(t.Context())
			if err == nil && id <= last {
				t.Errorf("format %d: took %d after %d", format, id, last)
			}
			last = max(last, id)
			return err
		}
		shell(t, "cp", "testdata/format1.db", path)
		if format == 2 {
			testkit.Check(t, use(next))
		}
		shell(t, "cp", path, backup)
		testkit.Check(t, errors.Join(use(next), use(next)))
		shell(t, "cp", backup, path)
		if err := use(next); !errors.Is(err, firn.ErrRewound) {
			t.Errorf("format %d: after the restore, got %v", format, err)
		}
		testkit.Check(t, use(func(store firn.Store) error { return firn.Recover(t.Context(), store, 1000) }))
		testkit.Check(t, use(next))
	}
}

// The log has the newest count of writes, but not the page of every record.
func TestRestoreUnderCrashedLog(t *testing.T) {
	path, backup := tempPath(t), tempPath(t)
	closedStore(t, path, 100)
	takeOne(t, path)
	shell(t, "cp", path, backup)
	store := open(t, path)
	before := history(t, store).Data
	testkit.Check(t, store.CompareAndSwap(t.Context(), "slot/a/99", bytes.Repeat([]byte("v"), 200), bytes.Repeat([]byte("w"), 200)))
	testkit.Check(t, store.Close())
	crash(t, path, 5)
	shell(t, "cp", backup, path)
	if nameAt(t, path) == before {
		t.Error("the history is the same")
	}
}

func TestRestoreUnderRunningProcess(t *testing.T) {
	restores(t, func(t *testing.T, restore func(backup, path string)) {
		for _, writes := range []int{1, 2, 50} {
			path, backup := tempPath(t), tempPath(t)
			closedStore(t, path, 100)
			takeOne(t, path)
			shell(t, "cp", path, backup)
			store := open(t, path)
			before := history(t, store)
			ctx := firn.WithHistory(t.Context(), before)
			testkit.Check(t, store.CompareAndSwap(ctx, "slot/a/99", bytes.Repeat([]byte("v"), 200), bytes.Repeat([]byte("w"), 200)))
			for range writes - 1 {
				testkit.Must(increment(ctx, store))
			}
			restore(backup, path)
			if history(t, store).Data == before.Data {
				t.Errorf("after %d writes, the history is the same", writes)
			}
			if err := store.CompareAndSwap(ctx, "a", nil, []byte("v")); !errors.Is(err, firn.ErrConflict) {
				t.Errorf("after %d writes, a swap in the old history returned %v", writes, err)
			}
		}
	})
}

func TestSwapIsFirstToSeeRestore(t *testing.T) {
	path, backup := tempPath(t), tempPath(t)
	closedStore(t, path, 1)
	shell(t, "cp", path, backup)
	store := open(t, path)
	ctx := firn.WithHistory(t.Context(), history(t, store))
	testkit.Check(t, store.CompareAndSwap(ctx, "a", nil, []byte("v")))
	shell(t, "sqlite3", path, ".restore '"+backup+"'")
	if err := store.CompareAndSwap(ctx, "a", nil, []byte("v")); !errors.Is(err, firn.ErrConflict) {
		t.Errorf("the swap returned %v", err)
	}
}

// A restore holds the lock while readers still see the file as it was. A write that
// waits for it brings the count back up to the witness's, if the backup is one behind.
func TestSwapThatWaitedForRestoreSeesIt(t *testing.T) {
	path := tempPath(t)
	store := open(t, path)
	before := history(t, store)
	ctx := firn.WithHistory(t.Context(), before)
	testkit.Check(t, store.CompareAndSwap(ctx, "lost", nil, []byte("v")))

	db := testkit.Must(sql.Open("sqlite", path))
	defer db.Close()
	restore := testkit.Must(db.BeginTx(t.Context(), nil))
	testkit.Must(restore.ExecContext(t.Context(), "DELETE FROM firn_records WHERE name = 'lost'; UPDATE firn_ledger SET writes = writes - 1"))
	swapped := make(chan error)
	go func() { swapped <- store.CompareAndSwap(ctx, "waits", nil, []byte("v")) }()
	brief, cancel := context.WithTimeout(ctx, 100*time.Millisecond)
	defer cancel()
	if err := store.CompareAndSwap(brief, "gives up", nil, []byte("v")); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("during the restore, a swap returned %v", err)
	}
	testkit.Check(t, restore.Commit())
	if err := <-swapped; err == nil || history(t, store) == before {
		t.Errorf("the swap returned %v, and the history is %v", err, history(t, store))
	}
}

func TestLostLogChangesHistory(t *testing.T) {
	path := tempPath(t)
	before := nameAt(t, path)
	running := open(t, path)
	for round := range 3 {
		// Another process's Close must not make the file look whole.
		takeOne(t, path)
		for range 3 {
			testkit.Must(increment(t.Context(), running))
		}
		alone := tempPath(t)
		shell(t, "cp", path, alone)
		if name := nameAt(t, alone); name == before || nameAt(t, alone) != name {
			t.Errorf("round %d: a copy of a running store has the history %q", round, name)
		}
	}
	testkit.Check(t, running.Close())

	crash(t, path, 5)
	alone := tempPath(t)
	shell(t, "cp", path, alone)
	testkit.Check(t, os.Remove(path+"-wal"))
	if nameAt(t, alone) == before || nameAt(t, path) == before {
		t.Errorf("without the log, the copy has the history %q and the store %q", nameAt(t, alone), nameAt(t, path))
	}
}

func TestUpkeepKeepsHistory(t *testing.T) {
	path := tempPath(t)
	want := nameAt(t, path)
	move := func(suffixes ...string) {
		to := tempPath(t)
		for _, suffix := range suffixes {
			testkit.Check(t, os.Rename(path+suffix, to+suffix))
		}
		path = to
	}
	for name, upkeep := range map[string]func(){
		"VACUUM":                     func() { execSQL(t, path, "VACUUM") },
		"move alone":                 func() { move("") },
		"move with the witness":      func() { move("", "-witness") },
		"lose the witness":           func() { testkit.Check(t, os.Remove(path+"-witness")) },
		"tear the witness":           func() { testkit.Check(t, os.WriteFile(path+"-witness", []byte("\x7f23456789012"), 0o600)) },
		"write as format 1 does":     func() { execSQL(t, path, "UPDATE firn_records SET value = x'37' WHERE name = 'count'") },
		"crash and move with a log":  func() { crash(t, path, 3); move("", "-wal") },
		"crash and VACUUM":           func() { crash(t, path, 3); execSQL(t, path, "VACUUM") },
		"crash, open and move alone": func() { crash(t, path, 3); nameAt(t, path); move("") },
		"crash often": func() {
			for n := range 20 {
				crash(t, path, n)
			}
		},
	} {
		takeOne(t, path)
		upkeep()
		if got := nameAt(t, path); got != want {
			t.Fatalf("%s: the history is %q, want %q", name, got, want)
		}
	}
}

func TestBusyProcessesKeepHistory(t *testing.T) {
	path := tempPath(t)
	shell(t, "cp", "testdata/format1.db", path)
	store := open(t, path)
	want := history(t, store)
	t.Run("crashes", func(t *testing.T) {
		for i := range 3 {
			t.Run(fmt.Sprint(i), func(t *testing.T) {
				t.Parallel()
				for range 4 {
					crash(t, path, 100)
					takeOne(t, path)
					history(t, store)
				}
			})
		}
	})
	if got := history(t, store); got != want {
		t.Errorf("the history is %v, want %v", got, want)
	}
	storetest.SameHistory(t, store, open(t, path))
}

func TestOpenRefusesOrphanedWitness(t *testing.T) {
	path := tempPath(t)
	closedStore(t, path, 1)
	testkit.Check(t, os.Remove(path))
	_, err := sqlitestore.Open(t.Context(), path)
	mentions(t, err, path, "is missing", "remove the -witness file")
	testkit.Check(t, os.Remove(path+"-witness"))
	closedStore(t, path, 1)
}

func TestOpenRefusesHardLink(t *testing.T) {
	path, link := tempPath(t), tempPath(t)
	closedStore(t, path, 1)
	testkit.Check(t, os.Link(path, link))
	for _, name := range []string{path, link} {
		out, err := child(t, "once", name).CombinedOutput()
		mentions(t, errors.Join(err, errors.New(string(out))), name, "hard link", "remove the other names")
	}
	// A draft that its creator left behind is no reason to refuse.
	testkit.Check(t, os.Rename(link, strings.TrimSuffix(path, "ids.db")+".firn-new-1"))
	takeOne(t, path)
	onlyFile(t, path)
}
