//go:build unix

package server_test

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/metadata"

	"github.com/firnid/firn"
	"github.com/firnid/firn/internal/server"
	firnv1 "github.com/firnid/firn/proto/firn/v1"
)

// A caller is who connects. The zero caller has no token and uses plain text.
type caller struct {
	token string
	roots *x509.CertPool
}

func (c caller) tls() *tls.Config {
	if c.roots == nil {
		return nil
	}
	return &tls.Config{RootCAs: c.roots}
}

// A client draws IDs over one protocol. It never repeats a request by itself,
// which would hide a lost one.
type client struct {
	draw  func(space string, n int) ([]firn.ID, error)
	close func()
}

func (c caller) dial(p *process, protocol server.Protocol) client {
	switch address := p.addresses[protocol]; protocol {
	case server.Redis:
		return c.dialRedis(address)
	case server.GRPC:
		return c.dialGRPC(address)
	}
	web := c.web()
	return client{func(space string, n int) ([]firn.ID, error) {
		body, err := c.request(web, p, http.MethodPost, fmt.Sprintf("/v1/next/%s?n=%d", space, n))
		return parseIDs(strings.Fields(body), err)
	}, web.CloseIdleConnections}
}

// once draws one ID over a new connection.
func (c caller) once(p *process, protocol server.Protocol, space string) error {
	client := c.dial(p, protocol)
	defer client.close()
	ids, err := client.draw(space, 1)
	if err == nil && len(ids) != 1 {
		err = fmt.Errorf("got %v, want one ID", ids)
	}
	return err
}

func (c caller) web() *http.Client {
	return &http.Client{Timeout: time.Minute, Transport: &http.Transport{TLSClientConfig: c.tls(), ForceAttemptHTTP2: true}}
}

// get returns a path's body, or an error that starts with the status.
func (c caller) get(p *process, path string) (string, error) {
	web := c.web()
	defer web.CloseIdleConnections()
	return c.request(web, p, http.MethodGet, path)
}

func (c caller) request(web *http.Client, p *process, method, path string) (string, error) {
	scheme := "http://"
	if c.roots != nil {
		scheme = "https://"
	}
	request, err := http.NewRequest(method, scheme+p.addresses[server.HTTP]+path, nil)
	if err != nil {
		return "", err
	}
	request.Header.Set("Authorization", "Bearer "+c.token)
	response, err := web.Do(request)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if response.StatusCode != http.StatusOK {
		return "", fmt.Errorf("%s: %s", response.Status, body)
	}
	return string(body), err
}

func (c caller) redis(address string) *redis.Client {
	network := "tcp"
	if strings.HasSuffix(address, ".sock") {
		network = "unix"
	}
	return redis.NewClient(&redis.Options{Network: network, Addr: address, Password: c.token, TLSConfig: c.tls(), MaxRetries: -1, DialerRetries: 1, ReadTimeout: time.Minute})
}

func (c caller) dialRedis(address string) client {
	conn := c.redis(address)
	return client{func(space string, n int) ([]firn.ID, error) {
		return parseIDs(conn.Do(context.Background(), "NEXT", space, n).StringSlice())
	}, func() { conn.Close() }}
}

func (c caller) dialGRPC(address string) client {
	security := insecure.NewCredentials()
	if c.roots != nil {
		security = credentials.NewTLS(c.tls())
	}
	conn, err := grpc.NewClient(address, grpc.WithTransportCredentials(security))
	if err != nil {
		panic(err) // it has not connected yet, so only the options can be wrong
	}
	ctx := metadata.AppendToOutgoingContext(context.Background(), "authorization", "Bearer "+c.token)
	return client{func(space string, n int) (ids []firn.ID, err error) {
		reply, err := firnv1.NewIdServiceClient(conn).Next(ctx, &firnv1.NextRequest{Space: space, Count: new(int32(n))})
		for _, id := range reply.GetIds() {
			ids = append(ids, firn.ID(id))
		}
		return ids, err
	}, func() { conn.Close() }}
}

func parseIDs(texts []string, err error) ([]firn.ID, error) {
	ids := make([]firn.ID, len(texts))
	for i := 0; err == nil && i < len(texts); i++ {
		ids[i], err = firn.ParseID(texts[i])
	}
	if err != nil {
		return nil, err
	}
	return ids, nil
}
