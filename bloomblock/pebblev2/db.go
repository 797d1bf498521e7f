package pebblev2

import (
	"context"
	"io"

	"github.com/cockroachdb/pebble/v2"

	"github.com/skipstone/skipstone/bloomblock/internal/front"
	"github.com/skipstone/skipstone/lookup/guard"
)

// DB is a Pebble database with a filter in front. It has the methods of
// pebble.DB, with this package's [Batch] in place of Pebble's, and gives the same
// answers. Only Get and Has ask the filter. It is safe for concurrent use.
//
// The filter must see every write, so there is no way to the pebble.DB inside.
type DB struct {
	raw   *pebble.DB
	front *front.Front
}

var _ pebble.Reader = (*DB)(nil)

// Get returns a key's value, which is valid until the closer is closed, or
// pebble.ErrNotFound. A miss that the filter decides allocates nothing.
func (d *DB) Get(key []byte) ([]byte, io.Closer, error) { return d.front.Get(key) }

// Has reports whether the database holds a key.
func (d *DB) Has(key []byte) (bool, error) { return d.front.Has(key) }

// WaitReady waits until the filter may say "no". Answers are right before that,
// and only slower. If the filter could not be built, it returns why: for what the
// filter cannot vouch for, such as remote tables, an [errors.ErrUnsupported].
func (d *DB) WaitReady(ctx context.Context) error { return d.front.WaitReady(ctx) }

// Stats returns the filter's counts and state. metrics.NewGuardCollector gives
// them to Prometheus. Lookups of keys outside Options.Prefixes are not counted.
func (d *DB) Stats() guard.Stats { return d.front.Stats() }

// Close stops the filter's background work and closes Pebble. If the filter is
// trusted, it flushes first and saves the filter, so that the next [Open] reads
// no keys. A failure to do so is logged, and costs only time.
func (d *DB) Close() error { return d.front.Close() }

// Set adds a key to the filter, and sets its value.
func (d *DB) Set(key, value []byte, opts *pebble.WriteOptions) error {
	return d.front.Write(key, func() error { return d.raw.Set(key, value, opts) })
}

// Merge adds a key to the filter, and merges a value into its own.
func (d *DB) Merge(key, value []byte, opts *pebble.WriteOptions) error {
	return d.front.Write(key, func() error { return d.raw.Merge(key, value, opts) })
}

// Apply adds a batch's keys to the filter, and commits the batch.
func (d *DB) Apply(batch *Batch, opts *pebble.WriteOptions) error {
	raw := batch.inner()
	return d.front.Apply(batchKeys{raw}, func() error { return d.raw.Apply(raw, opts) })
}

// ApplyNoSyncWait commits a batch as [DB.Apply] does, and leaves the wait for
// the sync to [Batch.SyncWait].
func (d *DB) ApplyNoSyncWait(batch *Batch, opts *pebble.WriteOptions) error {
	raw := batch.inner()
	return d.front.Apply(batchKeys{raw}, func() error { return d.raw.ApplyNoSyncWait(raw, opts) })
}

// NewBatch returns an empty batch that can only be written.
func (d *DB) NewBatch(opts ...pebble.BatchOption) *Batch {
	return &Batch{raw: d.raw.NewBatch(opts...), db: d}
}

// NewBatchWithSize returns an empty batch that can only be written, with room for size bytes.
func (d *DB) NewBatchWithSize(size int, opts ...pebble.BatchOption) *Batch {
	return &Batch{raw: d.raw.NewBatchWithSize(size, opts...), db: d}
}

// NewIndexedBatch returns an empty batch that can also be read.
func (d *DB) NewIndexedBatch() *Batch { return &Batch{raw: d.raw.NewIndexedBatch(), db: d} }

// NewIndexedBatchWithSize returns an empty batch that can also be read, with room for size bytes.
func (d *DB) NewIndexedBatchWithSize(size int) *Batch {
	return &Batch{raw: d.raw.NewIndexedBatchWithSize(size), db: d}
}

// Ingest reads the keys of the tables at paths into the filter, and ingests the
// tables. If one cannot be read to its end, none is ingested.
func (d *DB) Ingest(ctx context.Context, paths []string) error {
	return d.front.Ingest(ctx, paths, 0, func() error { return d.raw.Ingest(ctx, paths) })
}

// IngestWithStats ingests tables as [DB.Ingest] does, and returns Pebble's figures.
func (d *DB) IngestWithStats(ctx context.Context, paths []string) (pebble.IngestOperationStats, error) {
	return d.ingest(ctx, paths, 0, func() (pebble.IngestOperationStats, error) { return d.raw.IngestWithStats(ctx, paths) })
}

// IngestAndExcise removes a span and ingests tables, in one step. The keys of
// the tables at paths are read into the filter. While the database has any
// remote table, the filter is bypassed.
func (d *DB) IngestAndExcise(
	ctx context.Context, paths []string, shared []pebble.SharedSSTMeta, external []pebble.ExternalFile, exciseSpan pebble.KeyRange,
) (pebble.IngestOperationStats, error) {
	return d.ingest(ctx, paths, len(shared)+len(external), func() (pebble.IngestOperationStats, error) {
		return d.raw.IngestAndExcise(ctx, paths, shared, external, exciseSpan)
	})
}

// IngestExternalFiles ingests tables on remote storage. While the database has
// any of those, the filter is bypassed.
func (d *DB) IngestExternalFiles(ctx context.Context, external []pebble.ExternalFile) (pebble.IngestOperationStats, error) {
	return d.ingest(ctx, nil, len(external), func() (pebble.IngestOperationStats, error) {
		return d.raw.IngestExternalFiles(ctx, external)
	})
}

func (d *DB) ingest(
	ctx context.Context, paths []string, remoteTables int, ingest func() (pebble.IngestOperationStats, error),
) (pebble.IngestOperationStats, error) {
	var stats pebble.IngestOperationStats
	err := d.front.Ingest(ctx, paths, remoteTables, func() error {
		var err error
		stats, err = ingest()
		return err
	})
	return stats, err
}

// Checkpoint makes a copy of the database in a new folder, and gives it the
// filter that was last saved.
func (d *DB) Checkpoint(destDir string, opts ...pebble.CheckpointOption) error {
	if err := d.raw.Checkpoint(destDir, opts...); err != nil {
		return err
	}
	d.front.LinkSaved(destDir)
	return nil
}
