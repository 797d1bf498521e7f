package pebble_test

import (
	"context"
	"errors"
	"math"
	"sync/atomic"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/bloom"
	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/skipstone/skipstone/internal/bench/duel"
	"github.com/skipstone/skipstone/internal/test/storagetest"
	"github.com/skipstone/skipstone/internal/workload"
	"github.com/skipstone/skipstone/lookup/store"
)

// countingFS adds up what is written to any file.
type countingFS struct {
	vfs.FS
	written *atomic.Int64
}

func (fs countingFS) count(f vfs.File, err error) (vfs.File, error) {
	if err != nil {
		return nil, err
	}
	return countingFile{f, fs.written}, nil
}

func (fs countingFS) Create(name string, category vfs.DiskWriteCategory) (vfs.File, error) {
	return fs.count(fs.FS.Create(name, category))
}

func (fs countingFS) ReuseForWrite(old, name string, category vfs.DiskWriteCategory) (vfs.File, error) {
	return fs.count(fs.FS.ReuseForWrite(old, name, category))
}

type countingFile struct {
	vfs.File
	written *atomic.Int64
}

func (f countingFile) Write(p []byte) (int, error) {
	f.written.Add(int64(len(p)))
	return f.File.Write(p)
}

// BenchmarkSmallCommits makes 4,000 synced commits of 100 records to each engine,
// with its upkeep running, and counts all that they write. Pebble has its default
// options and a Bloom filter. Run it with -benchtime 1x.
func BenchmarkSmallCommits(b *testing.B) {
	b.Run("standard", func(b *testing.B) { smallCommits(b, math.MaxInt) })
	b.Run("40-byte records", func(b *testing.B) { smallCommits(b, 40-workload.KeyBytes) })
}

func smallCommits(b *testing.B, valueBytes int) {
	const commitKeys = 100
	// Both engines have this long to finish their upkeep: two of Maintain's intervals.
	const drain = 2 * time.Second
	for b.Loop() {
		var theirBytes atomic.Int64
		opts := &pebble.Options{FS: countingFS{vfs.Default, &theirBytes}, FormatMajorVersion: pebble.FormatNewest, Logger: logger}
		opts.Levels[0].FilterPolicy = bloom.FilterPolicy(workload.BitsPerKey)
		db, err := pebble.Open(b.TempDir(), opts)
		duel.Must(b, err)

		counter := storagetest.Count(store.Dir(b.TempDir()))
		s := duel.OpenStore(b, counter, store.Options{Create: true})
		ctx, stop := context.WithCancel(b.Context())
		maintained := make(chan error, 1)
		go func() { maintained <- s.Maintain(ctx, store.MaintainOptions{}) }()

		var first uint64
		fill := func(set func(key, value []byte) error) {
			duel.Must(b, workload.Each(first, commitKeys, func(key, value []byte) error {
				return set(key, value[:min(len(value), valueBytes)])
			}))
		}
		ourCommit := duel.Side{Ops: 1, Do: func(int) {
			batch := s.NewBatch(b.Context())
			fill(batch.Set)
			_, err := batch.Commit(b.Context())
			duel.Must(b, err)
		}}
		theirCommit := duel.Side{Ops: 1, Do: func(int) {
			batch := db.NewBatch()
			fill(func(key, value []byte) error { return batch.Set(key, value, nil) })
			duel.Must(b, batch.Commit(pebble.Sync))
			duel.Must(b, batch.Close())
		}}
		theirCommit.After = func() { first += commitKeys }
		times := duel.Time(duel.Rounds(duel.Scale(4000)), ourCommit, theirCommit)

		time.Sleep(drain)
		stop()
		if err := <-maintained; !errors.Is(err, context.Canceled) {
			b.Fatal(err)
		}
		duel.Must(b, db.Close())

		roots := counter.Bytes("", storagetest.SwapManifest)
		ours := float64(roots + counter.Bytes("", storagetest.Write))
		theirs := float64(theirBytes.Load())
		b.ReportMetric(ours/1e6, "skipstone-MB")
		b.ReportMetric(theirs/1e6, "pebble-MB")
		b.ReportMetric(ours/theirs, "skipstone/pebble-bytes")
		b.ReportMetric(float64(roots)/1e6, "roots-MB")
		for _, folder := range []string{"checkpoints", "filters", "segments"} {
			b.ReportMetric(float64(counter.Bytes(folder, storagetest.Write))/1e6, folder+"-MB")
		}
		b.ReportMetric(times[0].Mean(), "skipstone-commit-ns")
		b.ReportMetric(times[1].Mean(), "pebble-commit-ns")
		b.ReportMetric(float64(len(s.Segments())), "segments-after")
	}
	duel.HideTime(b)
}
