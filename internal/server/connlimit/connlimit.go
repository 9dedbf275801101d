// Package connlimit counts a listener's connections against a limit.
//
// A client that is just hung up on cannot tell its user why. So a few
// connections beyond the limit are let in for a moment, each with a refusal for
// the protocol to pass on.
package connlimit

import (
	"errors"
	"log/slog"
	"net"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"
)

const (
	// MaxSurplus is how many connections beyond the limit a listener keeps at
	// once. Any more are closed without a word.
	MaxSurplus = 128
	// SurplusLife is how long each of them is kept.
	SurplusLife = 3 * time.Second
)

// A Limit counts connections, over any number of listeners.
type Limit interface {
	// Connect counts one more, or says why not.
	Connect() error
	// Disconnect undoes a Connect that succeeded.
	Disconnect()
}

// Listener returns l with its connections counted against limit until they are
// closed. Ask [Refusal] about each before serving it.
func Listener(l net.Listener, limit Limit) net.Listener {
	return &listener{Listener: l, limit: limit, surplus: semaphore.NewWeighted(MaxSurplus)}
}

// Refusal returns the limit's error if c, which a [Listener] accepted, is beyond it.
func Refusal(c net.Conn) error { return c.(*conn).refusal }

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
	limit   Limit
	surplus *semaphore.Weighted
}

func (l *listener) Accept() (net.Conn, error) {
	for {
		accepted, err := l.Listener.Accept()
		if err != nil {
			return nil, err
		}
		c := &conn{Conn: accepted, refusal: l.limit.Connect()}
		switch {
		case c.refusal == nil:
			c.release = sync.OnceFunc(l.limit.Disconnect)
			return c, nil
		case l.surplus.TryAcquire(1):
			free := sync.OnceFunc(func() { l.surplus.Release(1) })
			expiry := time.AfterFunc(SurplusLife, func() {
				free()
				accepted.Close()
			})
			c.release = func() {
				expiry.Stop()
				free()
			}
			return c, nil
		}
		accepted.Close()
	}
}

type conn struct {
	net.Conn
	refusal error
	release func()
}

// Close frees the place first, so that a client that sees the end can connect again at once.
func (c *conn) Close() error {
	c.release()
	return c.Conn.Close()
}

// CloseWrite lets a last reply reach a client that is still sending.
func (c *conn) CloseWrite() error {
	if tcp, ok := c.Conn.(interface{ CloseWrite() error }); ok {
		return tcp.CloseWrite()
	}
	return errors.ErrUnsupported
}
