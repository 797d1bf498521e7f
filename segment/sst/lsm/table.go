// Package lsm reads the tables and databases of LevelDB, RocksDB and Pebble,
// without opening, locking or changing them. It trusts no stored length.
//
// All three descend from LevelDB's table:
//
//	data blocks | filter, index and other blocks | properties | metaindex | footer
//
// The footer locates the metaindex, which names the other blocks. Stored bytes
// that no writer could have made are a fault.ErrDamaged. What may be intact but
// is beyond this build is an errors.ErrUnsupported that names the feature.
package lsm

import (
	"context"
	"encoding/binary"
	"os"

	"github.com/skipstone/skipstone/internal/fault"
	"github.com/skipstone/skipstone/segment"
	"github.com/skipstone/skipstone/segment/sst/lsm/blocks"
	"github.com/skipstone/skipstone/segment/sst/lsm/columns"
	"github.com/skipstone/skipstone/segment/sst/lsm/manifest"
)

var le = binary.LittleEndian

// Engine is the name of an engine.
type Engine = manifest.Engine

// The engines.
const (
	LevelDB = manifest.LevelDB
	RocksDB = manifest.RocksDB
	Pebble  = manifest.Pebble
)

// Table is an open table, with its metadata and its index in memory.
type Table struct {
	blocks.File
	Footer
	// Meta is the metaindex.
	Meta       map[string]blocks.Handle
	Properties Properties
	Comparer   Comparer
	// Data lists the data blocks, in the order of their keys and their offsets.
	Data []IndexEntry
	// Values lists the blocks in which Pebble keeps the values of older versions.
	Values []blocks.Handle

	source       segment.File
	schema       *columns.Schema // nil for row blocks
	keyRule      keyRule
	dictionary   []byte
	valueWidths  []byte // of the three fields in a row of the value index
	stampedLater bool   // a global sequence number was written over the checksummed one
}

// OpenTable opens the table at path, reading no data block.
func OpenTable(ctx context.Context, path string) (*Table, error) {
	source, sizeBytes, err := openFile(path)
	if err != nil {
		return nil, err
	}
	t, _, err := NewTable(ctx, path, source, sizeBytes)
	return t, err
}

func openFile(path string) (segment.File, int64, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, 0, fault.IO(path, fault.NoOffset, err)
	}
	stat, err := f.Stat()
	if err != nil {
		_ = f.Close()
		return nil, 0, fault.IO(path, fault.NoOffset, err)
	}
	return segment.NewFile(f), stat.Size(), nil
}

// NewTable takes over source. If it fails, it says which part of the table was at fault.
func NewTable(ctx context.Context, path string, source segment.File, sizeBytes int64) (*Table, segment.Part, error) {
	t := &Table{File: blocks.File{Path: path, Source: source, Size: sizeBytes}, source: source}
	part, err := segment.PartFooter, t.readFooter(ctx)
	if err == nil {
		err = t.readMeta(ctx)
	}
	if err == nil {
		part, err = segment.PartIndex, t.readIndexes(ctx)
	}
	if err != nil {
		_ = source.Close()
		return nil, part, err
	}
	return t, 0, nil
}

// Close closes the file.
func (t *Table) Close() error { return fault.IO(t.Path, fault.NoOffset, t.source.Close()) }

// Writer returns the engine that wrote the table. Pebble also writes the older
// engines' formats, but never RocksDB's identity or one of its prefix extractors.
func (t *Table) Writer() Engine {
	_, hasIdentity := t.Properties[identityProperty]
	extractor := t.Properties.name(extractorProperty)
	switch {
	case t.Format.Engine == Pebble, t.Properties == nil:
		return t.Format.Engine
	case t.Format.Version > 2, hasIdentity, extractor != "" && extractor != t.Comparer.Name:
		return RocksDB
	}
	return Pebble
}

// Summary is a table's counts and its codec.
type Summary struct {
	// Entries counts every version of every point key, and Tombstones the deletes among them.
	Entries, Tombstones uint64
	Compression         string
}

// Summarize takes the summary from the properties. LevelDB writes none, so
// there it reads every data block.
func (t *Table) Summarize(ctx context.Context) (Summary, error) {
	if p := t.Properties; p != nil {
		return Summary{Entries: p.points(entriesProperty), Tombstones: p.points(deletionsProperty), Compression: p.compression()}, nil
	}
	var summary Summary
	s := t.NewScanner(ctx)
	for s.Next() {
		if summary.Entries++; s.Kind().IsDelete() {
			summary.Tombstones++
		}
	}
	summary.Compression = blocks.CodecName(s.reader.LastCodec())
	return summary, s.Err()
}

// Bounds returns the first and last point keys, or nil for a table that has
// none. It reads the first and last data blocks.
func (t *Table) Bounds(ctx context.Context) (smallest, largest []byte, err error) {
	s := t.NewScanner(ctx)
	s.reader.Sequential = false
	if !s.Next() {
		return nil, nil, s.Err()
	}
	smallest = append([]byte{}, s.Key...)
	if last := len(t.Data) - 1; last > s.block {
		s.skipTo(last)
	}
	for s.Next() {
	}
	if s.Err() != nil {
		return nil, nil, s.Err()
	}
	return smallest, append([]byte{}, s.previous...), nil
}
