package store

import (
	"time"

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

// ShiftClock moves the clock that dates retired files.
func (s *Store) ShiftClock(by time.Duration) {
	s.now = func() time.Time { return time.Now().Add(by) }
}
