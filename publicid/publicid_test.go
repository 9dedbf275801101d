package publicid_test

import (
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"sync"
	"testing"

	"github.com/firnid/firn"
	"github.com/firnid/firn/internal/testkit"
	"github.com/firnid/firn/internal/testserver"
	"github.com/firnid/firn/publicid"
)

// A vector with no ID is a text that must be refused. The vectors were made with
// OpenSSL, and are frozen: users have stored such texts.
type vector struct {
	Key    string  `json:"key"`
	Prefix string  `json:"prefix"`
	Text   string  `json:"text"`
	ID     firn.ID `json:"id,omitzero"`
}

func vectors(tb testing.TB) (all []vector) {
	testkit.Check(tb, json.Unmarshal(testkit.Must(os.ReadFile("testdata/vectors.json")), &all))
	return all
}

func (v vector) codec() *publicid.Codec {
	return testkit.Must(publicid.New(testkit.Must(hex.DecodeString(v.Key)), v.Prefix))
}

func TestVectors(t *testing.T) {
	for _, v := range vectors(t) {
		c := v.codec()
		if id, err := c.Decode(v.Text); id != v.ID || errors.Is(err, publicid.ErrInvalid) != (v.ID == 0) {
			t.Errorf("%q decodes to %d, %v; want %d", v.Text, id, err, v.ID)
		}
		if text, err := c.Encode(v.ID); (err != nil) != (v.ID == 0) || err == nil && text != v.Text {
			t.Errorf("%d encodes to %q, %v; want %q", v.ID, text, err, v.Text)
		}
	}
}

func TestTheJavaScriptInTheDocsAgrees(t *testing.T) {
	node, err := testserver.Find("nodejs", "node")
	testserver.Require(t, err)
	block := regexp.MustCompile("(?s)### In JavaScript.*?```js\n(.*?)```").FindSubmatch(testkit.Must(os.ReadFile("../docs/ids.md")))
	if block == nil {
		t.Fatal("docs/ids.md has no JavaScript")
	}
	cases, random := vectors(t), rand.New(rand.NewPCG(1, 2))
	v, c := cases[0], cases[0].codec()
	for range 500 {
		v.ID = firn.ID(random.Int64()>>random.IntN(63) | 1)
		v.Text = testkit.Must(c.Encode(v.ID))
		cases = append(cases, v)
	}
	cmd := exec.CommandContext(t.Context(), node, "--input-type=module")
	cmd.Stdin = strings.NewReader(fmt.Sprintf(`%s
const assert = await import('node:assert/strict');
let checked = 0;
for (const v of %s) {
  const codec = publicIds(v.key, v.prefix);
  if (v.id) {
    assert.equal(codec.encode(v.id), v.text);
    assert.equal(codec.decode(v.text), BigInt(v.id));
  } else {
    assert.throws(() => codec.decode(v.text), /not a valid public ID/, v.text);
  }
  for (const id of [0, -1, 2 ** 53, 2n ** 63n]) assert.throws(() => codec.encode(id));
  checked++;
}
for (const key of ['', 'secret', undefined]) assert.throws(() => publicIds(key, 'ord'));
console.log('checked', checked);`, block[1], testkit.Must(json.Marshal(cases))))
	if out, err := cmd.CombinedOutput(); err != nil || !strings.Contains(string(out), fmt.Sprintln("checked", len(cases))) {
		t.Errorf("%v\n%s", err, out)
	}
}

func TestIDsComeBackAndTyposDoNot(t *testing.T) {
	c := vectors(t)[0].codec()
	var wg sync.WaitGroup
	for seed := range uint64(8) {
		wg.Go(func() {
			random := rand.New(rand.NewPCG(seed, 0))
			id := firn.ID(random.Int64()>>(8*seed) | 1)
			text := testkit.Must(c.Encode(id))
			try := func(typed string) {
				if got, err := c.Decode(typed); (err == nil) != (typed == text) || err == nil && got != id {
					t.Errorf("%q, typed for %q, gives %d, %v", typed, text, got, err)
				}
			}
			for i := range len(text) {
				for char := range 256 {
					try(text[:i] + string([]byte{byte(char)}) + text[i+1:])
				}
				try(text[:i] + text[i+1:])
				if i > 0 {
					try(text[:i-1] + text[i:i+1] + text[i-1:i] + text[i+1:])
				}
			}
		})
	}
	wg.Wait()
}

func TestBadKeysAndPrefixesAreRefused(t *testing.T) {
	key := testkit.Must(hex.DecodeString(vectors(t)[0].Key))
	for _, prefix := range []string{"", "ord_", "_ord", "Ord", "oRd", "1a", "a-b", "a b", "é", strings.Repeat("a", 25)} {
		if _, err := publicid.New(key, prefix); err == nil {
			t.Errorf("the prefix %q is accepted", prefix)
		}
	}
	for _, bad := range [][]byte{nil, key[:15], make([]byte, 32), []byte("correct horse battery staple 123")} {
		if _, err := publicid.New(bad, "ord"); err == nil {
			t.Errorf("the key %x is accepted", bad)
		}
	}
}

// What is printed, apart from addresses, is the same under any key.
func TestACodecNeverPrintsItsKey(t *testing.T) {
	one := vectors(t)[0]
	other := vector{Key: one.Key[:32], Prefix: one.Prefix}
	addresses := regexp.MustCompile(`0x[0-9a-f]{5,}`)
	for _, verb := range []string{"%v", "%+v", "%#v", "%s", "%q"} {
		show := func(v vector) string { return addresses.ReplaceAllString(fmt.Sprintf(verb, v.codec()), "") }
		if show(one) != show(other) {
			t.Errorf("%s gives %s", verb, show(one))
		}
	}
}

func FuzzDecode(f *testing.F) {
	all := vectors(f)
	for _, v := range all {
		f.Add(v.Text)
	}
	c := all[0].codec()
	f.Fuzz(func(t *testing.T, text string) {
		id, err := c.Decode(text)
		if err == nil && testkit.Must(c.Encode(id)) != text || err != nil && (id != 0 || !errors.Is(err, publicid.ErrInvalid)) {
			t.Errorf("%q gives %d, %v", text, id, err)
		}
	})
}
