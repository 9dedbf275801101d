//go:build !race

package httpapi

import (
	"bytes"
	"log/slog"
	"net"
	"testing"

	"github.com/firnid/firn/firntest"
	"github.com/firnid/firn/internal/server/service"
	"github.com/firnid/firn/internal/testkit"
)

// fasthttp allocates the one byte that it waits for, and firn must add nothing.
// The race detector makes pools drop what they are given.
func TestOneIDAllocatesOneByte(t *testing.T) {
	tokens, err := service.ParseTokens(adminToken)
	testkit.Check(t, err)
	for name, tokens := range map[string]*service.Tokens{"open": nil, "tokens": tokens} {
		svc := service.New(firntest.NewStore(), service.Config{Tokens: tokens, Logger: slog.New(slog.DiscardHandler)})
		defer svc.Close()
		server := New(svc, Options{})
		l, err := net.Listen("tcp", "127.0.0.1:0")
		testkit.Check(t, err)
		go func() { _ = server.Serve(l) }()
		defer func() { testkit.Check(t, server.Shutdown(t.Context())) }()
		c, err := net.Dial("tcp", l.Addr().String())
		testkit.Check(t, err)
		defer c.Close()
		request := []byte("GET /v1/next/snowflake?format=hex HTTP/1.1\r\nHost: localhost:1\r\nAccept: application/json, */*\r\n" + bearer(adminToken) + "\r\n\r\n")
		answer := make([]byte, 1<<10)
		if allocations := testing.AllocsPerRun(1000, func() {
			_, _ = c.Write(request)
			if n, err := c.Read(answer); !bytes.HasSuffix(answer[:n], []byte("\"]}\n")) {
				t.Fatalf("got %q, %v", answer[:n], err)
			}
		}); allocations > 1 {
			t.Errorf("%s: %v allocations a request", name, allocations)
		}
	}
}
