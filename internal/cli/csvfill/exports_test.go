package csvfill

import (
	"errors"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/firnid/firn/internal/testkit"
)

func TestDoubtsAndWhatSettlesThem(t *testing.T) {
	for _, c := range []struct {
		sample  string
		quoting Quoting
	}{
		{"«id\t»n\ta\tmade_at\n«2\t»1\t\"rush\t2019-01-02\n«3\t»2\t12\"\t2019-01-03\n", Backslash},
		{"«id\t»made_at\ta\n«2\t»2019-01-02\t\"rush\n«3\t»2019-01-03\t12\"\n", Backslash},
		{"«id\t»n\ta\tmade_at\n«2\t»1\t\"so\" he said\t2019-01-02\n", Backslash},
		{"«id\t»a\tb\tmade_at\tpaid_at\n«2\t»\"x\ty\"\t2019-01-02\t2019-01-09\n", Backslash},
		{"«id\t»n\tmade_at\ta\tpaid_at\n«2\t»1\t2019-01-02\tx\\\ny\t2019-01-09\n", Backslash},
		{"«id\t»a\tpaid_at\tmade_at\n«2\t»x\\\ty\t2019-01-09\t2019-01-02\n", Backslash},
		{"«id,»a,made_at\n«2,»\"x,2019-01-02\n«3,»y\",2019-01-03\n", Backslash},
		{"«id,»a,made_at\n«2,»\"x\\\", y\",\"2019-01-02\"\n", CSVBackslash},
		{"«id|»a|made_at\n«2|»\"C:\\|2019-01-02\n«3|»y\"|2019-01-03\n", None},
		{"«id\t»a\tmade_at\n«3\t»\"x\t2019-01-02\ny\"\t2019-01-03\n", CSV},
		{"«id,»a,made_at,paid_at\n«2,»x,2019-01-02,2019-01-09,more\n", CSV},
		{"«id|»n|made_at|a|paid_at\n«2|»1|2019-01-02|x\n«9|»y|2019-01-09\n", CSV},
	} {
		in, want := inAndOut(c.sample)
		if got, err := fill(in); err == nil || !strings.Contains(err.Error(), "two ways") || !strings.Contains(err.Error(), "--quoting "+Quotings()[c.quoting-1]) {
			t.Errorf("%q: got %q, %v", in, got, err)
		}
		if got, err := fillWith(in, Options{Column: "made_at", Quoting: c.quoting}); got != want || err != nil {
			t.Errorf("%q with its quoting: got %q, %v", in, got, err)
		}
	}
	for _, in := range []string{
		"n\ta\tmade_at\n1\t\"rush\tNULL\n2\t12\"\t2019-01-03\n",
		"n,made_at,a\n1,2019-01-02,x\r2,2019-01-03,y\n",
		"n,made_at,a\r1,2019-01-02,x\n2,2019-01-03,y\r",
		"a,paid_at,made_at,b\nx,y,2019-01-09,2019-01-02,\nx,2019-01-09,2019-01-02,\n",
	} {
		if got, err := fill(in); err == nil {
			t.Errorf("%q: got %q", in, got)
		}
	}
}

// Whatever the cells hold, a file gives each row its own time or is refused, and
// is read once its quoting is stated.
func TestNoExportIsMisread(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	pieces := []string{`"`, `"`, `"`, `\`, "\t", "\n", "\r", ",", "x", "x", " "}
	batch := strings.NewReplacer(`\`, `\\`, "\t", `\t`, "\n", `\n`).Replace
	outfile := strings.NewReplacer(`\`, `\\`, "\t", "\\\t", "\n", "\\\n").Replace
	enclosed := strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", "\\\n").Replace
	formats := []struct {
		separator string
		quoting   Quoting
		write     func(string) string
	}{
		{"\t", Backslash, batch},
		{"\t", Backslash, outfile},
		{",", CSVBackslash, func(s string) string { return `"` + enclosed(s) + `"` }},
		{"\t", CSV, func(s string) string { return `"` + strings.ReplaceAll(s, `"`, `""`) + `"` }},
	}
	for range 1500 {
		f, order := formats[random.IntN(len(formats))], random.Perm(4)
		opts, sample := options(), ""
		row := func(id string, cells ...string) {
			sample += "«" + id + f.separator + "»" + cells[order[0]] + f.separator + cells[order[1]] + f.separator + cells[order[2]] + f.separator + cells[order[3]] + "\n"
		}
		if opts.NoHeader = random.IntN(2) == 0; !opts.NoHeader {
			row("id", "made_at", "paid_at", "a", "b")
		}
		for place, column := range order {
			if column == 0 && opts.NoHeader {
				opts.Column = strconv.Itoa(place + 1)
			}
		}
		text := func() (s string) {
			for range random.IntN(4) {
				s += pieces[random.IntN(len(pieces))]
			}
			return f.write(s)
		}
		for day := 1; day <= 3; day++ {
			row(strconv.Itoa(day), "2019-1-"+strconv.Itoa(day), "2019-2-1", text(), text())
		}
		in, want := inAndOut(sample)
		if got, err := fillWith(in, opts); err == nil && got != want || err != nil && !strings.Contains(err.Error(), "--quoting") {
			t.Errorf("%q, %+v: got %q, %v", in, opts, got, err)
		}
		opts.Quoting = f.quoting
		if got, err := fillWith(in, opts); err != nil || got != want {
			t.Errorf("%q, %+v: got %q, %v", in, opts, got, err)
		}
	}
}

func TestColumnsByNumber(t *testing.T) {
	for sample, opts := range map[string]Options{
		"«2,»1,tea,2019-01-02\n\n«3,»3,rice,2019-01-03\n": {Column: "3", NoHeader: true},
		"«2\t»1\ta,b,c,d\t2019-01-02\n":                   {Column: "3", NoHeader: true},
		"\ufeffsep=;\n«2;»2019-01-02;x\n":                 {Column: "1", NoHeader: true},
		"Title\n«id,»n,at\n«2,»2,2019-01-02\n":            {Column: "2"},
		"«id,»0,1,2\n«2,»x,2019-01-02,y\n":                {Column: "1"},
	} {
		in, want := inAndOut(sample)
		if got, err := fillWith(in, opts); got != want || err != nil {
			t.Errorf("%q: got %q, %v", in, got, err)
		}
	}
	// None of these may take the first row for a header.
	for _, first := range []string{"2019-01-02", `\N`, "soon"} {
		for _, column := range []string{"made_at", "3", "2019-01-02", `\N`} {
			if got, err := fillWith("1,tea,"+first+"\n3,rice,2019-01-03\n", Options{Column: column}); err == nil || first[0] == '2' && !strings.Contains(err.Error(), "--no-header") {
				t.Errorf("%s, column %s: got %q, %v", first, column, got, err)
			}
		}
	}
}

func TestEncodings(t *testing.T) {
	// The second byte of 表 in Shift JIS is a backslash, and of 億 in GBK a |.
	in, want := inAndOut("«id|»名|日付\n«2|»表億表|2019年1月2日\n")
	for _, name := range []string{"gbk", "Shift_JIS", "iso-2022-jp", "utf-16le", "utf-8"} {
		e := testkit.Must(ParseEncoding(name))
		encode := func(s string) string { return testkit.Must(e.NewEncoder().String(s)) }
		if got, err := fillWith(encode(in), Options{Column: "日付", Encoding: e, Quoting: Backslash}); got != encode(want) || err != nil {
			t.Errorf("%s: got %q, %v", name, got, err)
		}
	}
	if _, err := fillWith("a,made_at\n\xff,2019-01-02\n", Options{Column: "made_at", Encoding: testkit.Must(ParseEncoding("gbk"))}); err == nil || !strings.Contains(err.Error(), "line 2: a character is damaged, or is not in") {
		t.Errorf("a byte that is not GBK gave %v", err)
	}
}

// decodeWith gives each ID two cells: a clock time, and the ID again.
func decodeWith(in string, opts Options) (string, error) {
	d := Decoding{Names: []string{"time", "n"}, Append: func(dst []byte, id string) ([]byte, error) {
		if id = strings.Trim(id, `="`); !isKey([]byte(id)) {
			return dst, errors.New("not an ID")
		}
		return append(dst, "8:00,"+id...), nil
	}}
	table, err := ScanIDs(strings.NewReader(in), opts, d)
	if err != nil {
		return "", err
	}
	var out strings.Builder
	err = table.WriteDecoded(&out, strings.NewReader(in), d)
	return out.String(), err
}

func TestDecodingKeepsEveryRow(t *testing.T) {
	for _, sample := range []string{
		"«time,n,»a,id\n«8:00,7,»x,7\n«,,»y,\n\n«,,»,\n«,,»z\n«8:00,8,»x,\"=\"\"8\"\"\",more\n",
		"«time,n,»id\n«8:00,7,»7\n«,,»\n«,,»\"\"\n«8:00,8,»8\n\x1a",
		"«time\tn\t»a\tid\n«\\N\t\\N\t»x\t\\N\n«NULL\tNULL\t»x\tNULL\n",
		"«id_time,id_n,»Time,id\n«8:00,7,»x,7\n",
		"sep=:\n«time:n:»a:id\n«\"8:00\":7:»x:7\n",
	} {
		in, want := inAndOut(sample)
		if got, err := decodeWith(in, Options{Column: "id"}); got != want || err != nil {
			t.Errorf("%q: got %q, %v", in, got, err)
		}
	}
	in, want := inAndOut("«,,»\n«8:00,7,»7\n")
	if got, err := decodeWith(in, Options{Column: "1", NoHeader: true}); got != want || err != nil {
		t.Errorf("got %q, %v", got, err)
	}
	if got, err := decodeWith("1,70\n2,80\n3,90\n", Options{Column: "2"}); err == nil || !strings.Contains(err.Error(), "--no-header") {
		t.Errorf("got %q, %v", got, err)
	}
}

func FuzzOptions(f *testing.F) {
	for _, sample := range samples() {
		in, _ := inAndOut(sample)
		f.Add(in, uint8(len(in)))
	}
	f.Fuzz(func(t *testing.T, in string, choice uint8) {
		opts := Options{Quoting: Quoting(choice % 5), NoHeader: choice&8 != 0, Column: []string{"1", "2", "3", "made_at"}[choice>>6]}
		for _, run := range []func(string, Options) (string, error){fillWith, decodeWith} {
			out, err := run(in, opts)
			if errors.Is(err, errChanged) || err == nil && strings.Count(out, "\n") != strings.Count(in, "\n") {
				t.Errorf("got %q, %v", out, err)
			}
		}
		_, _ = ScanTimes(strings.NewReader(in), opts, Times{IDColumn: "id", KeyColumn: "2"}, func(time.Time, int64) error { return nil })
	})
}
