package firn_test

import (
	"bytes"
	"encoding/hex"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/firnid/firn"
	"github.com/firnid/firn/internal/testkit"
)

func maskKey() []byte { return testkit.Must(hex.DecodeString("2b7e151628aed2a6abf7158809cf4f3c")) }

// Users have published masked IDs, so these may never change. They come from a
// separate program that follows the documented construction.
func TestFrozenMasks(t *testing.T) {
	for _, c := range []struct{ highest, stored, public firn.ID }{
		{9223372036854775807, 1, 164115991483943},
		{9223372036854775807, 2, 438546046701022},
		{9223372036854775807, 999999999999999, 988785857745259},
		{9223372036854775807, 1000000000000000, 3424267360523594},
		{9223372036854775807, 9007199254740991, 1042531000856344},
		{9223372036854775807, 9007199254740992, 6548965051111945770},
		{9223372036854775807, 175928847299117063, 4425148954306980217},
		{9223372036854775807, 9223372036854775807, 6999317348107741809},
		{9007199254740991, 1, 164115991483943},
		{9007199254740991, 9007199254740991, 1042531000856344},
		{999999, 1, 114220},
		{999999, 999999, 787744},
		{562949953421311, 1, 535439358082812},
		{36028797018963967, 9007199254740992, 13642452769059853},
		{1, 1, 1},
	} {
		m := testkit.Must(firn.NewMask(maskKey(), c.highest))
		wantEqual(t, fmt.Sprint("mask of ", c), testkit.Must(m.Mask(c.stored)), c.public)
		wantEqual(t, fmt.Sprint("unmask of ", c), testkit.Must(m.Unmask(c.public)), c.stored)
	}
}

func TestMaskKeepsTheClassAndInverts(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 5))
	class := func(id firn.ID) [3]bool { return [3]bool{id > 0, id >= 1e15, id > firn.MaxID53} }
	for _, highest := range []firn.ID{1, 999, 1e15 - 1, 1e15, firn.MaxID53, firn.MaxID53 + 1, 1<<55 - 1, math.MaxInt64} {
		m := testkit.Must(firn.NewMask(maskKey(), highest))
		for range 2000 {
			id := max(firn.ID(random.Int64N(int64(highest))+1)>>random.IntN(16), 1)
			public := testkit.Must(m.Mask(id))
			if class(public) != class(id) || public > highest || testkit.Must(m.Unmask(public)) != id {
				t.Fatalf("up to %d, the mask of %d is %d", highest, id, public)
			}
		}
		for _, outside := range []firn.ID{0, -1, highest + 1} {
			wantError(t, errOf(m.Mask(outside)), "covers 1 to "+highest.String())
			wantError(t, errOf(m.Unmask(outside)), "outside the mask")
		}
	}
}

func TestMaskIsAPermutation(t *testing.T) {
	m := testkit.Must(firn.NewMask(maskKey(), 1000))
	var public []firn.ID
	for _, id := range count(1, 1000) {
		public = append(public, testkit.Must(m.Mask(id)))
	}
	if slices.IsSorted(public) || !slices.Equal(slices.Sorted(slices.Values(public)), count(1, 1000)) {
		t.Errorf("got %v, want 1 to 1000 out of order", public)
	}
}

func TestMaskKeys(t *testing.T) {
	for _, weak := range [][]byte{
		make([]byte, 32),
		[]byte("correct horse battery staple 123"),
		[]byte(hex.EncodeToString(maskKey())),
		bytes.Repeat(maskKey()[:8], 2),
		testkit.Must(hex.DecodeString("000102030405060708090a0b0c0d0e0f")),
		testkit.Must(hex.DecodeString("00112233445566778899aabbccddeeff")),
	} {
		wantError(t, errOf(firn.NewMask(weak, 9)), "not random")
	}
	wantError(t, errOf(firn.NewMask(nil, 9)), "16, 24 or 32 bytes")
	wantError(t, errOf(firn.NewMask(maskKey(), 0)), "cannot be 0")
	random, key := rand.NewChaCha8([32]byte{}), make([]byte, 16)
	for range 20_000 {
		testkit.Must(random.Read(key))
		testkit.Must(firn.NewMask(key, 9))
	}
}

func ExampleMask() {
	key, _ := hex.DecodeString("2b7e151628aed2a6abf7158809cf4f3c") // use a secret one
	m, err := firn.NewMask(key, 999_999)
	if err != nil {
		panic(err)
	}
	public, _ := m.Mask(1)
	stored, _ := m.Unmask(public)
	fmt.Println(public, stored)
	// Output: 114220 1
}
