package main

import (
	"bytes"
	"encoding/csv"
	"fmt"
	"net"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/firnid/firn/internal/testserver"
)

// A redisLoad is redis-benchmark sending one command to one server.
type redisLoad struct {
	addr                  string // host:port, or a socket's absolute path
	connections, pipeline int
	command               []string
}

// rate sends n requests, and returns how many were answered a second. An error reply fails it.
func (l redisLoad) rate(n int) float64 {
	where := []string{"-s", l.addr}
	if !filepath.IsAbs(l.addr) {
		host, port, err := net.SplitHostPort(l.addr)
		check(err)
		where = []string{"-h", host, "-p", port}
	}
	cmd := exec.Command("redis-benchmark", slices.Concat(where, []string{
		"-c", strconv.Itoa(l.connections), "-P", strconv.Itoa(l.pipeline), "-n", strconv.Itoa(n), "--csv",
	}, l.command)...)
	var complaints bytes.Buffer
	cmd.Stderr = &complaints
	out, err := cmd.Output()
	if err != nil {
		panic(fmt.Sprint("redis-benchmark: ", err, "\n", &complaints))
	}
	return must(strconv.ParseFloat(must(csv.NewReader(bytes.NewReader(out)).ReadAll())[1][1], 64))
}

// redisRates gives the loads turns, so that drift of the machine hits all alike,
// and returns their median rates.
func (b *bench) redisRates(loads ...redisLoad) []float64 {
	const turns = 5
	samples, latest := make([][]float64, len(loads)), make([]float64, len(loads))
	for i, load := range loads {
		latest[i] = load.rate(50 * load.connections * load.pipeline) // warms up, and sizes the first turn
	}
	for range turns {
		for i, load := range loads {
			latest[i] = load.rate(max(int(latest[i]*b.sustain.Seconds()/turns), load.connections*load.pipeline))
			samples[i] = append(samples[i], latest[i])
		}
	}
	return medians(samples)
}

func redisProtocol(b *bench) {
	for _, args := range [][]string{{"plain"}, {"ordered", "--ordered"}} {
		must(exec.Command(b.firn(), append([]string{"create", "--counter", "--store", b.storeFile()}, args...)...).Output())
	}
	firn, durable, volatile := b.serve(), b.server(testserver.Redis).Addr, b.server(testserver.Redis, "--appendonly", "no").Addr
	incr := func(addr, space string, pipeline int) redisLoad {
		return redisLoad{addr, 50, pipeline, []string{"INCR", space}}
	}
	const synced, unsaved = "Redis with `appendfsync always`, ", "Redis with no persistence, "
	perSecond := func(rate float64) string { return number(rate) + "/s" }
	header("work, 50 connections", "firn", "beside", "result (target)")

	r := b.redisRates(incr(firn.Redis, "plain", 64), incr(durable, "plain", 64), incr(volatile, "plain", 64), incr(firn.Redis, "ordered", 64))
	row("`INCR`, pipelines of 64", perSecond(r[0]), synced+perSecond(r[1]), atLeast(r[0]/r[1], 2.5))
	row("", "", unsaved+perSecond(r[2]), atLeast(r[0]/r[2], 1.25))
	row("the same, ordered counter on SQLite", perSecond(r[3]), synced+perSecond(r[1]), number(r[3]/r[1])+"x")

	r = b.redisRates(incr(firn.Redis, "plain", 1), incr(durable, "plain", 1), incr(volatile, "plain", 1))
	row("`INCR`, unpipelined", perSecond(r[0]), synced+perSecond(r[1]), atLeast(r[0]/r[1], 1))
	row("", "", unsaved+perSecond(r[2]), number(r[0]/r[2])+"x")

	redisLoad{firn.Redis, 1000, 512, []string{"INCR", "plain"}}.rate(3e6)
	redisLoad{firn.Redis, 1000, 1, []string{"NEXT", "snowflake", "1000"}}.rate(5000)
	peak := float64(highWater(firn.PID))
	row("peak memory, 1,000 connections: pipelines of 512, then batches of 1,000", megabytes(peak), "", marked("(under 100 MB)", peak < 100e6))
}
