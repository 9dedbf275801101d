package counter

import (
	"slices"
	"testing"

	"github.com/firnid/firn/internal/core/run"
)

func TestAnUnbrokenRangeDiscardsTheStockThatItSkips(t *testing.T) {
	var s stock
	s.add(0, 3)
	s.add(10, 20)
	if got := s.take(nil, 11, true); got != nil || s.size != 13 {
		t.Fatalf("a range that fits nowhere took %v and left %d", got, s.size)
	}
	got := s.take(s.take(nil, 5, true), 1, false)
	if want := []run.Range{{First: 10, Step: 1, Count: 5}, {First: 15, Step: 1, Count: 1}}; !slices.Equal(got, want) {
		t.Errorf("took %v, want %v", got, want)
	}
}

func TestPositionsAreAddedOnce(t *testing.T) {
	var s stock
	s.add(0, 10)
	s.take(nil, 4, false)
	s.add(0, 15) // a later write of the same series
	if got := s.take(nil, 11, true); s.size != 0 || !slices.Equal(got, []run.Range{{First: 4, Step: 1, Count: 11}}) {
		t.Errorf("took %v and left %d", got, s.size)
	}
}
