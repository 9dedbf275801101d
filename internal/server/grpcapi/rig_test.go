package grpcapi

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"log/slog"
	"net"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/status"

	"github.com/firnid/firn"
	"github.com/firnid/firn/firntest"
	"github.com/firnid/firn/internal/server/service"
	"github.com/firnid/firn/internal/testkit"
	firnv1 "github.com/firnid/firn/proto/firn/v1"
)

const (
	allToken    = "token-for-every-space"
	ordersToken = "token-for-orders-only"
)

// A rig is a server on loopback, and a client of it.
type rig struct {
	*testing.T
	firnv1.IdServiceClient
	store  *testkit.Store
	svc    *service.Service
	server *Server
	addr   string
	conn   *grpc.ClientConn
}

type setup struct {
	service.Config
	Options
	sendTimeout time.Duration
}

func start(t *testing.T, s setup) *rig {
	t.Parallel()
	s.Logger = slog.New(slog.DiscardHandler)
	r := &rig{T: t, store: testkit.Wrap(firntest.NewStore())}
	r.svc = service.New(r.store, s.Config)
	r.server = newServer(r.svc, s.Options, cmp.Or(s.sendTimeout, service.MaxWait))
	l, err := net.Listen("tcp", "127.0.0.1:0")
	testkit.Check(r, err)
	served := make(chan error, 1)
	go func() { served <- r.server.Serve(l) }()
	t.Cleanup(func() {
		testkit.Check(r, r.server.Shutdown(context.Background()))
		testkit.Check(r, <-served)
		r.svc.Close()
	})
	r.addr = l.Addr().String()
	r.conn = r.dial()
	r.IdServiceClient = firnv1.NewIdServiceClient(r.conn)
	return r
}

func (r *rig) dial(opts ...grpc.DialOption) *grpc.ClientConn {
	conn, err := grpc.NewClient(r.addr, append([]grpc.DialOption{grpc.WithTransportCredentials(insecure.NewCredentials()), grpc.WithNoProxy()}, opts...)...)
	testkit.Check(r, err)
	r.Cleanup(func() { conn.Close() })
	return conn
}

func (r *rig) counter(name string, spec firn.CounterSpec) {
	testkit.Check(r, firn.CreateCounter(r.Context(), r.store, name, spec))
}

func (r *rig) wantStatus(err error, code codes.Code, text string) {
	r.Helper()
	if s := status.Convert(err); s.Code() != code || !strings.Contains(s.Message(), text) {
		r.Errorf("got %v, want %v with %q", err, code, text)
	}
}

func errOf[T any](_ T, err error) error { return err }

func next(space string, n int32) *firnv1.NextRequest {
	return &firnv1.NextRequest{Space: space, Count: &n}
}

func tokens(t *testing.T) *service.Tokens {
	tokens, err := service.ParseTokens(allToken + "\n" + ordersToken + " orders")
	testkit.Check(t, err)
	return tokens
}

// loopbackTLS borrows httptest's certificate for 127.0.0.1.
func loopbackTLS() (*tls.Config, *x509.Certificate) {
	lender := httptest.NewTLSServer(nil)
	defer lender.Close()
	return &tls.Config{Certificates: lender.TLS.Certificates}, lender.Certificate()
}
