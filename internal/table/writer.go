package table

import (
	"bytes"
	"encoding/binary"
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
	w          io.Writer
	id         [16]byte
	codec      Codec
	blockBytes int

	block   blockBuilder
	scratch Block
	pending []byte // output not yet written
	written int64

	smallest, last []byte // last is the last key of the last finished block
	blocks         int
	entries        []byte // of the index, with whole separators
	decodedBytes   int64
}

// NewWriter starts the segment id, with blocks of up to blockBytes.
func NewWriter(w io.Writer, id [16]byte, codec Codec, blockBytes int) *Writer {
	return &Writer{w: w, id: id, codec: codec, blockBytes: blockBytes}
}

// Offset returns the length of the output so far, without the open block.
func (w *Writer) Offset() int64 { return w.written + int64(len(w.pending)) }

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
	if w.blocks == 0 {
		w.smallest = append(w.smallest, separator...)
	} else {
		separator = separator[:commonPrefix(w.last, separator)+1]
	}
	w.last = append(w.last[:0], w.block.keys.item(w.block.records()-1)...)
	w.scratch = w.block.finish(w.scratch[:0]) // leaves the separator's bytes in place
	w.decodedBytes += int64(len(w.scratch))

	if w.blocks == 1 { // growing by appends would copy it many times, and a tiny segment needs none
		w.pending = slices.Grow(w.pending, flushBytes+w.blockBytes)
	}
	offset := w.Offset()
	if w.pending, err = appendStored(w.pending, w.scratch, w.codec, w.id, offset); err != nil {
		return err
	}
	// The index's header holds two keys, and nothing else of any size.
	if len(w.entries) > MaxIndexBytes-4*MaxKeyBytes {
		return fault.Invalid("the segment's index is over the limit of 2 GiB: use larger blocks or more segments")
	}
	w.entries = wire.AppendField(binary.AppendUvarint(w.entries, uint64(w.Offset()-offset)), separator)
	w.blocks++
	if len(w.pending) < flushBytes {
		return nil
	}
	return w.Flush()
}

// Written describes the blocks and the index.
type Written struct {
	DataBytes, DecodedBytes, IndexBytes int64
	Smallest, Largest                   []byte
}

// Finish ends the data and adds the index. Only Append and Flush may follow.
func (w *Writer) Finish() (Written, error) {
	if w.block.records() > 0 {
		if err := w.finishBlock(); err != nil {
			return Written{}, err
		}
	}
	dataBytes, start := w.Offset(), len(w.pending)
	shared := commonPrefix(w.smallest, w.last)
	out := binary.AppendUvarint(append(w.pending, Version), uint64(w.blocks))
	out = wire.AppendField(wire.AppendField(out, w.last[:shared]), w.last[shared:])
	for entries := wire.NewDecoder(w.entries); len(entries.Rest()) > 0; {
		out = binary.AppendUvarint(out, entries.Uint(maxStoredBytes))
		out = wire.AppendField(out, entries.Field(MaxKeyBytes)[shared:])
	}
	w.pending = wire.SealAt(out, start, w.id, dataBytes)
	return Written{dataBytes, w.decodedBytes, w.Offset() - dataBytes, w.smallest, w.last}, nil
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
