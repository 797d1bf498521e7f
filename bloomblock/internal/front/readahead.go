package front

import (
	"errors"
	"io"
	"sync"
)

// readAheadBytes holds some sixty of Pebble's blocks.
const readAheadBytes = 256 << 10

// readAheadBuffers keep a scan from leaving garbage in proportion to the number of
// tables. Beside two large filters, the collector would let that pile up.
var readAheadBuffers = sync.Pool{New: func() any { return new([readAheadBytes]byte) }}

// ReadAhead reads a table's file in large pieces where it is read in order, so
// that a scan does not make a system call for each block. Other reads, such as
// those of the index, go straight to the file. It is for one goroutine.
type ReadAhead struct {
	file    io.ReaderAt
	buffer  []byte
	start   int64 // of the buffer, in the file
	lastEnd int64 // of the last read that went straight to the file
}

// NewReadAhead returns a reader of file.
func NewReadAhead(file io.ReaderAt) *ReadAhead { return &ReadAhead{file: file} }

// Release gives up the buffer, and leaves the file open.
func (r *ReadAhead) Release() {
	if r.buffer != nil {
		readAheadBuffers.Put((*[readAheadBytes]byte)(r.buffer[:readAheadBytes]))
		r.buffer = nil
	}
}

// ReadAt is [io.ReaderAt.ReadAt].
func (r *ReadAhead) ReadAt(dst []byte, offset int64) (int, error) {
	end := offset + int64(len(dst))
	bufferEnd := r.start + int64(len(r.buffer))
	if offset >= r.start && end <= bufferEnd {
		return copy(dst, r.buffer[offset-r.start:]), nil
	}

	inOrder := offset == r.lastEnd || offset >= r.start && offset <= bufferEnd
	if !inOrder || len(dst) >= readAheadBytes {
		r.lastEnd = end
		return r.file.ReadAt(dst, offset)
	}

	if r.buffer == nil {
		r.buffer = readAheadBuffers.Get().(*[readAheadBytes]byte)[:0]
	}
	n, err := r.file.ReadAt(r.buffer[:readAheadBytes], offset)
	if err != nil && !errors.Is(err, io.EOF) {
		r.buffer = r.buffer[:0]
		return 0, err
	}
	r.start = offset
	r.buffer = r.buffer[:n]
	if n < len(dst) {
		return copy(dst, r.buffer), io.EOF
	}
	return copy(dst, r.buffer), nil
}
