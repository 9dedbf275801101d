package firn

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/firnid/firn/internal/core/errs"
	"github.com/firnid/firn/internal/core/grid"
)

// A Layout says how a snowflake's bits divide, how long a tick is and when
// tick 0 began. The default, "snowflake", is
//
//	0 │ time: 41 bits of milliseconds │ worker: 10 │ sequence: 12
//
// Layouts are comparable with ==. The zero Layout describes no ID; in options
// it means "the stored layout, or else snowflake".
type Layout struct {
	fields string // canonical, such as "time=41,worker=10,sequence=12"
	grid   grid.Grid
}

var errZeroLayout = errors.New("the zero Layout describes no ID: use ParseLayout")

// A Field is a named group of an ID's bits.
type Field struct {
	Name  string
	Bits  int
	Shift int // how many bits lie below it
}

// Of returns the field's value in id.
func (f Field) Of(id ID) int64 { return int64(id) >> f.Shift & f.Max() }

// Max returns the largest value that the field holds.
func (f Field) Max() int64 { return 1<<f.Bits - 1 }

// Fields returns the layout's fields from high to low. The first is time.
func (l Layout) Fields() []Field {
	if l.IsZero() {
		return nil
	}
	fields := make([]Field, 0, strings.Count(l.fields, ",")+1)
	shift := l.Bits()
	for field := range strings.SplitSeq(l.fields, ",") {
		name, width, _ := strings.Cut(field, "=")
		bits, _ := strconv.Atoi(width) // newLayout wrote it
		shift -= bits
		fields = append(fields, Field{Name: name, Bits: bits, Shift: shift})
	}
	return fields
}

// Key returns the field that callers fill with a shard key, and whether there
// is one. It is the last field. See [Generator.NextWith].
func (l Layout) Key() (Field, bool) {
	if l.grid.KeyBits == 0 {
		return Field{}, false
	}
	name, _, _ := strings.Cut(l.fields[strings.LastIndexByte(l.fields, ',')+1:], "=")
	return Field{Name: name, Bits: int(l.grid.KeyBits)}, true
}

// CheckKey fails with [ErrKey] unless the layout has a key field that holds key.
func (l Layout) CheckKey(key int64) error {
	switch f, ok := l.Key(); {
	case !ok:
		return errs.Like(ErrKey, fmt.Sprintf("layout %s takes no shard key: drop the key, or use a layout with key=FIELD", l))
	case key < 0 || key > f.Max():
		return errs.Like(ErrKey, fmt.Sprintf("key %d does not fit the %d bits of field %s: use 0 to %d, such as the low %[2]d bits of an ID",
			key, f.Bits, f.Name, f.Max()))
	}
	return nil
}

// keyMissing is the error for a call without a key, where the named methods take one.
func (l Layout) keyMissing(methods string) error {
	f, _ := l.Key()
	return errs.Like(ErrKey, fmt.Sprintf("each ID needs a shard key for its field %s: give one from 0 to %d, in Go with %s", f.Name, f.Max(), methods))
}

// IsZero reports whether l is the zero Layout.
func (l Layout) IsZero() bool { return l.fields == "" }

// Bits returns the total width of an ID, at most 63.
func (l Layout) Bits() int { return int(l.grid.TimeBits + l.grid.TickShift()) }

// Tick returns the unit of the time field.
func (l Layout) Tick() time.Duration { return l.grid.Tick() }

// Epoch returns when tick 0 began, in UTC.
func (l Layout) Epoch() time.Time { return l.grid.TimeOf(0) }

// End returns when the time field runs out, in UTC.
func (l Layout) End() time.Time { return l.grid.TimeOf(l.grid.Ticks()) }

// Slots returns how many values the bits that are not time, sequence or key
// have, and so how many generators can run at once.
func (l Layout) Slots() int64 { return l.grid.Slots() }

// PerTick returns how many IDs one slot has in one tick.
func (l Layout) PerTick() int64 { return l.grid.PerTick() }

// Max returns the largest ID that the layout holds.
func (l Layout) Max() ID { return ID(uint64(1)<<l.Bits() - 1) }

// Time returns the start of the tick that id carries, in UTC. It takes id on
// trust; [Layout.Split] checks that it fits the layout.
func (l Layout) Time(id ID) time.Time { return l.grid.TimeOf(l.grid.TickIn(int64(id))) }

// Slot returns the slot that id carries: all bits but time, sequence and key,
// read as one number.
func (l Layout) Slot(id ID) int64 { return l.grid.SlotIn(int64(id)) }

func (l Layout) named() *grid.Named { return &grid.Named{Grid: l.grid, Name: l.String()} }

// firstAt returns the lowest ID of the tick that holds t.
func (l *Layout) firstAt(t time.Time) ID { return ID(l.grid.FirstID(l.grid.TickAt(t.UnixMilli()))) }

// covers returns an error unless an ID can carry t.
func (l Layout) covers(t time.Time) error {
	switch {
	case l.IsZero():
		return errZeroLayout
	case t.Before(l.Epoch()):
		return fmt.Errorf("layout %s begins on %s, after %s: use a layout with an earlier epoch",
			l, errs.Time(l.Epoch()), errs.Time(t))
	case !t.Before(l.End()):
		return l.named().Ended()
	}
	return nil
}

// coversClock is covers for a reading of the clock, which may be what is wrong.
func (l Layout) coversClock(now time.Time) error {
	const firnsFirstYear = 2026
	err := l.covers(now)
	switch {
	case err == nil || l.IsZero():
		return err
	case now.Year() < firnsFirstYear && now.Before(l.Epoch()):
		return fmt.Errorf("this host's clock says %s, before layout %s begins: check the clock", errs.Time(now), l)
	}
	return fmt.Errorf("%w, or check the clock, which says %s", err, errs.Time(now))
}

// holds returns an error unless id is one of the layout's.
func (l Layout) holds(id ID) error {
	if l.IsZero() {
		return errZeroLayout
	}
	if id < 0 || id > l.Max() {
		return fmt.Errorf("ID %d is outside layout %s, whose %d bits hold 0 to %d", id, l, l.Bits(), l.Max())
	}
	return nil
}

// Parts is an ID taken apart.
type Parts struct {
	Time   time.Time
	Fields []Part // the fields below time, from high to low
}

// A Part is the value of one field.
type Part struct {
	Name  string
	Value int64
}

// Get returns the value of the named field, and whether there is one.
func (p Parts) Get(name string) (int64, bool) {
	i := slices.IndexFunc(p.Fields, func(part Part) bool { return part.Name == name })
	if i < 0 {
		return 0, false
	}
	return p.Fields[i].Value, true
}

// Split takes id apart. It fails if id has more bits than the layout.
func (l Layout) Split(id ID) (Parts, error) {
	if err := l.holds(id); err != nil {
		return Parts{}, err
	}
	fields := l.Fields()[1:]
	parts := Parts{Time: l.Time(id), Fields: make([]Part, len(fields))}
	for i, f := range fields {
		parts.Fields[i] = Part{f.Name, f.Of(id)}
	}
	return parts, nil
}

// Make is the inverse of Split. The time is rounded down to its tick, and
// fields left out are 0.
//
// Make reserves nothing, so a generator may issue the same ID. To give old rows
// unique IDs, use [Backfill].
func (l Layout) Make(parts Parts) (ID, error) {
	if err := l.covers(parts.Time); err != nil {
		return 0, err
	}
	_, bits, err := l.pack(parts.Fields)
	if err != nil {
		return 0, err
	}
	return l.firstAt(parts.Time) | bits, nil
}

// pack places values in their fields, and returns the bits that those cover
// and the bits that are set.
func (l Layout) pack(parts []Part) (mask, bits ID, err error) {
	fields := l.Fields()[1:]
	for _, part := range parts {
		i := indexOfField(fields, part.Name)
		if i < 0 {
			return 0, 0, fmt.Errorf("layout %s has no field %q to set: it has %s", l, part.Name, fieldNames(fields))
		}
		f := fields[i]
		if part.Value < 0 || part.Value > f.Max() {
			return 0, 0, fmt.Errorf("%s %d does not fit the %d bits that layout %s gives it: use 0 to %d",
				f.Name, part.Value, f.Bits, l, f.Max())
		}
		if f.Of(mask) != 0 {
			return 0, 0, fmt.Errorf("field %s is given twice", f.Name)
		}
		mask |= ID(f.Max() << f.Shift)
		bits |= ID(part.Value << f.Shift)
	}
	return mask, bits, nil
}

// Bounds returns the half-open range lo <= id < hi of the IDs stamped from
// `from` up to but not including `to`, so that a primary key can serve as a time
// index. A tick that lies partly inside counts whole. No ID is older than the
// epoch, so an earlier time bounds at 0.
func (l Layout) Bounds(from, to time.Time) (lo, hi ID, err error) {
	if to.Before(from) {
		return 0, 0, fmt.Errorf("the range from %s to %s runs backward: give the earlier time first", errs.Time(from), errs.Time(to))
	}
	if l.IsZero() {
		return 0, 0, errZeroLayout
	}
	if !to.After(l.Epoch()) {
		return 0, 0, nil
	}
	last := to.Add(-time.Nanosecond)
	if err := l.covers(last); err != nil {
		return 0, 0, err
	}
	if hi = l.firstAt(last.Add(l.Tick())); hi < 0 {
		return 0, 0, fmt.Errorf("no int64 lies above the last tick of layout %s: end the range before %s",
			l, errs.Time(l.Time(l.Max())))
	}
	switch {
	case from.Equal(to):
		lo = hi
	case from.After(l.Epoch()):
		lo = l.firstAt(from)
	}
	return lo, hi, nil
}

func indexOfField(fields []Field, name string) int {
	return slices.IndexFunc(fields, func(f Field) bool { return f.Name == name })
}

func fieldNames(fields []Field) string {
	names := make([]string, len(fields))
	for i, f := range fields {
		names[i] = f.Name
	}
	return strings.Join(names, ", ")
}

// SpreadsheetDigits is how many digits of a number spreadsheets keep.
const SpreadsheetDigits = 15

// mostDigits is how many digits the largest int64 has.
const mostDigits = 19

// LayoutFacts are what a layout offers to generators with default options.
type LayoutFacts struct {
	// Replicas is how many generators can run before the pool is crowded. It is
	// 0 in a pool so small that one crowds it.
	Replicas int64

	// Rate is how many IDs a second one slot has. Under load a generator widens
	// to MaxSlots, while the pool has room, and has that many times as much.
	Rate     float64
	MaxSlots int

	// Digits[n] is the start of the first tick whose IDs can have more than n
	// decimal digits. Its length is the most digits that an ID has.
	Digits []time.Time

	// IDs from before these times are exact as JavaScript numbers and in
	// spreadsheets. Where all IDs are, the time is the layout's End.
	JavaScriptUntil, SpreadsheetsUntil time.Time
}

// Facts explains l. The zero Layout has the zero facts.
func (l Layout) Facts() LayoutFacts {
	if l.IsZero() {
		return LayoutFacts{}
	}
	p, _ := Options{}.policy(l, Workers{}) // the defaults suit every layout
	f := LayoutFacts{
		Replicas: p.Pool.Roomy(), Rate: l.rate(), MaxSlots: p.MaxSlots,
		JavaScriptUntil: l.passes(MaxID53), SpreadsheetsUntil: l.passes(largestWith(SpreadsheetDigits)),
	}
	for n := 0; largestWith(n) < l.Max(); n++ {
		f.Digits = append(f.Digits, l.passes(largestWith(n)))
	}
	return f
}

func (l Layout) rate() float64 { return float64(l.PerTick()) * 1000 / float64(l.grid.TickMillis) }

// passes returns the start of the first tick that has an ID above id, or else the end.
func (l Layout) passes(id ID) time.Time {
	if id >= l.Max() {
		return l.End()
	}
	return l.Time(id + 1)
}

// largestWith returns the largest ID of so many decimal digits.
func largestWith(digits int) (id ID) {
	if digits >= mostDigits {
		return 1<<63 - 1
	}
	for range digits {
		id = id*10 + 9
	}
	return id
}
