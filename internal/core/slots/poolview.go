package slots

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"

	"github.com/firnid/firn/internal/core/errs"
	"github.com/firnid/firn/internal/core/grid"
	"github.com/firnid/firn/internal/core/issuer"
	"github.com/firnid/firn/internal/core/record"
)

// A poolView is a pool's records at one moment. Its methods decide which slot to
// claim. They affect only how true the time is and how long a claim waits:
// whichever slot is chosen, the swap on its mark keeps IDs unique.
type poolView struct {
	layout  grid.Named
	pool    grid.Pool
	floor   uint64 // the era's; every claim starts at or above it
	lead    int64  // in ticks
	now     issuer.Instant
	store   int64 // the store's clock in Unix milliseconds, or 0 if it has none
	present Present
	records map[int64]record.Snapshot // by slot, within the pool
	own     map[int64]bool            // the slots that the asker holds or has chosen
}

// List reads a space's slot records.
func List(ctx context.Context, store record.Store, space string, layout grid.Named) (map[int64]record.Snapshot, error) {
	prefix := record.SlotPrefix(space)
	values, err := record.List(ctx, store, prefix)
	if err != nil {
		return nil, err
	}
	slots := make(map[int64]record.Snapshot, len(values))
	for key, raw := range values {
		r, err := record.Decode(key, raw)
		if err != nil {
			return nil, err
		}
		slot, err := strconv.ParseInt(key[len(prefix):], 10, 64)
		if err != nil || slot < 0 || slot >= layout.Slots() || r.Mark > layout.End() {
			return nil, errs.Damaged(key, "it does not fit layout "+layout.Name)
		}
		slots[slot] = r
	}
	return slots, nil
}

// read fills in the pool's records.
func (v *poolView) read(ctx context.Context, store record.Store, space string) error {
	v.own = map[int64]bool{}
	return record.Retry(ctx, func() (err error) {
		v.records, err = List(ctx, store, space, v.layout)
		maps.DeleteFunc(v.records, func(slot int64, _ record.Snapshot) bool { return !v.pool.Contains(slot) })
		return err
	})
}

// seemsFree reports whether a slot could be claimed without giving up true
// time, if our clock is right.
func (v poolView) seemsFree(slot int64) bool {
	r, tick := v.records[slot], v.layout.TickAt(v.now.Millis)
	return !v.own[slot] && (r.Mark <= v.layout.Position(tick) || r.Mark < v.floor || r.Released && v.layout.TickOf(r.Mark) <= max(tick, v.layout.TickOf(v.floor))+v.lead)
}

// isFree is seemsFree, for a slot that has no holder by more than our own word.
// The holder of a mark below the floor drops it at its next write.
func (v poolView) isFree(slot int64) bool {
	r := v.records[slot]
	return v.seemsFree(slot) && (r.Released || r.Mark < v.floor || r.Mark <= v.layout.Position(v.layout.TickAt(v.store)))
}

func (v poolView) inFuture(r record.Record) bool { return v.present.Precedes(r) }

// room returns how many more slots can be taken before the pool is crowded.
// It is negative in a crowded pool.
func (v poolView) room() int64 {
	room := v.pool.Roomy()
	for slot := range v.records {
		if !v.seemsFree(slot) {
			room--
		}
	}
	return room
}

// chooseFree returns up to n free slots. Those with a record come first, which
// keeps records as few as the peak of holders. Among them the latest released
// comes first, so that successive short runs give rising IDs, unless contested
// says that others are making the same choice.
func (v poolView) chooseFree(n int, contested bool, random *rand.Rand) []int64 {
	var slots []int64
	for slot := range v.records {
		if v.isFree(slot) {
			slots = append(slots, slot)
		}
	}
	slices.SortFunc(slots, func(a, b int64) int {
		ra, rb := v.records[a], v.records[b]
		if ra.Released != rb.Released {
			if ra.Released {
				return -1
			}
			return 1
		}
		return cmp.Or(cmp.Compare(rb.Mark, ra.Mark), cmp.Compare(b, a))
	})
	if contested {
		random.Shuffle(len(slots), func(i, j int) { slots[i], slots[j] = slots[j], slots[i] })
	}
	slots = slots[:min(n, len(slots))]
	for len(slots) < n {
		slot, ok := v.chooseUnused(random)
		if !ok {
			break
		}
		slots, v.own[slot] = append(slots, slot), true
	}
	return slots
}

// chooseUnused returns a random slot that has no record and is not the asker's.
func (v poolView) chooseUnused(random *rand.Rand) (int64, bool) {
	usable := func(slot int64) bool { return !v.records[slot].Exists() && !v.own[slot] }
	for range 32 {
		if slot := v.pool.Slot(random.Int64N(v.pool.Size())); usable(slot) {
			return slot, true
		}
	}
	// The pool is nearly full, and so no larger than its records: go through it.
	start := random.Int64N(v.pool.Size())
	for i := range v.pool.Size() {
		if slot := v.pool.Slot((start + i) % v.pool.Size()); usable(slot) {
			return slot, true
		}
	}
	return 0, false
}

// errNoSlot names the holders of a full pool.
func (v poolView) errNoSlot() error {
	const shown = 8
	var holders []string
	way := "stop a holder, or use a layout with more workers"
	for i, slot := range slices.Sorted(maps.Keys(v.records)) {
		r := v.records[slot]
		holder := fmt.Sprintf("slot %d is held by host %q pid %d until %s", slot, r.Owner.Host, r.Owner.PID, errs.Time(v.layout.TimeAt(r.Mark)))
		if v.inFuture(r.Record) {
			holder = fmt.Sprintf("slot %d lies in the future, where host %q pid %d put it, until %s", slot, r.Owner.Host, r.Owner.PID, errs.Time(v.layout.TimeAt(r.Mark)))
			way = fmt.Sprintf(`check that it is %s now, and see "firn reclaim"`, errs.Time(v.now.Wall))
		}
		if i < shown {
			holders = append(holders, holder)
		}
	}
	if len(v.records) > shown {
		holders = append(holders, fmt.Sprintf("and %d more", len(v.records)-shown))
	}
	return fmt.Errorf("%w in a pool of %d: %s; %s", errs.ErrNoSlot, v.pool.Size(), strings.Join(holders, ", "), way)
}
