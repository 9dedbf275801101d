package main

import (
	"fmt"
	"strconv"
	"syscall"
	"time"

	"github.com/firnid/firn"
)

// snowflakes measures a generator with default options on SQLite. Each
// sustained figure starts from a new generator, so it includes widening.
func snowflakes(b *bench) {
	store, peers := b.sqlite(), append([]subject{bwmarrin()}, otherPeers()...)
	var ours [2]float64
	var leads [2]time.Duration
	for i := range ours {
		gen := b.generator(store, firn.Options{})
		ours[i] = sustained(b.sustain, i+1, b.next(gen))
		leads[i] = gen.Status().Lead
		check(gen.Close())
	}
	gen, ids := b.generator(store, firn.Options{}), make([]firn.ID, 1000)
	fill := sustained(b.sustain, 1, repeat(func() { check(gen.Fill(b.ctx, ids)) })) / float64(len(ids))
	perID := allocations(10_000_000, b.next(gen))
	check(gen.Close())

	loops := []loop{b.next(b.generator(store, firn.Options{}))}
	for _, p := range peers {
		loops = append(loops, p.loop)
	}
	bursts, singles := afterIdling(2*b.sustain, 200, func() {}, loops...), afterIdling(2*b.sustain, 1, func() {}, loops...)

	header("time per ID", "sustained", "2 goroutines", "bursts of 200", "one call every 2 ms")
	row("firn `Next`", nanos(ours[0]), nanos(ours[1]), nanos(bursts[0]), nanos(singles[0]))
	var theirs [2]float64
	for i, p := range peers {
		one, two := sustained(b.sustain/5, 1, p.loop), sustained(b.sustain/5, 2, p.loop)
		if i == 0 {
			theirs = [2]float64{one, two}
		}
		row(p.name, nanos(one), nanos(two), nanos(bursts[i+1]), nanos(singles[i+1]))
	}

	header("against bwmarrin/snowflake", "result (target)")
	for i, target := range []float64{18, 14} {
		row(fmt.Sprintf("`Next`, sustained, %d goroutine(s)", i+1), atLeast(theirs[i]/ours[i], target)+
			marked(", lead at the end "+nanos(float64(leads[i])), leads[i] < 10*time.Millisecond))
	}
	row("`Fill` of 1,000, sustained, "+nanos(fill)+" per ID", atLeast(theirs[0]/fill, 50))
	row("allocations per ID, sustained", fmt.Sprintf("%.4f", perID))
	idleGenerators(b)
}

// everyday measures a few calls after an idle moment, which is most programs' traffic.
func everyday(b *bench) {
	store := b.sqlite()
	header("calls after 2 ms of idling", "caches", "firn, each", "bwmarrin/snowflake, each", "cost (target)")
	for _, burst := range []struct {
		calls  int
		target float64
	}{{1, 1.2}, {3, 1.2}, {10, 1}, {200, 0.5}} {
		for i, prepare := range []func(){func() {}, evictCaches()} {
			costs := afterIdling(b.sustain, burst.calls, prepare, b.next(b.generator(store, firn.Options{})), bwmarrin().loop)
			row(strconv.Itoa(burst.calls), []string{"as they are", "evicted"}[i], nanos(costs[0]), nanos(costs[1]), atMost(costs[0]/costs[1], burst.target))
		}
	}
	costs := alternate(b.sustain, 2, b.next(b.generator(store, firn.Options{})), atomicAdd().loop)
	header("2 goroutines", "firn", "a contended atomic add", "cost (target)")
	row("time per ID", nanos(costs[0]), nanos(costs[1]), atMost(costs[0]/costs[1], 2.5))
}

func idleGenerators(b *bench) {
	const count = 200
	store, before := b.sqlite(), memoryInUse()
	for range count {
		b.next(b.generator(store, firn.Options{MinHold: 10 * time.Minute}))(1)
	}
	each := (memoryInUse() - before) / count
	row("memory of an idle generator", marked(number(each)+"B (< 64 KiB)", each < 64<<10))
	time.Sleep(time.Second) // let the collector finish
	start := cpuTime()
	time.Sleep(time.Second)
	row("CPU of this process in a second between 200 generators' renewals", nanos(cpuTime()-start))
}

func cpuTime() float64 {
	var usage syscall.Rusage
	check(syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
	return float64(usage.Utime.Nano() + usage.Stime.Nano())
}
