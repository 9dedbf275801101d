package sim

import (
	"context"
	"errors"
	"strings"
	"sync"

	"github.com/firnid/firn"
)

const (
	pathBlocks           path = "counter: issued from blocks"
	pathOrdered          path = "counter: issued in order after another process"
	pathShuffled         path = "counter: issued shuffled"
	pathMember           path = "counter: issued as a family's member"
	pathSpanned          path = "counter: filled from several blocks"
	pathReserved         path = "counter: reserved an unbroken block"
	pathLastNumber       path = "counter: issued its last number"
	pathUsedUp           path = "counter: refused a call that once would have fitted"
	pathGaveUp           path = "counter: a call was given up"
	pathCallsOverlap     path = "counter: calls overlapped"
	pathClosedInCall     path = "counter: closed during a call"
	pathOverFloor        path = "counter: issued above a floor"
	pathDense            path = "counter: a sole user left no gap despite failed calls"
	pathCounterRecovered path = "counter: recovered from a failing state"
	pathVanished         path = "counter: its definition was hidden or rolled back"
)

func counterPaths() []path {
	return []path{
		pathBlocks, pathOrdered, pathShuffled, pathMember, pathSpanned, pathReserved, pathLastNumber, pathUsedUp, pathGaveUp,
		pathCallsOverlap, pathClosedInCall, pathOverFloor, pathDense, pathCounterRecovered, pathVanished,
	}
}

// A counterAudit checks one user's calls against the promises.
type counterAudit struct {
	*process
	space  *counter
	opened moment

	mu             sync.Mutex
	running        int
	issued         uint64
	last           firn.ID // the largest returned
	failed, closed bool
}

// A counterCall is what was true when a call began.
type counterCall struct {
	moment
	last firn.ID
}

func (a *counterAudit) begin() counterCall {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.running++
	a.w.reachIf(a.running > 1, pathCallsOverlap)
	return counterCall{a.space.now(), a.last}
}

func (a *counterAudit) closing() {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.closed = true
	a.w.reachIf(a.running > 0, pathClosedInCall)
}

// end checks a call's numbers. A failed call has none.
func (a *counterAudit) end(call counterCall, ids []firn.ID) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.running--; len(ids) == 0 {
		a.failed = true
		return
	}
	a.tracef("issues %d", ids)
	c, first, last := a.space, ids[0], ids[len(ids)-1]
	c.ledger.record(a.process, ids)
	for _, id := range ids {
		if id < c.spec.Start || id > c.spec.Max || int64(id-c.spec.Start)%c.spec.Increment != 0 {
			a.failf("issued %d, which is not a number of %s", id, c.spec)
		}
	}
	a.checkOrder(call, ids)
	a.last, a.issued = max(a.last, last), a.issued+uint64(len(ids))
	a.w.reachIf(c.name != c.declared, pathMember)
	a.w.reachIf(last == c.at(c.size-1), pathLastNumber)

	c.mu.Lock()
	defer c.mu.Unlock()
	c.finish(call.moment, first, last)
	c.highest = max(c.highest, last)
	if c.issued += int64(len(ids)); c.issued+c.skipped > c.size {
		a.failf("brought the count to %d issued and %d skipped, of %d", c.issued, c.skipped, c.size)
	}
}

// checkOrder checks that numbers rise, from above the floor. Stale reads excuse
// nothing here, since a counter's floor is its mark.
func (a *counterAudit) checkOrder(call counterCall, ids []firn.ID) {
	spec, floor := a.space.spec, a.opened.floor
	switch {
	case spec.Shuffled:
		a.w.reach(pathShuffled)
		return
	case spec.Ordered:
		floor = call.floor
		checkRising(a.process, call.highest, ids)
		a.w.reachIf(call.last > 0 && call.highest > call.last, pathOrdered)
	default:
		checkRising(a.process, max(call.last, a.opened.highest), ids)
		a.w.reach(pathBlocks)
		a.w.reachIf(int64(ids[len(ids)-1]-ids[0]) > int64(len(ids)-1)*spec.Increment, pathSpanned)
	}
	if ids[0] <= floor {
		a.failf("issued %d, not above the floor %d", ids[0], floor)
	}
	a.w.reachIf(floor > 0, pathOverFloor)
}

// unfold returns a block's numbers. If it spans a gap, the ledger finds that
// someone else has those.
func (a *counterAudit) unfold(block firn.Block, n int64) (ids []firn.ID) {
	c := a.space
	if block.Count != n || n > c.size || block.Increment != c.spec.Increment {
		a.failf("got %+v when reserving %d of %s", block, n, c.spec)
		return nil
	}
	for i := range n {
		ids = append(ids, block.First+firn.ID(i*block.Increment))
	}
	a.w.reachIf(n > 1, pathReserved)
	return ids
}

// checkDense checks that a counter's only user, whose calls have all ended, has
// left no gap. A stale read can make it disown a write, and so leave one.
func (a *counterAudit) checkDense() {
	c := a.space
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.visits > 1 || c.spec.Shuffled || a.w.store.rates[faultStale] > 0 {
		return
	}
	if c.upTo(c.highest) != c.issued {
		a.failf("was alone, and reached %d with only %d numbers", c.highest, c.issued)
	}
	a.w.reachIf(a.failed && c.issued > 0, pathDense)
}

// checkStatus is called between calls.
func (a *counterAudit) checkStatus(status firn.Status) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if status.Issued != a.issued || status.Rewinds > 0 || status.Left > uint64(a.space.size)-a.issued {
		a.failf("has issued %d of %d numbers, and reports %+v", a.issued, a.space.size, status)
	}
}

// ranOut reports whether err says, with reason, that n numbers are not left.
func (a *counterAudit) ranOut(n int64, err error) bool {
	ranOut := errors.Is(err, firn.ErrExhausted) && n > a.space.leastLeft()
	a.w.reachIf(ranOut && n <= a.space.size, pathUsedUp)
	return ranOut
}

// vanished reports whether err says, with reason, that the definition is gone.
func (a *counterAudit) vanished(err error) bool {
	gone := errors.Is(err, firn.ErrNotFound) || err != nil && strings.Contains(err.Error(), "has been replaced")
	gone = gone && a.space.mayHaveVanished()
	a.w.reachIf(gone, pathVanished)
	return gone
}

// checkError checks that the faults explain the error of a call for n numbers.
// None of them explains ErrRewound.
func (a *counterAudit) checkError(n int64, err error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	switch {
	case errors.Is(err, context.DeadlineExceeded):
		a.w.reachIf(n > 0, pathGaveUp)
	case errors.Is(err, firn.ErrUnavailable), a.ranOut(n, err), a.vanished(err), a.closed && errors.Is(err, firn.ErrClosed):
	default:
		a.failf("got an error that no fault explains: %v", err)
	}
}
