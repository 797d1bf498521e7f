package table

import (
	"context"

	"github.com/skipstone/skipstone/internal/wire"
)

// window reads ahead in one part of a file. Reads start as short as asked and
// double while they stay sequential, so a short scan reads little that it does not use.
type window struct {
	file wire.File
	name string
	end  int64 // of the part

	start     int64 // of data
	data      []byte
	lastBytes int // what the last read aimed to hold
}

// read returns a range, which is valid until the next call. It holds no more
// than that range or limitBytes.
func (w *window) read(ctx context.Context, offset int64, length, limitBytes int) ([]byte, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}

	var have []byte // what the window already holds from offset on
	size := length
	skip := offset - w.start
	if sequential := skip >= 0 && skip <= int64(len(w.data)); sequential {
		have = w.data[skip:]
		if len(have) >= length {
			return have[:length], nil
		}
		ahead := min(2*int64(w.lastBytes), int64(limitBytes), w.end-offset)
		size = max(length, int(ahead))
	}

	data := w.data
	if cap(data) < size {
		withRoomToGrow := min(size+size/4, limitBytes)
		data = make([]byte, max(size, withRoomToGrow))
	}
	data = data[:size]
	copy(data, have)

	w.start, w.lastBytes = offset, size
	w.data = data[:0] // a read that fails leaves the window empty
	if err := wire.ReadAt(ctx, w.file, w.name, data[len(have):], offset+int64(len(have))); err != nil {
		return nil, err
	}
	w.data = data
	return data[:length], nil
}

// pageReadAheadShare is how many times less is read ahead of pages than of blocks.
const pageReadAheadShare = 16

// blockReader reads a segment's pages and blocks, and is fastest in their order.
type blockReader struct {
	index          *Index
	cached         func(page int) *Page // may be nil
	readAheadBytes int

	page          *Page // nil before the first turnTo
	pageNumber    int
	pages, blocks window
	buf           Buffer
}

func newBlockReader(f wire.File, index *Index, readAheadBytes int) blockReader {
	return blockReader{
		index:          index,
		readAheadBytes: readAheadBytes,
		pages:          index.pageWindow(f),
		blocks:         window{file: f, name: index.ref.Name, end: index.dataEnd()},
	}
}

// turnTo makes a page the one whose blocks are read.
func (r *blockReader) turnTo(ctx context.Context, number int) error {
	if r.page != nil && r.pageNumber == number {
		return nil
	}
	r.pageNumber = number
	r.page = r.pageInMemory(number)
	if r.page != nil {
		return nil
	}
	var err error
	r.page, err = r.index.readPage(ctx, &r.pages, number, r.readAheadBytes/pageReadAheadShare)
	return err
}

// pageInMemory returns nil if the page has to be read.
func (r *blockReader) pageInMemory(number int) *Page {
	switch {
	case r.index.held != nil:
		return r.index.held[number]
	case r.cached != nil:
		return r.cached(number)
	}
	return nil
}

// stored returns a block of the page as it is in the file, valid until the next call.
func (r *blockReader) stored(ctx context.Context, block int) ([]byte, error) {
	return r.blocks.read(ctx, r.page.Offset(block), r.page.StoredBytes(block), r.readAheadBytes)
}

// block returns a block of the page, valid until the next call.
func (r *blockReader) block(ctx context.Context, block int) (Block, error) {
	stored, err := r.stored(ctx, block)
	if err != nil {
		return nil, err
	}
	return r.page.decode(block, stored, &r.buf)
}

// releaseBlocks lets go of the memory that holds blocks.
func (r *blockReader) releaseBlocks() {
	r.blocks.data = nil
	r.buf = Buffer{}
}

// release lets go of the memory that holds blocks and pages.
func (r *blockReader) release() {
	r.releaseBlocks()
	r.page = nil
	r.pages.data = nil
}
