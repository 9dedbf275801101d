package httpapi

import (
	"bufio"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"runtime/debug"
	"sync/atomic"
	"time"

	"github.com/valyala/fasthttp"

	"github.com/firnid/firn/internal/server/service"
)

const (
	// idleBuffer is all that a silent connection holds. Most requests fit it, and so take one read.
	idleBuffer = 1 << 10
	// linger is how long a client that is still sending gets to read its refusal.
	linger = 500 * time.Millisecond
)

// A conn is a client's connection, above any TLS.
type conn struct {
	net.Conn
	server   *Server
	socket   net.Conn // below any TLS; closing it never waits
	in       *bufio.Reader
	loopback bool // whether it came to a loopback port, which a web page can reach under any name
	onSocket bool // whether it came to a Unix socket
	place    *service.Connection
	caller   caller
	busy     atomic.Bool // from a request's first byte to its answer's last
	unread   bool        // whether a request was refused before its end

	// These save a request from allocating.
	target              *target
	host, authorization lastText
	list                list
	drawn               drawn
}

func (s *Server) newConn(socket net.Conn, loopback bool, place *service.Connection) *conn {
	c := &conn{Conn: socket, server: s, socket: socket, loopback: loopback, place: place}
	if s.opts.TLS != nil {
		c.Conn = tls.Server(socket, s.opts.TLS)
	}
	c.in = bufio.NewReaderSize(c.Conn, idleBuffer)
	c.caller.conn = c
	c.caller.Context, c.caller.leave = context.WithCancel(s.cutting)
	return c
}

// serve answers the connection's requests, and closes it.
func (c *conn) serve() {
	defer c.socket.Close()
	defer c.caller.leave()
	defer c.survivePanic()
	defer context.AfterFunc(c.server.stopping, c.closeIfIdle)()
	defer context.AfterFunc(c.server.cutting, func() { c.socket.Close() })()
	if secured, ok := c.Conn.(*tls.Conn); ok && !c.shakeHands(secured) {
		return
	}
	server := c.server.http
	if c.onSocket {
		server = c.server.httpOnSockets
	}
	// Other errors are the client's doing, and may quote its token.
	if failure, ok := errors.AsType[*fasthttp.ErrBodyStreamWritePanic](server.ServeConn(c)); ok {
		panic(failure)
	}
}

// survivePanic, when deferred, makes a panic cost only this connection.
func (c *conn) survivePanic() {
	if cause := recover(); cause != nil {
		c.server.svc.Config().Logger.Error("answering an HTTP request panicked", "cause", fmt.Sprint(cause), "stack", string(debug.Stack()))
		c.socket.Close()
	}
}

func (c *conn) shakeHands(secured *tls.Conn) bool {
	_ = c.SetDeadline(time.Now().Add(c.server.http.ReadTimeout)) // it fails only if the handshake will
	err := secured.Handshake()
	if err == nil {
		return true
	}
	// Any stranger can cause this line.
	c.server.svc.Config().Logger.Debug("a TLS handshake failed", "client", c.RemoteAddr().String(), "error", err)
	if plain, ok := errors.AsType[tls.RecordHeaderError](err); ok && plain.Conn != nil {
		_, _ = io.WriteString(c.socket, "HTTP/1.0 400 Bad Request\r\n\r\nthis port has TLS: use https://\n")
	}
	return false
}

// enter follows the connection from request to request. The write deadline is set
// here, since fasthttp would send "100 Continue" and refusals under the previous
// request's, which may have passed.
func (c *conn) enter(state fasthttp.ConnState) {
	c.busy.Store(state == fasthttp.StateActive)
	switch {
	case state == fasthttp.StateActive:
		_ = c.SetWriteDeadline(time.Now().Add(c.server.writeTimeout)) // it fails only if writing will
	case c.server.stopping.Err() != nil:
		c.socket.Close()
	case c.server.opts.TLS != nil:
		_ = c.SetWriteDeadline(time.Time{}) // TLS answers a change of keys while it reads
	}
}

func (c *conn) closeIfIdle() {
	if !c.busy.Load() {
		c.socket.Close()
	}
}

func (c *conn) Read(p []byte) (int, error) { return c.in.Read(p) }

// Close first lets a refusal arrive: closing with bytes unread resets the
// connection, and the client may then lose what it was sent.
func (c *conn) Close() error {
	if half, ok := c.Conn.(interface{ CloseWrite() error }); ok && c.unread && half.CloseWrite() == nil {
		_ = c.SetReadDeadline(time.Now().Add(linger))
		_, _ = io.Copy(io.Discard, c.socket)
	}
	return c.Conn.Close()
}

// maxKept is the most bytes of a target or a header that a connection remembers.
const maxKept = 256

// A lastText is what a header said last time, which is nearly always what it says next.
type lastText struct{ text string }

// copyOf returns b as a string.
func (l *lastText) copyOf(b []byte) string {
	if len(b) > maxKept {
		return string(b)
	}
	if l.text != string(b) {
		l.text = string(b)
	}
	return l.text
}
