package pebblev2_test

import (
	"bytes"
	"context"
	"errors"
	"io"

	"github.com/cockroachdb/pebble/v2"

	"github.com/skipstone/skipstone/bloomblock/internal/front"
	"github.com/skipstone/skipstone/bloomblock/internal/fronttest"
)

// writer is what databases and batches, Pebble's and the adapter's, all have.
type writer interface {
	Set(key, value []byte, opts *pebble.WriteOptions) error
	Merge(key, value []byte, opts *pebble.WriteOptions) error
	Delete(key []byte, opts *pebble.WriteOptions) error
	DeleteSized(key []byte, valueSize uint32, opts *pebble.WriteOptions) error
	SingleDelete(key []byte, opts *pebble.WriteOptions) error
	DeleteRange(start, end []byte, opts *pebble.WriteOptions) error
	RangeKeySet(start, end, suffix, value []byte, opts *pebble.WriteOptions) error
	LogData(data []byte, opts *pebble.WriteOptions) error
}

// eitherBatch is a pointer to Pebble's batch or to the adapter's.
type eitherBatch[B any] interface {
	*B
	writer
	Apply(batch *B, opts *pebble.WriteOptions) error
	SetDeferred(keyLen, valueLen int) *pebble.DeferredBatchOp
	MergeDeferred(keyLen, valueLen int) *pebble.DeferredBatchOp
	AddInternalKey(key *pebble.InternalKey, value []byte, opts *pebble.WriteOptions) error
	Repr() []byte
	SetRepr(data []byte) error
	Commit(opts *pebble.WriteOptions) error
	SyncWait() error
	Close() error
}

// eitherDB is Pebble's database or the adapter's.
type eitherDB[B any] interface {
	pebble.Reader
	writer
	NewBatch(...pebble.BatchOption) *B
	NewIndexedBatch() *B
	Apply(batch *B, opts *pebble.WriteOptions) error
	ApplyNoSyncWait(batch *B, opts *pebble.WriteOptions) error
	Ingest(ctx context.Context, paths []string) error
	IngestAndExcise(
		context.Context, []string, []pebble.SharedSSTMeta, []pebble.ExternalFile, pebble.KeyRange,
	) (pebble.IngestOperationStats, error)
	IngestExternalFiles(context.Context, []pebble.ExternalFile) (pebble.IngestOperationStats, error)
	Flush() error
	Compact(ctx context.Context, start, end []byte, parallelize bool) error
	Checkpoint(dir string, opts ...pebble.CheckpointOption) error
	Metrics() *pebble.Metrics
}

// testDB is a fronttest.DB.
type testDB[B any, P eitherBatch[B]] struct {
	eitherDB[B]
	front  *front.Front
	disk   *disk
	config fronttest.Config
}

func (d *testDB[B, P]) Front() *front.Front { return d.front }

func writeOne(to writer, w fronttest.Write, opts *pebble.WriteOptions) error {
	switch w.Kind {
	case fronttest.Set:
		return to.Set(w.Key, w.Value, opts)
	case fronttest.Merge:
		return to.Merge(w.Key, w.Value, opts)
	case fronttest.Delete:
		return to.Delete(w.Key, opts)
	case fronttest.DeleteSized:
		return to.DeleteSized(w.Key, 20, opts)
	case fronttest.SingleDelete:
		return to.SingleDelete(w.Key, opts)
	case fronttest.DeleteRange:
		return to.DeleteRange(w.Key, w.Value, opts)
	case fronttest.RangeKeySet:
		return to.RangeKeySet(w.Key, w.Value, nil, []byte("span"), opts)
	default:
		return to.LogData(w.Key, opts)
	}
}

func fillDeferred(op *pebble.DeferredBatchOp, w fronttest.Write) error {
	copy(op.Key, w.Key)
	copy(op.Value, w.Value)
	return op.Finish()
}

func (d *testDB[B, P]) fill(batch P, way fronttest.Way, w fronttest.Write) error {
	switch {
	case way == fronttest.ByDeferred && w.Kind == fronttest.Set:
		return fillDeferred(batch.SetDeferred(len(w.Key), len(w.Value)), w)
	case way == fronttest.ByDeferred && w.Kind == fronttest.Merge:
		return fillDeferred(batch.MergeDeferred(len(w.Key), len(w.Value)), w)
	case way == fronttest.ByInternalKeys && w.Kind == fronttest.Set:
		key := pebble.InternalKey{UserKey: w.Key}
		key.SetKind(pebble.InternalKeyKindSet)
		return batch.AddInternalKey(&key, w.Value, nil)
	}
	return writeOne(batch, w, nil)
}

func (d *testDB[B, P]) Write(way fronttest.Way, sync bool, writes ...fronttest.Write) error {
	opts := &pebble.WriteOptions{Sync: sync}
	if way == fronttest.Singly {
		var err error
		for _, w := range writes {
			err = errors.Join(err, writeOne(d.eitherDB, w, opts))
		}
		return err
	}

	var batch P
	if way == fronttest.ByApply {
		batch = d.NewIndexedBatch()
	} else {
		batch = d.NewBatch()
	}
	for _, w := range writes {
		if err := d.fill(batch, way, w); err != nil {
			return err
		}
	}
	return errors.Join(d.commit(batch, way, opts), batch.Close())
}

func (d *testDB[B, P]) commit(batch P, way fronttest.Way, opts *pebble.WriteOptions) error {
	switch way {
	case fronttest.ByApply:
		return d.Apply(batch, opts)
	case fronttest.ByNoSyncWait:
		return errors.Join(d.ApplyNoSyncWait(batch, pebble.Sync), batch.SyncWait())
	case fronttest.ByNesting:
		outer := P(d.NewBatch())
		return errors.Join(outer.Apply(batch, nil), outer.Commit(opts), outer.Close())
	case fronttest.ByRepr:
		zero := P(new(B))
		return errors.Join(zero.SetRepr(bytes.Clone(batch.Repr())), d.Apply(zero, opts))
	default:
		return batch.Commit(opts)
	}
}

func (d *testDB[B, P]) Ingest(path string) error {
	return d.eitherDB.Ingest(context.Background(), []string{path})
}

func (d *testDB[B, P]) IngestAndExcise(path string, start, end []byte) error {
	_, err := d.eitherDB.IngestAndExcise(context.Background(), []string{path}, nil, nil, pebble.KeyRange{Start: start, End: end})
	return err
}

func (d *testDB[B, P]) IngestRemote(keys [][]byte) error {
	external, err := d.disk.upload(keys, d.config)
	if err != nil {
		return err
	}
	external.StartKey = keys[0]
	external.EndKey = append(bytes.Clone(keys[len(keys)-1]), 0)
	_, err = d.IngestExternalFiles(context.Background(), []pebble.ExternalFile{external})
	return err
}

func (d *testDB[B, P]) Compact(start, end []byte) error {
	return d.eitherDB.Compact(context.Background(), start, end, false)
}

func (d *testDB[B, P]) Checkpoint(dir string) error {
	return d.eitherDB.Checkpoint(dir, pebble.WithFlushedWAL())
}

func (d *testDB[B, P]) Keys() ([][]byte, error) {
	iter, err := d.NewIter(nil)
	if err != nil {
		return nil, err
	}
	var keys [][]byte
	for iter.First(); iter.Valid(); iter.Next() {
		keys = append(keys, bytes.Clone(iter.Key()))
	}
	return keys, iter.Close()
}

func (d *testDB[B, P]) NewSeeker() (func(key []byte) bool, io.Closer, error) {
	iter, err := d.NewIter(&pebble.IterOptions{UseL6Filters: true})
	if err != nil {
		return nil, nil, err
	}
	return iter.SeekPrefixGE, iter, nil
}

func (d *testDB[B, P]) Usage() fronttest.Usage {
	metrics := d.Metrics()
	total := metrics.Total()
	return fronttest.Usage{
		WrittenBytes: total.TableBytesFlushed + total.TableBytesCompacted,
		TableBytes:   uint64(total.TablesSize),
		CachedBlocks: metrics.BlockCache.Count,
		Compacting:   metrics.Compact.NumInProgress > 0,
	}
}
