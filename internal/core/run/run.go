// Package run has ranges of IDs, and the hot path of counters: a run is a range
// of owned numbers that callers share without a lock.
package run

import "sync/atomic"

// A Range is Count IDs, Step apart.
type Range struct {
	First, Step int64
	Count       uint64
}

// Fill writes r to the front of ids, and returns the rest.
func Fill[T ~int64](ids []T, r Range) []T {
	id, part := r.First, ids[:r.Count]
	for i := range part {
		part[i] = T(id)
		id += r.Step
	}
	return ids[r.Count:]
}

// Cut splits off the first n IDs, or all if there are fewer.
func (r Range) Cut(n uint64) (front, rest Range) {
	n = min(n, r.Count)
	return Range{r.First, r.Step, n}, Range{r.First + int64(n)*r.Step, r.Step, r.Count - n}
}

// A Run hands out each ID of its range once. Only its cursor ever changes, and
// a Run is never reused, so a caller that paused while holding one can do no harm.
type Run struct {
	Range

	_      [40]byte // keep the contended cursor off the cache line above
	cursor atomic.Uint64
	_      [56]byte
}

// Next takes one ID, if the run has any left.
func (r *Run) Next() (int64, bool) {
	first, step, count := r.First, r.Step, r.Count // loads after the add would wait for it
	offset := r.cursor.Add(1) - 1
	return first + int64(offset)*step, offset < count
}

// TakeAll takes exactly n IDs, or none.
func (r *Run) TakeAll(n uint64) Range {
	for {
		offset := r.cursor.Load()
		_, left := r.Cut(offset)
		if left.Count < n {
			return Range{}
		}
		if r.cursor.CompareAndSwap(offset, offset+n) {
			return Range{left.First, left.Step, n}
		}
	}
}

// Retire ends the run and returns how many IDs were taken.
//
// Invariant: reading the cursor and ending the run are one atomic step.
// Otherwise a caller could take an ID between them that is then issued again.
func (r *Run) Retire() uint64 { return min(r.cursor.Swap(r.Count), r.Count) }
