package run

import (
	"runtime"
	"sync/atomic"
	"testing"
)

// Retire must count exactly the IDs that a caller on another core gets.
func TestRetireRacesNext(t *testing.T) {
	var current atomic.Pointer[Run]
	taken := make(chan uint64)
	const rounds = 3000
	go func() {
		for range rounds {
			r := current.Swap(nil)
			for ; r == nil; r = current.Swap(nil) {
				runtime.Gosched()
			}
			var n uint64
			for _, ok := r.Next(); ok; _, ok = r.Next() {
				n++
			}
			taken <- n
		}
	}()
	wrong := 0
	for range rounds {
		r := &Run{Range: Range{First: 1, Step: 1, Count: 1 << 14}}
		current.Store(r)
		for r.cursor.Load() == 0 {
			runtime.Gosched()
		}
		if r.Retire() != <-taken {
			wrong++
		}
	}
	if wrong > 0 {
		t.Errorf("Retire miscounted %d of %d runs", wrong, rounds)
	}
}

func TestTakingStopsAtTheEnd(t *testing.T) {
	r := &Run{Range: Range{First: 10, Step: 2, Count: 5}}
	for i, step := range []struct{ got, want Range }{
		{r.TakeAll(6), Range{}},
		{r.TakeAll(2), Range{10, 2, 2}},
		{r.TakeAll(3), Range{14, 2, 3}},
	} {
		if step.got != step.want {
			t.Errorf("step %d took %v, want %v", i, step.got, step.want)
		}
	}
	if _, ok := r.Next(); ok || r.Retire() != 5 {
		t.Error("the run went past its end")
	}
}
