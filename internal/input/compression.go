package input

import (
	"errors"
	"io"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
)

const (
	// Compressed input may expand at most maxExpansion times, once it is past
	// freeExpansionBytes. Real tables stay far below; gzip's own ceiling is 1,032.
	maxExpansion       = 500
	freeExpansionBytes = 16 << 20
	maxZstdWindowBytes = 128 << 20 // what the zstd command accepts by default
)

func newGzipReader(r io.Reader) (io.Reader, error) { return gzip.NewReader(r) }

func newZstdReader(r io.Reader) (io.Reader, error) {
	// With a concurrency of 1 the decoder has no goroutines, and needs no Close.
	return zstd.NewReader(r, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxZstdWindowBytes))
}

// expander is a decompressor under the limit on expansion.
type expander struct {
	r             io.Reader
	codec         string
	file          *source
	expandedBytes int64
	err           error
}

// newExpander decompresses r, which reads from file.
func newExpander(r io.Reader, file *source, codec magic) (*expander, error) {
	e := &expander{codec: codec.name, file: file}
	decompressor, err := codec.decompress(r)
	if err != nil {
		return nil, e.explain(err)
	}
	e.r = decompressor
	return e, nil
}

func (e *expander) Read(p []byte) (int, error) {
	if e.err != nil {
		return 0, e.err
	}

	n, err := e.r.Read(p)
	e.expandedBytes += int64(n)
	switch {
	case err != nil && !errors.Is(err, io.EOF):
		e.err = e.explain(err)
	case e.expandedBytes > max(freeExpansionBytes, maxExpansion*e.file.readBytes):
		e.err = problem(0, "the %s stream expands more than the limit of %d times; if that is right, decompress it first",
			e.codec, maxExpansion)
	default:
		e.err = err
	}
	return n, e.err
}

func (e *expander) explain(err error) error {
	if errors.Is(err, zstd.ErrWindowSizeExceeded) || errors.Is(err, zstd.ErrDecoderSizeExceeded) {
		return problem(0, "the zstd window is larger than the limit of %d MiB; decompress the file first", maxZstdWindowBytes>>20)
	}
	return problem(0, "the %s stream is damaged or cut short: %v", e.codec, err)
}
