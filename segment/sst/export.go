package sst

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/cockroachdb/pebble/v2/bloom"
	"github.com/cockroachdb/pebble/v2/sstable"
	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/skipstone/skipstone/bloomblock"
	"github.com/skipstone/skipstone/bloomblock/pebblev2"
	"github.com/skipstone/skipstone/internal/fault"
	"github.com/skipstone/skipstone/internal/table"
	"github.com/skipstone/skipstone/segment"
	"github.com/skipstone/skipstone/segment/sst/internal/lsm"
)

const (
	defaultTableBytes = 64 << 20
	partialSuffix     = ".partial"
	pebbleBloom       = bloom.FilterPolicy(10)
	// noMerger marks a table without merges, which a database with any merger takes.
	noMerger = "nullptr"
)

// ExportOptions adjust Export.
type ExportOptions struct {
	// TableBytes is the size at which the next table starts: 64 MiB by default.
	TableBytes int64
	// LegacyFormat writes RocksDB's format 2, the only one that a Pebble v1
	// database takes at its default FormatMajorVersion. Otherwise the format is
	// Pebble's first, which every v2 database takes, and v1 at FormatNewest.
	LegacyFormat bool
	// Filter gives the tables one of Skipstone's filters, for a database that
	// has the adapter. Nil gives Pebble's Bloom filter at 10 bits a key.
	Filter *bloomblock.Options
}

// Export writes the records of source as tables in dir, which it creates if need
// be and which must hold no table. They do not overlap, so one call of
// DB.Ingest takes them all, in a database with the default comparer. A source
// without records gives no table.
//
// The tables get their names only once all are synced, and an error removes them.
//
// The empty key is exported like any other, but Pebble 2.1's columnar formats
// panic on writing a block that holds no other key.
func Export(ctx context.Context, dir string, source segment.Source, opts ExportOptions) ([]TableFile, error) {
	if source == nil {
		return nil, fault.Invalid("cannot export a nil Source")
	}
	e, err := newExporter(dir, opts)
	if err != nil {
		return nil, err
	}
	if err := prepareDir(dir); err != nil {
		return nil, err
	}

	if err := e.copy(ctx, source); err != nil {
		e.discard()
		return nil, err
	}
	if err := e.publish(); err != nil {
		e.discard()
		return nil, err
	}
	return e.tables, nil
}

// exporter writes tables under temporary names, and then gives them their own.
type exporter struct {
	dir        string
	tableBytes uint64
	opts       sstable.WriterOptions

	tables    []TableFile
	published int // how many of them have their own names

	// These are of the last table, until it is finished.
	writer *sstable.Writer
	output *output
}

func newExporter(dir string, opts ExportOptions) (*exporter, error) {
	if opts.TableBytes < 0 {
		return nil, fault.Invalid("table size %d: it must not be negative", opts.TableBytes)
	}
	e := &exporter{dir: dir, tableBytes: uint64(cmp.Or(opts.TableBytes, defaultTableBytes))}
	e.opts = sstable.WriterOptions{TableFormat: sstable.TableFormatPebblev1, FilterPolicy: pebbleBloom, MergerName: noMerger}
	if opts.LegacyFormat {
		e.opts.TableFormat = sstable.TableFormatRocksDBv2
	}
	if opts.Filter != nil {
		policy, err := pebblev2.NewPolicy(*opts.Filter)
		if err != nil {
			return nil, err
		}
		e.opts.FilterPolicy = policy
	}
	return e, nil
}

// prepareDir creates dir, or checks that it holds no table.
func prepareDir(dir string) error {
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return fault.IO(dir, fault.NoOffset, err)
	}
	entries, err := os.ReadDir(dir)
	if err != nil {
		return fault.IO(dir, fault.NoOffset, err)
	}
	for _, entry := range entries {
		if !entry.IsDir() && lsm.IsTableName(entry.Name()) {
			return fault.Invalid("%s already holds a table, %s: export into another folder", dir, entry.Name())
		}
	}
	return nil
}

func (e *exporter) copy(ctx context.Context, source segment.Source) error {
	var last []byte
	for source.Next() {
		key := source.Key()
		if len(e.tables) > 0 && bytes.Compare(key, last) <= 0 {
			return table.OrderError(last, key) // Pebble would not see it between two tables
		}
		last = append(last[:0], key...)
		if err := ctx.Err(); err != nil {
			return err
		}
		if err := e.add(key, source.Value(), source.Deleted()); err != nil {
			return fault.IO(e.dir, fault.NoOffset, err)
		}
	}
	if err := source.Err(); err != nil {
		return err
	}
	return fault.IO(e.dir, fault.NoOffset, e.finishTable())
}

func (e *exporter) add(key, value []byte, deleted bool) error {
	if e.writer == nil {
		if err := e.startTable(); err != nil {
			return err
		}
	}

	var err error
	if deleted {
		err = e.writer.Delete(key)
	} else {
		err = e.writer.Set(key, value)
	}
	if err != nil {
		return err
	}

	if e.writer.Raw().EstimatedSize() >= e.tableBytes {
		return e.finishTable()
	}
	return nil
}

func (e *exporter) startTable() error {
	const bufferBytes = 128 << 10
	path := filepath.Join(e.dir, fmt.Sprintf("%06d.sst", len(e.tables)+1))
	f, err := os.Create(path + partialSuffix)
	if err != nil {
		return err
	}
	e.tables = append(e.tables, TableFile{Path: path, Level: -1})
	e.output = &output{file: f, buffer: bufio.NewWriterSize(f, bufferBytes)}
	e.writer = sstable.NewWriter(e.output, e.opts)
	return nil
}

// finishTable does nothing if no table is being written.
func (e *exporter) finishTable() error {
	if e.writer == nil {
		return nil
	}
	err := e.writer.Close()
	e.writer = nil
	e.tables[len(e.tables)-1].SizeBytes = e.output.written
	return err
}

func (e *exporter) publish() error {
	for _, t := range e.tables {
		if err := os.Rename(t.Path+partialSuffix, t.Path); err != nil {
			return fault.IO(t.Path, fault.NoOffset, err)
		}
		e.published++
	}
	return fault.IO(e.dir, fault.NoOffset, syncDir(e.dir))
}

func syncDir(path string) error {
	dir, err := vfs.Default.OpenDir(path) // knows where a folder cannot be synced
	if err != nil {
		return err
	}
	return errors.Join(dir.Sync(), dir.Close())
}

// discard does its best: the error that led here is the one to report.
func (e *exporter) discard() {
	_ = e.finishTable()
	for i, t := range e.tables {
		path := t.Path
		if i >= e.published {
			path += partialSuffix
		}
		_ = os.Remove(path)
	}
}

// output is the objstorage.Writable of one table.
type output struct {
	file    *os.File
	buffer  *bufio.Writer
	written int64
}

// Write implements objstorage.Writable.
func (o *output) Write(p []byte) error {
	n, err := o.buffer.Write(p)
	o.written += int64(n)
	return err
}

// Finish implements objstorage.Writable.
func (o *output) Finish() error { return errors.Join(o.buffer.Flush(), o.file.Sync(), o.file.Close()) }

// Abort implements objstorage.Writable.
func (o *output) Abort() { _ = o.file.Close() }
