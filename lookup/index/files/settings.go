package files

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/skipstone/skipstone/internal/fault"
	"github.com/skipstone/skipstone/internal/input"
	"github.com/skipstone/skipstone/lookup/index/files/internal/dataset"
)

// Settings say which files an index has, and how to read them. Update stores them.
type Settings struct {
	// Dir is where relative paths start. The default is the working directory.
	Dir string `json:"dir"`
	// Paths are files, folders with all below them, patterns such as "logs/**/*.gz",
	// or any of these after s3://bucket/. Every view lists them again.
	Paths []string `json:"paths"`
	// Input says where the files' keys are.
	Input Input `json:"input"`
}

// Input says how to read files. The zero value takes each file's format from its
// extension, and its first column as the key. A field that describes the syntax of
// one format is ignored for files of another.
type Input struct {
	// The JSON of these fields, in this order, is part of each file's stamp. A new
	// field must be omitted while it is zero, or every index loses its files.

	// Format is "csv", "tsv", "json", "jsonl", "lines" or "parquet", for every file.
	Format string `json:"format,omitzero"`
	// Encoding is a name such as "windows-1252", or "binary" to keep the bytes as
	// they are. The default is UTF-8. A byte-order mark overrides all but "binary".
	Encoding string `json:"encoding,omitzero"`
	// FirstLine is the line of the header, or else of the first row, from 1.
	FirstLine int `json:"first-line,omitzero"`

	// Key is the key's column: a name, a path such as "resource.trace_id", or a
	// number from 1. Each element of a list is a key.
	Key string `json:"key,omitzero"`
	// Trim removes spaces around keys.
	Trim bool `json:"trim,omitzero"`
	// Hex says that the files have their keys in hexadecimal. They are found by their bytes.
	Hex bool `json:"hex,omitzero"`

	// Delimiter is the character between the fields of CSV. By default it is detected.
	Delimiter string `json:"delimiter,omitzero"`
	// NoHeader says that the first row of CSV is data.
	NoHeader bool `json:"no-header,omitzero"`
	// NoQuotes makes a quote in CSV an ordinary character.
	NoQuotes bool `json:"no-quotes,omitzero"`
	// Ragged lets rows of CSV lack their last fields.
	Ragged bool `json:"ragged,omitzero"`
}

// formatOf returns the format in which the named file is read.
func (in Input) formatOf(name string) input.Format {
	return input.Options{Format: input.Format(in.Format)}.FormatFor(name)
}

// applyingTo returns the input without what describes the syntax of other formats.
func (in Input) applyingTo(format input.Format) Input {
	if format != input.CSV && format != input.TSV {
		in.Delimiter = ""
		in.NoQuotes = false
		in.Ragged = false
	}
	if format == input.Parquet {
		in.Encoding = ""
		in.FirstLine = 0
	}
	return in
}

// readerOptions returns the options with which to read the named file's keys.
func (in Input) readerOptions(name string) input.Options {
	in = in.applyingTo(in.formatOf(name))
	return input.Options{
		Format:    input.Format(in.Format),
		Encoding:  in.Encoding,
		FirstLine: in.FirstLine,
		Key:       in.Key,
		Trim:      in.Trim,
		Hex:       in.Hex,
		Delimiter: in.Delimiter,
		NoHeader:  in.NoHeader,
		NoQuotes:  in.NoQuotes,
		Ragged:    in.Ragged,
		AnyKeys:   true,
		KeysOnly:  true,
	}
}

// settingsVersion is the version of storedSettings.
const settingsVersion = 1

// storedSettings is the index's metadata, as JSON.
type storedSettings struct {
	Version uint64 `json:"skipstone_index"`
	Settings
}

// completed checks the settings of an update, and fills in their defaults.
func (s Settings) completed() (Settings, error) {
	if len(s.Paths) == 0 {
		return Settings{}, fault.Invalid("Settings.Paths is empty")
	}
	switch input.Format(s.Input.Format) {
	case "", input.CSV, input.TSV, input.JSON, input.JSONL, input.Lines, input.Parquet:
	default:
		return Settings{}, fault.Invalid("Input.Format takes csv, tsv, json, jsonl, lines or parquet, not %q", s.Input.Format)
	}
	if s.Input.FirstLine < 0 {
		return Settings{}, fault.Invalid("Input.FirstLine is negative: %d", s.Input.FirstLine)
	}

	if !filepath.IsAbs(s.Dir) {
		dir, err := filepath.Abs(s.Dir)
		if err != nil {
			return Settings{}, err
		}
		s.Dir = dir
	}

	// JSON would silently change any other text.
	for _, text := range append([]string{s.Dir, s.Input.Key, s.Input.Delimiter}, s.Paths...) {
		if !utf8.ValidString(text) {
			return Settings{}, fault.Invalid("%q is not UTF-8, so the index cannot remember it", text)
		}
	}
	return s, nil
}

func (s Settings) marshal() ([]byte, error) {
	return json.Marshal(storedSettings{Version: settingsVersion, Settings: s})
}

// parseSettings returns ErrForeign for metadata that is not this package's.
func parseSettings(metadata []byte) (Settings, error) {
	var stored storedSettings
	err := json.Unmarshal(metadata, &stored)
	switch {
	case stored.Version == 0:
		return Settings{}, ErrForeign
	case stored.Version > settingsVersion:
		return Settings{}, fault.Newer("", fault.NoOffset, "index settings", stored.Version, settingsVersion)
	case err != nil:
		return Settings{}, fault.Damaged("", fault.NoOffset, "the index's settings: %v", err)
	default:
		return stored.Settings, nil
	}
}

// hasPath reports whether one of the paths leads to the given absolute one.
func (s Settings) hasPath(absolute string) bool {
	return slices.ContainsFunc(s.Paths, func(path string) bool { return dataset.Absolute(s.Dir, path) == absolute })
}

// namePrefix returns what to cut from a file's path to name it as the paths were
// written. It is empty if such a name would not lead to the file from here.
func (s Settings) namePrefix() string {
	isRelative := func(path string) bool { return !dataset.InBucket(path) && !filepath.IsAbs(path) }
	workingDir, err := os.Getwd()
	if err != nil || workingDir != s.Dir || !slices.ContainsFunc(s.Paths, isRelative) {
		return ""
	}
	return s.Dir + string(filepath.Separator)
}

// shortName returns the [File.Name] of a path, given the settings' namePrefix.
func shortName(path, prefix string) string { return strings.TrimPrefix(path, prefix) }
