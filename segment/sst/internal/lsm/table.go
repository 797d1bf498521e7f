// Package lsm reads the tables and databases of LevelDB, RocksDB and Pebble,
// without opening, locking or changing them. It trusts no stored length.
//
// All three descend from LevelDB's table:
//
//	data blocks | filter, index and other blocks | properties | metaindex | footer
//
// The footer locates the metaindex, which names the other blocks. A [Database]
// lists each live [TableFile] with its [Placement] in the levels, and opening
// one gives a [Table], which has a [Scanner] and a [Filter].
//
// Stored bytes that no writer could have made are a fault.ErrDamaged. What may be
// intact but is beyond this build is an errors.ErrUnsupported that names the feature.
package lsm

import (
	"context"
	"encoding/binary"
	"errors"
	"io"

	"github.com/skipstone/skipstone/internal/fault"
	"github.com/skipstone/skipstone/segment"
	"github.com/skipstone/skipstone/segment/sst/internal/blocks"
	"github.com/skipstone/skipstone/segment/sst/internal/columns"
	"github.com/skipstone/skipstone/segment/sst/internal/manifest"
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

	// StampedLater says that RocksDB wrote a global sequence number into the
	// properties after it took their checksum.
	StampedLater bool

	closer      io.Closer
	schema      *columns.Schema // nil for row blocks
	keyRule     keyRule
	dictionary  []byte
	valueWidths []byte // of the three fields in a row of the value index
}

// readTable reads a table's metadata and index, and no data block.
func readTable(ctx context.Context, file blocks.File, closer io.Closer) (*Table, error) {
	t := &Table{File: file, closer: closer}
	if err := t.readFooter(ctx); err != nil {
		return nil, err
	}
	if err := t.readMeta(ctx); err != nil {
		return nil, err
	}
	if err := t.readDataIndex(ctx); err != nil {
		return nil, indexError{err}
	}
	if err := t.readValueIndex(ctx); err != nil {
		return nil, indexError{err}
	}
	return t, nil
}

// indexError is a failure to open a table whose footer and properties were read.
type indexError struct{ error }

func (e indexError) Unwrap() error { return e.error }

// PartAtFault returns the part of a table that kept it from opening with that error.
func PartAtFault(err error) segment.Part {
	if _, inIndex := errors.AsType[indexError](err); inIndex {
		return segment.PartIndex
	}
	return segment.PartFooter
}

// Close closes the file.
func (t *Table) Close() error { return fault.IO(t.Path, fault.NoOffset, t.closer.Close()) }

func (t *Table) isColumnar() bool { return t.schema != nil }

// Writer returns the engine that wrote the table. Pebble also writes the older
// engines' formats, but never RocksDB's identity or one of its prefix extractors.
func (t *Table) Writer() Engine {
	if t.Format.Engine == Pebble || t.Properties == nil {
		return t.Format.Engine
	}
	_, hasIdentity := t.Properties[identityProperty]
	extractor := t.Properties.plugIn(extractorProperty)
	hasOwnExtractor := extractor != "" && extractor != t.Comparer.Name
	if t.Format.Version > 2 || hasIdentity || hasOwnExtractor {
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
		summary.Entries++
		if s.Kind().IsDelete() {
			summary.Tombstones++
		}
	}
	summary.Compression = blocks.CodecName(s.reader.LastCodec())
	return summary, s.Err()
}
