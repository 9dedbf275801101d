package firn_test

import (
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/firnid/firn"
)

func TestIdleCounterFindsTheStoreAgain(t *testing.T) {
	for _, spec := range []firn.CounterSpec{{}, {Ordered: true}} {
		inWorld(t, func(w *world) {
			w.create("c", spec)
			p := w.process()
			c := p.counter("c")
			p.cut.Store(true)
			wantIs(w, c.Fill(within(w, time.Second), make([]firn.ID, 500)), firn.ErrUnavailable)
			time.Sleep(time.Minute)
			wantIs(w, c.Status().Err, firn.ErrUnavailable)
			p.cut.Store(false)
			time.Sleep(2 * time.Second)
			wantIs(w, c.Status().Err, nil)
		})
	}
}

func TestCounterRestocksAfterAFailedWrite(t *testing.T) {
	inWorld(t, func(w *world) {
		w.create("c", firn.CounterSpec{})
		p := w.process()
		c := p.counter("c")
		p.loseReplies.Store(1)
		draw(w, c, 500)
		synctest.Wait()
		p.cut.Store(true)
		draw(w, c, 1000)
	})
}

func TestCallThatArrivesDuringAFetchIsServedByIt(t *testing.T) {
	inWorld(t, func(w *world) {
		w.create("c", firn.CounterSpec{})
		p := w.process()
		c := p.counter("c")
		p.latency.Store(int64(50 * time.Millisecond))
		draw(w, c, 100)
		synctest.Wait() // the next block is on its way
		p.cut.Store(true)
		id, err := c.Next(w.Context())
		wantIs(w, err, nil)
		wantEqual(w, "next", id, 101)
	})
}

func TestCallRefusedAfterAnotherUsesUpNothing(t *testing.T) {
	for _, ordered := range []bool{false, true} {
		inWorld(t, func(w *world) {
			w.create("c", firn.CounterSpec{Max: 11, Ordered: ordered})
			p := w.process()
			p.latency.Store(int64(time.Millisecond))
			c, errs := p.counter("c"), make(chan error)
			for _, n := range []int{1, 6, 6} { // the last two share a write, and only one fits
				go func() { errs <- c.Fill(w.Context(), make([]firn.ID, n)) }()
				synctest.Wait()
			}
			wantIs(w, errors.Join(<-errs, <-errs, <-errs), firn.ErrExhausted)
			wantEqual(w, "left for others", w.inspect("c").Left, 4)
		})
	}
}
