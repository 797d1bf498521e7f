package files

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/skipstone/skipstone/internal/fault"
)

// ErrIncomplete means that a search could not read some files, so rows may be
// missing. [FindInfo.Failures] names the files.
var ErrIncomplete = errors.New("rows may be missing")

// FindOptions say how much a search does.
type FindOptions struct {
	// In is one of [Input.Keys]. Only rows that have a key in that column match, and
	// lines of their files that cannot be parsed. Files of words have no columns.
	In string
	// Limit, if set, is the most rows for each key. Reading stops when all have so many.
	Limit int64
	// FilesOnly gives one Match, with no Row, for each file that has a key. A file is
	// read up to its first such row, and that row alone counts.
	FilesOnly bool
	// Count gives one Match for each file that has a key, with no Row and the number of its Rows.
	Count bool
	// Context is how many lines before and after it a match in a text file comes with.
	Context int
	// ContextOnce leaves out those of them that an earlier match of the key has come with, or is on.
	ContextOnce bool
	// Answered, if set, is called for each key in turn, after the last of its matches.
	Answered func(Answer) error

	// NoFilters reads every file whole, as if there were no index.
	NoFilters bool
	// Skip, if set, leaves out of the search the files for which it returns true.
	Skip func(File) bool
	// MemoryBytes is the most memory for rows that wait their turn. More go to a
	// temporary file. The default is 32 MiB.
	MemoryBytes int64
	// Progress, if set, is told how many of the files to read have been read.
	Progress func(done, total int64)
}

// MaxContext is the most for [FindOptions.Context].
const MaxContext = 100_000

const (
	defaultMemoryBytes = 32 << 20
	leastMemoryBytes   = 256 << 10
)

func (o FindOptions) check() error {
	switch {
	case o.MemoryBytes < 0:
		return fault.Invalid("MemoryBytes is negative: %d", o.MemoryBytes)
	case o.Limit < 0:
		return fault.Invalid("Limit is negative: %d", o.Limit)
	case o.Context < 0 || o.Context > MaxContext:
		return fault.Invalid("Context is not from 0 to %d: %d", MaxContext, o.Context)
	case o.FilesOnly && o.Count:
		return fault.Invalid("FilesOnly does not count rows, so it cannot go with Count")
	default:
		return nil
	}
}

func (o FindOptions) memoryBytes() int {
	return int(min(max(cmp.Or(o.MemoryBytes, defaultMemoryBytes), leastMemoryBytes), math.MaxInt))
}

// wantsRows reports whether matches have their Row.
func (o FindOptions) wantsRows() bool { return !o.FilesOnly && !o.Count }

// Match is a row that has a key.
type Match struct {
	// Key is one of the keys that were asked for, and Position is its index among them.
	Key      []byte
	Position int
	// File is the [File.Name] of the row's file.
	File string
	// Row is the whole row as JSON, unless IsText. It is valid only during the call that is given it.
	Row []byte
	// IsText says that the key matched a line by its words, and Row is that line as it stands.
	IsText bool
	// Line is where the row starts in a text file, from 1. It is 0 in Parquet.
	Line int64
	// Rows is how many rows the match stands for: 1, unless the search counts.
	Rows int64
	// Before and After are the lines around Line, if [FindOptions.Context] asks for them. They last as long as Row.
	Before, After []Line
}

// Line is a line of a text file as it stands, without its line feed.
type Line struct {
	Number int64 // from 1
	Text   []byte
}

// Answer is the outcome for one key.
type Answer struct {
	// Key and Position are as in its matches.
	Key      []byte
	Position int
	// Rows is the sum of theirs.
	Rows int64
	// Incomplete says that some file could not be read, so that rows may be missing.
	Incomplete bool
}

// Absent reports whether no file has the key.
func (a Answer) Absent() bool { return a.Rows == 0 && !a.Incomplete }

// Counts are the work of one search, or of several.
type Counts struct {
	// Lookups counts the keys that were asked for, and Found those that some row has.
	Lookups, Found int64
	// FilesOpened, PartsRead and BytesRead are of the files, and not of the index.
	FilesOpened, PartsRead, BytesRead int64
	// FalsePositives counts, for each key, the parts that the index named and that lack it.
	FalsePositives int64
}

// Add adds the counts of another search.
func (c *Counts) Add(other Counts) {
	c.Lookups += other.Lookups
	c.Found += other.Found
	c.FilesOpened += other.FilesOpened
	c.PartsRead += other.PartsRead
	c.BytesRead += other.BytesRead
	c.FalsePositives += other.FalsePositives
}

// FindInfo is what a search did.
type FindInfo struct {
	Counts
	// Failures are the files and folders that may have a key and could not be read.
	Failures []Failure
	// Unindexed are the uncovered files that were read.
	Unindexed []Unindexed
	// Warnings say what was odd, such as a key that no column's type can hold.
	Warnings []string
}

// Find searches the files and the index as they are now. It is [Index.Refresh],
// [Index.View] and [View.Find], and so lists the paths for each call.
func (x *Index) Find(ctx context.Context, keys [][]byte, opts FindOptions, visit func(Match) error) (FindInfo, error) {
	if err := x.Refresh(ctx); err != nil {
		return FindInfo{}, err
	}
	view, err := x.View(ctx, ViewOptions{})
	if err != nil {
		return FindInfo{}, err
	}
	info, err := view.Find(ctx, keys, opts, visit)
	info.Warnings = slices.Concat(view.warnings, info.Warnings)
	return info, err
}

// Find visits the matches of each key in turn, in the order of files and rows. It
// reads each file at most once for all the keys, and gives the first key's matches
// as it finds them. It calls visit, which may be nil, and the options' functions
// from the caller's goroutine. An error from one ends the search.
//
// A key is found as a person would type it, such as "42" in a column of integers.
// A line that cannot be parsed, or is in a file of words, matches as in "grep -wF".
//
// If a file that it opens is not as it was listed, as after a rotation of logs, it lists
// the files again. What it finds then comes last, and no row comes twice.
//
// If some files cannot be read, all the rows that can be are still visited, but no
// key is absent, and the error is [ErrIncomplete].
func (v *View) Find(ctx context.Context, keys [][]byte, opts FindOptions, visit func(Match) error) (FindInfo, error) {
	if err := opts.check(); err != nil {
		return FindInfo{}, err
	}
	column, err := v.columnOf(opts.In)
	if err != nil {
		return FindInfo{}, err
	}

	s := newSearch(v, newKeySet(keys, v.settings.Input), column, opts, visit)
	defer s.close()
	if err := s.run(ctx); err != nil {
		return s.info, err
	}
	if len(s.info.Failures) > 0 {
		return s.info, fmt.Errorf("%w: %w", ErrIncomplete, s.info.Failures[0])
	}
	return s.info, nil
}

// columnOf returns the position of a name among the key columns, or anyColumn for none.
func (v *View) columnOf(name string) (int, error) {
	if name == "" {
		return anyColumn, nil
	}
	keys := v.settings.Input.Keys
	if at := slices.Index(keys, name); at >= 0 {
		return at, nil
	}
	if at := slices.IndexFunc(keys, func(key string) bool { return strings.EqualFold(key, name) }); at >= 0 {
		return at, nil
	}

	option := v.index.option("--in", "FindOptions.In")
	if len(keys) == 0 {
		return 0, fault.Invalid("%s takes one of the index's key columns, and it names none", option)
	}
	return 0, fault.Invalid("%s takes one of the index's key columns, which are %s, and not %q", option, quoteAll(keys, ", "), name)
}
