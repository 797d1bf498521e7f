package parquet

import (
	"context"
	"io"
	"sync"

	"github.com/skipstone/skipstone/internal/fault"
	"github.com/skipstone/skipstone/lookup/index/parquet/internal/chunk"
)

// chunkSet is the chunks of one row group that are open. They share a budget of memory.
type chunkSet struct {
	file     *File
	source   chunk.Source
	rowGroup int64
	budget   chunk.Budget
	readers  []*chunk.Reader
}

func newChunkSet(ctx context.Context, f *File, rowGroup int64) *chunkSet {
	source := f.source(ctx)
	source.File = &oneAtATime{file: source.File}
	return &chunkSet{file: f, source: source, rowGroup: rowGroup}
}

// oneAtATime keeps the reads of a cursor from overlapping, as its caller would expect of one goroutine.
type oneAtATime struct {
	mu   sync.Mutex
	file io.ReaderAt
}

func (o *oneAtATime) ReadAt(p []byte, offset int64) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.file.ReadAt(p, offset)
}

func (s *chunkSet) open(leaf *field) (*chunk.Reader, error) {
	stored := &s.file.rowGroups[s.rowGroup].Chunks[leaf.leaf]
	switch {
	case stored.FilePath != "":
		return nil, fault.Invalid("the column %q is kept in another file, %q", leaf.name, stored.FilePath)
	case stored.Encryption != nil:
		return nil, fault.Invalid("the column %q is encrypted", leaf.name)
	}
	reader, err := chunk.NewReader(s.source, leaf.Column, stored, &s.budget)
	if err != nil {
		return nil, err
	}
	s.readers = append(s.readers, reader)
	return reader, nil
}

func (s *chunkSet) close() {
	for _, reader := range s.readers {
		reader.Close()
	}
	s.readers = nil
}
