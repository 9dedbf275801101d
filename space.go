package firn

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/firnid/firn/internal/core/era"
	"github.com/firnid/firn/internal/core/errs"
	"github.com/firnid/firn/internal/core/record"
	"github.com/firnid/firn/internal/core/slots"
	"github.com/firnid/firn/internal/core/spacename"
)

// A Space is what a store says about a space.
type Space struct {
	Name string

	// Err is why the space's record cannot be read: it is damaged, or from a newer
	// firn. Only listings return such a space, and set no field but Name and Err.
	Err error

	// A snowflake's.
	Layout  Layout
	Workers Workers
	Floor   ID     // slots claimed from now on give IDs above it
	Slots   []Slot // those ever used, ascending; only from Inspect

	// A counter's. A shuffled counter's key is never given out.
	Counter  CounterSpec
	Family   bool   // whether this is a pattern, such as "order:*", rather than a counter
	Partial  bool   // in an [Overview], whether a family's members were not all read
	MemberOf string // the family of a member that was never used; in an [Overview], of any member
	Member   string // what {member} stands for in its pattern
	Period   string // with a date: the present period, such as "20270102", which the fields below are of
	Taken    uint64 // numbers reserved so far, issued or not
	Left     uint64 // numbers that nobody has reserved
	Next     ID     // the first of those; 0 if there is none or the counter is shuffled
	Rewound  bool   // whether it refuses until it is recovered or raised; see ErrRewound
}

// A Kind is what a space is.
type Kind string

// The kinds of space.
const (
	KindSnowflake  Kind = "snowflake"
	KindCounter    Kind = "counter"
	KindFamily     Kind = "family"     // a pattern for counters, such as "order:*"
	KindUnreadable Kind = "unreadable" // see [Space.Err]
)

// Kind returns what the space is.
func (s Space) Kind() Kind {
	switch {
	case s.Err != nil:
		return KindUnreadable
	case !s.Layout.IsZero():
		return KindSnowflake
	case s.Family:
		return KindFamily
	}
	return KindCounter
}

// IsCounter reports whether the space is a counter or a family, and so has a Counter.
func (s Space) IsCounter() bool { return s.Kind() == KindCounter || s.Kind() == KindFamily }

// InTrouble reports whether the space is unreadable, or a counter that is used up or rewound.
func (s Space) InTrouble() bool { return s.Err != nil || s.IsCounter() && (s.Left == 0 || s.Rewound) }

// A Slot is what a store says about one slot of a snowflake space.
type Slot struct {
	Number   int64
	Host     string // the latest holder's, if it had one
	PID      int
	Since    time.Time // the earliest time ever reserved
	Mark     time.Time // up to when it is reserved
	Hold     time.Duration
	Released bool
	Future   bool // whether a wrong clock has left its mark far ahead; see [Reclaim]
}

// HeldAt reports whether the slot is reserved beyond t by a holder that has not
// given it back. That holder may have crashed.
func (s Slot) HeldAt(t time.Time) bool { return !s.Released && s.Mark.After(t) }

// describe makes a Space of a record that defines one.
func describe(name string, found record.Found) (Space, error) {
	if found.Counter.Exists() {
		return describeCounter(name, found), nil
	}
	s := Space{Name: name, Floor: ID(found.Floor)}
	err := cmp.Or(s.Layout.UnmarshalText([]byte(found.Layout)), s.Workers.UnmarshalText([]byte(cmp.Or(found.Workers, "all"))))
	if err != nil {
		return Space{}, errs.Damaged(record.SpaceKey(name), err.Error())
	}
	return s, nil
}

func describeCounter(name string, found record.Found) Space {
	def := found.Counter
	s := Space{
		Name: name, Counter: specOf(def), Family: spacename.IsFamily(name), MemberOf: found.Family,
		Taken: found.Mark, Left: def.Size() - found.Mark, Rewound: found.Rewound,
	}
	if def.Family != "" && !s.Family {
		s.Member = strings.TrimPrefix(name, spacename.MemberPrefix(def.Family))
	}
	if s.Left > 0 && !def.Shuffled {
		s.Next = ID(def.At(found.Mark))
	}
	return s
}

// healed returns a counter as its next write in an era would find it, and a
// family as its next member would start.
func (s Space) healed(v *era.View, found record.Found) Space {
	if !s.IsCounter() {
		return s
	}
	if s.Family && found.Counter.Dated() {
		found.Begins = time.Now().UnixMilli()
	}
	if found.Exists() && !s.Family {
		found.Record = v.Heal(found.Record)
	} else {
		found.Record = v.Member(found.Record)
	}
	found.Rewound = found.Rewound || v.Refusal(found.Record) != nil
	return describeCounter(s.Name, found)
}

// presentPeriod returns the name of the counter that a space draws from now, and
// its period. Unless the space has a date, that is the space itself.
func presentPeriod(name string, spec CounterSpec, now time.Time) (counter, period string, err error) {
	if spec.Zone == "" || spacename.IsFamily(name) {
		return name, "", nil
	}
	p, err := spec.pattern()
	if err != nil {
		return "", "", err
	}
	return record.PeriodName(name, p.Period(now)), p.Period(now), nil
}

// inPeriod returns a dated counter with the state of its present period, and any other space as it is.
func (s Space) inPeriod(ctx context.Context, store Store, v *era.View, now time.Time) (Space, error) {
	name, period, err := presentPeriod(s.Name, s.Counter, now)
	if period == "" {
		return s, err
	}
	found, err := record.FindSpace(ctx, store, name)
	if err != nil {
		return s, err
	}
	state := describeCounter(s.Name, found).healed(v, found)
	state.MemberOf, state.Period = s.MemberOf, period
	return state, nil
}

// peekEra returns the store's era as of a few seconds ago, and writes nothing.
func peekEra(ctx context.Context, store Store) (*era.View, error) {
	w := joinEra(store)
	defer w.Leave()
	return w.Peek(ctx, true)
}

// present returns how far a snowflake's marks can be while every clock is right.
func (s Space) present(v *era.View) slots.Present {
	g, now := &s.Layout.named().Grid, time.Now().UnixMilli()
	return slots.PresentIn(v, g, v.SlotFloor(g, g.Above(int64(s.Floor)), record.Stamp{}), now)
}

// Lookup reads a space without its slots. It writes nothing, and fails with
// [ErrNotFound] if there is no such space. A family's members exist before
// their first use.
func Lookup(ctx context.Context, store Store, name string) (Space, error) {
	if err := spacename.CheckOrFamily(name); err != nil {
		return Space{}, errs.InSpace(name, err)
	}
	found, err := record.FindSpace(ctx, store, name)
	if err != nil {
		return Space{}, errs.InSpace(name, err)
	}
	space, err := describe(name, found)
	if err != nil || !space.IsCounter() {
		return space, errs.InSpace(name, err)
	}
	v, err := peekEra(ctx, store)
	if err != nil {
		return Space{}, errs.InSpace(name, err)
	}
	space, err = space.healed(v, found).inPeriod(ctx, store, v, time.Now())
	return space, errs.InSpace(name, err)
}

// Inspect is [Lookup], and also reads a snowflake's slots.
func Inspect(ctx context.Context, store Store, name string) (Space, error) {
	space, err := Lookup(ctx, store, name)
	if err != nil || space.IsCounter() {
		return space, err
	}
	v, err := peekEra(ctx, store)
	if err != nil {
		return Space{}, errs.InSpace(name, err)
	}
	g := space.Layout.named()
	records, err := slots.List(ctx, store, name, *g)
	if err != nil {
		return Space{}, errs.InSpace(name, err)
	}
	present := space.present(v)
	for _, number := range slices.Sorted(maps.Keys(records)) {
		s := records[number]
		space.Slots = append(space.Slots, Slot{
			Number: number, Host: s.Owner.Host, PID: s.Owner.PID,
			Since: g.TimeAt(s.Since), Mark: g.TimeAt(s.Mark),
			Hold: time.Duration(s.HoldMillis) * time.Millisecond, Released: s.Released, Future: present.Precedes(s.Record),
		})
	}
	return space, nil
}
