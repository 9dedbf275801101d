// Package metrics presents the service's counts to Prometheus. It reads them at
// each scrape, so requests pay nothing for it.
package metrics

import (
	"net/http"
	"strings"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/firnid/firn"
	"github.com/firnid/firn/internal/server/service"
)

// Handler serves the metrics of every space, and of the process. It checks no token.
func Handler(svc *service.Service, version string) http.Handler {
	registry := prometheus.NewRegistry()
	registry.MustRegister(
		collectors.NewGoCollector(),
		collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}),
		prometheus.CollectorFunc(func(out chan<- prometheus.Metric) { collectServer(out, svc, version) }),
		spaceCollector{svc, spaceMetrics()},
	)
	return promhttp.HandlerFor(registry, promhttp.HandlerOpts{})
}

func collectServer(out chan<- prometheus.Metric, svc *service.Service, version string) {
	gauge := func(name, help string, value float64, labels prometheus.Labels) {
		out <- prometheus.MustNewConstMetric(prometheus.NewDesc(name, help, nil, labels), prometheus.GaugeValue, value)
	}
	gauge("firn_build_info", "Always 1, with the version as a label.", 1, prometheus.Labels{"version": version})
	gauge("firn_connections", "Open connections, over all protocols.", float64(svc.Connections()), nil)
	gauge("firn_max_connections", "The limit of open connections.", float64(svc.Config().MaxConnections), nil)
	gauge("firn_max_spaces", "The limit of open spaces.", float64(svc.Config().MaxSpaces), nil)
	if era := svc.Era(); era.State != "" {
		gauge("firn_era", "The store's era, which rises whenever it may have lost writes.", float64(era.Number), nil)
		for _, state := range []firn.EraState{firn.EraOpen, firn.EraWaiting, firn.EraInDoubt, firn.EraMoved, firn.EraFilling} {
			label := prometheus.Labels{"state": strings.ReplaceAll(string(state), " ", "_")}
			gauge("firn_era_state", "1 for the state that the era is in.", oneIf(state == era.State), label)
		}
	}
	refusals := prometheus.NewDesc("firn_refusals_total", "Requests and connections that failed or were refused.", []string{"reason"}, nil)
	for kind, count := range svc.Refusals() {
		out <- prometheus.MustNewConstMetric(refusals, prometheus.CounterValue, float64(count), kind.String())
	}
}

// A spaceMetric has one series for each space or family to which it applies.
// Elsewhere it is absent, since a 0 would set off alerts.
type spaceMetric struct {
	desc    *prometheus.Desc
	kind    prometheus.ValueType
	applies func(usage) bool
	value   func(usage) float64
}

type usage = service.Usage

func spaceMetrics() []spaceMetric {
	const counter, gauge = prometheus.CounterValue, prometheus.GaugeValue
	desc := func(name, help string) *prometheus.Desc {
		return prometheus.NewDesc(name, help, []string{"space"}, nil)
	}
	always := func(usage) bool { return true }
	open := func(u usage) bool { return u.Open > 0 }
	holding := func(u usage) bool { return open(u) && !u.Ordered }
	snowflakes := func(u usage) bool { return u.Kind == firn.KindSnowflake }
	counters := func(u usage) bool { return open(u) && !snowflakes(u) }
	return []spaceMetric{
		{desc("firn_issued_total", "IDs issued."),
			counter, always, func(u usage) float64 { return float64(u.Issued) }},
		{desc("firn_waits_total", "Requests that had to wait for the clock or the store."),
			counter, always, func(u usage) float64 { return float64(u.Waits) }},
		{desc("firn_store_errors_total", "Failed attempts to reserve."),
			counter, always, func(u usage) float64 { return float64(u.StoreErrors) }},
		{desc("firn_rewinds_total", "Times that the store was found to have gone back."),
			counter, always, func(u usage) float64 { return float64(u.Rewinds) }},
		{desc("firn_open_spaces", "1 for a space, and for a family how many members are open."),
			gauge, always, func(u usage) float64 { return float64(u.Open) }},
		{desc("firn_reserve_failing", "1 if the latest attempt to reserve failed."),
			gauge, open, func(u usage) float64 { return oneIf(u.Err != nil) }},
		{desc("firn_hold_left_seconds", "How long IDs can be issued without the store; for a counter, at its current rate."),
			gauge, holding, func(u usage) float64 { return u.HoldLeft.Seconds() }},
		{desc("firn_lead_seconds", "How far the time in the newest ID is ahead of the clock."),
			gauge, snowflakes, func(u usage) float64 { return u.Lead.Seconds() }},
		{desc("firn_slots", "Slots that this server holds."),
			gauge, snowflakes, func(u usage) float64 { return float64(len(u.Slots)) }},
		{desc("firn_clock_steps_total", "Times that the clock went back, or leapt by over a second."),
			counter, snowflakes, func(u usage) float64 { return float64(u.ClockSteps) }},
		{desc("firn_time_left_seconds", "How long until the layout runs out."),
			gauge, snowflakes, timeLeft},
		{desc("firn_stock_numbers", "Numbers that this server has reserved and not yet issued."),
			gauge, counters, func(u usage) float64 { return float64(u.Stock) }},
		{desc("firn_numbers_left", "Numbers that this server could still issue, as of its latest write."),
			gauge, counters, func(u usage) float64 { return float64(u.Left) }},
	}
}

func oneIf(holds bool) float64 {
	if holds {
		return 1
	}
	return 0
}

// timeLeft counts in seconds, since a layout can outlast the longest Duration.
func timeLeft(u usage) float64 { return float64(max(u.Ends.Unix()-time.Now().Unix(), 0)) }

type spaceCollector struct {
	svc     *service.Service
	metrics []spaceMetric
}

func (c spaceCollector) Describe(out chan<- *prometheus.Desc) {
	for _, m := range c.metrics {
		out <- m.desc
	}
}

func (c spaceCollector) Collect(out chan<- prometheus.Metric) {
	for _, u := range c.svc.Usage(new(service.Access)) {
		for _, m := range c.metrics {
			if m.applies(u) {
				out <- prometheus.MustNewConstMetric(m.desc, m.kind, m.value(u), u.Space)
			}
		}
	}
}
