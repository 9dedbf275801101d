// Package backfill gives old rows IDs that carry their old times. It numbers
// the rows within their ticks, and so works out which periods of how many slots
// they need. It does no I/O.
package backfill

import (
	"fmt"
	"math/bits"
	"math/rand/v2"

	"github.com/firnid/firn/internal/core/errs"
	"github.com/firnid/firn/internal/core/grid"
)

// Rows are a backfill's rows, numbered within their ticks. It takes linear
// time to make them, whatever the order.
type Rows[T ~int64] struct {
	grid grid.Grid
	// Each of ids has its row's tick in the time field, and below that its
	// rank: how many earlier rows have the same tick. Its key stays in place.
	ids []T
	// latest is a hash table from a tick to its latest row, plus one.
	latest []uint32
	seed   uint64
	// One slot holds a layer: the first PerTick ranks of each tick, or the
	// second, and so on. Layers has the ticks in which each has rows.
	Layers  []grid.Period
	highest int64 // rank
}

// Rank ranks ids in place. Each holds its tick and key alone, or has been ranked before.
func Rank[T ~int64](g grid.Grid, ids []T, slots int64) (*Rows[T], error) {
	r := &Rows[T]{grid: g, ids: ids, latest: make([]uint32, len(ids)+len(ids)/2+1), seed: rand.Uint64()}
	for row, id := range ids {
		tick := g.TickIn(int64(id))
		entry, rank := r.find(tick), int64(0)
		if *entry != 0 {
			rank = r.rank(*entry-1) + 1
		}
		layer := rank >> g.SeqBits
		if layer == slots {
			return nil, fmt.Errorf("%w at %s: more rows have that time than the %d that one tick holds; give them finer times, or use a layout with more sequence bits",
				errs.ErrExhausted, errs.Time(g.TimeOf(tick)), rank)
		}
		if layer == int64(len(r.Layers)) {
			r.Layers = append(r.Layers, grid.Period{First: tick, Last: tick})
		}
		p := &r.Layers[layer]
		p.First, p.Last, r.highest = min(p.First, tick), max(p.Last, tick), max(r.highest, rank)
		ids[row], *entry = id|T(rank<<g.KeyBits), uint32(row+1)
	}
	return r, nil
}

func (r *Rows[T]) rank(row uint32) int64 {
	return (int64(r.ids[row]) - r.grid.FirstID(r.grid.TickIn(int64(r.ids[row])))) >> r.grid.KeyBits
}

func (r *Rows[T]) hash(tick int64) uint64 {
	high, low := bits.Mul64(uint64(tick)^r.seed, 0x9e3779b97f4a7c15)
	return (high ^ low) * 0x9e3779b97f4a7c15
}

// find returns a tick's entry in the table, which is 0 if the tick has no row yet.
func (r *Rows[T]) find(tick int64) *uint32 {
	size := uint64(len(r.latest))
	for i, _ := bits.Mul64(r.hash(tick), size); ; i++ {
		if i == size {
			i = 0
		}
		if entry := &r.latest[i]; *entry == 0 || r.grid.TickIn(int64(r.ids[*entry-1])) == tick {
			return entry
		}
	}
}

// Place turns ranks into IDs, in place, given each layer's slot.
func (r *Rows[T]) Place(slots []int64) []T {
	g := &r.grid
	half := g.PerTick() / 2
	for row, id := range r.ids {
		tick, rank := g.TickIn(int64(id)), r.rank(uint32(row))
		// As with live IDs, a tick with room starts at random, to keep id % N
		// even. Its latest row has the highest rank, and is placed last.
		if r.highest < half || r.rank(*r.find(tick)-1) < half {
			rank += int64(r.hash(tick)>>32) & (half - 1)
		}
		r.ids[row] = T(g.ID(slots[rank>>g.SeqBits], g.Position(tick)+uint64(rank&(g.PerTick()-1)))) | id&T(g.MaxKey())
	}
	return r.ids
}
