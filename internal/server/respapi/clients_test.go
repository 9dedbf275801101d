package respapi

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/redis/go-redis/v9"

	"github.com/firnid/firn/internal/server/service"
	"github.com/firnid/firn/internal/testkit"
	"github.com/firnid/firn/internal/testserver"
)

// withAndWithoutToken runs a client against a new open server, and a new one with tokens.
func withAndWithoutToken(t *testing.T, test func(t *testing.T, url string)) {
	t.Parallel()
	t.Run("open", func(t *testing.T) { test(t, "redis://"+onLoopback(t, service.Config{}, Options{}).addr()) })
	t.Run("token", func(t *testing.T) {
		test(t, "redis://default:"+token+"@"+onLoopback(t, withTokens(), Options{}).addr())
	})
}

// onSocket starts a new open server on a Unix socket, and returns its URL.
func onSocket(t *testing.T) string {
	return "unix://" + newRig(t, testkit.Must(net.Listen("unix", filepath.Join(t.TempDir(), "s"))), service.Config{}, Options{}).addr()
}

func find(t *testing.T, debianPackage, name string) string {
	path, err := testserver.Find(debianPackage, name)
	testserver.Require(t, err)
	return path
}

// expectOutput runs a program, which must print want and nothing else.
func expectOutput(t *testing.T, input, want, program string, args ...string) {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), program, args...)
	cmd.Stdin = strings.NewReader(input)
	if got, err := cmd.CombinedOutput(); err != nil || string(got) != want {
		t.Errorf("%s: %v\ngot:\n%s\nwant:\n%s", program, err, got, want)
	}
}

func TestRedisCLI(t *testing.T) {
	cli := find(t, "redis-tools", "redis-cli")
	withAndWithoutToken(t, func(t *testing.T, url string) {
		args := []string{"--no-auth-warning", "-u", url}
		expectOutput(t, "", "9007199254740993\n", cli, append(args, "NEXT", "huge")...)
		expectOutput(t, "", "1\n2\n", cli, append(args, "-3", "NEXT", "orders", "2")...)
		expectOutput(t, "incr orders\nmulti\nincrby orders 10\nexec\n", "3\nOK\nQUEUED\n13\n", cli, args...)
		expectOutput(t, strings.Repeat("INCR orders\r\n", 50_000),
			"All data transferred. Waiting for the last reply...\nLast reply received from server.\nerrors: 0, replies: 50000\n", cli, append(args, "--pipe")...)
	})
}

func TestPython(t *testing.T) {
	find(t, "python3-redis", "/usr/lib/python3/dist-packages/redis")
	run := func(t *testing.T, url string) {
		expectOutput(t, "", "ok\n", "/usr/bin/python3", "testdata/client.py", url)
	}
	withAndWithoutToken(t, run)
	run(t, onSocket(t))
}

func TestNode(t *testing.T) {
	node := find(t, "nodejs", "node")
	if _, err := os.Stat("testdata/node/node_modules"); err != nil {
		testserver.Require(t, fmt.Errorf(`ioredis or node-redis %w: run "npm ci" in testdata/node`, testserver.ErrMissing))
	}
	for _, script := range []string{"ioredis.js", "node-redis.js"} {
		t.Run(script, func(t *testing.T) {
			run := func(t *testing.T, url string) { expectOutput(t, "", "ok\n", node, "testdata/node/"+script, url) }
			withAndWithoutToken(t, run)
			run(t, onSocket(t))
		})
	}
}

func TestGoRedis(t *testing.T) {
	withAndWithoutToken(t, func(t *testing.T, url string) {
		ctx, client := t.Context(), redis.NewClient(testkit.Must(redis.ParseURL(url)))
		defer client.Close()
		tx := client.TxPipeline()
		first, last := tx.Incr(ctx, "orders"), tx.IncrBy(ctx, "orders", 10)
		testkit.Must(tx.Exec(ctx))
		got := fmt.Sprintln(first.Val(), last.Val(),
			testkit.Must(client.Do(ctx, "NEXT", "huge").Int64()), testkit.Must(client.Do(ctx, "NEXT", "orders", 2).Int64Slice()),
			testkit.Must(client.Command(ctx).Result())["incrby"].Arity, errors.Is(client.Get(ctx, "nope").Err(), redis.Nil))
		if want := "1 11 9007199254740993 [12 13] 3 true\n"; got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	})
}

func TestConcurrentPipelinesShareNoNumber(t *testing.T) {
	t.Parallel()
	client := redis.NewClient(&redis.Options{Addr: onLoopback(t, service.Config{}, Options{}).addr()})
	defer client.Close()
	for _, space := range []string{"orders", "ordered"} {
		got := make([][]int64, 8)
		var wg sync.WaitGroup
		for i := range got {
			wg.Go(func() {
				for size := range 50 {
					pipe := client.Pipeline()
					for range size + 1 {
						pipe.Incr(t.Context(), space)
					}
					for _, reply := range testkit.Must(pipe.Exec(t.Context())) {
						got[i] = append(got[i], reply.(*redis.IntCmd).Val())
					}
				}
				if !slices.IsSorted(got[i]) {
					t.Errorf("one caller's numbers of %s do not rise", space)
				}
			})
		}
		wg.Wait()
		for i, n := range slices.Sorted(slices.Values(slices.Concat(got...))) {
			if n != int64(i+1) {
				t.Fatalf("%s has %d in the place of %d", space, n, i+1)
			}
		}
	}
}

func TestTLS(t *testing.T) {
	t.Parallel()
	donor := httptest.NewTLSServer(nil) // for its certificate
	donor.Close()
	trust := &tls.Config{RootCAs: x509.NewCertPool()}
	trust.RootCAs.AddCert(donor.Certificate())
	addr := onLoopback(t, service.Config{}, Options{TLS: &tls.Config{Certificates: donor.TLS.Certificates}}).addr()

	plain := testkit.Must(net.Dial("tcp", addr))
	defer plain.Close()
	testkit.Must(io.WriteString(plain, "INCR orders\r\n"))
	if got, _ := io.ReadAll(plain); strings.Contains(string(got), ":1") {
		t.Errorf("plain text got %q", got)
	}

	// This is more than sockets hold, so the server has to read ahead.
	conn := testkit.Must(tls.Dial("tcp", addr, trust))
	defer conn.Close()
	text := strings.Repeat("x", 8000)
	testkit.Must(io.WriteString(conn, strings.Repeat(frame("ECHO", text), 2000)+"INCR orders\r\nQUIT\r\n"))
	if got := testkit.Must(io.ReadAll(conn)); string(got) != strings.Repeat("$8000\r\n"+text+"\r\n", 2000)+":1\r\n+OK\r\n" {
		t.Errorf("the %d bytes of replies are wrong", len(got))
	}
}

func TestAnHTTPClientDrawsNothing(t *testing.T) {
	t.Parallel()
	addr := onLoopback(t, service.Config{}, Options{}).addr()
	for _, scheme := range []string{"http://", "https://"} {
		for _, method := range []string{http.MethodPost, http.MethodGet, http.MethodPut} {
			request := testkit.Must(http.NewRequest(method, scheme+addr, strings.NewReader("\r\nINCR orders\r\n")))
			if response, err := new(http.Transport).RoundTrip(request); err == nil {
				response.Body.Close()
				t.Errorf("%s got an HTTP response", method)
			}
		}
	}
	client := redis.NewClient(&redis.Options{Addr: addr})
	defer client.Close()
	if n := testkit.Must(client.Incr(t.Context(), "orders").Result()); n != 1 {
		t.Errorf("the first number is %d", n)
	}
}
