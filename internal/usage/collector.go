package usage

import (
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/firnid/firn"
)

// A spaceMetric has one series for each space or family to which it applies.
// Elsewhere it is absent, since a 0 would set off alerts.
type spaceMetric struct {
	desc    *prometheus.Desc
	kind    prometheus.ValueType
	applies func(Usage) bool
	value   func(Usage) float64
}

func spaceMetrics() []spaceMetric {
	const counter, gauge = prometheus.CounterValue, prometheus.GaugeValue
	desc := func(name, help string) *prometheus.Desc {
		return prometheus.NewDesc(name, help, []string{"space"}, nil)
	}
	always := func(Usage) bool { return true }
	open := func(u Usage) bool { return u.Open > 0 }
	holding := func(u Usage) bool { return open(u) && !u.Ordered }
	snowflakes := func(u Usage) bool { return u.Kind == firn.KindSnowflake }
	counters := func(u Usage) bool { return open(u) && !snowflakes(u) }
	return []spaceMetric{
		{desc("firn_issued_total", "IDs issued."),
			counter, always, func(u Usage) float64 { return float64(u.Issued) }},
		{desc("firn_waits_total", "Requests that had to wait for the clock or the store."),
			counter, always, func(u Usage) float64 { return float64(u.Waits) }},
		{desc("firn_store_errors_total", "Failed attempts to reserve."),
			counter, always, func(u Usage) float64 { return float64(u.StoreErrors) }},
		{desc("firn_rewinds_total", "Times that the store was found to have gone back."),
			counter, always, func(u Usage) float64 { return float64(u.Rewinds) }},
		{desc("firn_open_spaces", "1 for a space, and for a family how many members are open."),
			gauge, always, func(u Usage) float64 { return float64(u.Open) }},
		{desc("firn_reserve_failing", "1 if the latest attempt to reserve failed."),
			gauge, open, func(u Usage) float64 { return OneIf(u.Err != nil) }},
		{desc("firn_hold_left_seconds", "How long IDs can be issued without the store; for a counter, at its current rate."),
			gauge, holding, func(u Usage) float64 { return u.HoldLeft.Seconds() }},
		{desc("firn_lead_seconds", "How far the time in the newest ID is ahead of the clock."),
			gauge, snowflakes, func(u Usage) float64 { return u.Lead.Seconds() }},
		{desc("firn_slots", "Slots that this process holds."),
			gauge, snowflakes, func(u Usage) float64 { return float64(len(u.Slots)) }},
		{desc("firn_clock_steps_total", "Times that the clock went back, or leapt by over a second."),
			counter, snowflakes, func(u Usage) float64 { return float64(u.ClockSteps) }},
		{desc("firn_time_left_seconds", "How long until the layout runs out."),
			gauge, snowflakes, timeLeft},
		{desc("firn_stock_numbers", "Numbers that this process has reserved and not yet issued."),
			gauge, counters, func(u Usage) float64 { return float64(u.Stock) }},
		{desc("firn_numbers_left", "Numbers that this process could still issue, as of its latest write."),
			gauge, counters, func(u Usage) float64 { return float64(u.Left) }},
		{desc("firn_period_left_seconds", "How long until the count restarts."),
			gauge, func(u Usage) bool { return !u.Restarts.IsZero() }, func(u Usage) float64 { return max(time.Until(u.Restarts).Seconds(), 0) }},
	}
}

// OneIf returns a truth as a metric's value.
func OneIf(holds bool) float64 {
	if holds {
		return 1
	}
	return 0
}

// timeLeft counts in seconds, since a layout can outlast the longest Duration.
func timeLeft(u Usage) float64 { return float64(max(u.Ends.Unix()-time.Now().Unix(), 0)) }

// Collector returns the metrics of what report gives at each scrape.
func Collector(report func() []Usage) prometheus.Collector { return collector{report, spaceMetrics()} }

type collector struct {
	report  func() []Usage
	metrics []spaceMetric
}

func (c collector) Describe(out chan<- *prometheus.Desc) {
	for _, m := range c.metrics {
		out <- m.desc
	}
}

func (c collector) Collect(out chan<- prometheus.Metric) {
	for _, u := range c.report() {
		for _, m := range c.metrics {
			if m.applies(u) {
				out <- prometheus.MustNewConstMetric(m.desc, m.kind, m.value(u), u.Space)
			}
		}
	}
}
