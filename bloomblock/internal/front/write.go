package front

import (
	"context"
	"fmt"
	"slices"
	"sync"
)

// Write adds a key to the filter, and then calls commit, which sets or merges it.
func (f *Front) Write(key []byte, commit func() error) error {
	if !f.coverage.covers(key) {
		return commit()
	}
	return f.write([][]byte{key}, commit)
}

var keysPool = sync.Pool{New: func() any { return new([][]byte) }}

// maxPooledKeys keeps the memory of one large batch out of the pool.
const maxPooledKeys = 4096

// Apply adds a batch's keys to the filter, and then calls commit, which commits it.
func (f *Front) Apply(batch Batch, commit func() error) error {
	pooled := keysPool.Get().(*[][]byte)
	keys, err := batch.AppendKeys(*pooled)
	if err != nil {
		return err
	}
	keys = slices.DeleteFunc(keys, func(key []byte) bool { return !f.coverage.covers(key) })
	err = f.write(keys, commit)

	if cap(keys) <= maxPooledKeys {
		clear(keys)
		*pooled = keys[:0]
		keysPool.Put(pooled)
	}
	return err
}

func (f *Front) write(keys [][]byte, commit func() error) error {
	if len(keys) == 0 {
		return commit()
	}
	f.markWritten()
	f.opening.note(keys)

	// The guard is told of no failure, or it would keep the keys for good. A
	// commit that has returned cannot land later, so any later scan sees what it did.
	var commitErr error
	err := f.guard.Write(context.Background(), keys, func(context.Context) (before, after uint64, err error) {
		commitErr = commit()
		return 0, 0, nil
	})
	if err != nil {
		return f.inPebblesTerms(err)
	}
	if commitErr == nil {
		f.committedKeys.Add(uint64(len(keys)))
	}
	return commitErr
}

// markWritten comes before the guard hears of a write. So if a scan finds the
// mark unset, every write will go to its filter, and it need not flush.
func (f *Front) markWritten() {
	if !f.db.ReadOnly && !f.written.Load() {
		f.written.Store(true)
	}
}

// Ingest adds the keys of the tables at paths to the filter, and then calls
// ingest. If that also brings remote tables, whose keys cannot be read here, the
// filter is dropped. If a file cannot be read, nothing is ingested.
func (f *Front) Ingest(ctx context.Context, paths []string, remoteTables int, ingest func() error) error {
	if f.db.ReadOnly {
		return ingest() // which Pebble refuses
	}
	f.markWritten()
	f.opening.discard()
	if remoteTables > 0 {
		return f.inPebblesTerms(f.guard.Import(nil, ingest))
	}

	keys := func(add func(key []byte)) error {
		for _, path := range paths {
			// The bounds are unknown, as they are for the file behind a virtual table.
			if err := f.readKeys(ctx, path, Table{Virtual: true}, add); err != nil {
				return fmt.Errorf("reading the keys to ingest: %w", err)
			}
		}
		return nil
	}
	return f.inPebblesTerms(f.guard.Import(keys, ingest))
}
