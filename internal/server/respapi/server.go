// Package respapi serves IDs over the Redis protocol, RESP2 and RESP3.
package respapi

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"github.com/firnid/firn/internal/server/connlimit"
	"github.com/firnid/firn/internal/server/service"
)

// Options adjust a Server. The zero value is the safe choice.
type Options struct {
	// TLS, if not nil, is required of every connection.
	TLS *tls.Config
	// AllowLargeIntegers permits integer replies that JavaScript clients would round.
	AllowLargeIntegers bool
	// CloseIdle applies the service's idle time-out between commands too, and not only within one.
	CloseIdle bool
	// Version is firn's, for INFO.
	Version string
}

// A Server answers Redis clients.
type Server struct {
	service  *service.Service
	options  Options
	commands map[string]*command

	chunks   sync.Pool
	buffers  sync.Pool
	outgrown sync.Map // the names of counters that have passed maxInteger
	lastID   atomic.Int64

	ctx      context.Context // ends when requests are cut
	cut      context.CancelFunc
	stopping atomic.Bool // set under mu
	work     sync.WaitGroup

	mu        sync.Mutex
	listeners []net.Listener
	conns     map[net.Conn]struct{}
}

// New returns a server over svc.
func New(svc *service.Service, opts Options) *Server {
	opts.Version = cmp.Or(opts.Version, "unknown")
	s := &Server{
		service: svc, options: opts, commands: commands(), conns: map[net.Conn]struct{}{},
	}
	s.chunks.New = func() any { return &chunk{data: new([chunkSize]byte)} }
	s.buffers.New = func() any { return new(replyBuffer) }
	s.ctx, s.cut = context.WithCancel(context.Background())
	return s
}

// Serve answers the connections of l, and closes it. It returns nil after Shutdown.
func (s *Server) Serve(l net.Listener) error {
	l = connlimit.Listener(l, s.service)
	defer l.Close()
	s.mu.Lock()
	s.listeners = append(s.listeners, l)
	s.mu.Unlock()
	for pause := time.Duration(0); !s.stopping.Load(); {
		conn, err := l.Accept()
		switch {
		case err == nil:
			pause = 0
			s.start(conn)
		case s.stopping.Load():
		case errors.Is(err, net.ErrClosed):
			return err
		default: // such as too many open files, which passes
			pause = min(2*pause+5*time.Millisecond, time.Second)
			s.service.Config().Logger.Warn("accepting a Redis connection failed", "error", err)
			time.Sleep(pause)
		}
	}
	return nil
}

func (s *Server) start(conn net.Conn) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.stopping.Load() {
		conn.Close()
		return
	}
	s.conns[conn] = struct{}{}
	s.work.Go(func() {
		s.serve(conn)
		conn.Close()
		s.mu.Lock()
		defer s.mu.Unlock()
		delete(s.conns, conn)
	})
}

func (s *Server) serve(conn net.Conn) {
	link := newLink(s, conn)
	defer link.close()
	session := newSession(s, link)
	if session.access != nil && !session.admit(session.access) {
		session.flush()
		return
	}
	session.serve()
}

// Shutdown stops accepting, answers the commands that have been read, and closes
// every connection. When ctx ends it cuts those that are left, and returns ctx's error.
func (s *Server) Shutdown(ctx context.Context) error {
	s.mu.Lock()
	s.stopping.Store(true)
	for _, l := range s.listeners {
		l.Close()
	}
	for conn := range s.conns {
		interruptRead(conn)
	}
	s.mu.Unlock()
	defer s.cut()
	spare := context.AfterFunc(ctx, func() {
		s.cut()
		s.mu.Lock()
		defer s.mu.Unlock()
		for conn := range s.conns {
			conn.Close()
		}
	})
	if s.work.Wait(); !spare() {
		return ctx.Err()
	}
	return nil
}
