package manifest

import (
	"context"
	"errors"
	"fmt"
	"strings"
)

// orphans are the finished files in a storage that has no manifest.
type orphans struct {
	files    []File
	segments int
	// committed means that a manifest probably listed them. A first load
	// finishes its pack only just before its swap, and only Clean begins a
	// second epoch.
	committed bool
}

func (l *Log) findOrphans(ctx context.Context) (found orphans, err error) {
	files, err := l.Storage.List(ctx, SegmentDir, FilterDir)
	seen := map[File]bool{}
	for _, f := range files {
		file, ok := ParseName(f.Name)
		id := File{Epoch: file.Epoch, Writer: file.Writer, Sequence: file.Sequence}
		if !ok || strings.HasSuffix(f.Name, TempSuffix) || seen[id] {
			continue
		}
		seen[id] = true
		if file.Kind == SegmentFile {
			found.segments++
		}
		found.committed = found.committed || file.Kind != SegmentFile || file.Epoch > firstEpoch
		found.files = append(found.files, file)
	}
	return found, err
}

// explainNoStore adds to ErrNoStore that segments are there all the same.
// Other errors are returned unchanged.
func (l *Log) explainNoStore(ctx context.Context, err error) error {
	if !errors.Is(err, ErrNoStore) {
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

// keepOrphans returns the files that a store about to be created must never
// remove. It cannot refuse them, because a first load that was killed at its
// last step leaves the same files as a store that lost its manifest.
func (l *Log) keepOrphans(ctx context.Context) ([]File, error) {
	found, err := l.findOrphans(ctx)
	if err != nil || found.segments == 0 {
		return nil, err
	}
	// A rival may have created the store from these files meanwhile.
	if _, err := l.read(ctx, ""); !errors.Is(err, ErrNoStore) {
		return nil, err
	}
	logger := l.Logger.With("store", l.Storage.Name, "segments", found.segments)
	if !found.committed {
		logger.WarnContext(ctx, "starting an empty store over segment files that look like an unfinished first load: clean-up removes them unless that load commits")
		return nil, nil
	}
	logger.WarnContext(ctx, "starting an empty store over segment files whose MANIFEST seems to be lost: they are kept, but their keys are not in the store")
	return found.files, nil
}
