package cli

import (
	"errors"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/firnid/firn"
	"github.com/firnid/firn/internal/testkit"
	"github.com/firnid/firn/sqlitestore"
)

// noRacePause keeps the race detector from pausing each process for a second as it exits.
const noRacePause = "atexit_sleep_ms=0"

// TestMain puts this binary on the PATH as firn.
func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){"firn": func() { os.Exit(Main("")) }})
}

func TestScripts(t *testing.T) {
	t.Parallel()
	testscript.Run(t, testscript.Params{
		Dir:                 "testdata",
		RequireExplicitExec: true,
		Setup: func(env *testscript.Env) error {
			env.Setenv("FIRN_STORE", filepath.Join(env.WorkDir, "ids.db"))
			env.Setenv("GORACE", noRacePause)
			env.Setenv("YEAR", strconv.Itoa(testkit.Year()))
			soon, err := firn.MustParseLayout("snowflake").Make(firn.Parts{Time: time.Now().Add(time.Hour)})
			env.Setenv("IN_AN_HOUR", soon.String())
			return err
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"refused": refused, "ids": checkIDs, "hold": hold(t), "truncate": truncate,
			"numbers": checkNumbers, "rewind": rewind(t), "put": put(t),
		},
	})
}

// refused ARG... runs firn, and expects a failure with one line of error and no output.
func refused(ts *testscript.TestScript, _ bool, args []string) {
	err := ts.Exec("firn", args...)
	stdout, stderr := ts.ReadFile("stdout"), ts.ReadFile("stderr")
	if err == nil || stdout != "" || !strings.HasPrefix(stderr, "firn: ") || strings.Count(stderr, "\n") != 1 {
		ts.Fatalf("want a failure with one line of error and no output; got %v", err)
	}
}

// ids COUNT LAYOUT FORM [FIELD=N...] expects stdout to hold so many rising IDs of the last minute.
func checkIDs(ts *testscript.TestScript, _ bool, args []string) {
	layout := firn.MustParseLayout(args[1])
	form, err := firn.ParseForm(args[2])
	ts.Check(err)
	lines := strings.Fields(ts.ReadFile("stdout"))
	if strconv.Itoa(len(lines)) != args[0] {
		ts.Fatalf("got %d IDs, want %s", len(lines), args[0])
	}
	var last firn.ID
	for _, line := range lines {
		id, err := form.Parse(line)
		ts.Check(err)
		parts, err := layout.Split(id)
		ts.Check(err)
		if id <= last || time.Since(parts.Time).Abs() > time.Minute {
			ts.Fatalf("ID %d follows %d and carries the time %v", id, last, parts.Time)
		}
		for _, want := range args[3:] {
			name, value, _ := strings.Cut(want, "=")
			if got, _ := parts.Get(name); strconv.FormatInt(got, 10) != value {
				ts.Fatalf("ID %d has %s=%d, want %s", id, name, got, want)
			}
		}
		last = id
	}
}

// hold SPACE WORKER HOST leaves a slot held in the name of a host, which is a
// JSON string's inside, as a crash there would.
func hold(t *testing.T) func(*testscript.TestScript, bool, []string) {
	return func(ts *testscript.TestScript, _ bool, args []string) {
		ctx := t.Context()
		store, err := sqlitestore.Open(ctx, ts.Getenv("FIRN_STORE"))
		ts.Check(err)
		defer store.Close()
		worker, err := parseNumber(args[1])
		ts.Check(err)
		gen, err := firn.Open(ctx, store, args[0], firn.Options{Pin: pins{"worker": worker}, MinHold: time.Hour})
		ts.Check(err)
		key := "slot/" + args[0] + "/" + args[1]
		held, err := store.Get(ctx, key)
		ts.Check(err)
		ts.Check(gen.Close())
		released, err := store.Get(ctx, key)
		ts.Check(err)
		host, err := os.Hostname()
		ts.Check(err)
		renamed := strings.Replace(string(held), `"host":"`+host, `"host":"`+args[2], 1)
		ts.Check(store.CompareAndSwap(ctx, key, released, []byte(renamed)))
	}
}

// truncate FILE SIZE cuts a file short.
func truncate(ts *testscript.TestScript, _ bool, args []string) {
	size, err := parseNumber(args[1])
	ts.Check(err)
	ts.Check(os.Truncate(ts.MkAbs(args[0]), size))
}

// numbers FIRST LAST [shuffled] expects stdout to hold each of these numbers
// once: in order, or else out of order.
func checkNumbers(ts *testscript.TestScript, _ bool, args []string) {
	var got, want []firn.ID
	for line := range strings.FieldsSeq(ts.ReadFile("stdout")) {
		got = append(got, firn.MustParseID(line))
	}
	for id := firn.MustParseID(args[0]); id <= firn.MustParseID(args[1]); id++ {
		want = append(want, id)
	}
	if sorted := slices.IsSorted(got); sorted == (len(args) > 2) || !slices.Equal(slices.Sorted(slices.Values(got)), want) {
		ts.Fatalf("got %d numbers (sorted: %t), want %v", len(got), sorted, args)
	}
}

// rewind SPACE COUNT has a live user draw so many numbers, and then find the
// counter restored to what it was before.
func rewind(t *testing.T) func(*testscript.TestScript, bool, []string) {
	return func(ts *testscript.TestScript, _ bool, args []string) {
		store, restore := storeFile(ts.Getenv("FIRN_STORE")).backUp(t, args[0])
		counter, err := firn.OpenCounter(t.Context(), store, args[0], firn.CounterOptions{Logger: slog.New(slog.DiscardHandler)})
		ts.Check(err)
		ts.Check(counter.Fill(t.Context(), make([]firn.ID, firn.MustParseID(args[1]))))
		restore()
		if err := counter.Close(); !errors.Is(err, firn.ErrRewound) && counter.Status().Rewinds == 0 {
			ts.Fatalf("closing gave %v, and no rewind was noticed", err)
		}
		ts.Check(store.Close())
	}
}
