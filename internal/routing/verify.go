package routing

import (
	"context"
	"hash/maphash"
	"io"

	"github.com/skipstone/skipstone/internal/fault"
	"github.com/skipstone/skipstone/internal/wire"
)

// Verify checks every byte of a filter's file, and its length. Beyond the
// checksums, the file must be exactly what its entries encode to, so a probe
// finds each entry that a merge does.
func Verify(ctx context.Context, s Stored) error {
	// Decode the file and encode it again, and compare hashes of the two streams.
	var read, written maphash.Hash
	written.SetSeed(read.Seed())
	shape := s.Shape
	teed := Stored{Name: s.Name, File: &teeFile{File: s.File, w: &read}, Shape: shape}
	d := newDecoder(ctx, teed, unchanged(shape.Members()))
	again := &Shape{id: shape.id, droppedBits: shape.droppedBits, geometry: shape.geometry, firsts: shape.firsts}
	again.counts = make([]uint64, shape.Members())
	if err := encode(ctx, &written, again, nil, d.next); err != nil {
		return err
	}
	if read.Sum64() != written.Sum64() {
		return fault.Damaged(s.Name, fault.NoOffset, "a routing filter's entries are misplaced or repeated")
	}
	return s.checkEnds(ctx)
}

// checkEnds refuses a file that is longer than its shape says.
func (s Stored) checkEnds(ctx context.Context) error {
	end := s.Shape.SizeBytes()
	err := s.File.ReadAt(ctx, make([]byte, 1), end)
	if err == nil {
		return fault.Damaged(s.Name, end, "bytes follow the end of a routing filter")
	}
	if wire.EndsEarly(err) {
		return nil
	}
	return fault.IO(s.Name, end, err)
}

// A teeFile copies the reads that go through a file in order.
type teeFile struct {
	wire.File
	w      io.Writer
	copied int64
}

func (f *teeFile) ReadAt(ctx context.Context, p []byte, offset int64) error {
	err := f.File.ReadAt(ctx, p, offset)
	if err == nil && offset == f.copied {
		f.copied += int64(len(p))
		_, err = f.w.Write(p)
	}
	return err
}
