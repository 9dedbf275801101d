package firn_test

import (
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/firnid/firn"
	"github.com/firnid/firn/internal/testkit"
)

// testdata/format1.json is a store as format 1 wrote it on 2026-12-01. Every
// release must open it and go on from it, so never edit it: a new format gets a
// new file.
func TestFormat1Opens(t *testing.T) {
	var records map[string]string
	testkit.Check(t, json.Unmarshal(testkit.Must(os.ReadFile("testdata/format1.json")), &records))
	inWorld(t, func(w *world) {
		p := w.process()
		for key, value := range records {
			testkit.Check(w, p.CompareAndSwap(w.Context(), key, nil, []byte(value)))
		}
		wantEqual(w, "spaces", len(testkit.Must(firn.Spaces(w.Context(), p))), 8)
		wantEqual(w, "custom layout", w.inspect("custom").Layout.Spec(), "time=39,rack=3,sequence=8,worker=13,tick=10ms,epoch=2025-01-01")

		then, orders := time.Date(2026, 12, 1, 0, 0, 0, 0, time.UTC), w.inspect("orders")
		wantEqual(w, "orders", fmt.Sprint(orders.Layout, orders.Workers, orders.Floor), "twitter 31-34 804112775377846272")
		if want := []firn.Slot{
			{Number: 31, Host: "example", PID: 7138, Since: then.AddDate(-1, 0, 0), Mark: then, Hold: 10 * time.Second, Released: true},
			{Number: 32, Host: "example", PID: 7138, Since: then, Mark: then.Add(10 * time.Second), Hold: 10 * time.Second},
		}; !slices.Equal(orders.Slots, want) {
			w.Errorf("slots = %+v", orders.Slots)
		}
		p.step(time.Until(then))
		wantRising(w, []firn.ID{2127553260549173837}, draw(w, p.open(pinned(31)), 1))

		wantNext(w, p.counter("invoices"), 8, 10)
		wantNext(w, p.counter("tickets"), 4)
		wantEqual(w, "tickets", p.counter("tickets").Spec(), firn.CounterSpec{Start: 1, Increment: 1, Max: 9999, Ordered: true})
		wantNext(w, p.counter("coupons"), 821451, 976220, 146337)
		wantNext(w, p.counter("day:20261201"), 13)
		wantNext(w, p.counter("day:20261202"), 10)
		wantIs(w, errOf(p.tryCounter("restored")), firn.ErrRewound)
	})
}
