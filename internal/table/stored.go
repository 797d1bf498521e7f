package table

import (
	"github.com/skipstone/skipstone/internal/fault"
	"github.com/skipstone/skipstone/internal/wire"
)

// A data block is stored as a payload, which may be compressed, and a trailer:
//
//	payload | length before compression (4 bytes) | codec (1) | checksum of all before it
//
// The checksum also covers the segment's ID and the block's offset. The codec is the
// stored number of a Compression, or deltaCodec.
const (
	// deltaCodec marks a block of deltas, which is its own payload. The block's header
	// says so too, but a build that predates deltas would call that damage.
	deltaCodec = 3

	trailerBytes   = 4 + 1 + wire.ChecksumBytes
	minStoredBytes = trailerBytes + 1
	maxStoredBytes = trailerBytes + maxDecodedBytes
)

// appendStored appends block as it is stored at offset in the segment id. It
// stays uncompressed unless compression saves an eighth, which pays for decompressing.
func appendStored(dst []byte, block Block, method Compression, id ID, offset int64) ([]byte, error) {
	start := len(dst)
	switch method {
	case S2:
		dst = appendS2(dst, block)
	case Zstd:
		var err error
		dst, err = appendZstd(dst, block)
		if err != nil {
			return nil, err
		}
	}
	if !savesAnEighth(len(dst)-start, len(block)) {
		method = NoCompression
	}
	if method == NoCompression {
		dst = append(dst[:start], block...)
	}
	return appendTrailer(dst, start, len(block), method.storedNumber(), id, offset), nil
}

// savesAnEighth reports whether a form that is slower to read is enough smaller than another.
func savesAnEighth(slowerBytes, quickerBytes int) bool {
	return slowerBytes <= quickerBytes-quickerBytes/8
}

// appendTrailer ends the stored block whose payload is dst[start:].
func appendTrailer(dst []byte, start, plainBytes int, codec byte, id ID, offset int64) []byte {
	dst = le.AppendUint32(dst, uint32(plainBytes))
	dst = append(dst, codec)
	return wire.SealAt(dst, start, id, offset)
}

// Buffer is the scratch space of [Page.ReadBlock]. The zero value is ready.
type Buffer struct {
	stored, decoded []byte
}

// MemoryBytes returns what the buffer holds on to, so that a pool can drop one
// that a large value has grown.
func (b *Buffer) MemoryBytes() int { return cap(b.stored) + cap(b.decoded) }

// claimedBytes returns the length before compression that a stored block states, unchecked.
func claimedBytes(stored []byte) uint32 { return le.Uint32(stored[len(stored)-trailerBytes:]) }

// decode checks and decompresses a stored block of at least minStoredBytes. The
// result aliases stored or the buffer. An error has no place.
func (b *Buffer) decode(stored []byte, id ID, offset int64) (Block, error) {
	body, intact := wire.UnsealAt(stored, id, offset)
	if !intact {
		return nil, fault.Damaged("", 0, "a data block fails its checksum")
	}
	claimed := claimedBytes(stored)
	if claimed > maxDecodedBytes {
		return nil, fault.Damaged("", 0, "a data block claims %d bytes, and the limit is %d", claimed, maxDecodedBytes)
	}

	payload := stored[:len(stored)-trailerBytes]
	codec := body[len(body)-1]
	switch {
	case codec > deltaCodec:
		return nil, fault.Newer("", 0, "compression", uint64(codec), deltaCodec)
	case codec == deltaCodec:
		return payload, nil
	}
	return b.decompress(payload, NoCompression+Compression(codec), int(claimed))
}
