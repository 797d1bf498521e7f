package main

import (
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"github.com/skipstone/skipstone/internal/input"
	"github.com/skipstone/skipstone/lookup/index/files"
	"github.com/skipstone/skipstone/lookup/store"
)

func (a *app) indexCommand() *cobra.Command {
	x := &indexer{app: a}
	c := &cobra.Command{
		Use:   "index INDEX [PATH...]",
		Short: "Index logs, Parquet, JSON and CSV where they lie",
		Long: `Create an index of some files, or bring it up to date, in one atomic commit. It
reads only new and changed files, forgets those that have gone, and changes none.
With --key it indexes those columns, and without, the words of every line.

INDEX is a directory or s3://bucket/prefix. A PATH is a file, a folder with all
below it, a pattern in quotes, or s3://bucket/prefix. The index remembers its paths
and flags: those that are given replace the old ones, and the others stay.

A file that cannot be indexed is named, and stays uncovered: find reads it whole.
The others are committed, and the exit code is 4.`,
		Example: `  printf 'id,name\n007,Ann\n' > users.csv
  skipstone index users.idx users.csv --key id

  skipstone index logs.idx /var/log/app
  skipstone index lake.idx lake/ --key user_id --key email --ignore-case
  skipstone index lake.idx
  skipstone index trail.idx 'trail/**/*.json.gz' --rows Records --key requestID
  skipstone index s3://bucket/index s3://bucket/events --key id`,
		Args: func(c *cobra.Command, args []string) error { return arguments("INDEX")(c, args[:min(len(args), 1)]) },
		RunE: func(c *cobra.Command, args []string) error { return x.run(c, args[0], args[1:]) },
	}
	a.keyFileFlags(c, &x.input)
	flags := c.Flags()
	key := flags.Lookup("key")
	key.Value = &repeated{values: &x.given.Input.Keys}
	key.Usage = "a key's `column`, by name, by a path such as a.b, or by number from 1; may be repeated"
	flags.BoolVar(&x.given.Input.IgnoreCase, "ignore-case", false, "match text keys and words without regard to case")
	flags.BoolVar(&x.given.Input.Words, "words", false, "index text files by the words of their lines (default without --key and --format)")
	flags.StringVar(&x.given.PathsFrom, "paths-from", "", "take more paths from a `file`, one on each line, which find reads again")
	flags.Var(&repeated{values: &x.given.Exclude, emptyClears: true}, "exclude",
		"leave out the files and folders that match a `pattern`; may be repeated")
	flags.BoolVar(&x.given.AllFiles, "all-files", false, "take every data file of a Delta, Iceberg or Hudi table, removed rows included")
	flags.Func("wasted-reads", "the `number` of parts that an absent key may read for nothing (default 0.002)",
		positiveFloat(&x.options.WastedReads))
	flags.BoolVar(&x.reset, "reset-flags", false, "forget the flags of earlier runs, except their paths and --wasted-reads")
	flags.BoolVar(&x.update.Repair, "repair", false, "check the whole index, and read again the files whose entries are damaged")
	flags.BoolVar(&x.update.Rebuild, "rebuild", false, "read every file again, and forget those on a disk that is away")
	return c
}

// indexer is one run of index.
type indexer struct {
	*app
	// The flags that the index remembers: those that load has too, and the others.
	input input.Options
	given files.Settings

	options files.Options
	update  files.UpdateOptions
	reset   bool
}

func (x *indexer) run(c *cobra.Command, path string, paths []string) error {
	ctx := c.Context()
	location := x.locate(c, path)
	x.given.Paths = paths
	x.options.Create = len(paths) > 0 || x.given.PathsFrom != ""
	opened, err := location.OpenFiles(ctx, x.options)
	nothingThere := errors.Is(err, store.ErrNoStore) && !errors.Is(err, store.ErrInvalid)
	if nothingThere && !x.options.Create {
		return fmt.Errorf("%w; to create one, name the files after it", err)
	}
	if err != nil {
		return err
	}
	defer func() { _ = opened.Close() }()

	settings, err := opened.Settings()
	if err != nil {
		return err
	}
	if err := x.applyPaths(c, &settings); err != nil {
		return err
	}
	x.applyFlags(c, &settings)

	checking := x.byteProgress("checking")
	indexing := x.byteProgress("indexing")
	x.update.RepairProgress = checking.update
	x.update.Progress = func(doneBytes, totalBytes int64) {
		checking.finish()
		indexing.update(doneBytes, totalBytes)
	}
	info, err := opened.Update(ctx, settings, x.update)
	checking.finish()
	indexing.finish()
	if err != nil {
		return err
	}

	if err := x.printUpdate(info, opened.Stats()); err != nil {
		return err
	}
	if failures := slices.Concat(info.Unreachable, info.Failures); len(failures) > 0 {
		return x.failFiles(location, settings, failures, "could not be indexed; find has to read such a file whole")
	}
	return nil
}

// applyPaths replaces the paths that the index remembers with those that were given.
// All relative ones start from one folder, so those from another are made absolute.
func (x *indexer) applyPaths(c *cobra.Command, s *files.Settings) error {
	workingDir, err := os.Getwd()
	if err != nil {
		return err
	}
	here := files.Settings{Dir: workingDir, Paths: x.given.Paths}
	if c.Flags().Changed("paths-from") {
		s.PathsFrom = x.given.PathsFrom
	}

	hasPaths, hasList := len(here.Paths) > 0, x.given.PathsFrom != ""
	switch {
	case hasPaths && (hasList || s.PathsFrom == ""):
		s.Dir, s.Paths = "", here.Paths
	case hasPaths:
		s.Paths = here.PathsSeenFrom(s.Dir)
	case hasList:
		s.Dir, s.Paths = "", s.PathsSeenFrom(workingDir)
	}
	return nil
}

// applyFlags replaces what the index remembers with the flags that were given.
func (x *indexer) applyFlags(c *cobra.Command, s *files.Settings) {
	if x.reset {
		*s = files.Settings{Dir: s.Dir, Paths: s.Paths, PathsFrom: s.PathsFrom}
	}
	in := &s.Input
	for flag, apply := range map[string]func(){
		"exclude":     func() { s.Exclude = x.given.Exclude },
		"all-files":   func() { s.AllFiles = x.given.AllFiles },
		"key":         func() { in.Keys, in.DefaultFormat = x.given.Input.Keys, "" },
		"ignore-case": func() { in.IgnoreCase = x.given.Input.IgnoreCase },
		"words":       func() { in.Words = x.given.Input.Words },
		"format":      func() { in.Format = string(x.input.Format) },
		"encoding":    func() { in.Encoding = x.input.Encoding },
		"first-line":  func() { in.FirstLine = x.input.FirstLine },
		"rows":        func() { in.Rows = x.input.Rows },
		"trim":        func() { in.Trim = x.input.Trim },
		"hex":         func() { in.Hex = x.hex },
		"delimiter":   func() { in.Delimiter = x.input.Delimiter },
		"escape":      func() { in.Escape = x.input.Escape },
		"no-header":   func() { in.NoHeader = x.input.NoHeader },
		"no-quotes":   func() { in.NoQuotes = x.input.NoQuotes },
		"ragged":      func() { in.Ragged = x.input.Ragged },
	} {
		if c.Flags().Changed(flag) {
			apply()
		}
	}
}
