package files

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"unicode/utf8"

	"github.com/skipstone/skipstone/internal/fault"
	"github.com/skipstone/skipstone/internal/input"
	"github.com/skipstone/skipstone/lookup/index/files/internal/dataset"
)

// Settings say which files an index has, and how to read them. Update stores them.
type Settings struct {
	// Dir is where relative paths start. The default is the working directory. If a
	// local index is moved or copied together with it, it moves with the index.
	Dir string `json:"dir"`
	// Paths are files, folders with all below them, patterns such as "logs/**/*.gz",
	// or any of these after s3://bucket/. Every view lists them again.
	Paths []string `json:"paths"`
	// PathsFrom is a file with more paths, one on each line. Every view reads it again.
	PathsFrom string `json:"paths-from,omitzero"`
	// Exclude are patterns of files and folders to leave out. One matches the last
	// steps of a name, as "*.avro" and "tmp/*.csv" do, or else is a path like the others.
	Exclude []string `json:"exclude,omitempty"`
	// AllFiles takes every data file of a Delta, Iceberg or Hudi table, and so the
	// rows that were removed from it too. Without it, such a folder is refused.
	AllFiles bool `json:"all-files,omitzero"`
	// Input says where the files' keys are.
	Input Input `json:"input"`
}

// settingsVersion is the version of storedSettings.
const settingsVersion = 2

// storedSettings is the index's metadata, as JSON.
type storedSettings struct {
	Version uint64 `json:"skipstone_index"`
	Settings
	// IndexDir is where the index was, if it is local and has a relative path.
	IndexDir string `json:"index-dir,omitzero"`
	// Mounts are the folders at which the files' disks were mounted.
	Mounts []string `json:"mounts,omitempty"`

	// leftBehind says that the index has moved, and its relative paths have not.
	leftBehind bool
}

// completed checks the settings of an update, and fills in their defaults.
func (s Settings) completed() (Settings, error) {
	if !s.hasPaths() {
		return Settings{}, fault.Invalid("Settings.Paths is empty")
	}
	if err := s.Input.check(); err != nil {
		return Settings{}, err
	}
	for _, pattern := range s.Exclude {
		if err := dataset.CheckExclusion(pattern); err != nil {
			return Settings{}, err
		}
	}

	if !filepath.IsAbs(s.Dir) {
		workingDir, err := os.Getwd()
		if err != nil {
			return Settings{}, err
		}
		s.Dir = dataset.Physical(dataset.Absolute(workingDir, s.Dir))
	}

	// JSON would silently change any other text.
	in := s.Input
	for _, text := range slices.Concat([]string{s.Dir, s.PathsFrom, in.Rows, in.Delimiter, in.Escape}, s.Paths, s.Exclude, in.Keys) {
		if !utf8.ValidString(text) {
			return Settings{}, fault.Invalid("%q is not UTF-8, so the index cannot remember it", text)
		}
	}
	return s, nil
}

func (s Settings) hasPaths() bool { return len(s.Paths) > 0 || s.PathsFrom != "" }

// allPaths returns the paths, and the file of more.
func (s Settings) allPaths() []string {
	if s.PathsFrom == "" {
		return s.Paths
	}
	return append(slices.Clone(s.Paths), s.PathsFrom)
}

// dependsOnDir reports whether any path may be relative.
func (s Settings) dependsOnDir() bool {
	return s.PathsFrom != "" || slices.ContainsFunc(s.Paths, dataset.IsRelative)
}

// absolutePaths returns where allPaths lead.
func (s Settings) absolutePaths() map[string]bool {
	absolute := map[string]bool{}
	for _, path := range s.allPaths() {
		absolute[dataset.Absolute(s.Dir, path)] = true
	}
	return absolute
}

// PathsSeenFrom returns Paths in a form that leads to the same files from another Dir.
func (s Settings) PathsSeenFrom(dir string) []string {
	if isSameFolder(s.Dir, dir) {
		return s.Paths
	}
	paths := make([]string, len(s.Paths))
	for i, path := range s.Paths {
		paths[i] = dataset.Absolute(s.Dir, path)
	}
	return paths
}

func isSameFolder(a, b string) bool {
	infoA, errA := os.Stat(a)
	infoB, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(infoA, infoB)
}

// namePrefix returns what to cut from a file's path to name it as the paths were
// written. It is empty if such a name would not lead to the file from here.
func (s Settings) namePrefix() string {
	if !s.dependsOnDir() || !isSameFolder(s.Dir, ".") {
		return ""
	}
	return dataset.FolderPrefix(s.Dir)
}

// parseSettings returns ErrForeign for metadata that is not this package's.
func parseSettings(metadata []byte) (storedSettings, error) {
	var stored storedSettings
	err := json.Unmarshal(metadata, &stored)
	switch {
	case stored.Version == 0:
		return storedSettings{}, ErrForeign
	case stored.Version > settingsVersion:
		return storedSettings{}, fault.Newer("", fault.NoOffset, "index settings", stored.Version, settingsVersion)
	case err == nil && stored.Version == 1:
		err = stored.Input.takeVersion1(metadata)
	}
	if err != nil {
		return storedSettings{}, fault.Damaged("", fault.NoOffset, "the index's settings: %v", err)
	}
	return stored, nil
}

// takeVersion1 says in today's fields what the first version meant. It had one key,
// by default the first column, which of a file of no known format was the whole line.
func (in *Input) takeVersion1(metadata []byte) error {
	var old struct {
		Input struct{ Key string }
	}
	old.Input.Key = firstColumn
	if err := json.Unmarshal(metadata, &old); err != nil {
		return err
	}
	in.Keys = []string{old.Input.Key}
	if old.Input.Key == firstColumn && in.Format == "" {
		in.DefaultFormat = string(input.Lines)
	}
	return nil
}

// followIndex moves Dir as the index has moved, unless no path has come along.
func (s *storedSettings) followIndex(indexDir string) {
	if s.IndexDir == "" || indexDir == "" || s.IndexDir == indexDir {
		return
	}
	fromIndex, err := filepath.Rel(s.IndexDir, dataset.Physical(s.Dir))
	if err != nil { // they were on different volumes
		return
	}
	moved := filepath.Join(indexDir, fromIndex)
	cameAlong := func(path string) bool { return dataset.IsRelative(path) && dataset.Exists(moved, path) }
	if !slices.ContainsFunc(s.allPaths(), cameAlong) {
		s.leftBehind = true
		return
	}
	s.Dir = moved
	s.Mounts = nil
}
