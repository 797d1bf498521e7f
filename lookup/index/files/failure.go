package files

import (
	"errors"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/skipstone/skipstone/internal/input"
	"github.com/skipstone/skipstone/lookup/index/files/internal/dataset"
)

// ErrNotText is the cause of the [Failure] of a file that is neither text nor Parquet.
// Its keys may not show as words, so it stays a failure until it is excluded.
var ErrNotText = input.ErrNotText

// Failure is a file or a folder that could not be read.
type Failure struct {
	// File is as a [File.Name].
	File string
	Err  error
}

// Error names the file once. It has no line end, even if the name has.
func (f Failure) Error() string {
	cause := f.Err.Error()
	if !strings.Contains(cause, f.File) {
		cause = f.File + ": " + cause
	}
	return oneLine(cause)
}

// Unwrap returns Err.
func (f Failure) Unwrap() error { return f.Err }

// oneLine keeps a file's name in a message from passing for a line of that message.
func oneLine(text string) string { return strings.ReplaceAll(text, "\n", `\n`) }

// binaryExtensions are those that no file of rows has, so that all with one can be excluded at once.
var binaryExtensions = []string{
	".avro", ".orc", ".puffin", ".stats", ".arrow", ".feather", ".journal", ".db", ".sqlite", ".route",
	".zip", ".tar", ".jar", ".7z", ".xls", ".xlsx", ".docx", ".pdf", ".png", ".jpg", ".jpeg", ".gif",
}

// mostFolders is how many folders get a pattern each for one of the binaryExtensions.
const mostFolders = 3

// Exclusions returns patterns for [Settings.Exclude] that end the failures of
// [ErrNotText], in order. They are few, and match no file that can be read.
func Exclusions(failures []Failure) []string {
	var patterns []string
	folders := map[string]map[string]bool{} // by extension
	for _, f := range failures {
		if !errors.Is(f.Err, ErrNotText) {
			continue
		}
		name := filepath.ToSlash(f.File)
		extension := path.Ext(name)
		folder := path.Base(path.Dir(name))
		switch {
		case !strings.Contains(name, "/"):
			patterns = append(patterns, "./"+dataset.QuoteName(name))
		case !slices.Contains(binaryExtensions, strings.ToLower(extension)):
			patterns = append(patterns, dataset.QuoteName(name))
		case folders[extension] == nil:
			folders[extension] = map[string]bool{folder: true}
		default:
			folders[extension][folder] = true
		}
	}

	for extension, names := range folders {
		if len(names) > mostFolders {
			patterns = append(patterns, "*"+extension)
			continue
		}
		for name := range maps.Keys(names) {
			patterns = append(patterns, dataset.QuoteName(name)+"/*"+extension)
		}
	}
	slices.Sort(patterns)
	return patterns
}
