//go:build unix

package main

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/firnid/firn"
)

// errCutShort is the end of a call whose process the drill killed.
var errCutShort = errors.New("cut short")

// An outcome is what a fleet went through in an event.
type outcome struct {
	ids, repeats uint64
	repeated     []string // the spaces with repeats, and how many
	garbled      error    // an answer that was not IDs, or IDs that fell
	// Calls that failed: those that said what an operator must do, and the rest.
	refusals, failures int
	firstFailure       error
	// The longest that a running server gave nothing from a space.
	stall, orderedStall time.Duration
	resumed             time.Duration // from the store's return until every client was served
	// The most numbers in a row that were never issued. An ordered counter has no
	// stock, so its gap is the store's skip alone.
	gap, orderedGap int64
	lead            time.Duration // the furthest that a snowflake was ahead of the clock
}

const outcomeHeader = `| event | IDs | repeats | refusals | other failed calls | longest stall | of ordered counters | resumed after | largest skip | of ordered counters | furthest ahead |
|---|---|---|---|---|---|---|---|---|---|---|`

func (o outcome) row(name string) string {
	return fmt.Sprintf("| %s | %d | %d | %d | %d | %.1f s | %.1f s | %.1f s | %d | %d | %.0f s |", name, o.ids, o.repeats, o.refusals, o.failures,
		o.stall.Seconds(), o.orderedStall.Seconds(), o.resumed.Seconds(), o.gap, o.orderedGap, o.lead.Seconds())
}

// A tally adds up a fleet's calls. It is safe for concurrent use.
type tally struct {
	mu      sync.Mutex
	ledgers map[string]*ledger
	sum     outcome
}

// refusal reports whether err names the way out of a restore, or says that the store has moved.
func refusal(err error) bool {
	return err != nil && (strings.Contains(err.Error(), "firn recover") || strings.Contains(err.Error(), "moved"))
}

// enter counts a call and returns its error. Whole lines count even if it failed.
func (t *tally) enter(c *client, asked time.Time, out string, err error) error {
	now := time.Now()
	t.mu.Lock()
	defer t.mu.Unlock()
	for line := range strings.Lines(out[:strings.LastIndexByte(out, '\n')+1]) {
		t.add(c, strings.TrimSpace(line), now)
	}
	if c.stranded {
		return err
	}
	if c.server && !c.answered.IsZero() {
		stall := &t.sum.stall
		if c.space == ordered {
			stall = &t.sum.orderedStall
		}
		*stall = max(*stall, now.Sub(c.answered)-requestGap)
	}
	c.err = err
	switch {
	case err == nil:
		c.asked, c.answered = asked, now
	case refusal(err):
		t.sum.refusals++
		c.answered = time.Time{} // waiting for an operator is no stall
	case !errors.Is(err, errCutShort):
		t.sum.failures++
		t.sum.firstFailure = cmp.Or(t.sum.firstFailure, err)
	}
	return err
}

func (t *tally) add(c *client, text string, now time.Time) {
	id, err := firn.ParseID(text)
	if err != nil {
		t.sum.garbled = err
		return
	}
	// A server's IDs rise, and an ordered counter's also from one command to the next.
	if id <= c.last && (c.server && c.space != shuffled || c.space == ordered) {
		t.sum.garbled = fmt.Errorf("%s gave %d after %d", c.space, id, c.last)
	}
	c.last = id
	if t.ledgers[c.space] == nil {
		t.ledgers[c.space] = &ledger{}
	}
	t.ledgers[c.space].add(id)
	if layout, ok := firn.Preset(c.space); ok {
		t.sum.lead = max(t.sum.lead, layout.Time(id).Sub(now))
	}
}

// served fails unless each client of the spaces has made a successful call since a moment.
func (t *tally) served(clients []*client, spaces []string, since time.Time) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, c := range clients {
		if slices.Contains(spaces, c.space) && c.asked.Before(since) {
			return errors.Join(fmt.Errorf("a client of %s is not served", c.space), c.err)
		}
	}
	return nil
}

func (t *tally) outcome() outcome {
	t.mu.Lock()
	defer t.mu.Unlock()
	o := t.sum
	for space, l := range t.ledgers {
		ids, repeats := l.audit()
		o.ids += ids
		o.repeats += repeats
		if repeats > 0 {
			o.repeated = append(o.repeated, fmt.Sprintf("%d of %s", repeats, space))
		}
		if space == ordered {
			o.orderedGap = l.largestGap()
		}
		if isCounter(space) && space != shuffled {
			o.gap = max(o.gap, l.largestGap())
		}
	}
	slices.Sort(o.repeated)
	return o
}
