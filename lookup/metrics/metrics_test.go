package metrics_test

import (
	"errors"
	"reflect"
	"regexp"
	"strings"
	"testing"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/testutil"

	"github.com/skipstone/skipstone/lookup"
	"github.com/skipstone/skipstone/lookup/guard"
	"github.com/skipstone/skipstone/lookup/metrics"
)

var wordStart = regexp.MustCompile(`(.)([A-Z])`)

// checkEveryField gives each field of S a value of its own, and expects it
// under the field's name. So a field added to Stats and not here is a failure.
func checkEveryField[S any](t *testing.T, prefix string, newCollector func(func() S) prometheus.Collector) {
	var stats S
	want := map[string]float64{}
	for field, value := range reflect.ValueOf(&stats).Elem().Fields() {
		name := prefix + strings.ToLower(wordStart.ReplaceAllString(field.Name, "${1}_$2"))
		name = strings.Replace(name, "bytes_read", "read_bytes", 1) // Prometheus puts the unit last
		switch {
		case !field.IsExported():
		case field.Type == reflect.TypeFor[error](): // it is no number, and the reason stands for it
		case field.Type == reflect.TypeFor[guard.Reason]():
			value.SetString(string(guard.Unsupported))
			want[prefix+"bypassing/"+value.String()] = 1
		case value.Kind() == reflect.Bool:
			value.SetBool(true)
			want[name] = 1
		default:
			want[name] = float64(10 + len(want))
			value.Set(reflect.ValueOf(want[name]).Convert(field.Type))
		}
	}
	calls := 0
	collector := newCollector(func() S {
		calls++
		return stats
	})
	registry := prometheus.NewPedanticRegistry()
	registry.MustRegister(collector)
	families, err := registry.Gather()
	if err != nil || calls != 1 {
		t.Fatalf("a scrape made %d calls, with error %v", calls, err)
	}
	got := map[string]float64{}
	for _, family := range families {
		name := strings.TrimSuffix(family.GetName(), "_total")
		name = strings.TrimSuffix(name, "_ratio")
		for _, metric := range family.GetMetric() {
			value := metric.GetCounter().GetValue() + metric.GetGauge().GetValue()
			if labels := metric.GetLabel(); len(labels) == 0 {
				got[name] = value
			} else if value != 0 {
				got[name+"/"+labels[0].GetValue()] = value
			}
		}
	}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got  %v\nwant %v", got, want)
	}
	if problems, err := testutil.CollectAndLint(collector); len(problems) > 0 || err != nil {
		t.Errorf("lint: %v, %v", problems, err)
	}
	checkRefused(t, newCollector(nil))
}

// checkRefused checks a collector that has no stats function.
func checkRefused(t *testing.T, collector prometheus.Collector) {
	t.Helper()
	if err := prometheus.NewRegistry().Register(collector); err == nil || !strings.Contains(err.Error(), "needs a stats function") {
		t.Fatalf("registering with no function: got %v", err)
	}

	// Older registries keep only the error's text. Making a metric of the description returns the error itself.
	descs := make(chan *prometheus.Desc, 1)
	collector.Describe(descs)
	if _, err := prometheus.NewConstMetric(<-descs, prometheus.GaugeValue, 0); !errors.Is(err, lookup.ErrInvalid) {
		t.Errorf("with no function: got %v, want ErrInvalid", err)
	}
}

func TestEveryLookupStatIsReported(t *testing.T) {
	checkEveryField(t, "skipstone_", metrics.NewCollector)
}

func TestEveryGuardStatIsReported(t *testing.T) {
	checkEveryField(t, "skipstone_guard_", metrics.NewGuardCollector)
}

func TestEveryIndexStatIsReported(t *testing.T) {
	checkEveryField(t, "skipstone_index_", metrics.NewIndexCollector)
}

func TestCollectorsShareARegistry(t *testing.T) {
	registry := prometheus.NewPedanticRegistry()
	for _, name := range []string{"users", "orders"} {
		prometheus.WrapRegistererWith(prometheus.Labels{"store": name}, registry).MustRegister(
			metrics.NewCollector(func() lookup.Stats { return lookup.Stats{} }),
			metrics.NewGuardCollector(func() guard.Stats { return guard.Stats{} }))
	}
	if count, err := testutil.GatherAndCount(registry, "skipstone_lookups_total", "skipstone_guard_lookups_total"); count != 4 || err != nil {
		t.Errorf("%d series, error %v", count, err)
	}
}
