package pebble_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/bloom"
	"github.com/cockroachdb/pebble/v2/objstorage/objstorageprovider"
	"github.com/cockroachdb/pebble/v2/sstable"
	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/skipstone/skipstone/bloomblock"
	"github.com/skipstone/skipstone/internal/workload"
	"github.com/skipstone/skipstone/segment"
)

// tableStyle is one way in which Pebble can write its tables.
type tableStyle struct {
	name        string
	format      pebble.FormatMajorVersion
	compression *sstable.CompressionProfile
}

var tableStyles = []tableStyle{
	{"rows-snappy", pebble.FormatDefault, sstable.SnappyCompression},
	{"columns-snappy", pebble.FormatNewest, sstable.SnappyCompression},
	{"columns-fastest", pebble.FormatNewest, sstable.FastestCompression},
}

type noInfo struct{ pebble.Logger }

func (noInfo) Infof(string, ...any) {}

// options make a compaction one pass into one table, as a merge is.
func (s tableStyle) options() *pebble.Options {
	opts := &pebble.Options{
		FormatMajorVersion:          s.format,
		CacheSize:                   workload.CacheBytes,
		DisableAutomaticCompactions: true,
		DisableTableStats:           true,
		L0StopWritesThreshold:       1 << 30,
		LBaseMaxBytes:               1 << 40,
		Logger:                      noInfo{pebble.DefaultLogger},
	}
	opts.TargetFileSizes[0] = 1 << 30
	opts.Levels[0].FilterPolicy = bloom.FilterPolicy(workload.BitsPerKey)
	opts.Levels[0].Compression = func() *sstable.CompressionProfile { return s.compression }
	opts.EnsureDefaults()
	return opts
}

// write makes a synced table.
func (s tableStyle) write(path string, keys, values [][]byte) error {
	f, err := vfs.Default.Create(path, vfs.WriteCategoryUnspecified)
	if err != nil {
		return err
	}
	opts := s.options()
	w := sstable.NewWriter(objstorageprovider.NewFileWritable(f), opts.MakeWriterOptions(0, opts.FormatMajorVersion.MaxTableFormat()))
	for i := 0; i < len(keys) && err == nil; i++ {
		err = w.Set(keys[i], values[i])
	}
	return errors.Join(err, w.Close())
}

// createSegment makes a synced segment of what fill adds.
func createSegment(path string, fill func(*segment.Writer) error) (err error) {
	f, err := os.Create(path)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, f.Sync(), f.Close()) }()
	w, err := segment.NewWriter(f, segment.Options{Filter: bloomblock.Options{BitsPerKey: workload.BitsPerKey}})
	if err != nil {
		return err
	}
	if err := fill(w); err != nil {
		return err
	}
	_, err = w.Finish()
	return err
}

func writeSegment(path string, keys, values [][]byte) error {
	return createSegment(path, func(w *segment.Writer) (err error) {
		for i := 0; i < len(keys) && err == nil; i++ {
			err = w.Set(keys[i], values[i])
		}
		return err
	})
}

func must(b *testing.B, err error) {
	b.Helper()
	if err != nil {
		b.Fatal(err)
	}
}

// rounds holds one side's times. A slow fsync spoils a mean, so it reports medians.
type rounds struct {
	times     []time.Duration
	sizeBytes int64
}

func (r *rounds) time(b *testing.B, work func() error) {
	start := time.Now()
	must(b, work())
	r.times = append(r.times, time.Since(start))
}

func (r *rounds) median() float64 {
	slices.Sort(r.times)
	return float64(r.times[len(r.times)/2])
}

func fileBytes(b *testing.B, path string) int64 {
	stat, err := os.Stat(path)
	must(b, err)
	return stat.Size()
}

// reportStyles sets our side against Pebble's fastest style and against its smallest.
func reportStyles(b *testing.B, records int, ours *rounds, theirs []rounds) {
	report := func(name string, r *rounds) {
		b.ReportMetric(r.median()/float64(records), name+"-ns/record")
		b.ReportMetric(float64(r.sizeBytes)/float64(records), name+"-B/record")
	}
	report("skipstone", ours)
	fastest, smallest := theirs[0].median(), theirs[0].sizeBytes
	for i, style := range tableStyles {
		report(style.name, &theirs[i])
		fastest, smallest = min(fastest, theirs[i].median()), min(smallest, theirs[i].sizeBytes)
	}
	b.ReportMetric(fastest/ours.median(), "x-speed")
	b.ReportMetric(float64(ours.sizeBytes)/float64(smallest), "x-bytes")
	b.ReportMetric(0, "ns/op")
}

// BenchmarkWriter writes one standard segment and the same records as each
// style of Pebble table, in turn, from creating the file to syncing it.
func BenchmarkWriter(b *testing.B) {
	keys, values := workload.SortedRecords(0, workload.SegmentKeys)
	dir, files := b.TempDir(), 0
	round := func(r *rounds, write func(path string, keys, values [][]byte) error) {
		files++
		path := filepath.Join(dir, fmt.Sprint(files))
		r.time(b, func() error { return write(path, keys, values) })
		r.sizeBytes = fileBytes(b, path)
	}
	var ours rounds
	theirs := make([]rounds, len(tableStyles))
	for b.Loop() {
		round(&ours, writeSegment)
		for i, style := range tableStyles {
			round(&theirs[i], style.write)
		}
	}
	reportStyles(b, len(keys), &ours, theirs)
}
