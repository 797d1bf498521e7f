package manifest

import (
	"context"
	"errors"
	"io/fs"
	"slices"
	"time"

	"github.com/skipstone/skipstone/internal/fault"
	"github.com/skipstone/skipstone/internal/vfs"
)

// Retention deletes records, so no one machine's clock decides their age. The present
// is read from the storage. A segment has two times: the one that its writer recorded,
// and the one that the storage gave its file. The later counts. A merged segment's file
// is younger than its records, so a merge records the times of both kinds for it.

// FileTimes has, for each commit's ID, when the storage saw its last segment written.
type FileTimes map[uint64]int64

// NewFileTimes returns the times of the segments in a listing.
func NewFileTimes(files []StoredFile) FileTimes {
	times := FileTimes{}
	for _, f := range files {
		if f.Finished && f.File.Kind == SegmentFile {
			times[f.File.Writer] = max(times[f.File.Writer], f.ModTime.UnixMilli())
		}
	}
	return times
}

// FileTimes lists the segments for their times.
func (l *Log) FileTimes(ctx context.Context) (FileTimes, error) {
	files, err := l.listDirs(ctx, SegmentDir)
	return NewFileTimes(files), err
}

// latest returns the later of a segment's two times, and whether both are known.
func (t FileTimes) latest(s *Segment) (unixMilli int64, confirmed bool) {
	if s.confirmed {
		return s.UnixMilli, true
	}
	written, listed := t[s.File.Writer]
	return max(s.UnixMilli, written), listed
}

// CommittedAt returns when a segment's newest record was committed. A recorded time
// that is still to come is wrong, and gives way to the file's. The result is after
// now only if that is too.
func (t FileTimes) CommittedAt(s *Segment, now time.Time) time.Time {
	unixMilli, _ := t.latest(s)
	if written := t[s.File.Writer]; unixMilli > now.UnixMilli() && written > 0 {
		unixMilli = written
	}
	return time.UnixMilli(unixMilli)
}

// dateSegments gives new segments the time of the commit, and those that take the
// place of others the time of the newest of them.
func (e *Edit) dateSegments(base *Manifest) {
	if base.Role != StoreRole {
		return
	}
	for _, splice := range e.Splices {
		unixMilli, confirmed := e.unixMilli, false
		if splice.Start < splice.End && len(splice.Insert) > 0 && base.Format > 1 {
			unixMilli, confirmed = e.FileTimes.newest(base.Entries.Slice(splice.Start, splice.End))
		}
		for _, entry := range splice.Insert {
			s := entry.(*Segment)
			s.UnixMilli, s.confirmed = unixMilli, confirmed
		}
	}
}

// newest returns the latest time of some segments, and whether all their times are known.
func (t FileTimes) newest(segments []Entry) (unixMilli int64, confirmed bool) {
	confirmed = true
	for _, entry := range segments {
		latest, known := t.latest(entry.(*Segment))
		unixMilli = max(unixMilli, latest)
		confirmed = confirmed && known
	}
	return unixMilli, confirmed
}

// StorageTime returns the present by the storage's clock, which it reads off an empty
// file that it writes and removes. For a storage without times it is this machine's.
func (l *Log) StorageTime(ctx context.Context) (time.Time, error) {
	began := time.Now()
	written, err := l.touch(ctx)
	if vfs.IsFull(err) {
		l.makeRoom(ctx, true)
	}
	if vfs.IsFull(err) || errors.Is(err, fs.ErrNotExist) { // a clean-up with no grace can take the file
		written, err = l.touch(ctx)
	}
	own := l.Now()
	if err != nil || written.IsZero() {
		return own, err
	}
	// A file's time may be cut to a whole second, so where our clock agrees it is the finer.
	if ahead := own.Sub(written); ahead >= 0 && ahead <= time.Second+time.Since(began) {
		return own, nil
	}
	return written, nil
}

// touch returns the time that the storage gives a new file.
func (l *Log) touch(ctx context.Context) (time.Time, error) {
	p := l.BeginFrom(l.Head())
	defer func() { _ = p.Discard(ctx) }()
	file, upload, err := p.Create(ctx, clockFile)
	if err != nil {
		return time.Time{}, err
	}
	if err := upload.Finish(ctx, nil); err != nil {
		return time.Time{}, err
	}
	listed, err := l.listDirs(ctx, FilterDir)
	if err != nil {
		return time.Time{}, err
	}
	at := slices.IndexFunc(listed, func(f StoredFile) bool { return f.File == file })
	if at < 0 {
		return time.Time{}, fault.IO(file.Name(), fault.NoOffset, fs.ErrNotExist)
	}
	return listed[at].ModTime, nil
}
