package cleanup

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/skipstone/skipstone/internal/fault"
	"github.com/skipstone/skipstone/internal/wire"
	"github.com/skipstone/skipstone/lookup/internal/manifest"
)

// intactFor is how long one census serves compactions, so that frequent ones do
// not each list every file.
const intactFor = time.Minute

// intactAt is a generation whose files were all there.
type intactAt struct {
	manifest  *manifest.Manifest
	time      time.Time
	fileTimes manifest.FileTimes
}

// CheckIntact fails with an ErrDamaged if a live segment or checkpoint is absent, or
// if the manifest has gone back in time. base is the newest that the caller has read.
// It returns the times of the segments that it saw, which lack at most the last minute's.
func (c *Cleaner) CheckIntact(ctx context.Context, base *manifest.Manifest) (manifest.FileTimes, error) {
	last := c.intact.Load()
	if last != nil && time.Since(last.time) < intactFor && base.MayDescendFrom(last.manifest) {
		return last.fileTimes, nil
	}
	census, err := TakeCensus(ctx, c.log)
	if err != nil {
		return nil, err
	}
	return census.fileTimes(), c.checkIntact(ctx, census)
}

func (c *Cleaner) checkIntact(ctx context.Context, census *Census) error {
	absence := c.checkPresent(ctx, census)
	rollback := census.Rollback()
	// An absent segment may be the only sign of a rollback, where one commit was undone.
	mayBeRollback := errors.Is(absence, fault.ErrDamaged) && len(finishedSegments(census.in[unknown])) > 0
	if rollback != nil || mayBeRollback {
		c.keepUnknown(ctx, census)
	}
	if err := errors.Join(absence, rollback); err != nil {
		c.intact.Store(nil)
		return err
	}
	c.intact.Store(&intactAt{census.Manifest, time.Now(), census.fileTimes()})
	return nil
}

// checkPresent returns the damage of the first live file that is really absent
// or cut short, and not just newer than the listing or retired since.
func (c *Cleaner) checkPresent(ctx context.Context, census *Census) error {
	for _, f := range census.notSeenWhole() {
		err := wire.ReadAt(ctx, c.log.File(f.Name), f.Name, make([]byte, 1), f.SizeBytes-1)
		if err != nil && !errors.Is(err, fault.ErrExpired) {
			return err
		}
	}
	return nil
}

// keepUnknown lists as kept whatever the undone commits may have written, since
// the sign of a rollback fades as new commits follow. The new epoch stops a
// writer that is at work from committing a kept file.
func (c *Cleaner) keepUnknown(ctx context.Context, census *Census) {
	keep := func(base *manifest.Manifest) (manifest.Edit, error) {
		var files []manifest.File
		for _, f := range newCensus(base, census.files).in[unknown] {
			files = append(files, f.File)
		}
		// A file and its unfinished upload are neighbours.
		return manifest.Edit{Keep: slices.Compact(files), AdvanceEpoch: true}, nil
	}
	if _, err := c.log.BeginFrom(census.Manifest).Commit(ctx, manifest.Change{Edit: keep}); err != nil {
		c.log.Logger.WarnContext(ctx, "cannot record which files to keep for good", "error", err)
	}
}
