package store

import (
	"cmp"
	"context"
	"errors"
	"math"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/skipstone/skipstone/internal/fault"
	"github.com/skipstone/skipstone/internal/table"
	"github.com/skipstone/skipstone/internal/wire"
)

const (
	maxSpanBytes = 16 << 20 // one request, unless a single filter is larger
	maxGapBytes  = 1 << 20  // unwanted bytes that cost less than another request
	minWaveBytes = 16 << 20 // held at once
	parallelIO   = 8
)

// packedFilter is a segment's filter envelope, or why it could not be had.
type packedFilter struct {
	entry    *segmentEntry
	envelope []byte
	err      error
}

// span is one read from a pack.
type span struct {
	pack       fileID
	start, end int64
	filters    []packedFilter
}

// readFilters reads the entries' filters from their packs in few requests. It
// hands them to use in waves that share one buffer, so that its memory stays a
// fraction of the filters' size. It fails only if use does.
func readFilters(ctx context.Context, storage Storage, packs []packEntry, entries []segmentEntry, use func(wave []packedFilter) error) error {
	filters := make([]packedFilter, len(entries))
	for i := range entries {
		filters[i].entry = &entries[i]
	}
	spans := planSpans(filters)

	var buffer []byte
	var provenBytes int64 // waves grow with what was really read, not with stored lengths
	for len(spans) > 0 {
		n, waveBytes := nextWave(spans, min(max(minWaveBytes, provenBytes/8), math.MaxInt32))
		if int64(len(buffer)) < waveBytes {
			buffer = make([]byte, waveBytes)
		}
		free, count := buffer, 0
		var group errgroup.Group
		group.SetLimit(parallelIO)
		for _, s := range spans[:n] {
			var room []byte
			if size := s.end - s.start; size <= int64(len(free)) {
				room, free = free[:size], free[size:]
			}
			count += len(s.filters)
			group.Go(func() error { s.read(ctx, storage, packs, room); return nil })
		}
		_ = group.Wait()

		for _, f := range filters[:count] {
			provenBytes += int64(len(f.envelope))
		}
		if err := use(filters[:count]); err != nil {
			return err
		}
		clear(filters[:count])
		spans, filters = spans[n:], filters[count:]
	}
	return nil
}

// nextWave takes spans up to a limit. One that exceeds it goes alone, with no
// room in the shared buffer.
func nextWave(spans []span, limitBytes int64) (n int, sizeBytes int64) {
	for n < len(spans) && sizeBytes+spans[n].end-spans[n].start <= limitBytes {
		sizeBytes += spans[n].end - spans[n].start
		n++
	}
	return max(n, 1), sizeBytes
}

// planSpans sorts filters by their place, and groups neighbours. Packs keep the
// order of their segments, so that in a merged pack the newest filters, which
// are the ones that a refresh lacks, lie together at the end.
func planSpans(filters []packedFilter) []span {
	rank := map[fileID]int{}
	for i, f := range slices.Backward(filters) {
		rank[f.entry.filter.pack] = i
	}
	slices.SortFunc(filters, func(x, y packedFilter) int {
		a, b := &x.entry.filter, &y.entry.filter
		if a.pack != b.pack {
			return cmp.Compare(rank[a.pack], rank[b.pack])
		}
		return cmp.Compare(a.offset, b.offset)
	})
	var spans []span
	for i, f := range filters {
		ref := f.entry.filter
		start, end := ref.offset, ref.offset+ref.sizeBytes
		if n := len(spans); n > 0 {
			if last := &spans[n-1]; last.pack == ref.pack && start-last.end <= maxGapBytes && end-last.start <= maxSpanBytes {
				last.end, last.filters = max(last.end, end), last.filters[:len(last.filters)+1]
				continue
			}
		}
		if start == packHeaderBytes {
			start = 0 // the header comes for nothing
		}
		spans = append(spans, span{ref.pack, start, end, filters[i : i+1]})
	}
	return spans
}

func (s span) read(ctx context.Context, storage Storage, packs []packEntry, room []byte) {
	name := s.pack.packName()
	data, err := readRange(ctx, transientFile{storage, name}, s.start, s.end-s.start, room)
	if err == nil && s.start == 0 {
		err = checkPackHeader(name, data)
	}
	if errors.Is(err, ErrNewerVersion) {
		// Only a pack's checksum tells a newer version from a flipped bit in its header.
		at := slices.IndexFunc(packs, func(p packEntry) bool { return p.file == s.pack })
		err = cmp.Or(checkPack(ctx, storage, packs[at]), err)
	}
	for i := range s.filters {
		f := &s.filters[i]
		if f.err = err; err != nil {
			continue
		}
		ref := f.entry.filter
		envelope := data[ref.offset-s.start:][:ref.sizeBytes:ref.sizeBytes]
		if digest(envelope) == ref.digest {
			f.envelope = envelope
		} else {
			f.err = fault.Damaged(name, ref.offset, "checksum mismatch in the filter of %s", f.entry.name)
		}
	}
}

// readRange reads into room, or allocates if that is nil.
func readRange(ctx context.Context, f transientFile, offset, sizeBytes int64, room []byte) (_ []byte, err error) {
	if room == nil {
		room, err = wire.ReadRange(ctx, f, f.name, offset, sizeBytes)
	} else {
		err = f.ReadAt(ctx, room, offset)
	}
	return room, liveFileError(f.name, offset, err)
}

// readOwnFilter reads and checks the envelope inside a segment.
func readOwnFilter(ctx context.Context, storage Storage, e *segmentEntry) ([]byte, error) {
	offset := e.summary.DataBytes + e.summary.IndexBytes
	envelope, err := readRange(ctx, transientFile{storage, e.name}, offset, e.summary.FilterBytes, nil)
	if err != nil {
		return nil, err
	}
	if _, err := table.OpenFilter(envelope, e.summary.ID); err != nil {
		return nil, fault.At(e.name, offset, err)
	}
	return envelope, nil
}

// fallBack replaces each filter that its pack failed to give, for a reason
// that eligible accepts, with the segment's own. It warns once for each pack.
func (s *Store) fallBack(ctx context.Context, wave []packedFilter, eligible func(error) bool) {
	warned := map[fileID]bool{}
	var group errgroup.Group
	group.SetLimit(parallelIO)
	for i := range wave {
		f := &wave[i]
		if f.err == nil || ctx.Err() != nil {
			continue
		}
		if pack := f.entry.filter.pack; !warned[pack] {
			warned[pack] = true
			s.logger.WarnContext(ctx, "cannot use a filter pack", "file", pack.packName(), "error", f.err)
		}
		if !eligible(f.err) {
			continue
		}
		group.Go(func() error {
			if f.envelope, f.err = readOwnFilter(ctx, s.storage, f.entry); f.err != nil && ctx.Err() == nil {
				s.logger.WarnContext(ctx, "cannot use a segment's own filter", "file", f.entry.name, "error", f.err)
			}
			return nil
		})
	}
	_ = group.Wait()
}
