package bloomblock_test

import (
	"fmt"
	"log"
	"testing"

	"github.com/skipstone/skipstone/bloomblock"
	"github.com/skipstone/skipstone/internal/workload"
)

// An engine's filter hook gets a block whose checksum the engine has verified.
func ExampleProbe() {
	builder, err := bloomblock.NewBuilder(bloomblock.Options{Kind: bloomblock.Ribbon})
	if err != nil {
		log.Fatal(err)
	}
	builder.Add([]byte("apple"))
	block, err := builder.Finish(nil)
	if err != nil {
		log.Fatal(err)
	}

	fmt.Println(bloomblock.Probe(block, []byte("apple")), bloomblock.Probe(block, []byte("pear")))
	// Output: true false
}

func TestProbeAnswersAsTheOpenedFilterDoes(t *testing.T) {
	const added = 1000
	keys := workload.Keys(2*added, workload.Key)
	for _, kind := range []bloomblock.Kind{bloomblock.Bloom, bloomblock.Blocked, bloomblock.Ribbon} {
		builder, err := bloomblock.NewBuilder(bloomblock.Options{Kind: kind, FalsePositiveRate: 0.1, Salt: 7})
		if err != nil {
			t.Fatal(err)
		}
		for _, key := range keys[:added] {
			builder.Add(key)
		}
		// One byte before the block, as an engine's buffer need not be aligned.
		buffer, err := builder.Finish([]byte{0})
		if err != nil {
			t.Fatal(err)
		}
		block := buffer[1:]
		opened, err := bloomblock.Open(block)
		if err != nil {
			t.Fatal(err)
		}

		allocations := testing.AllocsPerRun(1, func() {
			for i, key := range keys {
				want := i < added || opened.MayContain(key)
				if bloomblock.Probe(block, key) != want || bloomblock.ProbeHash(block, bloomblock.Hash(key)) != want {
					t.Fatalf("%v: key %d, want %v", kind, i, want)
				}
			}
		})
		if allocations != 0 {
			t.Errorf("%v: %v allocations", kind, allocations)
		}
	}
}
