package pebblev1

import (
	"context"
	"io"

	"github.com/cockroachdb/pebble"

	"github.com/skipstone/skipstone/internal/fault"
)

// Batch is a sequence of writes that are committed together. It has the methods
// of pebble.Batch, whose documentation has their details. Its keys go into the
// filter when it is committed, however they came into the batch.
//
// The zero value is an empty batch of no database, for [DB.Apply].
type Batch struct {
	raw *pebble.Batch // nil until a zero value is used
	db  *DB
}

var _ pebble.Reader = (*Batch)(nil)

func (b *Batch) inner() *pebble.Batch {
	if b.raw == nil {
		b.raw = new(pebble.Batch)
	}
	return b.raw
}

// Commit applies the batch to the database that made it.
func (b *Batch) Commit(opts *pebble.WriteOptions) error {
	if b.db == nil {
		return fault.Invalid("the batch belongs to no database: give it to DB.Apply")
	}
	return b.db.Apply(b, opts)
}

// Apply appends the writes of another batch.
func (b *Batch) Apply(batch *Batch, opts *pebble.WriteOptions) error {
	return b.inner().Apply(batch.inner(), opts)
}

// Set sets a key's value.
func (b *Batch) Set(key, value []byte, opts *pebble.WriteOptions) error {
	return b.inner().Set(key, value, opts)
}

// Merge merges a value into a key's own.
func (b *Batch) Merge(key, value []byte, opts *pebble.WriteOptions) error {
	return b.inner().Merge(key, value, opts)
}

// Delete deletes a key.
func (b *Batch) Delete(key []byte, opts *pebble.WriteOptions) error {
	return b.inner().Delete(key, opts)
}

// DeleteSized deletes a key whose value is of a known size.
func (b *Batch) DeleteSized(key []byte, valueSize uint32, opts *pebble.WriteOptions) error {
	return b.inner().DeleteSized(key, valueSize, opts)
}

// SingleDelete deletes a key that has been set once.
func (b *Batch) SingleDelete(key []byte, opts *pebble.WriteOptions) error {
	return b.inner().SingleDelete(key, opts)
}

// DeleteRange deletes the keys from start up to end.
func (b *Batch) DeleteRange(start, end []byte, opts *pebble.WriteOptions) error {
	return b.inner().DeleteRange(start, end, opts)
}

// RangeKeySet sets a range key.
func (b *Batch) RangeKeySet(start, end, suffix, value []byte, opts *pebble.WriteOptions) error {
	return b.inner().RangeKeySet(start, end, suffix, value, opts)
}

// RangeKeyUnset removes the range keys of one suffix in a span.
func (b *Batch) RangeKeyUnset(start, end, suffix []byte, opts *pebble.WriteOptions) error {
	return b.inner().RangeKeyUnset(start, end, suffix, opts)
}

// RangeKeyDelete removes all range keys in a span.
func (b *Batch) RangeKeyDelete(start, end []byte, opts *pebble.WriteOptions) error {
	return b.inner().RangeKeyDelete(start, end, opts)
}

// LogData writes data to the log alone.
func (b *Batch) LogData(data []byte, opts *pebble.WriteOptions) error {
	return b.inner().LogData(data, opts)
}

// AddInternalKey appends a write of the key's own kind.
func (b *Batch) AddInternalKey(key *pebble.InternalKey, value []byte, opts *pebble.WriteOptions) error {
	return b.inner().AddInternalKey(key, value, opts)
}

// SetDeferred appends a set for the caller to fill in.
func (b *Batch) SetDeferred(keyLen, valueLen int) *pebble.DeferredBatchOp {
	return b.inner().SetDeferred(keyLen, valueLen)
}

// MergeDeferred appends a merge for the caller to fill in.
func (b *Batch) MergeDeferred(keyLen, valueLen int) *pebble.DeferredBatchOp {
	return b.inner().MergeDeferred(keyLen, valueLen)
}

// DeleteDeferred appends a deletion for the caller to fill in.
func (b *Batch) DeleteDeferred(keyLen int) *pebble.DeferredBatchOp {
	return b.inner().DeleteDeferred(keyLen)
}

// DeleteSizedDeferred appends a sized deletion for the caller to fill in.
func (b *Batch) DeleteSizedDeferred(keyLen int, deletedValueSize uint32) *pebble.DeferredBatchOp {
	return b.inner().DeleteSizedDeferred(keyLen, deletedValueSize)
}

// SingleDeleteDeferred appends a single deletion for the caller to fill in.
func (b *Batch) SingleDeleteDeferred(keyLen int) *pebble.DeferredBatchOp {
	return b.inner().SingleDeleteDeferred(keyLen)
}

// DeleteRangeDeferred appends a range deletion for the caller to fill in.
func (b *Batch) DeleteRangeDeferred(startLen, endLen int) *pebble.DeferredBatchOp {
	return b.inner().DeleteRangeDeferred(startLen, endLen)
}

// RangeKeyDeleteDeferred appends a deletion of range keys for the caller to fill in.
func (b *Batch) RangeKeyDeleteDeferred(startLen, endLen int) *pebble.DeferredBatchOp {
	return b.inner().RangeKeyDeleteDeferred(startLen, endLen)
}

// Get reads a key from an indexed batch and its database. It does not ask the filter.
func (b *Batch) Get(key []byte) ([]byte, io.Closer, error) { return b.inner().Get(key) }

// NewIter returns an iterator over an indexed batch and its database.
func (b *Batch) NewIter(opts *pebble.IterOptions) (*pebble.Iterator, error) {
	return b.inner().NewIter(opts)
}

// NewIterWithContext returns an iterator over an indexed batch and its database, with a context for tracing.
func (b *Batch) NewIterWithContext(ctx context.Context, opts *pebble.IterOptions) *pebble.Iterator {
	return b.inner().NewIterWithContext(ctx, opts)
}

// Reader returns a reader of the batch's writes.
func (b *Batch) Reader() pebble.BatchReader { return b.inner().Reader() }

// Repr returns the batch's encoding, which must not be changed.
func (b *Batch) Repr() []byte { return b.inner().Repr() }

// SetRepr replaces the batch by an encoding, which it then owns.
func (b *Batch) SetRepr(data []byte) error { return b.inner().SetRepr(data) }

// Count returns the number of writes.
func (b *Batch) Count() uint32 { return b.inner().Count() }

// Empty reports whether the batch has no writes.
func (b *Batch) Empty() bool { return b.inner().Empty() }

// Len returns the size of the batch's encoding.
func (b *Batch) Len() int { return b.inner().Len() }

// Indexed reports whether the batch can be read.
func (b *Batch) Indexed() bool { return b.inner().Indexed() }

// SeqNum returns the sequence number of a committed batch.
func (b *Batch) SeqNum() uint64 { return b.inner().SeqNum() }

// CommitStats returns where the commit spent its time.
func (b *Batch) CommitStats() pebble.BatchCommitStats { return b.inner().CommitStats() }

// SyncWait waits for the sync of a batch that was given to [DB.ApplyNoSyncWait].
func (b *Batch) SyncWait() error { return b.inner().SyncWait() }

// Reset empties the batch for reuse.
func (b *Batch) Reset() { b.inner().Reset() }

// Close frees the batch, without committing it.
func (b *Batch) Close() error { return b.inner().Close() }
