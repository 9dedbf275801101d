// Package firnprom gives generators and counters to Prometheus, under the names
// that "firn serve" uses, such as firn_issued_total and firn_hold_left_seconds.
//
//	prometheus.MustRegister(firnprom.NewCollector(gen, counter))
package firnprom

import (
	"maps"
	"slices"
	"sync"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/firnid/firn"
	"github.com/firnid/firn/internal/usage"
)

// A Collector reads its sources' Status at each scrape, and never calls a store.
// Each space has its name in the label "space", and sources of one name are summed.
//
// It is safe for concurrent use. A registry takes only one, so give it all the sources.
type Collector struct {
	metrics prometheus.Collector

	mu      sync.Mutex
	sources map[firn.Source]struct{}
}

// NewCollector returns a collector of these generators and counters.
func NewCollector(sources ...firn.Source) *Collector {
	c := &Collector{sources: map[firn.Source]struct{}{}}
	c.metrics = usage.Collector(c.report)
	for _, source := range sources {
		c.Add(source)
	}
	return c
}

// Add starts to report on a source, unless it does already.
func (c *Collector) Add(source firn.Source) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.sources[source] = struct{}{}
}

// Remove stops reporting on a source. Call it when you close one.
func (c *Collector) Remove(source firn.Source) {
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.sources, source)
}

// Describe implements [prometheus.Collector].
func (c *Collector) Describe(out chan<- *prometheus.Desc) { c.metrics.Describe(out) }

// Collect implements [prometheus.Collector].
func (c *Collector) Collect(out chan<- prometheus.Metric) { c.metrics.Collect(out) }

func (c *Collector) report() []usage.Usage {
	c.mu.Lock()
	defer c.mu.Unlock()
	byName := map[string]usage.Usage{}
	for source := range c.sources {
		name := source.Space().Name
		u := byName[name].Plus(source)
		u.Space = name
		byName[name] = u
	}
	return slices.Collect(maps.Values(byName))
}
