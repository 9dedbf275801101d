//go:build unix

package cli

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/firnid/firn"
	"github.com/firnid/firn/internal/testkit"
)

func checkNothingBeside(t *testing.T, store storeFile) {
	t.Helper()
	if left, err := os.ReadDir(filepath.Dir(string(store))); err != nil || len(left) > 0 {
		t.Errorf("left behind: %v, %v", left, err)
	}
}

func TestBackfillFromAPipe(t *testing.T) {
	t.Parallel()
	const rows = 100_000
	second := func(row int) int64 { return 1551398400 + int64(row*7919%20) }
	in := []byte("at\n")
	for row := range rows {
		in = fmt.Appendln(in, second(row))
	}
	store := newStoreFile(t)
	var ids []firn.ID
	for range 2 {
		cmd := store.command(t, "backfill", "snowflake", "-", "--column", "at")
		cmd.Stdin = bytes.NewReader(in)
		layout := firn.MustParseLayout("snowflake")
		for row, line := range strings.Fields(string(run(t, cmd)))[1:] {
			text, at, _ := strings.Cut(line, ",")
			id := firn.MustParseID(text)
			if ids = append(ids, id); at != fmt.Sprint(second(row)) || !layout.Time(id).Equal(time.Unix(second(row), 0)) {
				t.Fatalf("row %d is %s, and its ID carries %v", row, line, layout.Time(id))
			}
		}
	}
	if checkDistinct(t, ids); len(ids) != 2*rows {
		t.Errorf("got %d IDs, want %d", len(ids), 2*rows)
	}
}

func TestBackfillOverATicksCapacityMakesNoStore(t *testing.T) {
	t.Parallel()
	store, layout := newStoreFile(t), firn.MustParseLayout("js53")
	cmd := store.command(t, "backfill", "js53", "-", "--column", "at", "-o", string(store)+".csv")
	cmd.Stdin = strings.NewReader("at\n" + strings.Repeat(layout.Epoch().Add(time.Hour).Format(time.RFC3339+"\n"), int(layout.Slots()*layout.PerTick())+1))
	if err := cmd.Run(); err == nil || !strings.Contains(fmt.Sprint(cmd.Stderr), "more rows have that time") {
		t.Errorf("got %v, %v", err, cmd.Stderr)
	}
	checkNothingBeside(t, store)
}

func TestBackfillCleansUpAfterASignal(t *testing.T) {
	t.Parallel()
	store := newStoreFile(t)
	cmd := store.command(t, "backfill", "snowflake", "-", "--column", "at", "-o", string(store)+".csv")
	cmd.Env = append(cmd.Env, "TMPDIR="+filepath.Dir(string(store)))
	in, err := cmd.StdinPipe()
	testkit.Check(t, err)
	defer in.Close()
	testkit.Check(t, cmd.Start())
	// This is more than a pipe holds, so the command is reading when it returns.
	_, err = fmt.Fprint(in, "at\n", strings.Repeat("1551398400\n", 200_000))
	testkit.Check(t, err)
	testkit.Check(t, cmd.Process.Signal(syscall.SIGTERM))
	if err := cmd.Wait(); fmt.Sprint(err) != "signal: terminated" {
		t.Errorf("got %v, %v", err, cmd.Stderr)
	}
	checkNothingBeside(t, store)
}

func TestBackfillToAnUnwritableStandardOutput(t *testing.T) {
	t.Parallel()
	store := newStoreFile(t)
	readOnly, err := os.Open(os.DevNull)
	testkit.Check(t, err)
	defer readOnly.Close()
	cmd := store.command(t, "backfill", "snowflake", "-", "--column", "at")
	cmd.Stdin, cmd.Stdout = strings.NewReader("at\n1551398400\n"), readOnly
	if err := cmd.Run(); err == nil || !strings.Contains(fmt.Sprint(cmd.Stderr), "cannot write the output") {
		t.Errorf("got %v, %v", err, cmd.Stderr)
	}
	checkNothingBeside(t, store)
}
