package main

import (
	"fmt"
	"time"

	"github.com/firnid/firn"
)

// serials compares a dated serial as text with the usual way to write one.
func serials(b *bench) {
	const zoneName = "Asia/Shanghai"
	store, ctx, zone := b.sqlite(), b.ctx, must(time.LoadLocation(zoneName))
	var text string
	texts := func(spec firn.CounterSpec) loop {
		counter := b.counter(store, spec)
		return repeat(func() { text = must(counter.NextText(ctx)) })
	}
	n := 0
	costs := alternate(b.sustain, 1,
		repeat(func() {
			n++
			text = fmt.Sprintf("SO%s-%012d", time.Now().In(zone).Format("20060102"), n)
		}),
		texts(firn.CounterSpec{Pattern: "SO{yyyy}{mm}{dd}-{n:12}", Zone: zoneName}),
		texts(firn.CounterSpec{Pattern: "{n:12}{check}"}),
		texts(firn.CounterSpec{Pattern: "{n:8:base32}{check}", Shuffled: true}),
	)
	header("time per text", "", "cost (target)")
	row("`time.Now().Format` with `fmt.Sprintf`", nanos(costs[0]), "")
	row("a dated serial", nanos(costs[1]), atMost(costs[1]/costs[0], 0.5))
	row("a number with a check digit", nanos(costs[2]), "")
	row("a shuffled code with a check, such as "+text, nanos(costs[3]), "")
}
