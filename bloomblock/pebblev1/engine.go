package pebblev1

import (
	"io"
	"io/fs"

	"github.com/cockroachdb/pebble"
	"github.com/cockroachdb/pebble/vfs"

	"github.com/skipstone/skipstone/bloomblock/internal/front"
)

// engine is a front.Engine.
type engine struct {
	*pebble.DB
	opts  *pebble.Options
	files vfs.FS
}

func (e *engine) List() ([]front.Table, io.Closer, error) {
	// An iterator keeps the files of the version that was current when it was made.
	pin, err := e.NewIter(nil)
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

func (e *engine) Activity() front.Activity {
	metrics := e.Metrics()
	total := metrics.Total() // whose bytes flushed include the log's
	return front.Activity{
		WrittenBytes:  total.BytesFlushed + total.BytesCompacted,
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
func (f fileSystem) Create(path string) (front.File, error)  { return f.FS.Create(path) }
