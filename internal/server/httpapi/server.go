// Package httpapi serves IDs over HTTP: firn's own routes, and those of Leaf and TinyID.
//
// It runs on fasthttp, which reuses a request's bytes for the next. So every
// string here is a copy, and no slice of a request is kept.
package httpapi

import (
	"bytes"
	"context"
	"crypto/tls"
	"math"
	"net"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/valyala/fasthttp"

	"github.com/firnid/firn/internal/server/connlimit"
	"github.com/firnid/firn/internal/server/gate"
	"github.com/firnid/firn/internal/server/service"
)

const (
	// maxHeader is the most bytes of a request's line and headers.
	maxHeader = 20 << 10
	// maxBody is the most bytes of a request's body.
	maxBody = 16 << 10
	// readTimeout is how long a TLS handshake, or a whole request, may take to arrive.
	readTimeout = 10 * time.Second
	// writeTimeout is how long a response may take to make and to be read.
	writeTimeout = 3 * service.MaxWait
)

// Options adjusts a Server.
type Options struct {
	// TLS turns on TLS.
	TLS *tls.Config
	// Metrics is served at /metrics, to callers who may use every space.
	Metrics http.Handler
	// LeafSpace is what every key of Leaf's snowflake route draws from. Without
	// it, that route refuses.
	LeafSpace string
}

// A Server answers HTTP requests from a service.
//
// It accepts and ends connections itself. fasthttp's own loop gives up when the
// process is out of files, dies of a panic, logs what clients send, and cannot
// cut a request short.
type Server struct {
	svc           *service.Service
	gate          *gate.Gate
	opts          Options
	table         []route
	http          *fasthttp.Server
	httpOnSockets *fasthttp.Server // for Unix sockets
	writeTimeout  time.Duration

	stopping, cutting context.Context
	stop, cut         context.CancelFunc

	mu        sync.Mutex // orders the start of serving with stop
	listeners []net.Listener
	serving   sync.WaitGroup
}

// New returns a server of svc's IDs.
func New(svc *service.Service, opts Options) *Server {
	if opts.TLS != nil {
		opts.TLS = opts.TLS.Clone()
		opts.TLS.NextProtos = []string{"http/1.1", "http/1.0"}
	}
	s := &Server{svc: svc, gate: gate.New(svc), opts: opts, writeTimeout: writeTimeout}
	s.table = slices.Concat(s.routes(), otherRoutes())
	s.stopping, s.stop = context.WithCancel(context.Background())
	s.cutting, s.cut = context.WithCancel(context.Background())
	s.http, s.httpOnSockets = s.newHTTP(), s.newHTTP()
	s.httpOnSockets.HeaderReceived = replacePathAsHost
	return s
}

// replacePathAsHost lets a client send its socket's path as the host, which fasthttp would refuse.
func replacePathAsHost(header *fasthttp.RequestHeader) fasthttp.RequestConfig {
	if bytes.ContainsAny(header.Host(), "/%") {
		header.SetHost("localhost")
	}
	return fasthttp.RequestConfig{}
}

func (s *Server) newHTTP() *fasthttp.Server {
	return &fasthttp.Server{
		Handler:            s.answer,
		ErrorHandler:       s.answerUnreadable,
		ConnState:          func(c net.Conn, state fasthttp.ConnState) { c.(*conn).enter(state) },
		ReadBufferSize:     maxHeader,
		WriteBufferSize:    writeBuffer,
		MaxRequestBodySize: maxBody,
		ReadTimeout:        readTimeout,
		IdleTimeout:        s.svc.Config().IdleTimeout,
		Concurrency:        math.MaxInt32, // the service has the limit
		// A connection has the two large buffers only while it uses them, and no
		// answer is held back for the next in a pipeline.
		ReduceMemoryUsage:            true,
		DisablePreParseMultipartForm: true,
		NoDefaultServerHeader:        true,
		NoDefaultContentType:         true,
	}
}

// Serve answers the connections of l, and closes it. It returns nil after Shutdown.
func (s *Server) Serve(l net.Listener) error {
	defer l.Close()
	if !s.admitListener(l) {
		return nil
	}
	defer s.serving.Done()
	addr, isTCP := l.Addr().(*net.TCPAddr)
	loopback := isTCP && addr.IP.IsLoopback()
	_, onSocket := l.Addr().(*net.UnixAddr)
	l = connlimit.Listener(l, s.svc)
	for {
		socket, err := connlimit.Accept(l, s.svc.Config().Logger)
		switch {
		case err == nil:
			c := s.newConn(socket, loopback, connlimit.Place(socket))
			c.onSocket = onSocket
			s.serving.Go(c.serve)
		case s.stopping.Err() != nil:
			return nil
		default:
			return err
		}
	}
}

// admitListener reports whether the server still runs. If so, the caller must call s.serving.Done.
func (s *Server) admitListener(l net.Listener) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.stopping.Err() != nil {
		return false
	}
	s.listeners = append(s.listeners, l)
	s.serving.Add(1)
	return true
}

// Shutdown stops accepting, closes idle connections and lets requests in
// progress finish. When ctx ends it cuts the rest, and returns ctx's error.
func (s *Server) Shutdown(ctx context.Context) error {
	s.mu.Lock()
	s.stop()
	for _, l := range s.listeners {
		l.Close()
	}
	s.mu.Unlock()
	defer s.cut()
	finished := make(chan struct{})
	go func() {
		s.serving.Wait()
		close(finished)
	}()
	select {
	case <-finished:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
