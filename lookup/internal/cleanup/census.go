// Package cleanup compares the files in a storage with its manifest, and removes
// those that it can show to be garbage.
//
// To the manifest, a stored file is in one of four states:
//
//	unknown --commit--> live --edit--> retired --grace--> removed
//	   |
//	   +--its writer is dead, and the epoch has moved on--> removed
//	   +--the manifest has gone back in time--> kept, for good
//
// An unknown file is a running writer's, a dead writer's, or that of a commit which
// a restore undid. Only the second is garbage, and sweep.go tells it from the others.
package cleanup

import (
	"context"
	"slices"

	"github.com/skipstone/skipstone/internal/fault"
	"github.com/skipstone/skipstone/lookup/internal/manifest"
	"github.com/skipstone/skipstone/lookup/storage"
)

type state int

const (
	unknown state = iota
	live
	retired
	kept
)

// Census is the stored files, by what a manifest knows of them.
type Census struct {
	Manifest *manifest.Manifest

	files []manifest.StoredFile
	in    map[state][]manifest.StoredFile
}

// TakeCensus lists the files, and then reads the manifest. So a listed file that
// the manifest lacks is not committed, and one whose epoch has passed never will be.
func TakeCensus(ctx context.Context, log *manifest.Log) (*Census, error) {
	files, err := log.List(ctx)
	if err != nil {
		return nil, err
	}
	m, err := log.Latest(ctx)
	if err != nil {
		return nil, err
	}
	return newCensus(m, files), m.CheckDistinct()
}

func newCensus(m *manifest.Manifest, files []manifest.StoredFile) *Census {
	states := map[manifest.File]state{}
	for _, r := range m.Retired() {
		states[r.File] = retired
	}
	for _, file := range m.Kept {
		states[file] = kept
	}
	for file := range m.LiveFiles() {
		states[file] = live
	}
	c := &Census{Manifest: m, files: files, in: map[state][]manifest.StoredFile{}}
	for _, f := range files {
		state := states[f.File]
		c.in[state] = append(c.in[state], f)
	}
	return c
}

// RetiredBytes returns the size of the files that have left the store and await a clean-up.
func (c *Census) RetiredBytes() int64 { return totalBytes(c.in[retired]) }

func (c *Census) fileTimes() manifest.FileTimes { return manifest.NewFileTimes(c.in[live]) }

// Unlisted returns the finished segments that are not, and as far as the manifest
// knows never were, part of the store. One may be the only copy of a commit.
func (c *Census) Unlisted() []storage.FileInfo {
	return describe(finishedSegments(slices.Concat(c.in[kept], c.in[unknown])))
}

// Rollback returns an ErrDamaged if a file was written for a manifest that this
// one has not descended from.
func (c *Census) Rollback() error {
	if c.Manifest.Generation == 0 {
		return nil
	}
	for _, f := range c.in[unknown] {
		if c.Manifest.Predates(f.File) {
			return fault.Damaged(manifest.Name, fault.NoOffset,
				"it has gone back in time, as after a restore: %s was written for a later one", f.Name)
		}
	}
	return nil
}

// notSeenWhole returns the live segments and checkpoints that the listing did not
// show at their full size, each with that size.
func (c *Census) notSeenWhole() []storage.FileInfo {
	listedBytes := map[manifest.File]int64{}
	for _, f := range c.in[live] {
		if f.Finished {
			listedBytes[f.File] = f.SizeBytes
		}
	}
	var files []storage.FileInfo
	for file, sizeBytes := range c.Manifest.LiveFiles() {
		if !file.Kind.Derived() && listedBytes[file] < sizeBytes {
			files = append(files, storage.FileInfo{Name: file.Name(), SizeBytes: sizeBytes})
		}
	}
	return files
}

func isFinished(f manifest.StoredFile, kind manifest.Kind) bool {
	return f.Finished && f.File.Kind == kind
}

func finishedSegments(among []manifest.StoredFile) []manifest.StoredFile {
	return slices.DeleteFunc(slices.Clone(among), func(f manifest.StoredFile) bool { return !isFinished(f, manifest.SegmentFile) })
}

func describe(files []manifest.StoredFile) []storage.FileInfo {
	var infos []storage.FileInfo
	for _, f := range files {
		infos = append(infos, f.FileInfo)
	}
	return infos
}

func totalBytes(files []manifest.StoredFile) int64 {
	var total int64
	for _, f := range files {
		total += f.SizeBytes
	}
	return total
}
