package store

import (
	"context"
	"time"

	"github.com/skipstone/skipstone/lookup/internal/cleanup"
)

// CleanOptions configure [Store.Clean].
type CleanOptions struct {
	// Grace is how long a file stays after it has left the store, and how long
	// a writer may go without writing before it is taken for dead. It should
	// exceed the life of any snapshot and the skew between writers' clocks.
	// The default is an hour; a negative value means no wait.
	//
	// A finished segment that the manifest has never heard of may be a dead
	// writer's, or the only copy of a commit that a restore undid. It is removed
	// only if Grace is set. Otherwise each Clean warns of it.
	Grace time.Duration
}

// CleanInfo describes what [Store.Clean] did: the Files that it removed and their
// SizeBytes, how many are Waiting for a later one, and which of those are Unlisted segments.
type CleanInfo = cleanup.Info

// Clean removes the files that have left the store, and those that dead
// writers never committed. It leaves alone files that a store would not name.
//
// If a live segment or checkpoint is absent or cut short, or a file shows that the manifest
// has gone back in time, Clean removes nothing and fails with ErrDamaged. The files that
// such a manifest does not list are then kept for good.
//
// No grace is too short for safety. A snapshot that loses a file fails with
// ErrSnapshotExpired. Before removing uncommitted files, Clean makes every
// commit that is under way fail with ErrConflict; it puts that off while it
// sees a writer at work.
func (s *Store) Clean(ctx context.Context, opts CleanOptions) (CleanInfo, error) {
	return s.clean(ctx, cleanup.PolicyFor(opts.Grace))
}

func (s *Store) clean(ctx context.Context, policy cleanup.Policy) (CleanInfo, error) {
	shown := s.view.Load()
	info, committed, err := s.cleaner.Clean(ctx, policy)
	if committed != nil {
		s.publishCommit(ctx, shown, committed)
	}
	return info, err
}
