package wire_test

import (
	"context"
	"errors"
	"io"
	"math"
	"testing"

	"github.com/skipstone/skipstone/internal/fault"
	"github.com/skipstone/skipstone/internal/wire"
)

// file holds at each offset the offset's lowest byte.
type file struct {
	size           int64
	err            error // of every read
	reads, largest int
}

func (f *file) ReadAt(_ context.Context, p []byte, offset int64) error {
	f.reads++
	f.largest = max(f.largest, len(p))
	if f.err != nil {
		return f.err
	}
	if offset+int64(len(p)) > f.size {
		return io.ErrUnexpectedEOF
	}
	for i := range p {
		p[i] = byte(offset + int64(i))
	}
	return nil
}

func TestAFailedReadHasOneClass(t *testing.T) {
	cutReply := fault.IO("data", 7, io.ErrUnexpectedEOF)
	for name, c := range map[string]struct {
		file      file
		want, not error
	}{
		"short file": {file{size: 8}, fault.ErrDamaged, fault.ErrIO},
		"cut reply":  {file{err: cutReply}, fault.ErrIO, fault.ErrDamaged},
		"bad disk":   {file{err: errors.New("bad disk")}, fault.ErrIO, fault.ErrDamaged},
	} {
		err := wire.ReadAt(t.Context(), &c.file, "data", make([]byte, 2), 7)
		if !errors.Is(err, c.want) || errors.Is(err, c.not) {
			t.Errorf("%s: got %v", name, err)
		}
		if placed, ok := errors.AsType[*fault.Error](err); !ok || placed.File != "data" || placed.Offset != 7 {
			t.Errorf("%s: %v does not name its place", name, err)
		}
	}

	err := wire.ReadAt(t.Context(), &file{err: context.Canceled}, "data", make([]byte, 2), 7)
	if !errors.Is(err, context.Canceled) || errors.Is(err, fault.ErrIO) {
		t.Errorf("a cancelled read gives %v", err)
	}
}

func TestReadRangeCountsItsReads(t *testing.T) {
	for length, wantReads := range map[int64]int{0: 0, 3: 1, 16<<20 + 1: 2} {
		f := &file{size: 5 + length}
		data, err := wire.ReadRange(t.Context(), f, "data", 5, length)
		if err != nil || int64(len(data)) != length || f.reads != wantReads {
			t.Fatalf("%d bytes: got %d in %d reads, %v", length, len(data), f.reads, err)
		}
		if length > 0 && data[0] != 5 {
			t.Errorf("%d bytes: they come from offset %d", length, data[0])
		}
	}
}

func TestReadRangeDoesNotTrustALength(t *testing.T) {
	for _, c := range []struct{ offset, length int64 }{{-1, 2}, {0, -1}, {math.MaxInt64, 2}, {0, 1 << 30}, {0, 1 << 60}} {
		f := &file{size: 100}
		_, err := wire.ReadRange(t.Context(), f, "data", c.offset, c.length)
		if !errors.Is(err, fault.ErrDamaged) || f.largest > 1 {
			t.Errorf("%+v: got %v after a read of %d bytes", c, err, f.largest)
		}
	}
}
