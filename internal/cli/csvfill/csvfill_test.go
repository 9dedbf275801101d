package csvfill

import (
	"bytes"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"

	"github.com/firnid/firn"
	"github.com/firnid/firn/internal/cli/when"
	"github.com/firnid/firn/internal/testkit"
)

func options() Options { return Options{Column: "made_at"} }

func inUTC() Times { return Times{IDColumn: "id", Parser: when.Parser{Zone: time.UTC}} }

// fill gives each row its day of the year as an ID.
func fill(in string) (string, error) { return fillWith(in, options()) }

func fillWith(in string, opts Options) (string, error) {
	var ids []firn.ID
	table, err := ScanTimes(strings.NewReader(in), opts, inUTC(), func(at time.Time, _ int64) error {
		ids = append(ids, firn.ID(at.YearDay()))
		return nil
	})
	if err != nil {
		return "", err
	}
	var out strings.Builder
	err = table.WriteIDs(&out, strings.NewReader(in), ids)
	return out.String(), err
}

// samples are outputs, with « and » around what is not in the input.
func samples() map[string]string {
	return map[string]string{
		"plain":               "«id,»a,made_at\n«2,»x,2019-01-02\n«1,»y,2019-01-01\n",
		"no last line end":    "«id,»a,made_at\r\n«2,»x,2019-01-02",
		"mixed line ends":     "«id,»a,made_at\r\r\n«2,»x,2019-01-02\n«3,»x,\"2019-01-03\"\r\n",
		"CR":                  "«id,»made_at,a\r«2,»2019-01-02,\"x\ny\"\r«3,»2019-01-03,z\r",
		"mark":                "\ufeff«id,»\"made_at\",a\n«2,»2019-01-02,x\n",
		"cells":               "«id,»a,b,c,made_at\n«2,»\"x,\r\n\"\"y\"\"\", 007 ,=1+1,2019-01-02\n«3,»5\" nail,\xd6\xd0\x00,\"\",2019-01-03\n",
		"semicolons":          "«id;»a,b,c,d;made_at\n«2;»1,5;02.01.2019\n",
		"tabs":                "«id\t»a\tmade_at\tb\n«2\t»\t2019/1/2 8:00\t\n",
		"spaced":              "«id,»a, b, made_at\n«2,»x, \"y, z\", 2019年1月2日\n",
		"sep line":            "sep=^\r\n«id^»a^made_at\r\n«2^»x^2019-01-02\r\n",
		"empty rows":          "\n«id,»a,made_at\n\n«,»,\n«2,»x,2019-01-02\n  \r\n«,»\"\",\"\"\n\x1a",
		"title":               "\"Orders\" of 2019, all, sorted\n«;»Page 1;\n\n«id;»a;made_at\n«2;»x;2019-01-02\n",
		"title like name":     "Made at\n«,»Made at,2020-01-01\n«id,»a,made_at\n«2,»x,2019-01-02\n",
		"name":                "«id,»a, Made At\u00a0\n«2,»made at,2019-01-02\n",
		"exact name":          "«id,»MADE_AT,made_at\n«2,»2019-01-01,2019-01-02\n",
		"one column":          "«id,»made_at\n«2,»2019-01-02\n\n",
		"ragged":              "«id,»a,made_at,b,c\n«2,»x,2019-01-02\n«3,»x,2019-01-03,y,z,more,2019-01-01x\n«4,»x,2019-01-04,y\n",
		"ragged, quoted":      "«id,»a,made_at,b\n«2,»x,\"2019-01-02\",2019-01-09,more\n«3,»x,\"2019-01-03\"\n",
		"trailing comma":      "«id,»a,made_at,paid_at\n«2,»x,2019-01-02,2019-01-09,\n«3,»x,2019-01-03,2019-01-09,\n",
		"paths":               "«id,»a,made_at,b\n«2,»C:\\,2019-01-02,D:\\\n«3,»\"C:\\\",2019-01-03,\"D:\\\"\n«4,»x,2019-01-04,E:\\\n\n",
		"lines in a TSV cell": "«id\t»made_at\ta\n«2\t»2019-01-02\t\"x\ny\"\n",
		"header only":         "«id,»a,made_at\n",
	}
}

func inAndOut(sample string) (in, out string) {
	for part := range strings.SplitSeq(sample, "»") {
		kept, added, _ := strings.Cut(part, "«")
		in, out = in+kept, out+kept+added
	}
	return in, out
}

func TestOnlyIDsAreAdded(t *testing.T) {
	for name, sample := range samples() {
		in, want := inAndOut(sample)
		if got, err := fill(in); got != want || err != nil {
			t.Errorf("%s: got %q, %v; want %q", name, got, err, want)
		}
	}
}

func TestUTF16(t *testing.T) {
	in, want := inAndOut("«id\t»名\tmade_at\r\n" + strings.Repeat("«2\t»😀\t2019年1月2日\r\n", 3))
	for _, order := range []unicode.Endianness{unicode.LittleEndian, unicode.BigEndian} {
		encode := func(s string) string {
			s, _ = unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(s)
			return s
		}
		if got, err := fill(encode(in)); got != encode(want) || err != nil {
			t.Errorf("got %q, %v", got, err)
		}
		if _, err := fill(encode(in) + "\xd8\xd8"); err == nil || !strings.Contains(err.Error(), "line 5: a character is damaged") {
			t.Errorf("half a surrogate pair gave %v", err)
		}
	}
}

func TestRefusals(t *testing.T) {
	for in, want := range map[string]string{
		"":                                   "no header",
		"PK\x03\x04":                         "not text",
		"Title\na;b\n1;2\n":                  `line 2: no column is named "made_at"; the columns are "a", "b"`,
		"at,kind\n2019-01-01,made_at\n":      `line 1: no column is named "made_at"`,
		"ID,made_at\n":                       `line 1: there is already a column "ID"`,
		"made_at,a,made_at\n":                "columns 1 and 3 are both",
		"Made At,MADE_AT\n":                  "columns 1 and 2 are both",
		"a,made_at\n\"x\ny\",2019-01-01\nz,": `line 4: column "made_at" is empty`,
		"a,made_at\nx\nx,y,2019-01-01\n":     "\nline 3: \"y\" is not a time in a known form: write it like 2019-03-01 08:00:00; the header has 2 cells, and this row 3",
		"a,made_at\n\"x,2019-01-01\n":        "line 2: a quote opens a cell and never closes",
		"a,made_at\nx,2019\xc4\xea\n":        "line 2: the time \"2019\\xc4\\xea\" is not UTF-8",
		// Read leniently, these two rows would be one.
		"a,made_at\n\"x,2019-01-01\n\"y\",2019-01-02\n": "line 2: a quoted cell goes on",
		"a,made_at\nx,03.04.2019\nx,04.13.2019\n":       `line 3: "04.13.2019" has its month first`,
		"a,made_at\nx,13/04/2019\nx,03/04/2019\n":       `line 3: "03/04/2019" does not show`,
	} {
		if got, err := fill(in); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %q, %v; want %q", in, got, err, want)
		}
	}
}

type endless byte

func (e endless) Read(p []byte) (int, error) {
	return copy(p, bytes.Repeat([]byte{byte(e)}, len(p))), nil
}

func TestLimits(t *testing.T) {
	for start, want := range map[string]string{"": "line 1: the row is longer", "a,made_at\nx,2019-01-01\n\"": "line 3: the row is longer"} {
		_, err := ScanTimes(io.MultiReader(strings.NewReader(start), endless('x')), options(), inUTC(), func(time.Time, int64) error { return nil })
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	const end = ",2019-01-01\n"
	for size, fits := range map[int]bool{maxRecord: true, maxRecord + 1: false} {
		if _, err := fill("a,made_at\n" + strings.Repeat("x", size-len(end)) + end); (err == nil) != fits {
			t.Errorf("a row of %d bytes gave %v", size, err)
		}
	}
	_, err := fill("a,made_at\n" + strings.Repeat("x,soon\n", 100))
	if bad, _ := errors.AsType[BadRows](err); len(bad) != MaxBadRows {
		t.Errorf("got %d bad rows, want %d", len(bad), MaxBadRows)
	}
}

// The file is several buffers long, so that rows lie across their edges.
func TestAgreesWithEncodingCSV(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	pieces := []string{`"`, `""`, ",", ";", "\n", " ", "x", "é", "made_at"}
	rows, want := [][]string{{"a", "made_at", "b"}}, [][]string{{"id", "a", "made_at", "b"}}
	for range 60_000 {
		day := 1 + random.IntN(28)
		row := []string{"", fmt.Sprint("2019-1-", day), ""}
		for range random.IntN(40) {
			row[2*random.IntN(2)] += pieces[random.IntN(len(pieces))]
		}
		rows, want = append(rows, row), append(want, append([]string{fmt.Sprint(day)}, row...))
	}
	var in strings.Builder
	testkit.Check(t, csv.NewWriter(&in).WriteAll(rows))
	out, err := fill(in.String())
	testkit.Check(t, err)
	got, err := csv.NewReader(strings.NewReader(out)).ReadAll()
	if err != nil || !slices.EqualFunc(got, want, slices.Equal) {
		t.Errorf("got %d rows and %v, unlike the %d wanted", len(got), err, len(want))
	}
}

func TestSourceNeverGivesChangedBytes(t *testing.T) {
	content := bytes.Repeat([]byte("a"), 2*blockSize)
	for name, change := range map[string]func(*os.File) error{
		"edited":    func(f *os.File) error { _, err := f.WriteAt([]byte("b"), blockSize+5); return err },
		"appended":  func(f *os.File) error { _, err := f.WriteAt([]byte("b"), 2*blockSize); return err },
		"truncated": func(f *os.File) error { return f.Truncate(blockSize) },
	} {
		for _, early := range []bool{true, false} {
			path := filepath.Join(t.TempDir(), "in")
			testkit.Check(t, os.WriteFile(path, content, 0o600))
			file, err := os.OpenFile(path, os.O_RDWR, 0)
			testkit.Check(t, err)
			defer file.Close()
			source, err := NewSource(file, file)
			testkit.Check(t, err)
			_, err = io.ReadAll(source)
			testkit.Check(t, err)
			if early {
				testkit.Check(t, change(file))
			}
			var got []byte
			if err = source.Rewind(); err == nil {
				testkit.Check(t, change(file))
				got, err = io.ReadAll(source)
			}
			if !errors.Is(err, errChanged) || !bytes.HasPrefix(content, got) {
				t.Errorf("%s, early %t: got %d bytes and %v", name, early, len(got), err)
			}
		}
	}
}

func FuzzFill(f *testing.F) {
	for _, sample := range samples() {
		in, _ := inAndOut(sample)
		f.Add(in)
	}
	f.Fuzz(func(t *testing.T, in string) {
		out, err := fill(in)
		if err != nil {
			return
		}
		rest := out
		for _, c := range []byte(in) {
			at := strings.IndexByte(rest, c)
			if at < 0 {
				t.Fatalf("a byte was lost: %q", out)
			}
			rest = rest[at+1:]
		}
		before, err := csv.NewReader(strings.NewReader(in)).ReadAll()
		if err != nil || !strings.HasPrefix(out, "id,") || strings.Contains(in, `"`) && strings.Contains(in, ", ") || strings.Count(in, "\r") != strings.Count(in, "\r\n") || len(before[0]) < 2 {
			return // encoding/csv reads it in another way
		}
		after, err := csv.NewReader(strings.NewReader(out)).ReadAll()
		if err != nil || !slices.EqualFunc(before, after, func(b, a []string) bool { return slices.Equal(b, a[1:]) }) {
			t.Errorf("cells changed: %q, %v", out, err)
		}
	})
}
