package pebble_test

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
		records += size
		theirBytes += len(theirs[i])
	}
	sliced := readerOf(b, segments)

	absent := duel.AbsentKeys()
	snapshot := sliced.Snapshot()
	ours := duel.Side{Name: "sliced", Do: func(n int) {
		for range n {
			snapshot.MayContain(absent.Next())
		}
	}}
	var misses, maybes int
	loop := duel.Side{Name: "pebble", Do: func(n int) {
		misses += n
		for range n {
			key := absent.Next()
			for _, filter := range theirs {
				if policy.MayContain(pebble.TableFilter, filter, key) {
					maybes++
				}
			}
		}
	}}
	duel.Run(b, ours, loop)

	b.ReportMetric(8*float64(sliced.Stats().FilterMemoryBytes)/float64(records), "sliced-bits/key")
	b.ReportMetric(8*float64(theirBytes)/float64(records), "pebble-bits/key")
	b.ReportMetric(float64(maybes)/float64(misses), "pebble-maybes/miss")
}

func summaryOf(b *testing.B, keys [][]byte) segment.Summary {
	w, err := segment.NewWriter(io.Discard, segment.Options{
		Filter: bloomblock.Options{BitsPerKey: workload.BitsPerKey}, Compression: segment.NoCompression,
	})
	duel.Must(b, err)
	for _, key := range keys {
		duel.Must(b, w.Set(key, nil))
	}
	summary, err := w.Finish()
	duel.Must(b, err)
	return summary
}

// readerOf returns a Reader that has arranged the segments' filters in slabs.
func readerOf(b *testing.B, segments []lookup.Segment) *lookup.Reader {
	noFiles := func(context.Context, string) (segment.File, error) { return nil, fs.ErrNotExist }
	r, err := lookup.New(noFiles, lookup.Options{})
	duel.Must(b, err)
	b.Cleanup(func() { _ = r.Close() })
	duel.Must(b, r.Update(segments))
	r.Slice()
	return r
}
