package firn_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"testing"
	"time"

	"github.com/firnid/firn"
	"github.com/firnid/firn/internal/testkit"
)

func TestPresetsAndPublishedIDs(t *testing.T) {
	var frozen struct {
		Presets   map[string]string
		Published []struct {
			Layout string
			ID     firn.ID
			Time   time.Time
			Fields map[string]int64
		} `json:"published_ids"`
	}
	testkit.Check(t, json.Unmarshal(testkit.Must(os.ReadFile("testdata/layouts.json")), &frozen))
	wantEqual(t, "number of presets", len(firn.Presets()), len(frozen.Presets))
	for name, spec := range frozen.Presets {
		wantEqual(t, name, firn.MustParseLayout(name), firn.MustParseLayout(spec))
		wantEqual(t, spec, firn.MustParseLayout(spec).String(), name)
	}
	wantEqual(t, "number of published IDs", len(frozen.Published), 5)
	for _, p := range frozen.Published {
		l := firn.MustParseLayout(p.Layout)
		parts := testkit.Must(l.Split(p.ID))
		wantEqual(t, p.Layout+" time", parts.Time, p.Time)
		wantEqual(t, p.Layout+" fields", len(parts.Fields), len(p.Fields))
		for name, want := range p.Fields {
			got, _ := parts.Get(name)
			wantEqual(t, p.Layout+" "+name, got, want)
		}
		wantEqual(t, p.Layout+" remade", testkit.Must(l.Make(parts)), p.ID)
	}
}

func TestSpellingsOfOneLayout(t *testing.T) {
	for spec, same := range map[string]string{
		" JS53 ": "js53",
		"Time = 41, Worker=2, sequence=10, epoch=2025-01-01T08:00:00+08:00": "js53",
		"time=41,worker=2,sequence=10,tick=0.001s,epoch=1735689600000":      "js53",
		"snowflake,epoch=2020-01-01":                                        "tsid",
		"idcreator,sequence=20":                                             "idcreator,time=33,sequence=20,tick=1s",
		"idcreator,sequence=1":                                              "time=52,worker=10,sequence=1,tick=1s,epoch=0",
		"idcreator,sequence=10,tick=1ms":                                    "time=43,worker=10,sequence=10,epoch=1970-01-01",
	} {
		wantEqual(t, spec, firn.MustParseLayout(spec), firn.MustParseLayout(same))
	}
}

func TestBadLayouts(t *testing.T) {
	for spec, cause := range map[string]string{
		"":                                   "no layout",
		"snowflak":                           "js53",
		"snowflake,time=42":                  "64 bits",
		"time=42,worker=10,sequence=12":      "64 bits",
		"time=41,worker=10,sequence=12":      "no epoch",
		"worker=10,time=41,sequence=12":      "first field",
		"time=41,worker=10,epoch=0":          "sequence",
		"time=20,sequence=33,epoch=0":        "1 to 32",
		"idcreator,sequence=0":               "width",
		"snowflake,worker=-1":                "width",
		"snowflake,shard=3":                  "no field",
		"snowflake,worker=9,worker=8":        "twice",
		"snowflake,":                         "name=value",
		"js53,epoch=1735689600":              "Unix seconds",
		"js53,epoch=20250101":                "a date",
		"js53,epoch=2020":                    "a year",
		"snowflake,tick=1us":                 "whole milliseconds",
		"snowflake,tick=1":                   "whole milliseconds",
		"snowflake,epoch=01/02/2025":         "not a date",
		"snowflake,epoch=2025-01-01T00:00":   "not a date",
		"snowflake,epoch=9007199254740993":   "9999",
		"time=41,a\"b=2,sequence=1,epoch=0":  "cannot name",
		"time=62,sequence=1,tick=1s,epoch=0": "146 million",
	} {
		wantError(t, errOf(firn.ParseLayout(spec)), cause)
	}
}

func TestEndsOfLayouts(t *testing.T) {
	for name, year := range map[string]int{"snowflake": 2080, "js53": 2094, "baidu": 2024, "idcreator": 6325} {
		wantEqual(t, name+" ends in", firn.MustParseLayout(name).End().Year(), year)
	}
	wantEqual(t, "js53's largest", firn.MustParseLayout("js53").Max(), firn.MaxID53)
	wantEqual(t, "excel's digits", len(firn.MustParseLayout("excel").Max().String()), 15)
}

func TestMakeAndSplitRefuseWhatDoesNotFit(t *testing.T) {
	l := firn.MustParseLayout("js53")
	at := func(when time.Time, fields ...firn.Part) error {
		return errOf(l.Make(firn.Parts{Time: when, Fields: fields}))
	}
	wantError(t, at(today, firn.Part{Name: "worker", Value: 4}), "0 to 3")
	wantError(t, at(today, firn.Part{Name: "sequence", Value: -1}), "0 to 1023")
	wantError(t, at(today, firn.Part{Name: "shard"}), "no field")
	wantError(t, at(today, firn.Part{Name: "worker"}, firn.Part{Name: "worker"}), "twice")
	wantError(t, at(l.Epoch().Add(-1)), "begins on 2025-01-01")
	wantError(t, at(l.End()), "2094")
	wantError(t, errOf(l.Split(1<<53)), "53 bits")
	wantError(t, errOf(l.Split(-1)), "outside")
	wantError(t, errOf(firn.Layout{}.Split(1)), "zero Layout")
}

func TestBounds(t *testing.T) {
	l := firn.MustParseLayout("excel") // 18 bits below ticks of a second
	second := func(s float64) time.Time { return l.Epoch().Add(time.Duration(s * 1e9)) }
	for _, c := range []struct {
		from, to float64
		lo, hi   firn.ID
	}{{1, 3, 1, 3}, {1.5, 2.5, 1, 3}, {-9, 1, 0, 1}, {-9, 0, 0, 0}, {2.5, 2.5, 3, 3}} {
		lo, hi, err := l.Bounds(second(c.from), second(c.to))
		if err != nil || lo != c.lo<<18 || hi != c.hi<<18 {
			t.Errorf("Bounds(%v, %v) = %d, %d, %v", c.from, c.to, lo, hi, err)
		}
	}
	_, _, err := l.Bounds(second(2), second(1))
	wantError(t, err, "backward")
	_, _, err = l.Bounds(second(2), l.End().Add(1))
	wantError(t, err, "runs out")
	_, _, err = firn.MustParseLayout("snowflake").Bounds(today, firn.MustParseLayout("snowflake").End())
	wantError(t, err, "no int64")
}

func TestRandomLayoutsRoundTrip(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for range 2000 {
		above, sequence, below := 1+random.IntN(8), 1+random.IntN(32), 1+random.IntN(8)
		l := firn.MustParseLayout(fmt.Sprintf("time=%d,a=%d,sequence=%d,b=%d,tick=%dms,epoch=%d",
			2+random.IntN(min(45, 62-above-sequence-below)), above, sequence, below, 1+random.IntN(2000), random.Int64N(1e12)+int64(random.IntN(2))*3e12-2e12))
		id := firn.ID(random.Int64N(int64(l.Max()) / 2))
		parts := testkit.Must(l.Split(id))
		wantEqual(t, l.String()+" remade", testkit.Must(l.Make(parts)), id)
		wantEqual(t, l.String()+" slot", l.Slot(id), parts.Fields[0].Value<<below|parts.Fields[2].Value)
		if lo, hi, err := l.Bounds(parts.Time, parts.Time.Add(1)); err != nil || id < lo || id >= hi || l.Time(hi-1) != parts.Time {
			t.Fatalf("%s: %d has bounds %d, %d, %v", l, id, lo, hi, err)
		}
	}
}

func FuzzParseLayout(f *testing.F) {
	f.Add("js53,epoch=1970-01-21T02:08:09.6Z")
	f.Add("idcreator,time=33,sequence=20,tick=1s")
	f.Add("time=41,a=2,sequence=10,b=1,tick=24h,epoch=0001-01-01T00:00:00.001z")
	f.Fuzz(func(t *testing.T, spec string) {
		l, err := firn.ParseLayout(spec)
		if err != nil {
			return
		}
		wantEqual(t, "reparsed", firn.MustParseLayout(l.Spec()), l)
		wantEqual(t, "largest ID remade", testkit.Must(l.Make(testkit.Must(l.Split(l.Max())))), l.Max())
	})
}

// An alias is stored data once it is in a user's spec, and must never give meaning to a space's name.
func TestAliases(t *testing.T) {
	specs := map[string]string{
		"unix":     "time=41,worker=10,sequence=12,tick=1ms,epoch=1970-01-01",
		"mastodon": "time=47,sequence=16,tick=1ms,epoch=1970-01-01",
		"pixelfed": "time=41,datacenter=5,worker=5,sequence=12,tick=1ms,epoch=2019-02-10",
	}
	inWorld(t, func(w *world) {
		for _, name := range firn.LayoutNames()[len(firn.Presets()):] {
			wantEqual(w, name, firn.MustParseLayout(name).String(), specs[name])
			if err := firn.CreateSnowflake(w.Context(), w.process(), name, firn.SnowflakeSpec{}); err != nil {
				w.Fatal(err)
			}
			wantEqual(w, "the layout of space "+name, w.inspect(name).Layout.String(), "snowflake")
		}
	})
}
