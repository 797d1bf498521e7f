package compaction

import (
	"context"

	"github.com/skipstone/skipstone/lookup/internal/manifest"
	"github.com/skipstone/skipstone/lookup/internal/routed"
	"github.com/skipstone/skipstone/lookup/internal/stored"
	"github.com/skipstone/skipstone/segment"
)

// Writer writes one of a commit's segments. It must end in Finish.
type Writer struct {
	segment *segment.Writer
	file    manifest.File
	upload  *stored.Upload
	keys    *routed.Source
}

// NewWriter starts a segment. Its keys go to routes, which is nil for one that will not be committed.
func NewWriter(ctx context.Context, p *manifest.Pending, opts segment.Options, routes *routed.Writer) (*Writer, error) {
	file, upload, err := p.Create(ctx, manifest.SegmentFile)
	if err != nil {
		return nil, err
	}
	w := &Writer{file: file, upload: upload}
	if w.segment, err = segment.NewWriter(upload, opts); err != nil {
		return nil, upload.Finish(ctx, err)
	}
	if routes != nil {
		w.keys = routes.NewSource(opts.PrefixRule)
	}
	return w, nil
}

// Add adds a value or a tombstone.
func (w *Writer) Add(key, value []byte, deleted bool) error {
	if w.keys != nil {
		w.keys.Add(key)
	}
	if deleted {
		return w.segment.Delete(key)
	}
	return w.segment.Set(key, value)
}

// EstimatedBytes returns about how large the segment would be if it were finished now.
func (w *Writer) EstimatedBytes() int64 { return w.segment.EstimatedBytes() }

// Finish makes the segment durable. If err, that of adding the records, is not
// nil, it discards the segment instead.
func (w *Writer) Finish(ctx context.Context, err error) (*manifest.Segment, error) {
	s := &manifest.Segment{File: w.file, Name: w.file.Name()}
	if err == nil {
		s.Summary, err = w.segment.Finish()
	}
	if err := w.upload.Finish(ctx, err); err != nil {
		return nil, err
	}
	if w.keys != nil {
		w.keys.Finish(s.Summary.ID)
	}
	s.Summary.Filter = nil
	return s, nil
}
