//go:build unix

package main

import (
	"cmp"
	"slices"

	"github.com/firnid/firn"
)

// A ledger holds IDs as spans of consecutive ones, so that billions fit in memory.
type ledger struct{ spans []span }

type span struct{ first, last firn.ID }

func (l *ledger) add(id firn.ID) {
	if n := len(l.spans); n > 0 && l.spans[n-1].last+1 == id {
		l.spans[n-1].last = id
	} else {
		l.spans = append(l.spans, span{id, id})
	}
}

func (l *ledger) merge(other ledger) { l.spans = append(l.spans, other.spans...) }

// largestGap returns the most numbers in a row that are missing between two that were added.
func (l *ledger) largestGap() (gap int64) {
	l.sort()
	var highest firn.ID
	for i, s := range l.spans {
		if i > 0 {
			gap = max(gap, int64(s.first-highest-1))
		}
		highest = max(highest, s.last)
	}
	return gap
}

func (l *ledger) sort() {
	slices.SortFunc(l.spans, func(a, b span) int { return cmp.Compare(a.first, b.first) })
}

// audit returns how many IDs were added, and how many of them had been added before.
func (l *ledger) audit() (ids, repeats uint64) {
	l.sort()
	var highest firn.ID
	for _, s := range l.spans {
		ids += uint64(s.last - s.first + 1)
		repeats += uint64(max(min(s.last, highest)-s.first+1, 0))
		highest = max(highest, s.last)
	}
	return ids, repeats
}
