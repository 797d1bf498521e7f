package store

import (
	"context"
	"testing"
	"time"

	"github.com/skipstone/skipstone/internal/filter"
	"github.com/skipstone/skipstone/lookup/internal/manifest"
)

// Under a random salt, a test that expects no false positive would fail now and then.
func init() { newSalt = func() uint64 { return 0x5a17 } }

// DrawSalts gives new stores random salts, as outside tests. It is for a test that runs alone.
func DrawSalts(t *testing.T) {
	fixed := newSalt
	newSalt = manifest.RandomID
	t.Cleanup(func() { newSalt = fixed })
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

// ShiftClock moves the clock that dates segments and retired files.
func (s *Store) ShiftClock(by time.Duration) {
	s.log.Now = func() time.Time { return time.Now().Add(by) }
}

// Unroute commits a generation in which no segment has a route.
func (s *Store) Unroute(ctx context.Context) error {
	shown := s.view.Load()
	unrouteAll := func(base *manifest.Manifest) (manifest.Edit, error) {
		var e manifest.Edit
		for at := range base.Entries.Len() {
			e.Reroutes = append(e.Reroutes, manifest.Reroute{Position: at})
		}
		return e, nil
	}
	committed, err := s.log.BeginFrom(s.log.Head()).Commit(ctx, manifest.Change{Edit: unrouteAll})
	if err == nil {
		s.publishCommit(ctx, shown, committed)
	}
	return err
}

// RouteWithout commits an intact routing filter that lacks one key of a segment.
func (s *Store) RouteWithout(ctx context.Context, name, skipped string) error {
	p, err := s.begin(ctx)
	if err != nil {
		return err
	}
	for _, seg := range p.Base.Segments() {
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
		keys.Finish(seg.ID())
	}
	_, err = p.commit(ctx, changeNothing)
	return err
}
