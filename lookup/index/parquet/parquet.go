// Package parquet reads the keys in some columns of a Parquet file, for an index
// whose parts are row groups, and then the rows that a lookup finds.
//
// Keys come from the columns' values. A file's own Bloom filters and
// statistics are never used: they have no checksum, and writers have left keys
// out of them. Every key is text in the one spelling of its [KeyType], so that
// files that store it in different widths or units agree.
//
// A small file can stand for gigabytes, so these are limited, and more is an
// [ErrInvalid] that names the limit:
//
//	the footer, or one page           256 MiB
//	the open pages of one Cursor      256 MiB more than 8 times their stored size
//	a row's JSON, or its keys         64 MiB, and 8,388,608 values
package parquet

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"

	"github.com/skipstone/skipstone/internal/fault"
	"github.com/skipstone/skipstone/lookup/index/parquet/internal/chunk"
	"github.com/skipstone/skipstone/lookup/index/parquet/internal/meta"
)

// The classes of error, to be told apart with errors.Is.
var (
	ErrDamaged = fault.ErrDamaged // bytes that are not Parquet, or that cannot be decoded
	ErrIO      = fault.ErrIO      // the reader failed
	ErrInvalid = fault.ErrInvalid // a column that cannot be used, encryption, or a limit
)

// File is a Parquet file's footer. It is safe for concurrent use.
type File struct {
	r         io.ReaderAt
	sizeBytes int64
	root      *field
	rowGroups []meta.RowGroup

	alwaysCompressed bool
}

// Open reads the footer of a file. The caller closes r when it is done with the File.
func Open(ctx context.Context, r io.ReaderAt, sizeBytes int64) (*File, error) {
	const smallest = len("PAR1....PAR1")
	if sizeBytes < int64(smallest) {
		return nil, fault.Damaged("", fault.NoOffset, "%d bytes are too few for a Parquet file", sizeBytes)
	}
	f := &File{r: r, sizeBytes: sizeBytes}
	if err := f.open(ctx); err != nil {
		return nil, classify(ctx, err)
	}
	return f, nil
}

func (f *File) open(ctx context.Context) error {
	data, err := readFooter(f.source(ctx))
	if err != nil {
		return err
	}
	var footer meta.Footer
	if _, err := meta.Decode(data, &footer); err != nil {
		return fmt.Errorf("the footer: %w", err)
	}

	root, leaves, err := describe(footer.Schema)
	if err != nil {
		return err
	}
	for _, group := range footer.RowGroups {
		if len(group.Chunks) != leaves || group.Rows < 0 {
			return fmt.Errorf("a row group has %d rows and %d columns, and the schema has %d", group.Rows, len(group.Chunks), leaves)
		}
	}
	f.root = root
	f.rowGroups = footer.RowGroups
	f.alwaysCompressed = footer.AlwaysCompressed()
	return nil
}

const (
	// tailBytes is the first read of a file, which most often has the whole footer.
	tailBytes      = 8 << 10
	maxFooterBytes = 256 << 20
)

// readFooter returns the footer. After it come its length in four bytes, and a magic number.
func readFooter(source chunk.Source) ([]byte, error) {
	tail := make([]byte, min(source.SizeBytes, tailBytes))
	if err := source.Read(tail, source.SizeBytes-int64(len(tail))); err != nil {
		return nil, err
	}
	tail, trailer := tail[:len(tail)-8], tail[len(tail)-8:]
	footerBytes := int64(binary.LittleEndian.Uint32(trailer))
	offset := source.SizeBytes - 8 - footerBytes

	switch magic := string(trailer[4:]); {
	case magic == "PARE":
		return nil, fault.Invalid("the Parquet file is encrypted")
	case magic != "PAR1":
		return nil, errors.New(`the file does not end with "PAR1": it is cut short, still being written, or not Parquet`)
	case offset < 0:
		return nil, fmt.Errorf("a footer of %d bytes does not fit in the file", footerBytes)
	case footerBytes > maxFooterBytes:
		return nil, fault.Invalid("the Parquet footer is longer than the limit of %d MiB", maxFooterBytes>>20)
	case footerBytes <= int64(len(tail)):
		return tail[len(tail)-int(footerBytes):], nil
	}

	footer := make([]byte, footerBytes)
	headBytes := len(footer) - len(tail)
	copy(footer[headBytes:], tail)
	return footer, source.Read(footer[:headBytes], offset)
}

func (f *File) source(ctx context.Context) chunk.Source {
	return chunk.Source{Ctx: ctx, File: f.r, SizeBytes: f.sizeBytes, AlwaysCompressed: f.alwaysCompressed}
}

// Columns returns the names of the top-level columns.
func (f *File) Columns() []string { return f.root.childNames() }

// RowGroups returns the number of row groups, which are numbered from 0.
func (f *File) RowGroups() int64 { return int64(len(f.rowGroups)) }

// classify gives a class to an error of decoding. One that has none is damage.
func classify(ctx context.Context, err error) error {
	_, hasClass := errors.AsType[*fault.Error](err)
	switch {
	case err == nil, hasClass, errors.Is(err, ErrInvalid), errors.Is(err, ctx.Err()):
		return err
	case errors.Is(err, errors.ErrUnsupported):
		return fault.Invalid("cannot read this Parquet: %w", err)
	default:
		// The cause is left unwrapped, since an io.EOF in it would pass for a clean end.
		return fault.Damaged("", fault.NoOffset, "cannot decode Parquet: %s", err.Error())
	}
}
