package cli

import (
	"bytes"
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/firnid/firn"
	"github.com/firnid/firn/internal/testkit"
	"github.com/firnid/firn/sqlitestore"
)

// A storeFile is the path of one test's store.
type storeFile string

func newStoreFile(t *testing.T) storeFile { return storeFile(filepath.Join(t.TempDir(), "ids.db")) }

// command prepares a firn process that does not outlive the test, or a minute.
func (s storeFile) command(t *testing.T, args ...string) *exec.Cmd {
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	t.Cleanup(cancel)
	cmd := exec.CommandContext(ctx, "firn", args...)
	cmd.Env = append(os.Environ(), "FIRN_STORE="+string(s), "GORACE="+noRacePause)
	cmd.Stderr = new(bytes.Buffer)
	return cmd
}

func (s storeFile) inspect(t *testing.T, name string) firn.Space {
	t.Helper()
	store, err := sqlitestore.Open(t.Context(), string(s))
	testkit.Check(t, err)
	defer store.Close()
	space, err := firn.Inspect(t.Context(), store, name)
	testkit.Check(t, err)
	return space
}

func run(t *testing.T, cmd *exec.Cmd) []byte {
	t.Helper()
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%v: %v: %v", cmd.Args, err, cmd.Stderr)
	}
	return out
}

// rising parses one process's output, which must be whole lines of rising IDs.
func rising(t *testing.T, out []byte) (ids []firn.ID) {
	t.Helper()
	var last firn.ID
	for line := range strings.Lines(string(out)) {
		text, whole := strings.CutSuffix(line, "\n")
		id, err := firn.ParseID(text)
		if !whole || err != nil || id <= last {
			t.Fatalf("line %q follows ID %d", line, last)
		}
		ids, last = append(ids, id), id
	}
	return ids
}

func checkDistinct(t *testing.T, ids []firn.ID) {
	t.Helper()
	slices.Sort(ids)
	if repeats := len(ids) - len(slices.Compact(ids)); repeats > 0 {
		t.Errorf("%d of %d IDs are repeats", repeats, len(ids))
	}
}

// drawAtOnce runs so many "firn next" at once, and returns their IDs, sorted and checked for repeats.
// Each process's must rise, unless the space is named shuffled.
func drawAtOnce(t *testing.T, store storeFile, space string, processes, each int) (all []firn.ID) {
	t.Helper()
	cmds := make([]*exec.Cmd, processes)
	outs := make([]bytes.Buffer, len(cmds))
	for i := range cmds {
		cmds[i] = store.command(t, "next", space, "-n", strconv.Itoa(each))
		cmds[i].Stdout = &outs[i]
		testkit.Check(t, cmds[i].Start())
	}
	shuffled := space == "shuffled"
	for i, cmd := range cmds {
		if err := cmd.Wait(); err != nil {
			t.Errorf("%v: %v", err, cmd.Stderr)
		}
		if !shuffled {
			all = append(all, rising(t, outs[i].Bytes())...)
			continue
		}
		for line := range strings.FieldsSeq(outs[i].String()) {
			all = append(all, firn.MustParseID(line))
		}
	}
	if want := processes * each; len(all) != want {
		t.Fatalf("got %d IDs, want %d", len(all), want)
	}
	checkDistinct(t, all)
	return all
}

func TestHundredAtOnce(t *testing.T) { drawAtOnce(t, newStoreFile(t), "snowflake", 100, 5000) }

func TestSuccessiveRunsRise(t *testing.T) {
	t.Parallel()
	// In a layout of seconds, many runs share a tick.
	for _, space := range []string{"snowflake", "idcreator"} {
		store := newStoreFile(t)
		var out []byte
		for range 20 {
			out = append(out, run(t, store.command(t, "next", space, "-n", "3"))...)
		}
		if ids, slots := rising(t, out), store.inspect(t, space).Slots; len(ids) != 60 || len(slots) != 1 {
			t.Errorf("%s: got %d IDs and %d slot records, want 60 and 1", space, len(ids), len(slots))
		}
	}
}

func TestTimeZones(t *testing.T) {
	t.Parallel()
	const spec = "time=41,worker=10,sequence=12,epoch=2024-03-10"
	epoch := time.Date(2024, 3, 10, 0, 0, 0, 0, time.UTC)
	store := newStoreFile(t)
	created := map[string]bool{}
	for _, zone := range []string{"Pacific/Kiritimati", "America/Los_Angeles", "Asia/Kathmandu"} {
		if _, err := time.LoadLocation(zone); err != nil {
			t.Skipf("install tzdata: %v", err)
		}
		in := func(args ...string) []byte {
			cmd := store.command(t, args...)
			cmd.Env = append(cmd.Env, "TZ="+zone)
			return run(t, cmd)
		}
		created[string(in("create", "orders", "--layout", spec))] = true
		before := time.Now().Truncate(time.Millisecond)
		id := rising(t, in("next", "orders"))[0]
		if when := epoch.Add(time.Duration(id>>22) * time.Millisecond); when.Before(before) || when.After(time.Now()) {
			t.Errorf("in %s, an ID drawn at %v carries %v", zone, before, when)
		}
	}
	if len(created) != 1 {
		t.Errorf("the zones describe the space differently: %v", created)
	}
}

func TestStampedVersion(t *testing.T) {
	testkit.Slow(t, "it builds firn")
	t.Parallel()
	out := run(t, exec.CommandContext(t.Context(), "go", "run", "-ldflags=-X main.version=v1.2.3", "../../cmd/firn", "version"))
	if !bytes.HasPrefix(out, []byte("firn v1.2.3 go")) {
		t.Errorf("got %q, want the stamp", out)
	}
}
