package grpcapi

import (
	"context"
	"io"
	"net"
	"testing"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	healthv1 "google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/tap"

	"github.com/firnid/firn"
	"github.com/firnid/firn/internal/server/service"
	"github.com/firnid/firn/internal/testkit"
	firnv1 "github.com/firnid/firn/proto/firn/v1"
)

// stall asks for the largest batch several times on a new connection, and reads no reply.
func (r *rig) stall(ctx context.Context, calls int) *grpc.ClientConn {
	conn := r.dial(grpc.WithStaticStreamWindowSize(64 << 10))
	for range calls {
		stream, err := conn.NewStream(ctx, &grpc.StreamDesc{}, firnv1.IdService_Next_FullMethodName)
		testkit.Check(r, err)
		testkit.Check(r, stream.SendMsg(next("c", service.MaxBatch)))
	}
	return conn
}

// wantDrawn waits until so many of the largest batches are drawn, and checks that no more follow.
func (r *rig) wantDrawn(batches uint64) {
	r.Helper()
	drawn := func() (issued uint64) {
		access, _ := r.svc.Authenticate("")
		for _, usage := range r.svc.Usage(access) {
			issued += usage.Issued
		}
		return issued / service.MaxBatch
	}
	testkit.Until(r, "the batches are drawn", func() bool { return drawn() >= batches })
	time.Sleep(200 * time.Millisecond)
	if got := drawn(); got != batches {
		r.Fatalf("%d batches are drawn, want %d", got, batches)
	}
}

func TestSlowReaderHoldsTwoBatchesAndHindersNobody(t *testing.T) {
	r := start(t, setup{})
	r.counter("c", firn.CounterSpec{})
	r.stall(t.Context(), 50)
	r.wantDrawn(2)
	testkit.Check(r, errOf(r.Next(t.Context(), next("c", service.MaxBatch))))
}

func TestSlowReadersShareOneRation(t *testing.T) {
	for how, leave := range map[string]func(cancel func(), conns []*grpc.ClientConn){
		"cancelling": func(cancel func(), _ []*grpc.ClientConn) { cancel() },
		"hanging up": func(_ func(), conns []*grpc.ClientConn) {
			for _, conn := range conns {
				conn.Close()
			}
		},
	} {
		t.Run(how, func(t *testing.T) {
			r := start(t, setup{sendTimeout: time.Hour})
			r.counter("c", firn.CounterSpec{})
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			var conns []*grpc.ClientConn
			for range 20 {
				conns = append(conns, r.stall(ctx, 2))
			}
			r.wantDrawn(16)
			testkit.Check(r, errOf(r.Next(t.Context(), next("c", smallReply))))
			leave(cancel, conns)
			testkit.Check(r, errOf(r.Next(t.Context(), next("c", service.MaxBatch))))
		})
	}
}

func TestSlowReaderIsCutOffAndOthersAreNot(t *testing.T) {
	r := start(t, setup{sendTimeout: time.Second})
	r.counter("c", firn.CounterSpec{})
	testkit.Check(r, errOf(r.Next(t.Context(), next("c", smallReply+1)))) // the fewest bytes that a large reply can have
	r.stall(t.Context(), 1)
	testkit.Until(r, "the slow reader is gone", func() bool { return r.svc.Connections() < 2 })
	time.Sleep(200 * time.Millisecond)
	if n := r.svc.Connections(); n != 1 {
		t.Errorf("%d connections are left, want the quick reader's", n)
	}
}

func TestCallWithNoRequestEndsAndAWatchGoesOn(t *testing.T) {
	r := start(t, setup{sendTimeout: 50 * time.Millisecond})
	watch, err := healthv1.NewHealthClient(r.conn).Watch(t.Context(), &healthv1.HealthCheckRequest{})
	testkit.Check(r, err)
	r.wantHealth(serving)(watch.Recv())
	ctx, cancel := context.WithCancel(t.Context())
	defer time.AfterFunc(time.Minute, cancel).Stop()
	silent, err := r.conn.NewStream(ctx, &grpc.StreamDesc{}, firnv1.IdService_Next_FullMethodName)
	testkit.Check(r, err)
	r.wantStatus(silent.RecvMsg(new(firnv1.NextResponse)), codes.DeadlineExceeded, "")
	r.svc.Drain()
	r.wantHealth(notServing)(watch.Recv())
}

func TestCallLimitSetsNoDeadline(t *testing.T) {
	ctx, err := limitCalls(time.Hour)(t.Context(), &tap.Info{FullMethodName: firnv1.IdService_Next_FullMethodName})
	if deadline, has := ctx.Deadline(); has || err != nil {
		t.Errorf("got the deadline %v, %v", deadline, err)
	}
}

func TestConnectionLimit(t *testing.T) {
	r := start(t, setup{Config: service.Config{MaxConnections: 1}})
	testkit.Check(r, errOf(r.Next(t.Context(), next("", 1))))
	conn := r.dial()
	late := firnv1.NewIdServiceClient(conn)
	r.wantStatus(errOf(late.Next(t.Context(), next("", 1))), codes.ResourceExhausted, "limit of 1 connections")
	watch, err := healthv1.NewHealthClient(conn).Watch(t.Context(), &healthv1.HealthCheckRequest{})
	testkit.Check(r, err)
	r.wantStatus(errOf(watch.Recv()), codes.ResourceExhausted, "limit of 1 connections")
	r.conn.Close()
	testkit.Until(r, "the late client is served", func() bool { return errOf(late.Next(t.Context(), next("", 1))) == nil })
}

func TestCallsBeyondTheLimitQueueAtTheClient(t *testing.T) {
	r := start(t, setup{})
	for range maxCalls {
		watch, err := healthv1.NewHealthClient(r.conn).Watch(t.Context(), &healthv1.HealthCheckRequest{})
		testkit.Check(r, err)
		testkit.Check(r, errOf(watch.Recv()))
	}
	ctx, cancel := context.WithTimeout(t.Context(), 200*time.Millisecond)
	defer cancel()
	r.wantStatus(errOf(r.Next(ctx, next("", 1))), codes.DeadlineExceeded, "")
}

func TestIdleConnectionEndsAndTheClientGoesOn(t *testing.T) {
	r := start(t, setup{Config: service.Config{IdleTimeout: 200 * time.Millisecond}})
	testkit.Check(r, errOf(r.Next(t.Context(), next("", 1))))
	testkit.Until(r, "the connection is closed", func() bool { return r.svc.Connections() == 0 })
	testkit.Check(r, errOf(r.Next(t.Context(), next("", 1))))
}

func TestAnotherProtocolIsHungUpOn(t *testing.T) {
	r := start(t, setup{})
	conn, err := net.Dial("tcp", r.addr)
	testkit.Check(r, err)
	defer conn.Close()
	testkit.Check(r, errOf(io.WriteString(conn, "GET /v1/next/snowflake HTTP/1.1\r\nHost: localhost\r\n\r\n")))
	testkit.Check(r, errOf(conn.Read(make([]byte, 1))))
	testkit.Until(r, "the connection is closed", func() bool { return r.svc.Connections() == 0 })
}
