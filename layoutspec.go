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

const (
	maxSpecLength   = 512
	maxSequenceBits = 32
	maxTick         = 24 * time.Hour
	maxSpanMillis   = 1 << 62 // 146 million years; keeps every time within an int64 of milliseconds
)

// ParseLayout reads a spec: one of [LayoutNames], or fields from high to low,
// followed by overrides.
//
//	js53
//	time=41,worker=2,sequence=10,tick=1ms,epoch=2025-01-01
//	idcreator,time=33,sequence=20,tick=1s
//
// The top field is time, sequence has 1 to 32 bits, other names are slot
// fields, and the total is at most 63. A tick is whole milliseconds, 1ms if not
// given. An epoch is a date (UTC), an RFC 3339 time or Unix milliseconds.
//
// The item key=FIELD makes the last field a shard key, which callers fill with
// [Generator.NextWith]:
//
//	time=41,worker=8,sequence=8,user=6,key=user,epoch=2025-01-01
//
// Letter case and spaces around the items do not matter.
func ParseLayout(spec string) (Layout, error) {
	if len(spec) > maxSpecLength {
		return Layout{}, fmt.Errorf("a layout spec has at most %d characters, not %d", maxSpecLength, len(spec))
	}
	l, err := parseSpec(spec)
	if err != nil {
		return Layout{}, fmt.Errorf("layout %q: %w", spec, err)
	}
	return l, nil
}

// MustParseLayout is [ParseLayout] for specs known to be valid. It panics on an error.
func MustParseLayout(spec string) Layout {
	l, err := ParseLayout(spec)
	if err != nil {
		panic(err)
	}
	return l
}

// A draft is a layout while its spec is read.
type draft struct {
	fields      []Field
	tick, epoch int64
	preset      string
	key         string   // the name of the field that callers fill
	given       []string // the names that the spec has set
}

func parseSpec(spec string) (Layout, error) {
	items := strings.Split(strings.ToLower(spec), ",")
	d := draft{tick: 1}
	if !strings.Contains(items[0], "=") {
		d.preset, items = strings.TrimSpace(items[0]), items[1:]
		base, ok := namedLayout(d.preset)
		if !ok {
			return Layout{}, fmt.Errorf("no layout has the name %q: use one of %s, or fields such as time=41,worker=10,sequence=12,epoch=2025-01-01",
				d.preset, strings.Join(LayoutNames(), ", "))
		}
		d.fields, d.tick, d.epoch = base.Fields(), base.grid.TickMillis, base.grid.EpochMillis
	}
	for _, item := range items {
		name, value, ok := strings.Cut(item, "=")
		if !ok {
			return Layout{}, fmt.Errorf("%q is not name=value", item)
		}
		if err := d.set(strings.TrimSpace(name), strings.TrimSpace(value)); err != nil {
			return Layout{}, err
		}
	}
	if d.preset == "idcreator" && !slices.Contains(d.given, "time") {
		// This scheme is defined as "time takes the rest".
		d.fields[0].Bits = max(1, 63-totalBits(d.fields[1:]))
	}
	l, err := newLayout(d.fields, d.key, d.tick, d.epoch)
	if err == nil && d.preset == "" && !slices.Contains(d.given, "epoch") {
		err = errors.New("no epoch is given: add one such as epoch=2025-01-01")
	}
	return l, err
}

func (d *draft) set(name, value string) (err error) {
	// With a width, key is a field like any other.
	if name == "key" && value != "" && isLetter(value[0]) {
		if d.key != "" {
			return errors.New("key is given twice: a layout has one shard key")
		}
		d.key = value
		return nil
	}
	if slices.Contains(d.given, name) {
		return fmt.Errorf("%s is given twice", name)
	}
	d.given = append(d.given, name)
	switch name {
	case "tick":
		d.tick, err = parseTick(value)
		return err
	case "epoch":
		d.epoch, err = parseEpoch(value)
		return err
	}
	bits, err := strconv.Atoi(value)
	if err != nil || bits < 1 || bits > 63 {
		return fmt.Errorf("field %q needs a width of 1 to 63 bits, not %q", name, value)
	}
	switch i := indexOfField(d.fields, name); {
	case i >= 0:
		d.fields[i].Bits = bits
	case d.preset != "":
		return fmt.Errorf("layout %s has no field %q: override one of %s, or list all the fields", d.preset, name, fieldNames(d.fields))
	case name == "" || !isLetter(name[0]) || strings.Trim(name, "abcdefghijklmnopqrstuvwxyz0123456789_") != "":
		return fmt.Errorf("%q cannot name a field: use a letter, then letters, digits and _", name)
	default:
		d.fields = append(d.fields, Field{Name: name, Bits: bits})
	}
	return nil
}

func isLetter(c byte) bool { return 'a' <= c|0x20 && c|0x20 <= 'z' }

func parseTick(value string) (int64, error) {
	tick, err := time.ParseDuration(value)
	if err != nil || tick < time.Millisecond || tick > maxTick || tick%time.Millisecond != 0 {
		return 0, fmt.Errorf("tick %q is not whole milliseconds from 1ms to 24h, such as 10ms or 1s", value)
	}
	return tick.Milliseconds(), nil
}

func parseEpoch(value string) (int64, error) {
	t, err := time.Parse(time.DateOnly, value)
	if err != nil {
		t, err = time.Parse(time.RFC3339, strings.ToUpper(value))
	}
	if ms, notNumber := strconv.ParseInt(value, 10, 64); notNumber == nil {
		if meant := misreadEpoch(value, ms); meant != "" {
			return 0, fmt.Errorf("epoch %s looks like %s, but a number is Unix milliseconds: write a date such as 2025-01-01, or an RFC 3339 time", value, meant)
		}
		t, err = time.UnixMilli(ms), nil
	}
	if year := t.UTC().Year(); err != nil || year < 1 || year > 9999 || t.Nanosecond()%1e6 != 0 {
		return 0, fmt.Errorf("epoch %q is not a date (2025-01-01), an RFC 3339 time or Unix milliseconds, in whole milliseconds of the years 1 to 9999", value)
	}
	return t.UnixMilli(), nil
}

// misreadEpoch says what a number is far likelier to mean than a moment early in 1970.
func misreadEpoch(value string, n int64) string {
	_, notDate := time.Parse("20060102", value)
	switch {
	case 1900 <= n && n < 2200:
		return "a year"
	case notDate == nil:
		return "a date"
	case 1e8 <= n && n < 1e10:
		return "Unix seconds"
	}
	return ""
}

func totalBits(fields []Field) (total int) {
	for _, f := range fields {
		total += f.Bits
	}
	return total
}

// keyBits returns the width of the field named key, or 0 if that is empty.
func keyBits(fields []Field, key string) (int, error) {
	switch i := indexOfField(fields, key); {
	case key == "":
		return 0, nil
	case key == "time" || key == "sequence":
		return 0, fmt.Errorf("the %s cannot be the key: end the fields with one for it, as in user=6,key=user", key)
	case i < 0:
		return 0, fmt.Errorf("key=%s names no field: end the fields with one such as %[1]s=6", key)
	case i < len(fields)-1:
		return 0, fmt.Errorf("the key must be the last field, or IDs would not rise: move %s after %s", key, fields[len(fields)-1].Name)
	default:
		return fields[i].Bits, nil
	}
}

func newLayout(fields []Field, key string, tick, epoch int64) (Layout, error) {
	total, sequence := totalBits(fields), indexOfField(fields, "sequence")
	switch {
	case indexOfField(fields, "time") != 0:
		return Layout{}, errors.New("the first field must be time")
	case sequence < 0:
		return Layout{}, errors.New("no field is named sequence: add one such as sequence=12")
	case fields[sequence].Bits > maxSequenceBits:
		return Layout{}, fmt.Errorf("the sequence has 1 to %d bits, not %d", maxSequenceBits, fields[sequence].Bits)
	case total > 63:
		return Layout{}, fmt.Errorf("the fields add up to %d bits, and a positive int64 has 63: take %d away", total, total-63)
	case tick > maxSpanMillis>>fields[0].Bits:
		return Layout{}, errors.New("the time field spans over 146 million years: use fewer time bits or a shorter tick")
	}
	keyed, err := keyBits(fields, key)
	if err != nil {
		return Layout{}, err
	}
	items := make([]string, len(fields))
	for i, f := range fields {
		items[i] = f.Name + "=" + strconv.Itoa(f.Bits)
	}
	return Layout{strings.Join(items, ","), grid.Grid{
		TickMillis: tick, EpochMillis: epoch,
		TimeBits: uint8(fields[0].Bits),
		SeqBits:  uint8(fields[sequence].Bits),
		SlotBits: uint8(total - fields[0].Bits - fields[sequence].Bits - keyed),
		LowBits:  uint8(totalBits(fields[sequence+1:]) - keyed),
		KeyBits:  uint8(keyed),
	}}, nil
}

// Spec returns the layout in full, without a preset's name.
func (l Layout) Spec() string {
	if l.IsZero() {
		return ""
	}
	epoch := strconv.FormatInt(l.grid.EpochMillis, 10)
	if l.grid.EpochMillis%(24*time.Hour).Milliseconds() == 0 {
		epoch = l.Epoch().Format(time.DateOnly)
	} else if misreadEpoch(epoch, l.grid.EpochMillis) != "" {
		epoch = errs.Time(l.Epoch())
	}
	fields := l.fields
	if key, ok := l.Key(); ok {
		fields += ",key=" + key.Name
	}
	return fields + ",tick=" + l.Tick().String() + ",epoch=" + epoch
}

// String returns the name of the preset that equals l, or else [Layout.Spec].
func (l Layout) String() string {
	for _, p := range presets() {
		if p.layout == l {
			return p.name
		}
	}
	return l.Spec()
}

// MarshalText returns [Layout.Spec].
func (l Layout) MarshalText() ([]byte, error) { return []byte(l.Spec()), nil }

// UnmarshalText reads a spec. Empty text gives the zero Layout.
func (l *Layout) UnmarshalText(text []byte) error {
	if len(text) == 0 {
		*l = Layout{}
		return nil
	}
	parsed, err := ParseLayout(string(text))
	if err == nil {
		*l = parsed
	}
	return err
}

type preset struct {
	name   string
	layout Layout
}

// presets lists the layouts whose names also stand for spaces. Users' IDs depend on
// them, so none may ever change. None may be added either, as it would take over
// a user's space of that name: a new name belongs in aliases.
func presets() [14]preset {
	const (
		twitterEpoch = 1288834974657
		year2015     = 1420070400000
		year2020     = 1577836800000
		year2025     = 1735689600000
		classic      = "time=41,worker=10,sequence=12"
	)
	layout := func(fields string, tick, epoch int64, timeBits, slotBits, seqBits, lowBits uint8) Layout {
		return Layout{fields, grid.Grid{TickMillis: tick, EpochMillis: epoch, TimeBits: timeBits, SlotBits: slotBits, SeqBits: seqBits, LowBits: lowBits}}
	}
	return [...]preset{
		{"snowflake", layout(classic, 1, twitterEpoch, 41, 10, 12, 0)},
		{"twitter", layout("time=41,datacenter=5,worker=5,sequence=12", 1, twitterEpoch, 41, 10, 12, 0)},
		{"js53", layout("time=41,worker=2,sequence=10", 1, year2025, 41, 2, 10, 0)},
		{"js53-fleet", layout("time=32,worker=9,sequence=12", 1000, year2025, 32, 9, 12, 0)},
		{"excel", layout("time=31,worker=8,sequence=10", 1000, year2025, 31, 8, 10, 0)},
		{"idcreator", layout("time=37,worker=10,sequence=16", 1000, 0, 37, 10, 16, 0)},
		{"discord", layout("time=41,worker=5,process=5,sequence=12", 1, year2015, 41, 10, 12, 0)},
		{"katsubushi", layout(classic, 1, year2015, 41, 10, 12, 0)},
		{"sonyflake", layout("time=39,sequence=8,worker=16", 10, 1409529600000, 39, 16, 8, 16)},
		{"baidu", layout("time=28,worker=22,sequence=13", 1000, 1463673600000, 28, 22, 13, 0)},
		{"instagram", layout("time=40,shard=13,sequence=10", 1, 1314220021721, 40, 13, 10, 0)},
		{"cosid", layout(classic, 1, 1577203200000, 41, 10, 12, 0)},
		{"tsid", layout(classic, 1, year2020, 41, 10, 12, 0)},
		{"yitter", layout("time=51,worker=6,sequence=6", 1, 1582136402000, 51, 6, 6, 0)},
	}
}

func defaultLayout() Layout { return presets()[0].layout }

// Presets returns the names of the preset layouts. The first is the default.
func Presets() []string {
	var names []string
	for _, p := range presets() {
		names = append(names, p.name)
	}
	return names
}

// Preset returns the preset layout with exactly this name, and whether there is one.
func Preset(name string) (Layout, bool) {
	for _, p := range presets() {
		if p.name == name {
			return p.layout, true
		}
	}
	return Layout{}, false
}

// aliases lists the names, each with its spec, that mean something only in a spec.
// Like presets, they never change.
func aliases() [][2]string {
	return [][2]string{
		{"unix", "time=41,worker=10,sequence=12,epoch=1970-01-01"},
		{"mastodon", "time=47,sequence=16,epoch=1970-01-01"},
		{"pixelfed", "time=41,datacenter=5,worker=5,sequence=12,epoch=2019-02-10"},
	}
}

// LayoutNames returns every name that [ParseLayout] knows: the [Presets], then
// aliases such as "mastodon". An alias is only short for a spec. It means nothing
// as the name of a space, and [Layout.String] never returns it.
func LayoutNames() []string {
	names := Presets()
	for _, alias := range aliases() {
		names = append(names, alias[0])
	}
	return names
}

func namedLayout(name string) (Layout, bool) {
	for _, alias := range aliases() {
		if alias[0] == name {
			return MustParseLayout(alias[1]), true
		}
	}
	return Preset(name)
}
