package sst

import (
	"context"
	"fmt"

	"github.com/skipstone/skipstone/segment/sst/internal/lsm"
)

// Info is what a table says about itself.
type Info struct {
	// Format is a name such as "Pebble v7", "RocksDB v6" or "LevelDB".
	Format      string
	SizeBytes   int64
	DataBlocks  int
	Compression string
	// Entries counts every version of every key. Tombstones counts those that
	// are point deletes.
	Entries, Tombstones uint64
	// Comparer names the order of the keys. The known ones are the bytewise order,
	// RocksDB's reverse of it, and CockroachDB's.
	Comparer      string
	KnownComparer bool
}

// Table is an open table. Neither it nor its cursors are safe for concurrent use.
type Table struct {
	table  *lsm.Table
	info   Info
	closed bool
}

// Open opens the table at path. A format that it cannot read is refused by name.
//
// It reads no data block, except in a table of LevelDB. That records neither its
// counts nor its comparer, so it is read through. The comparer is the one in the
// manifest beside it or, without that, the bytewise one if the keys are in that order.
func Open(ctx context.Context, path string) (*Table, error) {
	return open(ctx, lsm.TableAt(path))
}

func open(ctx context.Context, file *lsm.TableFile) (*Table, error) {
	t, err := file.Open(ctx)
	if err != nil {
		return nil, err
	}
	summary, err := t.Summarize(ctx)
	if err != nil {
		_ = t.Close()
		return nil, err
	}

	info := Info{
		Format:        t.Format.String(),
		SizeBytes:     t.Size,
		DataBlocks:    len(t.Data),
		Compression:   summary.Compression,
		Entries:       summary.Entries,
		Tombstones:    summary.Tombstones,
		Comparer:      t.Comparer.Name,
		KnownComparer: t.Comparer.Known,
	}
	return &Table{table: t, info: info}, nil
}

// Info describes the table.
func (t *Table) Info() Info { return t.info }

func (t *Table) checkOpen() error {
	if t.closed {
		return fmt.Errorf("%s: %w", t.table.Path, ErrClosed)
	}
	return nil
}

// Close closes the file, and stops the table's cursors. Closing again does nothing.
func (t *Table) Close() error {
	if t.closed {
		return nil
	}
	t.closed = true
	return t.table.Close()
}
