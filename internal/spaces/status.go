package spaces

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/firnid/firn"
)

// A Status is a space as the command and the server show it. It has one of a
// SnowflakeStatus, a CounterStatus and an Error. Its text is safe for a
// terminal, and in JSON its 64-bit numbers are strings.
type Status struct {
	Name  string    `json:"name"`
	Kind  firn.Kind `json:"kind"`
	Error string    `json:"error,omitzero"` // why it is unreadable
	// Remedy is the way out of a rewind, or of slots that lie in the future.
	Remedy string `json:"remedy,omitzero"`
	*SnowflakeStatus
	*CounterStatus
}

// A SnowflakeStatus is a snowflake's part of a [Status].
type SnowflakeStatus struct {
	Layout  string       `json:"layout"`
	Spec    string       `json:"spec"`
	Workers string       `json:"workers"`
	Ends    string       `json:"ends"`
	Floor   firn.ID      `json:"floor,omitzero"`
	Held    int          `json:"held"`
	Future  int          `json:"future,omitzero"` // how many slots lie in the future
	Slots   []SlotStatus `json:"slots"`
}

// SlotFuture is the state of a slot that a wrong clock has left in the future.
const SlotFuture = "future"

// A SlotStatus is a slot that has been used.
type SlotStatus struct {
	Slot  int64  `json:"slot,string"`
	State string `json:"state"` // held, released, lapsed or future
	Host  string `json:"host"`
	PID   int    `json:"pid"`
	Since string `json:"since"`
	Mark  string `json:"mark"`
}

// A CounterStatus is a counter's part of a [Status], with the meanings that
// [firn.Space] gives. A family's describes a member before its first use.
type CounterStatus struct {
	firn.CounterSpec
	Period   string  `json:"period,omitzero"`
	Next     firn.ID `json:"next,omitzero"`
	NextText string  `json:"nextText,omitzero"` // Next, in the counter's pattern
	Taken    uint64  `json:"taken,string"`
	Left     uint64  `json:"left,string"`
	Rewound  bool    `json:"rewound"`
	Partial  bool    `json:"partial,omitzero"` // in a listing, a family whose members are left out
}

// Inspect returns the status of a space that [Lookup] knows.
func Inspect(ctx context.Context, store firn.Store, name string) (Status, error) {
	space, err := firn.Inspect(ctx, store, name)
	if space, err = interpret(name, space, err); err != nil {
		return Status{}, err
	}
	return StatusOf(space, time.Now()), nil
}

// List returns the status of each space in [firn.Overview].
func List(ctx context.Context, store firn.Store) ([]Status, error) {
	all, err := firn.Overview(ctx, store)
	if err != nil {
		return nil, err
	}
	return withSlots(ctx, store, all)
}

// Under returns the status of each space in a page of [firn.SpacesUnder].
func Under(ctx context.Context, store firn.Store, prefix, after string, limit int) (page []Status, next string, err error) {
	all, next, err := firn.SpacesUnder(ctx, store, prefix, after, limit)
	if err == nil {
		page, err = withSlots(ctx, store, all)
	}
	return page, next, err
}

func withSlots(ctx context.Context, store firn.Store, all []firn.Space) (_ []Status, err error) {
	found := make([]Status, len(all))
	for i, space := range all {
		if name := space.Name; space.Kind() == firn.KindSnowflake {
			switch space, err = firn.Inspect(ctx, store, name); {
			case errors.Is(err, firn.ErrUnavailable), errors.Is(err, context.Canceled):
				return nil, err
			case err != nil: // such as a damaged slot
				space = firn.Space{Name: name, Err: err}
			}
		}
		found[i] = StatusOf(space, time.Now())
	}
	return found, nil
}

// StatusOf describes space, judging its slots at the time now.
func StatusOf(space firn.Space, now time.Time) Status {
	s := Status{Name: Printable(space.Name), Kind: space.Kind()}
	switch s.Kind {
	case firn.KindSnowflake:
		if s.SnowflakeStatus = snowflakeStatusOf(space, now); s.Future > 0 {
			s.Remedy = fmt.Sprintf(`a wrong clock has left %d of its slots in the future: set the clock right, then see "firn reclaim %s"`, s.Future, s.Name)
		}
	case firn.KindCounter, firn.KindFamily:
		s.CounterStatus = &CounterStatus{
			CounterSpec: space.Counter, Period: space.Period, Next: space.Next, NextText: NextText(space),
			Taken: space.Taken, Left: space.Left, Rewound: space.Rewound, Partial: space.Partial,
		}
		if space.Rewound {
			s.Remedy = rewindRemedy(space)
		}
	case firn.KindUnreadable:
		s.Error = Printable(space.Err.Error())
	}
	return s
}

func rewindRemedy(space firn.Space) string {
	how := `--above ID" with the highest number in use`
	if space.Counter.Shuffled {
		how = `--by N" with more than may have been issued since`
	}
	return fmt.Sprintf(`the store went back, so it refuses until you run "firn raise %s %s, or "firn recover --skip N" for every counter`, Printable(space.Name), how)
}

func snowflakeStatusOf(space firn.Space, now time.Time) *SnowflakeStatus {
	s := &SnowflakeStatus{
		Layout: space.Layout.String(), Spec: space.Layout.Spec(), Workers: firn.WorkerRange(space.Workers.In(space.Layout)).String(),
		Ends: FormatTime(space.Layout.End()), Floor: space.Floor, Slots: []SlotStatus{},
	}
	for _, slot := range space.Slots {
		state := "lapsed"
		switch {
		case slot.Future:
			state = SlotFuture
			s.Future++
		case slot.Released:
			state = "released"
		case slot.HeldAt(now):
			state = "held"
			s.Held++
		}
		s.Slots = append(s.Slots, SlotStatus{
			Slot: slot.Number, State: state, Host: Printable(slot.Host), PID: slot.PID,
			Since: FormatTime(slot.Since), Mark: FormatTime(slot.Mark),
		})
	}
	return s
}
