package pack

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"math"
	"slices"

	"github.com/skipstone/skipstone/internal/fault"
	"github.com/skipstone/skipstone/internal/parallel"
	"github.com/skipstone/skipstone/internal/table"
	"github.com/skipstone/skipstone/internal/wire"
	"github.com/skipstone/skipstone/lookup/internal/manifest"
	"github.com/skipstone/skipstone/lookup/internal/stored"
)

const (
	maxSpanBytes  = 16 << 20 // one request, unless a single filter is larger
	maxGapBytes   = 1 << 20  // unwanted bytes that cost less than another request
	minBatchBytes = 16 << 20 // held at once
)

// Filter is a segment's filter envelope, which is valid while its batch is in use.
type Filter struct {
	Segment *manifest.Segment
	Index   int // among the segments that were asked for
	// Envelope is nil if there is an Err.
	Envelope []byte
	// PackErr says why the pack's copy could not be had. Err says so of the
	// segment's own, if that was tried.
	PackErr, Err error
}

// Open parses the envelope.
func (f *Filter) Open() (table.Filter, error) {
	if f.Err != nil {
		return table.Filter{}, f.Err
	}
	opened, err := table.OpenFilter(f.Envelope, f.Segment.Summary.ID)
	return opened, fault.At(f.Segment.Filter.File.Name(), f.Segment.Filter.Offset, err)
}

// span is one read from a pack.
type span struct {
	pack       manifest.File
	start, end int64
	filters    []Filter
}

// Read is ReadCopies that falls back on a segment's own filter wherever its pack
// fails. It warns once of each such pack.
func Read(ctx context.Context, s *stored.Files, logger *slog.Logger, m *manifest.Manifest, segments []*manifest.Segment, use func([]Filter) error) error {
	warned := map[manifest.File]bool{}
	return ReadCopies(ctx, s, m, segments, func(batch []Filter) error {
		var failed []*Filter
		for i := range batch {
			if f := &batch[i]; f.PackErr != nil && ctx.Err() == nil {
				if failed = append(failed, f); !warned[f.Segment.Filter.File] {
					warned[f.Segment.Filter.File] = true
					logger.WarnContext(ctx, "cannot use a filter pack", "file", f.Segment.Filter.File.Name(), "error", f.PackErr)
				}
			}
		}
		_ = parallel.Each(ctx, len(failed), parallel.Requests, func(i int) error {
			f := failed[i]
			f.Envelope, f.Err = ReadOwn(ctx, s, f.Segment)
			return nil
		})
		return use(batch)
	})
}

// ReadOwn reads and checks the envelope inside a segment.
func ReadOwn(ctx context.Context, s *stored.Files, seg *manifest.Segment) ([]byte, error) {
	offset := seg.Summary.DataBytes + seg.Summary.IndexBytes
	envelope, err := wire.ReadRange(ctx, s.File(seg.Name), seg.Name, offset, seg.Summary.FilterBytes)
	if err == nil {
		_, err = table.OpenFilter(envelope, seg.Summary.ID)
	}
	if err != nil {
		return nil, fault.At(seg.Name, offset, err)
	}
	return envelope, nil
}

// OpenOwn is ReadOwn for a filter to probe.
func OpenOwn(ctx context.Context, s *stored.Files, seg *manifest.Segment) (table.Filter, error) {
	offset := seg.Summary.DataBytes + seg.Summary.IndexBytes
	envelope, err := wire.ReadRange(ctx, s.File(seg.Name), seg.Name, offset, seg.Summary.FilterBytes)
	if err != nil {
		return table.Filter{}, err
	}
	own, err := table.OpenFilter(envelope, seg.Summary.ID)
	return own, fault.At(seg.Name, offset, err)
}

// ReadCopies reads some of m's filters from their packs in few requests. It
// hands them to use in batches that share one buffer, so that its memory stays a
// fraction of the filters' size. It fails only if use does.
func ReadCopies(ctx context.Context, s *stored.Files, m *manifest.Manifest, segments []*manifest.Segment, use func([]Filter) error) error {
	filters := make([]Filter, len(segments))
	for i := range segments {
		filters[i] = Filter{Segment: segments[i], Index: i}
	}
	var buffer []byte
	var provenBytes int64 // batches grow with what was really read, not with stored lengths
	for spans := planSpans(filters); len(spans) > 0; {
		n, batchBytes := nextBatch(spans, min(max(minBatchBytes, provenBytes/8), math.MaxInt32))
		if int64(len(buffer)) < batchBytes {
			buffer = make([]byte, batchBytes)
		}
		free, rooms, count := buffer, make([][]byte, n), 0
		for i, span := range spans[:n] {
			if size := span.end - span.start; size <= int64(len(free)) {
				rooms[i], free = free[:size], free[size:]
			}
			count += len(span.filters)
		}
		_ = parallel.Each(context.Background(), n, parallel.Requests, func(i int) error {
			spans[i].read(ctx, s, m.Filters, rooms[i])
			return nil
		})
		for _, f := range filters[:count] {
			provenBytes += int64(len(f.Envelope))
		}
		if err := use(filters[:count]); err != nil {
			return err
		}
		clear(filters[:count])
		spans, filters = spans[n:], filters[count:]
	}
	return nil
}

// nextBatch takes spans up to a limit. One that exceeds it goes alone, with no
// room in the shared buffer.
func nextBatch(spans []span, limitBytes int64) (n int, sizeBytes int64) {
	for n < len(spans) && sizeBytes+spans[n].end-spans[n].start <= limitBytes {
		sizeBytes += spans[n].end - spans[n].start
		n++
	}
	return max(n, 1), sizeBytes
}

// planSpans sorts filters by their place, and groups neighbours. Packs keep the
// order of their segments, so that in a merged pack the newest filters, which
// are the ones that a refresh lacks, lie together at the end.
func planSpans(filters []Filter) []span {
	rank := map[manifest.File]int{}
	for i, f := range slices.Backward(filters) {
		rank[f.Segment.Filter.File] = i
	}
	slices.SortFunc(filters, func(x, y Filter) int {
		a, b := &x.Segment.Filter, &y.Segment.Filter
		if a.File != b.File {
			return cmp.Compare(rank[a.File], rank[b.File])
		}
		return cmp.Compare(a.Offset, b.Offset)
	})
	var spans []span
	for i, f := range filters {
		ref := f.Segment.Filter
		start, end := ref.Offset, ref.Offset+ref.SizeBytes
		if n := len(spans); n > 0 {
			if last := &spans[n-1]; last.pack == ref.File && start-last.end <= maxGapBytes && end-last.start <= maxSpanBytes {
				last.end, last.filters = max(last.end, end), last.filters[:len(last.filters)+1]
				continue
			}
		}
		if start == manifest.PackHeaderBytes {
			start = 0 // the header comes for nothing
		}
		spans = append(spans, span{ref.File, start, end, filters[i : i+1]})
	}
	return spans
}

// read reads into room, or allocates if that is nil.
func (s span) read(ctx context.Context, from *stored.Files, packs []manifest.FilterFile, room []byte) {
	name := s.pack.Name()
	var err error
	if room == nil {
		room, err = wire.ReadRange(ctx, from.File(name), name, s.start, s.end-s.start)
	} else {
		err = wire.ReadAt(ctx, from.File(name), name, room, s.start)
	}
	if err == nil && s.start == 0 {
		err = checkHeader(name, room)
	}
	if errors.Is(err, fault.ErrNewerVersion) {
		// Only a pack's checksum tells a newer version from a flipped bit in its header.
		at := slices.IndexFunc(packs, func(p manifest.FilterFile) bool { return p.File == s.pack })
		err = cmp.Or(Check(ctx, from, packs[at]), err)
	}
	for i := range s.filters {
		f := &s.filters[i]
		if ref := f.Segment.Filter; err != nil {
			f.PackErr = err
		} else if envelope := room[ref.Offset-s.start:][:ref.SizeBytes:ref.SizeBytes]; table.Digest(envelope) == ref.Digest {
			f.Envelope = envelope
		} else {
			f.PackErr = fault.Damaged(name, ref.Offset, "checksum mismatch in the filter of %s", f.Segment.Name)
		}
		f.Err = f.PackErr
	}
}
