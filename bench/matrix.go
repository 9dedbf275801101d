package main

import (
	"fmt"
	"path/filepath"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/firnid/firn"
	"github.com/firnid/firn/internal/anystore"
	"github.com/firnid/firn/internal/testserver"
)

// matrix times each feature through each interface. Callers call back to back,
// from this process, so clients and server share the machine.
func matrix(b *bench) {
	redis := b.server(testserver.Redis)
	slow := must(testserver.NewProxy(redis.Addr))
	b.Cleanup(slow.Close)
	slow.SetLatency(50 * time.Millisecond)
	for _, kind := range faceKinds() {
		fmt.Printf("\n### %s\n", kind.name)
		b.within(func() {
			m := &grid{bench: b, kind: kind, floors: map[[2]int]string{}}
			header("work", "IDs a call", "callers", "IDs/s", "p50", "p99", "p99.99", kind.floor+": p50, calls/s")
			b.within(func() { m.local(filepath.Join(b.dir, uniqueName()+".db")) })
			prefix := "?prefix=" + uniqueName()
			m.prepare(redis.URL() + prefix)
			m.remote(testserver.Redis.URL(slow.Addr) + prefix)
		})
	}
}

// A grid is one interface's table.
type grid struct {
	*bench
	kind   faceKind
	face   face
	floors map[[2]int]string // by IDs and callers
}

const (
	coldSpaces = 50
	manySpaces = 10_000
)

// prepare creates the spaces that are not presets.
func (m *grid) prepare(location string) {
	store := must(anystore.Open(m.ctx, location))
	defer store.Close()
	for name, spec := range map[string]firn.CounterSpec{"counter": {}, "ordered": {Ordered: true}, "shuffled": {Shuffled: true}, "many:*": {}} {
		check(firn.CreateCounter(m.ctx, store, name, spec))
	}
	for name, spec := range map[string]string{
		"baidu-2025": "baidu,epoch=2025-01-01", // the preset itself has run out
		"sequence-1": "time=41,worker=21,sequence=1,epoch=2025-01-01", "sequence-32": "time=30,worker=1,sequence=32,tick=1s,epoch=2025-01-01",
	} {
		check(firn.CreateSnowflake(m.ctx, store, name, firn.SnowflakeSpec{Layout: firn.MustParseLayout(spec)}))
	}
	for i := range coldSpaces {
		check(firn.CreateSnowflake(m.ctx, store, "cold-snowflake-"+strconv.Itoa(i), firn.SnowflakeSpec{}))
		check(firn.CreateCounter(m.ctx, store, "cold-counter-"+strconv.Itoa(i), firn.CounterSpec{}))
	}
}

func (m *grid) local(location string) {
	m.prepare(location)
	m.face = m.kind.open(m.bench, location)
	most := m.kind.callers
	for _, shape := range [][2]int{{1, 1}, {1, most}, {1000, 1}, {1000, most}, {100_000, 1}} {
		m.warm("snowflake", "snowflake", shape[0], shape[1])
	}
	for _, space := range []string{"counter", "ordered", "shuffled"} {
		for _, shape := range [][2]int{{1, 1}, {1, most}, {1000, 1}} {
			m.warm(space, space, shape[0], shape[1])
		}
	}
	for _, space := range append(firn.Presets()[1:], "sequence-1", "sequence-32") {
		if space == "baidu" {
			space = "baidu-2025"
		}
		m.warm(space, space, 1, 1)
	}
	if m.face.decode != nil {
		m.row("decode", 1, 1, func(int) { m.face.decode() })
	}
	m.cold("snowflake", "first call of a snowflake", coldSpaces)
	m.cold("counter", "first call of a counter", coldSpaces)

	if m.kind.callers < mostCallers {
		return // a process keeps nothing open
	}
	names := make([]string, manySpaces)
	for i := range names {
		names[i] = "many:" + strconv.Itoa(i)
		m.face.draw(0, names[i], 1)
	}
	var turn atomic.Int64
	m.row("10,000 open counters in turn", 1, 16, func(caller int) { m.face.draw(caller, names[turn.Add(1)%manySpaces], 1) })
}

func (m *grid) remote(location string) {
	const slow = ", store 50 ms away"
	m.face = m.kind.open(m.bench, location)
	m.cold("snowflake", "first call of a snowflake"+slow, 3)
	for _, space := range []string{"snowflake", "counter", "ordered"} {
		m.warm(space+slow, space, 1, m.kind.callers)
	}
}

func (m *grid) warm(work, space string, n, callers int) {
	call := func(caller int) { m.face.draw(caller, space, n) }
	timeCalls(m.sustain/20, callers, call)
	m.row(work, n, callers, call)
}

// cold times the call that opens a space, on several.
func (m *grid) cold(kind, work string, spaces int) {
	var h histogram
	for i := range spaces {
		one, _ := timeCalls(0, 1, func(int) { m.face.draw(0, fmt.Sprint("cold-", kind, "-", i), 1) })
		h.merge(one)
	}
	m.print(work, 1, 1, &h, 1e9/h.quantile(0.5))
}

func (m *grid) row(work string, n, callers int, call func(caller int)) {
	h, rate := timeCalls(m.sustain/10, callers, call)
	m.print(work, n, callers, h, rate)
}

func (m *grid) print(work string, n, callers int, h *histogram, rate float64) {
	shape := [2]int{n, callers}
	if m.floors[shape] == "" {
		floor, rate := timeCalls(m.sustain/10, callers, func(int) { m.face.floor(n) })
		m.floors[shape] = floor.cell(0.5) + ", " + number(rate)
	}
	row(work, number(float64(n)), strconv.Itoa(callers), number(rate*float64(n)), h.cell(0.5), h.cell(0.99), h.cell(0.9999), m.floors[shape])
}
