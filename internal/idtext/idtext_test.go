package idtext

import (
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/firnid/firn"
	"github.com/firnid/firn/pattern"
)

func TestAppendAgreesWithFormattingEachID(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	var ids []firn.ID
	for _, first := range []firn.ID{0, 9_990, 99_999_990, 999_999_999_999_999_990, math.MaxInt64 - 11_000} {
		for i := range firn.ID(11_001) {
			ids = append(ids, first+i)
		}
	}
	for range 5000 { // wander up and down, at every length
		id := firn.ID(random.Int64() >> random.IntN(63))
		ids = append(ids, id, id/2, id/2+firn.ID(random.IntN(3000)), id/2)
	}
	for frame, spell := range map[Frame]func(string) string{
		Line:       func(s string) string { return s + "\n" },
		Comma:      func(s string) string { return s + "," },
		Quoted:     func(s string) string { return `"` + s + `",` },
		BulkString: func(s string) string { return fmt.Sprintf("$%d\r\n%s\r\n", len(s), s) },
	} {
		for _, form := range []firn.Form{firn.Decimal, firn.Base32, firn.Base62, firn.Hex} {
			var want strings.Builder
			want.WriteString("head")
			for _, id := range ids {
				want.WriteString(spell(form.Format(id)))
			}
			if got := Append([]byte("head"), ids, form, frame); string(got) != want.String() {
				t.Errorf("frame %d in %v differs from formatting each ID", frame, form)
			}
		}
	}
}

func TestAppendDoesNotAllocate(t *testing.T) {
	ids, buf := []firn.ID{1e18, 1e18 + 1, 7}, make([]byte, 0, 4*MaxSize)
	if n := testing.AllocsPerRun(10, func() { Append(buf, ids, firn.Decimal, BulkString) }); n != 0 {
		t.Errorf("%v allocations", n)
	}
}

func stencilOf(t *testing.T, text, member string) *pattern.Stencil {
	t.Helper()
	p, err := pattern.New(text, "")
	if err != nil {
		t.Fatal(err)
	}
	stencil, err := p.Stencil(time.Time{}, member)
	if err != nil {
		t.Fatal(err)
	}
	return stencil
}

func TestAppendTexts(t *testing.T) {
	stencil := stencilOf(t, "单/{n}", "")
	for frame, want := range map[Frame]string{
		Line:       "head单/9\n单/10\n",
		Comma:      "head单/9,单/10,",
		Quoted:     `head"单/9","单/10",`,
		BulkString: "head$5\r\n单/9\r\n$6\r\n单/10\r\n",
	} {
		if got := AppendTexts([]byte("head"), stencil, []firn.ID{9, 10}, frame); string(got) != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestTheLongestTextFitsWithoutAllocating(t *testing.T) {
	stencil := stencilOf(t, strings.Repeat("x", 86)+"{member}{n:18}", strings.Repeat("m", 126))
	numbers, buf := []firn.ID{1, 2}, make([]byte, 0, 2*MaxTextSize)
	if n := testing.AllocsPerRun(10, func() { AppendTexts(buf, stencil, numbers, BulkString) }); n != 0 {
		t.Errorf("%v allocations", n)
	}
}
