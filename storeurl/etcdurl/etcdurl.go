// Package etcdurl lets [storeurl.Open] open etcd:// URLs, with etcd's own client.
package etcdurl

import (
	"cmp"
	"context"
	"crypto/tls"
	"fmt"
	"strconv"
	"time"

	"go.etcd.io/etcd/api/v3/etcdserverpb"
	clientv3 "go.etcd.io/etcd/client/v3"
	"go.uber.org/zap"
	"google.golang.org/grpc"
	"google.golang.org/grpc/backoff"

	"github.com/firnid/firn"
	"github.com/firnid/firn/etcdstore"
	"github.com/firnid/firn/internal/address"
	"github.com/firnid/firn/storeurl"
)

// Kind returns the kind to pass to [storeurl.Open].
func Kind() storeurl.Kind { return address.NewKind("etcd", configure, open) }

func configure(a address.Address) (*tls.Config, error) {
	config, err := a.TLSConfig()
	return config, cmp.Or(a.CheckKeyValue(), err)
}

func open(ctx context.Context, a address.Address, tlsConfig *tls.Config, _ bool) (firn.Store, address.Closers, error) {
	config := clientv3.Config{
		TLS: tlsConfig, Logger: zap.NewNop(),
		DialKeepAliveTime: 10 * time.Second, DialKeepAliveTimeout: a.ConnectTimeout(),
		MaxUnaryRetries: uint(len(a.Hosts)) + 1, // The client repeats no write that may have arrived.
		DialOptions: []grpc.DialOption{
			grpc.WithChainUnaryInterceptor((&etcdLogin{user: a.User, password: a.Password}).intercept, etcdInterceptor(new(address.Identity))),
			grpc.WithConnectParams(grpc.ConnectParams{
				Backoff:           backoff.Config{BaseDelay: 100 * time.Millisecond, Multiplier: 2, Jitter: 0.2, MaxDelay: 500 * time.Millisecond},
				MinConnectTimeout: a.ConnectTimeout(),
			}),
		},
	}
	if len(a.Hosts) > 1 {
		if _, err := a.Survey(ctx, func(ctx context.Context, host string) error { return probeEtcd(ctx, config, host) }); err != nil {
			return nil, nil, err
		}
	}
	client, err := dialEtcd(config, a.Hosts...)
	if err != nil {
		return nil, nil, err
	}
	store, err := etcdstore.Open(ctx, client, etcdstore.Options{Prefix: a.Prefix, TLS: tlsConfig, AssumeDurable: a.AssumeDurable})
	return store, address.Closers{client.Close}, err
}

func dialEtcd(config clientv3.Config, hosts ...string) (*clientv3.Client, error) {
	scheme := "http://"
	if config.TLS != nil {
		scheme = "https://"
	}
	for _, host := range hosts {
		config.Endpoints = append(config.Endpoints, scheme+host)
	}
	return clientv3.New(config)
}

// probeEtcd refuses a server that is a cluster by itself.
func probeEtcd(ctx context.Context, config clientv3.Config, host string) error {
	client, err := dialEtcd(config, host)
	if err != nil {
		return err
	}
	defer client.Close()
	list, err := client.MemberList(ctx, clientv3.WithSerializable())
	if err == nil && len(list.Members) == 1 {
		return address.ErrIndependent
	}
	return err
}

// etcdInterceptor refuses a reply from a second cluster. It also makes a call
// fail with the cause while no host can be reached, instead of waiting in silence.
func etcdInterceptor(cluster *address.Identity) grpc.UnaryClientInterceptor {
	return func(ctx context.Context, method string, request, reply any, conn *grpc.ClientConn, invoke grpc.UnaryInvoker, options ...grpc.CallOption) error {
		if err := invoke(ctx, method, request, reply, conn, append(options, grpc.WaitForReady(false))...); err != nil {
			return err
		}
		if r, ok := reply.(interface {
			GetHeader() *etcdserverpb.ResponseHeader
		}); ok && r.GetHeader().GetClusterId() != 0 {
			if err := cluster.Check(strconv.FormatUint(r.GetHeader().GetClusterId(), 16)); err != nil {
				return fmt.Errorf("%w, or if the cluster was restored, restart this process", err)
			}
		}
		return nil
	}
}
