package firn

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/firnid/firn/mask"
)

// A Mask turns stored IDs into public ones that hide their time, order and
// volume, and back. It is not access control. It is safe for concurrent use.
//
// An ID and its mask are always in the same one of three classes, so whatever
// keeps the one exactly keeps the other too:
//
//	1 to 10^15-1       spreadsheets and JavaScript
//	10^15 to 2^53-1    JavaScript
//	2^53 to 2^63-1     64-bit integers
//
// The classes are cut off at the mask's highest ID. In a class of n IDs from first,
// first+x becomes first+y, where y is the image of x under [mask.New](key, n).
// That never changes.
type Mask struct {
	classes []maskClass
}

type maskClass struct {
	first, last ID
	shuffle     *mask.Permutation
}

// NewMask returns the mask of the IDs from 1 to highest, which is a [Layout.Max], a
// [CounterSpec]'s Max, or math.MaxInt64 for any ID. The key is 16, 24 or 32
// secret, random bytes; text and simple patterns are refused.
//
// Keep the key and highest for as long as the public IDs are in use. Under others,
// they unmask to wrong IDs without an error.
func NewMask(key []byte, highest ID) (*Mask, error) {
	if highest < 1 {
		return nil, fmt.Errorf("a mask covers the IDs from 1 to a highest one, which cannot be %d", highest)
	}
	m, first := new(Mask), ID(1)
	for _, last := range []ID{DefaultCounterMax, MaxID53, math.MaxInt64} {
		last = min(last, highest)
		shuffle, err := mask.New(key, uint64(last-first)+1)
		if err != nil {
			return nil, err
		}
		if m.classes = append(m.classes, maskClass{first, last, shuffle}); last == highest {
			break
		}
		first = last + 1
	}
	if isWeakKey(key) {
		return nil, errors.New("the mask key is text or a pattern, not random bytes")
	}
	return m, nil
}

// isWeakKey reports whether key is printable text, repeats a few bytes, or counts.
// Fewer than one random key in a million does.
func isWeakKey(key []byte) bool {
	steps := make([]byte, len(key)-1)
	for i := range steps {
		steps[i] = key[i+1] - key[i]
	}
	distinct := func(b []byte) int { return len(slices.Compact(slices.Sorted(slices.Values(b)))) }
	isText := !slices.ContainsFunc(key, func(c byte) bool { return c < ' ' || c > '~' })
	return isText || distinct(key) < 10 || distinct(steps) < 5
}

// Mask returns the public ID of a stored one. It fails if the mask does not cover id.
func (m *Mask) Mask(id ID) (ID, error) { return m.apply(id, (*mask.Permutation).Mask) }

// Unmask is the inverse of Mask.
func (m *Mask) Unmask(id ID) (ID, error) { return m.apply(id, (*mask.Permutation).Unmask) }

func (m *Mask) apply(id ID, move func(*mask.Permutation, uint64) (uint64, error)) (ID, error) {
	var last ID
	for _, c := range m.classes {
		if last = c.last; c.first <= id && id <= last {
			x, err := move(c.shuffle, uint64(id-c.first))
			return c.first + ID(x), err
		}
	}
	return 0, fmt.Errorf("ID %d is outside the mask, which covers 1 to %d", id, last)
}
