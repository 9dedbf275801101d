package main

import (
	"crypto/rand"
	"fmt"
	"math"
	"strconv"

	"github.com/bwmarrin/snowflake"

	"github.com/firnid/firn"
	"github.com/firnid/firn/publicid"
)

// textSamples is how many different IDs the loops go round.
const textSamples = 1024

func texts(b *bench) {
	var ids [textSamples]firn.ID
	next := pastIDs()
	for i := range ids {
		ids[i] = next()
	}
	header("work", "firn", "beside", "speed (target)", "allocations (0)")
	compare := func(work string, ours loop, peer string, theirs loop, target float64) {
		ns, allocated := alternate(b.sustain/5, 1, ours, theirs), allocations(1e6, ours)
		row(work, nanos(ns[0]), peer+", "+nanos(ns[1]), atLeast(ns[1]/ns[0], target), marked(fmt.Sprintf("%.2f", allocated), allocated < 0.005))
	}

	// The results are kept in these, so that the compiler drops no work.
	buf, text := make([]byte, 0, 64), ""
	theirString := func(n int) {
		for i := range n {
			text = snowflake.ID(ids[i%textSamples]).String()
		}
	}
	theirBase32 := func(n int) {
		for i := range n {
			text = snowflake.ID(ids[i%textSamples]).Base32()
		}
	}
	b.Cleanup(func() { _ = text })
	compare("`AppendText`", func(n int) {
		for i := range n {
			buf = must(ids[i%textSamples].AppendText(buf[:0]))
		}
	}, "bwmarrin's `String`", theirString, 2)
	compare("`AppendJSON`", func(n int) {
		for i := range n {
			buf = must(ids[i%textSamples].AppendJSON(buf[:0]))
		}
	}, "bwmarrin's `String`", theirString, 2)
	for _, form := range []firn.Form{firn.Base32, firn.Base62, firn.Hex} {
		compare("appending "+form.String(), func(n int) {
			for i := range n {
				buf = form.Append(buf[:0], ids[i%textSamples])
			}
		}, "bwmarrin's `Base32`", theirBase32, 2)
	}

	spell := func(form firn.Form) (spelled [textSamples]string) {
		for i, id := range ids {
			spelled[i] = form.Format(id)
		}
		return spelled
	}
	decimals := spell(firn.Decimal)
	for _, form := range []firn.Form{firn.Decimal, firn.Base32, firn.Base62, firn.Hex} {
		spelled := spell(form)
		compare("parsing "+form.String(), func(n int) {
			for i := range n {
				must(form.Parse(spelled[i%textSamples]))
			}
		}, "`strconv.ParseInt` on decimal", func(n int) {
			for i := range n {
				must(strconv.ParseInt(decimals[i%textSamples], 10, 64))
			}
		}, 1)
	}

	key := make([]byte, 32)
	rand.Read(key)
	codec, mask := must(publicid.New(key, "ord")), must(firn.NewMask(key, math.MaxInt64))
	var public [textSamples]string
	for i, id := range ids {
		public[i] = must(codec.Encode(id))
	}
	compare("appending a public ID", func(n int) {
		for i := range n {
			buf = must(codec.Append(buf[:0], ids[i%textSamples]))
		}
	}, "a mask, in decimal", func(n int) {
		for i := range n {
			buf = firn.Decimal.Append(buf[:0], must(mask.Mask(ids[i%textSamples])))
		}
	}, 1)
	compare("decoding a public ID", func(n int) {
		for i := range n {
			must(codec.Decode(public[i%textSamples]))
		}
	}, "unmasking decimal", func(n int) {
		for i := range n {
			must(mask.Unmask(must(firn.Decimal.Parse(decimals[i%textSamples]))))
		}
	}, 1)
}
