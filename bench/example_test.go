package bench_test

import (
	"context"
	"fmt"
	"log"

	"github.com/skipstone/skipstone/bench"
	"github.com/skipstone/skipstone/bloomblock"
)

func ExampleStandard() {
	report, err := bench.Standard(context.Background(), bench.Options{
		Segments: 8, SegmentKeys: 1000, Lookups: 100, MissRatio: new(1.0),
		Filter: bloomblock.Options{FalsePositiveRate: 1e-12},
	})
	if err != nil {
		log.Fatal(err)
	}
	for _, run := range report.Runs[1:] {
		fmt.Printf("%s: %d misses opened %d segments\n", run.Name, run.Lookups, run.SegmentsOpened)
	}
	// Output:
	// filters-off: 100 misses opened 8 segments
	// filters-new: 100 misses opened 0 segments
}
