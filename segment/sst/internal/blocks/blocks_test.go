package blocks

import (
	"bytes"
	"compress/flate"
	"encoding/binary"
	"errors"
	"io"
	"strings"
	"testing"

	"github.com/klauspost/compress/s2"
	"github.com/klauspost/compress/zstd"
	"github.com/minio/minlz"
	"github.com/pierrec/lz4/v4"

	"github.com/skipstone/skipstone/internal/fault"
	"github.com/skipstone/skipstone/segment"
)

func sealed(f *File, offset uint64, payload []byte, c codec) []byte {
	stored := append(bytes.Clone(payload), byte(c))
	return le.AppendUint32(stored, f.Sum(stored, offset))
}

// readOnly reads the one block of a file that holds payload.
func readOnly(t *testing.T, f File, payload []byte, c codec) ([]byte, error) {
	data := sealed(&f, 0, payload, c)
	f.Source, f.Size = segment.NewFile(bytes.NewReader(data)), int64(len(data))
	return f.Read(t.Context(), Handle{Length: uint64(len(payload))})
}

func TestXXH32(t *testing.T) {
	// An LZ4 frame ends in the XXH32 of its contents.
	for length := range 70 {
		data := []byte(strings.Repeat("skipstone", 8)[:length])
		var frame bytes.Buffer
		w := lz4.NewWriter(&frame)
		_, err := w.Write(data)
		if err := errors.Join(err, w.Close()); err != nil {
			t.Fatal(err)
		}
		if got, want := xxh32(data), le.Uint32(frame.Bytes()[frame.Len()-4:]); got != want {
			t.Errorf("%d bytes: got %x, want %x", length, got, want)
		}
	}
}

func TestEveryChecksumSeesEveryFlip(t *testing.T) {
	const offset = 1000
	for _, kind := range []Checksum{CRC32C, XXH32, XXH64, XXH3} {
		f := &File{Checksum: kind, Salt: 7}
		sound := sealed(f, offset, []byte("a payload of over sixteen bytes"), uncompressed)
		if !f.Intact(sound, offset) || f.Intact(sound, offset+1) {
			t.Errorf("kind %d: a salted block must be intact at its own offset only", kind)
		}
		for bit := range 8 * len(sound) {
			flipped := bytes.Clone(sound)
			flipped[bit/8] ^= 1 << (bit % 8)
			if f.Intact(flipped, offset) {
				t.Errorf("kind %d misses bit %d", kind, bit)
			}
		}
	}
}

func TestCodecs(t *testing.T) {
	plain := bytes.Repeat([]byte("compressible "), 100)
	withLength := func(length int, data []byte) []byte {
		return append(binary.AppendUvarint(nil, uint64(length)), data...)
	}

	var deflated bytes.Buffer
	w, _ := flate.NewWriter(&deflated, flate.BestSpeed)
	_, writeErr := w.Write(plain)
	lz4Block := make([]byte, len(plain))
	lz4Bytes, lz4Err := lz4.CompressBlock(plain, lz4Block, nil)
	encoder, zstdErr := zstd.NewWriter(nil)
	minlzBlock, minlzErr := minlz.Encode(nil, plain, minlz.LevelFastest)
	if err := errors.Join(writeErr, w.Close(), lz4Err, zstdErr, minlzErr); err != nil {
		t.Fatal(err)
	}
	frame := encoder.EncodeAll(plain, nil)

	wantPlain := func(f File, payload []byte, c codec) {
		if got, err := readOnly(t, f, payload, c); err != nil || !bytes.Equal(got, plain) {
			t.Errorf("codec %d: got %d bytes, %v", c, len(got), err)
		}
	}
	wantPlain(File{}, s2.EncodeSnappy(nil, plain), snappyCodec)
	wantPlain(File{}, minlzBlock, minlzCodec)
	wantPlain(File{LevelDB: true}, frame, levelDBZstdCodec)
	for c, data := range map[codec][]byte{zlibCodec: deflated.Bytes(), lz4Codec: lz4Block[:lz4Bytes], zstdCodec: frame} {
		wantPlain(File{}, withLength(len(plain), data), c)
		for _, claimed := range []int{len(plain) - 1, len(plain) + 1} {
			if _, err := readOnly(t, File{}, withLength(claimed, data), c); !errors.Is(err, fault.ErrDamaged) {
				t.Errorf("codec %d, claiming %d bytes: %v", c, claimed, err)
			}
		}
	}

	for name, c := range map[string]struct {
		file    File
		payload []byte
		codec   codec
	}{
		"Xpress":             {File{}, plain, xpressCodec},
		"compression type 9": {File{}, plain, 9},
		"compression type 2": {File{LevelDB: true}, deflated.Bytes(), zlibCodec},
		"128 MiB":            {File{}, withLength(MaxDecodedBytes+1, frame), zstdCodec},
	} {
		if _, err := readOnly(t, c.file, c.payload, c.codec); !errors.Is(err, errors.ErrUnsupported) || !strings.Contains(err.Error(), name) {
			t.Errorf("%s: %v", name, err)
		}
	}
}

type countedReader struct {
	io.ReaderAt
	reads int
}

func (r *countedReader) ReadAt(p []byte, offset int64) (int, error) {
	r.reads++
	return r.ReaderAt.ReadAt(p, offset)
}

func TestASequentialReaderReadsAhead(t *testing.T) {
	const count, length = 100, 2000
	f := &File{Checksum: CRC32C}
	var data []byte
	for i := range count {
		data = append(data, sealed(f, 0, bytes.Repeat([]byte{byte(i)}, length), uncompressed)...)
	}

	for sequential, wantReads := range map[bool]int{true: 2, false: count} {
		source := &countedReader{ReaderAt: bytes.NewReader(data)}
		f.Source, f.Size = segment.NewFile(source), int64(len(data))
		reader := Reader{File: f, Sequential: sequential}
		h := Handle{Length: length}
		for i := range count {
			if block, err := reader.Read(t.Context(), h); err != nil || block[0] != byte(i) {
				t.Fatalf("block %d: %v", i, err)
			}
			h.Offset = h.End()
		}
		if _, err := reader.Read(t.Context(), h); !errors.Is(err, fault.ErrDamaged) || source.reads != wantReads {
			t.Errorf("%d reads, want %d, and past the end: %v", source.reads, wantReads, err)
		}
	}
}
