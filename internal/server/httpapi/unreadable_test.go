package httpapi

import (
	"strings"
	"testing"

	"github.com/firnid/firn"
	"github.com/firnid/firn/internal/testkit"
)

func TestStatusNamesUnreadableSpaces(t *testing.T) {
	r := newRig(t, setup{})
	for name, record := range map[string]string{"broken": "{", "day:*": "{", "later": `{"v":99}`} {
		testkit.Check(t, r.store.CompareAndSwap(t.Context(), "space/"+name, nil, []byte(record)))
	}
	got := parse[struct {
		StoreError string
		Spaces     []struct {
			Name, Error string
			Kind        firn.Kind
		}
	}](r.ask("GET /v1/status"))
	want := [][3]string{{"broken", "unreadable", "damaged"}, {"day:*", "unreadable", "damaged"}, {"later", "unreadable", "upgrade"}, {"orders", "counter", ""}}
	if got.StoreError != "" || len(got.Spaces) != len(want) {
		t.Fatalf("got %+v", got)
	}
	for i, s := range got.Spaces {
		if w := want[i]; s.Name != w[0] || string(s.Kind) != w[1] || !strings.Contains(s.Error, w[2]) || (s.Error == "") != (w[2] == "") {
			t.Errorf("got %+v, want %q", s, w)
		}
	}
	for _, path := range []string{"status/broken", "status/day:*", "next/broken", "next/day:1"} {
		r.ask("GET /v1/"+path).has(500, "damaged")
	}
	r.ask("GET /v1/next/orders").is("1\n")
}
