package slab

import (
	"slices"
	"testing"

	"github.com/skipstone/skipstone/bloomblock"
	"github.com/skipstone/skipstone/internal/workload"
)

func BenchmarkArrange(b *testing.B) {
	var f fixture
	f.add(b, 1024, workload.SegmentKeys, bloomblock.Options{BitsPerKey: workload.BitsPerKey})
	lone := f.columns
	b.SetBytes(NewSet(lone).MemoryBytes())
	for b.Loop() {
		f.columns = slices.Clone(lone)
		f.arrange(b.Context())
	}
}
