package compaction

import (
	"context"

	"github.com/skipstone/skipstone/lookup/internal/manifest"
	"github.com/skipstone/skipstone/lookup/internal/storage"
	"github.com/skipstone/skipstone/segment"
)

// Writer writes one of a commit's segments. It must end in Finish.
type Writer struct {
	*segment.Writer
	file   manifest.File
	upload *storage.Upload
}

// NewWriter starts a segment.
func NewWriter(ctx context.Context, p *manifest.Pending, opts segment.Options) (*Writer, error) {
	file, upload, err := p.Create(ctx, manifest.SegmentFile)
	if err != nil {
		return nil, err
	}
	w, err := segment.NewWriter(upload, opts)
	if err != nil {
		return nil, upload.Finish(ctx, err)
	}
	return &Writer{w, file, upload}, nil
}

// Add adds a value or a tombstone.
func (w *Writer) Add(key, value []byte, deleted bool) error {
	if deleted {
		return w.Delete(key)
	}
	return w.Set(key, value)
}

// Finish makes the segment durable, and puts its filter envelope in filters
// unless that is nil. If err, that of adding the records, is not nil, it discards
// the segment instead.
func (w *Writer) Finish(ctx context.Context, err error, filters map[segment.ID][]byte) (*manifest.Segment, error) {
	s := &manifest.Segment{File: w.file, Name: w.file.Name()}
	if err == nil {
		s.Summary, err = w.Writer.Finish()
	}
	if err := w.upload.Finish(ctx, err); err != nil {
		return nil, err
	}
	if filters != nil {
		filters[s.Summary.ID] = s.Summary.Filter
	}
	s.Summary.Filter = nil
	return s, nil
}
