package manifest

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/skipstone/skipstone/internal/fault"
)

// Segments without a manifest are either a first commit that has not finished, or
// a store whose manifest was lost. Starting an empty store over the latter would
// hide every key in it. So a first commit leaves a marker: it writes that before
// its first segment, and removes it last, once it has committed or removed the rest.

// orphans are the files in a storage that has no manifest.
type orphans []StoredFile

func (o orphans) segments() int {
	count := 0
	for _, f := range o {
		if f.Finished && f.File.Kind == SegmentFile {
			count++
		}
	}
	return count
}

// committed returns the finished files that no unfinished first commit explains.
func (o orphans) committed() []File {
	unfinished := map[uint64]bool{}
	for _, f := range o {
		if f.File.Kind == markerFile {
			unfinished[f.File.Writer] = true
		}
	}
	var files []File
	for _, f := range o {
		unmarked := f.File.Kind == SegmentFile && !unfinished[f.File.Writer]
		if f.Finished && (unmarked || !f.File.ofFirstCommit()) {
			files = append(files, f.File)
		}
	}
	return files
}

// create returns generation 0, or the manifest of a rival that has just created the store.
func (l *Log) create(ctx context.Context, settings Settings) (*Manifest, error) {
	empty := &Manifest{Format: NewestFormat, Role: l.role, Epoch: firstEpoch, Settings: settings}
	first, err := l.List(ctx)
	if err != nil || len(first) == 0 {
		return empty, err
	}
	// A rival may have been at work during that listing. If one of its segments is
	// still there after its marker has been seen gone, then it has committed.
	second, err := l.List(ctx)
	if err != nil {
		return nil, err
	}
	if created, err := l.read(ctx, nil); !isAbsent(err) {
		return created, err
	}
	if err := l.checkNotLost(first, second); err != nil {
		return nil, err
	}

	// What is left of an earlier index, or of an empty store, would look like the sign of a restore.
	for _, f := range second {
		if f.Finished && !f.File.ofFirstCommit() {
			empty.Kept = append(empty.Kept, f.File)
		}
	}
	return empty, nil
}

// checkNotLost takes two listings, and fails if both show the same sign of a lost manifest.
func (l *Log) checkNotLost(first, second orphans) error {
	seen := map[File]bool{}
	for _, f := range first.committed() {
		seen[f] = true
	}
	if second.segments() == 0 || !slices.ContainsFunc(second.committed(), func(f File) bool { return seen[f] }) {
		return nil
	}
	return fault.Damaged(Name, fault.NoOffset, "it is missing from %s, which has %d segment files that were committed: "+
		"restore it, or move %s/ away to start an empty store", l.Files.Name, second.segments(), SegmentDir)
}

// isAbsent is false for the ErrNoStore of a manifest that has another role.
func isAbsent(err error) bool { return errors.Is(err, ErrNoStore) && !errors.Is(err, fault.ErrInvalid) }

// explainAbsence adds to ErrNoStore that segments are there all the same.
func (l *Log) explainAbsence(ctx context.Context, noStore error) error {
	files, _ := l.List(ctx) // a failure costs only the hint
	found := orphans(files)
	switch {
	case found.segments() == 0:
		return noStore
	case len(found.committed()) > 0:
		return fmt.Errorf("%w, but segment files are (%d): its %s seems to be lost, so restore that", noStore, found.segments(), Name)
	default:
		return fmt.Errorf("%w, but segment files are (%d): a first load has not finished", noStore, found.segments())
	}
}
