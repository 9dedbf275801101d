//go:build unix

package server_test

import (
	"bufio"
	"fmt"
	"io/fs"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/firnid/firn"
	"github.com/firnid/firn/internal/server"
	"github.com/firnid/firn/internal/testkit"
	"github.com/firnid/firn/internal/testserver"
)

// serveSockets starts a server with every protocol on a socket in the working directory.
func serveSockets(t *testing.T) *process {
	return serve(t, nil, "--store", "ids.db", "--http", "unix:http.sock", "--redis", "unix:./redis.sock", "--grpc", "unix://grpc.sock")
}

func listenAt(path string) (server.Listeners, error) {
	endpoints, err := server.Endpoints(map[server.Protocol]string{server.Redis: "unix:" + path})
	if err != nil {
		return nil, err
	}
	return server.Listen(endpoints)
}

func TestStockClientsOnSockets(t *testing.T) {
	t.Chdir(t.TempDir())
	testkit.Check(t, firn.CreateCounter(t.Context(), openStore(t, "ids.db"), "orders", firn.CounterSpec{Start: 7001}))
	defer syscall.Umask(syscall.Umask(0o077))
	p := serveSockets(t)
	for _, host := range []string{"firn", "example.com:80", "2f72756e2f6669726e:0", "%2Frun%2Ffirn.sock", "/run/firn.sock"} {
		conn := testkit.Must(net.Dial("unix", "http.sock"))
		testkit.Must(fmt.Fprintf(conn, "GET /v1/next/snowflake HTTP/1.1\r\nHost: %s\r\n\r\n", host))
		if got, err := bufio.NewReader(conn).ReadString('\n'); got != "HTTP/1.1 200 OK\r\n" {
			t.Errorf("the host %q gets %q, %v", host, got, err)
		}
		conn.Close()
	}
	for i, args := range [][]string{
		{"curl", "-sS", "--unix-socket", "http.sock", "http://firn/v1/next/orders"},
		{"redis-cli", "-s", "redis.sock", "INCR", "orders"},
		{"grpcurl", "-plaintext", "-d", `{"space":"orders"}`, "unix:grpc.sock", "firn.v1.IdService/Next"},
	} {
		if _, err := exec.LookPath(args[0]); err != nil {
			testserver.Require(t, fmt.Errorf("%s %w: install it as .ci/run does", args[0], testserver.ErrMissing))
		}
		if out, err := exec.CommandContext(t.Context(), args[0], args[1:]...).CombinedOutput(); err != nil || !strings.Contains(string(out), fmt.Sprint(7001+i)) {
			t.Errorf("%s: %v: %s", args[0], err, out)
		}
	}
	if mode := testkit.Must(os.Stat("redis.sock")).Mode(); mode != fs.ModeSocket|0o666 {
		t.Errorf("the mode is %v", mode)
	}
	p.signal(syscall.SIGTERM)
	if log := p.wait(); !strings.Contains(log, `"drain":"0s"`) {
		t.Errorf("it drained:\n%s", log)
	}
	if left := testkit.Must(filepath.Glob("*.sock")); left != nil {
		t.Errorf("%v are left", left)
	}
}

func TestOnlyADeadSocketIsReplaced(t *testing.T) {
	t.Chdir(t.TempDir())
	refused := func(path, want string) {
		t.Helper()
		before, _ := os.Lstat(path)
		if _, err := listenAt(path); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.20s: got %v, want %q", path, err, want)
		}
		if after, _ := os.Lstat(path); before != nil && !os.SameFile(before, after) {
			t.Errorf("%s was replaced", path)
		}
	}
	p := serveSockets(t)
	refused("redis.sock", "address already in use: give --redis another")
	p.signal(syscall.SIGKILL)
	<-p.ended
	testkit.Check(t, os.Symlink("redis.sock", "link"))
	testkit.Check(t, os.Mkdir("dir", 0o700))
	for _, path := range []string{"ids.db", "link", "dir"} {
		refused(path, "not a socket")
	}
	refused("absent/redis.sock", "its directory must exist")
	refused(strings.Repeat("x", 108), "the path has 108 bytes")
	refused("", "not a file's path")
	refused("@firn", "not a file's path")

	p = serveSockets(t)
	testkit.Check(t, caller{}.once(p, server.Redis, "snowflake"))

	// A server that stops leaves its successor's socket.
	testkit.Check(t, os.Remove("redis.sock"))
	defer testkit.Must(listenAt("redis.sock")).Close()
	p.signal(syscall.SIGTERM)
	p.wait()
	testkit.Must(net.Dial("unix", "redis.sock")).Close()
}
