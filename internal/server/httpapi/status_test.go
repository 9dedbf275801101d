package httpapi

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/firnid/firn"
	"github.com/firnid/firn/internal/testkit"
)

type listing struct {
	Usage, Spaces []struct{ Name, Issued string }
	After         string
}

func TestStatus(t *testing.T) {
	r := newRig(t, setup{})
	r.counter("day:*", firn.CounterSpec{})
	r.counter("day:eu:*", firn.CounterSpec{Shuffled: true})
	for _, space := range []string{"snowflake?n=3", "day:1", "day:2", "day:eu:1", "day:z"} {
		r.ask("GET /v1/next/" + space).has(200)
	}
	all := r.ask("GET /v1/status")
	want := "{[{day:* 3} {day:eu:* 1} {snowflake 3}] [{day:* } {day:eu:* } {orders } {snowflake }] }"
	if got := fmt.Sprint(parse[listing](all)); got != want || strings.Contains(all.body, `"held"`) {
		t.Errorf("got %s from %s", got, all.body)
	}
	r.ask("GET /v1/status/snowflake").has(200, `"held":1`, `"state":"held"`, fmt.Sprintf(`"pid":%d`, os.Getpid()))
	r.ask("GET /v1/status/day:1").has(200, `"kind":"counter"`)
	r.ask("GET /v1/status/day:*").has(200, `"kind":"family"`)
	r.ask("GET /v1/status/night:*").has(404)
	r.ask("GET /v1/status/missing").has(404)
}

func TestStatusComesInPages(t *testing.T) {
	r := newRig(t, setup{})
	for i := range 2*maxListed + 4 {
		r.counter(fmt.Sprint("c", i), firn.CounterSpec{})
	}
	r.ask("GET /v1/next/orders").has(200)
	var sizes []int
	for query := ""; ; {
		page := parse[listing](r.ask("GET /v1/status" + query))
		if sizes = append(sizes, len(page.Spaces), len(page.Usage)); page.After == "" {
			break
		}
		query = "?after=" + page.After
	}
	if !slices.Equal(sizes, []int{maxListed, 0, maxListed, 0, 5, 1}) {
		t.Errorf("the pages have %v spaces and usages", sizes)
	}
}

func TestOutageWithReserve(t *testing.T) {
	r := newRig(t, setup{})
	r.ask("GET /v1/next/snowflake").has(200)
	r.store.Fail(testkit.Reads)
	r.ask("GET /readyz").is("ok\n")
	r.ask("GET /v1/next/snowflake").has(200)
	r.ask("GET /v1/status").has(200, `"issued":"2"`, `"storeError":`, `"storeState":"down"`)
	r.svc.Drain()
	r.ask("GET /readyz").has(503, "stopping")
	r.ask("GET /healthz").is("ok\n")
}

func TestOutageWithoutReserve(t *testing.T) {
	r := newRig(t, setup{})
	r.store.Fail(testkit.Reads)
	if r.ask("GET /readyz").has(503, `"code":"unavailable"`).header.Get("Retry-After") == "" {
		t.Error("no Retry-After")
	}
	r.ask("GET /healthz").is("ok\n")
}

func TestStatusSearchesMembersInPages(t *testing.T) {
	r := newRig(t, setup{})
	r.counter("day:*", firn.CounterSpec{})
	for i := range 2*maxFound + 5 {
		testkit.Check(t, firn.RaiseBy(t.Context(), r.store, fmt.Sprint("day:", i), 1))
	}
	r.ask("GET /v1/next/day:7").has(200)
	r.ask("GET /v1/status?prefix=day:7").has(200, `"memberUsage":[{"name":"day:7"`, `"usage":[]`)
	var sizes []int
	for query := "prefix=day:"; !strings.HasSuffix(query, "="); {
		page := parse[listing](r.ask("GET /v1/status?" + query))
		sizes, query = append(sizes, len(page.Spaces)), "prefix=day:&after="+page.After
	}
	if !slices.Equal(sizes, []int{maxFound, maxFound, 6}) {
		t.Errorf("the pages have %v spaces", sizes)
	}
	r.ask("GET /v1/status?prefix=%00").has(200, `"spaces":[]}`)
	r.ask("GET /v1/status?prefix=day:&after=%00").has(400, "not a space")
}

func TestStatusCountsMoreTroubleThanItLists(t *testing.T) {
	r := newRig(t, setup{})
	r.counter("day:*", firn.CounterSpec{Max: 1})
	for i := range maxFound + 5 {
		r.ask(fmt.Sprint("GET /v1/next/day:", i)).has(200)
	}
	testkit.Check(t, r.store.CompareAndSwap(t.Context(), "space/torn", nil, []byte("{")))
	got := parse[struct {
		Trouble trouble
		Spaces  []struct{ Name string }
	}](r.ask("GET /v1/status"))
	if all := got.Trouble; all.Count != maxFound+6 || len(all.Spaces) != maxFound || all.Spaces[0].Name != "torn" || fmt.Sprint(got.Spaces) != "[{day:*} {orders} {torn}]" {
		t.Errorf("got %+v", got)
	}
}

func TestStatusTellsADamagedStoreFromOneThatIsDown(t *testing.T) {
	r := newRig(t, setup{})
	old, _ := r.store.Get(t.Context(), "era")
	testkit.Check(t, r.store.CompareAndSwap(t.Context(), "era", old, []byte("{")))
	testkit.Eventually(t, func() error {
		if body := r.ask("GET /v1/status").body; !strings.Contains(body, `"storeState":"unreadable"`) {
			return fmt.Errorf("got %s", body)
		}
		return nil
	})
}
