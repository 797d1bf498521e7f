package store

import (
	"context"
	"time"
)

// CleanOptions configure [Store.Clean].
type CleanOptions struct {
	_ [0]func()

	// Grace is how long a file stays after it has left the store, and how long
	// a writer may go without writing before it is taken for dead. It should
	// exceed the life of any snapshot and the skew between writers' clocks.
	// The default is an hour; a negative value means no wait.
	Grace time.Duration
}

// CleanInfo describes what [Store.Clean] did.
type CleanInfo struct {
	_         [0]func()
	Files     int   // removed
	SizeBytes int64 // of those files
	Waiting   int   // files that the store does not need, left for a later Clean
}

// Clean removes the files that have left the store, and those that dead
// writers never committed. It leaves alone files that a store would not name.
// It also keeps, with a warning, those that were there when the store was
// created and look like an earlier store that lost its manifest.
//
// No grace is too short for safety. A snapshot that loses a file fails with
// ErrSnapshotExpired. Before removing uncommitted files, Clean makes every
// commit that is under way fail with ErrConflict; it puts that off while it
// sees a writer at work.
func (s *Store) Clean(ctx context.Context, opts CleanOptions) (CleanInfo, error) {
	shown := s.view.Load()
	done, err := s.log.Clean(ctx, opts.Grace)
	if done.Committed != nil {
		s.publishCommit(ctx, shown, done.Committed, nil)
	}
	if err != nil {
		return CleanInfo{}, err
	}
	return CleanInfo{Files: done.Files, SizeBytes: done.SizeBytes, Waiting: done.Waiting}, nil
}
