package pebblev2

// These methods add no key, so they go straight to Pebble, whose documentation has their details.

import (
	"context"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/objstorage"
	"github.com/cockroachdb/pebble/v2/rangekey"
	"github.com/cockroachdb/pebble/v2/sstable"
	"github.com/cockroachdb/pebble/v2/sstable/block"
)

// Delete deletes a key.
func (d *DB) Delete(key []byte, opts *pebble.WriteOptions) error { return d.raw.Delete(key, opts) }

// DeleteSized deletes a key whose value is of a known size.
func (d *DB) DeleteSized(key []byte, valueSize uint32, opts *pebble.WriteOptions) error {
	return d.raw.DeleteSized(key, valueSize, opts)
}

// SingleDelete deletes a key that has been set once.
func (d *DB) SingleDelete(key []byte, opts *pebble.WriteOptions) error {
	return d.raw.SingleDelete(key, opts)
}

// DeleteRange deletes the keys from start up to end.
func (d *DB) DeleteRange(start, end []byte, opts *pebble.WriteOptions) error {
	return d.raw.DeleteRange(start, end, opts)
}

// RangeKeySet sets a range key.
func (d *DB) RangeKeySet(start, end, suffix, value []byte, opts *pebble.WriteOptions) error {
	return d.raw.RangeKeySet(start, end, suffix, value, opts)
}

// RangeKeyUnset removes the range keys of one suffix in a span.
func (d *DB) RangeKeyUnset(start, end, suffix []byte, opts *pebble.WriteOptions) error {
	return d.raw.RangeKeyUnset(start, end, suffix, opts)
}

// RangeKeyDelete removes all range keys in a span.
func (d *DB) RangeKeyDelete(start, end []byte, opts *pebble.WriteOptions) error {
	return d.raw.RangeKeyDelete(start, end, opts)
}

// LogData writes data to the log alone.
func (d *DB) LogData(data []byte, opts *pebble.WriteOptions) error { return d.raw.LogData(data, opts) }

// Excise removes all data in a span.
func (d *DB) Excise(ctx context.Context, span pebble.KeyRange) error { return d.raw.Excise(ctx, span) }

// NewIter returns an iterator, which does not ask the filter.
func (d *DB) NewIter(opts *pebble.IterOptions) (*pebble.Iterator, error) { return d.raw.NewIter(opts) }

// NewIterWithContext returns an iterator with a context for tracing.
func (d *DB) NewIterWithContext(ctx context.Context, opts *pebble.IterOptions) (*pebble.Iterator, error) {
	return d.raw.NewIterWithContext(ctx, opts)
}

// NewSnapshot returns a view of the present state, whose Get does not ask the filter.
func (d *DB) NewSnapshot() *pebble.Snapshot { return d.raw.NewSnapshot() }

// NewEventuallyFileOnlySnapshot returns a snapshot of some spans that does not hold back compactions for long.
func (d *DB) NewEventuallyFileOnlySnapshot(keyRanges []pebble.KeyRange) *pebble.EventuallyFileOnlySnapshot {
	return d.raw.NewEventuallyFileOnlySnapshot(keyRanges)
}

// ScanInternal visits the internal keys in a span, deletions included.
func (d *DB) ScanInternal(
	ctx context.Context,
	category block.Category,
	lower,
	upper []byte,
	visitPointKey func(key *pebble.InternalKey, value pebble.LazyValue, iterInfo pebble.IteratorLevel) error,
	visitRangeDel func(start, end []byte, seqNum pebble.SeqNum) error,
	visitRangeKey func(start, end []byte, keys []rangekey.Key) error,
	visitSharedFile func(sst *pebble.SharedSSTMeta) error,
	visitExternalFile func(sst *pebble.ExternalFile) error,
) error {
	return d.raw.ScanInternal(ctx, category, lower, upper, visitPointKey, visitRangeDel, visitRangeKey, visitSharedFile, visitExternalFile)
}

// ScanStatistics counts the kinds of key in a span.
func (d *DB) ScanStatistics(
	ctx context.Context,
	lower,
	upper []byte,
	opts pebble.ScanStatisticsOptions,
) (pebble.LSMKeyStatistics, error) {
	return d.raw.ScanStatistics(ctx, lower, upper, opts)
}

// Flush writes the memtables to tables.
func (d *DB) Flush() error { return d.raw.Flush() }

// AsyncFlush starts a flush, and returns a channel that is closed when it is done.
func (d *DB) AsyncFlush() (<-chan struct{}, error) { return d.raw.AsyncFlush() }

// Compact compacts a span.
func (d *DB) Compact(ctx context.Context, start, end []byte, parallelize bool) error {
	return d.raw.Compact(ctx, start, end, parallelize)
}

// Download makes the external tables in some spans local.
func (d *DB) Download(ctx context.Context, spans []pebble.DownloadSpan) error {
	return d.raw.Download(ctx, spans)
}

// Metrics returns Pebble's metrics. Their reads do not include the lookups that the filter decided.
func (d *DB) Metrics() *pebble.Metrics { return d.raw.Metrics() }

// SSTables lists the tables of each level.
func (d *DB) SSTables(opts ...pebble.SSTablesOption) ([][]pebble.SSTableInfo, error) {
	return d.raw.SSTables(opts...)
}

// EstimateDiskUsage returns about how many bytes of tables a span takes.
func (d *DB) EstimateDiskUsage(start, end []byte) (uint64, error) {
	return d.raw.EstimateDiskUsage(start, end)
}

// EstimateDiskUsageByBackingType returns about how many bytes a span takes, by where they are kept.
func (d *DB) EstimateDiskUsageByBackingType(start, end []byte) (totalSize, remoteSize, externalSize uint64, err error) {
	return d.raw.EstimateDiskUsageByBackingType(start, end)
}

// CheckLevels checks the order of keys across the levels.
func (d *DB) CheckLevels(stats *pebble.CheckLevelsStats) error { return d.raw.CheckLevels(stats) }

// FormatMajorVersion returns the database's format.
func (d *DB) FormatMajorVersion() pebble.FormatMajorVersion { return d.raw.FormatMajorVersion() }

// RatchetFormatMajorVersion raises the database's format for good.
func (d *DB) RatchetFormatMajorVersion(version pebble.FormatMajorVersion) error {
	return d.raw.RatchetFormatMajorVersion(version)
}

// TableFormat returns the format of new tables.
func (d *DB) TableFormat() sstable.TableFormat { return d.raw.TableFormat() }

// SetCreatorID names this database among those that share remote storage.
func (d *DB) SetCreatorID(creatorID uint64) error { return d.raw.SetCreatorID(creatorID) }

// ObjProvider returns Pebble's store of table files.
func (d *DB) ObjProvider() objstorage.Provider { return d.raw.ObjProvider() }

// TestOnlyWaitForCleaning waits until obsolete files have been deleted.
func (d *DB) TestOnlyWaitForCleaning() { d.raw.TestOnlyWaitForCleaning() }

// DebugString describes the levels in text.
func (d *DB) DebugString() string { return d.raw.DebugString() }

// LSMViewURL returns the address of a page that draws the levels.
func (d *DB) LSMViewURL() string { return d.raw.LSMViewURL() }

// GetAllowedWithoutPermission returns how many compactions may run without the scheduler's leave.
func (d *DB) GetAllowedWithoutPermission() int { return d.raw.GetAllowedWithoutPermission() }

// GetWaitingCompaction returns the compaction that waits for the scheduler, if any.
func (d *DB) GetWaitingCompaction() (bool, pebble.WaitingCompaction) {
	return d.raw.GetWaitingCompaction()
}

// Schedule lets a waiting compaction run.
func (d *DB) Schedule(grant pebble.CompactionGrantHandle) bool { return d.raw.Schedule(grant) }
