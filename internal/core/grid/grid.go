// Package grid is the arithmetic of a snowflake's bits: ticks, slots and positions.
//
// A slot is one worker number. A position is a place in one slot's stream of
// IDs: tick<<SeqBits | sequence. Marks are positions. A key is the caller's part of
// an ID. It lies below the rest, and is 0 in the IDs that this package returns.
package grid

import (
	"fmt"
	"time"

	"github.com/firnid/firn/internal/core/errs"
)

// FarAhead is how far past the clock a generator will start. A mark beyond it
// comes from a broken clock, and IDs should not inherit that.
const FarAhead = 24 * time.Hour

// A Grid is a layout without its names. Its methods are on the callers' path,
// and take a pointer so that inlining them copies nothing.
type Grid struct {
	TickMillis  int64
	EpochMillis int64 // Unix

	TimeBits, SlotBits, SeqBits uint8
	LowBits                     uint8 // those of SlotBits that lie below the sequence
	KeyBits                     uint8
}

// TickShift returns how many bits lie below the time.
func (g *Grid) TickShift() uint8 { return g.SlotBits + g.SeqBits + g.KeyBits }

// SeqShift returns how many bits lie below the sequence.
func (g *Grid) SeqShift() uint8 { return g.LowBits + g.KeyBits }

// MaxKey returns the largest key, or 0 if there are no key bits.
func (g *Grid) MaxKey() int64 { return 1<<g.KeyBits - 1 }

// Tick returns the unit of the time field.
func (g *Grid) Tick() time.Duration { return time.Duration(g.TickMillis) * time.Millisecond }

// Ticks returns how many ticks there are.
func (g *Grid) Ticks() int64 { return 1 << g.TimeBits }

// Slots returns how many slots there are.
func (g *Grid) Slots() int64 { return 1 << g.SlotBits }

// PerTick returns how many IDs one slot has in one tick.
func (g *Grid) PerTick() int64 { return 1 << g.SeqBits }

// CanWiden reports whether a generator may use several slots within one tick.
//
// Invariant: with its sequence above slot bits, it may not. Its IDs would not rise.
func (g *Grid) CanWiden() bool { return g.LowBits == 0 }

// Position returns the first position of tick, kept within the grid.
func (g *Grid) Position(tick int64) uint64 {
	return uint64(min(max(tick, 0), g.Ticks())) << g.SeqBits
}

// End returns the position after a slot's last.
func (g *Grid) End() uint64 { return g.Position(g.Ticks()) }

// ID returns the ID at a position of a slot.
func (g *Grid) ID(slot int64, position uint64) int64 {
	high, low := slot>>g.LowBits, slot&(1<<g.LowBits-1)
	sequence := int64(position) & (1<<g.SeqBits - 1)
	return g.FirstID(g.TickOf(position)) | (high<<g.SeqBits|sequence)<<g.SeqShift() | low<<g.KeyBits
}

// FirstID returns the lowest ID of a tick.
func (g *Grid) FirstID(tick int64) int64 { return tick << g.TickShift() }

// SlotIn returns the slot that an ID carries.
func (g *Grid) SlotIn(id int64) int64 {
	low := id >> g.KeyBits & (1<<g.LowBits - 1)
	high := id >> (g.SeqShift() + g.SeqBits) & (1<<(g.SlotBits-g.LowBits) - 1)
	return high<<g.LowBits | low
}

// TickIn returns the tick that an ID carries.
func (g *Grid) TickIn(id int64) int64 { return id >> g.TickShift() }

// PositionIn returns the position that an ID has in its slot.
func (g *Grid) PositionIn(id int64) uint64 {
	return uint64(g.TickIn(id))<<g.SeqBits | uint64(id>>g.SeqShift()&(1<<g.SeqBits-1))
}

// Above returns the first position whose IDs, in every slot, are above id.
func (g *Grid) Above(id int64) uint64 { return g.Position(g.TickIn(id) + 1) }

// TickOf returns the tick that holds a position.
func (g *Grid) TickOf(position uint64) int64 { return int64(position >> g.SeqBits) }

// TickAt returns the tick that holds a Unix millisecond; before the epoch, -1.
func (g *Grid) TickAt(ms int64) int64 {
	if ms < g.EpochMillis {
		return -1
	}
	return (ms - g.EpochMillis) / g.TickMillis
}

// StartOf returns the Unix millisecond at which a tick begins.
func (g *Grid) StartOf(tick int64) int64 { return g.EpochMillis + tick*g.TickMillis }

// TimeOf returns when a tick begins, in UTC.
func (g *Grid) TimeOf(tick int64) time.Time { return time.UnixMilli(g.StartOf(tick)).UTC() }

// TimeAt returns when the tick of a position begins, in UTC.
func (g *Grid) TimeAt(position uint64) time.Time { return g.TimeOf(g.TickOf(position)) }

// A Period is the ticks from First to Last, both included.
type Period struct{ First, Last int64 }

// A Named is a grid with its layout's name, for messages.
type Named struct {
	Grid
	Name string
}

// Ended is the error for a layout whose time has run out.
func (g *Named) Ended() error {
	return fmt.Errorf("layout %s runs out on %s and has %w: use a layout with a later epoch or more time bits",
		g.Name, errs.Time(g.TimeOf(g.Ticks())), errs.ErrExhausted)
}

// CheckFloor refuses a floor that new IDs could pass only by carrying a wrong date.
func (g *Named) CheckFloor(floor uint64, now time.Time) error {
	if floor >= g.End() {
		return g.Ended()
	}
	if when := g.TimeAt(floor); when.Sub(now) > FarAhead {
		return fmt.Errorf("IDs of layout %s pass the floor only on %s, over a day from now: check the clock, or use a layout with an earlier epoch or more bits below the time",
			g.Name, errs.Time(when))
	}
	return nil
}
