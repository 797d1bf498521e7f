package files

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/skipstone/skipstone/internal/fault"
	"github.com/skipstone/skipstone/internal/parallel"
	"github.com/skipstone/skipstone/lookup/index/files/internal/spool"
)

// ErrIncomplete means that a search could not read some files, so rows may be
// missing. [FindInfo.Failures] names the files.
var ErrIncomplete = errors.New("rows may be missing")

// FindOptions say how much a search does.
type FindOptions struct {
	// FilesOnly gives one Match, with no Row, for each file that has a key.
	FilesOnly bool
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

const defaultMemoryBytes = 32 << 20

// Match is a row that has a key, or says that no row has it.
type Match struct {
	// Key is one of the keys that were asked for, and Position is its index among them.
	Key      []byte
	Position int
	// Found is false in the one Match of an absent key, which has no File or Row.
	Found bool
	// File is the [File.Name] of the row's file.
	File string
	// Row is the whole row as JSON. It is valid only during the call that is given it.
	Row []byte
}

// Counts are the work of one search, or of several.
type Counts struct {
	// Lookups counts the keys that were asked for, and Found those that some row has.
	Lookups, Found int64
	// FilesOpened and BytesRead are of the files, and not of the index.
	FilesOpened, BytesRead int64
	// FalsePositives counts, for each key, the parts that the index named and that lack it.
	FalsePositives int64
}

// Add adds the counts of another search.
func (c *Counts) Add(other Counts) {
	c.Lookups += other.Lookups
	c.Found += other.Found
	c.FilesOpened += other.FilesOpened
	c.BytesRead += other.BytesRead
	c.FalsePositives += other.FalsePositives
}

// FindInfo is what a search did.
type FindInfo struct {
	Counts
	// Failures are the files that may have a key and could not be read.
	Failures []Failure
}

// Find visits the matches of each key in turn, in the order of files and rows. It
// reads each file at most once for all the keys, and calls visit from the caller's
// goroutine. An error from visit ends the search.
//
// In Parquet a key is found as a person would type it, such as "42" in a column of
// integers. Text must match exactly.
//
// If some files cannot be read, the rows of the others are still visited, but no
// key is called absent, and the error is [ErrIncomplete].
func (v *View) Find(ctx context.Context, keys [][]byte, opts FindOptions, visit func(Match) error) (FindInfo, error) {
	if opts.MemoryBytes < 0 {
		return FindInfo{}, fault.Invalid("MemoryBytes is negative: %d", opts.MemoryBytes)
	}
	s := &search{view: v, opts: opts, keys: newKeySet(keys), rows: spool.New(cmp.Or(opts.MemoryBytes, defaultMemoryBytes))}
	defer s.rows.Close()

	if err := s.plan(ctx); err != nil {
		return FindInfo{}, err
	}
	if err := s.readFiles(ctx); err != nil {
		return FindInfo{}, err
	}

	info := s.summariseReads()
	if err := s.visitMatches(&info, visit); err != nil {
		return info, err
	}
	if len(info.Failures) > 0 {
		first := info.Failures[0]
		return info, fmt.Errorf("%w: cannot read %s: %w", ErrIncomplete, first.File, first.Err)
	}
	return info, nil
}

// search is one call of Find.
type search struct {
	view  *View
	opts  FindOptions
	keys  *keySet
	reads []*fileSearch // in the order of the files
	rows  *spool.Spool
}

// readFiles puts the rows that have a key in the spool.
func (s *search) readFiles(ctx context.Context) error {
	progress := parallel.NewProgress(s.opts.Progress, int64(len(s.reads)))
	return s.view.reader.each(ctx, len(s.reads), func(i int) error {
		s.reads[i].run(ctx)
		progress.Add(1)
		return errors.Join(ctx.Err(), s.rows.Err())
	})
}

func (s *search) summariseReads() FindInfo {
	var info FindInfo
	for _, r := range s.reads {
		info.Add(r.counts)
		if r.err != nil {
			info.Failures = append(info.Failures, Failure{File: r.file.Name, Err: r.err})
		}
	}
	return info
}

// fileRun is some rows of one key in one file.
type fileRun struct {
	file string
	run  spool.Run
}

// visitMatches gives out the rows in the order of the keys, and counts the keys in info.
func (s *search) visitMatches(info *FindInfo, visit func(Match) error) error {
	byKey := make([][]fileRun, len(s.keys.distinct))
	for _, r := range s.reads {
		for _, run := range r.runs {
			byKey[run.Key] = append(byKey[run.Key], fileRun{file: r.file.Name, run: run})
		}
	}

	for position, number := range s.keys.numbers {
		match := Match{Key: s.keys.distinct[number], Position: position}
		runs := byKey[number]
		info.Lookups++

		var err error
		if len(runs) > 0 {
			info.Found++
			err = s.visitRows(match, runs, visit)
		} else if len(info.Failures) == 0 {
			err = visit(match)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (s *search) visitRows(match Match, runs []fileRun, visit func(Match) error) error {
	match.Found = true
	for _, r := range runs {
		match.File = r.file
		err := s.rows.Each(r.run, func(row []byte) error {
			match.Row = row
			return visit(match)
		})
		if err != nil {
			return err
		}
	}
	return nil
}
