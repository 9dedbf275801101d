package firn_test

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/firnid/firn"
	"github.com/firnid/firn/firntest"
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
		w.load(p, records)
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

// testdata/format2.json is a store as format 2 wrote it, through a restore, a
// recovery that skipped 1,000, a failover and a move, and the store that it was
// moved to. Never edit it either.
func TestFormat2Opens(t *testing.T) {
	var stores struct{ Old, New map[string]string }
	testkit.Check(t, json.Unmarshal(testkit.Must(os.ReadFile("testdata/format2.json")), &stores))
	inWorld(t, func(w *world) {
		ctx, moved := w.Context(), time.Date(2027, 1, 2, 12, 1, 25, 0, time.UTC)
		time.Sleep(time.Until(moved))
		old, store := firntest.NewStore(), &replicated{firntest.NewStore(), "db3", "table3"}
		w.load(old, stores.Old)
		w.load(store, stores.New)

		sealed := testkit.Must(firn.InspectEra(ctx, old))
		wantEqual(w, "old era", fmt.Sprint(sealed.State, " ", sealed.MovedTo, " ", sealed.Began), "moved postgres://db.example/ids 2027-01-02 12:01:10 +0000 UTC")
		wantIs(w, errOf(firn.OpenCounter(ctx, old, "invoices", firn.CounterOptions{})), firn.ErrMoved)
		wantEqual(w, "records moved", testkit.Must(firn.Move(ctx, old, store, "again")), 8)
		delete(stores.Old, "era") // each record has a seal of its own
		w.load(w.process(), stores.Old)
		wantIs(w, errOf(w.process().tryCounter("invoices")), firn.ErrMoved)

		wantEqual(w, "new era", testkit.Must(firn.InspectEra(ctx, store)), firn.Era{Number: 2, State: firn.EraOpen, Limited: true})
		wantEqual(w, "spaces", len(testkit.Must(firn.Spaces(ctx, store))), 6)
		open := func(name string) *firn.Counter {
			c := testkit.Must(firn.OpenCounter(ctx, store, name, firn.CounterOptions{}))
			w.Cleanup(func() { c.Close() })
			return c
		}
		invoices := open("invoices")
		wantNext(w, invoices, 1305, 1306)                                                               // it has allowed for both eras
		wantIs(w, invoices.Fill(within(w, time.Second), make([]firn.ID, 95)), context.DeadlineExceeded) // its limit is 1,400
		wantNext(w, open("tickets"), 1025)                                                              // it has missed the failover, and its reach is 1,024
		wantNext(w, open("coupons"), 105977, 377173, 250058)                                            // these have missed both
		wantNext(w, open("day:20270102"), 1150)
		wantNext(w, open("day:20270103"), 1050)
		wantIs(w, errOf(firn.OpenCounter(ctx, store, "old", firn.CounterOptions{})), firn.ErrRetired)
		testkit.Check(w, firn.Unretire(ctx, store, "old"))
		wantNext(w, open("old"), 1122)

		// The restore's floor is a hold of 20 minutes ahead, and each era adds a slack.
		opts := pinned(7)
		opts.Logger = w.process().logger()
		gen := testkit.Must(firn.Open(ctx, store, "orders", opts))
		defer gen.Close()
		wantEqual(w, "time", gen.Space().Layout.Time(draw(w, gen, 1)[0]).Format(time.TimeOnly), "12:22:20")
	})
}

func (w *world) load(store firn.Store, records map[string]string) {
	for key, value := range records {
		testkit.Check(w, store.CompareAndSwap(w.Context(), key, nil, []byte(value)))
	}
}

// replicated gives a store a history with a replica that may lag.
type replicated struct {
	firn.Store
	server, data string
}

func (s *replicated) History(context.Context) (firn.History, error) {
	return firn.History{Server: s.server, Data: s.data, Failover: firn.LossyFailover}, nil
}
