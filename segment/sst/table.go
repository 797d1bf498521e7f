package sst

import (
	"context"
	"fmt"

	"github.com/skipstone/skipstone/segment/sst/lsm"
)

// Info is what a table says about itself.
type Info struct {
	_ [0]func()

	// Format is a name such as "Pebble v7", "RocksDB v6" or "LevelDB".
	Format      string
	SizeBytes   int64
	DataBlocks  int
	Compression string
	// Entries counts every version of every key. Tombstones counts those that
	// are point deletes.
	Entries, Tombstones uint64
	// Comparer names the order of the keys. The known ones are the bytewise order,
	// RocksDB's reverse of it, and CockroachDB's. In Pebble it also decides which
	// prefix of a key is in the filter, so unless it is known, whole keys stand in
	// for those prefixes.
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
// counts nor its comparer, so it is read through, under the comparer of the
// manifest beside it or else the bytewise one.
func Open(ctx context.Context, path string) (*Table, error) {
	t, err := lsm.OpenTable(ctx, path)
	if err != nil {
		return nil, err
	}
	return describe(ctx, t)
}

// describe takes over t.
func describe(ctx context.Context, t *lsm.Table) (*Table, error) {
	t.FindComparer(ctx)
	summary, err := t.Summarize(ctx)
	if err != nil {
		_ = t.Close()
		return nil, err
	}
	return &Table{table: t, info: Info{
		Format: t.Format.String(), SizeBytes: t.Size, DataBlocks: len(t.Data), Compression: summary.Compression,
		Entries: summary.Entries, Tombstones: summary.Tombstones, Comparer: t.Comparer.Name, KnownComparer: t.Comparer.Known,
	}}, nil
}

// Info describes the table.
func (t *Table) Info() Info { return t.info }

// Bounds returns the first and last point keys, or nil for a table that has
// none. It reads the first and last data blocks.
func (t *Table) Bounds(ctx context.Context) (smallest, largest []byte, err error) {
	if err := t.checkOpen(); err != nil {
		return nil, nil, err
	}
	return t.table.Bounds(ctx)
}

// FilterKeys visits, in the table's order and once each, the keys that its
// filter must let through: the comparer's prefix of every point key, whatever its
// kind. Under the default comparer that is the whole key. The slice is valid
// during the call.
func (t *Table) FilterKeys(ctx context.Context, visit func(key []byte)) error {
	if err := t.checkOpen(); err != nil {
		return err
	}
	return t.table.WalkPrefixes(ctx, visit)
}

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
