package store

import (
	"context"
	"errors"
	"fmt"
	"math"
	"strings"

	"github.com/skipstone/skipstone/internal/fault"
)

// keptForGood, as the time of a retired file, marks one that was there before
// the store was. It may be all that is left of an earlier store.
const keptForGood = math.MaxInt64 / 2

func (r retiredFile) kept() bool { return r.unixMilli == keptForGood }

// orphans are the finished files in a storage that has no manifest.
type orphans struct {
	files    []retiredFile
	segments int
	// committed means that a manifest probably listed them. A first load
	// finishes its pack only just before its swap, and only Clean begins a
	// second epoch.
	committed bool
}

func findOrphans(ctx context.Context, storage Storage) (found orphans, err error) {
	files, err := listFiles(ctx, storage)
	seen := map[fileID]bool{}
	for _, f := range files {
		file, ok := parseFileName(f.Name)
		if !ok || strings.HasSuffix(f.Name, tempSuffix) || seen[file] {
			continue
		}
		seen[file] = true
		isPack := f.Name == file.packName()
		if !isPack {
			found.segments++
		}
		found.committed = found.committed || isPack || file.epoch > firstEpoch
		found.files = append(found.files, retiredFile{file, isPack, keptForGood})
	}
	return found, err
}

func listFiles(ctx context.Context, storage Storage) (files []FileInfo, err error) {
	for _, dir := range []string{segmentDir, packDir} {
		listed, err := storage.List(ctx, dir)
		if err != nil {
			return nil, fault.IO(dir, fault.NoOffset, err)
		}
		files = append(files, listed...)
	}
	return files, nil
}

// explainNoStore adds to ErrNoStore that segments are there all the same.
// Other errors are returned unchanged.
func explainNoStore(ctx context.Context, storage Storage, err error) error {
	if !errors.Is(err, ErrNoStore) {
		return err
	}
	switch found, _ := findOrphans(ctx, storage); { // a failure costs only the hint
	case found.segments == 0:
		return err
	case found.committed:
		return fmt.Errorf("%w, but segment files are (%d): its %s seems to be lost, so restore that before writing", err, found.segments, manifestName)
	default:
		return fmt.Errorf("%w, but segment files are (%d): a first load has not finished, or %s and %s/ are both lost", err, found.segments, manifestName, packDir)
	}
}

// keepOrphans returns the files that a store about to be created must never
// remove. It cannot refuse them, because a first load that was killed at its
// last step leaves the same files as a store that lost its manifest.
func (s *Store) keepOrphans(ctx context.Context) ([]retiredFile, error) {
	found, err := findOrphans(ctx, s.storage)
	if err != nil || found.segments == 0 {
		return nil, err
	}
	// A rival may have created the store from these files meanwhile.
	if _, err := readManifest(ctx, s.storage, ""); !errors.Is(err, ErrNoStore) {
		return nil, err
	}
	logger := s.logger.With("store", storageName(s.storage), "segments", found.segments)
	if !found.committed {
		logger.WarnContext(ctx, "starting an empty store over segment files that look like an unfinished first load: clean-up removes them unless that load commits")
		return nil, nil
	}
	logger.WarnContext(ctx, "starting an empty store over segment files whose MANIFEST seems to be lost: they are kept, but their keys are not in the store")
	return found.files, nil
}
