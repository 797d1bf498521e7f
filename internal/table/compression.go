package table

import (
	"fmt"
	"slices"
	"sync"

	"github.com/klauspost/compress/s2"
	"github.com/klauspost/compress/zstd"

	"github.com/skipstone/skipstone/internal/enum"
	"github.com/skipstone/skipstone/internal/fault"
)

// Compression is how data blocks are compressed. Zero is "not set".
type Compression uint8

// The methods. S2 is the faster and Zstd the smaller.
const (
	NoCompression Compression = iota + 1
	S2
	Zstd
)

var compressionNames = enum.Names[Compression]{
	What:    "compression",
	ByValue: []string{NoCompression: "none", S2: "s2", Zstd: "zstd"},
}

// String returns "none", "s2" or "zstd", and "" if c is not set.
func (c Compression) String() string { return compressionNames.String(c) }

// MarshalText returns the method's name, or an ErrInvalid for an unknown value.
func (c Compression) MarshalText() ([]byte, error) { return compressionNames.Marshal(c) }

// UnmarshalText reads "none", "s2" or "zstd", and "" for "not set".
func (c *Compression) UnmarshalText(text []byte) error { return compressionNames.Unmarshal(c, text) }

// CheckCompression returns an ErrInvalid for an unknown value.
func CheckCompression(c Compression) error { return compressionNames.Check(c) }

// storedNumber returns the method's number in a file, where "none" is 0.
func (c Compression) storedNumber() byte { return byte(c - NoCompression) }

// compressionOf returns the method with a stored number. An error has no place.
func compressionOf(number byte) (Compression, error) {
	if newest := Zstd.storedNumber(); number > newest {
		return 0, fault.Newer("", 0, "compression", uint64(number), uint64(newest))
	}
	return NoCompression + Compression(number), nil
}

func appendS2(dst, block []byte) []byte {
	start := len(dst)
	room := s2.MaxEncodedLen(len(block))
	dst = slices.Grow(dst, room)
	compressed := s2.Encode(dst[start:start+room], block) //nolint:staticcheck // its successor has another format
	return dst[:start+len(compressed)]
}

const zstdWindowBytes = 1 << 20

// zstdEncoders holds encoders for one block at a time. A shared one would keep
// 1.6 MiB for each processor for good, however few segments were being written.
var zstdEncoders sync.Pool

// zstdDecoder is safe for concurrent use, and costly enough to share.
var zstdDecoder = sync.OnceValues(func() (*zstd.Decoder, error) {
	return zstd.NewReader(nil,
		zstd.WithDecodeAllCapLimit(true), // only this stops a frame exactly at the length that was checked
		zstd.WithDecoderConcurrency(0),
		zstd.WithDecoderMaxMemory(2*maxDecodedBytes))
})

func appendZstd(dst, block []byte) ([]byte, error) {
	encoder, pooled := zstdEncoders.Get().(*zstd.Encoder)
	if !pooled {
		var err error
		encoder, err = zstd.NewWriter(nil,
			zstd.WithEncoderCRC(false),
			zstd.WithWindowSize(zstdWindowBytes),
			zstd.WithEncoderConcurrency(1))
		if err != nil {
			return nil, fmt.Errorf("starting zstd: %w", err)
		}
	}
	defer zstdEncoders.Put(encoder)
	return encoder.EncodeAll(block, dst), nil
}

// decompress returns the decodedBytes that payload holds, and allocates little more
// whatever the payload claims. The result aliases payload or the buffer. An error
// has no place.
func (b *Buffer) decompress(payload []byte, method Compression, decodedBytes int) ([]byte, error) {
	var block []byte
	var err error
	switch method {
	case NoCompression:
		block = payload

	case S2:
		// Decode would allocate whatever its own header claims.
		if claimed, err := s2.DecodedLen(payload); err != nil || claimed != decodedBytes {
			return nil, fault.Damaged("", 0, "a data block's two lengths differ")
		}
		b.decoded = resize(b.decoded, decodedBytes)
		block, err = s2.Decode(b.decoded, payload)

	case Zstd:
		decoder, startErr := zstdDecoder()
		if startErr != nil {
			return nil, fmt.Errorf("starting zstd: %w", startErr)
		}
		// The decoder's fast path needs a little room past the end.
		room := decodedBytes + 16
		b.decoded = resize(b.decoded, room)
		block, err = decoder.DecodeAll(payload, b.decoded[:0:room])
	}

	if err != nil {
		return nil, fault.Damaged("", 0, "a data block does not decompress: %s", err.Error())
	}
	if len(block) != decodedBytes {
		return nil, fault.Damaged("", 0, "a data block does not hold the %d bytes that it claims", decodedBytes)
	}
	return block, nil
}
