package wire

import (
	"context"
	"errors"
	"io"
	"math"

	"github.com/skipstone/skipstone/internal/fault"
)

// File is a file that can be read at any offset. ReadAt fills all of p or fails,
// and its error matches io.ErrUnexpectedEOF if the file ends first.
type File interface {
	ReadAt(ctx context.Context, p []byte, off int64) error
}

// EndsEarly reports whether a read failed because the file is too short. A reply
// that was cut short on its way is an I/O error, and does not count.
func EndsEarly(err error) bool {
	return errors.Is(err, io.ErrUnexpectedEOF) && !errors.Is(err, fault.ErrIO)
}

// ReadAt fills p, and gives a failure its class and place. A file that ends
// too soon is damaged, and io.ErrUnexpectedEOF stays visible in the error.
func ReadAt(ctx context.Context, f File, name string, p []byte, offset int64) error {
	err := f.ReadAt(ctx, p, offset)
	if EndsEarly(err) {
		return fault.Damaged(name, offset, "the file ends within the next %d bytes: %w", len(p), io.ErrUnexpectedEOF)
	}
	return fault.IO(name, offset, err)
}

// trustedBytes is the most that is allocated on the word of a stored length.
const trustedBytes = 16 << 20

// CheckReaches keeps a wrong stored length from causing a large allocation. If the
// length is over 16 MiB, it makes sure, by one read, that the file goes on to end.
func CheckReaches(ctx context.Context, f File, name string, end, length int64) error {
	if length <= trustedBytes {
		return nil
	}
	return ReadAt(ctx, f, name, make([]byte, 1), end-1)
}

// ReadRange reads a range whose length came from stored data. That takes one
// read up to 16 MiB; above, a first read checks that the file is that long.
func ReadRange(ctx context.Context, f File, name string, offset, length int64) ([]byte, error) {
	if offset < 0 || length < 0 || length > math.MaxInt || offset > math.MaxInt64-length {
		return nil, fault.Damaged(name, fault.NoOffset, "impossible range of %d bytes at offset %d", length, offset)
	}
	if length == 0 {
		return nil, nil
	}
	if err := CheckReaches(ctx, f, name, offset+length, length); err != nil {
		return nil, err
	}
	data := make([]byte, length)
	if err := ReadAt(ctx, f, name, data, offset); err != nil {
		return nil, err
	}
	return data, nil
}
