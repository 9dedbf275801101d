//go:build unix

package cli

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/firnid/firn"
	"github.com/firnid/firn/internal/testkit"
)

const endless = "9223372036854775807"

// startReading starts cmd on a pipe, and waits for its first output.
func startReading(t *testing.T, cmd *exec.Cmd) (*bufio.Reader, io.Closer) {
	t.Helper()
	r, w, err := os.Pipe()
	testkit.Check(t, err)
	t.Cleanup(func() { r.Close() })
	cmd.Stdout = w
	testkit.Check(t, cmd.Start())
	w.Close()
	out := bufio.NewReader(r)
	if _, err := out.Peek(1); err != nil {
		t.Fatalf("no output: %v: %v", cmd.Wait(), cmd.Stderr)
	}
	return out, r
}

// closeWhenFull waits until a write to the pipe would block, and closes our end for writing.
func closeWhenFull(t *testing.T, w *os.File) {
	t.Helper()
	defer w.Close()
	testkit.Until(t, "the pipe is full", func() bool {
		writable, err := unix.Poll([]unix.PollFd{{Fd: int32(w.Fd()), Events: unix.POLLOUT}}, 0)
		return err == nil && writable == 0
	})
}

// checkEnd waits for cmd, which must end as described, in silence, with its slots given back.
func checkEnd(t *testing.T, cmd *exec.Cmd, want string, store storeFile, space string) {
	t.Helper()
	if err := cmd.Wait(); fmt.Sprint(err) != want || fmt.Sprint(cmd.Stderr) != "" {
		t.Errorf("ended with %v and stderr %q, want %s and nothing", err, cmd.Stderr, want)
	}
	slots := store.inspect(t, space).Slots
	if len(slots) == 0 || slices.ContainsFunc(slots, func(s firn.Slot) bool { return !s.Released }) {
		t.Errorf("want only released slots, got %+v", slots)
	}
}

func TestSignalWhileBlockedOnPipe(t *testing.T) {
	t.Parallel()
	for _, sig := range []syscall.Signal{syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP} {
		t.Run(sig.String(), func(t *testing.T) {
			t.Parallel()
			skipIfIgnored(t, sig)
			store := newStoreFile(t)
			cmd := store.command(t, "next", "-n", endless)
			out, w, err := os.Pipe()
			testkit.Check(t, err)
			defer out.Close()
			cmd.Stdout = w
			testkit.Check(t, cmd.Start())
			closeWhenFull(t, w)
			testkit.Check(t, cmd.Process.Signal(sig))
			checkEnd(t, cmd, "signal: "+sig.String(), store, "snowflake")
			rest, err := io.ReadAll(out)
			testkit.Check(t, err)
			rising(t, rest)
		})
	}
}

func skipIfIgnored(t *testing.T, sig os.Signal) {
	if signal.Ignored(sig) {
		t.Skip("the tests were started with this signal ignored, and firn inherits that")
	}
}

func TestSignalWhileWritingFile(t *testing.T) {
	t.Parallel()
	store := newStoreFile(t)
	file, err := os.Create(filepath.Join(t.TempDir(), "out"))
	testkit.Check(t, err)
	defer file.Close()
	cmd := store.command(t, "next", "js53", "-n", endless)
	cmd.Stdout = file
	testkit.Check(t, cmd.Start())
	testkit.Until(t, "the file has output", func() bool { return testkit.Must(file.Stat()).Size() > 0 })
	testkit.Check(t, cmd.Process.Signal(syscall.SIGTERM))
	checkEnd(t, cmd, "signal: terminated", store, "js53")
	out, err := os.ReadFile(file.Name())
	testkit.Check(t, err)
	rising(t, out)
}

func TestClosedPipe(t *testing.T) {
	t.Parallel()
	store := newStoreFile(t)
	cmd := store.command(t, "next", "-n", endless)
	_, pipe := startReading(t, cmd)
	testkit.Check(t, pipe.Close())
	checkEnd(t, cmd, "exit status 141", store, "snowflake")
}

func TestWriteErrorIsReported(t *testing.T) {
	t.Parallel()
	readOnly, err := os.Open(os.DevNull)
	testkit.Check(t, err)
	defer readOnly.Close()
	cmd := newStoreFile(t).command(t, "next")
	cmd.Stdout = readOnly
	if err := cmd.Run(); err == nil || !strings.HasPrefix(fmt.Sprint(cmd.Stderr), "firn: write ") {
		t.Errorf("got %v and %q, want a write error", err, cmd.Stderr)
	}
}

func TestWritersShareAPipe(t *testing.T) {
	t.Parallel()
	store := newStoreFile(t)
	r, w, err := os.Pipe()
	testkit.Check(t, err)
	defer r.Close()
	for range 4 {
		cmd := store.command(t, "next", "-n", "50000")
		cmd.Stdout = w
		testkit.Check(t, cmd.Start())
		defer func() { testkit.Check(t, cmd.Wait()) }()
	}
	closeWhenFull(t, w)
	testkit.Until(t, "all of them have a slot", func() bool { return len(store.inspect(t, "snowflake").Slots) >= 4 })
	out, err := io.ReadAll(r)
	testkit.Check(t, err)
	for line := range bytes.Lines(out) {
		if len(line) != 20 {
			t.Fatalf("line %q is not one ID", line)
		}
	}
}

func TestTrueTimeAfterStop(t *testing.T) {
	t.Parallel()
	// The layout is so slow that the process is nearly always waiting for the clock.
	layout := firn.MustParseLayout("time=41,worker=1,sequence=1,tick=50ms,epoch=2025-01-01")
	store := newStoreFile(t)
	run(t, store.command(t, "create", "slow", "--layout", layout.Spec()))
	cmd := store.command(t, "next", "slow", "-n", "160") // three seconds' worth beyond the lead
	out, _ := startReading(t, cmd)
	time.Sleep(100 * time.Millisecond)
	testkit.Check(t, cmd.Process.Signal(syscall.SIGSTOP))
	stopped := time.Now()
	time.Sleep(2 * time.Second)
	resumed := time.Now()
	testkit.Check(t, cmd.Process.Signal(syscall.SIGCONT))
	text, err := io.ReadAll(out)
	testkit.Check(t, err)
	checkEnd(t, cmd, "<nil>", store, "slow")

	const lead = time.Second
	later := slices.DeleteFunc(rising(t, text), func(id firn.ID) bool { return layout.Time(id).Before(stopped.Add(lead + 2*layout.Tick())) })
	if len(later) == 0 {
		t.Fatal("no ID carries a time after the pause")
	}
	if when := layout.Time(later[0]); when.Before(resumed.Add(-layout.Tick())) {
		t.Errorf("the first ID after resuming at %v carries %v", resumed, when)
	}
}

func TestRandomKillsAndPauses(t *testing.T) {
	const seed, atOnce, faults = 1, 6, 120
	random := rand.New(rand.NewPCG(seed, seed))
	store := newStoreFile(t)
	// Few IDs a tick keep the output small, and the marks ahead of the clock.
	run(t, store.command(t, "create", "drill", "--layout", "time=41,worker=8,sequence=4,epoch=2025-01-01"))
	var outs []*bytes.Buffer
	start := func() *exec.Cmd {
		cmd, out := store.command(t, "next", "drill", "-n", endless), new(bytes.Buffer)
		cmd.Stdout, outs = out, append(outs, out)
		testkit.Check(t, cmd.Start())
		return cmd
	}
	end := func(cmd *exec.Cmd, sig syscall.Signal) {
		testkit.Check(t, cmd.Process.Signal(sig))
		_ = cmd.Process.Signal(syscall.SIGCONT) // it may be gone already
		if err := cmd.Wait(); fmt.Sprint(err) != "signal: "+sig.String() {
			t.Errorf("after %v, a process ended with %v: %v", sig, err, cmd.Stderr)
		}
	}
	cmds := make([]*exec.Cmd, atOnce)
	for i := range cmds {
		cmds[i] = start()
	}
	for range faults {
		time.Sleep(time.Duration(random.IntN(30)) * time.Millisecond)
		switch i, fault := random.IntN(atOnce), random.IntN(6); fault {
		case 0:
			end(cmds[i], syscall.SIGKILL)
			cmds[i] = start()
		case 1: // so that slots are reused too
			for _, cmd := range cmds {
				testkit.Check(t, cmd.Process.Signal(syscall.SIGCONT)) // one may be holding the file's lock
			}
			end(cmds[i], syscall.SIGTERM)
			cmds[i] = start()
		case 2, 3:
			testkit.Check(t, cmds[i].Process.Signal(syscall.SIGSTOP))
		default:
			testkit.Check(t, cmds[i].Process.Signal(syscall.SIGCONT))
		}
	}
	for _, cmd := range cmds {
		end(cmd, syscall.SIGKILL)
	}
	all := rising(t, run(t, store.command(t, "next", "drill")))
	issuers := 0
	for _, out := range outs {
		all = append(all, rising(t, out.Bytes())...)
		issuers += min(out.Len(), 1)
	}
	t.Logf("%d IDs from %d of %d processes", len(all), issuers, len(outs))
	if issuers <= atOnce {
		t.Errorf("only %d processes issued IDs", issuers)
	}
	checkDistinct(t, all)
}

func TestDefaultStore(t *testing.T) {
	t.Parallel()
	home := t.TempDir()
	cmd := newStoreFile(t).command(t, "next", "-n", "5")
	cmd.Env = []string{"HOME=" + home, "GORACE=" + noRacePause}
	if ids := rising(t, run(t, cmd)); len(ids) != 5 {
		t.Errorf("got %d IDs, want 5", len(ids))
	}
	state := ".local/state"
	if runtime.GOOS == "darwin" {
		state = "Library/Application Support"
	}
	_, err := os.Stat(filepath.Join(home, state, "firn/ids.db"))
	testkit.Check(t, err)
}

func TestReadOnlyStore(t *testing.T) {
	// Another user cannot enter t.TempDir, nor the test binary's directory.
	dir, err := os.MkdirTemp("", "firn")
	testkit.Check(t, err)
	defer os.RemoveAll(dir)
	testkit.Check(t, os.Chmod(dir, 0o755))
	store := storeFile(filepath.Join(dir, "ids.db"))
	run(t, store.command(t, "next"))
	testkit.Check(t, os.Chmod(string(store), 0o444))

	cmd := store.command(t, "next")
	if os.Geteuid() == 0 { // Permissions do not bind root.
		binary, err := os.ReadFile(cmd.Path)
		testkit.Check(t, err)
		cmd.Path = filepath.Join(dir, "firn")
		testkit.Check(t, os.WriteFile(cmd.Path, binary, 0o700))
		testkit.Check(t, os.Chmod(cmd.Path, 0o755))
		cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: 65534, Gid: 65534}}
	}
	out, err := cmd.Output()
	if err == nil || len(out) > 0 || !strings.Contains(fmt.Sprint(cmd.Stderr), "the file is read-only: let this user write") {
		t.Errorf("got %v, output %q and error %q", err, out, cmd.Stderr)
	}
}

// endings are the ways to end a run that is blocked on a pipe, by how it then exits.
func endings() map[string]func(*exec.Cmd, io.Closer) error {
	return map[string]func(*exec.Cmd, io.Closer) error{
		"exit status 141":    func(_ *exec.Cmd, pipe io.Closer) error { return pipe.Close() },
		"signal: terminated": func(cmd *exec.Cmd, _ io.Closer) error { return cmd.Process.Signal(syscall.SIGTERM) },
	}
}

func TestCounterGivesBack(t *testing.T) {
	t.Parallel()
	for want, end := range endings() {
		for _, ordered := range []string{"--ordered=false", "--ordered"} {
			store := newStoreFile(t)
			run(t, store.command(t, "create", "c", "--counter", ordered))
			cmd := store.command(t, "next", "c", "-n", "999999999999999")
			out, pipe := startReading(t, cmd)
			testkit.Check(t, end(cmd, pipe))
			if err := cmd.Wait(); fmt.Sprint(err) != want || fmt.Sprint(cmd.Stderr) != "" {
				t.Errorf("ended with %v and stderr %q, want %s and nothing", err, cmd.Stderr, want)
			}
			text, _ := io.ReadAll(out) // it may be closed
			printed, taken := uint64(bytes.Count(text, []byte("\n"))), store.inspect(t, "c").Taken
			if taken < printed || taken > printed+firstBlock || taken%maxBatch != 0 {
				t.Errorf("%s, %s: %d numbers are taken after %d were printed", ordered, want, taken, printed)
			}
		}
	}
}

func TestRewindOutranksPipeAndSignal(t *testing.T) {
	t.Parallel()
	for want, end := range endings() {
		file := newStoreFile(t)
		run(t, file.command(t, "create", "c", "--counter", "--ordered", "--start", "100000000000000000", "--max", endless))
		store, restore := file.backUp(t, "c")
		cmd := file.command(t, "next", "c", "-n", "1000000")
		_, pipe := startReading(t, cmd)
		restore()
		testkit.Check(t, store.Close())
		testkit.Check(t, end(cmd, pipe))
		want = strings.Replace(want, "141", "1", 1)
		if err := cmd.Wait(); fmt.Sprint(err) != want || !strings.Contains(fmt.Sprint(cmd.Stderr), `firn: space "c": the store went back`) {
			t.Errorf("ended with %v and stderr %q, want %s and the rewind", err, cmd.Stderr, want)
		}
	}
}
