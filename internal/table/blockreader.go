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
	var have []byte
	size := length
	if skip := offset - w.start; skip >= 0 && skip <= int64(len(w.data)) {
		if have = w.data[skip:]; len(have) >= length {
			return have[:length], nil
		}
		size = max(length, int(min(2*int64(w.lastBytes), int64(limitBytes), w.end-offset)))
	}
	data := w.data[:0]
	if cap(data) < size {
		data = make([]byte, max(size, min(size+size/4, limitBytes)))
	}
	data = data[:size]
	copy(data, have)
	w.start, w.data, w.lastBytes = offset, data[:0], size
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
	number        int   // of page
	pages, blocks window
	buf           Buffer
}

func newBlockReader(f wire.File, index *Index, readAheadBytes int) blockReader {
	return blockReader{
		index: index, readAheadBytes: readAheadBytes,
		pages:  window{file: f, name: index.ref.Name, end: index.top.end()},
		blocks: window{file: f, name: index.ref.Name, end: index.dataEnd()},
	}
}

// turnTo makes a page the one whose blocks are read.
func (r *blockReader) turnTo(ctx context.Context, number int) (err error) {
	if r.page != nil && r.number == number {
		return nil
	}
	r.page, r.number = nil, number
	if r.index.held != nil {
		r.page = r.index.held[number]
	} else if r.cached != nil {
		r.page = r.cached(number)
	}
	if r.page == nil {
		r.page, err = r.index.readPage(ctx, &r.pages, number, r.readAheadBytes/pageReadAheadShare)
	}
	return err
}

// stored returns a block of the page as it is in the file, valid until the next call.
func (r *blockReader) stored(ctx context.Context, i int) ([]byte, error) {
	return r.blocks.read(ctx, r.page.Offset(i), r.page.StoredBytes(i), r.readAheadBytes)
}

// block returns a block of the page, valid until the next call.
func (r *blockReader) block(ctx context.Context, i int) (Block, error) {
	stored, err := r.stored(ctx, i)
	if err != nil {
		return nil, err
	}
	return r.page.decode(i, stored, &r.buf)
}

func (r *blockReader) releaseBlocks() { r.blocks.data, r.buf = nil, Buffer{} }

func (r *blockReader) release() {
	r.releaseBlocks()
	r.page, r.pages.data = nil, nil
}
