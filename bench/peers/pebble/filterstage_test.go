package pebblebench

import (
	"context"
	"io"
	"io/fs"
	"slices"
	"strconv"
	"testing"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/bloom"

	"github.com/skipstone/skipstone/bloomblock"
	"github.com/skipstone/skipstone/internal/bench/duel"
	"github.com/skipstone/skipstone/internal/bench/rig"
	"github.com/skipstone/skipstone/internal/workload"
	"github.com/skipstone/skipstone/lookup"
	"github.com/skipstone/skipstone/segment"
)

// BenchmarkFilterStage asks 1,024 filters about an absent key, with no reads.
// Our side also hashes the key and checks the key ranges.
func BenchmarkFilterStage(b *testing.B) {
	const segments = 1024
	b.Run("equal", func(b *testing.B) { filterStage(b, slices.Repeat([]int{workload.SegmentKeys}, segments)) })
	b.Run("mixed", func(b *testing.B) { filterStage(b, workload.MixedSizes(segments)) })
}

func filterStage(b *testing.B, sizes []int) {
	policy := bloom.FilterPolicy(workload.BitsPerKey)
	var segments []lookup.Segment
	var theirs [][]byte
	var records, theirBytes int
	for i, size := range sizes {
		keys, _ := workload.SortedRecords(uint64(records), size)
		segments = append(segments, lookup.Segment{Name: strconv.Itoa(i), Summary: summaryOf(b, keys)})
		w := policy.NewWriter(pebble.TableFilter)
		for _, key := range keys {
			w.AddKey(key)
		}
		theirs = append(theirs, w.Finish(nil))
		records, theirBytes = records+size, theirBytes+len(theirs[i])
	}
	sliced := readerOf(b, segments)

	absent := duel.NewKeys(rig.Dataset{}, false)
	ours := func(name string, snapshot *lookup.Snapshot) duel.Side {
		return duel.Side{Name: name, Do: func(n int) {
			for range n {
				snapshot.MayContain(absent.Next())
			}
		}}
	}
	var probes, maybes int
	duel.Run(b, ours("sliced", sliced.Snapshot()), duel.Side{Name: "pebble", Do: func(n int) {
		for probes += n; n > 0; n-- {
			key := absent.Next()
			for _, filter := range theirs {
				if policy.MayContain(pebble.TableFilter, filter, key) {
					maybes++
				}
			}
		}
	}})
	b.ReportMetric(8*float64(sliced.Stats().FilterMemoryBytes)/float64(records), "sliced-bits/key")
	b.ReportMetric(8*float64(theirBytes)/float64(records), "pebble-bits/key")
	b.ReportMetric(float64(maybes)/float64(probes), "pebble-maybes/miss")
}

func summaryOf(b *testing.B, keys [][]byte) segment.Summary {
	w, err := segment.NewWriter(io.Discard, segment.Options{
		Filter: bloomblock.Options{BitsPerKey: workload.BitsPerKey}, Compression: segment.NoCompression,
	})
	for i := 0; i < len(keys) && err == nil; i++ {
		err = w.Set(keys[i], nil)
	}
	duel.Must(b, err)
	summary, err := w.Finish()
	duel.Must(b, err)
	return summary
}

func readerOf(b *testing.B, segments []lookup.Segment) *lookup.Reader {
	noFiles := func(context.Context, string) (segment.File, error) { return nil, fs.ErrNotExist }
	r, err := lookup.New(noFiles, lookup.Options{})
	if err == nil {
		err = r.Update(segments)
	}
	duel.Must(b, err)
	b.Cleanup(func() { _ = r.Close() })
	r.Slice()
	return r
}
