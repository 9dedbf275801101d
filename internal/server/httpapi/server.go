// Package httpapi serves IDs over HTTP: firn's own routes, and those of Leaf and TinyID.
package httpapi

import (
	"context"
	"crypto/tls"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"sync"
	"time"

	"github.com/firnid/firn/internal/server/service"
)

const (
	// maxHeader is the most bytes of a request's line and headers. net/http allows 4 KiB more.
	maxHeader = 16 << 10
	// maxBody is the most bytes of a request's body.
	maxBody = 16 << 10
	// maxStreams is how many requests one HTTP/2 connection may have in progress.
	maxStreams = 100
	// readTimeout is how long a TLS handshake, or a whole request, may take to arrive.
	readTimeout = 10 * time.Second
	// writeTimeout is how long a response may take to make and to be read.
	writeTimeout = 3 * service.MaxWait
)

// Options adjusts a Server.
type Options struct {
	// TLS turns on TLS, and with it HTTP/2.
	TLS *tls.Config
	// Metrics is served at /metrics, to callers who may use every space.
	Metrics http.Handler
	// LeafSpace is what every key of Leaf's snowflake route draws from. Without
	// it, that route refuses.
	LeafSpace string
}

// A Server answers HTTP requests from a service.
type Server struct {
	svc     *service.Service
	opts    Options
	http    *http.Server
	watch   *watch
	buffers sync.Pool // of *buffer
}

// New returns a server of svc's IDs.
func New(svc *service.Service, opts Options) *Server {
	s := &Server{svc: svc, opts: opts, watch: newWatch()}
	s.buffers.New = func() any { return new(buffer) }
	s.http = &http.Server{
		Handler:        s.handler(),
		TLSConfig:      opts.TLS.Clone(),
		MaxHeaderBytes: maxHeader,
		ReadTimeout:    readTimeout,
		WriteTimeout:   writeTimeout,
		IdleTimeout:    svc.Config().IdleTimeout,
		ConnContext:    withConn,
		// Any stranger can cause these lines, which are about failed handshakes and the like.
		ErrorLog: slog.NewLogLogger(svc.Config().Logger.Handler(), slog.LevelDebug),
		HTTP2: &http.HTTP2Config{
			MaxConcurrentStreams:          maxStreams,
			MaxReadFrameSize:              16 << 10,
			MaxReceiveBufferPerConnection: 64 << 10,
			WriteByteTimeout:              writeTimeout,
		},
	}
	return s
}

// Serve answers the connections of l. It returns nil after Shutdown.
func (s *Server) Serve(l net.Listener) (err error) {
	if l = newListener(l, s.svc, s.watch); s.opts.TLS != nil {
		err = s.http.ServeTLS(l, "", "")
	} else {
		err = s.http.Serve(l)
	}
	if errors.Is(err, http.ErrServerClosed) {
		return nil
	}
	return err
}

// Shutdown stops accepting, closes idle connections and lets requests in
// progress finish. When ctx ends it cuts the rest, and returns ctx's error.
func (s *Server) Shutdown(ctx context.Context) error {
	defer s.http.Close()
	return s.http.Shutdown(ctx)
}
