package lsm

import (
	"context"

	"github.com/skipstone/skipstone/internal/fault"
	"github.com/skipstone/skipstone/segment/sst/lsm/blocks"
	"github.com/skipstone/skipstone/segment/sst/lsm/columns"
)

// The forms of index. A hash index is a plain one with more blocks beside it.
const plainIndex, hashIndex, partitionedIndex, firstKeyIndex = 0, 1, 2, 3

// IndexEntry is a block, and a key that is at or after all of its keys, and
// at or before those of the next block.
type IndexEntry struct {
	blocks.Handle
	Separator []byte
}

// indexReader collects the entries of index blocks. They must list blocks in
// the file's order, which bounds their number by the file's size.
type indexReader struct {
	table      *Table
	format     blocks.IndexFormat
	entries    []IndexEntry
	separators []byte // the chunk that is being filled
	spareBytes int64  // for separators, which are stored compressed
}

func (t *Table) newIndexReader() *indexReader {
	const maxExpansion = 256
	return &indexReader{
		table: t, format: blocks.IndexFormat{Deltas: t.Properties.number("rocksdb.index.value.is.delta.encoded") != 0},
		spareBytes: 1<<20 + maxExpansion*min(t.Size, 1<<30/maxExpansion),
	}
}

// readIndexes finds the data blocks and the value blocks.
func (t *Table) readIndexes(ctx context.Context) error {
	data, partitions := t.newIndexReader(), []IndexEntry{{Handle: t.Index}}
	switch form := le.Uint32([]byte(t.Properties["rocksdb.block.based.table.index.type"] + "\x00\x00\x00\x00")); form {
	case plainIndex, hashIndex:
	case firstKeyIndex:
		data.format.FirstKeys = true
	case partitionedIndex:
		top := t.newIndexReader()
		if err := top.read(ctx, t.Index); err != nil {
			return err
		}
		partitions = top.entries
	default:
		return fault.Unsupported(t.Path, "%v with index type %d", t.Format, form)
	}
	for _, partition := range partitions {
		if err := data.read(ctx, partition.Handle); err != nil {
			return err
		}
	}
	t.Data = data.entries
	return t.readValueIndex(ctx)
}

func (r *indexReader) read(ctx context.Context, h blocks.Handle) error {
	t := r.table
	block, err := t.Read(ctx, h)
	if err != nil {
		return err
	}
	add := func(separator []byte, h blocks.Handle) bool {
		err = r.add(separator, h)
		return err == nil
	}
	var complete bool
	switch {
	case t.schema != nil:
		complete = columns.WalkIndex(block, add)
	case blocks.HasReservedFlag(block):
		return t.errReservedFlag()
	default:
		complete = r.walkRows(block, add)
	}
	if !complete && err == nil {
		return fault.Damaged(t.Path, int64(h.Offset), "the index is malformed")
	}
	return err
}

func (r *indexReader) walkRows(block []byte, visit func(separator []byte, h blocks.Handle) bool) bool {
	suffixBytes := trailerBytes
	if r.table.Properties.number("rocksdb.index.key.is.user.key") != 0 {
		suffixBytes = 0
	}
	var rows blocks.Rows
	var h blocks.Handle
	for rows.Reset(block); rows.NextHandle(r.format, &h); {
		if len(rows.Key) < suffixBytes || !visit(rows.Key[:len(rows.Key)-suffixBytes], h) {
			return false
		}
	}
	return rows.Complete()
}

func (r *indexReader) add(separator []byte, h blocks.Handle) error {
	const chunkBytes = 4 << 10
	var last blocks.Handle
	if n := len(r.entries); n > 0 {
		last = r.entries[n-1].Handle
	}
	if err := r.table.checkFollows(last, h); err != nil {
		return err
	}
	if r.spareBytes -= int64(len(separator)); r.spareBytes < 0 {
		return fault.Unsupported(r.table.Path, "an index that expands to over 1 GiB, or to hundreds of times the table's size")
	}
	if len(separator) > cap(r.separators)-len(r.separators) {
		r.separators = make([]byte, 0, max(chunkBytes, len(separator)))
	}
	start := len(r.separators)
	r.separators = append(r.separators, separator...)
	r.entries = append(r.entries, IndexEntry{h, r.separators[start:]})
	return nil
}

// checkFollows checks the handle that a list has after last, which is zero for none.
func (t *Table) checkFollows(last, h blocks.Handle) error {
	if err := t.CheckHandle(h); err != nil {
		return err
	}
	if h.Length == 0 || last.Length > 0 && h.Offset < last.End() {
		return fault.Damaged(t.Path, int64(h.Offset), "an index lists a block here that is empty, or starts before the last one ends")
	}
	return nil
}

// readValueIndex reads rows of a block's number, offset and length.
func (t *Table) readValueIndex(ctx context.Context) error {
	index := t.Meta[valueIndexBlock]
	if index.Length == 0 {
		return nil
	}
	rows, err := t.Read(ctx, index)
	if err != nil {
		return err
	}
	var last blocks.Handle
	for len(rows) > 0 {
		var fields [3]uint64
		for i, width := range t.valueWidths {
			if width == 0 || width > 8 || int(width) > len(rows) {
				return fault.Damaged(t.Path, int64(index.Offset), "the index of the value blocks is malformed")
			}
			var word [8]byte
			rows = rows[copy(word[:width], rows):]
			fields[i] = le.Uint64(word[:])
		}
		h := blocks.Handle{Offset: fields[1], Length: fields[2]}
		if err := t.checkFollows(last, h); err != nil {
			return err
		}
		t.Values, last = append(t.Values, h), h
	}
	return nil
}

func (t *Table) errReservedFlag() error {
	return fault.Unsupported(t.Path, "%v with a form of block that is newer than this build", t.Format)
}
