package pebble_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/cockroachdb/pebble/v2"

	"github.com/skipstone/skipstone/internal/bench/duel"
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
		duel.Must(b, write(paths[i], keys, values))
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

// compactor times only the compaction of a database that has ingested inputs.
func compactor(b *testing.B, style tableStyle, inputs []string) *writer {
	var db *pebble.DB
	dir := b.TempDir()
	w := &writer{Side: duel.Side{Name: style.name}}
	w.Before = func() {
		var err error
		db, err = pebble.Open(filepath.Join(dir, "db"), style.options())
		duel.Must(b, err)
		for _, input := range inputs {
			link := filepath.Join(dir, "input.sst") // ingesting removes it
			duel.Must(b, os.Link(input, link))
			duel.Must(b, db.Ingest(b.Context(), []string{link}))
		}
	}
	pastEveryKey := bytes.Repeat([]byte{0xff}, workload.KeyBytes+1)
	w.Do = func(int) { duel.Must(b, db.Compact(b.Context(), []byte{}, pastEveryKey, true)) }
	w.After = func() {
		metrics := db.Metrics()
		if total := metrics.Total(); metrics.Compact.Count != 1 || total.TablesCount != 1 {
			b.Fatalf("%d compactions left %d tables, and a fair comparison has one of each", metrics.Compact.Count, total.TablesCount)
		}
		w.sizeBytes = metrics.Total().TablesSize
		duel.Must(b, errors.Join(db.Close(), os.RemoveAll(filepath.Join(dir, "db"))))
	}
	return w
}

// BenchmarkMerge merges 128 standard segments, from opening them to syncing the
// output, and has Pebble compact the same records in each style of table.
func BenchmarkMerge(b *testing.B) {
	segments := writeInputs(b, writeSegment)
	ours := fileWriter(b, "skipstone", func(path string) error { return mergeSegments(b.Context(), path, segments) })
	duelWriters(b, mergedSegments*workload.SegmentKeys, ours, func(style tableStyle) *writer {
		return compactor(b, style, writeInputs(b, style.write))
	})
}
