//go:build linux

package doctest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/firnid/firn/internal/testkit"
	"github.com/firnid/firn/internal/testserver"
)

// A desk is where one page's reader works.
type desk struct {
	*testing.T
	dir      string
	env      []string
	snippets func() (program string, err error)
	stores   map[testserver.Kind]*testserver.Server
	ports    map[string]string // of the desk's servers, by what the page calls them
	stop     func()            // ends firn serve
}

func newDesk(t *testing.T, snippets func() (string, error)) *desk {
	d := &desk{T: t, dir: t.TempDir(), snippets: snippets, stop: func() {},
		stores: map[testserver.Kind]*testserver.Server{}, ports: map[string]string{}}
	d.env = []string{"HOME=" + t.TempDir(), "PATH=" + os.Getenv("PATH"), "CHECKOUT=" + inCheckout("."),
		"SHELL=/bin/bash", "TERM=dumb", "NO_COLOR=1", "LANG=C.UTF-8", "CURL_HOME=" + testkit.Must(filepath.Abs("testdata")),
		// Go keeps its caches and settings, fetches nothing and installs out of the way.
		"XDG_CONFIG_HOME=" + testkit.Must(os.UserConfigDir()), "GOPROXY=off", "GOFLAGS=-buildvcs=false", "GOBIN=" + t.TempDir()}
	caches := strings.Split(string(testkit.Must(exec.Command("go", "env", "GOCACHE", "GOMODCACHE").Output())), "\n")
	d.env = append(d.env, "GOCACHE="+caches[0], "GOMODCACHE="+caches[1])
	return d
}

func (d *desk) perform(s step) error {
	switch s.language {
	case "text":
		if regexp.MustCompile(`(?m)^\$ `).MatchString(s.text) {
			return errors.New("a block with commands must be sh or console")
		}
		return nil
	case "sh", "console":
		return d.shell(s)
	case "go":
		return d.snippet(s.block)
	case "python":
		d.need("python3-redis", "/usr/lib/python3/dist-packages/redis")
		return d.interpret(s.text, "/usr/bin/python3", "-c")
	case "js":
		d.need("nodejs", "node")
		if strings.Contains(s.text, "import ") {
			d.need(`npm, and "npm ci" in internal/server/respapi/testdata/node`, filepath.Join(d.dir, "node_modules/ioredis"))
		}
		return d.interpret(s.text, "node", "--input-type=module", "-e")
	case "sql":
		return d.sql(s.text)
	}
	return fmt.Errorf("cannot run a block of language %q: fence it with one that doc.go lists, or add it to notRun", s.language)
}

func (d *desk) need(debianPackage, program string) {
	_, err := testserver.Find(debianPackage, program)
	testserver.Require(d, err)
}

// store returns the desk's server of this kind, which starts at its first use.
func (d *desk) store(kind testserver.Kind) *testserver.Server {
	if d.stores[kind] == nil {
		d.stores[kind] = testserver.For(d, kind)
		_, d.ports[string(kind)], _ = net.SplitHostPort(d.stores[kind].Addr)
	}
	return d.stores[kind]
}

// localize points text at the desk's servers, or fails.
func (d *desk) localize(text string, ports map[string]string) (string, error) {
	text = regexp.MustCompile(`postgres://[^\s'"]+`).ReplaceAllStringFunc(text, func(string) string {
		return d.store(testserver.Postgres).URL()
	})
	text = redirect(text, ports)
	return text, checkAddresses(text, ports)
}

// command prepares a process that does not outlive the test.
func (d *desk) command(program string, args ...string) *exec.Cmd {
	ctx, cancel := context.WithTimeout(d.Context(), 5*time.Minute) // enough for a cold build
	d.Cleanup(cancel)
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Dir, cmd.Env, cmd.WaitDelay = d.dir, d.env, time.Second
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	return cmd
}

func run(cmd *exec.Cmd) error {
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%w\n%s", err, out)
	}
	return nil
}

func (d *desk) interpret(text, interpreter string, args ...string) error {
	text, err := d.localize(text, d.ports)
	if err != nil {
		return err
	}
	return run(d.command(interpreter, append(args, text)...))
}

func (d *desk) sql(text string) error {
	switch {
	case strings.HasPrefix(text, "-- PostgreSQL"):
		return run(d.command("psql", "-X", d.store(testserver.Postgres).URL(), "-c", "CREATE ROLE firn", "-c", text))
	case strings.HasPrefix(text, "-- MySQL"):
		host, port, _ := net.SplitHostPort(d.store(testserver.MySQL).Addr)
		return run(d.command("mariadb", "--no-defaults", "-h", host, "-P", port, "-u", "root", "test", "-e", "CREATE USER firn;\n"+text))
	}
	return errors.New(`start the block with "-- PostgreSQL" or "-- MySQL"`)
}

// shell runs a command, and keeps the variables that it sets for the next.
func (d *desk) shell(s step) error {
	if regexp.MustCompile(`^(\w+=\S+ )*firn serve\b`).MatchString(s.text) {
		return d.serve(s.text)
	}
	for client, source := range map[string]string{"curl": "curl", "redis-cli": "redis-tools", "openssl": "openssl",
		"grpcurl": "golang, and go install grpcurl as .ci/run does"} {
		if regexp.MustCompile(`\b` + client + ` `).MatchString(s.text) {
			d.need(source, client)
		}
	}
	text, err := d.localize(s.text, d.ports)
	if err != nil {
		return err
	}
	text = strings.ReplaceAll(text, "/path/to/firn", `"$CHECKOUT"`)
	if strings.Contains(text, " ./cmd/firn") {
		text = `cd "$CHECKOUT"; ` + text
	}
	scratch := d.TempDir()
	script, variables := filepath.Join(scratch, "step.sh"), filepath.Join(scratch, "env")
	testkit.Check(d.T, os.WriteFile(script, fmt.Appendf(nil, "set -aeuo pipefail\ntrap 'env -0 >%q' EXIT\n%s", variables, text), 0o600))

	if s.language == "sh" {
		err = run(d.command("bash", script))
	} else {
		err = d.console(script, s.output)
	}
	saved, missing := os.ReadFile(variables)
	d.env = strings.Split(strings.TrimSuffix(string(saved), "\x00"), "\x00")
	return cmp.Or(err, missing)
}

// console runs a script on a terminal. It may fail only with an error that the page shows.
func (d *desk) console(script, want string) error {
	out, err := d.command("script", "-qec", fmt.Sprintf("bash %q", script), os.DevNull).CombinedOutput()
	got := strings.ReplaceAll(string(out), "\r\n", "\n")
	if !matches(got, want) {
		return fmt.Errorf("it printed:\n%s\nbut the page says:\n%s", got, want)
	}
	if strings.HasPrefix(want, "firn: ") || strings.Contains(want, `"status":4`) {
		return nil
	}
	return err
}
