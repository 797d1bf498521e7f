package table

import (
	"fmt"
	"slices"
	"sync"

	"github.com/klauspost/compress/s2"
	"github.com/klauspost/compress/zstd"

	"github.com/skipstone/skipstone/internal/fault"
	"github.com/skipstone/skipstone/internal/wire"
)

// Codec is a compression method, by its stored number.
type Codec uint8

// The codecs.
const (
	Raw Codec = iota
	S2
	Zstd
)

// A stored block is its payload and then a trailer: the decoded length (4
// bytes), the codec (1) and the checksum of all before it.
const (
	trailerBytes   = 4 + 1 + wire.ChecksumBytes
	minStoredBytes = trailerBytes + 1
	maxStoredBytes = trailerBytes + maxDecodedBytes
)

const zstdWindowBytes = 1 << 20

// zstdEncoders holds encoders for one block at a time. A shared one would keep
// 1.6 MiB for each processor for good, however few segments were being written.
var zstdEncoders sync.Pool

// zstdDecoder is safe for concurrent use, and costly enough to share.
var zstdDecoder = sync.OnceValues(func() (*zstd.Decoder, error) {
	// Only the cap limit stops a frame exactly at the length that was checked.
	return zstd.NewReader(nil, zstd.WithDecodeAllCapLimit(true), zstd.WithDecoderConcurrency(0),
		zstd.WithDecoderMaxMemory(2*maxDecodedBytes))
})

func appendZstd(dst, block []byte) (_ []byte, err error) {
	encoder, ok := zstdEncoders.Get().(*zstd.Encoder)
	if !ok {
		encoder, err = zstd.NewWriter(nil, zstd.WithEncoderCRC(false), zstd.WithWindowSize(zstdWindowBytes), zstd.WithEncoderConcurrency(1))
		if err != nil {
			return nil, fmt.Errorf("starting zstd: %w", err)
		}
	}
	defer zstdEncoders.Put(encoder)
	return encoder.EncodeAll(block, dst), nil
}

// appendStored appends block as it is stored at offset in the segment id. It
// stays raw unless compression saves an eighth, which pays for decompressing.
func appendStored(dst []byte, block Block, codec Codec, id [16]byte, offset int64) ([]byte, error) {
	start := len(dst)
	switch codec {
	case S2:
		room := s2.MaxEncodedLen(len(block))
		dst = slices.Grow(dst, room)
		dst = dst[:start+len(s2.Encode(dst[start:start+room], block))]
	case Zstd:
		var err error
		if dst, err = appendZstd(dst, block); err != nil {
			return nil, err
		}
	}
	if codec == Raw || len(dst)-start > len(block)-len(block)/8 {
		dst, codec = append(dst[:start], block...), Raw
	}
	dst = append(le.AppendUint32(dst, uint32(len(block))), byte(codec))
	return wire.SealAt(dst, start, id, offset), nil
}

// Buffer is the scratch space of ReadBlock. The zero value is ready.
type Buffer struct {
	stored, decoded []byte
}

// MemoryBytes returns what the buffer holds on to, so that a pool can drop one
// that a large value has grown.
func (b *Buffer) MemoryBytes() int { return cap(b.stored) + cap(b.decoded) }

// claimedBytes returns the decoded length that a stored block states, unchecked.
func claimedBytes(stored []byte) uint32 { return le.Uint32(stored[len(stored)-trailerBytes:]) }

// decode checks a stored block of at least minStoredBytes. The result aliases
// either it or the buffer.
func (b *Buffer) decode(stored []byte, id [16]byte, offset int64) (Block, error) {
	body, intact := wire.UnsealAt(stored, id, offset)
	if !intact {
		return nil, fault.Damaged("", 0, "a data block fails its checksum")
	}
	payload := stored[:len(stored)-trailerBytes]
	claimed, codec := claimedBytes(stored), Codec(body[len(body)-1])
	if claimed > maxDecodedBytes {
		return nil, fault.Damaged("", 0, "a data block claims %d bytes, and the limit is %d", claimed, maxDecodedBytes)
	}
	return b.Decompress(payload, codec, int(claimed))
}

// Decompress returns the n bytes that payload holds, and allocates little more
// whatever it claims. The result aliases payload or the buffer. Errors have no place.
func (b *Buffer) Decompress(payload []byte, codec Codec, n int) (block []byte, err error) {
	switch codec {
	case Raw:
		block = payload
	case S2:
		// Decode would allocate whatever its own header claims.
		if inner, err := s2.DecodedLen(payload); err != nil || inner != n {
			return nil, fault.Damaged("", 0, "a data block's two lengths differ")
		}
		b.decoded = resize(b.decoded, n)
		block, err = s2.Decode(b.decoded, payload)
	case Zstd:
		var decoder *zstd.Decoder
		if decoder, err = zstdDecoder(); err != nil {
			return nil, fmt.Errorf("starting zstd: %w", err)
		}
		// The decoder's fast path needs a little room past the end.
		const slack = 16
		b.decoded = resize(b.decoded, n+slack)
		block, err = decoder.DecodeAll(payload, b.decoded[:0:n+slack])
	default:
		return nil, fault.Newer("", 0, "compression", uint64(codec), uint64(Zstd))
	}
	if err != nil {
		return nil, fault.Damaged("", 0, "a data block does not decompress: %s", err.Error())
	}
	if len(block) != n {
		return nil, fault.Damaged("", 0, "a data block does not hold the %d bytes that it claims", n)
	}
	return block, nil
}
