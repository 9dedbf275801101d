// Package snippets gets a test for each Go block of the docs, through an overlay.
package snippets

import (
	"context"
	"database/sql"
	"os"
	"testing"
	"time"

	"github.com/go-zookeeper/zk"
	_ "github.com/jackc/pgx/v5/stdlib"
	"github.com/redis/go-redis/v9"
	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/firnid/firn"
	"github.com/firnid/firn/internal/anystore"
	"github.com/firnid/firn/internal/testserver"
)

// use fails the test if value is an error.
func use[T any](t *testing.T, value T) {
	t.Helper()
	if err, ok := any(value).(error); ok {
		t.Fatal(err)
	}
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// Each method of given makes the variable of its name, for blocks that mention it.
type given struct{}

func (given) ctx(t *testing.T) context.Context { return t.Context() }

// store is the one that the page's commands use.
func (given) store(t *testing.T) firn.Store {
	return must(anystore.Open(t.Context(), must(anystore.Default())))
}

func (given) id(*testing.T) firn.ID { return 175928847299117063 }

type order struct{ CreatedAt time.Time }

func (given) orders(*testing.T) []order {
	return []order{{time.Date(2019, 3, 1, 8, 0, 0, 0, time.UTC)}, {time.Date(2018, 1, 2, 0, 0, 0, 0, time.UTC)}}
}

func (given) db(*testing.T) *sql.DB {
	return must(sql.Open("pgx", testserver.Postgres.URL(os.Getenv("db"))))
}

func (given) databaseURL(*testing.T) string { return testserver.Postgres.URL(os.Getenv("databaseURL")) }

func (given) redisClient(*testing.T) *redis.Client {
	return redis.NewClient(&redis.Options{Addr: os.Getenv("redisClient")})
}

func (given) etcdClient(*testing.T) *clientv3.Client {
	return must(clientv3.New(clientv3.Config{Endpoints: []string{os.Getenv("etcdClient")}}))
}

func (given) zkConn(t *testing.T) *zk.Conn {
	conn, _, err := zk.Connect([]string{os.Getenv("zkConn")}, 10*time.Second)
	use(t, err)
	return conn
}
