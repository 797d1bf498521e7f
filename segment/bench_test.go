package segment

import (
	"io"
	"testing"

	"github.com/skipstone/skipstone/bloomblock"
	"github.com/skipstone/skipstone/internal/workload"
)

// BenchmarkWrite is the writer's own time, without a disk.
func BenchmarkWrite(b *testing.B) {
	keys, values := workload.SortedRecords(0, workload.SegmentKeys)
	for _, codec := range []Compression{NoCompression, S2, Zstd} {
		b.Run(codec.String(), func(b *testing.B) {
			var summary Summary
			for b.Loop() {
				w, err := NewWriter(io.Discard, Options{Compression: codec, Filter: bloomblock.Options{BitsPerKey: workload.BitsPerKey}})
				for i := 0; i < len(keys) && err == nil; i++ {
					err = w.Set(keys[i], values[i])
				}
				check(b, err)
				summary, err = w.Finish()
				check(b, err)
			}
			b.ReportMetric(float64(b.Elapsed())/float64(b.N*len(keys)), "ns/record")
			b.ReportMetric(float64(summary.SizeBytes)/float64(len(keys)), "B/record")
		})
	}
}
