package storetest

import (
	"context"
	"strings"
	"testing"

	"github.com/firnid/firn/firntest"
	"github.com/firnid/firn/internal/testkit"
)

// A bent store changes the arguments of Page.
type bent struct {
	*testkit.Paged
	bend func(prefix, after string, limit int) (string, string, int)
}

func (b bent) Page(ctx context.Context, prefix, after string, limit int) (map[string][]byte, error) {
	prefix, after, limit = b.bend(prefix, after, limit)
	return b.Paged.Page(ctx, prefix, after, limit)
}

func TestPages(t *testing.T) {
	for fault, bend := range map[string]func(string, string, int) (string, string, int){
		"":               func(p, a string, n int) (string, string, int) { return p, a, n },
		"no prefix":      func(_, a string, n int) (string, string, int) { return "", a, n },
		"includes after": func(p, a string, n int) (string, string, int) { return p, strings.TrimSuffix(a, "1"), n },
		"no limit":       func(p, a string, _ int) (string, string, int) { return p, a, 100 },
		"short":          func(p, a string, n int) (string, string, int) { return p, a, min(n, 5) },
	} {
		if err := pages(t.Context(), probe{Store: bent{&testkit.Paged{Store: firntest.NewStore()}, bend}}); (err == nil) != (fault == "") {
			t.Errorf("a store with the fault %q gave %v", fault, err)
		}
	}
}
