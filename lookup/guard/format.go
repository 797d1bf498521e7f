package guard

// A saved filter, with all numbers little-endian:
//
//	offset  bytes
//	0       4      "SKGF"
//	4       4      version: 1
//	8       8      the false-positive rate, an IEEE 754 binary64
//	16      8      length of the mark
//	24      8      number of layers, at least 1
//	32      8      XXH64 of the 32 bytes before
//	40             the mark
//	               for each layer, oldest first:
//	        8        its capacity in keys
//	        8        length of its block
//	                 the block of a dynamic.Bloom
//	        8      XXH64 of all before, which binds the mark to these blocks

import (
	"context"
	"encoding/binary"
	"io"
	"math"

	"github.com/cespare/xxhash/v2"

	"github.com/skipstone/skipstone/bloomblock/dynamic"
	"github.com/skipstone/skipstone/internal/fault"
	"github.com/skipstone/skipstone/internal/wire"
)

const (
	magic            = "SKGF"
	formatVersion    = 1
	headerBytes      = 40
	layerHeaderBytes = 16
)

// savedFilter is the content of a saved file.
type savedFilter struct {
	rate   float64
	mark   []byte
	layers []*layer
}

// writeTo returns how many bytes it wrote, even after an error.
func (s savedFilter) writeTo(ctx context.Context, w io.Writer) (int64, error) {
	header := binary.LittleEndian.AppendUint32([]byte(magic), formatVersion)
	header = appendWords(header, math.Float64bits(s.rate), uint64(len(s.mark)), uint64(len(s.layers)))
	header = wire.Seal(header, 0)

	out := &summingWriter{ctx: ctx, w: w, checksum: xxhash.New()}
	if _, err := out.Write(append(header, s.mark...)); err != nil {
		return out.written, err
	}
	for _, l := range s.layers {
		if _, err := out.Write(appendWords(nil, l.capacity, l.filter.SampledInfo().Bytes)); err != nil {
			return out.written, err
		}
		if _, err := l.filter.WriteTo(out); err != nil {
			return out.written, err
		}
	}
	_, err := out.Write(appendWords(nil, out.checksum.Sum64()))
	return out.written, err
}

func appendWords(dst []byte, words ...uint64) []byte {
	for _, word := range words {
		dst = binary.LittleEndian.AppendUint64(dst, word)
	}
	return dst
}

// summingWriter counts and checksums what it passes on, until ctx ends.
type summingWriter struct {
	ctx      context.Context
	w        io.Writer
	checksum *xxhash.Digest
	written  int64
}

func (s *summingWriter) Write(data []byte) (int, error) {
	if err := s.ctx.Err(); err != nil {
		return 0, err
	}
	_, _ = s.checksum.Write(data) // it cannot fail
	n, err := s.w.Write(data)
	s.written += int64(n)
	return n, fault.IO("", s.written, err)
}

// readSavedFilter reads a file of sizeBytes that must have been saved at a rate.
func readSavedFilter(ctx context.Context, r io.Reader, sizeBytes int64, rate float64) (savedFilter, error) {
	in := &summingReader{ctx: ctx, r: r, checksum: xxhash.New(), size: sizeBytes}
	header, err := in.header()
	if err != nil {
		return savedFilter{}, err
	}
	saved := savedFilter{rate: header.Float64()}
	markBytes := header.Uint64()
	layers := header.Uint64()
	if saved.rate != rate {
		return savedFilter{}, fault.Invalid("the filter was saved for a false-positive rate of %v, not %v", saved.rate, rate)
	}
	if layers == 0 {
		return savedFilter{}, in.damaged("has no layer")
	}

	saved.mark, err = in.take(markBytes)
	if err != nil {
		return savedFilter{}, err
	}
	for range layers {
		l, err := in.layer()
		if err != nil {
			return savedFilter{}, err
		}
		saved.layers = append(saved.layers, l)
	}

	want := in.checksum.Sum64()
	trailer, err := in.take(wire.ChecksumBytes)
	if err != nil {
		return savedFilter{}, err
	}
	if binary.LittleEndian.Uint64(trailer) != want {
		return savedFilter{}, in.damaged("fails its checksum")
	}
	if in.offset != in.size {
		return savedFilter{}, in.damaged("has bytes after its end")
	}
	return saved, nil
}

// summingReader checksums what it reads, until ctx ends. It checks each length
// against the size of the file before anything is allocated for it.
type summingReader struct {
	ctx          context.Context
	r            io.Reader
	checksum     *xxhash.Digest
	offset, size int64
}

func (s *summingReader) Read(buffer []byte) (int, error) {
	if err := s.ctx.Err(); err != nil {
		return 0, err
	}
	// In pieces, which are checksummed while the processor has them cached.
	const pieceBytes = 256 << 10
	n, err := s.r.Read(buffer[:min(len(buffer), pieceBytes)])
	_, _ = s.checksum.Write(buffer[:n]) // it cannot fail
	s.offset += int64(n)
	return n, err
}

func (s *summingReader) damaged(problem string) error {
	return fault.Damaged("", s.offset, "the saved filter %s", problem)
}

// require returns an error unless the file has so many more bytes.
func (s *summingReader) require(length uint64) error {
	if s.size < s.offset || length > uint64(s.size-s.offset) || length > math.MaxInt {
		return s.damaged("is cut short")
	}
	return nil
}

func (s *summingReader) take(length uint64) ([]byte, error) {
	if err := s.require(length); err != nil {
		return nil, err
	}
	data := make([]byte, length)
	_, err := io.ReadFull(s, data)
	return data, fault.IO("", s.offset, err)
}

// header checks the header, and returns its fields after the version.
func (s *summingReader) header() (*wire.Decoder, error) {
	sealed, err := s.take(headerBytes)
	if err != nil {
		return nil, err
	}
	header, intact := wire.Unseal(sealed)
	if !intact || string(header[:len(magic)]) != magic {
		return nil, fault.Damaged("", 0, "not the header of a saved filter")
	}
	fields := wire.NewDecoder(header[len(magic):])
	return fields, wire.CheckVersion("saved filter", uint64(fields.Uint32()), formatVersion)
}

func (s *summingReader) layer() (*layer, error) {
	header, err := s.take(layerHeaderBytes)
	if err != nil {
		return nil, err
	}
	fields := wire.NewDecoder(header)
	capacity := fields.Uint64()
	blockBytes := fields.Uint64()
	if capacity == 0 || capacity > maxCapacity {
		return nil, s.damaged("has an impossible capacity")
	}
	if err := s.require(blockBytes); err != nil {
		return nil, err
	}

	start := s.offset
	bloom, err := dynamic.ReadBloom(s, int64(blockBytes))
	if err != nil {
		return nil, fault.At("", start, err)
	}
	l := &layer{filter: bloom, capacity: capacity}
	l.keys.Store(bloom.SampledInfo().Keys)
	return l, nil
}
