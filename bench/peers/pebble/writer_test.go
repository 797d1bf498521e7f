package pebble_test

import (
	"errors"
	"math"
	"os"
	"path/filepath"
	"testing"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/bloom"
	"github.com/cockroachdb/pebble/v2/objstorage/objstorageprovider"
	"github.com/cockroachdb/pebble/v2/sstable"
	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/skipstone/skipstone/bloomblock"
	"github.com/skipstone/skipstone/internal/bench/duel"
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

// options make a compaction one pass into one table, as a merge is.
func (s tableStyle) options() *pebble.Options {
	opts := &pebble.Options{
		FormatMajorVersion:          s.format,
		CacheSize:                   workload.CacheBytes,
		DisableAutomaticCompactions: true,
		DisableTableStats:           true,
		L0StopWritesThreshold:       1 << 30,
		LBaseMaxBytes:               1 << 40,
		Logger:                      logger,
	}
	opts.TargetFileSizes[0] = 1 << 30
	opts.Levels[0].FilterPolicy = bloom.FilterPolicy(workload.BitsPerKey)
	opts.Levels[0].Compression = func() *sstable.CompressionProfile { return s.compression }
	opts.EnsureDefaults()
	return opts
}

// write makes a synced table.
func (s tableStyle) write(path string, keys, values [][]byte) (err error) {
	f, err := vfs.Default.Create(path, vfs.WriteCategoryUnspecified)
	if err != nil {
		return err
	}
	opts := s.options()
	w := sstable.NewWriter(objstorageprovider.NewFileWritable(f), opts.MakeWriterOptions(0, opts.FormatMajorVersion.MaxTableFormat()))
	defer func() { err = errors.Join(err, w.Close()) }()
	return setAll(w.Set, keys, values)
}

func setAll(set func(key, value []byte) error, keys, values [][]byte) error {
	for i, key := range keys {
		if err := set(key, values[i]); err != nil {
			return err
		}
	}
	return nil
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
	return createSegment(path, func(w *segment.Writer) error { return setAll(w.Set, keys, values) })
}

// writer is a side whose turn writes one file, of sizeBytes.
type writer struct {
	duel.Side
	sizeBytes int64
}

// fileWriter times write, and removes its file off the clock.
func fileWriter(b *testing.B, name string, write func(path string) error) *writer {
	path := filepath.Join(b.TempDir(), "output")
	w := &writer{Side: duel.Side{Name: name}}
	w.Do = func(int) { duel.Must(b, write(path)) }
	w.After = func() {
		stat, err := os.Stat(path)
		duel.Must(b, err)
		w.sizeBytes = stat.Size()
		duel.Must(b, os.Remove(path))
	}
	return w
}

// duelWriters reports times and sizes per record, and sets ours against Pebble's
// fastest style and against its smallest.
func duelWriters(b *testing.B, records int, ours *writer, theirs func(tableStyle) *writer) {
	writers := []*writer{ours}
	for _, style := range tableStyles {
		writers = append(writers, theirs(style))
	}
	var sides []duel.Side
	for _, w := range writers {
		w.Ops = records
		sides = append(sides, w.Side)
	}
	times := duel.Run(b, sides...)

	fastest := math.Inf(1)
	smallest := int64(math.MaxInt64)
	for i, w := range writers {
		b.ReportMetric(float64(w.sizeBytes)/float64(records), w.Name+"-B/record")
		if w != ours {
			fastest = min(fastest, times[i].Over(times[0]).Median())
			smallest = min(smallest, w.sizeBytes)
		}
	}
	b.ReportMetric(fastest, "x-speed")
	b.ReportMetric(float64(ours.sizeBytes)/float64(smallest), "x-bytes")
}

// BenchmarkWriter writes one standard segment and the same records as each
// style of Pebble table, in turn, from creating the file to syncing it.
func BenchmarkWriter(b *testing.B) {
	keys, values := workload.SortedRecords(0, workload.SegmentKeys)
	ours := fileWriter(b, "skipstone", func(path string) error { return writeSegment(path, keys, values) })
	duelWriters(b, len(keys), ours, func(style tableStyle) *writer {
		return fileWriter(b, style.name, func(path string) error { return style.write(path, keys, values) })
	})
}
