package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/skipstone/skipstone/cmd/skipstone/internal/catalog"
	"github.com/skipstone/skipstone/cmd/skipstone/internal/report"
	"github.com/skipstone/skipstone/internal/input"
	"github.com/skipstone/skipstone/internal/render"
	"github.com/skipstone/skipstone/lookup/index"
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
		Example: `  skipstone index traces.idx traces/ --key resource.trace_id
  skipstone index traces.idx
  skipstone index logs.idx 'logs/**/*.log.gz' --format jsonl --key request_id
  skipstone index s3://bucket/index s3://bucket/events --key id`,
		Args: func(c *cobra.Command, args []string) error { return arguments("INDEX")(c, args[:min(len(args), 1)]) },
		RunE: func(c *cobra.Command, args []string) error { return x.run(c, args[0], args[1:]) },
	}
	a.keyFileFlags(c, &x.input)
	flags := c.Flags()
	flags.Func("wasted-reads", "the `number` of parts that an absent key may read for nothing (default 0.002)", positiveFloat(&x.options.WastedReads))
	flags.BoolVar(&x.reset, "reset-flags", false, "forget how earlier runs read the files")
	flags.BoolVar(&x.repair, "repair", false, "check the whole index, and read again the files whose entries are damaged")
	flags.BoolVar(&x.rebuild, "rebuild", false, "read every file again")
	return c
}

type indexer struct {
	*app
	input                  input.Options
	options                index.Options
	reset, repair, rebuild bool
}

func (x *indexer) run(c *cobra.Command, path string, paths []string) (err error) {
	ctx := c.Context()
	x.input.Hex, x.options.Create = x.hex, len(paths) > 0
	cat, err := x.locate(c, path).OpenCatalog(ctx, x.options)
	if errors.Is(err, store.ErrNoStore) && !errors.Is(err, store.ErrInvalid) && len(paths) == 0 {
		return fmt.Errorf("%w; to create one, name the files after it", err)
	} else if err != nil {
		return err
	}
	defer func() { _ = cat.Close() }()

	u := catalog.Update{Resize: x.options.WastedReads != 0}
	if cat.Settings != nil {
		u.Settings = *cat.Settings
	}
	if len(paths) > 0 {
		u.Paths = paths
		if u.Dir, err = os.Getwd(); err != nil {
			return err
		}
	}
	if err := u.SetFlags(x.input, func(flag string) bool { return x.reset || c.Flags().Changed(flag) }); err != nil {
		return err
	}
	if u.Again, err = x.toReadAgain(ctx, cat); err != nil {
		return err
	}
	bar := x.byteProgress("indexing")
	u.Progress = bar.update
	outcome, err := cat.Update(ctx, u)
	if bar.finish(); err != nil {
		return err
	}
	if _, err := cat.Clean(ctx, store.CleanOptions{}); err != nil && ctx.Err() == nil {
		x.warnf("the index is up to date, but its unused files stay until the next run: %v", err)
	}
	return x.conclude(outcome, cat.Stats())
}

func (x *indexer) toReadAgain(ctx context.Context, cat *catalog.Catalog) (func(name string) bool, error) {
	if x.rebuild || !x.repair {
		return func(string) bool { return x.rebuild }, nil
	}
	bar := x.byteProgress("checking")
	defer bar.finish()
	faults, err := cat.Verify(ctx, store.VerifyOptions{Progress: bar.update})
	affected := map[string]bool{}
	for _, f := range faults {
		for _, file := range f.Affected {
			affected[file.Name] = true
		}
	}
	return func(name string) bool { return affected[name] }, err
}

// mostWarnings keeps a quirk that every file has from hiding all else.
const mostWarnings = 10

func (x *indexer) conclude(o *catalog.Outcome, stats index.Stats) error {
	for _, warning := range o.Warnings[:min(len(o.Warnings), mostWarnings)] {
		x.warnf("%s", warning)
	}
	if more := len(o.Warnings) - mostWarnings; more > 0 {
		x.warnf("%s left out", render.Counted(more, "more warning"))
	}
	if o.Files == 0 {
		x.warnf("there are no files to index")
	}
	if err := x.printSummary(o, stats); err != nil || len(o.Failures) == 0 {
		return err
	}
	return x.failFiles(o.Failures, "could not be indexed; find has to read such a file whole")
}

func (x *indexer) printSummary(o *catalog.Outcome, stats index.Stats) error {
	if x.json {
		uncovered := []report.Omission{}
		for _, f := range o.Failures {
			uncovered = append(uncovered, report.Omission{File: f.File, Reason: f.Err.Error()})
		}
		return x.printJSON(struct {
			Files     int               `json:"files"`
			Keys      int64             `json:"keys"`
			Added     int               `json:"added"`
			Changed   int               `json:"changed"`
			Removed   int               `json:"removed"`
			Bytes     int64             `json:"bytes"`
			Uncovered []report.Omission `json:"uncovered"`
		}{o.Files, stats.Entries, o.Added, o.Changed, o.Removed, stats.SizeBytes, uncovered})
	}
	fmt.Fprintf(x.stdout, "indexed %s with %s in %s: %s added, %s changed, %s removed",
		render.Counted(o.Files-len(o.Failures), "file"), render.Counted(stats.Entries, "key"), render.Bytes(stats.SizeBytes),
		render.Comma(o.Added), render.Comma(o.Changed), render.Comma(o.Removed))
	for i, column := range o.KeyColumns[:min(len(o.KeyColumns), mostWarnings)] { // which shows a wrong column
		fmt.Fprintf(x.stdout, "%s %.80q", [...]string{", keyed by", " or"}[min(i, 1)], column)
	}
	fmt.Fprintln(x.stdout)
	return nil
}

// failFiles ends a command that did the rest of its work without some files.
func (a *app) failFiles(failures []catalog.Failure, consequence string) error {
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
