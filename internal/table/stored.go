package table

import (
	"github.com/skipstone/skipstone/internal/fault"
	"github.com/skipstone/skipstone/internal/wire"
)

// A data block is stored as a payload, which may be compressed, and a trailer:
//
//	payload | decoded length (4 bytes) | compression (1) | checksum of all before it
//
// The checksum also covers the segment's ID and the block's offset.
const (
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
	if compressedBytes := len(dst) - start; compressedBytes > len(block)-len(block)/8 {
		method = NoCompression
	}
	if method == NoCompression {
		dst = append(dst[:start], block...)
	}

	dst = le.AppendUint32(dst, uint32(len(block)))
	dst = append(dst, method.storedNumber())
	return wire.SealAt(dst, start, id, offset), nil
}

// Buffer is the scratch space of [Page.ReadBlock]. The zero value is ready.
type Buffer struct {
	stored, decoded []byte
}

// MemoryBytes returns what the buffer holds on to, so that a pool can drop one
// that a large value has grown.
func (b *Buffer) MemoryBytes() int { return cap(b.stored) + cap(b.decoded) }

// claimedBytes returns the decoded length that a stored block states, unchecked.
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
	method, err := compressionOf(body[len(body)-1])
	if err != nil {
		return nil, err
	}
	payload := stored[:len(stored)-trailerBytes]
	return b.decompress(payload, method, int(claimed))
}
