package dynamic

import (
	"encoding/binary"
	"io"
	"slices"

	"github.com/cespare/xxhash/v2"

	"github.com/skipstone/skipstone/internal/fault"
	"github.com/skipstone/skipstone/internal/filter"
)

// streamWords is how much of a table WriteTo copies at a time.
const streamWords = 8 << 10

// WriteTo writes the block that [Bloom.MarshalBinary] would return, without
// holding a copy of the filter. The block has every key added before the call.
// Writers carry on meanwhile.
func (b *Bloom) WriteTo(w io.Writer) (int64, error) {
	var written int64
	checksum := xxhash.New()
	write := func(piece []byte) error {
		_, _ = checksum.Write(piece) // it cannot fail
		n, err := w.Write(piece)
		written += int64(n)
		return err
	}

	buffer := make([]byte, 0, streamWords*wordBytes)
	if err := write(filter.AppendHeader(buffer, b.header())); err != nil {
		return written, err
	}
	for piece := range slices.Chunk(b.set.words, streamWords) {
		if err := write(piece.appendTo(buffer)); err != nil {
			return written, err
		}
	}
	err := write(binary.LittleEndian.AppendUint64(buffer, checksum.Sum64()))
	return written, err
}

// ReadBloom loads a saved filter of sizeBytes from r, straight into the memory
// that the filter then uses. That memory is allocated first, so check a size
// that comes from outside against the length of its file.
func ReadBloom(r io.Reader, sizeBytes int64) (*Bloom, error) {
	if sizeBytes < frameBytes || sizeBytes > maxWords*wordBytes {
		return nil, damaged("a block of %d bytes", sizeBytes)
	}
	// The block is placed so that the table, after the header, starts a cache line.
	const padding = lineWords*wordBytes - filter.HeaderBytes
	block := filter.Allocate(padding + int(sizeBytes))[padding:]
	if _, err := io.ReadFull(r, block); err != nil {
		return nil, fault.IO("", fault.NoOffset, err)
	}
	return open(block, KindBloom, func(header filter.Header, body []byte) (*Bloom, error) {
		return makeBloom(header, body, adoptWords)
	})
}
