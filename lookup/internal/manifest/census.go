package manifest

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/skipstone/skipstone/internal/fault"
	"github.com/skipstone/skipstone/internal/wire"
	"github.com/skipstone/skipstone/lookup/storage"
)

// storedFile is a file that is named as ours are.
type storedFile struct {
	storage.FileInfo
	file     File
	finished bool
}

func (l *Log) list(ctx context.Context) ([]storedFile, error) {
	listed, err := l.Storage.List(ctx, SegmentDir, FilterDir, CheckpointDir)
	files := make([]storedFile, 0, len(listed))
	for _, f := range listed {
		if file, ours := ParseName(f.Name); ours {
			files = append(files, storedFile{f, file, !strings.HasSuffix(f.Name, TempSuffix)})
		}
	}
	slices.SortFunc(files, func(a, b storedFile) int { return strings.Compare(a.Name, b.Name) })
	return files, err
}

// Census is the stored files, by what a manifest knows of them.
type Census struct {
	Manifest *Manifest
	files    []storedFile

	retired, kept, unknown []storedFile
	absent                 []storage.FileInfo // live segments and checkpoints that were not listed at this, their full size
}

// TakeCensus lists the files, and then reads the manifest. So a listed file that
// the manifest lacks is not committed, and one whose epoch has passed never will be.
func (l *Log) TakeCensus(ctx context.Context) (*Census, error) {
	files, err := l.list(ctx)
	if err != nil {
		return nil, err
	}
	m, err := l.Latest(ctx)
	if err != nil {
		return nil, err
	}
	return newCensus(m, files), nil
}

func newCensus(m *Manifest, files []storedFile) *Census {
	c := &Census{Manifest: m, files: files}
	places := map[File]*[]storedFile{}
	for _, r := range m.retired() {
		places[r.file] = &c.retired
	}
	for _, f := range m.Kept { // the entry outlasts the file, which may be away for a restore
		places[f] = &c.kept
	}
	liveBytes := map[File]int64{}
	for f := range m.liveFiles() {
		liveBytes[f] = 0
	}
	for _, f := range files {
		if _, live := liveBytes[f.file]; !live {
			place := cmp.Or(places[f.file], &c.unknown)
			*place = append(*place, f)
		} else if f.finished {
			liveBytes[f.file] = f.SizeBytes
		}
	}
	for _, s := range m.Segments.All() {
		if s.Foreign == nil && liveBytes[s.File] < s.Summary.SizeBytes {
			c.absent = append(c.absent, storage.FileInfo{Name: s.Name, SizeBytes: s.Summary.SizeBytes})
		}
	}
	for _, checkpoint := range m.history.checkpoints {
		if liveBytes[checkpoint.file] < checkpoint.sizeBytes {
			c.absent = append(c.absent, storage.FileInfo{Name: checkpoint.file.Name(), SizeBytes: checkpoint.sizeBytes})
		}
	}
	return c
}

// RetiredBytes is the size of the files that have left the store and await Clean.
func (c *Census) RetiredBytes() (n int64) {
	for _, f := range c.retired {
		n += f.SizeBytes
	}
	return n
}

// Unlisted returns the finished segments that are not, and as far as the manifest
// knows never were, part of the store. One may be the only copy of a commit.
func (c *Census) Unlisted() []storage.FileInfo {
	return finishedSegments(slices.Concat(c.kept, c.unknown))
}

func finishedSegments(among []storedFile) (files []storage.FileInfo) {
	for _, f := range among {
		if f.finished && f.file.Kind == SegmentFile {
			files = append(files, f.FileInfo)
		}
	}
	return files
}

// Rollback returns an ErrDamaged if a file was written for a manifest that this
// one has not descended from.
func (c *Census) Rollback() error {
	m := c.Manifest
	i := slices.IndexFunc(c.unknown, func(f storedFile) bool {
		id, known := m.madeBy(f.file.Generation)
		return f.file.Epoch > m.epoch || f.file.Generation > m.Generation ||
			f.file.Generation > 0 && (m.Format == 1 || known && !f.file.beganFrom(id))
	})
	if i < 0 || m.Generation == 0 {
		return nil
	}
	later := "a later one"
	if f := c.unknown[i].file; m.Format == 1 && !f.fitsFormat1() {
		later += " in format 2, so clean-up stops until an upgrade"
	}
	return fault.Damaged(Name, fault.NoOffset, "it has gone back in time, as after a restore: %s was written for %s", c.unknown[i].Name, later)
}

// checkPresent returns the damage of the first live file that is really absent
// or cut short, and not just newer than the listing or retired since.
func (l *Log) checkPresent(ctx context.Context, c *Census) error {
	for _, f := range c.absent {
		err := wire.ReadAt(ctx, l.File(f.Name), f.Name, make([]byte, 1), f.SizeBytes-1)
		if err != nil && !errors.Is(err, fault.ErrExpired) {
			return err
		}
	}
	return nil
}

// intactFor is how long one census serves compactions, so that frequent ones do
// not each list every file.
const intactFor = time.Minute

type intactAt struct {
	manifest *Manifest
	time     time.Time
}

// CheckIntact fails with an ErrDamaged if a live segment or checkpoint is absent, or
// if the manifest has gone back in time. base is the newest that the caller has read.
func (l *Log) CheckIntact(ctx context.Context, base *Manifest) error {
	if last := l.intact.Load(); last != nil && time.Since(last.time) < intactFor && base.MayDescendFrom(last.manifest) {
		return nil
	}
	c, err := l.TakeCensus(ctx)
	if err != nil {
		return err
	}
	return l.checkIntact(ctx, c)
}

func (l *Log) checkIntact(ctx context.Context, c *Census) error {
	err, rollback := l.checkPresent(ctx, c), c.Rollback()
	// In format 1, an absent segment may be the only sign of a rollback.
	if rollback != nil || errors.Is(err, fault.ErrDamaged) && len(finishedSegments(c.unknown)) > 0 {
		l.keepUnknown(ctx, c)
	}
	if err = errors.Join(err, rollback); err != nil {
		l.intact.Store(nil)
		return err
	}
	l.intact.Store(&intactAt{c.Manifest, time.Now()})
	return nil
}

// keepUnknown lists as kept whatever the undone commits may have written, since
// the sign of a rollback fades as new commits follow. The new epoch stops a
// writer that is at work from committing a kept file.
func (l *Log) keepUnknown(ctx context.Context, c *Census) {
	unknown := func(c *Census) (files []File) {
		for _, f := range c.unknown {
			files = append(files, f.file)
		}
		return c.Manifest.keepable(slices.Compact(files))
	}
	if len(unknown(c)) == 0 {
		return
	}
	_, err := l.BeginFrom(c.Manifest).Commit(ctx, func(base *Manifest) (Edit, error) {
		return Edit{keep: unknown(newCensus(base, c.files)), advanceEpoch: true}, nil
	})
	if err != nil {
		l.Logger.WarnContext(ctx, "cannot record which files to keep for good", "error", err)
	}
}
