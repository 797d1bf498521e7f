package store

import (
	"context"
	"slices"
	"testing"
	"time"

	"github.com/skipstone/skipstone/internal/filter"
	"github.com/skipstone/skipstone/internal/table"
	"github.com/skipstone/skipstone/lookup/internal/manifest"
)

// Most tests of a lost manifest have no rival to wait for.
func init() { rivalWait = 0 }

// SetRivalWait is for a test that runs alone.
func SetRivalWait(t *testing.T, wait time.Duration) {
	rivalWait = wait
	t.Cleanup(func() { rivalWait = 0 })
}

// SetMinHashBytes is for a test that runs alone.
func SetMinHashBytes(t *testing.T, sizeBytes int64) {
	was := minHashBytes
	minHashBytes = sizeBytes
	t.Cleanup(func() { minHashBytes = was })
}

// RecentCommits is how many commit IDs a manifest remembers.
const RecentCommits = manifest.RecentCommits

// LimitMerges shrinks a merge's memory and the segments that it writes.
func (s *Store) LimitMerges(memoryBytes int64, segmentKeys uint64) {
	s.limits.MemoryBytes, s.limits.SegmentKeys = memoryBytes, segmentKeys
}

// SetFilters commits one filter block as every segment's filter.
func (s *Store) SetFilters(ctx context.Context, block []byte) error {
	p, err := s.begin(ctx)
	if err != nil {
		return err
	}
	p.packOnly = true
	for _, seg := range p.Base.Segments.All() {
		p.packs.Fresh[seg.Summary.ID] = table.SealFilter(nil, seg.Summary.ID, filter.PrefixRule{}, block)
	}
	_, err = s.commit(ctx, p, func(*manifest.Manifest, *manifest.Edit) error { return nil })
	return err
}

// SetRatePerKey commits a budget for new segments.
func (s *Store) SetRatePerKey(ctx context.Context, rate float64) error {
	p, err := s.begin(ctx)
	if err == nil {
		_, err = s.commit(ctx, p, func(_ *manifest.Manifest, e *manifest.Edit) error { e.Settings.RatePerKey = rate; return nil })
	}
	return err
}

// ShiftClock moves the clock that dates retired files.
func (s *Store) ShiftClock(by time.Duration) {
	s.log.Now = func() time.Time { return time.Now().Add(by) }
}

// KeptSegments counts the segment files from before the store was created.
func (s *Store) KeptSegments() int {
	return len(slices.DeleteFunc(slices.Clone(s.view.Load().manifest.Kept), func(f manifest.File) bool { return f.Kind != manifest.SegmentFile }))
}

// RouteWithout commits an intact routing filter that lacks one key of a segment.
func (s *Store) RouteWithout(ctx context.Context, name, skipped string) error {
	p, err := s.begin(ctx)
	if err != nil {
		return err
	}
	for _, seg := range p.Base.Segments.All() {
		keys := p.routes.NewSource(filter.PrefixRule{})
		err := eachRecord(ctx, s.log, seg, func(key, _ []byte, _ bool) error {
			if seg.Name != name || string(key) != skipped {
				keys.Add(key)
			}
			return nil
		})
		if err != nil {
			return err
		}
		keys.Finish(seg.Summary.ID)
	}
	_, err = s.commit(ctx, p, func(*manifest.Manifest, *manifest.Edit) error { return nil })
	return err
}
