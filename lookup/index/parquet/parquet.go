// Package parquet reads the keys of one column of a Parquet file, for an index
// whose parts are row groups, and then the rows that a lookup finds.
//
// Keys come from the column's values. A file's own Bloom filters and
// statistics are never used: they have no checksum, and writers have left keys
// out of them. Every key is text in the one spelling of its [KeyType], so that
// files that store it in different widths or units agree.
package parquet

import (
	"context"
	"errors"
	"io"

	"github.com/parquet-go/parquet-go"

	"github.com/skipstone/skipstone/internal/fault"
)

// The classes of error, to be told apart with errors.Is.
var (
	ErrDamaged = fault.ErrDamaged // bytes that are not Parquet, or that cannot be decoded
	ErrIO      = fault.ErrIO      // the reader failed
	ErrInvalid = fault.ErrInvalid // there is no such column, or it cannot hold keys
)

// readBytes is the most that one read of a column asks for.
const readBytes = 1 << 20

// File is a Parquet file's footer. It is safe for concurrent use.
type File struct {
	r      io.ReaderAt
	file   *parquet.File
	root   *field
	leaves int
}

// Open reads the footer of a file. The caller closes r when it is done with the File.
func Open(ctx context.Context, r io.ReaderAt, sizeBytes int64) (*File, error) {
	const smallest = len("PAR1....PAR1")
	if sizeBytes < int64(smallest) {
		return nil, fault.Damaged("", fault.NoOffset, "%d bytes are too few for a Parquet file", sizeBytes)
	}
	f := &File{r: r}
	src := &source{ctx: ctx, r: r}
	err := src.decode(func() (err error) {
		f.file, err = parquet.OpenFile(src, sizeBytes,
			parquet.SkipMagicBytes(true),
			parquet.SkipPageIndex(true),
			parquet.SkipBloomFilters(true),
			parquet.ReadBufferSize(readBytes),
			parquet.FileCompressionCodecs(codecs...))
		if err != nil {
			return err
		}
		f.root = f.describe(f.file.Root(), nil)
		return nil
	})
	if err != nil {
		return nil, err
	}
	return f, nil
}

// Columns returns the names of the top-level columns.
func (f *File) Columns() []string { return f.root.childNames() }

// RowGroups returns the number of row groups, which are numbered from 0.
func (f *File) RowGroups() int64 { return int64(len(f.file.RowGroups())) }

// source keeps the first error of a reader, which parquet-go may report as bad
// data or as the end of a column.
type source struct {
	ctx context.Context
	r   io.ReaderAt
	err error
}

func (s *source) ReadAt(p []byte, offset int64) (int, error) {
	if s.err == nil {
		s.err = s.ctx.Err()
	}
	if s.err != nil {
		return 0, s.err
	}
	if offset < 0 {
		return 0, errors.New("an offset is negative")
	}
	n, err := s.r.ReadAt(p, offset)
	if n < len(p) && !errors.Is(err, io.EOF) {
		s.err = fault.IO("", offset, err)
	}
	return n, err
}

// decode runs a step of parquet-go, which panics on some damage, and gives its
// failure a class.
func (s *source) decode(step func() error) (err error) {
	defer func() {
		p := recover()
		switch {
		case s.err != nil:
			err = s.err
		case p != nil:
			err = fault.Damaged("", fault.NoOffset, "cannot decode Parquet: %v", p)
		case err != nil && !errors.Is(err, ErrInvalid):
			// The cause is left unwrapped, since an io.EOF in it would pass for a clean end.
			err = fault.Damaged("", fault.NoOffset, "cannot decode Parquet: %s", err.Error())
		}
	}()
	return step()
}
