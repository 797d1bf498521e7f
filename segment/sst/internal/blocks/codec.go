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

// compressedBlock is a block's payload, with its header read.
type compressedBlock struct {
	codec codec
	// data is in the form that the codec's library takes.
	data []byte
	// claimedBytes is the length of the contents, as the header gives it.
	claimedBytes uint64
}

// parseCompressed reads a payload's header, and refuses a length that the codec
// could not give or that is over the limit.
func parseCompressed(f *File, payload []byte, c codec) (compressedBlock, error) {
	var block compressedBlock
	var hasLength bool
	switch {
	case f.LevelDB && c == levelDBZstdCodec:
		block, hasLength = parseZstdFrame(payload)
		if !hasLength { // forks of LevelDB have given this number to other codecs
			return block, fault.Unsupported(f.Path, "blocks with compression type %d", c)
		}
	case c == xpressCodec:
		return block, fault.Unsupported(f.Path, "blocks compressed with Xpress")
	case c > minlzCodec, f.LevelDB && c != snappyCodec:
		return block, fault.Unsupported(f.Path, "blocks with compression type %d", c)
	default:
		block, hasLength = parseLength(payload, c)
	}

	if !hasLength || block.claimedBytes > maxExpansion(block.codec, len(block.data)) {
		return block, fault.Damaged("", 0, "a block of %d bytes claims %d once decompressed", len(payload), block.claimedBytes)
	}
	if block.claimedBytes > MaxDecodedBytes {
		return block, fault.Unsupported(f.Path, "a block that expands to %d bytes, over the limit of 128 MiB", block.claimedBytes)
	}
	return block, nil
}

// parseZstdFrame is for LevelDB, which puts no length of its own before a frame.
func parseZstdFrame(payload []byte) (block compressedBlock, hasLength bool) {
	var frame zstd.Header
	if err := frame.Decode(payload); err != nil {
		return compressedBlock{}, false
	}
	return compressedBlock{codec: zstdCodec, data: payload, claimedBytes: frame.FrameContentSize}, frame.HasFCS
}

// parseLength reads the length that starts a payload. Snappy and MinLZ have it
// in a header of their own, and for the other codecs the engines put a varint first.
func parseLength(payload []byte, c codec) (block compressedBlock, hasLength bool) {
	block = compressedBlock{codec: c, data: payload}
	if c == minlzCodec {
		length, err := minlz.DecodedLen(payload)
		block.claimedBytes = uint64(length)
		return block, err == nil
	}

	length, width := binary.Uvarint(payload)
	if width <= 0 {
		return block, false
	}
	block.claimedBytes = length
	if c != snappyCodec {
		block.data = payload[width:]
	}
	return block, true
}

// maxExpansion bounds what a codec can make of so many bytes. The engines
// compress no block of 4 GiB.
func maxExpansion(c codec, compressedBytes int) uint64 {
	n := uint64(compressedBytes)
	switch c {
	case snappyCodec:
		return 32 * n
	case lz4Codec, lz4hcCodec:
		return 256 * n
	case zlibCodec:
		return 1040 * n
	}
	return math.MaxUint32
}

// decoder keeps what decompression can reuse from block to block.
type decoder struct {
	last   codec
	buffer []byte
	zstd   *zstd.Decoder
	flate  io.ReadCloser
}

// decompress returns the block's contents, in the decoder's buffer.
func (d *decoder) decompress(block compressedBlock, dictionary []byte) ([]byte, error) {
	// The fast path of zstd needs a little room past the end.
	const slackBytes = 16
	length := int(block.claimedBytes)
	d.last = block.codec
	d.buffer = slices.Grow(d.buffer[:0], length+slackBytes)

	contents, err := d.expand(d.buffer[:length:length+slackBytes], block, dictionary)
	if err != nil {
		return nil, fault.Damaged("", 0, "a block does not decompress: %s", err.Error())
	}
	if len(contents) != length {
		return nil, fault.Damaged("", 0, "a block does not hold the %d bytes that it claims", length)
	}
	return contents, nil
}

// expand calls the codec's library. The length of dst is the claimed one.
func (d *decoder) expand(dst []byte, block compressedBlock, dictionary []byte) ([]byte, error) {
	switch block.codec {
	case snappyCodec:
		return s2.Decode(dst, block.data)
	case minlzCodec:
		return minlz.Decode(dst, block.data)
	case lz4Codec, lz4hcCodec:
		n, err := lz4.UncompressBlockWithDict(block.data, dst, dictionary)
		return dst[:max(n, 0)], err
	case bzip2Codec:
		return readExactly(dst, bzip2.NewReader(bytes.NewReader(block.data)))
	case zlibCodec:
		return d.expandFlate(dst, block.data, dictionary)
	default:
		return d.expandZstd(dst, block.data, dictionary)
	}
}

func (d *decoder) expandFlate(dst, data, dictionary []byte) ([]byte, error) {
	if d.flate == nil {
		d.flate = flate.NewReader(nil)
	}
	if err := d.flate.(flate.Resetter).Reset(bytes.NewReader(data), dictionary); err != nil {
		return nil, err
	}
	return readExactly(dst, d.flate)
}

func (d *decoder) expandZstd(dst, data, dictionary []byte) ([]byte, error) {
	if d.zstd == nil {
		created, err := newZstd(dictionary)
		if err != nil {
			return nil, err
		}
		d.zstd = created
	}
	return d.zstd.DecodeAll(data, dst[:0])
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

// readExactly fills dst from a stream that must end there.
func readExactly(dst []byte, r io.Reader) ([]byte, error) {
	if _, err := io.ReadFull(r, dst); err != nil {
		return nil, err
	}
	if _, err := io.ReadFull(r, make([]byte, 1)); !errors.Is(err, io.EOF) {
		return nil, errors.New("the stream does not end at its length")
	}
	return dst, nil
}
