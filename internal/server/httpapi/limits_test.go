package httpapi

import (
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"io"
	"log/slog"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/firnid/firn/internal/server/service"
	"github.com/firnid/firn/internal/testkit"
)

const moment = 300 * time.Millisecond

func bare(path string) string { return "GET " + path + " HTTP/1.1\r\nHost: localhost\r\n\r\n" }

// rest returns all that arrives until the server closes the connection.
func (r *rig) rest(from io.Reader) string {
	r.Helper()
	all, err := io.ReadAll(from)
	testkit.Check(r, err)
	return string(all)
}

func TestLargeHeader(t *testing.T) {
	r := newRig(t, setup{})
	if got := r.rest(r.dial(bare("/v1/next/orders?" + strings.Repeat("x", 2*maxHeader)))); !strings.HasPrefix(got, "HTTP/1.1 431") {
		t.Errorf("got %q", got)
	}
}

func TestSlowRequestsAreCut(t *testing.T) {
	r := newRig(t, setup{adjust: func(s *Server) { s.http.ReadTimeout /= 30 }})
	const post = "POST /v1/next/orders HTTP/1.1\r\nHost: localhost\r\nContent-Length: 4\r\n"
	for _, start := range []string{"", "GET /v1/next/orders HTTP/1.1\r\nHo", "GET /v1/next/orders HTTP/1.1\nHost: localhost\n\n", post + "Content-Type: application/x-www-form-urlencoded\r\n\r\nn=1", post + "\r\n"} {
		if got := r.rest(r.dial(start)); strings.Contains(got, "200 OK") {
			t.Errorf("%q got %q", start, got)
		}
	}
	r.awaitConnections(0)
}

func TestIdleConnectionIsClosed(t *testing.T) {
	r := newRig(t, setup{config: service.Config{IdleTimeout: moment}})
	start := time.Now()
	if got := r.rest(r.dial(bare("/v1/next/orders"))); !strings.HasSuffix(got, "\r\n1\n") || time.Since(start) < moment || time.Since(start) > readTimeout/2 {
		t.Errorf("got %q after %v", got, time.Since(start))
	}
}

func TestSlowReaderIsCut(t *testing.T) {
	r := newRig(t, setup{adjust: func(s *Server) { s.writeTimeout /= 30 }})
	unread := r.dial(bare("/v1/next/snowflake?n=100000"))
	r.awaitConnections(1)
	r.awaitConnections(0)
	resp, err := http.ReadResponse(unread, nil)
	testkit.Check(r, err)
	defer resp.Body.Close()
	if _, err := io.ReadAll(resp.Body); !errors.Is(err, io.ErrUnexpectedEOF) {
		t.Errorf("the client cannot tell that the list was cut: %v", err)
	}
}

func TestConnectionLimit(t *testing.T) {
	for name, secure := range map[string]bool{"plain": false, "TLS": true} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, setup{tls: secure, config: service.Config{MaxConnections: 1}})
			taken := r.svc.Connect(io.NopCloser(nil))
			for range 3 {
				r.ask("GET /v1/next/orders").has(503, `"code":"busy"`, "--max-connections")
			}
			r.ask("GET /healthz").is("ok\n")
			taken.Disconnect()
			r.ask("GET /v1/next/orders").is("1\n")
			r.client.CloseIdleConnections()
			r.awaitConnections(0)
		})
	}
}

func TestSurplusConnectionsAreFewAndBrief(t *testing.T) {
	r := newRig(t, setup{config: service.Config{MaxConnections: 1}})
	r.svc.Connect(io.NopCloser(nil))
	first := r.dial("")
	var last io.Reader
	for range service.MaxSurplus {
		last = r.dial("")
	}
	start := time.Now()
	if r.rest(first); time.Since(start) > service.SurplusLife/2 {
		t.Error("one too many was kept")
	}
	if r.rest(last); time.Since(start) > 2*service.SurplusLife {
		t.Error("a surplus connection was kept too long")
	}
	r.ask("GET /v1/next/orders").has(503)
}

func TestAClientThatOffersHTTP2FallsBack(t *testing.T) {
	r := newRig(t, setup{tls: true})
	config := r.client.Transport.(*http.Transport).TLSClientConfig.Clone()
	config.NextProtos = []string{"h2", "http/1.1"}
	c, err := tls.Dial("tcp", r.addr, config)
	testkit.Check(r, err)
	defer c.Close()
	if chosen := c.ConnectionState().NegotiatedProtocol; chosen != "http/1.1" {
		t.Errorf("the server chose %q", chosen)
	}
	if got := r.rest(r.dial(bare("/healthz"))); !strings.Contains(got, " 400 ") || !strings.Contains(got, "https://") {
		t.Errorf("a client without TLS got %q", got)
	}
}

func TestShutdown(t *testing.T) {
	for name, patient := range map[string]bool{"finishes": true, "cuts": false} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, setup{})
			gate := make(chan struct{})
			r.store.Before(testkit.Get, func(call testkit.Call) error {
				if call.Key != "space/orders" {
					return nil // the era's watcher
				}
				r.store.Before(testkit.None, nil)
				gate <- struct{}{}
				<-gate
				return nil
			})
			pending := r.dial(bare("/v1/next/orders"))
			<-gate
			ctx, cancel := context.WithTimeout(t.Context(), moment)
			defer cancel()
			if patient {
				ctx = t.Context()
				time.AfterFunc(moment, func() { close(gate) })
			} else {
				defer close(gate)
			}
			err := r.server.Shutdown(ctx)
			if got := r.rest(pending); (err == nil) != patient || strings.HasSuffix(got, "\r\n1\n") != patient {
				t.Errorf("Shutdown gave %v, and the client got %q", err, got)
			}
			r.awaitConnections(0)
		})
	}
}

func TestLogsHoldNoToken(t *testing.T) {
	var log bytes.Buffer
	logger := slog.New(slog.NewTextHandler(&log, &slog.HandlerOptions{Level: slog.LevelDebug}))
	r := newRig(t, setup{tokens: true, tls: true, config: service.Config{Logger: logger}})
	r.ask("GET /tinyid/id/nextId?bizType=missing&token="+adminToken).has(200, `"code":6`)
	_, _ = io.ReadAll(r.dial(bare("/tinyid/id/nextId?token=" + adminToken))) // without TLS, which is logged
	r.client.CloseIdleConnections()
	r.awaitConnections(0)
	testkit.Check(r, r.svc.Close())
	if text := log.String(); !strings.Contains(text, "TLS handshake") || strings.Contains(text, adminToken) {
		t.Errorf("the log is %q", text)
	}
}
