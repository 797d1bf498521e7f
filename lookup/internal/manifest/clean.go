package manifest

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/skipstone/skipstone/internal/vfs"
	"github.com/skipstone/skipstone/lookup/storage"
)

// DefaultGrace is how long a file stays after it has left the store.
const DefaultGrace = time.Hour

// Grace is how long files stay. Zero is the default, and a negative one means no wait.
type Grace struct {
	Retired time.Duration
	// Abandoned is for the files that were never committed. At the default, a
	// finished file of records stays for good: it may be the only copy of a commit.
	Abandoned time.Duration
}

// Cleaned describes what Clean did.
type Cleaned struct {
	Committed *Manifest // nil if it changed nothing
	Files     int       // removed
	SizeBytes int64     // of those files
	Waiting   int       // files that are not needed, left for a later Clean
	// Unlisted are the waiting segments that stay because the grace is the default.
	Unlisted []storage.FileInfo
}

// Clean removes the files that were retired, or abandoned by their writers, at
// least grace ago. Where [Log.CheckIntact] would fail, it removes nothing.
func (l *Log) Clean(ctx context.Context, grace Grace) (done Cleaned, err error) {
	c, err := l.TakeCensus(ctx)
	if err == nil {
		err = l.checkIntact(ctx, c)
	}
	if err != nil {
		return done, err
	}
	now := l.Now()
	plan := c.sweep(grace, now)
	l.warnOfUnlisted(ctx, c, plan.unlisted, now)
	if c.Manifest.Generation == 0 {
		return Cleaned{Waiting: plan.waiting + len(plan.expired) + len(plan.abandoned), Unlisted: plan.unlisted}, nil
	}

	// Removal waits for a commit, because the one that made the files garbage may
	// be visible and not yet durable. A full disk has no room for that. By then the
	// swap has had its turn, so no earlier one is still under way.
	if plan.advanceEpoch || !c.Manifest.durable && len(plan.forget)+len(plan.abandoned) > 0 {
		before := plan
		done.Committed, err = l.BeginFrom(c.Manifest).Commit(ctx, func(base *Manifest) (Edit, error) {
			plan = newCensus(base, c.files).sweep(grace, now)
			return Edit{advanceEpoch: plan.advanceEpoch}, nil
		})
		if vfs.IsFull(err) && len(before.expired) > 0 {
			plan = sweep{expired: before.expired, forget: before.forget, unlisted: before.unlisted, waiting: before.waiting + len(before.abandoned)}
		} else if err != nil {
			return done, err
		}
	}

	// The retired files go by name, since one may be newer than the listing.
	var names []string
	for _, f := range plan.forget {
		names = append(names, f.Name())
	}
	for _, f := range slices.Concat(plan.expired, plan.abandoned) {
		names, done.SizeBytes = append(names, f.Name), done.SizeBytes+f.SizeBytes
		done.Files++
	}
	slices.Sort(names)
	done.Waiting, done.Unlisted = plan.waiting, plan.unlisted
	if err := l.Storage.Remove(ctx, slices.Compact(names)); err != nil || len(plan.forget) == 0 {
		return done, err
	}
	// Forgetting comes last, or a crash would leave segments that nothing shows to be garbage.
	committed, err := l.BeginFrom(cmp.Or(done.Committed, c.Manifest)).Commit(ctx, func(*Manifest) (Edit, error) {
		return Edit{forget: plan.forget}, nil
	})
	done.Committed = cmp.Or(committed, done.Committed)
	return done, err
}

func (l *Log) warnOfUnlisted(ctx context.Context, c *Census, unlisted []storage.FileInfo, now time.Time) {
	if kept := finishedSegments(c.kept); len(kept) > 0 {
		var sizeBytes int64
		for _, f := range kept {
			sizeBytes += f.SizeBytes
		}
		l.Logger.WarnContext(ctx, "keeping files from before the store was created or restored: restore their MANIFEST, or remove them yourself",
			"segments", len(kept), "bytes", sizeBytes, "first", kept[0].Name)
	}
	for _, f := range unlisted {
		if now.Sub(f.ModTime) >= DefaultGrace { // or its writer may be at work
			l.Logger.WarnContext(ctx, "keeping a segment that the manifest has never heard of, until a clean-up is given a grace: "+
				"its writer died, or it is the only copy of a commit", "file", f.Name, "bytes", f.SizeBytes)
		}
	}
}

// sweep is what a Clean will do.
type sweep struct {
	expired, abandoned []storedFile       // to remove: retired ones, and those never committed
	advanceEpoch       bool               // first, so that the abandoned ones never will be
	forget             []File             // afterwards
	unlisted           []storage.FileInfo // segments: abandoned perhaps, but not shown to be garbage
	waiting            int
}

func (c *Census) sweep(grace Grace, now time.Time) (plan sweep) {
	m := c.Manifest
	overdue := func(t time.Time, grace time.Duration) bool {
		return grace < 0 || now.Sub(t) >= cmp.Or(grace, DefaultGrace)
	}
	expired := map[File]bool{}
	for _, r := range m.retired() {
		if overdue(time.UnixMilli(r.unixMilli), grace.Retired) {
			expired[r.file], plan.forget = true, append(plan.forget, r.file)
		} else {
			plan.waiting++
		}
	}
	plan.expired = slices.DeleteFunc(slices.Clone(c.retired), func(f storedFile) bool { return !expired[f.file] })

	var committable []storedFile
	writing := false
	for _, f := range c.unknown {
		recent := !overdue(f.ModTime, grace.Abandoned)
		writing = writing || recent && f.file.Epoch == m.epoch
		switch {
		case grace.Abandoned == 0 && f.finished && f.file.Kind == SegmentFile:
			plan.unlisted = append(plan.unlisted, f.FileInfo)
			plan.waiting++
		case recent:
			plan.waiting++
		case grace.Abandoned == 0 && f.finished && f.file.Kind == CheckpointFile: // the manifest of an undone commit needs it
		case f.file.Epoch < m.epoch:
			plan.abandoned = append(plan.abandoned, f)
		case f.file.Epoch == m.epoch:
			committable = append(committable, f)
		}
	}
	if writing {
		plan.waiting += len(committable)
	} else if len(committable) > 0 {
		plan.advanceEpoch, plan.abandoned = true, append(plan.abandoned, committable...)
	}
	return plan
}
