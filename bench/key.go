package main

import "github.com/firnid/firn"

// shardKeys compares NextWith with Next, on layouts that differ only in the key.
func shardKeys(b *bench) {
	// With so much sequence neither runs out of a tick, which would hide the cost of a call.
	const fields = "time=39,worker=1,sequence=19,user=4,epoch=2025-01-01"
	store, ctx := b.sqlite(), b.ctx
	keyed := b.generator(store, firn.Options{Layout: firn.MustParseLayout(fields + ",key=user")})
	costs := alternate(b.sustain, 1,
		b.next(b.generator(store, firn.Options{Layout: firn.MustParseLayout(fields)})),
		func(n int) {
			for i := range n {
				must(keyed.NextWith(ctx, int64(i&15)))
			}
		},
	)
	header("time per ID", "`Next`", "`NextWith`", "cost (target)")
	row("sustained", nanos(costs[0]), nanos(costs[1]), atMost(costs[1]/costs[0], 1.1))
}
