package table

import (
	"bytes"
	"io"
	"slices"

	"github.com/skipstone/skipstone/internal/fault"
	"github.com/skipstone/skipstone/internal/wire"
)

// flushBytes is how much output gathers before a write.
const flushBytes = 128 << 10

// Writer writes the data blocks and the index of a segment. It must not be
// used after an error.
type Writer struct {
	out        io.Writer
	id         ID
	blockBytes int

	block        blockBuilder
	encoder      blockEncoder
	pending      []byte // output not yet written
	writtenBytes int64

	lastKey           []byte // of the last finished block
	index             indexBuilder
	uncompressedBytes int64
}

// NewWriter starts the segment id, with blocks of up to blockBytes. The
// compression must be set.
func NewWriter(out io.Writer, id ID, compression Compression, blockBytes int) *Writer {
	return &Writer{out: out, id: id, blockBytes: blockBytes, encoder: blockEncoder{method: compression}}
}

// Offset returns the length of the output so far, without the open block.
func (w *Writer) Offset() int64 { return w.writtenBytes + int64(len(w.pending)) }

// EstimatedBytes returns the length of the finished blocks and, roughly, of their
// index. It is never more than the output's length after Finish.
func (w *Writer) EstimatedBytes() int64 { return w.Offset() + w.index.estimatedBytes() }

// Add appends a record within the limits, whose key has the given filter.Hash.
// It refuses a key that is not above the last one.
func (w *Writer) Add(key, value []byte, hash uint64, deleted bool) error {
	// A block is finished only to start the next, so the last key is in the open one.
	if w.block.records() > 0 {
		if previous := w.block.lastKey(); bytes.Compare(key, previous) <= 0 {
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

// OrderError returns the ErrInvalid for a key that is not above the previous one.
func OrderError(previous, key []byte) error {
	if bytes.Equal(previous, key) {
		return fault.Invalid("keys must ascend, but %.64q comes twice", key)
	}
	return fault.Invalid("keys must ascend, but %.64q follows %.64q", key, previous)
}

// finishBlock adds the open block to the output and to the index.
func (w *Writer) finishBlock() error {
	// The separator is the shortest prefix of the first key that is above the block before.
	separator := w.block.firstKey()
	if w.index.blocks > 0 {
		separator = separator[:commonPrefix(w.lastKey, separator)+1]
	}
	w.lastKey = append(w.lastKey[:0], w.block.lastKey()...)

	// Growing by appends would copy the output many times, and a segment of one block needs no room.
	if w.index.blocks == 1 {
		w.pending = slices.Grow(w.pending, flushBytes+w.blockBytes)
	}
	offset := w.Offset()
	pending, plainBytes, err := w.encoder.appendStored(w.pending, &w.block, w.id, offset)
	if err != nil {
		return err
	}
	w.pending = pending
	w.uncompressedBytes += int64(plainBytes)

	w.index.add(int(w.Offset()-offset), separator, w.lastKey)
	w.block.reset()
	if w.index.estimatedBytes() > MaxIndexBytes {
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

// Finish ends the data and adds the index. It fills in what p says of those: their
// lengths, the range of the keys, and the version. Only Append and Flush may follow.
func (w *Writer) Finish(p *Properties) error {
	if w.block.records() > 0 {
		if err := w.finishBlock(); err != nil {
			return err
		}
	}

	var index []byte
	p.TwoLevel = w.index.needsTwoLevels()
	if p.TwoLevel {
		storedBytes, err := w.writePages()
		if err != nil {
			return err
		}
		index = w.index.appendTop(nil, w.lastKey, storedBytes)
	} else {
		index = w.index.appendFlat(nil, w.lastKey)
	}
	index = wire.SealAt(index, 0, w.id, w.Offset())
	if len(index) > MaxIndexBytes {
		return errIndexTooLong()
	}

	// The pages count as data, so that a Ref leads straight to the top level.
	p.Summary.DataBytes = w.Offset()
	p.Summary.IndexBytes = int64(len(index))
	p.Summary.Smallest = cloneOrNil(w.index.smallest())
	p.Summary.Largest = cloneOrNil(w.lastKey)
	p.UncompressedBytes = w.uncompressedBytes
	return w.Append(index)
}

// writePages writes the pages of a two-level index, and returns the length of each.
func (w *Writer) writePages() ([]int, error) {
	storedBytes := make([]int, len(w.index.pages))
	for i := range w.index.pages {
		start := len(w.pending)
		offset := w.Offset()
		w.pending = w.index.pages[i].appendPage(w.pending)
		w.pending = wire.SealAt(w.pending, start, w.id, offset)
		storedBytes[i] = len(w.pending) - start
		if err := w.flushIfFull(); err != nil {
			return nil, err
		}
	}
	return storedBytes, nil
}

// Append adds bytes to the output. Long ones are written at once, without a copy.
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
	n, err := w.out.Write(data)
	if err == nil && n < len(data) {
		err = io.ErrShortWrite
	}
	w.writtenBytes += int64(n)
	return fault.IO("", w.writtenBytes, err)
}
