// Command bench measures firn beside its peers and prints Markdown tables.
//
//	go run .                 # every section
//	go run . snowflake       # some of them
//	go run . -time 1s        # rougher and quicker
//
// Run it on an otherwise idle machine.
package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"os"
	"runtime"
	"runtime/pprof"
	"slices"
	"strings"
	"time"
)

// A section measures one topic.
type section struct {
	name string
	run  func(*bench)
}

func sections() []section {
	return []section{
		{"snowflake", snowflakes},
		{"everyday", everyday},
		{"counter", counters},
		{"serial", serials},
		{"key", shardKeys},
		{"stores", stores},
		{"text", texts},
		{"command", commands},
		{"decode", decodes},
		{"backfill", backfills},
		{"http", httpRequests},
		{"redis", redisProtocol},
		{"grpc", grpcCalls},
		{"sidecar", sidecar},
		{"soak", soak},
		{"scale", scale},
		{"matrix", matrix},
	}
}

func main() {
	sustain := flag.Duration("time", 5*time.Second, "how long a sustained measurement runs")
	profile := flag.String("cpuprofile", "", "write a CPU profile to this file")
	flag.Parse()
	var names []string
	for _, s := range sections() {
		names = append(names, s.name)
	}
	for _, name := range flag.Args() {
		if !slices.Contains(names, name) {
			log.Fatalf("no section %q: use %s", name, strings.Join(names, ", "))
		}
	}
	if *profile != "" {
		check(pprof.StartCPUProfile(must(os.Create(*profile))))
		defer pprof.StopCPUProfile()
	}

	fmt.Printf("%s %s/%s, %d CPUs\n", runtime.Version(), runtime.GOOS, runtime.GOARCH, runtime.NumCPU())
	for _, s := range sections() {
		if flag.NArg() == 0 || slices.Contains(flag.Args(), s.name) {
			runSection(s, *sustain)
		}
	}
}

// A bench is what one section works with.
type bench struct {
	ctx      context.Context
	sustain  time.Duration
	dir      string
	cleanups []func()
}

func runSection(s section, sustain time.Duration) {
	b := &bench{ctx: context.Background(), sustain: sustain, dir: must(os.MkdirTemp("", "firn-bench"))}
	defer os.RemoveAll(b.dir)
	defer b.cleanUp()
	fmt.Printf("\n## %s\n", s.name)
	s.run(b)
}

// Cleanup has f called when the section ends.
func (b *bench) Cleanup(f func()) { b.cleanups = append(b.cleanups, f) }

func (b *bench) cleanUp() {
	for _, cleanup := range slices.Backward(b.cleanups) {
		cleanup()
	}
}

// within runs do, and then the cleanups that it has added.
func (b *bench) within(do func()) {
	outer := b.cleanups
	b.cleanups = nil
	defer func() {
		b.cleanUp()
		b.cleanups = outer
	}()
	do()
}

// check panics rather than exits, so that cleanups run.
func check(err error) {
	if err != nil {
		panic(err)
	}
}

func must[T any](v T, err error) T {
	check(err)
	return v
}
