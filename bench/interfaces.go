package main

import (
	"bytes"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"os"
	"os/exec"
	"strconv"
	"sync"

	"github.com/redis/go-redis/v9"
	"google.golang.org/grpc/health/grpc_health_v1"

	"github.com/firnid/firn"
	"github.com/firnid/firn/internal/anystore"
	"github.com/firnid/firn/internal/spaces"
	firnv1 "github.com/firnid/firn/proto/firn/v1"
)

const mostCallers = 256

// A face is one of the ways in which users call firn, over one store.
type face struct {
	draw   func(caller int, space string, n int)
	decode func() // nil if it has none
	// floor is the least that a call of this kind can cost, or a peer's cost.
	floor func(n int)
}

// A faceKind makes faces.
type faceKind struct {
	name, floor string
	callers     int // the most that are worth trying
	open        func(b *bench, store string) face
}

func faceKinds() []faceKind {
	return []faceKind{
		{"library", "bwmarrin/snowflake", mostCallers, libraryFace},
		{"command", "`firn version`", 16, commandFace},
		{"HTTP, with net/http's client", "`/healthz`", mostCallers, httpFace},
		{"Redis protocol, with go-redis", "`PING`", mostCallers, redisFace},
		{"gRPC, with grpc-go", "health check", mostCallers, grpcFace},
	}
}

const sampleID = "1050118621198921728"

func wantIDs(got, want int) {
	if got != want {
		panic(fmt.Sprintf("got %d IDs, not %d", got, want))
	}
}

func libraryFace(b *bench, location string) face {
	store := must(anystore.Open(b.ctx, location))
	var sources sync.Map
	b.Cleanup(func() {
		var wg sync.WaitGroup
		for _, source := range sources.Range {
			wg.Go(func() { source.(func() firn.Source)().Close() })
		}
		wg.Wait()
		store.Close()
	})
	buffers, layout := make([][]firn.ID, mostCallers), firn.MustParseLayout("snowflake")
	return face{
		draw: func(caller int, space string, n int) {
			open, ok := sources.Load(space)
			if !ok {
				open, _ = sources.LoadOrStore(space, sync.OnceValue(func() firn.Source {
					return must(spaces.Open(b.ctx, store, space, firn.Options{Logger: slog.New(slog.DiscardHandler)}))
				}))
			}
			source := open.(func() firn.Source)()
			if n == 1 {
				must(source.Next(b.ctx))
				return
			}
			if len(buffers[caller]) < n {
				buffers[caller] = make([]firn.ID, n)
			}
			check(source.Fill(b.ctx, buffers[caller][:n]))
		},
		decode: func() { must(layout.Split(must(firn.ParseID(sampleID)))) },
		floor:  bwmarrin().loop,
	}
}

func commandFace(b *bench, store string) face {
	program := b.firn()
	run := func(args ...string) []byte {
		cmd := exec.Command(program, append(args, "--store", store)...)
		cmd.Stderr = os.Stderr
		return must(cmd.Output())
	}
	return face{
		draw: func(_ int, space string, n int) {
			wantIDs(bytes.Count(run("next", space, "-n", strconv.Itoa(n)), []byte("\n")), n)
		},
		decode: func() { run("decode", sampleID) },
		floor:  func(int) { run("version") },
	}
}

// A lineCounter counts the lines written to it.
type lineCounter int

func (c *lineCounter) Write(p []byte) (int, error) {
	*c += lineCounter(bytes.Count(p, []byte("\n")))
	return len(p), nil
}

func httpFace(b *bench, store string) face {
	base := "http://" + b.serve("--store", store).HTTP
	client := &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: mostCallers}}
	b.Cleanup(client.CloseIdleConnections)
	get := func(path string) int {
		response, err := client.Get(base + path)
		check(err)
		defer response.Body.Close()
		if response.StatusCode != http.StatusOK {
			panic(string(must(io.ReadAll(response.Body))))
		}
		var lines lineCounter
		must(io.Copy(&lines, response.Body))
		return int(lines)
	}
	return face{
		draw:   func(_ int, space string, n int) { wantIDs(get("/v1/next/"+space+"?n="+strconv.Itoa(n)), n) },
		decode: func() { get("/v1/decode/" + sampleID) },
		floor:  func(int) { get("/healthz") },
	}
}

func redisFace(b *bench, store string) face {
	client := redis.NewClient(&redis.Options{Addr: b.serve("--store", store).Redis, PoolSize: mostCallers, ReadTimeout: -1})
	b.Cleanup(func() { client.Close() })
	return face{
		draw: func(_ int, space string, n int) {
			wantIDs(len(must(client.Do(b.ctx, "NEXT", space, n).Slice())), n)
		},
		floor: func(int) { check(client.Ping(b.ctx).Err()) },
	}
}

func grpcFace(b *bench, store string) face {
	conn := b.dialGRPC(b.serve("--store", store))
	ids, health := firnv1.NewIdServiceClient(conn), grpc_health_v1.NewHealthClient(conn)
	return face{
		draw: func(_ int, space string, n int) {
			wantIDs(len(must(ids.Next(b.ctx, &firnv1.NextRequest{Space: space, Count: new(int32(n))})).GetIds()), n)
		},
		decode: func() { must(ids.Decode(b.ctx, &firnv1.DecodeRequest{Id: sampleID})) },
		floor:  func(int) { must(health.Check(b.ctx, &grpc_health_v1.HealthCheckRequest{})) },
	}
}
