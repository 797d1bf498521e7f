package store

import (
	"context"
	"time"

	"github.com/skipstone/skipstone/internal/filter"
	"github.com/skipstone/skipstone/internal/table"
	"github.com/skipstone/skipstone/internal/vfs"
)

// DirOn is Dir on another file system.
func DirOn(fsys vfs.FS, path string) Storage { return dirOn(fsys, path) }

// RecentCommits is how many commit IDs a manifest remembers.
const RecentCommits = recentCommits

// LimitMerges shrinks a merge's memory and the segments that it writes.
func (s *Store) LimitMerges(memoryBytes int64, segmentKeys uint64) {
	s.limits.memoryBytes, s.limits.segmentKeys = memoryBytes, segmentKeys
}

// SetFilters commits one filter block as every segment's filter.
func (s *Store) SetFilters(ctx context.Context, block []byte) error {
	return s.commitEdit(ctx, func(next *manifest) {
		for i, e := range next.segments {
			next.segments[i].summary.Filter = table.SealFilter(nil, e.summary.ID, filter.PrefixRule{}, block)
		}
	})
}

// SetRatePerKey commits a budget for new segments.
func (s *Store) SetRatePerKey(ctx context.Context, rate float64) error {
	return s.commitEdit(ctx, func(next *manifest) { next.settings.ratePerKey = rate })
}

func (s *Store) commitEdit(ctx context.Context, edit func(*manifest)) error {
	d, err := s.newDraft(ctx)
	if err == nil {
		_, err = s.commit(ctx, d, func(next *manifest) error { edit(next); return nil })
	}
	return err
}

// ShiftClock moves the clock that dates retired files.
func (s *Store) ShiftClock(by time.Duration) {
	s.now = func() time.Time { return time.Now().Add(by) }
}

// KeptSegments counts the segment files from before the store was created.
func (s *Store) KeptSegments() (n int) {
	for _, r := range s.view.Load().manifest.retired {
		if r.kept() && !r.isPack {
			n++
		}
	}
	return n
}
