package store

import (
	"cmp"
	"context"
	"errors"
	"math/rand/v2"
	"time"

	"github.com/skipstone/skipstone/internal/fault"
	"github.com/skipstone/skipstone/lookup/internal/cleanup"
	"github.com/skipstone/skipstone/lookup/internal/manifest"
)

const (
	localInterval, remoteInterval = time.Second, 10 * time.Second
	// agePeriods is how many periods MaxAge is cut into. No merge spans two.
	agePeriods = 8
	// cleansPerGrace spaces out clean-ups, each of which lists every file.
	cleansPerGrace = 4
	// maxRetentionPause is the longest that it goes without reading the storage's clock.
	maxRetentionPause = 10 * time.Minute
	// maxBackOff is the most intervals that failures put between two rounds.
	maxBackOff = 32
)

// MaintainOptions configure [Store.Maintain]. The zero value compacts in tiers,
// cleans up after the default grace, and drops no record.
type MaintainOptions struct {
	// Interval is about how often Maintain looks for work. The default is a
	// second, and ten on a remote Storage.
	Interval time.Duration

	// MaxAge, if set, is as for [Store.DropOlderThan]. Merges then keep to an
	// eighth of it, so a record outlives MaxAge by at most that and an Interval.
	MaxAge time.Duration

	// Grace is as in [CleanOptions], except that a writer always has the default
	// before it is taken for dead. So a short one frees space and fails no commit.
	Grace time.Duration

	DisableCompaction, DisableClean bool
}

// Maintain does a store's upkeep, beside any readers, writers and other maintainers.
// It runs until ctx ends or the Store is closed, and returns ctx's error or ErrClosed.
//
// It tries again after a conflict, and after a failure of the storage, which it
// logs. It stops early only for what needs an operator: ErrInvalid, ErrDamaged or
// ErrNewerVersion. Its commits move the Store's generation, as any of its own do.
func (s *Store) Maintain(ctx context.Context, opts MaintainOptions) error {
	if opts.Interval < 0 || opts.MaxAge < 0 {
		return fault.Invalid("Interval and MaxAge must not be negative: %v and %v", opts.Interval, opts.MaxAge)
	}
	if s.log.Files.Remote {
		opts.Interval = cmp.Or(opts.Interval, remoteInterval)
	}
	opts.Interval = cmp.Or(opts.Interval, localInterval)
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(s.life, cancel)()

	m := maintainer{store: s, opts: opts}
	intervals := 1
	for {
		err := m.round(ctx)
		switch {
		case s.log.Closed():
			return manifest.ErrClosed
		case ctx.Err() != nil:
			return ctx.Err()
		case errors.Is(err, ErrInvalid), errors.Is(err, ErrDamaged), errors.Is(err, ErrNewerVersion):
			return err
		case err == nil, errors.Is(err, ErrConflict):
			intervals = 1
		default:
			s.log.Logger.WarnContext(ctx, "upkeep failed, and will be tried again", "error", err)
			intervals = min(2*intervals, maxBackOff)
		}
		// The jitter keeps maintainers that began together from always colliding.
		wait := time.Duration(intervals) * min(opts.Interval, 24*time.Hour)
		select {
		case <-time.After(wait - rand.N(wait/4+1)):
		case <-ctx.Done():
		}
	}
}

type maintainer struct {
	store     *Store
	opts      MaintainOptions
	compacted uint64 // the generation that was last found to need no merge
	cleaned   time.Time
	dropDue   time.Time // before which no segment is old enough to drop
}

// round goes on past a step that fails: a disk that is too full to merge needs the clean-up most.
func (m *maintainer) round(ctx context.Context) error {
	s := m.store
	newest, err := s.log.Latest(ctx)
	if err != nil {
		return err
	}
	var dropErr, mergeErr, cleanErr error
	if m.opts.MaxAge > 0 {
		dropErr = m.dropIfDue(ctx)
		if errors.Is(dropErr, ErrInvalid) {
			return dropErr
		}
	}
	if !m.opts.DisableCompaction && newest.Generation != m.compacted {
		_, mergeErr = s.compact(ctx, CompactOptions{Tiered: true}, m.opts.MaxAge/agePeriods)
		if mergeErr == nil {
			m.compacted = newest.Generation
		}
	}
	if !m.opts.DisableClean {
		cleanErr = m.cleanIfDue(ctx)
	}
	return errors.Join(dropErr, mergeErr, cleanErr)
}

func (m *maintainer) dropIfDue(ctx context.Context) error {
	now := time.Now()
	if now.Before(m.dropDue) {
		return nil
	}
	_, nextDue, err := m.store.dropOlderThan(ctx, m.opts.MaxAge)
	m.dropDue = now.Add(min(nextDue, maxRetentionPause))
	return err
}

func (m *maintainer) cleanIfDue(ctx context.Context) error {
	policy := cleanup.PolicyFor(m.opts.Grace)
	policy.IdleFor = max(policy.IdleFor, manifest.DefaultGrace)
	now := m.store.log.Now()
	if now.Sub(m.cleaned) < policy.RetiredFor/cleansPerGrace {
		return nil
	}
	if _, err := m.store.clean(ctx, policy); err != nil {
		return err
	}
	m.cleaned = now
	return nil
}
