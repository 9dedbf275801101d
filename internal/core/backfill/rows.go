// Package backfill gives old rows IDs that carry their old times. It numbers
// the rows within their ticks, and so works out which periods of how many slots
// they need. It does no I/O.
package backfill

import (
	"cmp"
	"fmt"
	"math/bits"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/firnid/firn/internal/core/errs"
	"github.com/firnid/firn/internal/core/grid"
)

// Rows are a backfill's rows, numbered within their ticks by time, and then in
// the order given. Only rows that share a tick are sorted, so making them takes
// about linear time, whatever the order.
type Rows[T ~int64] struct {
	grid grid.Grid
	// Each of ids has its row's tick in the time field, and below that its
	// rank: how many rows of the same tick come before it. Its key stays in place.
	ids  []T
	seed uint64
	// One slot holds a layer: the first PerTick ranks of each tick, or the
	// second, and so on. Layers has the ticks in which each has rows.
	Layers []grid.Period
	// crowded has, for each tick that fills over half a layer, how many layers it is in.
	crowded map[int64]int
}

// Rank ranks ids in place. Each holds its tick and key alone, or has been ranked before.
func Rank[T ~int64](g grid.Grid, ids []T, offsets *Offsets, slots int64) (*Rows[T], error) {
	r := &Rows[T]{grid: g, ids: ids, seed: rand.Uint64(), crowded: map[int64]int{}}
	// Rows are counted from 1 in these two, so that 0 is none.
	latest := make([]uint32, len(ids)+len(ids)/2+1) // a hash table from a tick to its latest row
	var previous []uint32                           // the row before each in its tick, if any need sorting
	for row, id := range ids {
		tick := g.TickIn(int64(id))
		entry, rank := r.find(latest, tick), int64(0)
		if *entry != 0 {
			rank = r.rank(*entry-1) + 1
			if previous == nil && !offsets.allZero() {
				previous = make([]uint32, len(ids))
			}
			if previous != nil {
				previous[row] = *entry
			}
		}
		layer := rank >> g.SeqBits
		if layer == slots {
			return nil, fmt.Errorf("%w at %s: more rows have that time than the %d that one tick holds; give them finer times, or use a layout with more sequence bits",
				errs.ErrExhausted, errs.Time(g.TimeOf(tick)), rank)
		}
		if layer == int64(len(r.Layers)) {
			r.Layers = append(r.Layers, grid.Period{First: tick, Last: tick})
		}
		if rank > 0 && (rank == g.PerTick()/2 || rank&(g.PerTick()-1) == 0) {
			r.crowded[tick] = int(layer) + 1
		}
		p := &r.Layers[layer]
		p.First, p.Last = min(p.First, tick), max(p.Last, tick)
		r.setRank(uint32(row), rank)
		*entry = uint32(row + 1)
	}
	if previous != nil {
		r.sortTicks(latest, previous, offsets)
	}
	return r, nil
}

// sortTicks ranks each tick's rows again, by their offsets.
func (r *Rows[T]) sortTicks(latest, previous []uint32, offsets *Offsets) {
	type timed struct {
		offset time.Duration
		row    uint32
	}
	var tick []timed
	for _, row := range latest {
		if row == 0 || previous[row-1] == 0 {
			continue
		}
		for tick = tick[:0]; row != 0; row = previous[row-1] {
			tick = append(tick, timed{offsets.of(row - 1), row - 1})
		}
		slices.SortFunc(tick, func(a, b timed) int {
			if a.offset != b.offset {
				return cmp.Compare(a.offset, b.offset)
			}
			return cmp.Compare(a.row, b.row)
		})
		for rank, t := range tick {
			r.setRank(t.row, int64(rank))
		}
	}
}

func (r *Rows[T]) rank(row uint32) int64 {
	return (int64(r.ids[row]) - r.grid.FirstID(r.grid.TickIn(int64(r.ids[row])))) >> r.grid.KeyBits
}

func (r *Rows[T]) setRank(row uint32, rank int64) {
	r.ids[row] += T((rank - r.rank(row)) << r.grid.KeyBits)
}

func (r *Rows[T]) hash(tick int64) uint64 {
	high, low := bits.Mul64(uint64(tick)^r.seed, 0x9e3779b97f4a7c15)
	return (high ^ low) * 0x9e3779b97f4a7c15
}

// find returns a tick's entry in the table, which is 0 if the tick has no row yet.
func (r *Rows[T]) find(latest []uint32, tick int64) *uint32 {
	size := uint64(len(latest))
	for i, _ := bits.Mul64(r.hash(tick), size); ; i++ {
		if i == size {
			i = 0
		}
		if entry := &latest[i]; *entry == 0 || r.grid.TickIn(int64(r.ids[*entry-1])) == tick {
			return entry
		}
	}
}

// Place turns ranks into IDs that rise with them, in place, given each layer's slot.
func (r *Rows[T]) Place(slots []int64) []T {
	g := &r.grid
	// A tick in n layers may use the first n slots only, since the others' periods may lack it.
	rising := make([][]int64, len(slots)+1)
	for _, n := range r.crowded {
		if rising[n] == nil {
			rising[n] = slices.Sorted(slices.Values(slots[:n]))
		}
	}
	for row, id := range r.ids {
		tick, slot, sequence := g.TickIn(int64(id)), slots[0], r.rank(uint32(row))
		if n, crowded := r.crowded[tick]; crowded {
			slot, sequence = nthLowest(g, rising[n], sequence)
		} else if half := g.PerTick() / 2; half > 0 {
			// As with live IDs, a tick with room starts at random, to keep id % N even.
			sequence += int64(r.hash(tick)>>32) & (half - 1)
		}
		r.ids[row] = T(g.ID(slot, g.Position(tick)+uint64(sequence))) | id&T(g.MaxKey())
	}
	return r.ids
}

// nthLowest returns the place of the nth lowest ID, from 0, that some rising
// slots have in one tick. Slots that differ only in bits below the sequence, as
// all do in sonyflake, take turns: 3 and 7 give (3, 0), (7, 0), (3, 1), (7, 1).
func nthLowest(g *grid.Grid, slots []int64, n int64) (slot, sequence int64) {
	high := slots[n>>g.SeqBits] >> g.LowBits
	from, _ := slices.BinarySearch(slots, high<<g.LowBits)
	to, _ := slices.BinarySearch(slots, (high+1)<<g.LowBits)
	n -= int64(from) << g.SeqBits
	turns := int64(to - from)
	return slots[int64(from)+n%turns], n / turns
}
