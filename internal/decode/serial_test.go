package decode_test

import (
	"errors"
	"strings"
	"testing"
	"time"
	_ "time/tzdata"

	"github.com/firnid/firn"
	"github.com/firnid/firn/firntest"
	"github.com/firnid/firn/internal/decode"
	"github.com/firnid/firn/internal/testkit"
	"github.com/firnid/firn/pattern"
)

func serialDecoder(t *testing.T, name string, zone *time.Location) *decode.SerialDecoder {
	store, spec := firntest.NewStore(), firn.CounterSpec{Pattern: "SO{yyyy}{mm}{dd}-{member}-{n:4}", Zone: "Asia/Shanghai", Start: 11, Increment: 2, Max: 999}
	testkit.Check(t, firn.CreateCounter(t.Context(), store, "shop:*", spec))
	return testkit.Must(decode.NewSerial(testkit.Must(firn.Lookup(t.Context(), store, name)), zone))
}

func TestSerialsInEachOutput(t *testing.T) {
	d := serialDecoder(t, "shop:*", nil)
	s := testkit.Must(d.Decode(` "so20270102-eu-0013",`))
	for got, want := range map[string]string{
		string(d.AppendJSON(nil, s)):                                    `{"id":"SO20270102-eu-0013","time":"2027-01-02T00:00:00.000+08:00","period":"20270102","member":"eu","number":"13"}`,
		string(d.AppendLine(nil, s)):                                    "SO20270102-eu-0013\ttime=2027-01-02T00:00:00.000+08:00\tperiod=20270102\tmember=eu\tnumber=13",
		string(d.AppendCSVHeader(nil)):                                  "id,time,period,member,number",
		string(serialDecoder(t, "shop:eu", time.UTC).AppendCSV(nil, s)): "SO20270102-eu-0013,2027-01-01T16:00:00.000Z,20270102,eu,13",
	} {
		if got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestSerialsThatASpaceCannotIssue(t *testing.T) {
	d := serialDecoder(t, "shop:eu", nil)
	for text, want := range map[string]string{
		"SO20270102-us-0013": `its member is "us"`,
		"SO20270102-eu-0009": "from 11 to 999",
		"SO20270102-eu-1001": "from 11 to 999",
		"SO20270102-eu-0012": "in steps of 2",
		"SO20270230-eu-0013": "no such date",
	} {
		if _, err := d.Decode(text); !errors.Is(err, pattern.ErrMistyped) || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", text, err, want)
		}
	}
}
