package sst

import (
	"context"
	"encoding/binary"
	"strings"

	"github.com/cockroachdb/pebble/v2/sstable"
	"github.com/cockroachdb/pebble/v2/sstable/block"
	"github.com/cockroachdb/pebble/v2/sstable/colblk"
	"github.com/cockroachdb/pebble/v2/sstable/valblk"

	"github.com/skipstone/skipstone/internal/fault"
	"github.com/skipstone/skipstone/internal/wire"
)

// Names in the metaindex.
const (
	propertiesBlock  = "rocksdb.properties"
	valueIndexBlock  = "pebble.value_index"
	oldRangeDelBlock = "rocksdb.range_del"
	rangeDelBlock    = "rocksdb.range_del2"
	rangeKeyBlock    = "pebble.range_key"
	fullFilterPrefix = "fullfilter."
)

// These bound what a metaindex or properties block can expand to.
const (
	maxNames     = 10_000
	maxNameBytes = 1 << 10
)

// layout is where a table's blocks are. Pebble's own Reader.Layout follows
// handles without checking them, so it is found here first.
type layout struct {
	footer
	meta         map[string]block.Handle
	properties   map[string]string
	valueIndex   valblk.IndexHandle
	data, values []block.Handle
	seen         map[uint64]bool // offsets, so that no block is listed or walked twice
}

// readMeta reads the footer, the metaindex and the properties.
func (l *layout) readMeta(ctx context.Context, f *file) (err error) {
	if l.footer, err = f.readFooter(ctx); err != nil {
		return err
	}
	f.checksum.Init(l.checksum)
	l.seen, l.meta = map[uint64]bool{}, map[string]block.Handle{}
	entries, err := l.readNames(ctx, f, l.metaindex, l.format >= sstable.TableFormatPebblev6)
	if err != nil {
		return err
	}
	for name, value := range entries {
		fields := wire.NewDecoder([]byte(value))
		l.meta[name] = readHandle(fields)
		if name == valueIndexBlock {
			widths := append(fields.Take(3), 0, 0, 0)
			l.valueIndex = valblk.IndexHandle{Handle: l.meta[name], BlockNumByteLength: widths[0], BlockOffsetByteLength: widths[1], BlockLengthByteLength: widths[2]}
		}
		if !fields.OK() {
			return fault.Damaged(f.path, int64(l.metaindex.Offset), "the metaindex is malformed")
		}
	}
	if _, ok := l.meta[oldRangeDelBlock]; ok {
		return unsupported(f.path, "range deletions in RocksDB's format")
	}
	h, ok := l.meta[propertiesBlock]
	if !ok {
		return fault.Damaged(f.path, int64(l.metaindex.Offset), "the metaindex lists no properties")
	}
	l.properties, err = l.readNames(ctx, f, h, l.format >= sstable.TableFormatPebblev7)
	return err
}

// claim checks the handle of a block that has not been met before.
func (l *layout) claim(f *file, h block.Handle) error {
	if err := f.checkHandle(h); err != nil {
		return err
	}
	if l.seen[h.Offset] {
		return fault.Damaged(f.path, int64(h.Offset), "two blocks start here")
	}
	l.seen[h.Offset] = true
	return nil
}

func (l *layout) read(ctx context.Context, f *file, h block.Handle) ([]byte, error) {
	if err := l.claim(f, h); err != nil {
		return nil, err
	}
	return f.readBlock(ctx, h)
}

func (l *layout) readNames(ctx context.Context, f *file, h block.Handle, columnar bool) (map[string]string, error) {
	data, err := l.read(ctx, f, h)
	if err != nil {
		return nil, err
	}
	walk := walkRows
	if columnar {
		walk = walkColumns
	}
	names, count := map[string]string{}, 0
	return names, guarded(f.path, int64(h.Offset), func() error {
		ok := walk(data, func(name, value []byte) bool {
			names[string(name)] = string(value)
			count++
			return count <= maxNames && len(name) <= maxNameBytes
		})
		if !ok {
			return fault.Damaged(f.path, int64(h.Offset), "a block of metadata is malformed")
		}
		return nil
	})
}

// readIndexes finds the data blocks and the value blocks.
func (l *layout) readIndexes(ctx context.Context, f *file) error {
	const twoLevels = 2
	indexType := []byte(l.properties["rocksdb.block.based.table.index.type"] + "\x00\x00\x00\x00")
	addData := func(h block.Handle) error {
		l.data = append(l.data, h)
		return l.claim(f, h)
	}
	visit := addData
	if binary.LittleEndian.Uint32(indexType) == twoLevels {
		visit = func(h block.Handle) error { return l.walkIndex(ctx, f, h, addData) }
	}
	if err := l.walkIndex(ctx, f, l.index, visit); err != nil || l.valueIndex.Handle.Length == 0 {
		return err
	}
	data, err := l.read(ctx, f, l.valueIndex.Handle)
	if err != nil {
		return err
	}
	return guarded(f.path, int64(l.valueIndex.Handle.Offset), func() (err error) {
		l.values, err = valblk.DecodeIndex(data, l.valueIndex)
		for i := 0; i < len(l.values) && err == nil; i++ {
			err = l.claim(f, l.values[i])
		}
		return err
	})
}

func (l *layout) walkIndex(ctx context.Context, f *file, h block.Handle, visit func(block.Handle) error) error {
	data, err := l.read(ctx, f, h)
	if err != nil {
		return err
	}
	if l.format.BlockColumnar() {
		return guarded(f.path, int64(h.Offset), func() error {
			if !wellFormedColumns(data, 0) {
				return errMalformedIndex(f, h)
			}
			var entries colblk.IndexIter
			err := entries.Init(sstable.DefaultComparer, data, sstable.NoTransforms)
			for ok := err == nil && entries.First(); ok; ok = err == nil && entries.Next() {
				var entry block.HandleWithProperties
				if entry, err = entries.BlockHandleWithProperties(); err == nil {
					err = visit(entry.Handle)
				}
			}
			return err
		})
	}
	complete := walkRows(data, func(_, value []byte) bool {
		fields := wire.NewDecoder(value)
		if entry := readHandle(fields); fields.OK() {
			err = visit(entry)
		}
		return fields.OK() && err == nil
	})
	if !complete && err == nil {
		return errMalformedIndex(f, h)
	}
	return err
}

func errMalformedIndex(f *file, h block.Handle) error {
	return fault.Damaged(f.path, int64(h.Offset), "the index is malformed")
}

// filter returns the name in the metaindex of the table's filter, if it has
// one. The property that names the policy can be wrong.
func (l *layout) filter() (name string) {
	for candidate := range l.meta {
		if isFilter(candidate) && candidate > name {
			name = candidate
		}
	}
	return name
}

// isFilter also knows RocksDB's "filter." and "partitionedfilter." blocks.
func isFilter(name string) bool {
	kind, _, _ := strings.Cut(name, ".")
	return strings.HasSuffix(kind, "filter")
}
