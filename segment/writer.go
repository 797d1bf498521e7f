package segment

import (
	"cmp"
	"crypto/rand"
	"fmt"
	"io"

	"github.com/skipstone/skipstone/internal/fault"
	"github.com/skipstone/skipstone/internal/filter"
	"github.com/skipstone/skipstone/internal/table"
)

// Writer streams one segment. It holds a hash of each key and an index entry
// for each block, and keeps no argument. It is not safe for concurrent use.
//
// The first error, a refused record included, is returned by every later call,
// so a segment that lacks a record is never finished. To abandon a segment,
// drop the Writer: without Finish its output is not a segment.
type Writer struct {
	table      *table.Writer
	filter     *table.FilterBuilder
	properties table.Properties
	err        error
}

// NewWriter starts a segment. It buffers its writes to w, and neither syncs nor
// closes it.
func NewWriter(w io.Writer, opts Options) (*Writer, error) {
	var id ID
	_, _ = rand.Read(id[:]) // never fails
	return newWriter(w, opts, id)
}

func newWriter(w io.Writer, opts Options, id ID) (*Writer, error) {
	if w == nil {
		return nil, fault.Invalid("cannot write a segment to a nil io.Writer")
	}
	if err := opts.Validate(); err != nil {
		return nil, err
	}
	p := table.Properties{
		Summary:     Summary{ID: id},
		BlockBytes:  cmp.Or(opts.BlockBytes, defaultBlockBytes),
		Compression: cmp.Or(opts.Compression, S2),
		PrefixRule:  opts.PrefixRule,
	}
	builder, err := table.NewFilterBuilder(opts.Filter, p.PrefixRule)
	if err != nil {
		return nil, err
	}
	return &Writer{
		table:      table.NewWriter(w, id, p.Compression, p.BlockBytes),
		filter:     builder,
		properties: p,
	}, nil
}

// EstimatedBytes returns the length of the finished data blocks and of their
// index, so it is less than the segment's length. A host that starts a new segment
// at a limit on it also bounds the Writer's memory for the index. It is zero after Finish.
func (w *Writer) EstimatedBytes() int64 {
	if w.table == nil {
		return 0
	}
	return w.table.EstimatedBytes()
}

// Set adds a key and its value. Each key must be above the last.
func (w *Writer) Set(key, value []byte) error { return w.add(key, value, false) }

// Delete adds a tombstone for key, which must be above the last key.
func (w *Writer) Delete(key []byte) error { return w.add(key, nil, true) }

func (w *Writer) add(key, value []byte, deleted bool) error {
	summary := &w.properties.Summary
	switch {
	case w.err != nil:
		return w.err
	case len(key) > MaxKeyBytes:
		return w.fail(fault.Invalid("a key of %d bytes is over the limit of 64 KiB", len(key)))
	case len(value) > MaxValueBytes:
		return w.fail(fault.Invalid("a value of %d bytes is over the limit of 64 MiB", len(value)))
	case summary.Keys == table.MaxKeys:
		return w.fail(fault.Invalid("the segment is at the limit of %d keys", summary.Keys))
	}

	hash := filter.Hash(key)
	if err := w.table.Add(key, value, hash, deleted); err != nil {
		return w.fail(err)
	}
	w.filter.AddHashed(key, hash)
	summary.Keys++
	if deleted {
		summary.Tombstones++
	}
	return nil
}

// fail makes err the answer to this call and every later one.
func (w *Writer) fail(err error) error {
	w.err = err
	return err
}

// Finish builds the filter from all of the keys and writes the rest of the
// segment, which may be empty. Later calls fail with ErrClosed.
func (w *Writer) Finish() (Summary, error) {
	if w.err != nil {
		return Summary{}, w.err
	}
	summary, err := w.finish()
	*w = Writer{} // frees the hashes, the index and the buffers
	if err != nil {
		return Summary{}, w.fail(err)
	}
	w.err = fmt.Errorf("segment writer: %w", ErrClosed)
	return summary, nil
}

func (w *Writer) finish() (Summary, error) {
	if err := w.table.Finish(&w.properties); err != nil {
		return Summary{}, err
	}

	summary := &w.properties.Summary
	envelope, err := w.filter.Finish(summary.ID)
	if err != nil {
		return Summary{}, err
	}
	summary.Filter = envelope
	summary.FilterBytes = int64(len(envelope))
	if err := w.table.Append(envelope); err != nil {
		return Summary{}, err
	}

	if err := w.table.Append(w.properties.AppendTail(nil)); err != nil {
		return Summary{}, err
	}
	if err := w.table.Flush(); err != nil {
		return Summary{}, err
	}
	summary.SizeBytes = w.table.Offset()
	return *summary, nil
}
