package firn_test

import (
	"cmp"
	"fmt"
	"math"
	"math/big"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"

	"github.com/firnid/firn"
	"github.com/firnid/firn/internal/testkit"
)

var forms = []firn.Form{firn.Decimal, firn.Base32, firn.Base62, firn.Hex}

// spell writes id the slow, plain way.
func spell(form firn.Form, id firn.ID) string {
	alphabet, width := "0123456789", 1
	switch form {
	case firn.Base32:
		alphabet, width = "0123456789ABCDEFGHJKMNPQRSTVWXYZ", 13
	case firn.Base62:
		alphabet, width = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz", 11
	case firn.Hex:
		alphabet, width = "0123456789abcdef", 16
	}
	text, base := "", firn.ID(len(alphabet))
	for ; id > 0 || len(text) < width; id /= base {
		text = alphabet[id%base:][:1] + text
	}
	return text
}

func TestFrozenForms(t *testing.T) {
	for id, want := range map[firn.ID]string{
		0:                  "0 0000000000000 00000000000 0000000000000000",
		175928847299117063: "175928847299117063 04W86BB0G4007 0Czks0tP37X 0271065ac1020007",
		math.MaxInt64:      "9223372036854775807 7ZZZZZZZZZZZZ AzL8n0Y58m7 7fffffffffffffff",
	} {
		var got []string
		for _, form := range forms {
			got = append(got, form.Format(id))
		}
		wantEqual(t, "forms", strings.Join(got, " "), want)
	}
}

func TestFormsRoundTripAndSort(t *testing.T) {
	random := rand.New(rand.NewPCG(2, 2))
	var ids []firn.ID
	for power := firn.ID(1); power < 1e18+1 && power > 0; power *= 10 {
		ids = append(ids, power-1, power, power+1)
	}
	for range 20_000 {
		ids = append(ids, firn.ID(random.Int64()>>random.IntN(63)))
	}
	for _, form := range forms {
		wantEqual(t, "form by name", testkit.Must(firn.ParseForm(strings.ToUpper(form.String()))), form)
		for i, id := range ids {
			text := form.Format(id)
			if text != spell(form, id) || testkit.Must(form.Parse(text)) != id {
				t.Fatalf("%v of %d is %s, want %s", form, id, text, spell(form, id))
			}
			if other := ids[max(i-1, 0)]; form != firn.Decimal && cmp.Compare(text, form.Format(other)) != cmp.Compare(id, other) {
				t.Fatalf("%v sorts %d and %d wrongly", form, id, other)
			}
		}
	}
}

func TestParsingForms(t *testing.T) {
	wantEqual(t, "Crockford's leniency", testkit.Must(firn.Base32.Parse("oooo-OOOO-0iIlL")), testkit.Must(firn.Base32.Parse("0000000001111")))
	wantEqual(t, "upper-case hex", testkit.Must(firn.Hex.Parse("00000000000000FF")), 255)
	for _, c := range []struct {
		form        firn.Form
		text, cause string
	}{
		{firn.Decimal, "18446744073709551617", "largest"},
		{firn.Decimal, "92233720368547758070", "largest"},
		{firn.Decimal, "+1", "'+'"},
		{firn.Decimal, " 1", "' '"},
		{firn.Decimal, "１", "'１'"},
		{firn.Base32, "8000000000000", "largest"},
		{firn.Base32, "G000000000001", "largest"},
		{firn.Base32, "000000000000U", "'U'"},
		{firn.Base32, "175928847299117063", "18 characters"},
		{firn.Base62, "AzL8n0Y58m8", "largest"},
		{firn.Base62, "zzzzzzzzzzz", "largest"},
		{firn.Hex, "8000000000000000", "largest"},
		{firn.Hex, "ff", "not 16"},
		{firn.Hex, "000000000000000g", "'g'"},
	} {
		wantError(t, errOf(c.form.Parse(c.text)), c.cause)
	}
	for _, form := range forms {
		wantError(t, errOf(form.Parse(form.Format(-1))), form.String())
	}
}

// Parse takes several digits at once, so try every byte in every place.
func TestParsingSeesEveryByte(t *testing.T) {
	for _, form := range forms {
		digits := map[firn.Form]string{
			firn.Decimal: "0123456789",
			firn.Base32:  "0123456789ABCDEFGHIJKLMNOPQRSTVWXYZabcdefghijklmnopqrstvwxyz",
			firn.Base62:  "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz",
			firn.Hex:     "0123456789abcdefABCDEF",
		}[form]
		model := form.Format(1234567890123456789)
		for at := range len(model) {
			for c := range 256 {
				text := model[:at] + string([]byte{byte(c)}) + model[at+1:]
				id, err := form.Parse(text)
				isDigit := strings.IndexByte(digits, byte(c)) >= 0
				if err == nil && (!isDigit || spell(form, id) != canonical(form, text)) || err != nil && isDigit && at > 0 {
					t.Fatalf("%v read %q as %d, %v", form, text, id, err)
				}
			}
		}
	}
}

// canonical spells text as form would write it.
func canonical(form firn.Form, text string) string {
	switch form {
	case firn.Decimal:
		return cmp.Or(strings.TrimLeft(text, "0"), "0")
	case firn.Base32:
		return strings.NewReplacer("-", "", "O", "0", "I", "1", "L", "1").Replace(strings.ToUpper(text))
	case firn.Hex:
		return strings.ToLower(text)
	}
	return text
}

func TestTextAllocatesNothing(t *testing.T) {
	buf := make([]byte, 0, 21)
	allocations := testing.AllocsPerRun(10, func() {
		for _, form := range forms {
			testkit.Must(form.Parse(string(form.Append(buf, math.MaxInt64))))
		}
		var id firn.ID
		testkit.Check(t, id.UnmarshalJSON(testkit.Must(firn.ID(math.MaxInt64).AppendJSON(buf))))
	})
	wantEqual(t, "allocations", allocations, 0)
}

func FuzzParseForms(f *testing.F) {
	for _, form := range forms {
		f.Add(form.Format(math.MaxInt64))
	}
	f.Add("1.2E+18")
	f.Fuzz(func(t *testing.T, text string) {
		want, err := strconv.ParseUint(text, 10, 63)
		if got, ours := firn.ParseID(text); (ours == nil) != (err == nil) || ours == nil && uint64(got) != want {
			t.Errorf("ParseID = %d, %v; strconv gives %d, %v", got, ours, want, err)
		}
		for _, form := range forms {
			if id, err := form.Parse(text); err == nil && spell(form, id) != canonical(form, text) {
				t.Errorf("%v read %d", form, id)
			}
		}
		var id firn.ID
		if exact, ok := new(big.Int).SetString(text, 10); id.UnmarshalJSON([]byte(text)) == nil && ok {
			wantEqual(t, "from JSON", fmt.Sprint(id), exact.String())
		}
	})
}
