package respapi

import (
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"os"
	"time"

	"github.com/firnid/firn/internal/server/connlimit"
	"github.com/firnid/firn/internal/server/service"
)

const (
	// stallTime is how long a write blocks before the link reads ahead.
	stallTime = 10 * time.Millisecond
	// writeTimeout is how long a client can leave its replies unread.
	writeTimeout = 10 * time.Second
	// overflowTime is how long a client with a full backlog has to read some replies.
	overflowTime = 2 * time.Second
	// stopGrace is how long a stopping server waits for the rest of a command or transaction.
	stopGrace = time.Second
	// A closing link discards input until it has paused for lingerPause, for at most lingerTime.
	lingerPause = 100 * time.Millisecond
	lingerTime  = time.Second
	// wasteSize is how many bytes of input are discarded at a time.
	wasteSize = 1 << 10
)

// A link is a client's connection, with its time limits.
//
// Some clients write a whole pipeline before they read. Once the replies have
// filled the socket, each side would wait for the other. So while a write is
// stalled, the link reads ahead into a backlog. Keeping commands, not replies,
// means that no ID is drawn for a client that does not read.
type link struct {
	server *Server
	conn   net.Conn
	place  *service.Connection

	armed   bool      // conn has a read deadline that is not after the one wanted
	stopBy  time.Time // the end of stopGrace, once it has begun
	failed  bool      // a write failed
	trusted bool      // the client has authenticated, and may have a backlog

	stall            *time.Timer
	written, settled chan struct{} // to and from readAhead

	// These belong to readAhead while it runs.
	backlog    backlog
	overflowed bool // input was discarded
}

func newLink(s *Server, conn net.Conn) *link {
	place := connlimit.Place(conn)
	if s.options.TLS != nil {
		conn = tls.Server(conn, s.options.TLS)
	}
	l := &link{server: s, conn: conn, place: place, backlog: backlog{server: s, place: place}, written: make(chan struct{}, 1), settled: make(chan struct{})}
	l.stall = time.AfterFunc(time.Hour, l.readAhead)
	l.stall.Stop()
	return l
}

// handshake does TLS's, if there is one to do. A stopping server interrupts it.
func (l *link) handshake(deadline time.Time) error {
	secure, ok := l.conn.(*tls.Conn)
	if !ok {
		return nil
	}
	_ = secure.SetDeadline(deadline) // as everywhere here, it fails only if the next call does
	if l.server.stopping.Load() {
		return net.ErrClosed
	}
	defer func() { _ = secure.SetDeadline(time.Time{}) }()
	return secure.Handshake()
}

func interruptRead(conn net.Conn) { _ = conn.SetReadDeadline(time.Unix(1, 0)) }

// A limitError says that a client went beyond a limit, and is fit to send to it.
type limitError struct{ error }

// read reads input, and fails at the deadline, which must not be before the last
// call's unless armed was cleared. A stopping server reads on only if midway.
//
// It moves the connection's deadline only when that has passed, not for each command.
func (l *link) read(p []byte, deadline time.Time, midway bool) (int, error) {
	if l.overflowed {
		return 0, limitError{fmt.Errorf("the pipeline is too long to hold while its replies are not read, and the rest of it was dropped: send at most %d MiB at a time", maxBacklog>>20)}
	}
	if n := l.backlog.read(p); n > 0 {
		return n, nil
	}
	for {
		if !l.armed {
			_ = l.conn.SetReadDeadline(deadline)
			l.armed = true
		}
		// Checked after arming, which could have undone Shutdown's interruption.
		if l.server.stopping.Load() {
			if !midway {
				return 0, net.ErrClosed
			}
			if l.stopBy.IsZero() {
				l.stopBy = time.Now().Add(stopGrace)
			}
			deadline = l.stopBy
			_ = l.conn.SetReadDeadline(deadline)
		}
		n, err := l.conn.Read(p)
		if n > 0 {
			return n, nil
		}
		if !errors.Is(err, os.ErrDeadlineExceeded) || !time.Now().Before(deadline) {
			return 0, err
		}
		l.armed = false
	}
}

// write sends p, or sets failed.
func (l *link) write(p []byte) {
	l.stall.Reset(stallTime)
	_, err := l.conn.Write(p)
	l.failed = err != nil
	if l.stall.Stop() {
		return
	}
	l.written <- struct{}{}
	interruptRead(l.conn)
	<-l.settled
	_ = l.conn.SetDeadline(time.Time{})
	l.armed = false
	if errors.Is(err, os.ErrDeadlineExceeded) {
		l.warn("a Redis client did not read its replies, and was disconnected")
	}
}

func (l *link) warn(message string) {
	l.server.service.Config().Logger.Warn(message, "client", l.conn.RemoteAddr().String())
}

// readAhead runs beside a stalled write, until that ends.
func (l *link) readAhead() {
	defer func() { l.settled <- struct{}{} }()
	_ = l.conn.SetWriteDeadline(time.Now().Add(writeTimeout))
	for l.trusted && !l.overflowed {
		room := l.backlog.room()
		if room == nil {
			break
		}
		n, more := l.readWhileStalled(room)
		if l.backlog.wrote(n); !more {
			<-l.written
			return
		}
	}
	if !l.overflowed {
		select {
		case <-l.written: // the client is slow, not stuck
			return
		case <-time.After(overflowTime):
		}
	}
	// Only if its write ends will the client read, and learn what is wrong.
	waste := make([]byte, wasteSize)
	for more := l.trusted; more; {
		var n int
		if n, more = l.readWhileStalled(waste); n > 0 && !l.overflowed {
			l.overflowed = true
			l.backlog.drop()
			l.warn("a Redis client sent too long a pipeline without reading, and the rest was dropped")
		}
	}
	<-l.written
}

// readWhileStalled reads once, and reports whether to go on.
func (l *link) readWhileStalled(p []byte) (n int, more bool) {
	_ = l.conn.SetReadDeadline(time.Time{})
	if len(l.written) > 0 { // checked second, as the line above could have undone write's interruption
		return 0, false
	}
	n, err := l.conn.Read(p)
	return n, err == nil || errors.Is(err, os.ErrDeadlineExceeded)
}

// close prepares the end of the connection. Closing a socket with unread input
// resets it, which can lose the last replies.
func (l *link) close() {
	l.backlog.drop()
	half, ok := l.conn.(interface{ CloseWrite() error })
	if l.failed || !ok || half.CloseWrite() != nil {
		return
	}
	waste := make([]byte, wasteSize)
	for start := time.Now(); time.Since(start) < lingerTime; {
		_ = l.conn.SetReadDeadline(time.Now().Add(lingerPause))
		if _, err := l.conn.Read(waste); err != nil {
			return
		}
	}
}
