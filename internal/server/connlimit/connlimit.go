// Package connlimit counts a listener's connections against the service's limit.
package connlimit

import (
	"errors"
	"log/slog"
	"net"
	"time"

	"github.com/firnid/firn/internal/server/service"
)

// Listener returns l with its connections counted by svc until they are closed.
// Have each one's [Place] admit a request before serving it.
func Listener(l net.Listener, svc *service.Service) net.Listener {
	return &listener{Listener: l, svc: svc}
}

// Place returns the place of c, which a [Listener] accepted.
func Place(c net.Conn) *service.Connection { return c.(*conn).place }

// Accept returns l's next connection, and fails only once l is closed. It waits
// out other errors, such as too many open files.
func Accept(l net.Listener, log *slog.Logger) (net.Conn, error) {
	for pause := 5 * time.Millisecond; ; pause = min(2*pause, time.Second) {
		c, err := l.Accept()
		if err == nil || errors.Is(err, net.ErrClosed) {
			return c, err
		}
		log.Warn("accepting a connection failed", "address", l.Addr().String(), "error", err)
		time.Sleep(pause)
	}
}

type listener struct {
	net.Listener
	svc *service.Service
}

func (l *listener) Accept() (net.Conn, error) {
	accepted, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	return &conn{Conn: accepted, place: l.svc.Connect(accepted)}, nil
}

type conn struct {
	net.Conn
	place *service.Connection
}

// Close frees the place first, so that a client that sees the end can connect again at once.
func (c *conn) Close() error {
	c.place.Disconnect()
	return c.Conn.Close()
}

// CloseWrite lets a last reply reach a client that is still sending.
func (c *conn) CloseWrite() error {
	if tcp, ok := c.Conn.(interface{ CloseWrite() error }); ok {
		return tcp.CloseWrite()
	}
	return errors.ErrUnsupported
}
