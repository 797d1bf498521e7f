package table

import (
	"bytes"
	"io"
	"slices"

	"github.com/cespare/xxhash/v2"

	"github.com/skipstone/skipstone/internal/fault"
	"github.com/skipstone/skipstone/internal/wire"
)

// flushBytes is how much output gathers before a write.
const flushBytes = 128 << 10

// Writer writes the data blocks and the index of a segment. It must not be
// used after an error.
type Writer struct {
	// TwoLevel allows an index of two levels, which only a large one gets.
	TwoLevel bool

	w          io.Writer
	id         [16]byte
	codec      Codec
	blockBytes int

	block   blockBuilder
	scratch Block
	pending []byte // output not yet written
	written int64

	last         []byte // the last key of the last finished block
	index        indexBuilder
	decodedBytes int64
}

// NewWriter starts the segment id, with blocks of up to blockBytes.
func NewWriter(w io.Writer, id [16]byte, codec Codec, blockBytes int) *Writer {
	return &Writer{w: w, id: id, codec: codec, blockBytes: blockBytes}
}

// Offset returns the length of the output so far, without the open block.
func (w *Writer) Offset() int64 { return w.written + int64(len(w.pending)) }

// EstimatedBytes returns a little less than Offset would after Finish.
func (w *Writer) EstimatedBytes() int64 { return w.Offset() + w.indexBytes() }

// indexBytes leaves out the index's header and checksums.
func (w *Writer) indexBytes() int64 {
	if w.twoLevel() {
		return w.index.pagedBytes
	}
	return w.index.flatBytes()
}

func (w *Writer) twoLevel() bool { return w.TwoLevel && w.index.flatBytes() > maxWholeIndexBytes }

// Add appends a record within the limits, whose key has the given filter.Hash.
// It refuses a key that is not above the last one.
func (w *Writer) Add(key, value []byte, hash uint64, deleted bool) error {
	if n := w.block.records(); n > 0 { // a block is finished only to start the next
		if previous := w.block.keys.item(n - 1); bytes.Compare(key, previous) <= 0 {
			return OrderError(previous, key)
		}
	}
	if !w.block.fits(len(key)+len(value), w.blockBytes) {
		if err := w.finishBlock(); err != nil {
			return err
		}
	}
	w.block.add(key, value, hash, deleted)
	return nil
}

// OrderError reports a key that is not above the previous one.
func OrderError(previous, key []byte) error {
	if bytes.Equal(previous, key) {
		return fault.Invalid("keys must ascend, but %.64q comes twice", key)
	}
	return fault.Invalid("keys must ascend, but %.64q follows %.64q", key, previous)
}

func (w *Writer) finishBlock() (err error) {
	separator := w.block.keys.item(0)
	if w.index.blocks > 0 {
		separator = separator[:commonPrefix(w.last, separator)+1]
	}
	w.last = append(w.last[:0], w.block.keys.item(w.block.records()-1)...)
	w.scratch = w.block.finish(w.scratch[:0]) // leaves the separator's bytes in place
	w.decodedBytes += int64(len(w.scratch))

	if w.index.blocks == 1 { // growing by appends would copy it many times, and a tiny segment needs none
		w.pending = slices.Grow(w.pending, flushBytes+w.blockBytes)
	}
	offset := w.Offset()
	if w.pending, err = appendStored(w.pending, w.scratch, w.codec, w.id, offset); err != nil {
		return err
	}
	w.index.add(int(w.Offset()-offset), separator, w.last)
	if w.indexBytes() > MaxIndexBytes {
		return errIndexTooLong()
	}
	return w.flushIfFull()
}

func errIndexTooLong() error {
	return fault.Invalid("the segment's index is over the limit of 2 GiB: use larger blocks or more segments")
}

func (w *Writer) flushIfFull() error {
	if len(w.pending) < flushBytes {
		return nil
	}
	return w.Flush()
}

// Written describes the blocks and the index. The pages of a two-level index
// count as data, so that a Ref leads straight to its top level.
type Written struct {
	DataBytes, DecodedBytes, IndexBytes int64
	Smallest, Largest                   []byte
	TwoLevel                            bool
}

// Finish ends the data and adds the index. Only Append and Flush may follow.
func (w *Writer) Finish() (written Written, err error) {
	if w.block.records() > 0 {
		if err := w.finishBlock(); err != nil {
			return Written{}, err
		}
	}
	written = Written{DecodedBytes: w.decodedBytes, Largest: w.last, TwoLevel: w.twoLevel()}
	if w.index.blocks > 0 {
		written.Smallest = w.index.pages[0].first
	}
	if written.TwoLevel {
		written.DataBytes, err = w.writeTwoLevelIndex()
	} else {
		written.DataBytes, err = w.writeFlatIndex()
	}
	if written.IndexBytes = w.Offset() - written.DataBytes; written.IndexBytes > MaxIndexBytes {
		err = errIndexTooLong()
	}
	return written, err
}

// appendBounds appends the part of an index's header that both versions have.
func (w *Writer) appendBounds(dst []byte) []byte {
	return wire.AppendField(wire.AppendField(dst, w.last[:w.index.shared]), w.last[w.index.shared:])
}

// writeFlatIndex streams, since the entries may be far longer than in memory.
func (w *Writer) writeFlatIndex() (offset int64, err error) {
	offset = w.Offset()
	digest, start := xxhash.New(), len(w.pending)
	w.pending = w.appendBounds(wire.AppendCount(append(w.pending, Version), w.index.blocks))
	_, _ = digest.Write(w.pending[start:])
	for i := range w.index.pages {
		for storedBytes, separator := range w.index.pages[i].all {
			start = len(w.pending)
			w.pending = appendEntry(w.pending, storedBytes, separator[w.index.shared:])
			_, _ = digest.Write(w.pending[start:])
			if err := w.flushIfFull(); err != nil {
				return 0, err
			}
		}
	}
	w.pending = le.AppendUint64(w.pending, wire.PlaceChecksum(digest.Sum64(), w.id, offset))
	return offset, nil
}

// writeTwoLevelIndex writes the pages and then the top level, whose offset it returns.
func (w *Writer) writeTwoLevelIndex() (topOffset int64, err error) {
	top := wire.AppendCount([]byte{TwoLevelVersion}, len(w.index.pages))
	var entries []byte
	for i := range w.index.pages {
		page, start, offset := &w.index.pages[i], len(w.pending), w.Offset()
		w.pending = wire.AppendCount(w.pending, page.shared)
		for storedBytes, separator := range page.all {
			w.pending = appendEntry(w.pending, storedBytes, separator[page.shared:])
		}
		w.pending = wire.SealAt(w.pending, start, w.id, offset)
		top = wire.AppendCount(wire.AppendCount(top, page.blocks), page.dataBytes)
		entries = appendEntry(entries, len(w.pending)-start, page.first[w.index.shared:])
		if err := w.flushIfFull(); err != nil {
			return 0, err
		}
	}
	topOffset = w.Offset()
	return topOffset, w.Append(wire.SealAt(append(w.appendBounds(top), entries...), 0, w.id, topOffset))
}

// Append adds bytes that follow the index.
func (w *Writer) Append(data []byte) error {
	if len(data) <= flushBytes {
		w.pending = append(w.pending, data...)
		return nil
	}
	if err := w.Flush(); err != nil {
		return err
	}
	return w.write(data)
}

// Flush writes the output that has gathered.
func (w *Writer) Flush() error {
	data := w.pending
	w.pending = data[:0]
	return w.write(data)
}

func (w *Writer) write(data []byte) error {
	n, err := w.w.Write(data)
	if err == nil && n < len(data) {
		err = io.ErrShortWrite
	}
	w.written += int64(n)
	return fault.IO("", w.written, err)
}
