package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"runtime"
	"runtime/debug"
	"slices"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/skipstone/skipstone/cmd/skipstone/internal/target"
	"github.com/skipstone/skipstone/internal/render"
	"github.com/skipstone/skipstone/lookup/index/files"
)

func (a *app) findCommand() *cobra.Command {
	f := &finder{app: a, warned: map[string]bool{}, failed: map[string]bool{}}
	c := &cobra.Command{
		Use:   "find INDEX {KEY... | --keys FILE|-}",
		Short: "Print every row that has a key, from indexed files",
		Long: `Print every row that has a key: its file, a tab, and the row as JSON, or a line
of a log as it stands. For more than one KEY, the key comes first. The exit code
is 1 if any key is absent.

It lists the index's paths again, so the answer is that of a scan of the files as
they are now. What the index does not have yet is scanned, with a warning unless
it is the small tail of a log in use.

A key is found as a person would type it: 42 in any column of numbers, a UUID in
either case, 2024-02-29 or 1.50. In a line it matches as in grep -wF.`,
		Example: `  printf 'id,name\n007,Ann\n' > users.csv
  skipstone index users.idx users.csv --key id
  skipstone find users.idx 007

  skipstone find logs.idx 10.2.3.4 --context 2
  skipstone find lake.idx ann@example.com 1003 --count --files
  skipstone find lake.idx 1003 --in user_id --limit 10
  skipstone find traces.idx --keys wanted.txt --json --stats`,
		Args: func(c *cobra.Command, args []string) error {
			if len(args) == 0 {
				return errors.New("missing INDEX")
			}
			return f.keys.checkArguments(c, args)
		},
		RunE: func(c *cobra.Command, args []string) error {
			if err := f.keys.parse(a, args[1:]); err != nil {
				return err
			}
			f.location = a.locate(c, args[0])
			return f.run(c.Context())
		},
	}
	flags := c.Flags()
	flags.Func("in", "only matches in this one of the index's key `column`s", nonEmpty(&f.options.In))
	flags.BoolVar(&f.printer.files, "files", false, "print only the names of the files that have a key")
	flags.BoolVar(&f.printer.count, "count", false, "print only how many rows each key has; with --files, in each file")
	flags.Func("limit", "print at most this `number` of rows for each key, and then stop reading", positiveInt(&f.limit))
	flags.Func("context", "in a text file, also print this `number` of lines before and after each match", f.setContext)
	flags.BoolVar(&f.stats, "stats", false, "end with the counts of files and reads")
	flags.BoolVar(&f.options.NoFilters, "no-filters", false, "read every file")
	flags.BoolVar(&f.viewOptions.NoListing, "no-check", false, "do not list the paths again, and so miss what has changed since index ran")
	flags.Func("filter-cache", "keep this `size` of the index in memory (default 256MiB)", positiveBytes(&f.filterCacheBytes))
	flags.Func("cache", "keep this `size` of found rows in memory, and the rest in a temporary file (default 32MiB)",
		positiveBytes(&f.options.MemoryBytes))
	f.keys.flags(a, c)
	return c
}

// Each batch of keys may read every file, so batches are large.
const (
	findBatchKeys  = 1 << 18
	findBatchBytes = 16 << 20
)

// finder is one run of find.
type finder struct {
	*app
	location         target.Location
	keys             keySource
	viewOptions      files.ViewOptions
	options          files.FindOptions
	limit            int
	stats            bool
	filterCacheBytes int64

	index   *files.Index
	view    *files.View // of the latest batch
	batch   keyBatch
	printer matchPrinter

	counts   files.Counts
	absent   absentKeys
	warned   map[string]bool
	failures []files.Failure
	failed   map[string]bool // the files in failures
}

func (f *finder) setContext(text string) error {
	lines, err := strconv.Atoi(text)
	if err != nil || lines < 0 || lines > files.MaxContext {
		return fmt.Errorf("want a whole number from 0 to %s", render.Comma(files.MaxContext))
	}
	f.printer.context = lines
	return nil
}

func (f *finder) run(ctx context.Context) (err error) {
	putOffFirstCollection()
	f.printer.app = f.app
	f.printer.withKey = len(f.keys.given) != 1
	f.options.Limit = int64(f.limit)
	f.printer.colours = f.terminal && os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb"
	f.options.Context = f.printer.context
	f.options.ContextOnce = !f.json
	f.options.Count = f.printer.count
	f.options.FilesOnly = f.printer.files && !f.printer.count

	f.index, err = f.location.OpenFiles(ctx, files.Options{FilterCacheBytes: f.filterCacheBytes})
	if err != nil {
		return err
	}
	defer func() { _ = f.index.Close() }()

	if err := f.answerAll(ctx); err != nil {
		return err
	}
	if f.view == nil { // there was no key
		if err := f.look(ctx); err != nil {
			return err
		}
	}
	if f.stats {
		if err := f.printStats(); err != nil {
			return err
		}
	}
	return f.conclude()
}

// look takes a new view. Keys from a stream may come long after the index was opened.
func (f *finder) look(ctx context.Context) error {
	if f.view != nil || f.keys.isStream() {
		if err := f.index.Refresh(ctx); err != nil {
			return err
		}
	}
	view, err := f.index.View(ctx, f.viewOptions)
	if err != nil {
		return err
	}
	f.view = view
	settings, err := f.index.Settings()
	if err != nil {
		return err
	}
	f.printer.ignoreCase = settings.Input.IgnoreCase

	f.warnOnce(view.Warnings()...)
	if len(view.Files()) == 0 && len(view.Unreachable()) == 0 {
		f.warnOnce("there are no files to search")
	}
	return nil
}

// warnOfUnindexed keeps quiet about logs in use, which are always a little ahead of their index.
func (f *finder) warnOfUnindexed(unindexed []files.Unindexed) {
	unindexed = slices.DeleteFunc(unindexed, func(u files.Unindexed) bool { return u.Live })
	if len(unindexed) == 0 {
		return
	}
	extent := " whole"
	if slices.ContainsFunc(unindexed, func(u files.Unindexed) bool { return u.SizeBytes < u.File.SizeBytes }) {
		extent = " whole or in part"
	}
	example := render.Printable(unindexed[0].File.Name) + " (" + string(unindexed[0].File.Status) + ")"
	f.warnOnce("reading " + render.Counted(len(unindexed), "file") + extent + ", which the index does not cover, such as " +
		example + "; to update the index:\n  " + f.location.Command("index"))
}

// warnOnce leaves out what an earlier batch has said.
func (f *finder) warnOnce(texts ...string) {
	for _, text := range texts {
		if !f.warned[text] {
			f.warned[text] = true
			f.warnf("%s", text)
		}
	}
}

func (f *finder) printStats() error {
	stats := f.index.Stats()
	return f.printCounts([]count{
		{"lookups", uint64(f.counts.Lookups)},
		{"found", uint64(f.counts.Found)},
		{"files", uint64(len(f.view.Files()))},
		{"files_uncovered", uint64(len(f.view.Uncovered()))},
		{"passed_over", uint64(len(f.view.PassedOver()))},
		{"files_opened", uint64(f.counts.FilesOpened)},
		{"parts_read", uint64(f.counts.PartsRead)},
		{"false_positives", uint64(f.counts.FalsePositives)},
		{"bytes_read", uint64(f.counts.BytesRead)},
		{"index_reads", stats.FilterReads},
		{"index_bytes_read", stats.FilterBytesRead},
	})
}

// conclude says what was not read or not found, and returns the exit code for that.
func (f *finder) conclude() error {
	if len(f.failures) == 0 && f.absent.n == 0 {
		return nil
	}
	settings, err := f.index.Settings()
	if err != nil {
		return err
	}
	if len(f.failures) > 0 {
		return f.failFiles(f.location, settings, f.failures, "could not be read, so rows may be missing")
	}

	if settings.Input.Hex && !f.hex {
		f.warnf("the files were indexed with --hex, so their keys are bytes; to give one in hexadecimal, pass --hex")
	}
	isListed := f.json || (f.printer.count && !f.printer.files)
	return f.absent.conclude(f.app, &f.keys, int(f.counts.Lookups), isListed)
}

// answerAll answers a batch whenever it is full, or the producer of keys is slow.
func (f *finder) answerAll(ctx context.Context) error {
	f.keys.quiet = true // the time goes to the files
	f.keys.onWait = func() error {
		if err := f.answerBatch(ctx); err != nil {
			return err
		}
		return f.stdout.Flush()
	}

	keysErr := f.keys.each(ctx, f.app, "", func(key []byte) error {
		f.batch.add(key)
		if len(f.batch.keys) < findBatchKeys && len(f.batch.bytes) < findBatchBytes {
			return nil
		}
		return f.answerBatch(ctx)
	})
	if ctx.Err() != nil {
		return ctx.Err()
	}

	// The keys before a bad one are answered too.
	return errors.Join(f.answerBatch(ctx), keysErr)
}

func (f *finder) answerBatch(ctx context.Context) error {
	keys := f.batch.take()
	if len(keys) == 0 {
		return nil
	}
	if err := f.look(ctx); err != nil {
		return err
	}

	bar := f.progress("reading files")
	defer bar.finish()
	options := f.options
	options.Progress = func(done, total int64) {
		_ = f.stdout.Flush() // the next write reports a failure
		bar.update(done, total)
	}
	options.Answered = func(answer files.Answer) error {
		bar.finish()
		if answer.Absent() {
			f.absent.add(f.app, answer.Key)
		}
		return f.printer.printAnswer(answer)
	}
	var visit func(files.Match) error
	if f.printer.printsMatches() {
		visit = func(m files.Match) error {
			bar.finish()
			if err := f.printer.printMatch(m); err != nil || !f.terminal {
				return err
			}
			return f.stdout.Flush()
		}
	}
	info, err := f.view.Find(ctx, keys, options, visit)

	f.counts.Add(info.Counts)
	f.warnOfUnindexed(info.Unindexed)
	f.warnOnce(info.Warnings...)
	for _, failure := range info.Failures {
		if !f.failed[failure.File] {
			f.failed[failure.File] = true
			f.failures = append(f.failures, failure)
		}
	}
	if errors.Is(err, files.ErrIncomplete) { // conclude names the files
		return nil
	}
	return errors.Join(err, f.printer.release())
}

// putOffFirstCollection lets the heap reach 32 MiB before the collector first runs.
// Most finds end before that, and would spend a third of their time on it.
func putOffFirstCollection() {
	usual := debug.SetGCPercent(800)
	runtime.AddCleanup(new([16]byte), func(percent int) { debug.SetGCPercent(percent) }, usual)
}
