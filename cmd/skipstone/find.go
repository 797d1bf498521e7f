package main

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"runtime/debug"

	"github.com/spf13/cobra"

	"github.com/skipstone/skipstone/cmd/skipstone/internal/target"
	"github.com/skipstone/skipstone/internal/render"
	"github.com/skipstone/skipstone/lookup/index/files"
)

func (a *app) findCommand() *cobra.Command {
	f := &finder{recordPrinter: recordPrinter{app: a}, printed: map[string]bool{}, failed: map[string]bool{}}
	c := &cobra.Command{
		Use:   "find INDEX {KEY... | --keys FILE|-}",
		Short: "Print every row that has a key, from indexed files",
		Long: `Print every row that has a key: its file, a tab, and the row as JSON. For more
than one KEY, the key comes first. The exit code is 1 if any key is absent.

It lists the index's paths again, so the answer is that of a scan of the files as
they are now. Those that are new or changed are read whole, with a warning.

In Parquet a key is found as a person would type it: 42 in any integer column, a
UUID in either case, 2024-02-29 or 1.50. Text must match exactly.`,
		Example: `  printf 'id,name\n007,Ann\n' > users.csv
  skipstone index users.idx users.csv --key id
  skipstone find users.idx 007

  skipstone find traces.idx 4bf92f3577b34da6a3ce929d0e0e4736
  skipstone find traces.idx --keys wanted.txt --json --stats
  skipstone find logs.idx req-81 --files`,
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
			return f.run(c.Context(), a.locate(c, args[0]))
		},
	}
	flags := c.Flags()
	flags.BoolVar(&f.options.FilesOnly, "files", false, "print only the names of the files that have a key")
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
	recordPrinter
	keys             keySource
	viewOptions      files.ViewOptions
	options          files.FindOptions
	stats            bool
	filterCacheBytes int64

	view  *files.View
	batch keyBatch

	counts   files.Counts
	absent   absentKeys
	printed  map[string]bool // the files that --files has named
	failures []files.Failure
	failed   map[string]bool // the files in failures
}

func (f *finder) run(ctx context.Context, location target.Location) error {
	putOffFirstCollection()
	opened, err := location.OpenFiles(ctx, files.Options{FilterCacheBytes: f.filterCacheBytes})
	if err != nil {
		return err
	}
	defer func() { _ = opened.Close() }()

	f.view, err = opened.View(ctx, f.viewOptions)
	if err != nil {
		return err
	}
	f.warnOfFiles(location)

	if err := f.answerAll(ctx); err != nil {
		return err
	}
	if f.stats {
		if err := f.printStats(opened); err != nil {
			return err
		}
	}
	return f.conclude(opened)
}

func (f *finder) warnOfFiles(location target.Location) {
	if len(f.view.Files()) == 0 {
		f.warnf("there are no files to search")
	}
	uncovered := f.view.Uncovered()
	if len(uncovered) > 0 && !f.options.NoFilters {
		f.warnf("reading %s whole, which the index does not cover, such as %s (%s); to update the index:\n  %s",
			render.Counted(len(uncovered), "file"), uncovered[0].Name, uncovered[0].Status, location.Command("index"))
	}
}

func (f *finder) printStats(opened *files.Index) error {
	stats := opened.Stats()
	return f.printCounts([]count{
		{"lookups", uint64(f.counts.Lookups)},
		{"found", uint64(f.counts.Found)},
		{"files", uint64(len(f.view.Files()))},
		{"files_uncovered", uint64(len(f.view.Uncovered()))},
		{"files_opened", uint64(f.counts.FilesOpened)},
		{"false_positives", uint64(f.counts.FalsePositives)},
		{"bytes_read", uint64(f.counts.BytesRead)},
		{"index_reads", stats.FilterReads},
		{"index_bytes_read", stats.FilterBytesRead},
	})
}

// conclude says what was not read or not found, and returns the exit code for that.
func (f *finder) conclude(opened *files.Index) error {
	if len(f.failures) > 0 {
		return f.failFiles(f.failures, "could not be read, so rows may be missing")
	}

	settings, err := opened.Settings()
	if err != nil {
		return err
	}
	if f.counts.Found < f.counts.Lookups && settings.Input.Hex && !f.hex {
		f.warnf("the files were indexed with --hex, so their keys are bytes; to give one in hexadecimal, pass --hex")
	}
	return f.absent.conclude(f.app, &f.keys, int(f.counts.Lookups), f.json)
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

	bar := f.progress("reading files")
	defer bar.finish()
	options := f.options
	options.Progress = bar.update
	info, err := f.view.Find(ctx, keys, options, func(m files.Match) error {
		bar.finish()
		return f.printMatch(m)
	})

	f.counts.Add(info.Counts)
	for _, failure := range info.Failures {
		if !f.failed[failure.File] {
			f.failed[failure.File] = true
			f.failures = append(f.failures, failure)
		}
	}
	if errors.Is(err, files.ErrIncomplete) { // conclude names the files
		return nil
	}
	return err
}

func (f *finder) printMatch(m files.Match) error {
	if !m.Found {
		f.absent.add(f.app, m.Key)
	}
	switch {
	case f.json:
		return f.printAsJSON(m)
	case !m.Found:
		return nil
	case f.options.FilesOnly:
		return f.printFileOnce(m.File)
	default:
		return f.printRow(m)
	}
}

func (f *finder) printAsJSON(m files.Match) error {
	f.begin(m.Key)
	f.line = fmt.Appendf(f.line, `,"found":%t`, m.Found)
	if m.Found {
		f.add(",")
		f.line = appendMember(f.line, "file", []byte(m.File), false)
	}
	if len(m.Row) > 0 {
		f.add(`,"row":`)
		f.line = append(f.line, m.Row...)
	}
	return f.end()
}

func (f *finder) printFileOnce(name string) error {
	if f.printed[name] {
		return nil
	}
	f.printed[name] = true
	f.line = f.appendText(f.line[:0], []byte(name), false)
	return f.end()
}

func (f *finder) printRow(m files.Match) error {
	f.line = f.line[:0]
	if len(f.keys.given) != 1 {
		f.begin(m.Key)
		f.add("\t")
	}
	f.line = f.appendText(f.line, []byte(m.File), false)
	f.addValue(m.Row)
	return f.end()
}

// putOffFirstCollection lets the heap reach 32 MiB before the collector first runs.
// Most finds end before that, and would spend a third of their time on it.
func putOffFirstCollection() {
	usual := debug.SetGCPercent(800)
	runtime.AddCleanup(new([16]byte), func(percent int) { debug.SetGCPercent(percent) }, usual)
}
