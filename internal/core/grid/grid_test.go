package grid

import (
	"math/rand/v2"
	"slices"
	"testing"
)

func TestIDsGiveBackTheirSlotAndPosition(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for range 10_000 {
		g := Grid{TickMillis: 1, TimeBits: uint8(1 + random.IntN(30)), SlotBits: uint8(random.IntN(17)), SeqBits: uint8(1 + random.IntN(16))}
		g.KeyBits = uint8(random.IntN(min(8, 64-int(g.TimeBits+g.TickShift()))))
		g.LowBits = uint8(random.IntN(int(g.SlotBits) + 1))
		slot, position := random.Int64N(g.Slots()), random.Uint64N(g.End())
		id := g.ID(slot, position)
		if g.SlotIn(id) != slot || g.PositionIn(id) != position || g.TickIn(id) != g.TickOf(position) {
			t.Fatalf("%+v: slot %d and position %d gave %d", g, slot, position, id)
		}
		if above := g.Above(id); above < g.End() && g.ID(0, above) <= id {
			t.Fatalf("%+v: position %d is not above %d", g, above, id)
		}
	}
}

func TestPoolListsItsSlots(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 2000 {
		first, free := random.Int64N(64), random.Int64N(64)
		last, fixed := first+random.Int64N(64-first), random.Int64N(64)&^free
		p := NewPool(first, last, free, fixed)
		var got, want []int64
		for slot := range int64(64) {
			if p.Contains(slot) {
				want = append(want, slot)
			}
		}
		for i := range p.Size() {
			got = append(got, p.Slot(i))
		}
		if !slices.Equal(got, want) {
			t.Fatalf("%+v lists %v, want %v", p, got, want)
		}
	}
}
