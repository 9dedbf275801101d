package respapi

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/firnid/firn/internal/testkit"
)

func addSeeds(add func(input string)) {
	for _, c := range conversations() {
		add(encode(c[0]))
		add(strings.ReplaceAll(c[0], ";", "\r\n") + "\n")
	}
	add("*0\r\n\r\n*1\r\n$0\r\n\r\nGET / HTTP/1.1\r\n")
}

func FuzzParse(f *testing.F) {
	addSeeds(func(input string) { f.Add([]byte(input)) })
	f.Fuzz(func(t *testing.T, in []byte) {
		words, size, err := parse(in, nil)
		for end := range min(len(in), 300) {
			_, partSize, partErr := parse(in[:end], nil)
			if decided := partSize > 0 || partErr != nil; decided && (partSize != size || partErr != err) { //nolint:errorlint // constants
				t.Fatalf("%d bytes give %d, %v, but all give %d, %v", end, partSize, partErr, size, err)
			} else if !decided && size > 0 && end >= size {
				t.Fatalf("%d bytes are not enough for a command of %d", end, size)
			}
		}
		if size == 0 {
			return
		}
		if err != nil || size > min(len(in), maxCommand) || len(words) > maxWords {
			t.Fatalf("%d words in %d bytes, with error %v", len(words), size, err)
		}
		want := bytes.Fields(in[:size])
		if in[0] == '*' {
			var texts []string
			for _, word := range words {
				texts = append(texts, string(word))
			}
			framed := frame(texts...)
			if len(framed) == size && framed != string(in[:size]) || len(framed) > size { // a length can have leading zeros
				t.Fatalf("%q is not the framing of %q", in[:size], words)
			}
		} else if !slices.EqualFunc(words, want, bytes.Equal) {
			t.Fatalf("got %q, want %q", words, want)
		}
	})
}

// FuzzSplit checks that replies do not depend on how the input is cut into reads.
func FuzzSplit(f *testing.F) {
	addSeeds(func(input string) {
		for seed := range uint64(3) {
			f.Add(input, seed)
		}
	})
	f.Fuzz(func(t *testing.T, input string, seed uint64) {
		replies := func(cut func() int) (got string) {
			open(t, func(r *rig) {
				p := r.dial()
				for rest := input; rest != ""; {
					n := min(cut(), len(rest), firstBuffer)
					p.send(rest[:n])
					got, rest = got+p.receive(), rest[n:]
				}
				for _, usage := range r.server.service.Usage(testkit.Must(r.server.service.Authenticate(""))) {
					// These give random IDs, or lose as many as a series has when it passes maxInteger.
					if usage.Issued > 0 && (!usage.Ends.IsZero() || slices.Contains([]string{"shuffled", "wide", "edge"}, usage.Space)) {
						got = ""
					}
				}
			})
			if strings.Contains(got, "only a moment old") { // the service words a flood of unknown names differently
				t.Skip()
			}
			return got
		}
		random := rand.New(rand.NewPCG(seed, 0))
		whole := replies(func() int { return len(input) })
		split := replies(func() int { return 1 + random.IntN(1+int(seed%8*13)) })
		if whole != split {
			t.Errorf("whole: %q\nsplit: %q", whole, split)
		}
	})
}
