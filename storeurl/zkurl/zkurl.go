// Package zkurl lets [storeurl.Open] open zk:// URLs, with go-zookeeper/zk.
package zkurl

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"time"

	"github.com/go-zookeeper/zk"

	"github.com/firnid/firn"
	"github.com/firnid/firn/internal/address"
	"github.com/firnid/firn/internal/await"
	"github.com/firnid/firn/storeurl"
	"github.com/firnid/firn/zkstore"
)

// zkSession sets how soon a silent server is left: after two thirds of it.
const zkSession = 6 * time.Second

// Kind returns the kind to pass to [storeurl.Open].
func Kind() storeurl.Kind { return address.NewKind("zk", configure, open) }

func configure(a address.Address) (*tls.Config, error) {
	config, err := a.TLSConfig()
	return config, cmp.Or(a.CheckKeyValue(), err)
}

func open(ctx context.Context, a address.Address, tlsConfig *tls.Config, _ bool) (firn.Store, address.Closers, error) {
	dial := zkDialer(tlsConfig)
	if _, err := a.Survey(ctx, func(ctx context.Context, host string) error {
		return probeZooKeeper(ctx, dial, host, len(a.Hosts) > 1)
	}); err != nil {
		return nil, nil, err
	}
	conn, err := connectZooKeeper(dial, a.Hosts...)
	if err != nil {
		return nil, nil, err
	}
	closers := address.Closers{func() error { conn.Close(); return nil }}
	options := zkstore.Options{Prefix: a.Prefix, Dialer: dial, AssumeDurable: a.AssumeDurable}
	if a.User != "" {
		options.ACL = zk.DigestACL(zk.PermAll, a.User, a.Password)
		if err := await.Call(ctx, func() error { return conn.AddAuth("digest", []byte(a.User+":"+a.Password)) }); err != nil {
			return nil, closers, fmt.Errorf("log in: %w", err)
		}
	}
	store, err := zkstore.Open(ctx, conn, options)
	return store, closers, err
}

// probeZooKeeper finds why a host cannot be used, which the client only logs.
func probeZooKeeper(ctx context.Context, dial zk.Dialer, host string, needEnsemble bool) error {
	failed := make(chan error, 1)
	conn, err := connectZooKeeper(func(network, address string, timeout time.Duration) (net.Conn, error) {
		conn, err := dial(network, address, timeout)
		if err != nil && len(failed) == 0 {
			failed <- err
		}
		return conn, err
	}, host)
	if err != nil {
		return err
	}
	defer func() { go conn.Close() }() // It takes a second if the host is down.
	return await.Call(ctx, func() error {
		members, _, err := conn.Get("/zookeeper/config")
		switch {
		case err != nil && len(failed) > 0:
			return <-failed
		case errors.Is(err, zk.ErrNoServer), errors.Is(err, zk.ErrConnectionClosed):
			return errors.New("the server hung up: check that it has a quorum, and that the port and the TLS settings are its own")
		case err == nil && len(members) == 0 && needEnsemble:
			return address.ErrIndependent
		}
		return nil // Being denied that node is an answer too.
	})
}

func connectZooKeeper(dial zk.Dialer, hosts ...string) (*zk.Conn, error) {
	rotation := new(zkHosts)
	// A server that says the session has expired is up, so the client need not
	// pause before it asks for a new one. It says so in the goroutine that dials.
	onEvent := func(event zk.Event) {
		if event.Type == zk.EventSession && event.State == zk.StateExpired {
			rotation.Connected()
		}
	}
	conn, _, err := zk.Connect(hosts, zkSession, zk.WithDialer(dial), zk.WithHostProvider(rotation), zk.WithEventCallback(onEvent),
		zk.WithLogger(log.New(io.Discard, "", 0)))
	return conn, err
}

func zkDialer(config *tls.Config) zk.Dialer {
	return func(network, address string, timeout time.Duration) (conn net.Conn, err error) {
		if config == nil {
			conn, err = net.DialTimeout(network, address, timeout)
		} else {
			// The client allows one second, too little for a handshake with a cold JVM.
			conn, err = tls.DialWithDialer(&net.Dialer{Timeout: max(timeout, zkSession/2)}, network, address, config)
		}
		if err != nil {
			return nil, err
		}
		return impatientConn{conn}, nil
	}
}

// An impatientConn cuts short the client's wait for a silent server's greeting,
// which is ten times its wait for any other reply.
type impatientConn struct{ net.Conn }

func (c impatientConn) SetReadDeadline(t time.Time) error {
	if limit := time.Now().Add(zkSession * 2 / 3); t.After(limit) {
		t = limit
	}
	return c.Conn.SetReadDeadline(t)
}

// zkHosts is a [zk.HostProvider] that leaves names to the dialer. The client's
// own resolves them once, which loses a server that moves and the name that TLS
// verifies, and fails if any one does not resolve.
type zkHosts struct {
	hosts       []string
	next, tried int
}

func (h *zkHosts) Init(hosts []string) error { h.hosts = hosts; return nil }
func (h *zkHosts) Len() int                  { return len(h.hosts) }
func (h *zkHosts) Connected()                { h.tried = 0 }

// Next asks for the client's pause of a second after each round of failures.
func (h *zkHosts) Next() (host string, pause bool) {
	host, pause = h.hosts[h.next], h.tried > 0 && h.tried%len(h.hosts) == 0
	h.next, h.tried = (h.next+1)%len(h.hosts), h.tried+1
	return host, pause
}
