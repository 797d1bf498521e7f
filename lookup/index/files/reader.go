package files

import (
	"context"
	"runtime"
	"slices"

	"github.com/skipstone/skipstone/internal/fault"
	"github.com/skipstone/skipstone/internal/input"
	"github.com/skipstone/skipstone/internal/parallel"
	"github.com/skipstone/skipstone/internal/vfs"
	"github.com/skipstone/skipstone/lookup/index/files/internal/dataset"
	"github.com/skipstone/skipstone/lookup/index/files/internal/textparts"
)

// reader reads files under one set of settings. Every file that is indexed,
// searched or verified goes through it, so that all see the same keys.
type reader struct {
	source    *dataset.Source
	input     Input
	flagNames bool
	workers   int
}

// descriptorsPerWorker leaves most of the limit to the index's own files and to the host.
const descriptorsPerWorker = 8

func (x *Index) newReader(settings Settings, files []dataset.File) reader {
	workers := runtime.GOMAXPROCS(0)
	if slices.ContainsFunc(files, func(f dataset.File) bool { return dataset.InBucket(f.Name) }) {
		workers = max(workers, parallel.Requests) // reads are requests, which wait
	}
	workers = max(1, min(workers, vfs.DescriptorLimit()/descriptorsPerWorker))
	return reader{source: x.source, input: settings.Input, flagNames: x.opts.FlagNames, workers: workers}
}

// each calls read for n files, several at once, until one call fails.
func (r reader) each(ctx context.Context, n int, read func(i int) error) error {
	return parallel.Each(ctx, n, r.workers, read)
}

// A hit reads a part. But a word has an entry for each part that it is in, a part of gzip
// has a checkpoint, and each doubling of the parts costs the index one bit per entry.
const (
	keyedPartBytes = 256 << 10
	largePartBytes = 1 << 20
	maxParts       = 4096
)

// scanOptions says how to read an open file.
func (r reader) scanOptions(h *dataset.Handle) input.ScanOptions {
	opts := r.input.scanOptions(h.Name)
	opts.FieldNames = !r.flagNames
	opts.PartBytes = largePartBytes
	if opts.Format != input.Words {
		opts.PartBytes = keyedPartBytes
	}
	opts.PartBytes = max(opts.PartBytes, h.SizeBytes/maxParts)
	return opts
}

// isParquet goes by the format of an open file, or else by its first bytes.
func (r reader) isParquet(h *dataset.Handle) (bool, error) {
	if r.input.formatOf(h.Name) == input.Parquet {
		return true, nil
	}
	head := make([]byte, min(input.SniffBytes, h.SizeBytes))
	_, err := h.ReadAt(head, 0)
	return input.Sniff(head) == input.ParquetFile, fault.IO(h.Name, fault.NoOffset, err)
}

// textFile describes an open file that is not Parquet.
func (r reader) textFile(ctx context.Context, f File, h *dataset.Handle, from inheritance) textparts.File {
	file := textparts.File{Name: f.Name, Stored: h.Bytes(), Options: r.scanOptions(h), GzipPartBytes: largePartBytes, Layout: from.layout}
	if from.ancestor != nil {
		file.Checkpoints = from.ancestor.checkpoints(ctx)
	}
	return file
}

// readListed gives an open file to read, unless it no longer has the version that was listed.
func (r reader) readListed(ctx context.Context, f File, read func(*dataset.Handle) error) error {
	h, err := r.source.Open(ctx, f.listed)
	if err != nil {
		return err
	}
	defer h.Close()
	if h.Version != f.listed.Version {
		return dataset.ErrChanged
	}

	grew, err := h.Conclude(read(h))
	if grew {
		return dataset.ErrChanged
	}
	return err
}
