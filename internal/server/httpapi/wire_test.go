package httpapi

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/firnid/firn"
	"github.com/firnid/firn/internal/server/service"
	"github.com/firnid/firn/internal/testkit"
)

const formPost = "POST /v1/next/orders HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/x-www-form-urlencoded\r\n"

// next reads one answer from a bare connection.
func (r *rig) next(from *bufio.Reader) reply {
	r.Helper()
	resp, err := http.ReadResponse(from, nil)
	testkit.Check(r, err)
	defer resp.Body.Close()
	return reply{r, "a bare request", resp.StatusCode, resp.Header, r.rest(resp.Body)}
}

func TestPipelinedRequestsAreAnsweredInOrder(t *testing.T) {
	r := newRig(t, setup{})
	r.counter("others", firn.CounterSpec{Start: 70})
	withQuery := strings.Replace(formPost, "orders", "orders?format=decimal", 1)
	answers := r.dial(bare("/v1/next/orders") + bare("/v1/next/others") + withQuery + "Transfer-Encoding: chunked\r\n\r\n2\r\nn=\r\n1\r\n2\r\n0\r\n\r\n" +
		bare("/v1/next/orders?format=decimal") + "HEAD /v1/uuid?n=5000 HTTP/1.1\r\nHost: localhost\r\n\r\n" + bare("/v1/next/others"))
	for _, want := range []string{"1\n", "70\n", "2\n3\n", "4\n"} {
		r.next(answers).is(want)
	}
	head, err := http.ReadResponse(answers, &http.Request{Method: http.MethodHead})
	testkit.Check(r, err)
	defer head.Body.Close()
	last := r.next(answers)
	if last.is("71\n"); last.header.Get("Server") != "" || last.header.Get("Date") == "" {
		t.Errorf("the header is %v", last.header)
	}
	r.ask("GET /v1/status").has(200, `"name":"orders","kind":"counter","open":1`, `"name":"others","kind":"counter","open":1`)
}

func TestUnreadableRequestsAreRefusedAndNotQuoted(t *testing.T) {
	r := newRig(t, setup{})
	const secret = "Authorization: Bearer " + adminToken + "\r\n"
	large := strings.Repeat("x", 10*maxBody)
	for text, status := range map[string]int{
		"nonsense\r\n" + secret + "\r\n":                                                                     400,
		"GET /v1/next/orders HTTP/1.1\r\n" + secret + "\r\n":                                                 400,
		formPost + "Host: other.example\r\n" + secret + "\r\n":                                               400,
		formPost + "Content-Length: -1\r\n" + secret + "\r\n":                                                400,
		formPost + "Transfer-Encoding: gzip\r\n\r\n":                                                         400,
		formPost + "Transfer-Encoding: chunked\r\n\r\nzz\r\n":                                                400,
		formPost + "Content-Length: 1\r\nContent-Length: 2\r\n\r\n":                                          400,
		bare("/v1/next/%zz"):                                                                                 400,
		bare("v1/next/orders"):                                                                               400,
		formPost + "Cookie: " + large + "\r\n\r\n":                                                           431,
		formPost + "Expect: 100-continue\r\nContent-Length: 99999\r\n\r\n":                                   413,
		formPost + fmt.Sprintf("Content-Length: %d\r\n\r\n", len(large)) + large:                             413,
		formPost + fmt.Sprintf("Transfer-Encoding: chunked\r\n\r\n%x\r\n%s\r\n0\r\n\r\n", len(large), large): 413,
	} {
		got := strings.TrimPrefix(r.rest(r.dial(text+bare("/v1/next/orders"))), "HTTP/1.1 100 Continue\r\n\r\n")
		if !strings.HasPrefix(got, fmt.Sprint("HTTP/1.1 ", status)) || strings.Contains(got, adminToken) || strings.Contains(got, "200 OK") {
			t.Errorf("%.200q got %q", text, got)
		}
	}
	r.ask("GET /v1/next/orders", "Cookie: "+large[:maxHeader-1<<10]).is("1\n")
}

func TestPathsAreTakenAsSent(t *testing.T) {
	r := newRig(t, setup{})
	for _, path := range []string{"/healthz/%2E%2E/v1/next/orders", "/v1%2Fnext/orders", "/v1/next/orders/", "/assets/..%2Findex.html", "/assets/%2E"} {
		r.next(r.dial(bare(path))).has(404)
	}
	for path, want := range map[string]string{"//v1/next/orders?n=2": "/v1/next/orders?n=2", "/a/../api/segment/get/a.b/": "/api/segment/get/a.b/", `/./\a`: "/%5Ca"} {
		if got := r.next(r.dial(bare(path))).has(307).header.Get("Location"); got != want {
			t.Errorf("%s leads to %s", path, got)
		}
	}
	r.next(r.dial(bare("http://other.example/v1/next/orders"))).has(403)
	r.next(r.dial("GET /v1/next/orders HTTP/1.1\r\nHost: other.example@localhost\r\n\r\n")).has(403)
	r.next(r.dial("OPTIONS * HTTP/1.1\r\nHost: localhost\r\n\r\n")).is("")
	r.next(r.dial(bare("http://localhost/v1/next/%6Frders"))).is("1\n")
}

// Such a client reads until the connection ends, and may not know chunks.
func TestClientsThatWantNoKeepAlive(t *testing.T) {
	r := newRig(t, setup{})
	for _, rest := range []string{"HTTP/1.0", "HTTP/1.1\r\nHost: localhost\r\nConnection: Close", "HTTP/1.1\r\nHost: localhost\r\nConnection: TE, close"} {
		_, body, _ := strings.Cut(r.rest(r.dial("GET /v1/next/orders?n=5000 "+rest+"\r\n\r\n")), "\r\n\r\n")
		if strings.Count(body, "\n") != 5000 || strings.Contains(body, "\r") {
			t.Errorf("%q got %.100q", rest, body)
		}
	}
}

func TestListsOfMixedWidthsAreWhole(t *testing.T) {
	r := newRig(t, setup{})
	r.counter("mixed", firn.CounterSpec{Shuffled: true, Max: 99_999})
	for _, query := range []string{"n=3000", "n=3000&format=hex", "n=3000&format=base32", "n=3000&format=base62"} {
		if ids := parse[struct{ IDs []json.RawMessage }](r.ask("GET /v1/next/mixed?"+query, acceptJSON)).IDs; len(ids) != 3000 {
			t.Errorf("%s gave %d IDs", query, len(ids))
		}
	}
}

func (r *rig) connect() (net.Conn, *bufio.Reader) {
	r.Helper()
	c, err := net.Dial("tcp", r.addr)
	testkit.Check(r, err)
	r.Cleanup(func() { c.Close() })
	testkit.Check(r, c.SetDeadline(time.Now().Add(20*time.Second)))
	return c, bufio.NewReader(c)
}

func TestContinueAfterALongSilence(t *testing.T) {
	const limit = time.Second
	r := newRig(t, setup{adjust: func(s *Server) { s.writeTimeout = limit }})
	c, answers := r.connect()
	fmt.Fprint(c, bare("/healthz"))
	r.next(answers).is("ok\n")
	time.Sleep(limit + moment)
	fmt.Fprint(c, formPost+"Expect: 100-continue\r\nContent-Length: 3\r\n\r\n")
	r.next(answers).has(100)
	fmt.Fprint(c, "n=2")
	r.next(answers).is("1\n2\n")
}

func TestACallerWhoHangsUpDrawsNothing(t *testing.T) {
	for name, secure := range map[string]bool{"plain": false, "TLS": true} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, setup{tls: secure})
			ctx, hangUp := context.WithCancel(t.Context())
			gone := make(chan struct{})
			r.store.Before(testkit.Get, func(call testkit.Call) error {
				if call.Key == "space/orders" {
					hangUp()
					<-gone
				}
				return nil
			})
			req, err := http.NewRequestWithContext(ctx, http.MethodGet, r.url+"/v1/next/orders?n=5", nil)
			testkit.Check(r, err)
			if resp, err := r.client.Do(req); err == nil {
				resp.Body.Close()
				t.Error("the request did not wait")
			}
			r.awaitConnections(0)
			close(gone)
			r.ask("GET /v1/next/orders").is("1\n")
		})
	}
}

func TestAbandonedBatchesGiveTheirMemoryBack(t *testing.T) {
	r := newRig(t, setup{})
	for range 20 { // the service has room for 16
		c, answers := r.connect()
		fmt.Fprint(c, bare("/v1/next/orders?n=100000"))
		if line, err := answers.ReadString('\n'); !strings.Contains(line, "200") {
			t.Fatalf("got %q, %v", line, err)
		}
		c.Close()
	}
	r.awaitConnections(0)
}

type lineCounter struct{ atomic.Int64 }

func (l *lineCounter) Write(line []byte) (int, error) {
	l.Add(1)
	return len(line), nil
}

func TestAPanicCostsOneConnection(t *testing.T) {
	var lines lineCounter
	r := newRig(t, setup{
		config: service.Config{Logger: slog.New(slog.NewTextHandler(&lines, &slog.HandlerOptions{Level: slog.LevelError}))},
		opts:   Options{Metrics: http.HandlerFunc(func(http.ResponseWriter, *http.Request) { panic("broken") })},
	})
	if got := r.rest(r.dial(bare("/metrics"))); got != "" || lines.Load() != 1 {
		t.Errorf("got %q, and %d lines of log", got, lines.Load())
	}
	r.awaitConnections(0)
	r.ask("GET /v1/next/orders").is("1\n")
}

// A crowdedListener is out of files at its first try.
type crowdedListener struct {
	net.Listener
	tried bool
}

func (l *crowdedListener) Accept() (net.Conn, error) {
	if !l.tried {
		l.tried = true
		return nil, syscall.EMFILE
	}
	return l.Listener.Accept()
}

func TestServingOutlastsALackOfFilesAndStopsDespiteIdleClients(t *testing.T) {
	r := newRig(t, setup{})
	l, err := net.Listen("tcp", "127.0.0.1:0")
	testkit.Check(r, err)
	served := make(chan error)
	go func() { served <- r.server.Serve(&crowdedListener{Listener: l}) }()
	r.addr = l.Addr().String()
	silent, used := r.dial(""), r.dial(bare("/healthz"))
	r.next(used).is("ok\n")
	ctx, cancel := context.WithTimeout(t.Context(), readTimeout/2)
	defer cancel()
	testkit.Check(r, r.server.Shutdown(ctx))
	testkit.Check(r, <-served)
	if got := r.rest(io.MultiReader(silent, used)); got != "" {
		t.Errorf("got %q", got)
	}
}
