package backfill

import "time"

// Offsets are how far into its tick each row's time lies. They take no memory
// while all are 0, and four bytes a row unless a tick is over four seconds.
type Offsets struct {
	// Both end at their last value that is not 0. Together they hold 78 hours of nanoseconds.
	low  []uint32
	high []uint16
}

// Set notes the offset of a row, which must come after those set before.
func (o *Offsets) Set(row int, offset time.Duration) {
	o.low, o.high = put(o.low, row, uint32(offset)), put(o.high, row, uint16(offset>>32))
}

func (o *Offsets) of(row uint32) time.Duration { return get(o.high, row)<<32 | get(o.low, row) }

func (o *Offsets) allZero() bool { return o.low == nil && o.high == nil }

func put[T uint16 | uint32](values []T, at int, value T) []T {
	if value == 0 {
		return values
	}
	return append(append(values, make([]T, at-len(values))...), value)
}

func get[T uint16 | uint32](values []T, at uint32) time.Duration {
	if int(at) >= len(values) {
		return 0
	}
	return time.Duration(values[at])
}
