package firnprom_test

import (
	"testing"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/firnid/firn"
	"github.com/firnid/firn/firnprom"
	"github.com/firnid/firn/firntest"
	"github.com/firnid/firn/internal/testkit"
)

func TestCollector(t *testing.T) {
	ctx, store := t.Context(), firntest.NewStore()
	testkit.Check(t, firn.CreateSnowflake(ctx, store, "events", firn.SnowflakeSpec{}))
	testkit.Check(t, firn.CreateCounter(ctx, store, "seats", firn.CounterSpec{Max: 100}))
	testkit.Check(t, firn.CreateCounter(ctx, store, "day:*", firn.CounterSpec{Ordered: true}))
	open := func(name string, draws int) firn.Source {
		source := testkit.Must(firn.OpenSource(ctx, store, name, firn.Options{MaxSlots: 1}))
		t.Cleanup(func() { source.Close() })
		testkit.Check(t, source.Fill(ctx, make([]firn.ID, draws)))
		return source
	}
	seats := open("seats", 7)
	collector, registry := firnprom.NewCollector(open("events", 1), open("events", 2), seats), prometheus.NewPedanticRegistry()
	registry.MustRegister(collector)
	const absent = -1
	expect := func(want map[string]float64) {
		t.Helper()
		got := map[string]float64{}
		for _, family := range testkit.Must(registry.Gather()) {
			for _, m := range family.GetMetric() {
				got[family.GetName()+" "+m.GetLabel()[0].GetValue()] = m.GetCounter().GetValue() + m.GetGauge().GetValue()
			}
		}
		for series, value := range want {
			if n, found := got[series]; found != (value != absent) || found && n != value {
				t.Errorf("%s is %v (found: %v), want %v", series, n, found, value)
			}
		}
	}
	collector.Add(seats)
	expect(map[string]float64{
		"firn_issued_total events": 3, "firn_slots events": 2, "firn_reserve_failing events": 0, "firn_numbers_left events": absent,
		"firn_issued_total seats": 7, "firn_numbers_left seats": 93, "firn_slots seats": absent,
	})
	collector.Remove(seats)
	collector.Add(open("day:1", 5))
	expect(map[string]float64{"firn_issued_total seats": absent, "firn_issued_total day:1": 5, "firn_hold_left_seconds day:1": absent})
}
