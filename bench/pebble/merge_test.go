package pebble_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/cockroachdb/pebble/v2"

	"github.com/skipstone/skipstone/internal/workload"
	"github.com/skipstone/skipstone/segment"
)

const mergedSegments = 128

// writeInputs writes the standard segments with write, and returns their paths.
func writeInputs(b *testing.B, write func(path string, keys, values [][]byte) error) []string {
	dir := b.TempDir()
	paths := make([]string, mergedSegments)
	for i := range paths {
		paths[i] = filepath.Join(dir, fmt.Sprint(i))
		keys, values := workload.SortedRecords(uint64(i)*workload.SegmentKeys, workload.SegmentKeys)
		must(b, write(paths[i], keys, values))
	}
	return paths
}

func mergeSegments(ctx context.Context, output string, inputs []string) (err error) {
	var sources []segment.Source
	for _, path := range inputs {
		r, openErr := segment.OpenFile(ctx, path)
		if openErr != nil {
			return openErr
		}
		defer func() { err = errors.Join(err, r.Close()) }()
		sources = append(sources, r.NewCursor(ctx))
	}
	return createSegment(output, func(w *segment.Writer) error { return segment.Merge(ctx, w, sources, segment.MergeOptions{}) })
}

// compactTables times only the compaction of a database that has ingested inputs.
func compactTables(b *testing.B, r *rounds, style tableStyle, inputs []string) {
	dir := b.TempDir()
	db, err := pebble.Open(filepath.Join(dir, "db"), style.options())
	must(b, err)
	for _, input := range inputs {
		link := filepath.Join(dir, "input.sst") // ingesting removes it
		must(b, os.Link(input, link))
		must(b, db.Ingest(b.Context(), []string{link}))
	}
	pastEveryKey := []byte("\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff")
	r.time(b, func() error { return db.Compact(b.Context(), []byte{}, pastEveryKey, true) })
	metrics := db.Metrics()
	if total := metrics.Total(); metrics.Compact.Count != 1 || total.TablesCount != 1 {
		b.Fatalf("%d compactions left %d tables, and a fair comparison has one of each", metrics.Compact.Count, total.TablesCount)
	}
	r.sizeBytes = metrics.Total().TablesSize
	must(b, errors.Join(db.Close(), os.RemoveAll(dir)))
}

// BenchmarkMerge merges 128 standard segments, from opening them to syncing the
// output, and has Pebble compact the same records in each style of table.
func BenchmarkMerge(b *testing.B) {
	segments := writeInputs(b, writeSegment)
	tables := make([][]string, len(tableStyles))
	for i, style := range tableStyles {
		tables[i] = writeInputs(b, style.write)
	}
	output := filepath.Join(b.TempDir(), "merged")
	var ours rounds
	theirs := make([]rounds, len(tableStyles))
	for b.Loop() {
		ours.time(b, func() error { return mergeSegments(b.Context(), output, segments) })
		ours.sizeBytes = fileBytes(b, output)
		must(b, os.Remove(output))
		for i, style := range tableStyles {
			compactTables(b, &theirs[i], style, tables[i])
		}
	}
	reportStyles(b, mergedSegments*workload.SegmentKeys, &ours, theirs)
}
