// Package server puts the service, its metrics and its protocols together, and
// starts and stops them in order.
package server

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"sync"
	"time"

	"github.com/firnid/firn"
	"github.com/firnid/firn/internal/server/grpcapi"
	"github.com/firnid/firn/internal/server/httpapi"
	"github.com/firnid/firn/internal/server/metrics"
	"github.com/firnid/firn/internal/server/respapi"
	"github.com/firnid/firn/internal/server/service"
)

// finishWithin is how long a stop waits for requests in progress: longer than
// any of them waits for the store.
const finishWithin = service.MaxWait + 5*time.Second

// Config adjusts a server.
type Config struct {
	Service service.Config
	// TLS is for every protocol. With nil, they are plain text.
	TLS *tls.Config
	// Drain is how long a stopping server goes on as before, except that it is
	// not ready, so that load balancers can turn away from it.
	Drain time.Duration

	LeafSpace          string
	AllowLargeIntegers bool
	Version            string

	reloaders []*reloader
}

// An adapter serves one protocol.
type adapter interface {
	Serve(net.Listener) error
	Shutdown(context.Context) error
}

func (c Config) adapter(p Protocol, svc *service.Service) adapter {
	switch p {
	case Redis:
		return respapi.New(svc, respapi.Options{
			TLS: c.TLS, AllowLargeIntegers: c.AllowLargeIntegers, CloseIdle: c.Service.IdleTimeout != 0, Version: c.Version,
		})
	case GRPC:
		return grpcapi.New(svc, grpcapi.Options{TLS: c.TLS})
	}
	return httpapi.New(svc, httpapi.Options{TLS: c.TLS, LeafSpace: c.LeafSpace, Metrics: metrics.Handler(svc, c.Version)})
}

// Run serves the store's spaces until ctx ends or a listener fails. Then it
// drains, finishes the requests in progress, and gives slots and numbers back.
// Failing at that costs no more than a crash, and is only logged, unless it
// shows that the store went back.
func Run(ctx context.Context, store firn.Store, listeners Listeners, config Config) (err error) {
	svc := service.New(store, config.Service)
	log := svc.Config().Logger
	following, stopFollowing := context.WithCancel(context.Background()) // not ctx, so that a drain still sees changes
	defer stopFollowing()
	for _, r := range config.reloaders {
		go r.follow(following)
	}
	var adapters []adapter
	var serving sync.WaitGroup
	failures := make(chan error, len(listeners))
	for _, p := range Protocols() {
		l, served := listeners[p]
		if !served {
			continue
		}
		a := config.adapter(p, svc)
		adapters = append(adapters, a)
		serving.Go(func() {
			if err := a.Serve(l); err != nil {
				failures <- fmt.Errorf("serving %s on %s: %w", p, l.Addr(), err)
			}
		})
		log.Info("listening", "protocol", p, "address", l.Addr().String(), "tls", config.TLS != nil)
	}

	select {
	case err = <-failures:
		svc.Drain()
	case <-ctx.Done():
		svc.Drain()
		log.Info("stopping", "cause", context.Cause(ctx).Error(), "drain", config.Drain.String())
		time.Sleep(config.Drain)
	}
	shutDown(adapters, log)
	serving.Wait()
	if closing := svc.Close(); errors.Is(closing, firn.ErrRewound) {
		return errors.Join(err, closing)
	} else if closing != nil {
		log.Warn("not all that was reserved could be given back", "error", closing)
	}
	log.Info("stopped")
	return err
}

func shutDown(adapters []adapter, log *slog.Logger) {
	ctx, cancel := context.WithTimeout(context.Background(), finishWithin)
	defer cancel()
	var wg sync.WaitGroup
	for _, a := range adapters {
		wg.Go(func() {
			if err := a.Shutdown(ctx); err != nil {
				log.Warn("unfinished requests were cut off", "error", err)
			}
		})
	}
	wg.Wait()
}
