package decode

import (
	"cmp"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/firnid/firn"
)

func TestPastedIDs(t *testing.T) {
	const id, other = "175928847299117063", "81384788765712384"
	for _, text := range []string{
		`="ID"`, `"=""ID"""`, ` ="'ID",`, "'ID", "\tID", "\"\tID\"", "`ID",
		"https://example.com/someone/status/ID", "example.com/orders/ID/", "<HTTP://example.com:8080/ID>", "https://example.com/ID).",
		"https://example.com/" + other + "/status/ID/photo/1?s=20&t=" + other,
		"https://discord.com/channels/" + other + "/" + other + "1/ID", "https://discord.com/channels/@me/" + other + "/ID",
		"https://discord.com/channels/" + other + "/ID",
		"https://example.com/posts/a_b-2024-activity-ID-SyL3?utm=1", "https://example.com/feed/urn%3Ali%3Aactivity%3AID",
		"https://example.com/view?page=2&id=ID", "https://example.com/#/orders/ID", "https://example.com/ID?again=ID",
	} {
		text = strings.ReplaceAll(text, "ID", id)
		if r, err := decoderOf("discord").Decode(text); err != nil || r.ID.String() != id {
			t.Errorf("%q gave %d, %v", text, r.ID, err)
		}
	}
	for _, text := range []string{"017f22e2-79b0-7cc3-98c4-123456789012", "01FWHE4YDGFK1SHH6W1G60EECF"} {
		if r := read(t, decoderOf("js53"), "https://example.com/a/"+text); r.Text != text {
			t.Errorf("a link to %s gave %v", text, r)
		}
	}
	for text, cause := range map[string]string{
		`="1.23E+18"`:                             "rounded",
		"1724551110456246272.0":                   "float",
		"=" + id + "+1":                           "'='",
		"https://example.com/" + other + "/" + id: "2 IDs",
		"https://example.com/" + other + "?commentUrn=%28" + id:       "2 IDs",
		"https://example.com/" + id + " https://example.com/" + other: "not a decimal ID",
		"https://example.com/a/status/17245511104562…":                "cut short",
		"example.com/a/status/172455...":                              "cut short",
		"https://example.com/2024/05/p" + id:                          "no number",
		"https://discord.com/channels/1/2/" + id:                      "use layout discord",
		"https://example.com/@someone/111411200000000077":             "2023-11-14, and layout snowflake another time: use layout mastodon",
		"https://example.com/p/someone/630000000000000077":            "use layout pixelfed",
	} {
		if _, err := decoderOf("snowflake").Decode(text); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("%q gave %v, want an error with %q", text, err, cause)
		}
	}
	read(t, decoderOf("snowflake"), "https://x.com/someone/status/1050118621198921728")
	read(t, decoderOf("snowflake"), "https://example.com/@someone/1050118621198921728") // too large for Mastodon
}

func TestHintPutsTheLikeliestFirst(t *testing.T) {
	now := time.Date(2027, 1, 1, 0, 0, 0, 0, time.UTC)
	for id, want := range map[firn.ID]string{
		7130316800000020481: "unix (2023-11-14)",
		111411200000000077:  "mastodon (2023-11-14)",
		175928847299117063:  "discord (2016-04-30)",
	} {
		if got := suggest(id, now); !strings.Contains(got, "first: "+want) {
			t.Errorf("%d: %s; want %s first", id, got, want)
		}
	}
}

func TestRounding(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	warns := func(n int, id func() int64) bool {
		var c Rounding
		for range n {
			c.Add(Reading{ID: firn.ID(id())})
		}
		return c.Warning() != ""
	}
	for _, c := range []struct {
		from, unit int64
		enough     int
	}{{1e15, 10, 4}, {1e16, 100, 2}, {1e17, 1000, 2}, {1e18, 10_000, 1}} {
		whole := func() int64 { return c.from + random.Int64N(c.from) }
		rounded := func() int64 { return whole() / c.unit * c.unit }
		for _, n := range []int{c.enough, 50, 10_000} {
			if warns(n, whole) || !warns(n, rounded) {
				t.Errorf("%d IDs from %d were misjudged", n, c.from)
			}
		}
	}
	if warns(0, nil) || warns(100, func() int64 { return random.Int64N(1e10) * 1e5 }) || warns(100, func() int64 { return 1e15 + 10 }) {
		t.Error("no IDs, short ones or one repeated gave a warning")
	}
}

// Of IDs from the last three years, with low workers and sequences, most get their own date first.
func TestHintIsMostlyRight(t *testing.T) {
	random, now := rand.New(rand.NewPCG(1, 1)), time.Date(2027, 1, 1, 0, 0, 0, 0, time.UTC)
	for _, name := range []string{"snowflake", "discord", "instagram", "mastodon", "unix"} {
		layout, right := firn.MustParseLayout(name), 0
		for range 200 {
			parts := firn.Parts{Time: now.Add(-time.Duration(random.Int64N(int64(3 * 365 * day))))}
			for _, f := range layout.Fields()[1:] {
				values := map[string]int64{"sequence": 4, "shard": 8192}[f.Name]
				if name == "mastodon" {
					values = f.Max() // a hash
				}
				parts.Fields = append(parts.Fields, firn.Part{Name: f.Name, Value: random.Int64N(cmp.Or(values, 8))})
			}
			id, err := layout.Make(parts)
			if err != nil {
				t.Fatal(err)
			}
			if first, _, _ := strings.Cut(suggest(id, now), ")"); strings.HasSuffix(first, parts.Time.Format(time.DateOnly)) {
				right++
			}
		}
		if t.Logf("%s: %d of 200", name, right); right < 120 {
			t.Errorf("too few of %s's IDs had their date first", name)
		}
	}
}
