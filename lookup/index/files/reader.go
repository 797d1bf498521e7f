package files

import (
	"context"
	"runtime"
	"slices"

	"github.com/skipstone/skipstone/internal/input"
	"github.com/skipstone/skipstone/internal/parallel"
	"github.com/skipstone/skipstone/lookup/index/files/internal/dataset"
)

// reader reads files under one set of settings. Every file that is indexed,
// searched or verified goes through it, so that all see the same keys.
type reader struct {
	source    *dataset.Source
	input     Input
	flagNames bool
	workers   int
}

func (x *Index) newReader(settings Settings) reader {
	workers := runtime.GOMAXPROCS(0)
	if slices.ContainsFunc(settings.Paths, dataset.InBucket) {
		workers = max(workers, parallel.Requests) // reads are requests, which wait
	}
	return reader{source: x.source, input: settings.Input, flagNames: x.opts.FlagNames, workers: workers}
}

// each calls read for n files, several at once, until one call fails.
func (r reader) each(ctx context.Context, n int, read func(i int) error) error {
	return parallel.Each(ctx, n, r.workers, read)
}

// open opens a file as it is now, which may not be as it was listed.
func (r reader) open(ctx context.Context, f File) (*dataset.Handle, error) {
	return r.source.Open(ctx, f.listed)
}

// rows starts to read the keys of an open file.
func (r reader) rows(ctx context.Context, f File, h *dataset.Handle) (*input.Reader, error) {
	opts := r.input.readerOptions(f.Name)
	opts.FieldNames = !r.flagNames
	return input.NewReaderAt(ctx, f.Name, h.Bytes(), opts)
}

// readListed gives a file's keys to read, unless it no longer has the version that was listed.
func (r reader) readListed(ctx context.Context, f File, read func(*input.Reader) error) error {
	h, err := r.open(ctx, f)
	if err != nil {
		return err
	}
	defer h.Close()
	if h.Version != f.listed.Version {
		return dataset.ErrChanged
	}

	rows, err := r.rows(ctx, f, h)
	if err != nil {
		return h.Conclude(err)
	}
	return h.Conclude(read(rows))
}
