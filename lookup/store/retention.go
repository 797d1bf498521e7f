package store

import (
	"context"
	"time"

	"github.com/skipstone/skipstone/internal/fault"
	"github.com/skipstone/skipstone/lookup/internal/manifest"
	"github.com/skipstone/skipstone/segment"
)

// DropOldest takes the n oldest segments out of the store, or all of them if
// there are fewer. Their files stay until [Store.Clean] removes them.
//
// It counts in the generation that [Store.Segments] shows, so that a caller can
// choose n from that list. If any of those segments has been dropped or merged
// since, it fails with ErrConflict: Refresh, and choose again.
func (s *Store) DropOldest(ctx context.Context, n int) (CommitInfo, error) {
	if n < 0 {
		return CommitInfo{}, fault.Invalid("cannot drop %d segments", n)
	}
	seen := s.view.Load().manifest.Segments()
	oldest := seen[:min(n, len(seen))]
	p, err := s.beginDrop(ctx)
	if err != nil {
		return CommitInfo{}, err
	}
	defer func() { _ = p.discard(ctx) }()
	if len(oldest) == 0 {
		return CommitInfo{Generation: p.Base.Generation}, nil
	}
	return p.commit(ctx, func(base *manifest.Manifest, e *manifest.Edit) error {
		splice, err := base.Replace(oldest, 0, nil)
		e.Splices = []manifest.Splice{splice}
		return err
	})
}

func (s *Store) beginDrop(ctx context.Context) (*pendingCommit, error) {
	p, err := s.begin(ctx)
	if err == nil {
		p.freesSpace = true
	}
	return p, err
}

// DropOlderThan takes out of the store the oldest segments, up to the first that
// has a record committed within age. So it never drops a younger record, and
// keeps older ones that a merge has put with younger. The files stay until
// [Store.Clean] removes them. Format 1 has no times, and is an ErrInvalid.
//
// Ages are by the storage's clock, so a wrong one in a writer or in this process drops
// nothing early. Copying a store without its files' times can only make records stay longer.
func (s *Store) DropOlderThan(ctx context.Context, age time.Duration) (CommitInfo, error) {
	if age <= 0 {
		return CommitInfo{}, fault.Invalid("the age to drop at must be positive, not %v", age)
	}
	info, _, err := s.dropOlderThan(ctx, age)
	return info, err
}

// dropOlderThan also returns for how long there will be nothing more to drop.
func (s *Store) dropOlderThan(ctx context.Context, age time.Duration) (CommitInfo, time.Duration, error) {
	p, err := s.beginDrop(ctx)
	if err != nil {
		return CommitInfo{}, 0, err
	}
	defer func() { _ = p.discard(ctx) }()
	expired, nextDue, err := s.findExpired(ctx, p.Base, age)
	if err != nil {
		return CommitInfo{}, 0, err
	}
	if len(expired) == 0 {
		return CommitInfo{Generation: p.Base.Generation}, nextDue, nil
	}
	info, err := p.commit(ctx, func(base *manifest.Manifest, e *manifest.Edit) error {
		end := 0
		for end < base.Entries.Len() && expired[base.Entries.At(end).ID()] {
			end++
		}
		e.Splices = []manifest.Splice{{End: end}}
		return nil
	})
	return info, 0, err
}

// findExpired returns m's oldest segments as far as they are older than age, and how
// long it is until the next one is.
func (s *Store) findExpired(ctx context.Context, m *manifest.Manifest, age time.Duration) (map[segment.ID]bool, time.Duration, error) {
	if m.Format == 1 {
		return nil, 0, fault.Invalid("%s is in format 1, which does not record when segments were committed: "+
			"upgrade it to drop them by age", s.log.Files.Name)
	}
	if m.Entries.Len() == 0 {
		return nil, age, nil
	}
	times, err := s.log.FileTimes(ctx)
	if err != nil {
		return nil, 0, err
	}
	now, err := s.log.StorageTime(ctx)
	if err != nil {
		return nil, 0, err
	}

	segments := m.Segments()
	end, nextDue := 0, age
	for at, seg := range segments {
		elapsed := now.Sub(times.CommittedAt(seg, now))
		if elapsed < -maxClockSkew {
			continue // its age is unknown, but it is older than those that follow
		}
		if elapsed <= age {
			nextDue = age - max(elapsed, 0)
			break
		}
		end = at + 1
	}
	if end < len(segments) {
		s.warnIfFromTheFuture(ctx, segments[end], times.CommittedAt(segments[end], now), now)
	}

	expired := make(map[segment.ID]bool, end)
	for _, seg := range segments[:end] {
		expired[seg.ID()] = true
	}
	return expired, nextDue, nil
}

// maxClockSkew is how far the clocks of a storage's servers may be apart.
const maxClockSkew = time.Hour

func (s *Store) warnIfFromTheFuture(ctx context.Context, seg *manifest.Segment, committed, now time.Time) {
	if committed.Sub(now) > maxClockSkew {
		s.log.Logger.WarnContext(ctx, "the oldest segment is dated in the future, so it stays until a later commit is old enough to drop",
			"segment", seg.Name, "dated", committed.UTC(), "now", now.UTC())
	}
}
