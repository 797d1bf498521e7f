package store

import (
	"context"
	"time"

	"github.com/skipstone/skipstone/lookup/internal/manifest"
	"github.com/skipstone/skipstone/lookup/storage"
)

// CleanOptions configure [Store.Clean].
type CleanOptions struct {
	_ [0]func()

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

// CleanInfo describes what [Store.Clean] did.
type CleanInfo struct {
	_         [0]func()
	Files     int   // removed
	SizeBytes int64 // of those files
	Waiting   int   // files that the store does not need, left for a later Clean

	// Unlisted are those of the Waiting files that only a Clean with a Grace would
	// remove. A recent one may be that of a writer at work.
	Unlisted []FileInfo
}

// Clean removes the files that have left the store, and those that dead
// writers never committed. It leaves alone files that a store would not name.
// It also keeps, with a warning, those that were there when the store was
// created and look like an earlier store that lost its manifest.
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
	return s.clean(ctx, manifest.Grace{Retired: opts.Grace, Abandoned: opts.Grace})
}

func (s *Store) clean(ctx context.Context, grace manifest.Grace) (CleanInfo, error) {
	shown := s.view.Load()
	done, err := s.log.Clean(ctx, grace)
	if done.Committed != nil {
		s.publishCommit(ctx, shown, done.Committed, nil)
	}
	if err != nil {
		return CleanInfo{}, err
	}
	return CleanInfo{Files: done.Files, SizeBytes: done.SizeBytes, Waiting: done.Waiting, Unlisted: describeFiles(done.Unlisted)}, nil
}

func describeFiles(stored []storage.FileInfo) (files []FileInfo) {
	for _, f := range stored {
		files = append(files, FileInfo{Name: f.Name, SizeBytes: f.SizeBytes, ModTime: f.ModTime})
	}
	return files
}
