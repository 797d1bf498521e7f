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

func recogniseSegment(_ context.Context, c clues) Target {
	if c.isFile && (string(c.tail) == "SKIPSEG\n" || c.extension == ".seg") {
		return Segment(c.Path)
	}
	return nil
}

// Inspect describes the segment and its filter.
func (path Segment) Inspect(ctx context.Context, e survey.Experiment) (*report.Inspection, error) {
	r, err := segment.OpenFile(ctx, string(path))
	if err != nil {
		return nil, err
	}
	defer func() { _ = r.Close() }()
	layout, err := r.Layout(ctx)
	if err != nil {
		return nil, err
	}
	summary := r.Summary()
	var filter table.Filter
	if layout.FilterErr == nil {
		if filter, err = table.OpenFilter(summary.Filter, summary.ID); err != nil {
			return nil, err
		}
	}
	s := segmentOf(string(path), summary)
	s.Filter, s.Layout = filterOf(filter.Info(), s.Keys, layout.FilterErr), layoutOf(summary, layout)
	file := survey.File{
		MayContain: func(_ []byte, hash uint64) bool { return filter.MayContainHash(hash) },
		Open: func(ctx context.Context) (survey.Keys, error) {
			return survey.CursorKeys{Cursor: r.NewCursor(ctx)}, nil
		},
	}
	return surveyFiles(ctx, &report.Inspection{Location: s.File, Type: "segment", Segments: []report.Segment{s}}, []survey.File{file}, e)
}

func layoutOf(s segment.Summary, l segment.Layout) *report.Layout {
	blocks := make([]report.Block, len(l.Blocks))
	for i, b := range l.Blocks {
		blocks[i] = report.Block{Offset: b.Offset, Bytes: b.SizeBytes, LowerBound: b.LowerBound}
	}
	return &report.Layout{
		Compression: l.Compression, PrefixRule: l.PrefixRule, BlockBytes: l.BlockBytes, UncompressedBytes: l.UncompressedBytes,
		DataBytes: s.DataBytes - l.IndexPageBytes, IndexBytes: l.IndexPageBytes + s.IndexBytes, IndexPageBytes: l.IndexPageBytes,
		FilterBytes: s.FilterBytes, TailBytes: l.TailBytes, Blocks: blocks,
	}
}

// Verify checks the whole segment.
func (path Segment) Verify(ctx context.Context, _ func(done, total int64)) (*report.Verification, error) {
	f, err := os.Open(string(path))
	if err != nil {
		return nil, err
	}
	defer func() { _ = f.Close() }()
	info, err := f.Stat()
	if err != nil {
		return nil, err
	}
	found, err := segment.Verify(ctx, string(path), segment.NewFile(f), info.Size(), segment.VerifyOptions{})
	return conclude(report.Verification{Files: 1, Bytes: info.Size(), Faults: fileFaults(found, segmentRepairs), Noun: "segment"}, err)
}

// Scan implements [Target]. It yields tombstones too.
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

func (c *prefixCursor) Next() bool {
	for c.Source.Next() && bytes.HasPrefix(c.Key(), c.opts.Prefix) {
		if n := c.opts.SuffixBytes; n == 0 || len(c.Key())-len(c.opts.Prefix) == n {
			return true
		}
	}
	return false
}
