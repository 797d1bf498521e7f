package manifest

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"
)

// orphans are the finished files in a storage that has no manifest.
type orphans struct {
	files    []File
	segments int
	// committed means that a manifest probably listed them. A first load
	// finishes its pack only just before its swap, and only Clean begins a
	// second epoch.
	committed bool
	newest    time.Time
}

func (l *Log) findOrphans(ctx context.Context) (found orphans, err error) {
	files, err := l.list(ctx)
	seen := map[File]bool{}
	for _, f := range files {
		id := f.file
		if id.Kind = 0; !f.finished || seen[id] {
			continue
		}
		seen[id] = true
		if f.file.Kind == SegmentFile {
			found.segments++
		}
		if f.ModTime.After(found.newest) {
			found.newest = f.ModTime
		}
		found.committed = found.committed || f.file.Kind != SegmentFile || f.file.Epoch > firstEpoch || f.file.Generation > 0
		found.files = append(found.files, f.file)
	}
	return found, err
}

// explainNoStore adds to ErrNoStore that segments are there all the same.
// Other errors are returned unchanged.
func (l *Log) explainNoStore(ctx context.Context, err error) error {
	if !isAbsent(err) {
		return err
	}
	switch found, _ := l.findOrphans(ctx); { // a failure costs only the hint
	case found.segments == 0:
		return err
	case found.committed:
		return fmt.Errorf("%w, but segment files are (%d): its %s seems to be lost, so restore that before writing", err, found.segments, Name)
	default:
		return fmt.Errorf("%w, but segment files are (%d): a first load has not finished, or %s and %s/ are both lost", err, found.segments, Name, FilterDir)
	}
}

// create returns generation 0, with the files that the new store must never
// remove. It cannot refuse those, because a first load that was killed at its last
// step leaves the same files as a store that lost its manifest.
func (l *Log) create(ctx context.Context, opts Options) (*Manifest, error) {
	m := &Manifest{Format: cmp.Or(opts.Format, NewestFormat), Role: opts.Role, epoch: firstEpoch, Settings: *opts.Create}
	found, err := l.findOrphans(ctx)
	ofLaterCommit := func(f File) bool { return f.Epoch > firstEpoch || f.Generation > 0 }
	if err != nil || found.segments == 0 && (opts.Role == StoreRole || !slices.ContainsFunc(found.files, ofLaterCommit)) {
		return m, err
	}
	// A rival may create the store from these files, if they are new.
	deadline := time.Now().Add(opts.RivalWait - max(time.Since(found.newest), 0))
	for attempt := 0; ; attempt++ {
		if created, err := l.read(ctx, nil); !isAbsent(err) {
			return created, err
		}
		if time.Now().After(deadline) {
			break
		}
		if err := backOff(ctx, attempt, 5*time.Millisecond); err != nil {
			return nil, err
		}
	}
	logger := l.Logger.With("store", l.Storage.Name, "segments", found.segments)
	switch {
	case found.segments == 0:
	case found.committed:
		logger.WarnContext(ctx, "starting an empty store over segment files whose MANIFEST seems to be lost: they are kept, but their keys are not in the store")
	default:
		logger.WarnContext(ctx, "starting an empty store over segment files that look like an unfinished first load: their keys are not in the store unless that load commits")
		return m, nil
	}
	m.Kept = m.keepable(found.files)
	return m, nil
}

// keepable returns the files that m can list as kept. Each of the others is a
// lasting sign of a rollback, which stops clean-up altogether.
func (m *Manifest) keepable(files []File) []File {
	return slices.DeleteFunc(files, func(f File) bool { return m.Format == 1 && !f.fitsFormat1() })
}
