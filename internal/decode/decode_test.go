package decode

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
	"time"

	"golang.org/x/text/encoding/unicode"

	"github.com/firnid/firn"
)

func decoderOf(spec string) *Decoder { return New(firn.MustParseLayout(spec), firn.Decimal, time.UTC) }

func read(t *testing.T, d *Decoder, text string) Reading {
	t.Helper()
	r, err := d.Decode(text)
	if err != nil {
		t.Fatal(err)
	}
	return r
}

func TestPublishedIDs(t *testing.T) {
	for _, c := range []struct{ layout, id, rest string }{
		{"discord", "175928847299117063", `"2016-04-30T11:18:25.796Z","fields":{"worker":1,"process":0,"sequence":7}`},
		{"twitter", "1050118621198921728", `"2018-10-10T20:19:24.211Z","fields":{"datacenter":10,"worker":27,"sequence":0}`},
		{"katsubushi", "354101311794212865", `"2017-09-04T03:12:11.615Z","fields":{"worker":999,"sequence":1}`},
		{"baidu,time=29,worker=21,epoch=1474300800000", "180363646902239241", `"2017-01-19T04:15:46.000Z","fields":{"worker":4,"sequence":9}`},
		{"sonyflake", "133591991580950539", `"2017-03-10T14:37:12.030Z","fields":{"sequence":5,"worker":11}`},
		{"js53", "017f22e2-79b0-7cc3-98c4-dc0c0c07398f", `"2022-02-22T19:22:22.000Z","fields":{}`}, // RFC 9562
		{"js53", "01FWHE4YDGFK1SHH6W1G60EECF", `"2022-02-22T19:22:22.000Z","fields":{}`},           // the same bits
	} {
		d, want := decoderOf(c.layout), `{"id":"`+c.id+`","time":`+c.rest+"}"
		for _, text := range []string{c.id, strings.ToUpper(c.id), " “" + strings.ToLower(c.id) + "”,\r\n"} {
			if got := d.AppendJSON(nil, read(t, d, text)); string(got) != want {
				t.Errorf("%q gave %s, want %s", text, got, want)
			}
		}
	}
}

func TestDamagedIDs(t *testing.T) {
	for text, cause := range map[string]string{
		"":                                     "empty",
		"1.23457E+18":                          "rounded",
		"-5":                                   "negative",
		"1,234":                                "','",
		",5":                                   "','",
		"12 34":                                "' '",
		"123.0":                                "'.'",
		"01234567890123456789012345":           "above the largest",
		"01234567890171238123456789012345":     "above the largest",
		"04W86BB0G4007":                        "if it is base32",
		"175928847299117063":                   "discord (2016-04-30)",
		"919108f7-52d1-4320-9bac-f847db4148a8": "version 4",
		"017f22e2-79b0-7cc3-08c4-dc0c0c07398f": "not a standard UUID",
		"81FWHE4YDGFK1SHH6W1G60EECF":           "not a decimal ID",
	} {
		if _, err := decoderOf("js53").Decode(text); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("%q gave %v, want an error with %q", text, err, cause)
		}
	}
}

func TestDoubts(t *testing.T) {
	now := time.Date(2026, 6, 1, 0, 0, 0, 0, time.UTC)
	made := func(spec string, at time.Time) string {
		id, err := firn.MustParseLayout(spec).Make(firn.Parts{Time: at})
		if err != nil {
			t.Fatal(err)
		}
		return id.String()
	}
	for _, c := range []struct{ layout, id, doubt string }{
		{"snowflake", made("snowflake", now.Add(23*time.Hour)), ""},
		{"snowflake", made("snowflake", now.Add(25*time.Hour)), "in the future"},
		{"tsid", made("snowflake", now), "snowflake (2026-06-01), twitter (2026-06-01)"},
		{"snowflake", made("js53", now), "js53 (2026-06-01)"},
		{"idcreator", made("js53", now), "so soon after its epoch"},
		{"js53", "12345", "no named layout gives"},
		{"js53,epoch=2026-06-01", "12345", ""},
		{"js53", "7ZZZZZZZZZZZZZZZZZZZZZZZZZ", "10889-08-02, which is in the future"},
	} {
		d := decoderOf(c.layout)
		r := read(t, d, c.id)
		if d.Plausible(r, now) != (c.doubt == "") || !strings.Contains(d.Doubt(r, now), c.doubt) {
			t.Errorf("%s under %s: plausible %t, doubt %q; want %q", c.id, c.layout, d.Plausible(r, now), d.Doubt(r, now), c.doubt)
		}
	}
}

func TestTimesAgreeWithTheTimePackage(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for _, offset := range []int{0, 8 * 3600, -3*3600 - 1800, -2670} {
		zone := time.FixedZone("", offset)
		d := New(firn.MustParseLayout("js53"), firn.Decimal, zone)
		if offset%60 != 0 {
			zone = time.UTC
		}
		for range 1000 {
			at := time.UnixMilli(random.Int64N(1 << 49))
			if got, want := d.appendTime([]byte("x"), at), at.In(zone).Format("x2006-01-02T15:04:05.000Z07:00"); string(got) != want {
				t.Fatalf("got %s, want %s", got, want)
			}
		}
	}
}

func TestAges(t *testing.T) {
	now := time.Date(2026, 6, 1, 0, 0, 0, 0, time.UTC)
	for want, at := range map[string]time.Time{
		"just now":       now.Add(time.Second),
		"90 seconds ago": now.Add(-90 * time.Second),
		"in 3 hours":     now.Add(3 * time.Hour),
		"365 days ago":   now.AddDate(-1, 0, 0),
		"in 4000 years":  now.AddDate(4000, 1, 0),
	} {
		if got := appendAge(nil, at, now); string(got) != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestCard(t *testing.T) {
	d := decoderOf("discord")
	r := read(t, d, "175928847299117063")
	const want = `id        175928847299117063
layout    discord
time      2016-04-30T11:18:25.796Z
age       5 minutes ago
worker    1
process   0
sequence  7

00000100111000100000110010110101100000100 00001  00000   000000000111
└─────────────────time──────────────────┘ worker process └─sequence─┘
`
	if got := d.AppendCard(nil, r, r.Time.Add(5*time.Minute)); string(got) != want {
		t.Errorf("got\n%s", got)
	}
}

func collect(r io.Reader) (lines []string, err error) {
	err = Lines(r, func(line int, text string) error {
		lines = append(lines, fmt.Sprintf("%d:%s", line, text))
		return nil
	})
	return lines, err
}

func TestLinesAsPeopleHaveThem(t *testing.T) {
	utf16 := func(order unicode.Endianness) string {
		text, _ := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String("12\r\n\r\n“34”\r\n")
		return text
	}
	for _, input := range []string{
		"12\n\n34", "12\r\n\r\n34\r\n", "12\r\r34\r", "\ufeff12\n \t\n\ufeff34\n\n", "\"12\",\n,\n '34' ;\n",
		"\u00a012\u200b\n\u3000\n‘34’，", "`12`\n\"\"\n\u202a34\u202c", utf16(unicode.LittleEndian), utf16(unicode.BigEndian),
	} {
		for _, r := range []io.Reader{strings.NewReader(input), iotest.OneByteReader(strings.NewReader(input))} {
			if got, err := collect(r); err != nil || !slices.Equal(got, []string{"1:12", "3:34"}) {
				t.Errorf("%q gave %q, %v", input, got, err)
			}
		}
	}
}

func TestLineLimit(t *testing.T) {
	full := strings.Repeat(" ", MaxLine-1) + "7"
	endless := rand.NewChaCha8([32]byte{})
	got, err := collect(io.MultiReader(strings.NewReader(full+"\r\n"+full+"0"), endless))
	if !slices.Equal(got, []string{"1:7"}) || err == nil || !strings.Contains(err.Error(), "line 2 is over the limit") {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestFailedReadGivesNoPartOfAnID(t *testing.T) {
	for _, mark := range []string{"", "\ufeff"} {
		broken := errors.New("broken")
		got, err := collect(io.MultiReader(strings.NewReader(mark+"12\n34"), iotest.ErrReader(broken)))
		if !slices.Equal(got, []string{"1:12"}) || !errors.Is(err, broken) {
			t.Errorf("got %q, %v", got, err)
		}
	}
}

func FuzzLines(f *testing.F) {
	f.Add("\ufeff“1”,\r\n\r2\n")
	f.Add("\xff\xfe1\x00\n\x00")
	f.Fuzz(func(t *testing.T, input string) {
		whole, err := collect(strings.NewReader(input))
		dripped, dripErr := collect(iotest.OneByteReader(strings.NewReader(input)))
		if !slices.Equal(whole, dripped) || (err == nil) != (dripErr == nil) {
			t.Errorf("at once %q, %v; byte by byte %q, %v", whole, err, dripped, dripErr)
		}
	})
}

func FuzzDecode(f *testing.F) {
	for _, seed := range []string{"'175928847299117063',", `="12"`, "https://discord.com/channels/81384788765712384/81384788765712385/175928847299117063?a=b", "{017F22E2-79B0-7CC3-98C4-DC0C0C07398F}", "01FWHE4YDGFK1SHH6W1G60EECF"} {
		f.Add(seed)
	}
	d := decoderOf("discord")
	f.Fuzz(func(t *testing.T, text string) {
		r, err := d.Decode(text)
		if err != nil {
			return
		}
		var object struct{ ID string }
		if err := json.Unmarshal(d.AppendJSON(nil, r), &object); err != nil {
			t.Fatal(err)
		}
		if again := read(t, d, object.ID); again != r {
			t.Errorf("%q gave %v, whose ID gave %v", text, r, again)
		}
		digits := strings.Map(func(c rune) rune {
			if c < 128 && isPlain(byte(c)) {
				return c
			}
			return -1
		}, text)
		if _, isLink := parseLink(clean(text)); !isLink && r.Kind == Integer && strings.TrimLeft(digits, "0") != strings.TrimLeft(object.ID, "0") {
			t.Errorf("%q was read as %s", text, object.ID)
		}
	})
}
