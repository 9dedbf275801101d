package when_test

import (
	"errors"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/firnid/firn/internal/cli/when"
)

func parserIn(t testing.TB, name string) when.Parser {
	t.Helper()
	zone, err := when.LoadZone(name)
	if err != nil {
		t.Fatal(err)
	}
	return when.Parser{Zone: zone}
}

// spellings maps an instant to ways of writing it in Asia/Shanghai.
func spellings() map[string][]string {
	return map[string][]string{
		"2019-03-01T00:00:00Z": {
			"2019-03-01T00:00:00Z", "2019-03-01t00:00z", "2019-03-01 08:00:00+08", "2019-03-01 08:00:00 +0800", "2019-03-01 05:30+05:30",
			"2019-02-28 19:00:00-05:00", "2019-03-01 00:00:00 UTC", "2019-03-01 UTC", "2019-03-01 08:00 GMT+8", "2019/3/1 8:00",
			"2019年3月1日 8时", "2019年03月01日08时00分00秒", "2019 年 3 月 1 日 上午8:00", "2019年3月1号8点", "2019/3/1 上午 8:00:00", "2019. 3. 1. 오전 8:00",
			"２０１９／３／１　８：００", "\ufeff 2019-03-01\u00a0 08:00 \r\n", "20190301080000", "201903010800", "20190301T000000Z", "20190301 08:00",
			"1.3.2019 08.00.00", "March 1st, 2019 at 8 AM", "Mar. 1, 2019, 8:00\u202fa.m.", "01-MAR-2019 08:00", "01/Mar/2019:09:00:00 +0900",
			"Fri, 01 Mar 2019 00:00:00 GMT", "Fri Mar  1 08:00:00 CST 2019", "Fri Mar 01 00:00:00 +0000 2019", "Fri Mar  1 08:00:00 2019",
			"Fri Mar 01 2019 08:00:00 GMT+0800 (China Standard Time)", "2019-02-28 18:00:00 -0600 CST", "2019-03-01 08:00:00 +0800 +08",
			"2019-03-01T08:00+08:00[Asia/Shanghai]", "1551398400", "1551398400000", "1551398400.0",
			"Fri Mar 01 08:00:00 2019 CST", "Fri 01 Mar 04:00:00 2019 +04", "Fri Mar 01 00:00:00.000 2019 UTC", "Mar  1 2019  8:00AM", "2019-03-01-08.00.00.000000",
			"2019-02-28 19:00:00 America/New_York", "28-FEB-2019 07.00.00.000000 PM AMERICA/NEW_YORK", "2019-02-28 16:00 US/PACIFIC", "Mar 1, 19 8:00",
		},
		"2019-03-01T00:00:00.125Z": {"2019-03-01 08:00:00.125", "2019-03-01 08:00:00,1250000000001", "1551398400.125", "1551398400125", "20190301080000.125",
			"Mar  1 2019  8:00:00:125AM", "01 Mar 2019 08:00:00:125", "2019-03-01 08:00:00.1250000 +08:00", "20190301080000125", "1551398400125000", "1551398400125000000"},
		"2019-03-12T16:00:00Z": {
			"2019-03-13", "2019.03.13", "20190313", "2019年3月13日", "13/03/2019", "3/13/2019", "13-3-2019", "13.03.2019", "13 March 2019",
			"13th of March, 2019", "Wednesday, March 13, 2019", "2019-Mar-13", "13Mar2019", "3/13/2019 12:00:00 AM",
		},
		"2019-03-03T04:30:00Z": {"03/03/2019 12:30 PM", "2019年3月3日 下午12点30分", "2019/3/3 午後0:30"},
		"2019-03-03T12:30:00Z": {"2019-03-03 8:30pm", "2019年3月3日下午8:30", "2019-03-03 20:30 PM"},
	}
}

func TestSpellings(t *testing.T) {
	p := parserIn(t, "Asia/Shanghai")
	for want, texts := range spellings() {
		for _, text := range texts {
			if got, err := p.Parse(text); err != nil || got.Format(time.RFC3339Nano) != want {
				t.Errorf("%q: got %v, %v; want %s", text, got, err, want)
			} else if n := testing.AllocsPerRun(5, func() { _, _ = p.Parse(text) }); n > 0 {
				t.Errorf("%q: %v allocations", text, n)
			}
		}
	}
}

func TestRefusals(t *testing.T) {
	p := parserIn(t, "America/New_York")
	for want, texts := range map[string][]string{
		"is empty":              {"", " \u200b"},
		"day or the month":      {"03/04/2019", "3-4-2019 8:00", "04.13.2019"},
		"two-digit year":        {"13/03/19", "19-03-01", "1-Mar-19", "19年3月1日"},
		"did not use":           {"2019-03-01 08:00 CST", "2019-07-01 08:00 EST"},
		"-04:00 for the first":  {"2019-11-03 01:30"},
		"never occurred":        {"2019-03-10 02:30"},
		"digits were lost":      {"1.23457E+18", "1,5514E+12", "2e9"},
		"has no day":            {"2019-02-30", "29/02/2019", "2019-03-00"},
		"no month":              {"2019-13-01", "13/13/2019", "0000-00-00 00:00:00"},
		"time of day":           {"2019-03-01 24:00", "2016-12-31 23:59:60"},
		"in the morning":        {"2019-03-01 13:00 AM"},
		"is a Friday":           {"Mon, 01 Mar 2019"},
		"no zone has":           {"2019-03-01 08:00+80"},
		"count of days":         {"43525", "43525.33"},
		"a date and an hour":    {"2019030108"},
		"not Unix seconds":      {"0", "2019", "2019.03", "110123456789012345", "9999999999999999999", "0000000000"},
		"not start with a date": {"01032019"},
		"not a time in a known f": {"NULL", "2019-03", "2019-03-01-08", "2019-03-01 8", "2019-03/01", "8:00", "2019-03-01 8.50", "2019-03-01 8:00+08 PM", "2019-03-01 8:00\x00", "Mar 1 8:00",
			"2019-03-01-08:00", "2019-03-01 08:00:00:12", "2019-03-01 08:00 Asia/Nowhere", "Mar 1 8:00 19"},
	} {
		for _, text := range texts {
			if got, err := p.Parse(text); err == nil || !strings.Contains(err.Error(), want) || !strings.HasPrefix(err.Error(), strconv.Quote(text)) {
				t.Errorf("%q: got %v, %v; want an error with %q", text, got, err, want)
			}
		}
	}
}

func TestContext(t *testing.T) {
	for text, want := range map[string]error{"2019-03-01": when.ErrNoZone, "2019-03-01 8:00 CST": when.ErrNoZone, "03/04/2019 0:00Z": when.ErrNoOrder} {
		if _, err := (when.Parser{}).Parse(text); !errors.Is(err, want) {
			t.Errorf("%q: got %v, want %v", text, err, want)
		}
	}
	for _, c := range []struct {
		order when.Order
		text  string
		want  time.Month // 0 for an error
	}{
		{when.DayFirst, "03/04/2019", 4}, {when.MonthFirst, "03/04/2019", 3}, {when.MonthFirst, "03.04.2019", 3},
		{when.DayFirst, "2019/03/04", 3}, {when.DayFirst, "04/13/2019", 0}, {when.MonthFirst, "13/04/2019", 0},
	} {
		if got, err := (when.Parser{Zone: time.UTC, Order: c.order}).Parse(c.text); (err != nil) != (c.want == 0) || err == nil && got.Month() != c.want {
			t.Errorf("%+v: got %v, %v", c, got, err)
		}
	}
	if got, err := parserIn(t, "America/New_York").Parse("2019-11-03 01:30 EST"); err != nil || got.Hour() != 6 {
		t.Errorf("got %v, %v; want the second 01:30", got, err)
	}
}

func TestTwoDigitYears(t *testing.T) {
	for order, texts := range map[when.Order][]string{
		when.MonthFirst: {"10/16/17 22:59", "16-Oct-17 10:59 PM", "16-OCT-17 10.59.00.000000000 PM", "16OCT17:22:59:00"},
		when.DayFirst:   {"16/10/17 22:59", "16.10.17 22:59", "16 Oct 17 22:59"},
		when.YearFirst:  {"17/10/16 22:59", "17-Oct-16 22:59", "17年10月16日 22:59"},
	} {
		for _, text := range texts {
			if got, err := (when.Parser{Zone: time.UTC, Order: order}).Parse(text); err != nil || got.Format(time.DateTime) != "2017-10-16 22:59:00" {
				t.Errorf("%q: got %v, %v", text, got, err)
			}
			if _, err := (when.Parser{Zone: time.UTC}).Parse(text); !errors.Is(err, when.ErrShortYear) {
				t.Errorf("%q without an order: got %v", text, err)
			}
		}
	}
	for text, want := range map[string]int{"70-01-02": 1970, "99-01-02": 1999, "00-01-02": 2000, "69-01-02": 2069, "13/01/2019": 2019} {
		if got, err := (when.Parser{Zone: time.UTC, Order: when.YearFirst}).Parse(text); err != nil || got.Year() != want {
			t.Errorf("%q: got %v, %v", text, got, err)
		}
	}
}

func TestAbbreviationsWithOneMeaning(t *testing.T) {
	for text, want := range map[string]int{"Fri Mar 01 03:00:00 2019 EST": 8, "2019-07-01 10:00 CEST": 8, "2019-07-01 03:00 EST": -1, "2019-03-01 03:00 PST": -1} {
		if got, err := parserIn(t, "UTC").Parse(text); (err != nil) != (want < 0) || err == nil && got.Hour() != want {
			t.Errorf("%q: got %v, %v", text, got, err)
		}
	}
	// Old programs wrote EST for Sydney's time.
	if got, err := parserIn(t, "Australia/Sydney").Parse("2019-01-01 03:00 EST"); err == nil {
		t.Errorf("got %v", got)
	}
}

func TestLoadZone(t *testing.T) {
	for name, want := range map[string]int{"UTC": 0, "utc": 0, "Z": 0, "+08:00": 480, "+8": 480, "UTC+8": 480, "-0330": -210, "Asia/Kolkata": 330} {
		if _, got := time.Unix(1551398400, 0).In(parserIn(t, name).Zone).Zone(); got != want*60 {
			t.Errorf("%s: got %d s, want %d min", name, got, want)
		}
	}
	for _, name := range []string{"", "CST", "EST", "8", "+25:00", "Asia/Nowhere", "../UTC"} {
		if zone, err := when.LoadZone(name); err == nil {
			t.Errorf("%q: got %v, want an error", name, zone)
		}
	}
}

// What package time writes is read back, or else refused as occurring twice.
func TestRoundTrip(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, name := range []string{"America/New_York", "Australia/Lord_Howe", "Pacific/Apia", "Europe/Dublin", "Asia/Kathmandu"} {
		p := parserIn(t, name)
		for range 2000 {
			want := time.Unix(random.Int64N(2e9), 0).In(p.Zone)
			if start, _ := want.ZoneBounds(); start.Unix() > 0 && random.IntN(2) == 0 {
				want = start.Add(time.Duration(random.IntN(14400)-7200) * time.Second)
			}
			for _, layout := range []string{time.RFC3339, time.RFC1123Z, time.RubyDate, time.ANSIC, time.DateTime, "2.1.2006 3:04:05 PM", "2006年1月2日15时4分5秒"} {
				got, err := p.Parse(want.Format(layout))
				if err != nil && strings.Contains(err.Error(), "occurs twice") && occursTwice(want) {
					continue
				}
				if err != nil || !got.Equal(want) {
					t.Fatalf("%s in %s: got %v, %v", want.Format(layout), name, got, err)
				}
			}
		}
	}
}

func occursTwice(t time.Time) bool {
	for _, d := range []time.Duration{-time.Hour, -time.Hour / 2, time.Hour / 2, time.Hour} {
		if t.Add(d).Format(time.DateTime) == t.Format(time.DateTime) {
			return true
		}
	}
	return false
}

func FuzzParse(f *testing.F) {
	for _, texts := range spellings() {
		for _, text := range texts {
			f.Add(text)
		}
	}
	p := parserIn(f, "America/New_York")
	f.Fuzz(func(t *testing.T, text string) {
		got, err := p.Parse(text)
		if err != nil {
			return
		}
		for _, layout := range []string{time.RFC3339, time.DateTime, time.DateOnly} {
			if want, err := time.ParseInLocation(layout, text, p.Zone); err == nil && !got.Equal(want) {
				t.Errorf("got %v, and package time %v", got, want)
			}
		}
		// Context may settle a time or refuse it, but never moves one that needed none.
		if bare, err := (when.Parser{}).Parse(text); err == nil && !bare.Equal(got) {
			t.Errorf("got %v with a zone, and %v without", got, bare)
		}
	})
}

func BenchmarkParse(b *testing.B) {
	p := parserIn(b, "Asia/Shanghai")
	for _, text := range []string{"2019-03-01T00:00:00.125Z", "2019-03-01 08:00:00", "1551398400125"} {
		b.Run(text, func(b *testing.B) {
			for b.Loop() {
				_, _ = p.Parse(text)
			}
		})
	}
}

func TestDateAloneWhenClocksChangeAtMidnight(t *testing.T) {
	for name, want := range map[string]string{
		"America/Sao_Paulo": "2018-11-04T01:00:00-02:00",
		"America/Havana":    "2025-11-02T00:00:00-04:00",
	} {
		zone, err := when.LoadZone(name)
		if err != nil {
			t.Fatal(err)
		}
		if got, err := (when.Parser{Zone: zone}).Parse(want[:10]); err != nil || got.In(zone).Format(time.RFC3339) != want {
			t.Errorf("%s: got %v, %v, want %s", name, got, err, want)
		}
	}
}
