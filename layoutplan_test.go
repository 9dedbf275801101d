package firn_test

import (
	"cmp"
	"errors"
	"math"
	"math/rand/v2"
	"os"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/firnid/firn"
	"github.com/firnid/firn/internal/testkit"
)

func randomNeeds(random *rand.Rand) (n firn.Needs) {
	// Half of the amounts lie on or beside a power of two, where a bit is gained.
	amount := func(bits int) int64 {
		limit := int64(1) << random.IntN(bits+1)
		return []int64{0, random.Int64N(limit), random.Int64N(limit), limit, limit + 1}[random.IntN(5)]
	}
	large := 1 + 2*(random.IntN(8)/7)
	n.Replicas, n.Rate, n.Years = amount(14*large), amount(20*large), int(amount(13))
	if random.IntN(2) == 0 {
		n.Oldest = time.Unix(today.Unix()-amount(35), 0)
	}
	if random.IntN(2) == 0 {
		n.Digits = 19 - int(amount(4))
	}
	n.JavaScript = random.IntN(3) == 0
	return n
}

// wantMet plans for n, and checks the layout against n and by using it.
func wantMet(w *world, n firn.Needs) firn.Layout {
	w.Helper()
	l, err := firn.PlanLayout(n)
	if err != nil {
		w.Fatalf("%+v: %v", n, err)
	}
	for need, met := range map[string]bool{
		"replicas":   l.Slots()/2 >= cmp.Or(n.Replicas, 1),
		"rate":       l.PerTick()*int64(time.Second/l.Tick()) >= cmp.Or(n.Rate, 1000),
		"years":      l.End().After(today.AddDate(cmp.Or(n.Years, 30), 0, 0)),
		"digits":     len(l.Max().String()) <= cmp.Or(n.Digits, 19),
		"JavaScript": !n.JavaScript || l.Max() <= firn.MaxID53,
		"a spec":     firn.MustParseLayout(l.String()) == l,
	} {
		if !met {
			w.Fatalf("%s fails %s in %+v", l, need, n)
		}
	}
	return l
}

func TestPlansMeetTheirNeeds(t *testing.T) {
	random := rand.New(rand.NewPCG(7, 7))
	outcomes := map[string]int{}
	for range 2000 {
		inWorld(t, func(w *world) {
			n := randomNeeds(random)
			_, err := firn.PlanLayout(n)
			if unmet, ok := errors.AsType[*firn.UnmetError](err); ok {
				outcomes["refused"]++
				wantRelaxed(w, unmet)
				return
			}
			l := wantMet(w, n)
			_, isPreset := firn.Preset(l.String())
			outcomes["preset "+strconv.FormatBool(isPreset)]++
			live := draw(w, w.process().open(firn.Options{Layout: l}), 2)
			wantDistinct(w, live, w.process().backfill(cmp.Or(n.Oldest, today.Add(-time.Hour))))
		})
	}
	for _, outcome := range []string{"refused", "preset true", "preset false"} {
		if outcomes[outcome] < 200 {
			t.Errorf("too few were %s: %v", outcome, outcomes)
		}
	}
}

// wantRelaxed checks that each relaxation works, and that one step less would not.
func wantRelaxed(w *world, unmet *firn.UnmetError) {
	if len(unmet.Relaxed) == 0 {
		w.Fatalf("%+v: no way out", unmet.Needs)
	}
	for _, r := range unmet.Relaxed {
		wantMet(w, r)
		switch n := unmet.Needs; {
		case r.Replicas < n.Replicas:
			r.Replicas++
		case r.Years < n.Years:
			r.Years++
		case r.Oldest.After(n.Oldest):
			r.Oldest = r.Oldest.AddDate(0, 0, -1)
		case r.Rate < n.Rate:
			r.Rate++
		case n.JavaScript && !r.JavaScript:
			r.JavaScript = true
		default:
			r.Digits--
		}
		if l, err := firn.PlanLayout(r); err == nil {
			w.Fatalf("%v, but %s meets %+v", unmet, l, r)
		}
	}
}

func TestPlanExamples(t *testing.T) {
	inWorld(t, func(w *world) {
		for want, n := range map[string]firn.Needs{
			"snowflake":  {},
			"js53":       {JavaScript: true},
			"js53-fleet": {JavaScript: true, Replicas: 128},
			"excel":      {Digits: firn.SpreadsheetDigits, Replicas: 64},
			"idcreator":  {Oldest: time.Date(1999, 1, 1, 0, 0, 0, 0, time.UTC)},
			// Four slots a replica come before a preset with two.
			"time=30,worker=10,sequence=13,tick=1s,epoch=2027-01-01": {JavaScript: true, Replicas: 129, Rate: 8000},
			"time=30,worker=10,sequence=13,tick=1s,epoch=2026-01-01": {JavaScript: true, Replicas: 512, Rate: 8000, Oldest: today.AddDate(0, -1, 0)},
		} {
			wantEqual(w, "layout", wantMet(w, n).String(), want)
		}
		wantError(w, errOf(firn.PlanLayout(firn.Needs{Replicas: math.MaxInt64, Rate: math.MaxInt64, Digits: 1})),
			"allow 19 digits and lower the rate to 1 and lower the years to 1 and lower the replicas to ")
		for text, n := range map[string]firn.Needs{
			"replicas is -1": {Replicas: -1}, "rate is -1": {Rate: -1}, "1 to 10000": {Years: 10_001}, "1 to 19": {Digits: 20},
			"to now": {Oldest: today.Add(time.Second)}, "from the year 1": {Oldest: today.AddDate(-3000, 0, 0)},
		} {
			wantError(w, errOf(firn.PlanLayout(n)), text)
		}
	})
}

func TestFactsMatchTheIDs(t *testing.T) {
	for _, spec := range append(firn.Presets(), "time=1,sequence=1,tick=24h,epoch=0001-01-01") {
		l := firn.MustParseLayout(spec)
		f := l.Facts()
		// A tick that starts at `at` is the first with an ID above limit.
		wantFirstAbove := func(at time.Time, limit firn.ID) {
			if at.Equal(l.End()) && l.Max() <= limit {
				return
			}
			if lo, hi, err := l.Bounds(at, at.Add(l.Tick())); err != nil || lo-1 > limit || hi-1 <= limit {
				t.Errorf("%s passes %d at %v, where IDs are %d up to %d (%v)", spec, limit, at, lo, hi, err)
			}
		}
		wantFirstAbove(f.JavaScriptUntil, 9007199254740991)
		wantFirstAbove(f.SpreadsheetsUntil, 999999999999999)
		wantEqual(t, spec+"'s digits", len(f.Digits), len(l.Max().String()))
		for n, at := range f.Digits {
			wantFirstAbove(at, firn.ID(testkit.Must(strconv.ParseInt("0"+strings.Repeat("9", n), 10, 64))))
		}
	}
	f := firn.MustParseLayout("snowflake").Facts()
	wantEqual(t, "snowflake", [3]float64{float64(f.Replicas), f.Rate, float64(f.MaxSlots)}, [3]float64{256, 4_096_000, 64})
	wantEqual(t, "sonyflake's slots", firn.MustParseLayout("sonyflake").Facts().MaxSlots, 1)
	wantEqual(t, "the zero layout's rate", firn.Layout{}.Facts().Rate, 0)
}

func TestManualListsThePresets(t *testing.T) {
	row := regexp.MustCompile("(?m)^\\| `(\\S+)` \\| (time \\d.*?) \\| (.*?) \\| (.*?) \\| (.*?) \\|")
	var names []string
	for _, cells := range row.FindAllStringSubmatch(string(testkit.Must(os.ReadFile("docs/layouts.md"))), -1) {
		l := firn.MustParseLayout(cells[1])
		spec := strings.NewReplacer(", ", ",", " ", "=").Replace(cells[2]) + ",tick=" + strings.ReplaceAll(cells[3], " ", "")
		shape, _, _ := strings.Cut(l.Spec(), ",epoch")
		wantEqual(t, cells[1], [3]string{spec, cells[4], cells[5]}, [3]string{shape, l.Epoch().Format(time.DateOnly), strconv.Itoa(l.End().Year())})
		names = append(names, cells[1])
	}
	wantEqual(t, "presets", strings.Join(names, " "), strings.Join(firn.LayoutNames(), " "))
}
