package httpapi_test

import (
	"bufio"
	"cmp"
	"encoding/json"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/firnid/firn"
	"github.com/firnid/firn/internal/cli"
	"github.com/firnid/firn/internal/testkit"
	"github.com/firnid/firn/internal/testserver"
)

// TestMain puts this binary on the PATH as firn.
func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){"firn": func() { os.Exit(cli.Main("")) }})
}

// A move runs the commands of docs/moving.md, as they are written, on a new store.
type move struct {
	*testing.T
	env       []string
	oldRedis  string // the port of the Redis that is being left
	printed   string
	addresses map[string]string // of the server, by protocol
}

// follow runs the commands under a heading, and leaves a server running.
func (m *move) follow(heading string) {
	m.Parallel()
	m.env = []string{"PATH=" + os.Getenv("PATH"), "FIRN_STORE=" + filepath.Join(m.TempDir(), "ids.db")}
	guide, err := os.ReadFile("../../../docs/moving.md")
	testkit.Check(m, err)
	_, section, _ := strings.Cut(strings.ReplaceAll(string(guide), "\r", ""), "\n## "+heading+"\n")
	section, _, _ = strings.Cut(section, "\n## ")
	serve := []string{"serve"}
	for line := range strings.Lines(section) {
		command, _, _ := strings.Cut(line, "#")
		switch words := strings.Fields(command); {
		case !strings.HasPrefix(command, "    ") || len(words) < 2:
		case words[0] == "firn" && words[1] == "serve":
			serve = words[1:]
		case words[0] == "firn":
			m.printed += m.run("firn", words[1:]...)
		case words[0] == "redis-cli":
			m.printed += m.redis(m.oldRedis, words[1:]...)
		}
	}
	m.start(serve)
}

func (m *move) run(program string, args ...string) string {
	m.Helper()
	cmd := exec.Command(program, args...)
	cmd.Env = m.env
	out, err := cmd.CombinedOutput()
	if err != nil {
		m.Fatalf("%s: %v: %s", cmd, err, out)
	}
	return string(out)
}

func (m *move) redis(port string, args ...string) string {
	return m.run("redis-cli", append([]string{"-h", "127.0.0.1", "-p", port}, args...)...)
}

func (m *move) start(args []string) {
	cmd := exec.Command("firn", append(args, "--http", "127.0.0.1:0", "--redis", "127.0.0.1:0", "--log-format", "json")...)
	cmd.Env = m.env
	log, err := cmd.StderrPipe()
	testkit.Check(m, cmp.Or(err, cmd.Start()))
	m.Cleanup(func() {
		testkit.Check(m, cmd.Process.Kill())
		_ = cmd.Wait() // it reports the kill
	})
	m.addresses = map[string]string{}
	for lines := bufio.NewScanner(log); len(m.addresses) < 2; {
		var line struct{ Msg, Protocol, Address string }
		if !lines.Scan() || json.Unmarshal(lines.Bytes(), &line) != nil {
			m.Fatalf("the server did not start: %s", lines.Text())
		}
		if line.Msg == "listening" {
			m.addresses[line.Protocol] = line.Address
		}
	}
}

func (m *move) get(path string) string {
	resp, err := http.Get("http://" + m.addresses["http"] + path)
	testkit.Check(m, err)
	defer resp.Body.Close()
	body, err := io.ReadAll(resp.Body)
	testkit.Check(m, err)
	return string(body)
}

func (m *move) equal(got, want string) {
	m.Helper()
	if got != want {
		m.Errorf("got %q, want %q", got, want)
	}
}

func TestMovingFromLeafSegments(t *testing.T) {
	m := &move{T: t}
	m.follow("From Leaf's segments")
	// Two steps of 2,000 from 1 left max_id at 4001, having granted 1 to 4000.
	m.equal(m.get("/api/segment/get/order"), "4001")
}

func TestMovingFromLeafSnowflakes(t *testing.T) {
	m := &move{T: t}
	m.follow("From Leaf's snowflakes")
	const leafEpoch = 1288834974657
	layout := firn.MustParseLayout("snowflake")
	for _, key := range []string{"a", "b"} {
		id := firn.MustParseID(m.get("/api/snowflake/get/" + key))
		if worker := id >> 12 & 1023; worker < 512 || int64(id>>22)+leafEpoch != layout.Time(id).UnixMilli() {
			t.Errorf("Leaf would read %d as worker %d, or at another time", id, worker)
		}
	}
	if status := m.get("/v1/status"); !strings.Contains(status, `"workers":"512-1023"`) || strings.Contains(status, `"name":"snowflake"`) {
		t.Errorf("the IDs came from the wrong space: %s", status)
	}
}

func TestMovingFromTinyID(t *testing.T) {
	m := &move{T: t}
	m.follow("From TinyID")
	// Two steps of 100,000 from 1 left max_id at 200001, having granted that number too.
	m.equal(m.get("/tinyid/id/nextIdSimple?bizType=test&batchSize=2"), "200002,200003")
	m.equal(m.get("/tinyid/id/nextIdSimple?bizType=test_odd&batchSize=2"), "200003,200005")
}

func TestMovingFromRedis(t *testing.T) {
	_, err := testserver.Find("redis-tools", "redis-cli")
	testserver.Require(t, err)
	m := &move{T: t}
	_, m.oldRedis, _ = net.SplitHostPort(testserver.For(t, testserver.Redis).Addr)
	m.redis(m.oldRedis, "INCRBY", "booking", "336")
	m.equal(m.redis(m.oldRedis, "INCR", "booking"), "337\n")
	m.follow("From Redis INCR")
	if !strings.HasPrefix(m.printed, "337\n") {
		t.Errorf("the commands printed %q", m.printed)
	}
	_, port, _ := net.SplitHostPort(m.addresses["redis"])
	m.equal(m.redis(port, "INCR", "booking"), "338\n")
	if straggler := m.redis(m.oldRedis, "INCR", "booking"); !strings.HasPrefix(straggler, "ERR") {
		t.Errorf("the old key still gave %q", straggler)
	}
}
