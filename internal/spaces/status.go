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
	Slots   []SlotStatus `json:"slots"`
}

// A SlotStatus is a slot that has been used.
type SlotStatus struct {
	Slot  int64  `json:"slot,string"`
	State string `json:"state"` // held, released or lapsed
	Host  string `json:"host"`
	PID   int    `json:"pid"`
	Since string `json:"since"`
	Mark  string `json:"mark"`
}

// A CounterStatus is a counter's part of a [Status], with the meanings that
// [firn.Space] gives. A family's describes a member before its first use.
type CounterStatus struct {
	firn.CounterSpec
	Next    firn.ID `json:"next,omitzero"`
	Taken   uint64  `json:"taken,string"`
	Left    uint64  `json:"left,string"`
	Rewound bool    `json:"rewound"`
	Remedy  string  `json:"remedy,omitzero"` // the way out of a rewind
}

// Inspect returns the status of a space that [Lookup] knows.
func Inspect(ctx context.Context, store firn.Store, name string) (Status, error) {
	space, err := firn.Inspect(ctx, store, name)
	if space, err = interpret(name, space, err); err != nil {
		return Status{}, err
	}
	return StatusOf(space, time.Now()), nil
}

// List returns the status of every stored space, sorted by name. One store call
// covers all the counters, however many there are.
func List(ctx context.Context, store firn.Store) ([]Status, error) {
	all, err := firn.Spaces(ctx, store)
	if err != nil {
		return nil, err
	}
	found := make([]Status, len(all))
	for i, space := range all {
		if name := space.Name; space.Kind() == firn.KindSnowflake {
			switch space, err = firn.Inspect(ctx, store, name); {
			case errors.Is(err, firn.ErrUnavailable):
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
		s.SnowflakeStatus = snowflakeStatusOf(space, now)
	case firn.KindCounter, firn.KindFamily:
		s.CounterStatus = counterStatusOf(space)
	case firn.KindUnreadable:
		s.Error = Printable(space.Err.Error())
	}
	return s
}

func counterStatusOf(space firn.Space) *CounterStatus {
	s := &CounterStatus{CounterSpec: space.Counter, Next: space.Next, Taken: space.Taken, Left: space.Left, Rewound: space.Rewound}
	if space.Rewound {
		how := `--above ID" with the highest number in use`
		if space.Counter.Shuffled {
			how = `--by N" with more than may have been issued since`
		}
		s.Remedy = fmt.Sprintf(`the store went back, so it refuses until you run "firn raise %s %s, or "firn recover --skip N" for every counter`, Printable(space.Name), how)
	}
	return s
}

func snowflakeStatusOf(space firn.Space, now time.Time) *SnowflakeStatus {
	s := &SnowflakeStatus{
		Layout: space.Layout.String(), Spec: space.Layout.Spec(), Workers: firn.WorkerRange(space.Workers.In(space.Layout)).String(),
		Ends: FormatTime(space.Layout.End()), Floor: space.Floor, Slots: []SlotStatus{},
	}
	for _, slot := range space.Slots {
		state := "lapsed"
		if slot.Released {
			state = "released"
		} else if slot.HeldAt(now) {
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
