package textparts

import (
	"context"
	"encoding/binary"
	"errors"
	"io"
	"slices"
	"sync"

	"github.com/zeebo/xxh3"

	"github.com/skipstone/skipstone/internal/wire"
)

// blockBytes is how many stored bytes have one checksum. Blocks take no notice of parts, so
// that bytes are summed as they pass, and checked before any of their rows is given. That
// also stands in for gzip's own checksum, which covers only a whole member. The sum is XXH3,
// whose vector code takes less time than the read does.
const blockBytes = 256 << 10

// ErrChanged says that a file does not have the bytes that its [Layout] describes.
var ErrChanged = errors.New("its bytes are not those that were indexed")

var blockBuffers = sync.Pool{New: func() any { return new([blockBytes]byte) }}

// sums has the checksum of each block of a file. The last may be short.
type sums struct {
	sizeBytes int64
	blocks    []uint64
}

func (s sums) append(dst []byte) []byte {
	dst = wire.AppendCount(dst, s.sizeBytes)
	for _, sum := range s.blocks {
		dst = binary.LittleEndian.AppendUint64(dst, sum)
	}
	return dst
}

func parseSums(d *wire.Decoder) sums {
	s := sums{sizeBytes: int64(d.Uint(uint64(len(d.Rest())/8) * blockBytes))}
	s.blocks = make([]uint64, (s.sizeBytes+blockBytes-1)/blockBytes)
	for i := range s.blocks {
		s.blocks[i] = d.Uint64()
	}
	return s
}

// readBlock reads a block of a file of that size. A file that ends sooner has changed.
func readBlock(file io.ReaderAt, buffer *[blockBytes]byte, block int, sizeBytes int64) ([]byte, error) {
	offset := int64(block) * blockBytes
	data := buffer[:min(blockBytes, sizeBytes-offset)]
	n, err := file.ReadAt(data, offset)
	switch {
	case n == len(data):
		return data, nil
	case errors.Is(err, io.EOF):
		return nil, ErrChanged
	}
	return nil, err
}

// readChecked is readBlock for a block that must have its checksum.
func (s sums) readChecked(file io.ReaderAt, buffer *[blockBytes]byte, block int) ([]byte, error) {
	data, err := readBlock(file, buffer, block, s.sizeBytes)
	if err == nil && xxh3.Hash(data) != s.blocks[block] {
		return nil, ErrChanged
	}
	return data, err
}

// holds reports whether a block, which has that checksum, starts with the bytes that it had. The last may have grown.
func (s sums) holds(block int, data []byte, sum uint64) bool {
	if had := s.sizeBytes - int64(block)*blockBytes; had < int64(len(data)) {
		sum = xxh3.Hash(data[:had])
	}
	return sum == s.blocks[block]
}

// matchingBytes returns how much of the file, from its start, is known to be as it was.
func (s sums) matchingBytes(ctx context.Context, file io.ReaderAt) (int64, error) {
	buffer := blockBuffers.Get().(*[blockBytes]byte)
	defer blockBuffers.Put(buffer)
	for block := range s.blocks {
		if err := ctx.Err(); err != nil {
			return 0, err
		}
		_, err := s.readChecked(file, buffer, block)
		if errors.Is(err, ErrChanged) {
			return int64(block) * blockBytes, nil
		}
		if err != nil {
			return 0, err
		}
	}
	return s.sizeBytes, nil
}

// Head is a checksum of the start of a file. A file can have parts of a [Map] only if they have the same.
type Head uint64

// Head returns that of the file when it was cut.
func (m *Map) Head() Head {
	if len(m.sums.blocks) == 0 {
		return Head(xxh3.Hash(nil))
	}
	return Head(m.sums.blocks[0])
}

// ReadHead returns the Head of a file as it is now.
func ReadHead(file *io.SectionReader) (Head, error) {
	buffer := blockBuffers.Get().(*[blockBytes]byte)
	defer blockBuffers.Put(buffer)
	data, err := readBlock(file, buffer, 0, file.Size())
	return Head(xxh3.Hash(data)), err
}

// blockReader gives stored bytes, a block at a time. Those that are known must match
// their checksums, and it works out those of the file as it is now.
type blockReader struct {
	ctx    context.Context
	file   io.ReaderAt
	known  sums
	fresh  []uint64 // of the blocks that have been read
	first  int      // the first of those
	offset int64
	end    int64
	buffer *[blockBytes]byte
	unread []byte
}

func newBlockReader(ctx context.Context, file io.ReaderAt, known sums, offset, end int64) *blockReader {
	buffer := blockBuffers.Get().(*[blockBytes]byte)
	return &blockReader{ctx: ctx, file: file, known: known, first: int(offset / blockBytes), offset: offset, end: end, buffer: buffer}
}

// sums returns those of the whole file, once it has been read to its end from within what is known.
func (r *blockReader) sums() sums {
	kept := r.known.blocks
	if len(r.fresh) > 0 {
		kept = kept[:r.first]
	}
	return sums{sizeBytes: r.end, blocks: slices.Concat(kept, r.fresh)}
}

func (r *blockReader) Read(p []byte) (int, error) {
	if len(r.unread) == 0 {
		if err := r.fill(); err != nil {
			return 0, err
		}
	}
	n := copy(p, r.unread)
	r.unread = r.unread[n:]
	return n, nil
}

// peek returns the rest of a block, which at the end of the file is empty.
func (r *blockReader) peek() ([]byte, error) {
	if len(r.unread) > 0 || r.offset >= r.end {
		return r.unread, nil
	}
	err := r.fill()
	return r.unread, err
}

func (r *blockReader) fill() error {
	if r.offset >= r.end {
		return io.EOF
	}
	if err := r.ctx.Err(); err != nil {
		return err
	}
	block := int(r.offset / blockBytes)
	data, err := readBlock(r.file, r.buffer, block, r.end)
	if err != nil {
		return err
	}
	sum := xxh3.Hash(data)
	if block < len(r.known.blocks) && !r.known.holds(block, data, sum) {
		return ErrChanged
	}
	r.fresh = append(r.fresh, sum)
	r.unread = data[r.offset%blockBytes:]
	r.offset += int64(len(r.unread))
	return nil
}

func (r *blockReader) close() {
	if r.buffer != nil {
		blockBuffers.Put(r.buffer)
	}
	r.buffer, r.unread = nil, nil
}
