package storetest

import (
	"bytes"
	"context"
	"errors"
	"maps"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/firnid/firn"
	"github.com/firnid/firn/firntest"
)

type (
	getFunc  = func(ctx context.Context, key string) ([]byte, error)
	listFunc = func(ctx context.Context, prefix string) (map[string][]byte, error)
	swapFunc = func(ctx context.Context, key string, old, value []byte) error
)

// faulty is a sound store whose methods can be replaced.
type faulty struct {
	sound firn.Store
	get   getFunc
	list  listFunc
	swap  swapFunc
}

func newFaulty(inject func(*faulty)) *faulty {
	sound := firntest.NewStore()
	f := &faulty{sound, sound.Get, sound.List, sound.CompareAndSwap}
	inject(f)
	return f
}

func (f *faulty) Get(ctx context.Context, key string) ([]byte, error) { return f.get(ctx, key) }

func (f *faulty) List(ctx context.Context, prefix string) (map[string][]byte, error) {
	return f.list(ctx, prefix)
}

func (f *faulty) CompareAndSwap(ctx context.Context, key string, old, value []byte) error {
	return f.swap(ctx, key, old, value)
}

func rewriteKeys(rewrite func(string) string) func(*faulty) {
	return func(f *faulty) {
		f.get = func(ctx context.Context, key string) ([]byte, error) { return f.sound.Get(ctx, rewrite(key)) }
		f.swap = func(ctx context.Context, key string, old, value []byte) error {
			return f.sound.CompareAndSwap(ctx, rewrite(key), old, value)
		}
	}
}

func rewriteValues(rewrite func([]byte) []byte) func(*faulty) {
	return func(f *faulty) {
		f.swap = func(ctx context.Context, key string, old, value []byte) error {
			return f.sound.CompareAndSwap(ctx, key, old, rewrite(value))
		}
	}
}

func matchKeys(match func(key, prefix string) bool) func(*faulty) {
	return func(f *faulty) {
		f.list = func(ctx context.Context, prefix string) (map[string][]byte, error) {
			all, err := f.sound.List(ctx, "")
			maps.DeleteFunc(all, func(key string, _ []byte) bool { return !match(key, prefix) })
			return all, err
		}
	}
}

func wildcard(char, meaning string) func(*faulty) {
	return matchKeys(func(key, prefix string) bool {
		pattern := strings.ReplaceAll(regexp.QuoteMeta(prefix), regexp.QuoteMeta(char), meaning)
		return regexp.MustCompile("^" + pattern).MatchString(key)
	})
}

// compareWith compares by equal, and then writes as a separate step.
func compareWith(equal func(stored, old []byte) bool) func(*faulty) {
	return func(f *faulty) {
		var mu sync.Mutex
		f.swap = func(ctx context.Context, key string, old, value []byte) error {
			if stored, _ := f.sound.Get(ctx, key); !equal(stored, old) {
				return firn.ErrConflict
			}
			mu.Lock()
			defer mu.Unlock()
			stored, _ := f.sound.Get(ctx, key)
			return f.sound.CompareAndSwap(ctx, key, stored, value)
		}
	}
}

func slowlyEqual(stored, old []byte) bool {
	time.Sleep(time.Millisecond)
	return bytes.Equal(stored, old)
}

func absentIsEmpty(f *faulty) {
	f.get = func(ctx context.Context, key string) ([]byte, error) {
		value, err := f.sound.Get(ctx, key)
		return append([]byte{}, value...), err
	}
}

func TestBrokenStoresFail(t *testing.T) {
	tests := []struct {
		rule, fault string
		inject      func(*faulty)
	}{
		{"AbsentKeys", "absent is empty", absentIsEmpty},
		{"ExactValues", "trims values", rewriteValues(bytes.TrimSpace)},
		{"ExactValues", "text only", rewriteValues(func(v []byte) []byte { return bytes.ToValidUTF8(v, nil) })},
		{"CaseSensitiveKeys", "folds keys", rewriteKeys(strings.ToLower)},
		{"CaseSensitiveKeys", "folds prefixes", matchKeys(func(key, prefix string) bool {
			return strings.HasPrefix(strings.ToLower(key), strings.ToLower(prefix))
		})},
		{"NestedKeys", "parents exist", func(f *faulty) {
			f.swap = func(ctx context.Context, key string, old, value []byte) error {
				if below, _ := f.sound.List(ctx, key+"/"); len(below) > 0 && old == nil {
					return firn.ErrConflict
				}
				return f.sound.CompareAndSwap(ctx, key, old, value)
			}
		}},
		{"KeyAlphabet", "replaces colons", rewriteKeys(strings.NewReplacer(":", "_").Replace)},
		{"Longest", "cuts keys", rewriteKeys(func(k string) string { return k[:min(len(k), maxKey-1)] })},
		{"Longest", "cuts values", rewriteValues(func(v []byte) []byte { return v[:min(len(v), maxValue-1)] })},
		{"ListFolder", "drops the slash", matchKeys(func(key, prefix string) bool {
			return strings.HasPrefix(key, strings.TrimSuffix(prefix, "/"))
		})},
		{"ListFolder", "one level only", matchKeys(func(key, prefix string) bool {
			rest, ok := strings.CutPrefix(key, prefix)
			return ok && !strings.Contains(rest, "/")
		})},
		{"ListFolder", "matches anywhere", matchKeys(strings.Contains)},
		{"ListPartialSegment", "folders only", matchKeys(func(key, prefix string) bool {
			return strings.HasPrefix(key, strings.TrimSuffix(prefix, "/")+"/")
		})},
		{"ListEverything", "needs a prefix", matchKeys(func(key, prefix string) bool {
			return prefix != "" && strings.HasPrefix(key, prefix)
		})},
		{"ListNoWildcards", "underscore", wildcard("_", ".")},
		{"ListNoWildcards", "percent", wildcard("%", ".*")},
		{"ListNoWildcards", "star", wildcard("*", ".*")},
		{"ListNoWildcards", "dot", wildcard(".", ".")},
		{"ListMany", "first page only", func(f *faulty) {
			f.list = func(ctx context.Context, prefix string) (map[string][]byte, error) {
				all, err := f.sound.List(ctx, prefix)
				for _, key := range slices.Sorted(maps.Keys(all))[min(len(all), 1024):] {
					delete(all, key)
				}
				return all, err
			}
		}},
		{"SwapAbsent", "anything matches absent", compareWith(func(s, old []byte) bool { return s == nil || bytes.Equal(s, old) })},
		{"SwapPresent", "nil matches anything", compareWith(func(s, old []byte) bool { return old == nil || bytes.Equal(s, old) })},
		{"SwapPresent", "its own conflict error", func(f *faulty) {
			f.swap = func(ctx context.Context, key string, old, value []byte) error {
				if f.sound.CompareAndSwap(ctx, key, old, value) != nil {
					return errors.New("duplicate key")
				}
				return nil
			}
		}},
		{"SwapStale", "ignores case", compareWith(bytes.EqualFold)},
		{"SwapStale", "ignores padding", compareWith(func(s, old []byte) bool { return bytes.Equal(s, bytes.TrimSpace(old)) })},
		{"OneWinner", "not atomic", compareWith(slowlyEqual)},
		{"NoLostUpdate", "not atomic", compareWith(slowlyEqual)},
		{"EndedContext", "ignores the context", func(f *faulty) {
			f.list = func(ctx context.Context, prefix string) (map[string][]byte, error) {
				return f.sound.List(context.WithoutCancel(ctx), prefix)
			}
		}},
		{"NoAliasing", "keeps its argument", func(f *faulty) {
			kept := map[string][]byte{}
			f.get = func(_ context.Context, key string) ([]byte, error) { return bytes.Clone(kept[key]), nil }
			f.swap = func(ctx context.Context, key string, old, value []byte) error {
				kept[key] = value
				return f.sound.CompareAndSwap(ctx, key, old, value)
			}
		}},
		{"NoAliasing", "shares its result", func(f *faulty) {
			kept := map[string][]byte{}
			f.get = func(_ context.Context, key string) ([]byte, error) { return kept[key], nil }
			f.swap = func(ctx context.Context, key string, old, value []byte) error {
				kept[key] = bytes.Clone(value)
				return f.sound.CompareAndSwap(ctx, key, old, value)
			}
		}},
	}
	for _, r := range rules() {
		if r.name == "Pages" {
			continue // TestPages has its faults.
		}
		t.Run(r.name, func(t *testing.T) {
			if err := r.check(t.Context(), probe{Store: firntest.NewStore()}); err != nil {
				t.Errorf("a sound store failed: %v", err)
			}
			tried := false
			for _, test := range tests {
				if test.rule != r.name {
					continue
				}
				tried = true
				if r.check(t.Context(), probe{Store: newFaulty(test.inject)}) == nil {
					t.Errorf("a store with the fault %q passed", test.fault)
				}
			}
			if !tried {
				t.Error("no broken store tries this rule")
			}
		})
	}
}

func TestLaggingReadsPass(t *testing.T) {
	Run(t, func(*testing.T) firn.Store {
		return newFaulty(func(f *faulty) {
			var reads atomic.Int64
			f.get = func(ctx context.Context, key string) ([]byte, error) {
				if reads.Add(1)%2 == 1 {
					return nil, ctx.Err()
				}
				return f.sound.Get(ctx, key)
			}
		})
	})
}

func TestFailureNamesTheRule(t *testing.T) {
	const child = "STORETEST_CHILD"
	if os.Getenv(child) != "" {
		Run(t, func(*testing.T) firn.Store { return newFaulty(compareWith(slowlyEqual)) })
		return
	}
	cmd := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$/OneWinner")
	cmd.Env = append(os.Environ(), child+"=1")
	out, err := cmd.CombinedOutput()
	if err == nil || !bytes.Contains(out, []byte("broken rule: of concurrent swaps from one value")) {
		t.Errorf("Run on a broken store: %v\n%s", err, out)
	}
}
