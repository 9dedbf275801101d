package httpapi

import (
	"context"
	"crypto/tls"
	"net"
	"net/http"
	"sync/atomic"

	"github.com/firnid/firn/internal/server/connlimit"
)

// A listener puts its connections under a watch.
type listener struct {
	net.Listener
	loopback bool // whether it can be reached from this machine alone
	watch    *watch
}

func newListener(l net.Listener, limit connlimit.Limit, w *watch) *listener {
	addr, isTCP := l.Addr().(*net.TCPAddr)
	return &listener{Listener: connlimit.Listener(l, limit), watch: w, loopback: isTCP && addr.IP.IsLoopback()}
}

func (l *listener) Accept() (net.Conn, error) {
	accepted, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	c := &conn{Conn: accepted, listener: l, refusal: connlimit.Refusal(accepted)}
	l.watch.add(c)
	return c, nil
}

// A conn is a client's connection, below any TLS.
type conn struct {
	net.Conn
	listener *listener
	refusal  error   // if it is beyond the limit
	gathered *[]byte // where writes go meanwhile, if not nil

	readBy, writeBy atomic.Int64 // for the watch; 0 is never
}

func (c *conn) Write(p []byte) (int, error) {
	if c.gathered == nil {
		return c.Conn.Write(p)
	}
	*c.gathered = append(*c.gathered, p...)
	return len(p), nil
}

// gather collects what f writes in room, and sends it at once. Nothing else may
// write meanwhile. Since net/http takes those writes for done, a failure closes
// the connection, or it would go on after a hole.
func (c *conn) gather(room *[]byte, f func() error) error {
	*room, c.gathered = (*room)[:0], room
	err := f()
	if c.gathered = nil; err == nil {
		_, err = c.Conn.Write(*room)
	}
	if err != nil {
		c.Close()
	}
	return err
}

func (c *conn) Close() error {
	c.listener.watch.remove(c)
	return c.Conn.Close()
}

// CloseWrite lets net/http deliver a refusal to a client that is still sending.
func (c *conn) CloseWrite() error { return c.Conn.(interface{ CloseWrite() error }).CloseWrite() }

type connKey struct{}

func withConn(ctx context.Context, c net.Conn) context.Context {
	if secured, ok := c.(*tls.Conn); ok {
		c = secured.NetConn()
	}
	return context.WithValue(ctx, connKey{}, c)
}

func connOf(r *http.Request) *conn { return r.Context().Value(connKey{}).(*conn) }
