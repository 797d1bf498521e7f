package textparts

import (
	"context"
	"errors"
	"io"

	"github.com/skipstone/skipstone/internal/fault"
	"github.com/skipstone/skipstone/internal/gzipseek"
	"github.com/skipstone/skipstone/internal/input"
)

// File is a text file that is open.
type File struct {
	Name    string
	Stored  *io.SectionReader
	Options input.ScanOptions
	// GzipPartBytes is the least PartBytes in gzip, where each part costs a checkpoint.
	GzipPartBytes int64
	Layout        Layout
	// Checkpoints has what a [Cutter] wrote for the layout's map. An unknown layout needs none.
	Checkpoints io.ReaderAt
}

// Reader gives the rows of some parts. If stored bytes are not those of the layout, it
// gives none of their rows, and its error is [ErrChanged].
type Reader struct {
	*input.Scanner
	// SkippedCheckpoint says why the reader began further back than it should have had to, if so.
	SkippedCheckpoint error

	blocks *blockReader
	gzip   *gzipseek.Reader // nil unless the file is gzip
	text   text
}

// Read starts to read the parts from first on, and before end. The Reader must be closed.
func (f File) Read(ctx context.Context, first, end int) (*Reader, error) {
	return f.read(ctx, first, end, func(*gzipseek.Reader) {})
}

// read calls prepare with the reader of gzip, if there is one, before that is used.
func (f File) read(ctx context.Context, first, end int, prepare func(*gzipseek.Reader)) (*Reader, error) {
	m := f.Layout.m
	from := m.parts[first].Part
	r := &Reader{text: text{offset: from.Offset, end: input.ToEnd}}
	if end < f.Layout.Parts() {
		r.text.end = m.parts[end].Offset
	}
	start := gzipseek.Checkpoint{StoredOffset: from.Offset}
	if m.gzip {
		start, r.SkippedCheckpoint = m.checkpointFor(first, f.Checkpoints)
	}
	r.blocks = newBlockReader(ctx, f.Stored, f.Layout.knownSums(), start.StoredOffset, f.Stored.Size())
	r.text.reader = r.blocks

	inGzip, err := r.isGzip(m, first)
	if inGzip {
		r.gzip = gzipseek.Resume(r.blocks, start)
		prepare(r.gzip)
		f.Options.PartBytes = max(f.Options.PartBytes, f.GzipPartBytes)
		r.text.reader, r.text.offset = r.gzip, start.TextOffset
		err = r.text.skipTo(from.Offset)
	}
	if err != nil {
		r.Close()
		return nil, fault.IO(f.Name, fault.NoOffset, err)
	}
	r.Scanner, err = input.ScanText(f.Name, &r.text, from, r.text.end, f.Options)
	if err != nil {
		r.Close()
		return nil, err
	}
	return r, nil
}

func (r *Reader) isGzip(m *Map, first int) (bool, error) {
	if first > 0 {
		return m.gzip, nil
	}
	head, err := r.blocks.peek()
	return input.Sniff(head) == input.Gzip, err
}

// StopsShort reports whether the rows ended in a gzip member that is unfinished, as one is that is still being written.
func (r *Reader) StopsShort() bool { return r.text.stopsShort }

// Close frees the reader's buffers. It closes no file.
func (r *Reader) Close() {
	if r.Scanner != nil {
		r.Scanner.Close()
	}
	r.blocks.close()
}

// text gives a file's text up to an offset, so that nothing past the last part is read or inflated.
type text struct {
	reader      io.Reader
	offset, end int64
	stopsShort  bool
}

func (t *text) Read(p []byte) (int, error) {
	if t.offset >= t.end {
		return 0, io.EOF
	}
	n, err := t.reader.Read(p[:min(int64(len(p)), t.end-t.offset)])
	t.offset += int64(n)
	if errors.Is(err, gzipseek.ErrUnfinished) {
		t.stopsShort = true
		err = io.EOF
	}
	if errors.Is(err, io.EOF) && t.offset < t.end && t.end != input.ToEnd {
		err = ErrChanged
	}
	return n, err
}

func (t *text) skipTo(offset int64) error {
	_, err := io.CopyN(io.Discard, t, offset-t.offset)
	if errors.Is(err, io.EOF) {
		return ErrChanged
	}
	return err
}
