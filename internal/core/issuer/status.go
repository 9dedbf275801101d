package issuer

import (
	"log/slog"
	"time"

	"github.com/firnid/firn/internal/core/refill"
)

// Status is an issuer's part of firn.Status.
type Status struct {
	refill.Health
	Issued, ClockSteps uint64
	Slots              []int64
	Lead, HoldLeft     time.Duration
}

// Status reports the issuer's state.
func (i *Issuer) Status() Status {
	i.mu.Lock()
	defer i.mu.Unlock()
	i.catchUp(i.cursor.last.Load())
	t, instant := &i.line, i.observe()
	now := instant.Wall
	if byCursor := (i.moved - i.cursor.passed.Load()) >> i.cursor.stepShift; byCursor >= 0 {
		i.reported = max(i.reported, i.issued+uint64(byCursor))
	}
	s := Status{Health: i.health, Issued: i.reported, ClockSteps: i.steps}
	if t.last > 0 {
		s.Lead = max(t.grid.TimeOf(t.grid.TickIn(t.last)).Sub(now), 0)
	}
	if i.stopped != nil {
		s.Err = i.stopped
		return s
	}
	for _, l := range t.lanes {
		s.Slots = append(s.Slots, l.slot)
	}
	if instant.Millis <= i.horizon.at(instant) {
		s.HoldLeft = max(max(t.grid.TimeAt(t.end()).Sub(now), 0)-s.Lead, 0)
	}
	return s
}

// Last returns the largest ID issued so far, or 0.
func (i *Issuer) Last() int64 {
	i.mu.Lock()
	defer i.mu.Unlock()
	i.catchUp(i.cursor.last.Load())
	return i.line.last
}

// NoteRound records how a round of store work ended, and tells waiting callers.
func (i *Issuer) NoteRound(err error, log *slog.Logger) {
	var report func(*slog.Logger)
	i.update(func(*timeline) {
		i.observe()
		i.cursor.fresh.Store(0) // until a tick has two calls again
		report = i.health.Note(err)
	})
	report(log)
}

// NoteRewind counts a store that went back.
func (i *Issuer) NoteRewind() { i.update(func(*timeline) { i.health.Rewinds++ }) }
