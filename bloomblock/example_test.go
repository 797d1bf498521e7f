package bloomblock_test

import (
	"fmt"
	"log"

	"github.com/skipstone/skipstone/bloomblock"
)

func Example() {
	builder, err := bloomblock.NewBuilder(bloomblock.Options{FalsePositiveRate: 0.01})
	if err != nil {
		log.Fatal(err)
	}
	for _, key := range []string{"apple", "pear", "plum"} {
		builder.Add([]byte(key))
	}
	block, err := builder.Finish(nil) // bytes to keep beside the data
	if err != nil {
		log.Fatal(err)
	}

	filter, err := bloomblock.Open(block)
	if err != nil {
		log.Print(err) // filter is nil, and answers "maybe" to every key
	}
	fmt.Println(filter.MayContain([]byte("pear")), filter.MayContain([]byte("fig")))
	// Output: true false
}

func ExampleSize() {
	size, err := bloomblock.Size(1000, 0.01)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%d bits, %d hashes, %d bytes, %.3f%%\n", size.Bits, size.Hashes, size.Bytes, 100*size.Rate)
	// Output: 9586 bits, 7 hashes, 1199 bytes, 1.003%
}

func ExampleEstimate() {
	for _, kind := range []bloomblock.Kind{bloomblock.Bloom, bloomblock.Blocked, bloomblock.Ribbon} {
		size, err := bloomblock.Estimate(1_000_000, bloomblock.Options{Kind: kind, FalsePositiveRate: 0.001})
		if err != nil {
			log.Fatal(err)
		}
		fmt.Printf("%v: %d bytes, %.3f%%\n", kind, size.Bytes, 100*size.Rate)
	}
	// Output:
	// bloom: 1835040 bytes, 0.087%
	// blocked: 1965664 bytes, 0.100%
	// ribbon: 1261009 bytes, 0.100%
}

func ExamplePlan() {
	keyCounts := []uint64{10_000, 100_000, 1_000_000}
	plan, err := bloomblock.Plan(keyCounts, bloomblock.Ribbon, bloomblock.Budget{MemoryBytes: 1 << 20})
	if err != nil {
		log.Fatal(err)
	}
	for i, opts := range plan {
		fmt.Printf("%d keys: %.3f%% in %d bytes\n", keyCounts[i], 100*opts.FalsePositiveRate, opts.MaxBytes)
	}
	// Output:
	// 10000 keys: 0.006% in 18026 bytes
	// 100000 keys: 0.049% in 139120 bytes
	// 1000000 keys: 0.765% in 891430 bytes
}
