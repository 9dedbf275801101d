package storetest

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/firnid/firn"
)

const (
	maxKey   = 200
	maxValue = 4096
)

type rule struct {
	name, text string
	check      func(context.Context, probe) error
}

func rules() []rule {
	return []rule{
		{"AbsentKeys", "an absent key reads as nil and lists as nothing, with no error", absentKeys},
		{"ExactValues", "values come back byte for byte", exactValues},
		{"CaseSensitiveKeys", "keys are case-sensitive", caseSensitiveKeys},
		{"NestedKeys", "a key is independent of the keys above and below it", nestedKeys},
		{"KeyAlphabet", `a segment may be any mix of letters, digits and "_.:*-"`, keyAlphabet},
		{"Longest", "keys of 200 bytes and values of 4 KiB are kept whole", longest},
		{"ListFolder", "List returns the keys at any depth under a folder, and no others", listFolder},
		{"ListPartialSegment", `a prefix need not end in "/"`, listPartialSegment},
		{"ListEverything", "the empty prefix lists every record", listEverything},
		{"ListNoWildcards", "no character of a prefix is a wildcard", listNoWildcards},
		{"ListMany", "List returns every match, however many", listMany},
		{"Pages", "Page, if there is one, returns the first keys after a key, in the order of bytes", pages},
		{"SwapAbsent", "only a nil old matches an absent key", swapAbsent},
		{"SwapPresent", "a nil old does not match a present key", swapPresent},
		{"SwapStale", "a swap succeeds only if old equals the stored bytes", swapStale},
		{"OneWinner", "of concurrent swaps from one value, exactly one succeeds", oneWinner},
		{"NoLostUpdate", "no acknowledged swap is lost under contention", noLostUpdate},
		{"EndedContext", "a call whose context has ended fails with the context's error, and the store stays usable", endedContext},
		{"NoAliasing", "slices that are given or returned are neither kept, shared nor changed", noAliasing},
	}
}

// The checks below list their steps as arguments of cmp.Or: all of them run, in
// order, and the first failure is reported.

func absentKeys(ctx context.Context, p probe) error {
	return cmp.Or(
		p.holds(ctx, "a", nil),
		p.holds(ctx, "slot/a/1", nil),
		p.lists(ctx, "slot/a/"),
	)
}

func exactValues(ctx context.Context, p probe) error {
	everyByte := make([]byte, 256)
	for i := range everyByte {
		everyByte[i] = byte(i)
	}
	want := map[string][]byte{}
	for i, text := range []string{
		string(everyByte), "\x00", " padded ", "007", "1e3", "9007199254740993",
		`{"b": 1,  "a":2.0}`, `'; --\`, "é😀\r\n",
	} {
		key, value := fmt.Sprint("value/", i), []byte(text)
		want[key] = value
		if err := cmp.Or(p.swap(ctx, key, nil, value), p.holds(ctx, key, value)); err != nil {
			return err
		}
	}
	if err := p.listsRecords(ctx, "value/", want); err != nil {
		return err
	}
	for key, value := range want {
		if err := p.swap(ctx, key, value, []byte("next")); err != nil {
			return err
		}
	}
	return nil
}

func caseSensitiveKeys(ctx context.Context, p probe) error {
	return cmp.Or(
		p.create(ctx, "slot/a/1", "slot/A/1"),
		p.holds(ctx, "slot/a/1", valueOf("slot/a/1")),
		p.holds(ctx, "slot/A/1", valueOf("slot/A/1")),
		p.holds(ctx, "SLOT/a/1", nil),
		p.lists(ctx, "slot/a/", "slot/a/1"),
		p.lists(ctx, "slot/A", "slot/A/1"),
	)
}

func nestedKeys(ctx context.Context, p probe) error {
	return cmp.Or(
		p.create(ctx, "a/b/c"),
		p.holds(ctx, "a/b", nil),
		p.lists(ctx, "a/", "a/b/c"),
		p.create(ctx, "a/b", "a", "a/b/c/d"),
		p.holds(ctx, "a/b", valueOf("a/b")),
		p.holds(ctx, "a/b/c", valueOf("a/b/c")),
		p.lists(ctx, "a/b/", "a/b/c", "a/b/c/d"),
	)
}

func keyAlphabet(ctx context.Context, p probe) error {
	keys := []string{"k/azAZ09", "k/a_b", "k/a.b", "k/a:b", "k/a*b", "k/a-b", "k/a.", "k/a:*", "k/7", "k/07", "k/7.0"}
	err := p.create(ctx, keys...)
	for _, key := range keys {
		err = cmp.Or(err, p.holds(ctx, key, valueOf(key)))
	}
	return cmp.Or(err, p.lists(ctx, "k/", keys...))
}

func longest(ctx context.Context, p probe) error {
	// Each pair differs only in its last byte, which shows any truncation.
	stem := "long/" + strings.Repeat("k", maxKey-len("long/")-1)
	filler := strings.Repeat("v", maxValue-1)
	one, two := []byte(filler+"1"), []byte(filler+"2")
	return cmp.Or(
		p.swap(ctx, stem+"1", nil, one),
		p.swap(ctx, stem+"2", nil, two),
		p.listsRecords(ctx, stem, map[string][]byte{stem + "1": one, stem + "2": two}),
		p.conflict(ctx, stem+"1", two),
		p.swap(ctx, stem+"1", one, two),
		p.holds(ctx, stem+"1", two),
	)
}

func listFolder(ctx context.Context, p probe) error {
	inside := []string{"slot/a/*", "slot/a/1", "slot/a/1/deep", "slot/a/zz"}
	return cmp.Or(
		p.create(ctx, inside...),
		// "." and "0" are the neighbours of "/" in byte order.
		p.create(ctx, "slot/a", "slot/ab/1", "slot/a./1", "slot/a0", "x/slot/a/1"),
		p.lists(ctx, "slot/a/", inside...),
	)
}

func listPartialSegment(ctx context.Context, p probe) error {
	return cmp.Or(
		p.create(ctx, "slot/a", "slot/a/1", "slot/ab/1", "slot/b", "space/a"),
		p.lists(ctx, "slot/a", "slot/a", "slot/a/1", "slot/ab/1"),
		p.lists(ctx, "slot/b", "slot/b"),
		p.lists(ctx, "sp", "space/a"),
		p.lists(ctx, "slot/bb"),
	)
}

func listEverything(ctx context.Context, p probe) error {
	keys := []string{"0", "A/b", "slot/a/1", "zz"}
	return cmp.Or(p.lists(ctx, ""), p.create(ctx, keys...), p.lists(ctx, "", keys...))
}

func listNoWildcards(ctx context.Context, p probe) error {
	err := p.create(ctx, "w/axb/1", "w/ab/1", "w/b/1")
	for _, char := range "_.:*-" {
		prefix := fmt.Sprintf("w/a%cb/", char)
		err = cmp.Or(err, p.create(ctx, prefix+"1"), p.lists(ctx, prefix, prefix+"1"))
	}
	for _, prefix := range []string{"w/%", "w/a?b", "w/[a]", `w/\a`} {
		err = cmp.Or(err, p.lists(ctx, prefix))
	}
	return err
}

func listMany(ctx context.Context, p probe) error {
	// More than the usual page sizes, and than a layout's usual 1,024 slots.
	keys := make([]string, 1100)
	for i := range keys {
		keys[i] = fmt.Sprint("slot/many/", i)
	}
	return cmp.Or(p.create(ctx, keys...), p.lists(ctx, "slot/many/", keys...))
}

func swapAbsent(ctx context.Context, p probe) error {
	return cmp.Or(
		p.conflict(ctx, "a", []byte("one")),
		p.holds(ctx, "a", nil),
		p.create(ctx, "a"),
		p.holds(ctx, "a", valueOf("a")),
	)
}

func swapPresent(ctx context.Context, p probe) error {
	return cmp.Or(p.create(ctx, "a"), p.conflict(ctx, "a", nil), p.holds(ctx, "a", valueOf("a")))
}

func swapStale(ctx context.Context, p probe) error {
	first, second := []byte("first"), []byte("second")
	err := cmp.Or(p.swap(ctx, "a", nil, first), p.swap(ctx, "b", nil, first), p.swap(ctx, "a", first, second))
	for _, old := range []string{"first", "SECOND", "second ", "second\x00", "secon"} {
		err = cmp.Or(err, p.conflict(ctx, "a", []byte(old)))
	}
	return cmp.Or(err, p.holds(ctx, "a", second), p.holds(ctx, "b", first))
}

func endedContext(ctx context.Context, p probe) error {
	canceled, cancel := context.WithCancel(ctx)
	cancel()
	expired, cancel := context.WithDeadline(ctx, time.Unix(0, 0))
	defer cancel()
	for _, ended := range []context.Context{canceled, expired} {
		_, getErr := p.Get(ended, "a")
		_, listErr := p.List(ended, "a")
		swapErr := p.CompareAndSwap(ended, "a", nil, []byte("one"))
		for method, err := range map[string]error{"Get": getErr, "List": listErr, "CompareAndSwap": swapErr} {
			if !errors.Is(err, ended.Err()) || errors.Is(err, firn.ErrConflict) {
				return fmt.Errorf("%s returned %q, want %q", method, fmt.Sprint(err), ended.Err().Error())
			}
		}
	}
	return cmp.Or(p.create(ctx, "b"), p.holds(ctx, "b", valueOf("b")))
}

func noAliasing(ctx context.Context, p probe) error {
	var stored []byte
	for _, text := range []string{"created", "swapped"} {
		want := []byte(text)
		old, given := bytes.Clone(stored), bytes.Clone(want)
		if err := p.swap(ctx, "a", old, given); err != nil {
			return err
		}
		if !bytes.Equal(old, stored) || !bytes.Equal(given, want) {
			return errors.New("CompareAndSwap changed its arguments")
		}
		clear(old)
		clear(given)
		if err := p.holds(ctx, "a", want); err != nil {
			return fmt.Errorf("after overwriting the arguments of CompareAndSwap: %w", err)
		}
		got, getErr := p.Get(ctx, "a")
		listed, listErr := p.List(ctx, "a")
		clear(got)
		clear(listed["a"])
		clear(listed)
		err := cmp.Or(getErr, listErr, p.holds(ctx, "a", want), p.listsRecords(ctx, "a", map[string][]byte{"a": want}))
		if err != nil {
			return fmt.Errorf("after overwriting the results of Get and List: %w", err)
		}
		stored = want
	}
	return nil
}
