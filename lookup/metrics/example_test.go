package metrics_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/skipstone/skipstone/lookup/metrics"
	"github.com/skipstone/skipstone/lookup/store"
)

func ExampleNewCollector() {
	check := func(err error) {
		if err != nil {
			log.Panic(err)
		}
	}
	ctx := context.Background()
	dir, err := os.MkdirTemp("", "store")
	check(err)
	defer func() { check(os.RemoveAll(dir)) }()
	s, err := store.Open(ctx, store.Dir(dir), store.Options{Create: true})
	check(err)
	defer func() { check(s.Close()) }()

	registry := prometheus.NewRegistry()
	registry.MustRegister(metrics.NewCollector(s.Stats))

	batch := s.NewBatch(ctx)
	check(errors.Join(batch.Set([]byte("apple"), nil), batch.Set([]byte("pear"), nil)))
	_, err = batch.Commit(ctx)
	check(err)
	_, _, err = s.Get(ctx, []byte("pear"))
	check(err)

	families, err := registry.Gather()
	check(err)
	for _, family := range families {
		if family.GetName() == "skipstone_filter_positives_total" {
			fmt.Println(family.GetName(), family.GetMetric()[0].GetCounter().GetValue())
		}
	}
	// Output: skipstone_filter_positives_total 1
}
