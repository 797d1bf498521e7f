package target

import (
	"bytes"
	"context"
	"os"

	"github.com/skipstone/skipstone/cmd/skipstone/internal/report"
	"github.com/skipstone/skipstone/internal/survey"
	"github.com/skipstone/skipstone/internal/table"
	"github.com/skipstone/skipstone/lookup"
	"github.com/skipstone/skipstone/segment"
)

// Segment is the path of a segment that is taken by itself.
type Segment string

var segmentRepairs = map[segment.Part]string{
	segment.PartFilter: "in a store, skipstone rebuild STORE --damaged-only; elsewhere, copy its records to a new segment",
	segment.PartFooter: "in a store, skipstone rebuild STORE --damaged-only; elsewhere, restore the file",
}

func (c clues) isSegment() bool {
	return c.isFile && (string(c.tail) == "SKIPSEG\n" || c.extension == ".seg")
}

func recogniseSegment(_ context.Context, c clues) Target {
	if c.isSegment() {
		return Segment(c.Path)
	}
	return nil
}

// Inspect describes the segment, its filter and its layout.
func (path Segment) Inspect(ctx context.Context, e survey.Experiment) (*report.Inspection, error) {
	described, file, err := path.describe(ctx)
	if err != nil {
		return nil, err
	}
	in := &report.Inspection{Location: string(path), Type: "segment", Segments: []report.Segment{described}}
	return surveyFiles(ctx, in, []survey.File{file}, e)
}

// describe returns the segment as a report shows it, and as a survey takes it.
// It leaves no file open.
func (path Segment) describe(ctx context.Context) (report.Segment, survey.File, error) {
	f, sizeBytes, err := path.open()
	if err != nil {
		return report.Segment{}, survey.File{}, err
	}
	defer func() { _ = f.Close() }()
	layout, err := table.ReadLayout(ctx, string(path), segment.NewFile(f), sizeBytes)
	if err != nil {
		return report.Segment{}, survey.File{}, err
	}

	filter := layout.Filter
	described := segmentOf(string(path), layout.Summary)
	described.Filter = filterOf(filter.Info(), described.Keys, layout.FilterErr)
	described.Layout = layoutOf(layout)
	file := survey.File{
		MayContain: func(_ []byte, hash uint64) bool { return filter.MayContainHash(hash) },
		Open:       path.openKeys,
	}
	return described, file, nil
}

func (path Segment) open() (f *os.File, sizeBytes int64, err error) {
	f, err = os.Open(string(path))
	if err != nil {
		return nil, 0, err
	}
	info, err := f.Stat()
	if err != nil {
		_ = f.Close()
		return nil, 0, err
	}
	return f, info.Size(), nil
}

func (path Segment) openKeys(ctx context.Context) (survey.Keys, error) {
	r, err := segment.OpenFile(ctx, string(path))
	if err != nil {
		return nil, err
	}
	return survey.CursorKeys{Cursor: r.NewCursor(ctx), File: r}, nil
}

func layoutOf(l *table.Layout) *report.Layout {
	blocks := make([]report.Block, len(l.Blocks))
	for i, b := range l.Blocks {
		blocks[i] = report.Block{Offset: b.Offset, Bytes: b.SizeBytes, LowerBound: b.LowerBound}
	}
	// A summary counts the index's pages as data. The report counts them as index.
	return &report.Layout{
		Compression:       l.Compression,
		PrefixRule:        l.PrefixRule,
		BlockBytes:        l.BlockBytes,
		UncompressedBytes: l.UncompressedBytes,
		DataBytes:         l.Summary.DataBytes - l.IndexPageBytes,
		IndexBytes:        l.Summary.IndexBytes + l.IndexPageBytes,
		IndexPageBytes:    l.IndexPageBytes,
		FilterBytes:       l.Summary.FilterBytes,
		TailBytes:         l.TailBytes,
		Blocks:            blocks,
	}
}

// Verify checks the whole segment.
func (path Segment) Verify(ctx context.Context, _ func(done, total int64)) (*report.Verification, error) {
	f, sizeBytes, err := path.open()
	if err != nil {
		return nil, err
	}
	defer func() { _ = f.Close() }()

	found, err := segment.Verify(ctx, string(path), segment.NewFile(f), sizeBytes, segment.VerifyOptions{})
	v := report.Verification{Files: 1, Bytes: sizeBytes, Faults: fileFaults(found, segmentRepairs), Noun: "segment"}
	return conclude(v, err)
}

// Scan opens the segment's records, tombstones included.
func (path Segment) Scan(ctx context.Context, opts lookup.ScanOptions) (*Records, error) {
	r, err := segment.OpenFile(ctx, string(path))
	if err != nil {
		return nil, err
	}
	cursor := r.NewCursor(ctx)
	cursor.Seek(opts.Prefix)
	return &Records{Source: &prefixCursor{cursor, opts}, Closer: r, Stored: int64(r.Summary().Keys)}, nil
}

// prefixCursor selects from a source that begins at the prefix.
type prefixCursor struct {
	segment.Source
	opts lookup.ScanOptions
}

// Next moves to the next selected record.
func (c *prefixCursor) Next() bool {
	for c.Source.Next() {
		suffix, ok := bytes.CutPrefix(c.Key(), c.opts.Prefix)
		if !ok {
			return false
		}
		if c.opts.SuffixBytes == 0 || len(suffix) == c.opts.SuffixBytes {
			return true
		}
	}
	return false
}
