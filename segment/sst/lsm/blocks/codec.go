package blocks

import (
	"bytes"
	"compress/bzip2"
	"compress/flate"
	"encoding/binary"
	"errors"
	"io"
	"math"
	"slices"

	"github.com/klauspost/compress/s2"
	"github.com/klauspost/compress/zstd"
	"github.com/minio/minlz"
	"github.com/pierrec/lz4/v4"

	"github.com/skipstone/skipstone/internal/fault"
)

// codec is a compression method, by its number in a block's trailer.
type codec uint8

const (
	uncompressed codec = iota
	snappyCodec
	zlibCodec
	bzip2Codec
	lz4Codec
	lz4hcCodec
	xpressCodec
	zstdCodec
	minlzCodec // Pebble's

	levelDBZstdCodec = zlibCodec
)

// CodecName returns the name that RocksDB gives a codec's number.
func CodecName(number byte) string {
	names := []string{"NoCompression", "Snappy", "Zlib", "BZip2", "LZ4", "LZ4HC", "Xpress", "ZSTD", "MinLZ"}
	if int(number) < len(names) {
		return names[number]
	}
	return "custom"
}

const zstdDictionaryMagic = 0xec30a437

// decoder keeps what decompression can reuse from block to block.
type decoder struct {
	last   codec
	buffer []byte
	zstd   *zstd.Decoder
	flate  io.ReadCloser
}

// decompress returns payload itself or the decoder's buffer.
func (d *decoder) decompress(f *File, payload []byte, c codec, dictionary []byte) ([]byte, error) {
	if c == uncompressed {
		return payload, nil
	}
	var claimed uint64
	var err error
	var frame zstd.Header
	switch {
	case f.LevelDB && c == levelDBZstdCodec && frame.Decode(payload) == nil && frame.HasFCS:
		c, claimed = zstdCodec, frame.FrameContentSize
	case c == xpressCodec:
		return nil, fault.Unsupported(f.Path, "blocks compressed with Xpress")
	case c > minlzCodec, f.LevelDB && c != snappyCodec:
		return nil, fault.Unsupported(f.Path, "blocks with compression type %d", c)
	default:
		claimed, payload, err = claimedLength(payload, c)
	}
	switch {
	case err != nil || claimed > maxExpansion(c, len(payload)):
		return nil, fault.Damaged("", 0, "a block of %d bytes claims %d once decompressed", len(payload), claimed)
	case claimed > MaxDecodedBytes:
		return nil, fault.Unsupported(f.Path, "a block that expands to %d bytes, over the limit of 128 MiB", claimed)
	}
	// The fast path of zstd needs a little room past the end.
	const slackBytes = 16
	d.last, d.buffer = c, slices.Grow(d.buffer[:0], int(claimed)+slackBytes)
	contents, err := d.expand(d.buffer[:claimed:claimed+slackBytes], payload, c, dictionary)
	if err != nil {
		return nil, fault.Damaged("", 0, "a block does not decompress: %s", err.Error())
	}
	if uint64(len(contents)) != claimed {
		return nil, fault.Damaged("", 0, "a block does not hold the %d bytes that it claims", claimed)
	}
	return contents, nil
}

// claimedLength returns the decompressed length, and what the codec's library takes.
func claimedLength(payload []byte, c codec) (claimed uint64, compressed []byte, err error) {
	if c == minlzCodec {
		n, err := minlz.DecodedLen(payload)
		return uint64(n), payload, err
	}
	claimed, n := binary.Uvarint(payload)
	switch {
	case n <= 0:
		return 0, payload, io.ErrUnexpectedEOF
	case c == snappyCodec: // whose own header this is
		return claimed, payload, nil
	}
	return claimed, payload[n:], nil
}

// maxExpansion bounds what a codec can make of so many bytes. The engines
// compress no block of 4 GiB.
func maxExpansion(c codec, compressedBytes int) uint64 {
	switch n := uint64(compressedBytes); c {
	case snappyCodec:
		return 32 * n
	case lz4Codec, lz4hcCodec:
		return 256 * n
	case zlibCodec:
		return 1040 * n
	}
	return math.MaxUint32
}

func (d *decoder) expand(dst, compressed []byte, c codec, dictionary []byte) (_ []byte, err error) {
	switch c {
	case snappyCodec:
		return s2.Decode(dst, compressed)
	case minlzCodec:
		return minlz.Decode(dst, compressed)
	case lz4Codec, lz4hcCodec:
		n, err := lz4.UncompressBlockWithDict(compressed, dst, dictionary)
		return dst[:max(n, 0)], err
	case bzip2Codec:
		return readExactly(dst, bzip2.NewReader(bytes.NewReader(compressed)))
	case zlibCodec:
		if d.flate == nil {
			d.flate = flate.NewReader(nil)
		}
		if err := d.flate.(flate.Resetter).Reset(bytes.NewReader(compressed), dictionary); err != nil {
			return nil, err
		}
		return readExactly(dst, d.flate)
	}
	if d.zstd == nil {
		if d.zstd, err = newZstd(dictionary); err != nil {
			return nil, err
		}
	}
	return d.zstd.DecodeAll(compressed, dst[:0])
}

// newZstd returns a decoder that starts no goroutine, and so needs no Close.
func newZstd(dictionary []byte) (*zstd.Decoder, error) {
	// Only the cap limit stops a frame at the length that was checked.
	opts := []zstd.DOption{zstd.WithDecodeAllCapLimit(true), zstd.WithDecoderConcurrency(1)}
	if len(dictionary) >= 4 && le.Uint32(dictionary) == zstdDictionaryMagic {
		opts = append(opts, zstd.WithDecoderDicts(dictionary))
	} else if len(dictionary) > 0 {
		opts = append(opts, zstd.WithDecoderDictRaw(0, dictionary))
	}
	return zstd.NewReader(nil, opts...)
}

func readExactly(dst []byte, r io.Reader) ([]byte, error) {
	if _, err := io.ReadFull(r, dst); err != nil {
		return nil, err
	}
	if _, err := io.ReadFull(r, make([]byte, 1)); !errors.Is(err, io.EOF) {
		return nil, errors.New("the stream does not end at its length")
	}
	return dst, nil
}
