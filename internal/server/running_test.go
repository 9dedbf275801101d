//go:build unix

package server_test

import (
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/metadata"

	"github.com/firnid/firn/internal/server"
	"github.com/firnid/firn/internal/testkit"
	"github.com/firnid/firn/internal/testserver"
	firnv1 "github.com/firnid/firn/proto/firn/v1"
)

const greedy, modest = "hush-greedy-0123456", "hush-modest-0123456"

func serveTwoTokens(t *testing.T, args ...string) *process {
	_, env := newStore(t)
	return serve(t, append(env, "FIRN_TOKENS="+greedy+";"+modest), args...)
}

func (p *process) awaitMetric(line string) {
	p.t.Helper()
	testkit.Eventually(p.t, func() error {
		if metrics, err := (caller{token: modest}).get(p, "/metrics"); !strings.Contains(metrics, "\n"+line) {
			return errors.Join(err, fmt.Errorf("the metrics lack %s", line))
		}
		return nil
	})
}

func TestOneTokenCannotTakeEveryConnection(t *testing.T) {
	t.Parallel()
	for _, protocol := range server.Protocols() {
		p := serveTwoTokens(t, "--max-connections", "4")
		for i := range 5 {
			client := caller{token: greedy}.dial(p, protocol)
			defer client.close()
			if _, err := client.draw("snowflake", 1); i < 4 {
				testkit.Check(t, err)
			} else {
				wantError(t, err, "limit of 4 connections")
			}
		}
		testkit.Check(t, caller{token: modest}.once(p, protocol, "snowflake"))
	}
}

// stall asks for more of the largest batches than sockets hold, and reads none.
func stall(t *testing.T, p *process, protocol server.Protocol) {
	if protocol == server.GRPC {
		conn := testkit.Must(grpc.NewClient(p.addresses[protocol], grpc.WithTransportCredentials(insecure.NewCredentials()), grpc.WithStaticStreamWindowSize(64<<10)))
		t.Cleanup(func() { conn.Close() })
		ctx := metadata.AppendToOutgoingContext(t.Context(), "authorization", "Bearer "+greedy)
		stream := testkit.Must(conn.NewStream(ctx, &grpc.StreamDesc{}, firnv1.IdService_Next_FullMethodName))
		testkit.Check(t, stream.SendMsg(&firnv1.NextRequest{Count: new(int32(100_000))}))
		return
	}
	request := "AUTH " + greedy + "\r\nNEXT snowflake 100000\r\n"
	if protocol == server.HTTP {
		request = "GET /v1/next/snowflake?n=100000 HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer " + greedy + "\r\n\r\n"
	}
	conn := testkit.Must(net.Dial("tcp", p.addresses[protocol]))
	t.Cleanup(func() { conn.Close() })
	testkit.Must(conn.Write([]byte(strings.Repeat(request, 20))))
}

func TestClientsThatDoNotReadDelayNoOtherToken(t *testing.T) {
	t.Parallel()
	for _, protocol := range server.Protocols() {
		t.Run(string(protocol), func(t *testing.T) {
			p := serveTwoTokens(t)
			for range 20 {
				stall(t, p, protocol)
			}
			// One that has to give way is cut, so a connection fewer shows that the memory was full.
			p.awaitMetric("firn_connections 21\n")
			client := caller{token: modest}.dial(p, server.HTTP)
			defer client.close()
			testkit.Eventually(t, func() error {
				start := time.Now()
				if ids, err := client.draw("snowflake", 1025); len(ids) != 1025 || time.Since(start) > 5*time.Second {
					t.Fatalf("%d IDs after %v: %v", len(ids), time.Since(start), err)
				}
				if metrics, err := (caller{token: modest}).get(p, "/metrics"); !strings.Contains(metrics, "\nfirn_connections 21\n") {
					return errors.Join(err, errors.New("no connection has given way"))
				}
				return nil
			})
		})
	}
}

func TestTheTokenFileIsFollowed(t *testing.T) {
	t.Parallel()
	const added = "hush-added-01234567"
	_, env := newStore(t)
	file := writeFile(t, filepath.Join(t.TempDir(), "tokens"), []byte(greedy+"\r"+modest+"\r"))
	p := serve(t, env, "--token-file", file)
	var removed, narrowed []client
	for _, protocol := range server.Protocols() {
		removed, narrowed = append(removed, caller{token: greedy}.dial(p, protocol)), append(narrowed, caller{token: modest}.dial(p, protocol))
	}
	writeFile(t, file, []byte("hush"))
	p.signal(syscall.SIGHUP)
	time.Sleep(1100 * time.Millisecond)
	for _, c := range append(removed, narrowed...) {
		defer c.close()
		testkit.Must(c.draw("snowflake", 1))
	}

	utf16 := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder()
	writeFile(t, file, testkit.Must(utf16.Bytes([]byte(modest+" js53\r\n"+added+"\r\n"))))
	testkit.Eventually(t, func() error { return caller{token: added}.once(p, server.HTTP, "snowflake") })
	for i := range removed {
		_, err := removed[i].draw("snowflake", 1)
		wantError(t, err, "the token")
		_, err = narrowed[i].draw("snowflake", 1)
		wantError(t, err, "does not cover")
		testkit.Must(narrowed[i].draw("js53", 1))
	}
	p.signal(syscall.SIGTERM)
	if log := p.wait(); strings.Count(log, "cannot load the renewed token file") != 1 || strings.Contains(log, "hush") {
		t.Errorf("log:\n%s", log)
	}
}

func (p *process) awaitReady(want bool) {
	p.t.Helper()
	testkit.Until(p.t, fmt.Sprint("ready is ", want), func() bool {
		_, err := caller{}.get(p, "/readyz")
		return want && err == nil || !want && err != nil && strings.HasPrefix(err.Error(), "503")
	})
}

func TestNotReadyOnAStoreThatRefusesWrites(t *testing.T) {
	t.Parallel()
	t.Run("SQLite", func(t *testing.T) {
		location, env := newStore(t)
		p := serve(t, env)
		p.awaitReady(true)
		testkit.Check(t, os.RemoveAll(filepath.Dir(location)))
		p.awaitReady(false)
	})
	t.Run("Redis", func(t *testing.T) {
		redis := testserver.For(t, testserver.Redis)
		admin := caller{}.redis(redis.Addr)
		defer admin.Close()
		p := serve(t, []string{"FIRN_STORE=" + redis.URL()})
		p.awaitReady(true)
		testkit.Check(t, admin.ConfigSet(t.Context(), "maxmemory", "1").Err())
		p.awaitReady(false)
		testkit.Check(t, admin.ConfigSet(t.Context(), "maxmemory", "0").Err())
		p.awaitReady(true)
	})
	t.Run("PostgreSQL", func(t *testing.T) {
		db := testserver.For(t, testserver.Postgres)
		testkit.Check(t, command(t, []string{"FIRN_STORE=" + db.URL()}, "next").Run())
		testkit.Must(db.Exec("CREATE ROLE reader LOGIN; GRANT pg_read_all_data TO reader"))
		_, rest, _ := strings.Cut(db.URL(), "@")
		p := serve(t, []string{"FIRN_STORE=postgres://reader@" + rest})
		p.awaitReady(false)
		testkit.Must(db.Exec("GRANT pg_write_all_data TO reader"))
		p.awaitReady(true)
	})
}
