// Package metrics reports a lookup.Reader, a store, an index or a guard to Prometheus.
//
// A collector calls its function once for each scrape, and costs lookups
// nothing. To register several of one sort, give each its own labels with
// [prometheus.WrapRegistererWith].
package metrics

import (
	"github.com/prometheus/client_golang/prometheus"

	"github.com/skipstone/skipstone/internal/fault"
)

// collector turns one reading of stats into a metric for each of its series.
type collector[S any] struct {
	stats  func() S
	series []series[S]
}

// series is one metric, and how to read it from the stats.
type series[S any] struct {
	desc  *prometheus.Desc
	kind  prometheus.ValueType
	value func(*S) float64
}

const namespace = "skipstone_"

func counter[S any](name, help string, value func(*S) uint64) series[S] {
	desc := prometheus.NewDesc(namespace+name+"_total", help, nil, nil)
	return series[S]{desc: desc, kind: prometheus.CounterValue, value: func(s *S) float64 { return float64(value(s)) }}
}

func gauge[S any, N int | int64 | uint64 | float64](name, help string, value func(*S) N) series[S] {
	desc := prometheus.NewDesc(namespace+name, help, nil, nil)
	return series[S]{desc: desc, kind: prometheus.GaugeValue, value: func(s *S) float64 { return float64(value(s)) }}
}

// flag is a gauge of 1 or 0.
func flag[S any](name, help string, labels prometheus.Labels, isSet func(*S) bool) series[S] {
	value := func(s *S) float64 {
		if isSet(s) {
			return 1
		}
		return 0
	}
	return series[S]{desc: prometheus.NewDesc(namespace+name, help, nil, labels), kind: prometheus.GaugeValue, value: value}
}

func (c *collector[S]) Describe(descs chan<- *prometheus.Desc) {
	if c.stats == nil {
		descs <- prometheus.NewInvalidDesc(fault.Invalid("a collector needs a stats function"))
		return
	}
	for _, s := range c.series {
		descs <- s.desc
	}
}

func (c *collector[S]) Collect(metrics chan<- prometheus.Metric) {
	stats := c.stats()
	for _, s := range c.series {
		metrics <- prometheus.MustNewConstMetric(s.desc, s.kind, s.value(&stats))
	}
}
