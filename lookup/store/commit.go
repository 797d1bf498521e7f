package store

import (
	"context"
	"errors"
	"math/rand/v2"
	"time"
)

// CommitInfo describes a commit that took effect.
type CommitInfo struct {
	_          [0]func()
	Generation uint64 // that the commit made
	Segments   int    // that it added
	Keys       uint64 // in those segments, tombstones included
	SizeBytes  int64  // of those segments
}

// maxBaseAge is how long ago a manifest may have been read for a swap to build
// on it. The conflict of a swap that is more than recentCommits behind cannot
// be told from a lost reply.
const maxBaseAge = 250 * time.Millisecond

// errLostRace means that another writer made the generation that a swap meant
// to make, so the swap can never take effect.
var errLostRace = errors.New("another commit came first")

// commit applies edit to the newest manifest and makes the result durable. It
// runs edit again, on a fresh copy, each time another writer comes first.
//
// An edit changes segments, settings and epoch as it likes. The commit puts
// the filters that it brings in a pack, merges packs, retires the files that
// are no longer needed and shows the result to lookups. It ends the draft.
func (s *Store) commit(ctx context.Context, d *draft, edit func(next *manifest) error) (CommitInfo, error) {
	info, expired, err := s.commitInTurn(ctx, d, edit)
	if errors.Is(err, ErrCommitUnknown) {
		clear(d.files)
	}
	_ = d.discard(ctx)
	_ = s.removeQuietly(ctx, expired)
	return info, err
}

func (s *Store) commitInTurn(ctx context.Context, d *draft, edit func(*manifest) error) (CommitInfo, []string, error) {
	if err := s.committing.Acquire(ctx, 1); err != nil {
		return CommitInfo{}, nil, err
	}
	defer s.committing.Release(1)

	for attempt := 0; ; attempt++ {
		shown := s.view.Load()
		base, err := s.latest(ctx)
		if err != nil {
			return CommitInfo{}, nil, err
		}
		next, err := s.prepare(d, base, edit)
		if err != nil {
			return CommitInfo{}, nil, err
		}
		start, earlier := time.Now(), d.written
		fresh, err := d.pack(ctx, next)
		if err != nil {
			return CommitInfo{}, nil, err
		}
		if d.written != earlier && time.Since(start) > maxBaseAge {
			continue // the next attempt has the pack already
		}
		expired := next.expirePacks(s.now().Add(-defaultGrace))
		next.retire(base, d.last.writer, s.now().UnixMilli())

		start = time.Now()
		switch err = s.swap(ctx, base, next); {
		case err == nil:
			s.optionsPersisted.Store(true)
			s.head.Store(next)
			s.publishCommit(ctx, shown, next, fresh)
			return d.handOver(next), expired, nil
		case !errors.Is(err, errLostRace):
			return CommitInfo{}, nil, err
		}
		if err := backOff(ctx, attempt, time.Since(start)); err != nil {
			return CommitInfo{}, nil, err
		}
	}
}

func (s *Store) prepare(d *draft, base *manifest, edit func(*manifest) error) (next *manifest, err error) {
	if err := d.rebase(base); err != nil {
		return nil, err
	}
	next = base.successor(d.last.writer)
	if next.settings, err = s.settingsFor(base); err != nil {
		return nil, err
	}
	if err := edit(next); err != nil {
		return nil, err
	}
	if !next.settings.equal(base.settings) {
		// Options that suited the settings found at Open may not suit these.
		err = next.settings.optionsFor(1).Validate()
	}
	return next, err
}

// handOver gives up the files that the committed manifest lists.
func (d *draft) handOver(m *manifest) CommitInfo {
	info := CommitInfo{Generation: m.generation}
	for i := range m.segments {
		if e := &m.segments[i]; e.file.writer == d.last.writer {
			info.Segments++
			info.Keys += e.summary.Keys
			info.SizeBytes += e.summary.SizeBytes
			delete(d.files, e.file)
		}
	}
	for _, p := range m.packs {
		delete(d.files, p.file)
	}
	return info
}

// backOff sleeps for a random time that grows with the attempts, in units of
// what one attempt took, which suits a disk and a distant bucket alike.
func backOff(ctx context.Context, attempt int, took time.Duration) error {
	limit := min(max(took, time.Millisecond)<<min(attempt, 3), 2*time.Second)
	timer := time.NewTimer(rand.N(limit))
	defer timer.Stop()
	select {
	case <-timer.C:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
