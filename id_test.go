package firn_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"log/slog"
	"math"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/firnid/firn"
	"github.com/firnid/firn/firntest"
	"github.com/firnid/firn/internal/testkit"
)

const unsafeInJS firn.ID = 9007199254740993

func TestJSONKeepsEveryDigit(t *testing.T) {
	var loose map[string]any
	testkit.Check(t, json.Unmarshal(testkit.Must(json.Marshal(map[string]firn.ID{"id": unsafeInJS})), &loose))
	var back struct{ ID firn.ID }
	testkit.Check(t, json.Unmarshal(testkit.Must(json.Marshal(loose)), &back))
	wantEqual(t, "ID", back.ID, unsafeInJS)

	wantEqual(t, "ID53", string(testkit.Must(json.Marshal(firn.ID53(firn.MaxID53)))), "9007199254740991")
	wantError(t, errOf(json.Marshal(firn.ID53(firn.MaxID53+1))), "2^53-1")
	wantError(t, errOf(json.Marshal(firn.ID(-1))), "negative")
	wantEqual(t, "map key", string(testkit.Must(json.Marshal(map[firn.ID53]int{5: 1}))), `{"5":1}`)
}

// encoding/json ignores the option "string" when a type writes its own JSON, but
// demands a string when it reads. So the option suits an ID, and not an ID53.
func TestJSONStringOption(t *testing.T) {
	var row struct {
		ID firn.ID `json:"id,string"`
	}
	testkit.Check(t, json.Unmarshal([]byte(`{"id":"9007199254740993"}`), &row))
	wantEqual(t, "written again", string(testkit.Must(json.Marshal(row))), `{"id":"9007199254740993"}`)
}

func TestReadingJSON(t *testing.T) {
	for text, want := range map[string]int64{`123`: 123, `"123"`: 123, `"\u003123"`: 123, `null`: 7} {
		wide, narrow := firn.ID(7), firn.ID53(7)
		testkit.Check(t, json.Unmarshal([]byte(text), &wide))
		testkit.Check(t, json.Unmarshal([]byte(text), &narrow))
		wantEqual(t, text, [2]int64{int64(wide), int64(narrow)}, [2]int64{want, want})
	}
	for text, cause := range map[string]string{
		`""`: "empty", `-1`: "negative", `9223372036854775808`: "largest", `"12x"`: "'x'", `1.5`: "'.'",
		`1.23457E+18`: "rounded", `"1,23457E+18"`: "rounded", `true`: "not a decimal ID", `[1]`: "not a decimal ID",
	} {
		id := firn.ID(7)
		wantError(t, json.Unmarshal([]byte(text), &id), cause)
		wantEqual(t, "ID after "+text, id, 7)
	}
	narrow := firn.ID53(7)
	wantError(t, json.Unmarshal([]byte(`"9007199254740992"`), &narrow), "2^53-1")
	wantEqual(t, "ID53 after an error", narrow, 7)
}

func TestSQL(t *testing.T) {
	for _, src := range []any{int64(42), uint64(42), "42", []byte("42"), 42.0} {
		var id firn.ID53
		testkit.Check(t, id.Scan(src))
		wantEqual(t, fmt.Sprintf("from %T", src), id, 42)
	}
	for cause, src := range map[string]any{
		"rounded": float64(1 << 53), "whole": 1.5, "negative": int64(-1), "NULL": nil, "bool": true,
		"largest": uint64(1 << 63), "NaN": math.NaN(),
	} {
		wantError(t, new(firn.ID).Scan(src), cause)
	}
	wantEqual(t, "Value", testkit.Must(unsafeInJS.Value()).(int64), int64(unsafeInJS))
	wantError(t, errOf(firn.ID53(unsafeInJS).Value()), "2^53-1")
}

func TestBinary(t *testing.T) {
	data := testkit.Must(unsafeInJS.MarshalBinary())
	wantEqual(t, "bytes", string(data), "\x00\x20\x00\x00\x00\x00\x00\x01")
	var id firn.ID
	testkit.Check(t, id.UnmarshalBinary(data))
	wantEqual(t, "ID", id, unsafeInJS)
	wantError(t, id.UnmarshalBinary(data[1:]), "8 bytes")
	wantError(t, id.UnmarshalBinary(bytes.Repeat([]byte{0xff}, 8)), "negative")
	wantError(t, new(firn.ID53).UnmarshalBinary(data), "2^53-1")
}

func TestPrinting(t *testing.T) {
	wantEqual(t, "fmt", fmt.Sprintf("%v %[1]d %[1]x %05[1]d %4[1]s %[1]q %[2]x", firn.ID(255), firn.ID53(255)), `255 255 ff 00255  255 "255" ff`)
	var log strings.Builder
	slog.New(slog.NewJSONHandler(&log, nil)).Info("", "a", unsafeInJS, "b", firn.ID53(5), "c", firn.ID53(unsafeInJS))
	if want := `"a":"9007199254740993","b":5,"c":"9007199254740993"`; !strings.Contains(log.String(), want) {
		t.Errorf("log = %s, want %s", &log, want)
	}
}

func TestJS53SurvivesNode(t *testing.T) {
	if _, err := exec.LookPath("node"); err != nil && os.Getenv("CI") == "" {
		t.Skip("needs node: apt-get install nodejs")
	}
	l := firn.MustParseLayout("js53")
	type message struct {
		Narrow []firn.ID53
		Wide   firn.ID
		Plain  int64
	}
	sent := message{Narrow: []firn.ID53{firn.ID53(l.Max()), firn.ID53(l.Max() - 1)}, Wide: math.MaxInt64, Plain: int64(unsafeInJS)}
	for _, id := range draw(t, firntest.NewGenerator(t, 1, l), 5000) {
		sent.Narrow = append(sent.Narrow, firn.ID53(id))
	}
	node := exec.CommandContext(t.Context(), "node", "-p", `JSON.stringify(JSON.parse(require("fs").readFileSync(0, "utf8")))`)
	node.Stdin = bytes.NewReader(testkit.Must(json.Marshal(sent)))
	var got message
	testkit.Check(t, json.Unmarshal(testkit.Must(node.Output()), &got))
	if !slices.Equal(got.Narrow, sent.Narrow) || got.Wide != sent.Wide {
		t.Error("IDs changed on their way through node")
	}
	wantEqual(t, "a plain int64, which node rounds", got.Plain, sent.Plain-1)
}
