package lsm

import (
	"context"

	"github.com/skipstone/skipstone/internal/fault"
	"github.com/skipstone/skipstone/segment/sst/internal/blocks"
	"github.com/skipstone/skipstone/segment/sst/internal/columns"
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
	table   *Table
	format  blocks.IndexFormat
	entries []IndexEntry

	separators []byte // the chunk of memory that is being filled
	spareBytes int64  // how much more they may take, since they are stored compressed
}

func (t *Table) newIndexReader() *indexReader {
	const maxExpansion, maxBytes, leastBytes = 256, 1 << 30, 1 << 20
	return &indexReader{
		table:      t,
		format:     blocks.IndexFormat{Deltas: t.Properties.flag(indexDeltasProperty)},
		spareBytes: leastBytes + maxExpansion*min(t.Size, maxBytes/maxExpansion),
	}
}

// readDataIndex finds the data blocks.
func (t *Table) readDataIndex(ctx context.Context) error {
	data := t.newIndexReader()
	partitions := []IndexEntry{{Handle: t.Index}}
	switch form := t.Properties.indexForm(); form {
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
	return nil
}

// read adds the entries of the index block at h.
func (r *indexReader) read(ctx context.Context, h blocks.Handle) error {
	t := r.table
	block, err := t.Read(ctx, h)
	if err != nil {
		return err
	}

	var addErr error
	add := func(separator []byte, listed blocks.Handle) bool {
		addErr = r.add(separator, listed)
		return addErr == nil
	}
	var complete bool
	switch {
	case t.isColumnar():
		complete = columns.WalkIndex(block, add)
	case blocks.HasReservedFlag(block):
		return t.errReservedFlag()
	default:
		complete = r.walkRows(block, add)
	}

	if addErr != nil {
		return addErr
	}
	if !complete {
		return fault.Damaged(t.Path, int64(h.Offset), "the index is malformed")
	}
	return nil
}

// walkRows visits a row block's entries while visit returns true, and reports whether it reached the end.
func (r *indexReader) walkRows(block []byte, visit func(separator []byte, h blocks.Handle) bool) bool {
	suffixBytes := trailerBytes
	if r.table.Properties.flag(indexUserKeysProperty) {
		suffixBytes = 0
	}

	var rows blocks.Rows
	var previous blocks.Handle
	rows.Reset(block)
	for {
		h, ok := rows.NextHandle(r.format, previous)
		if !ok {
			return rows.Complete()
		}
		if len(rows.Key) < suffixBytes {
			return false
		}
		if !visit(rows.Key[:len(rows.Key)-suffixBytes], h) {
			return false
		}
		previous = h
	}
}

func (r *indexReader) add(separator []byte, h blocks.Handle) error {
	var last blocks.Handle
	if n := len(r.entries); n > 0 {
		last = r.entries[n-1].Handle
	}
	if err := r.table.checkFollows(last, h); err != nil {
		return err
	}

	r.spareBytes -= int64(len(separator))
	if r.spareBytes < 0 {
		return fault.Unsupported(r.table.Path, "an index that expands to over 1 GiB, or to hundreds of times the table's size")
	}
	r.entries = append(r.entries, IndexEntry{Handle: h, Separator: r.keep(separator)})
	return nil
}

// keep copies a separator. Many share one allocation.
func (r *indexReader) keep(separator []byte) []byte {
	const chunkBytes = 4 << 10
	if len(separator) > cap(r.separators)-len(r.separators) {
		r.separators = make([]byte, 0, max(chunkBytes, len(separator)))
	}
	start := len(r.separators)
	r.separators = append(r.separators, separator...)
	return r.separators[start:]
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

// readValueIndex finds the value blocks. Their index is rows of a block's number,
// offset and length, in the widths that the metaindex gives.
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
			copy(word[:], rows[:width])
			fields[i] = le.Uint64(word[:])
			rows = rows[width:]
		}

		h := blocks.Handle{Offset: fields[1], Length: fields[2]}
		if err := t.checkFollows(last, h); err != nil {
			return err
		}
		t.Values = append(t.Values, h)
		last = h
	}
	return nil
}

func (t *Table) errReservedFlag() error {
	return fault.Unsupported(t.Path, "%v with a form of block that is newer than this build", t.Format)
}
