package firn

import "github.com/firnid/firn/internal/core/grid"

type preset struct {
	name   string
	layout Layout
}

// presets lists the named layouts. Users' IDs depend on them, so none may ever change.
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
