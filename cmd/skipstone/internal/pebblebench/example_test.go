package pebblebench_test

import (
	"context"
	"fmt"
	"log"

	"github.com/skipstone/skipstone/bench"
	"github.com/skipstone/skipstone/cmd/skipstone/internal/pebblebench"
)

func ExampleBaseline() {
	report, err := bench.Standard(context.Background(), bench.Options{
		Segments: 4, SegmentKeys: 500, Lookups: 100, Baseline: pebblebench.Baseline(),
	})
	if err != nil {
		log.Fatal(err)
	}
	for _, run := range report.Runs {
		fmt.Println(run.Name) // run.NsPerLookup is the figure to compare
	}
	// Output:
	// filters-on
	// filters-off
	// pebble
	// pebble-seek
	// pebble-compacted
	// pebble-compacted-seek
}
