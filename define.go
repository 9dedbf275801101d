package firn

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/firnid/firn/internal/core/era"
	"github.com/firnid/firn/internal/core/errs"
	"github.com/firnid/firn/internal/core/record"
	"github.com/firnid/firn/internal/core/spacename"
	"github.com/firnid/firn/pattern"
)

// CheckName returns an error unless name can name a space: up to 128 letters,
// digits and "_.:-", starting with a letter or digit. Names are case-sensitive.
func CheckName(name string) error { return spacename.Check(name) }

// A SnowflakeSpec defines a snowflake space. A zero field accepts what is
// stored, and in a new space means what it does in [Options].
type SnowflakeSpec struct {
	Layout  Layout
	Workers Workers
}

// CreateSnowflake creates a snowflake space without claiming a slot. It is no
// error if the same one exists. [Open] creates a missing space too.
func CreateSnowflake(ctx context.Context, store Store, name string, spec SnowflakeSpec) error {
	if err := CheckName(name); err != nil {
		return errs.InSpace(name, err)
	}
	return errs.InSpace(name, inEra(ctx, store, func(v *era.View) error {
		_, _, err := ensureSnowflake(ctx, v, name, record.Snapshot{}, spec, func(space Space) error {
			_, err := space.Workers.pool(space.Layout, nil)
			return cmp.Or(err, space.Layout.coversClock(time.Now()))
		})
		if err != nil {
			return err
		}
		return record.NoteOwn(ctx, v, name, record.Counter{}) // also for one that an earlier firn made
	}))
}

// ensureSnowflake returns the space and its record, and creates it if it is
// missing. It calls usable before that, so that a refused opener leaves nothing
// behind. It reads the record unless found is it.
func ensureSnowflake(ctx context.Context, v *era.View, name string, found record.Snapshot, spec SnowflakeSpec, usable func(Space) error) (Space, record.Record, error) {
	// A space called js53 with 63 bits would lose digits in JavaScript.
	named, _ := Preset(name)
	space := Space{Name: name, Layout: cmp.Or(spec.Layout, named, defaultLayout()), Workers: spec.Workers}
	fresh := record.Record{Snowflake: record.Snowflake{Layout: space.Layout.Spec()}}
	if !spec.Workers.IsZero() {
		fresh.Workers = spec.Workers.String()
	}
	asNew, created := space, false
	e := record.Entry{Store: v, Key: record.SpaceKey(name), Seen: found, Known: found.Exists()}
	err := e.EnsureSpace(ctx, fresh, func(stored record.Record) (err error) {
		// A new space is checked as it was stated: a range such as 5-4 would not read back.
		space, created = asNew, created || !stored.Exists()
		if stored.Exists() {
			if space, err = spec.match(name, stored); err != nil {
				return err
			}
		}
		return usable(space)
	})
	if err == nil && created {
		err = record.NoteOwn(ctx, v, name, record.Counter{})
	}
	return space, e.Seen.Record, err
}

// match describes a stored space, and fails unless spec accepts it.
func (spec SnowflakeSpec) match(name string, stored record.Record) (Space, error) {
	space, err := describe(name, record.Found{Snapshot: record.Snapshot{Record: stored}})
	if err != nil {
		return space, err
	}
	var differs string
	storedFirst, storedLast := space.Workers.In(space.Layout)
	switch first, last := spec.Workers.In(space.Layout); {
	case space.IsCounter():
		differs = "it is a counter, not a snowflake: open it as one or use another name"
	case !spec.Layout.IsZero() && spec.Layout != space.Layout:
		differs = fmt.Sprintf("it has layout %s, not %s (%s): drop the option or use another name",
			space.Layout, spec.Layout, layoutDifference(space.Layout, spec.Layout))
	case !spec.Workers.IsZero() && (first != storedFirst || last != storedLast):
		differs = fmt.Sprintf("it has workers %d-%d, not %s: drop the option or use another name", storedFirst, storedLast, spec.Workers)
	default:
		return space, nil
	}
	return space, errs.Like(ErrMismatch, differs)
}

func layoutDifference(stored, stated Layout) string {
	keyName := func(l Layout) string {
		key, _ := l.Key()
		return cmp.Or(key.Name, "none")
	}
	var differences []string
	for _, part := range [][3]string{
		{"fields", stored.fields, stated.fields},
		{"key", keyName(stored), keyName(stated)},
		{"tick", stored.Tick().String(), stated.Tick().String()},
		{"epoch", errs.Time(stored.Epoch()), errs.Time(stated.Epoch())},
	} {
		if part[1] != part[2] {
			differences = append(differences, part[0]+" "+part[1]+", not "+part[2])
		}
	}
	return strings.Join(differences, "; ")
}

// DefaultCounterMax is the largest number of 15 digits, which JavaScript and
// spreadsheets keep exactly.
const DefaultCounterMax = 999_999_999_999_999

// A CounterSpec defines a counter. The zero CounterSpec counts 1, 2, 3 and so on.
type CounterSpec struct {
	// The counter issues Start (default 1), then every Increment (default 1)
	// up to Max (default DefaultCounterMax). Regions with separate stores can
	// share one range: 1, 3, 5 in one and 2, 4, 6 in the other.
	Start     ID    `json:"start"`
	Increment int64 `json:"increment,string"`
	Max       ID    `json:"max"`

	// Ordered makes numbers rise across all processes, as AUTO_INCREMENT does,
	// at the price of a write for each call. Concurrent calls share one.
	Ordered bool `json:"ordered,omitzero"`

	// Shuffled issues each number once in an order that hides the volume,
	// under a random key that is made at creation and kept in the store.
	Shuffled bool `json:"shuffled,omitzero"`

	// Slack matters only in a store that may have a lagging replica. It is about
	// the most numbers that a sudden burst gets without waiting, and the least that
	// a failover skips. 0 means 1,000,000, or a tenth of the counter if that is less.
	Slack int64 `json:"slack,omitzero,string"`

	// Pattern, such as "SO{yyyy}{mm}{dd}-{n:6}", is how [Counter.NextText] writes
	// numbers; package pattern has the fields. The width of {n} is the default Max.
	// With a date, the count restarts in each period of Zone, such as "Asia/Shanghai".
	// A family's pattern needs {member}.
	Pattern string `json:"pattern,omitzero"`
	Zone    string `json:"zone,omitzero"`
}

// String describes the spec, as in "start 1, increment 1, max 999, ordered".
func (s CounterSpec) String() string {
	text := fmt.Sprintf("start %d, increment %d, max %d", s.Start, s.Increment, s.Max)
	if s.Ordered {
		text += ", ordered"
	}
	if s.Shuffled {
		text += ", shuffled"
	}
	if s.Slack != 0 {
		text += fmt.Sprintf(", slack %d", s.Slack)
	}
	if s.Pattern != "" {
		text += ", pattern " + s.Pattern
	}
	if s.Zone != "" {
		text += " in " + s.Zone
	}
	return text
}

// pattern returns how the counter's numbers are written, which by default is plainly.
func (s CounterSpec) pattern() (*pattern.Pattern, error) {
	if s.Pattern == "" && s.Zone != "" {
		return nil, errors.New("a time zone is only for a pattern with a date")
	}
	return pattern.New(cmp.Or(s.Pattern, "{n}"), s.Zone)
}

// define checks a spec, and fills in its defaults.
func (s CounterSpec) define(name string) (def record.Counter, err error) {
	p, err := s.pattern()
	if err = cmp.Or(spacename.CheckOrFamily(name), err); err != nil {
		return def, err
	}
	room := ID(p.Max())
	if room == math.MaxInt64 {
		room = cmp.Or(s.Max, DefaultCounterMax)
	}
	def = record.Counter{
		Start: int64(cmp.Or(s.Start, 1)), Increment: cmp.Or(s.Increment, 1), Max: int64(cmp.Or(s.Max, room)),
		Ordered: s.Ordered, Shuffled: s.Shuffled, Slack: s.Slack, Pattern: s.Pattern, Zone: s.Zone,
	}
	switch isFamily := spacename.IsFamily(name); {
	case max(s.Max, s.Start) > ID(p.Max()):
		return def, fmt.Errorf("pattern %q has room for numbers up to %d, not %d: give {n} more width", p, p.Max(), max(s.Max, s.Start))
	case s.Pattern != "" && isFamily && !p.HasMember():
		return def, fmt.Errorf("every member would repeat the others' text in pattern %q: add {member}", p)
	case p.HasMember() && !isFamily:
		return def, fmt.Errorf(`pattern %q has {member}, which needs a family: use a name such as "%s:*"`, p, name)
	case p.HasMember():
		def.Family = name
	}
	return def, def.Check()
}

func specOf(c record.Counter) CounterSpec {
	return CounterSpec{Start: ID(c.Start), Increment: c.Increment, Max: ID(c.Max), Ordered: c.Ordered, Shuffled: c.Shuffled, Slack: c.Slack, Pattern: c.Pattern, Zone: c.Zone}
}

// CreateCounter creates a counter. It is no error if the same one exists.
// Counters are never created by opening them, so that a typo or a lost store
// cannot start a count again. For an hour after a failover or [Recover], a new
// counter skips as the others did, since it may be one that the store has lost.
//
// A name that ends in ":*" declares a family: with "order:*", each name such as
// "order:20270102" is a counter of its own, with this spec, from its first use.
func CreateCounter(ctx context.Context, store Store, name string, spec CounterSpec) error {
	def, err := spec.define(name)
	if err != nil {
		return errs.InSpace(name, err)
	}
	matches := func(space record.Record) error {
		if err := space.CheckCounter(); err != nil {
			return err
		}
		if stored, stated := specOf(space.Counter), specOf(def); stored != stated {
			return errs.Like(ErrMismatch, fmt.Sprintf("it has %s, not %s: a definition cannot change, so state the stored one or use another name", stored, stated))
		}
		return nil
	}
	return errs.InSpace(name, inEra(ctx, store, func(v *era.View) error {
		if err := record.CheckPeriods(ctx, v, name, matches); err != nil {
			return err
		}
		e, fresh := record.Entry{Store: v, Key: record.SpaceKey(name)}, v.NewCounter(name, def)
		if def.Shuffled {
			// What its family would have made takes the family's key, since it is made so again if it is lost.
			if found, err := record.FindSpace(ctx, v, name); errors.Is(err, ErrUnavailable) {
				return err
			} else if found.Family != "" && found.Counter.SameAs(def) {
				fresh.Counter = found.Counter
			}
		}
		if err := e.EnsureSpace(ctx, fresh, matches); err != nil {
			return err
		}
		return record.NoteOwn(ctx, v, name, def)
	}))
}

// Raise makes later reservations in a space give IDs above the given one, as
// when taking over from another system or after a backup was restored. A floor
// only ever rises. Running generators and counters finish what they hold, and a
// generator holds its slots until it is closed.
//
// For one counter it also ends [ErrRewound], as [Recover] does for all. A shuffled
// one needs [RaiseBy]. Of one with a date, it raises the present period.
//
// If a snowflake's floor lies in the future, new generators stamp that time
// until the clock catches up. One over a day ahead is refused.
func Raise(ctx context.Context, store Store, name string, above ID) error {
	return raise(ctx, store, name, func(v *era.View, space *record.Record) error {
		def := space.Counter
		switch {
		case def.Shuffled:
			return errors.New("it is shuffled, so its numbers have no order to be above: raise it by a count instead")
		case def.Exists() && (above < 0 || int64(above) > def.Max):
			return fmt.Errorf("%d is outside the counter: use 0 to its max, %d", above, def.Max)
		case def.Exists():
			space.Mark = max(space.Mark, def.UpTo(int64(above)))
			return nil
		}
		snowflake, err := SnowflakeSpec{}.match(name, *space)
		if err != nil {
			return err
		}
		l := snowflake.Layout
		if err := l.holds(above); err != nil {
			return err
		}
		space.Floor = max(v.Floor(&l.grid, *space), int64(above))
		return l.named().CheckFloor(l.grid.Above(int64(above)), time.Now())
	})
}

// RaiseBy is [Raise] for a counter whose highest number is not known: it skips
// n of the numbers that nobody has reserved. If the store loses a reply, it may
// skip them more than once.
func RaiseBy(ctx context.Context, store Store, name string, n int64) error {
	return raise(ctx, store, name, func(_ *era.View, space *record.Record) error {
		if !space.Counter.Exists() {
			return errors.New("it is a snowflake, which has no count to skip: raise it above an ID instead")
		}
		if left := space.Counter.Size() - space.Mark; n < 1 || uint64(n) > left {
			return fmt.Errorf("cannot skip %d numbers: use 1 to the %d that remain", n, left)
		}
		space.Mark += uint64(n)
		return nil
	})
}

func raise(ctx context.Context, store Store, name string, lift func(*era.View, *record.Record) error) error {
	if err := CheckName(name); err != nil {
		return errs.InSpace(name, err)
	}
	return errs.InSpace(name, inEra(ctx, store, func(v *era.View) error {
		found, err := record.FindSpace(ctx, v, name)
		if err != nil {
			return err
		}
		name, _, err := presentPeriod(name, specOf(found.Counter), time.Now())
		if err != nil {
			return err
		}
		return v.Raise(ctx, name, func(space *record.Record) error { return lift(v, space) })
	}))
}
