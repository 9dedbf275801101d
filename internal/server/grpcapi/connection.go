package grpcapi

import (
	"context"
	"net"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/semaphore"
	"google.golang.org/grpc/peer"

	"github.com/firnid/firn/internal/server/connlimit"
	"github.com/firnid/firn/internal/server/service"
)

// A listener gives its connections what their calls share.
type listener struct {
	net.Listener
	server *Server
}

func newListener(l net.Listener, s *Server) *listener {
	return &listener{Listener: connlimit.Listener(l, s.svc), server: s}
}

func (l *listener) Accept() (net.Conn, error) {
	raw, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	return l.server.adopt(raw), nil
}

// A connection is what the calls of one client share.
type connection struct {
	net.Conn
	place  *service.Connection
	unsent *semaphore.Weighted // in IDs, for large replies
	spoke  atomic.Bool

	ctx context.Context // ends with the connection
	end func()
}

// adopt returns raw as a connection that ends when the server cuts its calls.
func (s *Server) adopt(raw net.Conn) *connection {
	c := &connection{Conn: raw, place: connlimit.Place(raw), unsent: semaphore.NewWeighted(maxUnsent)}
	ctx, cancel := context.WithCancel(s.cutting)
	c.ctx = ctx
	c.end = sync.OnceFunc(func() {
		cancel()
		raw.Close()
	})
	context.AfterFunc(ctx, c.end)
	// gRPC's own stop would wait for a silent client's handshake to time out.
	forget := context.AfterFunc(s.stopping, func() {
		if !c.spoke.Load() {
			c.end()
		}
	})
	context.AfterFunc(ctx, func() { forget() })
	return c
}

func (c *connection) Read(p []byte) (int, error) {
	n, err := c.Conn.Read(p)
	c.spoke.Store(true)
	return n, err
}

func (c *connection) Close() error {
	c.end()
	return nil
}

// A localAddr leads from a call to its connection. gRPC offers no other way but
// a stats handler, which slows every call.
type localAddr struct {
	net.Addr
	connection *connection
}

func (c *connection) LocalAddr() net.Addr { return localAddr{c.Conn.LocalAddr(), c} }

// connectionOf returns the connection of a call's context.
func connectionOf(ctx context.Context) *connection {
	p, _ := peer.FromContext(ctx)
	return p.LocalAddr.(localAddr).connection
}
