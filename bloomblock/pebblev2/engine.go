package pebblev2

import (
	"errors"
	"fmt"
	"io"
	"io/fs"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/skipstone/skipstone/bloomblock/internal/front"
)

// engine is a front.Engine.
type engine struct {
	*pebble.DB
	opts  *pebble.Options
	files vfs.FS
}

func (e *engine) List() ([]front.Table, io.Closer, error) {
	pin, err := e.pinPlainTables()
	if err != nil {
		return nil, nil, err
	}
	levels, err := e.SSTables()
	if err != nil {
		_ = pin.Close() // it has read nothing
		return nil, nil, err
	}

	var tables []front.Table
	for _, level := range levels {
		for _, info := range level {
			tables = append(tables, front.Table{
				Number:    uint64(info.BackingSSTNum),
				SizeBytes: info.Size,
				Virtual:   info.Virtual,
				Remote:    info.BackingType != pebble.BackingTypeLocal,
				Smallest:  info.Smallest.UserKey,
				Largest:   info.Largest.UserKey,
			})
		}
	}
	return tables, pin, nil
}

// pinPlainTables returns an iterator that keeps the files of the current version,
// unless one of its tables has a synthetic prefix or suffix. Such a table stays so
// when it is downloaded, and only the version shows it. A later listing can have
// none either: only a remote ingestion brings one, and that drops the filter.
func (e *engine) pinPlainTables() (io.Closer, error) {
	for {
		version := e.DebugCurrentVersion()
		pin, err := e.NewIter(nil)
		if err != nil {
			return nil, err
		}
		// A version may be read only while something keeps it.
		if e.DebugCurrentVersion() != version {
			_ = pin.Close() // it has read nothing
			continue
		}

		for level := range version.Levels {
			for table := range version.Levels[level].All() {
				if !table.SyntheticPrefixAndSuffix.IsUnset() {
					_ = pin.Close()
					return nil, fmt.Errorf("table %s has a synthetic prefix or suffix: %w", table.TableNum, errors.ErrUnsupported)
				}
			}
		}
		return pin, nil
	}
}

func (e *engine) Activity() front.Activity {
	metrics := e.Metrics()
	total := metrics.Total() // whose bytes flushed include the log's
	return front.Activity{
		WrittenBytes:  total.TableBytesFlushed + total.TableBytesCompacted,
		LogBytes:      metrics.WAL.Size,
		Memtables:     metrics.MemTable.Count,
		MemtablesFull: metrics.MemTable.Size >= uint64(e.opts.MemTableStopWritesThreshold)*e.opts.MemTableSize,
		L0Full:        int(metrics.Levels[0].Sublevels) >= e.opts.L0StopWritesThreshold,
	}
}

// addsKey is false for the kinds of entry that cannot make Get find a key.
func addsKey(kind pebble.InternalKeyKind) bool {
	switch kind {
	case pebble.InternalKeyKindDelete, pebble.InternalKeyKindSingleDelete, pebble.InternalKeyKindDeleteSized,
		pebble.InternalKeyKindRangeDelete, pebble.InternalKeyKindLogData,
		pebble.InternalKeyKindRangeKeySet, pebble.InternalKeyKindRangeKeyUnset, pebble.InternalKeyKindRangeKeyDelete:
		return false
	}
	return true
}

// batchKeys is a front.Batch.
type batchKeys struct{ batch *pebble.Batch }

func (b batchKeys) AppendKeys(dst [][]byte) ([][]byte, error) {
	reader := b.batch.Reader()
	for {
		kind, key, _, more, err := reader.Next()
		if !more {
			return dst, err
		}
		if addsKey(kind) {
			dst = append(dst, key)
		}
	}
}

// fileSystem is a front.FS.
type fileSystem struct{ vfs.FS }

func (f fileSystem) Open(path string) (front.File, error)    { return f.FS.Open(path) }
func (f fileSystem) OpenDir(path string) (front.File, error) { return f.FS.OpenDir(path) }
func (f fileSystem) Stat(path string) (fs.FileInfo, error)   { return f.FS.Stat(path) }
func (f fileSystem) LinkOrCopy(from, to string) error        { return vfs.LinkOrCopy(f.FS, from, to) }

func (f fileSystem) Create(path string) (front.File, error) {
	return f.FS.Create(path, "skipstone-filter")
}
