package httpapi

import (
	"bufio"
	"bytes"
	"encoding/json"
	"io"
	"log/slog"
	"net"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/firnid/firn/firntest"
	"github.com/firnid/firn/internal/server/service"
)

// No request is the server's fault, every answer is whole, and what is called JSON is JSON.
func FuzzRequest(f *testing.F) {
	for _, target := range []string{
		"/v1/next/js53?n=2&format=hex", "/v1/uuid?version=4", "/v1/decode/1?layout=time=41,sequence=12", "/v1/status?after=a", "/v1/status?prefix=a&after=ab", "/v1/status/a:*", "/v1/next/baidu",
		"/tinyid/id/nextId?bizType=js53&batchSize=2", "/tinyid/id/nextSegmentId?bizType=js53",
	} {
		f.Add("GET " + target + " HTTP/1.1\r\nHost: localhost\r\nAccept: application/json;q=0.5\r\nOrigin: http://localhost\r\n\r\n")
	}
	f.Add("POST /v1/next/js53 HTTP/1.1\r\nHost: [::1]\r\nContent-Type: application/x-www-form-urlencoded\r\nContent-Length: 3\r\n\r\nn=2")
	svc := service.New(firntest.NewStore(), service.Config{Logger: slog.New(slog.NewTextHandler(failOnLog{}, &slog.HandlerOptions{Level: slog.LevelError}))})
	defer svc.Close()
	for _, name := range []string{"js53", "snowflake"} { // a client that has hung up does not wait for an opening
		if _, err := svc.Space(f.Context(), new(service.Access), name); err != nil {
			f.Fatal(err)
		}
	}
	server := New(svc, Options{})
	f.Fuzz(func(t *testing.T, text string) {
		if strings.Contains(text, "HEAD") { // its answer cannot be told from one that was cut short
			return
		}
		client := &scriptedConn{in: strings.NewReader(text)}
		server.newConn(client, true, svc.Connect(client)).serve()
		for answers := bufio.NewReader(&client.out); client.out.Len()+answers.Buffered() > 0; {
			resp, err := http.ReadResponse(answers, nil)
			if err != nil {
				t.Fatal(err)
			}
			body, err := io.ReadAll(resp.Body)
			resp.Body.Close()
			failed := resp.StatusCode == http.StatusInternalServerError && !bytes.Contains(body, []byte(`"path":"/api/`)) // Leaf has no other status
			if err != nil || failed || strings.HasSuffix(resp.Header.Get("Content-Type"), "json") && !json.Valid(body) {
				t.Errorf("got %d %.300s, %v", resp.StatusCode, body, err)
			}
		}
	})
}

// failOnLog makes a panic that the server survives end the test.
type failOnLog struct{}

func (failOnLog) Write(line []byte) (int, error) { panic(string(line)) }

// A scriptedConn sends a text and hangs up, and keeps what it is sent.
type scriptedConn struct {
	net.Conn
	in  io.Reader
	out bytes.Buffer
}

func (c *scriptedConn) Read(p []byte) (int, error)     { return c.in.Read(p) }
func (c *scriptedConn) Write(p []byte) (int, error)    { return c.out.Write(p) }
func (*scriptedConn) Close() error                     { return nil }
func (*scriptedConn) SetReadDeadline(time.Time) error  { return nil }
func (*scriptedConn) SetWriteDeadline(time.Time) error { return nil }
