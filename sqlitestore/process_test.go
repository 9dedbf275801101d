package sqlitestore_test

import (
	"bufio"
	"bytes"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/firnid/firn"
	"github.com/firnid/firn/internal/testkit"
	"github.com/firnid/firn/sqlitestore"
)

// roleVar makes the test binary play a part on the store named by its argument.
const roleVar = "SQLITESTORE_TEST_ROLE"

func TestMain(m *testing.M) {
	role := os.Getenv(roleVar)
	if role == "" {
		os.Exit(m.Run())
	}
	if err := play(context.Background(), role, os.Args[1]); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

// play acts out a role: "once" and "forever" print each number that they take,
// and anything else is SQL to run and hold the locks of. Standard input is the
// cue: its end starts "once", and ends the holding.
func play(ctx context.Context, role, path string) error {
	if role != "once" && role != "forever" {
		return hold(ctx, path, role)
	}
	if _, err := io.ReadAll(os.Stdin); err != nil {
		return err
	}
	store, err := sqlitestore.Open(ctx, path)
	if err != nil {
		return err
	}
	for {
		n, err := increment(ctx, store)
		if err != nil {
			return err
		}
		fmt.Println(n)
		if role == "once" {
			return store.Close()
		}
	}
}

func hold(ctx context.Context, path, query string) error {
	db, err := sql.Open("sqlite", path)
	if err != nil {
		return err
	}
	defer db.Close()
	conn, err := db.Conn(ctx)
	if err != nil {
		return err
	}
	defer conn.Close()
	if _, err := conn.ExecContext(ctx, query); err != nil {
		return err
	}
	fmt.Println("holding")
	_, err = io.ReadAll(os.Stdin)
	return err
}

// increment takes the next number from a counter in the store.
func increment(ctx context.Context, store firn.Store) (int, error) {
	for {
		old, err := store.Get(ctx, "count")
		if err != nil {
			return 0, err
		}
		n, _ := strconv.Atoi(string(old)) // absent is zero
		err = store.CompareAndSwap(ctx, "count", old, []byte(strconv.Itoa(n+1)))
		if !errors.Is(err, firn.ErrConflict) {
			return n + 1, err
		}
	}
}

func child(t *testing.T, role, path string) *exec.Cmd {
	cmd := exec.CommandContext(t.Context(), os.Args[0], path)
	// The race detector would otherwise sleep for a second at exit.
	cmd.Env = append(os.Environ(), roleVar+"="+role, "GORACE=atexit_sleep_ms=0")
	return cmd
}

func TestProcessesRaceOnNewFile(t *testing.T) {
	const processes = 100
	path := t.TempDir() + "/new/dir/ids.db"
	wait, start, err := os.Pipe()
	testkit.Check(t, err)
	defer wait.Close()
	defer start.Close()
	var cmds [processes]*exec.Cmd
	var outputs [processes]bytes.Buffer
	for i := range cmds {
		cmds[i] = child(t, "once", path)
		cmds[i].Stdin, cmds[i].Stdout, cmds[i].Stderr = wait, &outputs[i], &outputs[i]
		testkit.Check(t, cmds[i].Start())
	}
	start.Close()
	taken := map[string]bool{}
	for i, cmd := range cmds {
		if err := cmd.Wait(); err != nil {
			t.Errorf("%v: %s", err, &outputs[i])
		}
		taken[outputs[i].String()] = true
	}
	if got, want := nameAt(t, path), nameAt(t, tempPath(t)); got != want {
		t.Errorf("the history is %q, want a new store's %q", got, want)
	}
	next, err := increment(t.Context(), open(t, path))
	if err != nil || len(taken) != processes || next != processes+1 {
		t.Errorf("%d processes took %d different numbers, and the next is %d, %v", processes, len(taken), next, err)
	}
}

func TestKillKeepsAcknowledgedWrites(t *testing.T) {
	path := tempPath(t)
	last := 0
	for round := range 10 {
		cmd := child(t, "forever", path)
		cmd.Stderr = os.Stderr
		stdout, err := cmd.StdoutPipe()
		testkit.Check(t, err)
		testkit.Check(t, cmd.Start())
		lines := bufio.NewScanner(stdout)
		for i := 0; lines.Scan(); i++ {
			n, err := strconv.Atoi(lines.Text())
			if err != nil || n <= last {
				t.Fatalf("took %q after %d", lines.Text(), last)
			}
			last = n
			if i == round {
				testkit.Check(t, cmd.Process.Kill())
			}
		}
		if err := cmd.Wait(); last <= round {
			t.Fatalf("the child ended early: %v", err)
		}
	}
}

func TestLocksHonourContext(t *testing.T) {
	write := func(ctx context.Context, path string) error {
		store, err := sqlitestore.Open(ctx, path)
		if err != nil {
			return err
		}
		defer store.Close()
		_, err = increment(ctx, store)
		return err
	}
	for blocked, query := range map[string]string{
		"write": "BEGIN IMMEDIATE",
		"open":  "PRAGMA locking_mode = EXCLUSIVE; BEGIN EXCLUSIVE",
	} {
		t.Run(blocked, func(t *testing.T) {
			path := tempPath(t)
			closedStore(t, path, 1)
			holder := child(t, query, path)
			_, err := holder.StdinPipe()
			testkit.Check(t, err)
			stdout, err := holder.StdoutPipe()
			testkit.Check(t, err)
			testkit.Check(t, holder.Start())
			_, err = bufio.NewReader(stdout).ReadString('\n')
			testkit.Check(t, err)

			ctx, cancel := context.WithTimeout(t.Context(), time.Second)
			defer cancel()
			start := time.Now()
			err = write(ctx, path)
			if took := time.Since(start); !errors.Is(err, context.DeadlineExceeded) || took > 3*time.Second {
				t.Fatalf("got %v after %v, want a prompt time-out", err, took)
			}
			if !strings.HasPrefix(err.Error(), "store "+path+": "+blocked) {
				t.Errorf("error %v does not start with the store and %q", err, blocked)
			}
			mentions(t, err, "waiting for a lock")

			testkit.Check(t, holder.Process.Kill())
			if holder.Wait() == nil {
				t.Error("the holder ended before it was killed")
			}
			testkit.Check(t, write(t.Context(), path))
		})
	}
}
