package page_test

import (
	"context"
	"sync/atomic"

	"github.com/firnid/firn"
	"github.com/firnid/firn/firntest"
	"github.com/firnid/firn/internal/testkit"
)

// A namedStore shows whichever history it was last given.
type namedStore struct {
	firn.Store
	history atomic.Pointer[firn.History]
}

func (s *namedStore) History(context.Context) (firn.History, error) { return *s.history.Load(), nil }

func eras(v *visit) {
	store := &namedStore{Store: v.store}
	store.history.Store(&firn.History{Server: "a", Data: "first", Failover: firn.LossyFailover})
	v.counter("invoices", firn.CounterSpec{Slack: 5000})
	v.counter("order:*", firn.CounterSpec{})
	testkit.Check(v, firn.RaiseBy(v.Context(), store, "order:asia", 1))
	v.serveFrom(store, nil)
	testkit.Check(v, v.draw("invoices", 1))
	v.open()
	v.see("#state", "Live")
	v.see("#detail", "Slack", "5,000")

	store.history.Store(&firn.History{Server: "b", Data: "first", Failover: firn.LossyFailover})
	v.see("#state", "Waiting after a failover")
	v.see("#trouble", "resumes by itself")
	v.photograph("waiting")
	v.see("#state", "Live")

	store.history.Store(&firn.History{Server: "b", Data: "reloaded", Failover: firn.LossyFailover})
	v.see("#state", "Store in doubt")
	v.see("#trouble", "firn recover --skip N")
	v.see(`#rows [data-key="invoices"] .warning`, "rewound")
	v.see(troubleWith("order:*"), "rewound")
	v.see("#health h2", "2 spaces in trouble") // the family speaks for its members
	v.photograph("doubt")

	testkit.Check(v, firn.Recover(v.Context(), store, 1000))
	testkit.Must(firn.Move(v.Context(), store, firntest.NewStore(), "<b>new</b>.db"))
	v.see("#state", "Store moved")
	v.see("#trouble", "<b>new</b>.db")
	v.photograph("moved")
}
