package segment

import (
	"context"
	"errors"
	"io"

	"github.com/skipstone/skipstone/internal/wire"
)

// File is the stored bytes of one segment, on any medium. Besides Close, it has:
//
//	ReadAt(ctx context.Context, p []byte, off int64) error
//
// ReadAt fills p from offset off, or fails: with io.ErrUnexpectedEOF if the file
// ends first. It is called from many goroutines at once.
type File interface {
	wire.File
	Close() error
}

// NewFile adapts r, such as an *os.File or a *bytes.Reader. Closing the File
// closes r if it is an io.Closer.
func NewFile(r io.ReaderAt) File { return readerFile{r} }

type readerFile struct{ r io.ReaderAt }

func (f readerFile) ReadAt(ctx context.Context, p []byte, off int64) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	n, err := f.r.ReadAt(p, off)
	if n == len(p) {
		return nil // a full read that reaches the end may come with io.EOF
	}
	if err == nil || errors.Is(err, io.EOF) {
		return io.ErrUnexpectedEOF
	}
	return err
}

func (f readerFile) Close() error {
	if c, ok := f.r.(io.Closer); ok {
		return c.Close()
	}
	return nil
}
