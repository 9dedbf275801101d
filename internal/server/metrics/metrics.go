// Package metrics presents the service's counts to Prometheus. It reads them at
// each scrape, so requests pay nothing for it.
package metrics

import (
	"net/http"
	"strings"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/firnid/firn"
	"github.com/firnid/firn/internal/server/service"
	"github.com/firnid/firn/internal/usage"
)

// Handler serves the metrics of every space, and of the process. It checks no token.
func Handler(svc *service.Service, version string) http.Handler {
	registry := prometheus.NewRegistry()
	registry.MustRegister(
		collectors.NewGoCollector(),
		collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}),
		prometheus.CollectorFunc(func(out chan<- prometheus.Metric) { collectServer(out, svc, version) }),
		usage.Collector(func() []usage.Usage { return svc.Usage(new(service.Access)) }),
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
			gauge("firn_era_state", "1 for the state that the era is in.", usage.OneIf(state == era.State), label)
		}
	}
	refusals := prometheus.NewDesc("firn_refusals_total", "Requests and connections that failed or were refused.", []string{"reason"}, nil)
	for kind, count := range svc.Refusals() {
		out <- prometheus.MustNewConstMetric(refusals, prometheus.CounterValue, float64(count), kind.String())
	}
}
