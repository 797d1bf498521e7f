package chunk

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"sync"

	"github.com/andybalholm/brotli"
	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/s2"
	"github.com/klauspost/compress/zstd"
	"github.com/parquet-go/parquet-go/format"
	"github.com/pierrec/lz4/v4"
)

var errLength = errors.New("a page does not expand to the length in its header")

// expand fills plain with what stored holds, which must be exactly that long.
// It allocates nothing by what stored itself claims.
func expand(codec format.CompressionCodec, plain, stored []byte) error {
	switch codec {
	case format.Snappy:
		return expandSnappy(plain, stored)
	case format.Zstd:
		return expandZstd(plain, stored)
	case format.Gzip:
		return expandGzip(plain, stored)
	case format.Brotli:
		return readExactly(plain, brotli.NewReader(bytes.NewReader(stored)))
	case format.Lz4Raw:
		return expandLZ4(plain, stored)
	case format.Lz4:
		// Writers gave this one number to Hadoop's framing and to a bare block.
		if expandHadoopLZ4(plain, stored) == nil {
			return nil
		}
		return expandLZ4(plain, stored)
	default:
		return fmt.Errorf("%w: the compression %d (%s)", errors.ErrUnsupported, codec, codec)
	}
}

func expandSnappy(plain, stored []byte) error {
	claimed, err := s2.DecodedLen(stored)
	if err != nil || claimed != len(plain) {
		return errLength
	}
	_, err = s2.Decode(plain, stored)
	return err
}

// zstdDecoder is safe for concurrent use, and costly enough to share.
var zstdDecoder = sync.OnceValues(func() (*zstd.Decoder, error) {
	return zstd.NewReader(nil, zstd.WithDecodeAllCapLimit(true), zstd.WithDecoderConcurrency(0))
})

func expandZstd(plain, stored []byte) error {
	decoder, err := zstdDecoder()
	if err != nil {
		return err
	}
	out, err := decoder.DecodeAll(stored, plain[:0:len(plain)])
	if err != nil {
		return err
	}
	if len(out) != len(plain) {
		return errLength
	}
	copy(plain, out) // nothing moves, unless the decoder took a buffer of its own
	return nil
}

var gzipReaders = sync.Pool{New: func() any { return new(gzip.Reader) }}

func expandGzip(plain, stored []byte) error {
	r := gzipReaders.Get().(*gzip.Reader)
	defer gzipReaders.Put(r)
	if err := r.Reset(bytes.NewReader(stored)); err != nil {
		return err
	}
	return readExactly(plain, r)
}

// readExactly also reads the end of the stream, where its checksum is.
func readExactly(plain []byte, r io.Reader) error {
	if _, err := io.ReadFull(r, plain); err != nil {
		return err
	}
	var more [1]byte
	_, err := io.ReadFull(r, more[:])
	switch {
	case err == nil:
		return errLength
	case errors.Is(err, io.EOF):
		return nil
	default:
		return err
	}
}

func expandLZ4(plain, stored []byte) error {
	n, err := lz4.UncompressBlock(stored, plain)
	if err == nil && n != len(plain) {
		return errLength
	}
	return err
}

// expandHadoopLZ4 reads frames. Each is its plain length, and then blocks that
// each follow their stored length. Lengths are four bytes, big-endian.
func expandHadoopLZ4(plain, stored []byte) error {
	for len(stored) >= 4 {
		frameBytes := uint64(binary.BigEndian.Uint32(stored))
		if frameBytes > uint64(len(plain)) {
			return errLength
		}
		var err error
		stored, err = expandHadoopBlocks(plain[:frameBytes], stored[4:])
		if err != nil {
			return err
		}
		plain = plain[frameBytes:]
	}
	if len(plain) > 0 || len(stored) > 0 {
		return errLength
	}
	return nil
}

func expandHadoopBlocks(frame, stored []byte) (rest []byte, err error) {
	for len(frame) > 0 {
		if len(stored) < 4 {
			return nil, errLength
		}
		end := 4 + uint64(binary.BigEndian.Uint32(stored))
		if end > uint64(len(stored)) {
			return nil, errLength
		}
		n, err := lz4.UncompressBlock(stored[4:end], frame)
		if err != nil {
			return nil, err
		}
		frame = frame[n:]
		stored = stored[end:]
	}
	return stored, nil
}
