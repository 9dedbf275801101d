package grpcapi

import (
	"context"
	"errors"
	"net"
	"sync"
	"testing"
	"time"

	"google.golang.org/grpc/codes"
	healthv1 "google.golang.org/grpc/health/grpc_health_v1"

	"github.com/firnid/firn"
	"github.com/firnid/firn/internal/server/service"
	"github.com/firnid/firn/internal/testkit"
)

const serving, notServing = healthv1.HealthCheckResponse_SERVING, healthv1.HealthCheckResponse_NOT_SERVING

func (r *rig) wantHealth(want healthv1.HealthCheckResponse_ServingStatus) func(*healthv1.HealthCheckResponse, error) {
	return func(got *healthv1.HealthCheckResponse, err error) {
		r.Helper()
		if got.GetStatus() != want {
			r.Fatalf("got %v, %v, want %v", got, err, want)
		}
	}
}

func TestHealthNeedsNoTokenAndFollowsDraining(t *testing.T) {
	r := start(t, setup{Config: service.Config{Tokens: tokens(t)}})
	ctx, health := t.Context(), healthv1.NewHealthClient(r.conn)
	r.wantHealth(serving)(health.Check(ctx, &healthv1.HealthCheckRequest{Service: "firn.v1.IdService"}))
	r.wantStatus(errOf(health.Check(ctx, &healthv1.HealthCheckRequest{Service: "other"})), codes.NotFound, "firn.v1.IdService")
	watch, err := health.Watch(ctx, &healthv1.HealthCheckRequest{})
	testkit.Check(r, err)
	r.wantHealth(serving)(watch.Recv())

	r.svc.Drain()
	r.wantHealth(notServing)(health.Check(ctx, &healthv1.HealthCheckRequest{}))
	r.wantHealth(notServing)(watch.Recv())
	list, err := health.List(ctx, &healthv1.HealthListRequest{})
	r.wantHealth(notServing)(list.GetStatuses()["firn.v1.IdService"], err)
}

func TestStoreOutage(t *testing.T) {
	r := start(t, setup{})
	r.store.Fail(testkit.All)
	r.wantHealth(notServing)(healthv1.NewHealthClient(r.conn).Check(t.Context(), &healthv1.HealthCheckRequest{}))
	r.wantStatus(errOf(r.Next(t.Context(), next("", 1))), codes.Unavailable, "down")
}

// pending starts a call, and returns once it waits for the store.
func (r *rig) pending() (result <-chan error, proceed func()) {
	r.counter("c", firn.CounterSpec{Ordered: true})
	testkit.Check(r, errOf(r.Next(r.Context(), next("c", 1))))
	waiting, gate, done := make(chan struct{}), make(chan struct{}), make(chan error, 1)
	once := sync.OnceFunc(func() {
		close(waiting)
		<-gate
	})
	r.store.Before(testkit.Swap, func(call testkit.Call) error {
		if call.Key != "era" { // which a health check writes
			once()
		}
		return nil
	})
	go func() { done <- errOf(r.Next(r.Context(), next("c", 1))) }()
	<-waiting
	return done, func() { close(gate) }
}

func TestShutdownFinishesCallsAndWaitsForNothingElse(t *testing.T) {
	r := start(t, setup{})
	result, proceed := r.pending()
	watch, err := healthv1.NewHealthClient(r.dial()).Watch(t.Context(), &healthv1.HealthCheckRequest{})
	testkit.Check(r, err)
	r.wantHealth(serving)(watch.Recv())
	silent, err := net.Dial("tcp", r.addr)
	testkit.Check(r, err)
	defer silent.Close()
	testkit.Until(r, "the silent client is accepted", func() bool { return r.svc.Connections() == 3 })

	ctx, cancel := context.WithTimeout(t.Context(), handshakeTimeout/2)
	defer cancel()
	stopped := make(chan error, 1)
	go func() { stopped <- r.server.Shutdown(ctx) }()
	r.wantHealth(notServing)(watch.Recv())
	r.wantStatus(errOf(watch.Recv()), codes.Unavailable, "stopping")
	testkit.Until(r, "only the busy connection is left", func() bool { return r.svc.Connections() == 1 })
	proceed()
	testkit.Check(r, <-result)
	testkit.Check(r, <-stopped)
}

func TestShutdownCutsCallsWhenItsContextEnds(t *testing.T) {
	r := start(t, setup{})
	result, proceed := r.pending()
	defer proceed()
	ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	if err := r.server.Shutdown(ctx); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("got %v, want the context's error", err)
	}
	r.wantStatus(<-result, codes.Unavailable, "")
}
