package pattern_test

import (
	"errors"
	"math/rand/v2"
	"strings"
	"testing"
	"time"
	_ "time/tzdata"

	"github.com/firnid/firn/internal/testkit"
	"github.com/firnid/firn/pattern"
)

var evening = time.Date(2027, 1, 1, 16, 30, 0, 0, time.UTC)

// Users have printed these, so they must never change.
func TestFrozenTexts(t *testing.T) {
	for _, c := range []struct {
		pattern, zone string
		n             int64
		want          string
	}{
		{"SO{yyyy}{mm}{dd}-{n:6}", "Asia/Shanghai", 1, "SO20270102-000001"},
		{"SO{yyyy}{mm}{dd}-{n:6}", "UTC", 999999, "SO20270101-999999"},
		{"{N}/{DD}.{MM}.{YY}:{HH}", "Asia/Kolkata", 70, "70/01.01.27:22"},
		{"订单{n}", "", 1<<63 - 1, "订单9223372036854775807"},
		{"{n:3}{check}", "", 572, "5724"}, // the usual example of Damm's algorithm
		{"{n:8:base32}", "", 1<<40 - 2, "ZZZZZZZY"},
		{"{n:2:base32}{check}", "", 33, "116"},          // x^2 + x
		{"{member}-{n:4}{check}", "", 1, "acme-000185"}, // modulo 97, with a, c, m and e as 36, 38, 48 and 40
	} {
		got := testkit.Must(testkit.Must(pattern.New(c.pattern, c.zone)).Format(pattern.Parts{Time: evening, Member: "acme", N: c.n}))
		if got != c.want {
			t.Errorf("%s gives %s, want %s", c.pattern, got, c.want)
		}
	}
}

func TestRefusedPatterns(t *testing.T) {
	for _, c := range [][3]string{
		{"", "", "no number"},
		{"{yyyy}", "UTC", "no number"},
		{"{mm}{n:4}", "UTC", "would repeat, as the date has no {yyyy}"},
		{"{yy}{dd}{n:4}", "UTC", "no {mm}"},
		{"{yy}{mm}{hh}{n:4}", "UTC", "no {dd}"},
		{"{yy}{MM}{dd}{HH}{mm}{n}", "UTC", "it is the month"},
		{"{yy}{yyyy}{n}", "UTC", "repeats a field"},
		{"{member}{n}", "", "could repeat"},
		{"{member}{n:4:base32}{check}", "", "put a -"},
		{"{week}{n}", "", "no field {week}"},
		{"{n:0}", "", "no width"},
		{"{n:19}", "", "no width"},
		{"{n:13:base32}", "", "no width"},
		{"{n:4:hex}", "", "no width"},
		{"{n", "", "has no }"},
		{"n}{n}", "", "cannot stand"},
		{`"{n}`, "", "cannot stand"},
		{"a\n{n}", "", "cannot stand"},
		{"\xff{n}", "", "cannot stand"},
		{"={n}", "", "cannot stand"},
		{"-A{n}", "", "formula"},
		{"{yyyy}{n}", "", "needs a time zone"},
		{"{yyyy}{n}", "Local", "same on every host"},
		{"{yyyy}{n}", "Asia/Beijing", `no time zone "Asia/Beijing"`},
		{"{n}", "UTC", "takes no time zone"},
		{strings.Repeat("a", 98) + "{n}", "", "at most 100"},
	} {
		if _, err := pattern.New(c[0], c[1]); err == nil || !strings.Contains(err.Error(), c[2]) {
			t.Errorf("%q: error %v, want one with %q", c[0], err, c[2])
		}
	}
}

func TestPartsThatDoNotFit(t *testing.T) {
	p := testkit.Must(pattern.New("{member}-{yy}{n:2}", "UTC"))
	for _, parts := range []pattern.Parts{{evening, "a", 100}, {evening, "a", -1}, {evening, "", 1}, {evening, "a b", 1}, {evening.AddDate(100, 0, 0), "a", 1}, {time.Time{}, "a", 1}} {
		if text, err := p.Format(parts); err == nil {
			t.Errorf("%v gives %s", parts, text)
		}
	}
}

func TestEverySlipIsCaught(t *testing.T) {
	const keys = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz_.:-"
	random := rand.New(rand.NewPCG(1, 2))
	for _, c := range [][2]string{
		{"{n:8}{check}"}, {"{check}{n}"}, {"{n:6:base32}{check}"}, {"SO{yy}{check}{n:4:base32}{mm}", "UTC"}, {"A{yyyy}{mm}{dd}-{n:3}{check}", "Asia/Shanghai"},
		{"{member}{n:3}{check}"}, {"{check}{member}{yy}{n:3:base32}", "UTC"},
	} {
		p := testkit.Must(pattern.New(c[0], c[1]))
		for range 60 {
			parts := pattern.Parts{Time: evening.AddDate(0, 0, random.IntN(9999)), Member: keys[random.IntN(60):][:1+random.IntN(6)], N: random.Int64N(p.Max())}
			text := testkit.Must(p.Format(parts))
			right := testkit.Must(p.Parse(text))
			if right.N != parts.N || p.Period(right.Time) != p.Period(parts.Time) || p.HasMember() && right.Member != parts.Member {
				t.Fatalf("%s reads as %v, not %v", text, right, parts)
			}
			for i := range len(text) {
				slips := []string{text[:i] + text[min(i+1, len(text)-1):][:1] + text[i:][:min(1, len(text)-1-i)] + text[min(i+2, len(text)):]}
				for _, key := range keys {
					slips = append(slips, text[:i]+string(key)+text[i+1:])
				}
				for _, slip := range slips {
					if got, err := p.Parse(slip); !errors.Is(err, pattern.ErrMistyped) && got != right {
						t.Fatalf("%s: %s passes for %s", c[0], slip, text)
					}
				}
			}
		}
	}
}

func TestParseAsPeopleType(t *testing.T) {
	p := testkit.Must(pattern.New("GIFT-{n:4:base32}", ""))
	if parts := testkit.Must(p.Parse(" gift-oIlz\r\n")); parts.N != 1<<10+1<<5+31 {
		t.Errorf("read %d", parts.N)
	}
	dated := testkit.Must(pattern.New("{yyyy}{mm}{dd}{hh}-{n}", "Europe/Berlin"))
	for _, text := range []string{"2027023010-1", "2027032802-1", "2027010110-01", "2027010110-", "2027010110-9223372036854775808", "2027010124-1"} {
		if parts, err := dated.Parse(text); !errors.Is(err, pattern.ErrMistyped) {
			t.Errorf("%s reads as %v", text, parts)
		}
	}
}

// These zones skip or repeat midnight, half an hour, or a whole day.
func TestPeriodsThroughChangesOfTheClocks(t *testing.T) {
	for _, zone := range []string{"Europe/Berlin", "America/Sao_Paulo", "America/Havana", "Australia/Lord_Howe", "Pacific/Apia", "Asia/Kathmandu"} {
		for _, text := range []string{"{yyyy}{n}", "{yyyy}{mm}{n}", "{yyyy}{mm}{dd}{n}", "{yyyy}{mm}{dd}{hh}{n}"} {
			p, starts := testkit.Must(pattern.New(text, zone)), map[string]time.Time{}
			at, _ := p.Start(p.Period(time.Date(2011, 1, 5, 0, 0, 0, 0, time.UTC)))
			for at.Year() < 2013 {
				period := p.Period(at)
				from, until := p.Bounds(at.Add(time.Minute))
				if _, seen := starts[period]; !seen {
					starts[period] = at
				}
				start, _ := p.Start(period)
				if !from.Equal(at) || p.Period(until.Add(-1)) != period || !start.Equal(starts[period]) {
					t.Fatalf("%s in %s: at %v, period %s has bounds %v and %v, and starts at %v", text, zone, at, period, from, until, start)
				}
				at = until
			}
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add("SO{yyyy}{mm}{dd}-{n:6}", "SO20270102-000001")
	f.Add("{member}-{n:4:base32}{check}", "acme-0001o5")
	f.Add("{n}{check}", "5724")
	f.Fuzz(func(t *testing.T, spec, text string) {
		p, err := pattern.New(spec, "")
		if err != nil {
			if p, err = pattern.New(spec, "America/Havana"); err != nil {
				return
			}
		}
		if parts, err := p.Parse(text); err == nil {
			if again := testkit.Must(p.Parse(testkit.Must(p.Format(parts)))); again != parts {
				t.Errorf("%q reads as %v, and then as %v", text, parts, again)
			}
		}
	})
}
