package lookup

import (
	"context"
	"errors"
	"iter"

	"github.com/skipstone/skipstone/lookup/internal/live"
)

// Snapshot is a set of segments that never changes. It is safe for concurrent
// use and needs no closing. It pins no file, so it can count on reading a
// segment only for as long as the host keeps that segment's file.
type Snapshot struct {
	segments *live.Snapshot
	slicer   *slicer
}

// Get returns the newest value of key, which the caller owns. A key that is
// absent or deleted is no error. A lookup that the filters rule out takes no
// lock and allocates nothing.
func (s *Snapshot) Get(ctx context.Context, key []byte) (value []byte, found bool, err error) {
	return s.AppendGet(ctx, nil, key)
}

// AppendGet appends the newest value of key to dst. It returns dst unchanged
// unless the key is found.
func (s *Snapshot) AppendGet(ctx context.Context, dst, key []byte) (value []byte, found bool, err error) {
	s.slicer.noteLookups(1)
	return s.segments.AppendGet(ctx, dst, key)
}

// MultiGet returns the newest value of each key, in order. It overlaps the
// keys' filter probes, on several cores if they are many, reads a block once
// for all the keys that need it, and has up to [Options.Concurrency] reads
// under way. If any key's answer needs a read that fails, the whole call fails.
func (s *Snapshot) MultiGet(ctx context.Context, keys [][]byte) ([]Result, error) {
	s.slicer.noteLookups(len(keys))
	return s.segments.MultiGet(ctx, keys)
}

// Explain looks a key up, and says what happened at each segment.
func (s *Snapshot) Explain(ctx context.Context, key []byte) (Explanation, error) {
	s.slicer.noteLookups(1)
	return s.segments.Explain(ctx, key)
}

// Scan returns a cursor that stands before the first chosen key. It opens a
// segment when it gets to that segment's keys, under ctx.
func (s *Snapshot) Scan(ctx context.Context, opts ScanOptions) *Cursor {
	s.slicer.noteLookups(1)
	return s.segments.Scan(ctx, opts)
}

// MayContain reports whether any segment may hold a value or a tombstone for
// key, by key ranges and filters alone. It does no I/O and counts nothing.
func (s *Snapshot) MayContain(key []byte) bool {
	s.slicer.noteLookups(1)
	return s.segments.MayContain(key)
}

// Candidates yields the segments that may hold a value or a tombstone for key,
// newest first, each by its position in the list given to Update and its name.
// It is for a host that reads them itself, and may stop at any point. It does no
// I/O and counts nothing.
func (s *Snapshot) Candidates(key []byte) iter.Seq2[int, string] {
	s.slicer.noteLookups(1)
	return s.segments.Candidates(key)
}

// ScanCandidates yields the segments that may hold a key of a scan, such as those
// of a prefix, in the manner of [Snapshot.Candidates].
func (s *Snapshot) ScanCandidates(opts ScanOptions) iter.Seq2[int, string] {
	s.slicer.noteLookups(1)
	return s.segments.ScanCandidates(opts)
}

// shouldRetry reports whether a failure may be due to a segment that has since
// left the set, so that a newer snapshot is worth a try.
func (s *Snapshot) shouldRetry(err error) bool {
	if err == nil {
		return false
	}
	unreadable := errors.Is(err, ErrIO) || errors.Is(err, ErrDamaged)
	return unreadable && s.segments.Outdated()
}
