package chunk

import (
	"bytes"
	"encoding/binary"
	"slices"
	"testing"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/compress"
	"github.com/parquet-go/parquet-go/format"
)

var sample = bytes.Repeat([]byte("a page, and "), 50)

func compressed(t testing.TB, codec compress.Codec, plain []byte) []byte {
	t.Helper()
	stored, err := codec.Encode(nil, plain)
	if err != nil {
		t.Fatal(err)
	}
	return stored
}

type storedSample struct {
	codec  format.CompressionCodec
	stored []byte
}

func storedSamples(t testing.TB) map[string]storedSample {
	number := func(n int) []byte { return binary.BigEndian.AppendUint32(nil, uint32(n)) }
	block := func(plain []byte) []byte {
		stored := compressed(t, &parquet.Lz4Raw, plain)
		return append(number(len(stored)), stored...)
	}
	head, tail := sample[:200], sample[200:]
	return map[string]storedSample{
		"Snappy":          {format.Snappy, compressed(t, &parquet.Snappy, sample)},
		"zstd":            {format.Zstd, compressed(t, &parquet.Zstd, sample)},
		"Brotli":          {format.Brotli, compressed(t, &parquet.Brotli, sample)},
		"gzip members":    {format.Gzip, append(compressed(t, &parquet.Gzip, head), compressed(t, &parquet.Gzip, tail)...)},
		"LZ4_RAW":         {format.Lz4Raw, compressed(t, &parquet.Lz4Raw, sample)},
		"a bare LZ4":      {format.Lz4, compressed(t, &parquet.Lz4Raw, sample)},
		"Hadoop's frames": {format.Lz4, slices.Concat(number(len(head)), block(head), number(len(tail)), block(tail))},
		"Hadoop's blocks": {format.Lz4, slices.Concat(number(len(sample)), block(head), block(tail))},
	}
}

func TestAPageExpandsToExactlyItsLength(t *testing.T) {
	for name, c := range storedSamples(t) {
		plain := make([]byte, len(sample))
		if err := expand(c.codec, plain, c.stored); err != nil || !bytes.Equal(plain, sample) {
			t.Errorf("%s: %.30q, %v", name, plain, err)
		}
		for _, wrong := range []int{len(sample) - 1, len(sample) + 1} {
			if expand(c.codec, make([]byte, wrong), c.stored) == nil {
				t.Errorf("%s: %d bytes pass for %d", name, len(sample), wrong)
			}
		}
	}
}

// A buffer is used again, so a byte that expand left alone would be another file's.
func FuzzExpandWritesEveryByte(f *testing.F) {
	for _, c := range storedSamples(f) {
		f.Add(uint8(c.codec), c.stored)
	}
	f.Fuzz(func(t *testing.T, codec uint8, stored []byte) {
		zeros, ones := make([]byte, len(sample)), bytes.Repeat([]byte{1}, len(sample))
		if expand(format.CompressionCodec(codec), zeros, stored) != nil {
			return
		}
		if err := expand(format.CompressionCodec(codec), ones, stored); err != nil || !bytes.Equal(zeros, ones) {
			t.Fatalf("%q, and then %q, %v", zeros, ones, err)
		}
	})
}
