package main

import (
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/skipstone/skipstone/cmd/skipstone/internal/report"
	"github.com/skipstone/skipstone/internal/input"
	"github.com/skipstone/skipstone/internal/render"
	"github.com/skipstone/skipstone/lookup/index"
	"github.com/skipstone/skipstone/lookup/index/files"
	"github.com/skipstone/skipstone/lookup/store"
)

func (a *app) indexCommand() *cobra.Command {
	x := &indexer{app: a}
	c := &cobra.Command{
		Use:   "index INDEX [PATH...]",
		Short: "Index Parquet, JSON Lines, CSV and key files where they lie",
		Long: `Create an index of some files, or bring it up to date, in one atomic commit. It
reads only new and changed files, forgets those that have gone, and changes none.

INDEX is a directory or s3://bucket/prefix. A PATH is a file, a folder with all
below it, a pattern in quotes, or s3://bucket/prefix. The index remembers its paths
and flags: those that are given replace the old ones, and the others stay.

A file that cannot be indexed is named, and stays uncovered: find reads it whole.
The others are committed, and the exit code is 4.`,
		Example: `  printf 'id,name\n007,Ann\n' > users.csv
  skipstone index users.idx users.csv --key id

  skipstone index traces.idx traces/ --key resource.trace_id
  skipstone index traces.idx
  skipstone index logs.idx 'logs/**/*.log.gz' --format jsonl --key request_id
  skipstone index s3://bucket/index s3://bucket/events --key id`,
		Args: func(c *cobra.Command, args []string) error { return arguments("INDEX")(c, args[:min(len(args), 1)]) },
		RunE: func(c *cobra.Command, args []string) error { return x.run(c, args[0], args[1:]) },
	}
	a.keyFileFlags(c, &x.input)
	flags := c.Flags()
	flags.Func("wasted-reads", "the `number` of parts that an absent key may read for nothing (default 0.002)",
		positiveFloat(&x.options.WastedReads))
	flags.BoolVar(&x.reset, "reset-flags", false, "forget how earlier runs read the files")
	flags.BoolVar(&x.update.Repair, "repair", false, "check the whole index, and read again the files whose entries are damaged")
	flags.BoolVar(&x.update.Rebuild, "rebuild", false, "read every file again")
	return c
}

// indexer is one run of index.
type indexer struct {
	*app
	input   input.Options
	options files.Options
	update  files.UpdateOptions
	reset   bool
}

func (x *indexer) run(c *cobra.Command, location string, paths []string) error {
	ctx := c.Context()
	x.options.Create = len(paths) > 0
	opened, err := x.locate(c, location).OpenFiles(ctx, x.options)
	nothingThere := errors.Is(err, store.ErrNoStore) && !errors.Is(err, store.ErrInvalid)
	if nothingThere && len(paths) == 0 {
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
	if len(paths) > 0 {
		settings.Paths = paths
		settings.Dir, err = os.Getwd()
		if err != nil {
			return err
		}
	}
	x.applyInputFlags(c, &settings.Input)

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
	return x.conclude(info, opened.Stats())
}

// applyInputFlags replaces what the index remembers with the flags that were given.
func (x *indexer) applyInputFlags(c *cobra.Command, in *files.Input) {
	if x.reset {
		*in = files.Input{}
	}
	for flag, apply := range map[string]func(){
		"format":     func() { in.Format = string(x.input.Format) },
		"encoding":   func() { in.Encoding = x.input.Encoding },
		"first-line": func() { in.FirstLine = x.input.FirstLine },
		"key":        func() { in.Key = x.input.Key },
		"trim":       func() { in.Trim = x.input.Trim },
		"hex":        func() { in.Hex = x.hex },
		"delimiter":  func() { in.Delimiter = x.input.Delimiter },
		"no-header":  func() { in.NoHeader = x.input.NoHeader },
		"no-quotes":  func() { in.NoQuotes = x.input.NoQuotes },
		"ragged":     func() { in.Ragged = x.input.Ragged },
	} {
		if c.Flags().Changed(flag) {
			apply()
		}
	}
}

// So many warnings and key columns are shown, so that a quirk of every file does not hide all else.
const (
	mostWarnings   = 10
	mostKeyColumns = 10
)

func (x *indexer) conclude(info files.UpdateInfo, stats index.Stats) error {
	x.printWarnings(info.Warnings)
	if info.Files == 0 {
		x.warnf("there are no files to index")
	}

	if !x.json {
		x.printSummary(info, stats)
	} else if err := x.printJSON(newIndexSummary(info, stats)); err != nil {
		return err
	}

	if len(info.Failures) > 0 {
		return x.failFiles(info.Failures, "could not be indexed; find has to read such a file whole")
	}
	return nil
}

func (x *indexer) printWarnings(warnings []files.Warning) {
	for i, w := range warnings {
		if i == mostWarnings {
			x.warnf("%s left out", render.Counted(len(warnings)-i, "more warning"))
			return
		}
		if w.Files == 1 {
			x.warnf("%s: %s", w.File, w.Text)
		} else {
			x.warnf("%s: %s (likewise in %s)", w.File, w.Text, render.Counted(w.Files-1, "more file"))
		}
	}
}

// indexSummary is what index --json prints.
type indexSummary struct {
	Files     int               `json:"files"`
	Keys      int64             `json:"keys"`
	Added     int               `json:"added"`
	Changed   int               `json:"changed"`
	Removed   int               `json:"removed"`
	Bytes     int64             `json:"bytes"`
	Uncovered []report.Omission `json:"uncovered"`
}

func newIndexSummary(info files.UpdateInfo, stats index.Stats) indexSummary {
	summary := indexSummary{
		Files:     info.Files,
		Keys:      stats.Entries,
		Added:     info.Added,
		Changed:   info.Changed,
		Removed:   info.Removed,
		Bytes:     stats.SizeBytes,
		Uncovered: []report.Omission{},
	}
	for _, f := range info.Failures {
		summary.Uncovered = append(summary.Uncovered, report.Omission{File: f.File, Reason: f.Err.Error()})
	}
	return summary
}

func (x *indexer) printSummary(info files.UpdateInfo, stats index.Stats) {
	fmt.Fprintf(x.stdout, "indexed %s with %s in %s: %s added, %s changed, %s removed",
		render.Counted(info.Files-len(info.Failures), "file"), render.Counted(stats.Entries, "key"), render.Bytes(stats.SizeBytes),
		render.Comma(info.Added), render.Comma(info.Changed), render.Comma(info.Removed))

	// The names show a wrong column for what it is.
	before := ", keyed by"
	for _, column := range info.KeyColumns[:min(len(info.KeyColumns), mostKeyColumns)] {
		fmt.Fprintf(x.stdout, "%s %.80q", before, column)
		before = " or"
	}
	fmt.Fprintln(x.stdout)
}

// failFiles ends a command that did the rest of its work without some files.
func (a *app) failFiles(failures []files.Failure, consequence string) error {
	if err := a.stdout.Flush(); err != nil {
		return err
	}
	for _, f := range failures {
		if cause := f.Err.Error(); strings.Contains(cause, f.File) {
			a.stderr.printf("%s", cause)
		} else {
			a.stderr.printf("%s: %s", f.File, cause)
		}
	}
	a.stderr.printf("%s %s", render.Counted(len(failures), "file"), consequence)
	return exitIO
}
