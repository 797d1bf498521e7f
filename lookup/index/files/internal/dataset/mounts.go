package dataset

import (
	"path/filepath"
	"slices"

	"github.com/skipstone/skipstone/internal/vfs"
)

// MountPoints returns the folders at which the files' disks are mounted, in order.
func MountPoints(files []File) []string {
	var points []string
	seen := map[uint64]bool{}
	for _, f := range files {
		if InBucket(f.Name) || seen[f.Content.device] {
			continue
		}
		seen[f.Content.device] = true
		for folder := parentOf(Physical(f.Name)); folder != ""; folder = parentOf(folder) {
			if isMountPoint(folder) {
				points = append(points, folder)
				break
			}
		}
	}
	slices.Sort(points)
	return slices.Compact(points)
}

func isMountPoint(folder string) bool {
	own, ownErr := vfs.Stat(folder)
	above, aboveErr := vfs.Stat(filepath.Dir(folder))
	return ownErr == nil && aboveErr == nil && own.Device != above.Device
}

// IsUnmounted reports whether one of MountPoints is now an ordinary, empty folder.
func IsUnmounted(point string) bool {
	return !isMountPoint(point) && hasEntry(point) && !hasEntries(point)
}
