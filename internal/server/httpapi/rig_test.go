package httpapi

import (
	"bufio"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/firnid/firn"
	"github.com/firnid/firn/firntest"
	"github.com/firnid/firn/internal/server/service"
	"github.com/firnid/firn/internal/testkit"
)

const (
	adminToken  = "admin-0123456789abcdef"
	ordersToken = "orders-0123456789abcdef"
)

// A rig is a server on a loopback port, whose store has the counter "orders".
type rig struct {
	*testing.T
	store  *testkit.Store
	svc    *service.Service
	server *Server
	addr   string
	url    string
	client *http.Client
	writes atomic.Int64 // system calls, over all connections
}

// A setup is how a rig differs from the default.
type setup struct {
	config service.Config
	opts   Options
	tokens bool
	tls    bool
	adjust func(*Server)
}

type countingListener struct {
	net.Listener
	writes *atomic.Int64
}

type countingConn struct {
	*net.TCPConn
	writes *atomic.Int64
}

func (l countingListener) Accept() (net.Conn, error) {
	c, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	tcp := c.(*net.TCPConn)
	// A small buffer lets one large batch outgrow it.
	return countingConn{tcp, l.writes}, tcp.SetWriteBuffer(128 << 10)
}

func (c countingConn) Write(p []byte) (int, error) {
	c.writes.Add(1)
	return c.TCPConn.Write(p)
}

func newRig(t *testing.T, s setup) *rig {
	t.Parallel()
	r := &rig{T: t, store: testkit.Wrap(firntest.NewStore()), client: &http.Client{Transport: &http.Transport{}}}
	r.counter("orders", firn.CounterSpec{})
	if s.config.Logger == nil {
		s.config.Logger = slog.New(slog.DiscardHandler)
	}
	if s.tokens {
		var err error
		s.config.Tokens, err = service.ParseTokens(adminToken + "\n" + ordersToken + " orders")
		testkit.Check(r, err)
	}
	l, err := net.Listen("tcp", "127.0.0.1:0")
	testkit.Check(r, err)
	r.addr = l.Addr().String()
	r.url = "http://" + r.addr
	if s.tls {
		lender := httptest.NewUnstartedServer(nil) // of a certificate, and a client that trusts it
		lender.EnableHTTP2 = true
		lender.StartTLS()
		lender.Close()
		s.opts.TLS, r.client, r.url = &tls.Config{Certificates: lender.TLS.Certificates}, lender.Client(), "https://"+r.addr
	}
	r.svc = service.New(r.store, s.config)
	if r.server = New(r.svc, s.opts); s.adjust != nil {
		s.adjust(r.server)
	}
	served := make(chan error, 1)
	go func() { served <- r.server.Serve(countingListener{l, &r.writes}) }()
	t.Cleanup(func() {
		r.client.CloseIdleConnections()
		r.store.Fail(testkit.None)
		testkit.Check(r, errors.Join(r.server.Shutdown(context.Background()), <-served, r.svc.Close()))
	})
	return r
}

func (r *rig) counter(name string, spec firn.CounterSpec) {
	r.Helper()
	testkit.Check(r, firn.CreateCounter(r.Context(), r.store, name, spec))
}

// A reply is a response that has been read.
type reply struct {
	*rig
	asked  string
	status int
	header http.Header
	body   string
}

// ask sends a request such as "GET /path" or "POST /path body", with headers
// such as "Accept: text/plain". Any reply must fit the OpenAPI file.
func (r *rig) ask(line string, headers ...string) reply {
	r.Helper()
	words := append(strings.SplitN(line, " ", 3), "")
	req, err := http.NewRequest(words[0], r.url+words[1], strings.NewReader(words[2]))
	testkit.Check(r, err)
	if words[2] != "" {
		req.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	}
	for _, header := range headers {
		name, value, _ := strings.Cut(header, ": ")
		if req.Header.Set(name, value); name == "Host" {
			req.Host = value
		}
	}
	resp, err := r.client.Do(req)
	testkit.Check(r, err)
	defer resp.Body.Close()
	body, err := io.ReadAll(resp.Body)
	testkit.Check(r, err)
	got := reply{r, line[:min(len(line), 100)] + " " + strings.Join(headers, "; "), resp.StatusCode, resp.Header, string(body)}
	if resp.Header.Get("Cache-Control") != "no-store" {
		r.Errorf("%s: may be cached", got.asked)
	}
	got.conform(req)
	return got
}

// is requires status 200 and exactly this body.
func (r reply) is(body string) {
	r.Helper()
	if r.status != http.StatusOK || r.body != body {
		r.Errorf("%s: got %d %.200q, want %q", r.asked, r.status, r.body, body)
	}
}

// has requires a status, and a body that contains each part.
func (r reply) has(status int, parts ...string) reply {
	r.Helper()
	for _, part := range append(parts, "") {
		if r.status != status || !strings.Contains(r.body, part) {
			r.Errorf("%s: got %d %.400s, want %d with %q", r.asked, r.status, r.body, status, part)
			break
		}
	}
	return r
}

func parse[T any](r reply) (value T) {
	r.Helper()
	testkit.Check(r, json.Unmarshal([]byte(r.has(http.StatusOK).body), &value))
	return value
}

// dial opens a bare connection and sends text on it.
func (r *rig) dial(text string) *bufio.Reader {
	r.Helper()
	c, err := net.Dial("tcp", r.addr)
	testkit.Check(r, err)
	r.Cleanup(func() { c.Close() })
	testkit.Check(r, c.SetDeadline(time.Now().Add(20*time.Second)))
	_, err = io.WriteString(c, text)
	testkit.Check(r, err)
	return bufio.NewReader(c)
}

func (r *rig) awaitConnections(n int64) {
	r.Helper()
	testkit.Until(r, "the count of connections is right", func() bool { return r.svc.Connections() == n })
}

func bearer(token string) string { return "Authorization: Bearer " + token }
