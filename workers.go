package firn

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/firnid/firn/internal/core/errs"
	"github.com/firnid/firn/internal/core/grid"
)

// Workers is an inclusive range of slots that a space may use, so that it keeps
// clear of another generator. The zero Workers is every slot.
//
// It counts whole slots: in the twitter layout, slot 33 is datacenter 1, worker 1.
type Workers struct {
	first, last int64
	limited     bool
}

// WorkerRange returns the slots from first to last, both included.
func WorkerRange(first, last int64) Workers { return Workers{first, last, true} }

// ParseWorkers reads a range such as "31-1023", or one number.
func ParseWorkers(s string) (Workers, error) {
	from, to, isRange := strings.Cut(s, "-")
	if !isRange {
		to = from
	}
	first, err1 := strconv.ParseUint(strings.TrimSpace(from), 10, 63)
	last, err2 := strconv.ParseUint(strings.TrimSpace(to), 10, 63)
	if err1 != nil || err2 != nil || first > last {
		return Workers{}, fmt.Errorf("workers %s is not a range from low to high, such as 31-1023", errs.Quote(s))
	}
	return WorkerRange(int64(first), int64(last)), nil
}

// IsZero reports whether w is the zero Workers.
func (w Workers) IsZero() bool { return !w.limited }

// String returns the range as ParseWorkers reads it, or "all".
func (w Workers) String() string {
	if w.IsZero() {
		return "all"
	}
	return fmt.Sprintf("%d-%d", w.first, w.last)
}

// MarshalText returns [Workers.String].
func (w Workers) MarshalText() ([]byte, error) { return []byte(w.String()), nil }

// UnmarshalText reads what MarshalText writes.
func (w *Workers) UnmarshalText(text []byte) (err error) {
	if string(text) == "all" {
		*w = Workers{}
		return nil
	}
	*w, err = ParseWorkers(string(text))
	return err
}

// In returns the first and the last slot that w allows in a layout.
func (w Workers) In(l Layout) (first, last int64) {
	if w.IsZero() {
		return 0, l.Slots() - 1
	}
	return w.first, w.last
}

// pool returns the slots of w that have the pinned fields.
func (w Workers) pool(l Layout, pin map[string]int64) (grid.Pool, error) {
	first, last := w.In(l)
	if first < 0 || first > last || last >= l.Slots() {
		return grid.Pool{}, fmt.Errorf("workers %s is outside layout %s: use a range within 0-%d", w, l, l.Slots()-1)
	}
	var parts []Part
	for _, name := range slices.Sorted(maps.Keys(pin)) {
		if name == "sequence" {
			return grid.Pool{}, errors.New("the sequence cannot be pinned: pin a slot field, such as worker")
		}
		if key, ok := l.Key(); ok && name == key.Name {
			return grid.Pool{}, fmt.Errorf("%s is the shard key, which cannot be pinned: give it at each call", name)
		}
		parts = append(parts, Part{name, pin[name]})
	}
	mask, fixed, err := l.pack(parts)
	if err != nil {
		return grid.Pool{}, err
	}
	pool := grid.NewPool(first, last, l.Slot(^mask), l.Slot(fixed))
	if pool.Size() == 0 {
		return pool, fmt.Errorf("no slot in workers %s has the pinned fields %v: pin values inside that range", w, pin)
	}
	return pool, nil
}
