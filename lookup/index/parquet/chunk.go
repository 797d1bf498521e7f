package parquet

import (
	"errors"
	"fmt"
	"io"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/compress"

	"github.com/skipstone/skipstone/internal/fault"
)

// chunk reads one column of one row group, a value at a time. A null counts as
// a value. Its methods run inside source.decode.
type chunk struct {
	src    *source
	column *parquet.FileColumnChunk
	pages  *parquet.FilePages
	// Only a chunk that takes several reads gains from its index of pages.
	seekable bool

	page    parquet.Page
	unread  parquet.ValueReader // of page
	inPage  int64               // values that unread has left
	values  []parquet.Value     // values[at:] are next; they point into page
	at      int
	decoded int64 // values in all pages so far
	row     int64 // that the next value belongs to, if it starts one
}

// batchValues is how many values are decoded at once.
const batchValues = 256

func (f *File) openChunk(src *source, rowGroup int64, leaf *field) (*chunk, error) {
	rowGroups := f.file.Metadata().RowGroups
	meta := &rowGroups[rowGroup].Columns[leaf.firstLeaf]
	switch {
	case meta.FilePath != "":
		return nil, fault.Invalid("the column %q is kept in another file, %q", leaf.Name(), meta.FilePath)
	case meta.CryptoMetadata.Value != nil:
		return nil, fault.Invalid("the column %q is encrypted", leaf.Name())
	case meta.MetaData.Codec != rowGroups[0].Columns[leaf.firstLeaf].MetaData.Codec:
		// parquet-go would decode it with the first row group's codec.
		return nil, fault.Invalid("the column %q changes its compression between row groups, which is not supported", leaf.Name())
	}
	column := f.file.RowGroups()[rowGroup].ColumnChunks()[leaf.firstLeaf].(*parquet.FileColumnChunk)
	return &chunk{
		src: src, column: column, pages: column.PagesFrom(src),
		seekable: meta.OffsetIndexOffset != 0 && meta.MetaData.TotalCompressedSize > readBytes,
	}, nil
}

// peek returns the next value, which is valid until the peek after take, or
// nil at the end.
func (c *chunk) peek() (*parquet.Value, error) {
	for c.at == len(c.values) {
		more, err := c.fill()
		if !more {
			return nil, err
		}
	}
	return &c.values[c.at], nil
}

// take returns the next value, which must be there.
func (c *chunk) take() (*parquet.Value, error) {
	v, err := c.peek()
	if v == nil {
		return nil, endedEarly(err)
	}
	c.at++
	if v.RepetitionLevel() == 0 {
		c.row++
	} else if c.row == 0 {
		return nil, errors.New("a column starts in the middle of a list")
	}
	return v, nil
}

// endedEarly returns why a value that must be there is not, given the error of peek.
func endedEarly(err error) error {
	if err == nil {
		return errors.New("a column has fewer rows than its row group")
	}
	return err
}

// continues reports whether the next value repeats a list at that level or deeper.
func (c *chunk) continues(level int) (bool, error) {
	v, err := c.peek()
	return v != nil && v.RepetitionLevel() >= level, err
}

// fill decodes more values, or opens the next page. It returns false at the end.
func (c *chunk) fill() (more bool, err error) {
	if c.inPage == 0 {
		return c.nextPage()
	}
	if c.values == nil {
		c.values = make([]parquet.Value, batchValues)
	}
	n, err := c.unread.ReadValues(c.values[:min(batchValues, c.inPage)])
	if n == 0 || (err != nil && !errors.Is(err, io.EOF)) {
		return false, errors.Join(errors.New("a page has fewer values than it claims"), err)
	}
	c.values = c.values[:n]
	c.at = 0
	c.inPage -= int64(n)
	return true, nil
}

func (c *chunk) nextPage() (more bool, err error) {
	c.dropPage()
	c.page, err = c.pages.ReadPage()
	if errors.Is(err, io.EOF) {
		return false, nil
	}
	if err != nil {
		return false, err
	}
	c.unread = c.page.Values()
	c.inPage = c.page.NumValues()
	c.decoded += c.inPage
	return true, nil
}

func (c *chunk) dropPage() {
	parquet.Release(c.page)
	c.page = nil
	c.unread = nil
	c.inPage = 0
	c.at = len(c.values)
}

// skipTo moves forward to the start of a row.
func (c *chunk) skipTo(row int64) error {
	if c.seekable && row > c.row+c.inPage+batchValues {
		if _, err := c.column.OffsetIndexFrom(c.src); err != nil {
			return err
		}
		c.dropPage()
		c.row = row
		return c.pages.SeekToRow(row)
	}
	for {
		v, err := c.peek()
		if v == nil {
			return endedEarly(err)
		}
		if v.RepetitionLevel() == 0 {
			if c.row == row {
				return nil
			}
			c.row++
		}
		c.at++
	}
}

// checkEnd makes sure that nothing was missed: parquet-go takes some damage
// for the end of a chunk.
func (c *chunk) checkEnd() error {
	v, err := c.peek()
	switch {
	case err != nil:
		return err
	case v != nil:
		return errors.New("a column has more rows than its row group")
	case c.decoded != c.column.NumValues():
		return fmt.Errorf("a column has %d values, and the footer says %d", c.decoded, c.column.NumValues())
	}
	return nil
}

func (c *chunk) close() {
	if c != nil {
		c.dropPage()
		_ = c.pages.Close() // it only returns buffers
	}
}

// codecs replace those of parquet-go's that refuse an empty input.
var codecs = []compress.Codec{emptyOK{&parquet.Snappy}, emptyOK{&parquet.Gzip}}

// emptyOK decodes nothing to nothing, which is how parquet-java stores a page of nulls.
type emptyOK struct{ compress.Codec }

func (c emptyOK) Decode(dst, src []byte) ([]byte, error) {
	if len(src) == 0 {
		return dst[:0], nil
	}
	return c.Codec.Decode(dst, src)
}
