package pebblebench

import (
	"errors"
	"math"
	"os"
	"path/filepath"
	"testing"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/bloom"
	"github.com/cockroachdb/pebble/v2/sstable"

	"github.com/skipstone/skipstone/bloomblock"
	"github.com/skipstone/skipstone/internal/bench/duel"
	"github.com/skipstone/skipstone/internal/bench/rig"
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
		Logger:                      silent{pebble.DefaultLogger},
	}
	opts.TargetFileSizes[0] = 1 << 30
	opts.Levels[0].FilterPolicy = bloom.FilterPolicy(workload.BitsPerKey)
	opts.Levels[0].Compression = func() *sstable.CompressionProfile { return s.compression }
	opts.EnsureDefaults()
	return opts
}

// write makes a synced table.
func (s tableStyle) write(path string, keys, values [][]byte) error {
	opts := s.options()
	return writeTable(path, opts.MakeWriterOptions(0, opts.FormatMajorVersion.MaxTableFormat()), func(visit rig.Visit) (err error) {
		for i := 0; i < len(keys) && err == nil; i++ {
			err = visit(keys[i], values[i], false)
		}
		return err
	})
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

// writer is a side whose turn writes one file, of sizeBytes.
type writer struct {
	duel.Side
	sizeBytes int64
}

// fileWriter times write, and removes its file off the clock.
func fileWriter(b *testing.B, name string, write func(path string) error) *writer {
	path, w := filepath.Join(b.TempDir(), "output"), new(writer)
	w.Side = duel.Side{Name: name, Do: func(int) { duel.Must(b, write(path)) }, After: func() {
		stat, err := os.Stat(path)
		duel.Must(b, errors.Join(err, os.Remove(path)))
		w.sizeBytes = stat.Size()
	}}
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
	fastest, smallest := math.Inf(1), int64(math.MaxInt64)
	for i, w := range writers {
		b.ReportMetric(float64(w.sizeBytes)/float64(records), w.Name+"-B/record")
		if w != ours {
			fastest, smallest = min(fastest, times[i].Over(times[0]).Median()), min(smallest, w.sizeBytes)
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
