//go:build unix

package server_test

import (
	"fmt"
	"os"
	"strings"
	"sync"
	"testing"

	"github.com/firnid/firn/internal/server"
	"github.com/firnid/firn/internal/testkit"
	"github.com/firnid/firn/internal/testserver"
)

// run expects a command to succeed, and returns what it printed.
func run(t *testing.T, env []string, args ...string) string {
	t.Helper()
	out, err := command(t, env, args...).CombinedOutput()
	if err != nil {
		t.Fatalf("firn %v: %v: %s", args, err, out)
	}
	return string(out)
}

// await asks for a path until its answer, or its error, has the text.
func (p *process) await(path, text string) {
	p.t.Helper()
	testkit.Eventually(p.t, func() error {
		if got := fmt.Sprint(caller{}.get(p, path)); !strings.Contains(got, text) {
			return fmt.Errorf("%s gives %.300s, want %q", path, got, text)
		}
		return nil
	})
}

func TestARetiredSpaceStopsBeingServed(t *testing.T) {
	t.Parallel()
	_, env := newStore(t)
	run(t, env, "create", "invoices", "--counter", "--ordered") // so it meets its retirement at once
	p, anyone := serve(t, env), caller{}
	kept := anyone.dial(p, server.Redis)
	defer kept.close()
	testkit.Must(kept.draw("invoices", 1))

	run(t, env, "retire", "invoices")
	_, err := kept.draw("invoices", 1)
	wantError(t, err, "retired")
	p.await("/v1/status", `"usage":[],"memberUsage":[],"spaces":[]`)
	_, err = kept.draw("invoices", 1)
	wantError(t, err, "REFUSED space")
	wantError(t, err, "firn retire --undo")
	wantError(t, anyone.once(p, server.HTTP, "invoices"), `"status":410,"code":"retired"`)
	wantError(t, anyone.once(p, server.GRPC, "invoices"), "FailedPrecondition")

	run(t, env, "retire", "--undo", "invoices")
	testkit.Eventually(t, func() error {
		ids, err := kept.draw("invoices", 1)
		if err == nil && ids[0] < 2 {
			t.Errorf("it started again at %d", ids[0])
		}
		return err
	})
}

func TestAMoveUnderARunningServer(t *testing.T) {
	t.Parallel()
	const password = "open-sesame" // which this PostgreSQL never asks for
	target := strings.Replace(testserver.For(t, testserver.Postgres).URL(), "@", ":"+password+"@", 1)
	location, env := newStore(t)
	run(t, env, "create", "plain", "--counter")
	run(t, env, "create", "ordered", "--counter", "--ordered")
	run(t, env, "create", "shuffled", "--counter", "--shuffled")
	run(t, env, "create", "day:*", "--counter")
	names := []string{"plain", "ordered", "shuffled", "day:1", "js53"}

	var drawn sync.Map
	draw := func(c client, name string) error {
		ids, err := c.draw(name, 50)
		for _, id := range ids {
			if _, again := drawn.LoadOrStore(fmt.Sprint(name, " ", id), true); again {
				t.Errorf("%s repeated %d", name, id)
			}
		}
		return err
	}
	old, anyone := serve(t, env), caller{}
	var load sync.WaitGroup
	for _, name := range names {
		c := anyone.dial(old, server.HTTP)
		defer c.close()
		testkit.Check(t, draw(c, name))
		load.Go(func() {
			for range 2000 {
				if draw(c, name) != nil {
					return
				}
			}
		})
	}
	printed := run(t, append(env, "FIRN_MOVE_TO="+target), "move")
	fresh := serve(t, []string{"FIRN_STORE=" + target})
	for _, name := range names {
		c := anyone.dial(fresh, server.HTTP)
		defer c.close()
		for range 100 {
			testkit.Check(t, draw(c, name))
		}
	}
	load.Wait()

	old.await("/readyz", "was moved")
	old.await("/v1/status", `"state":"moved"`)
	old.await("/metrics", `firn_era_state{state="moved"} 1`)
	fresh.await("/readyz", "ok")
	for protocol, want := range map[server.Protocol]string{server.HTTP: `"status":503,"code":"moved"`, server.Redis: "TRYAGAIN", server.GRPC: "Unavailable"} {
		wantError(t, anyone.once(old, protocol, "ordered"), want)
	}
	old.signal(os.Interrupt)
	said := printed + old.wait() + run(t, env, "status") + string(testkit.Must(os.ReadFile(location)))
	if !strings.Contains(target, password) || strings.Contains(said, password) {
		t.Error("the password was not given, or was printed or stored")
	}
}

func TestCommandsWaitOutAFailover(t *testing.T) {
	if testing.Short() {
		t.Skip("it waits for 15 s")
	}
	t.Parallel()
	primary := testserver.For(t, testserver.Postgres)
	standby := testserver.ReplicaFor(t, primary)
	file, _ := newStore(t)
	commands := [][]string{
		{"next", "invoices"}, {"next"}, {"create", "other", "--counter"}, {"raise", "invoices", "--by", "1"},
		{"retire", "invoices"}, {"recover", "--skip", "1"}, {"move", "--to", file},
	}
	// Each has a store of its own, so that it is the first to meet the new server.
	storeOf := func(s *testserver.Server, i int) []string {
		return []string{fmt.Sprintf("FIRN_STORE=%s&prefix=firn%d", s.URL(), i)}
	}
	for i := range commands {
		run(t, storeOf(primary, i), "create", "invoices", "--counter")
	}
	testkit.Check(t, standby.CatchUp())
	primary.Kill()
	testkit.Check(t, standby.Promote())
	if status := run(t, storeOf(standby, 0), "status"); !strings.HasPrefix(status, "Era 1 is waiting: ") {
		t.Errorf("status:\n%s", status)
	}
	var running sync.WaitGroup
	for i, args := range commands {
		running.Go(func() {
			if out, err := command(t, storeOf(standby, i), args...).CombinedOutput(); err != nil {
				t.Errorf("firn %v: %v: %s", args, err, out)
			}
		})
	}
	running.Wait()
}
