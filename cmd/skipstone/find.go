package main

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"runtime/debug"
	"slices"

	"github.com/spf13/cobra"

	"github.com/skipstone/skipstone/cmd/skipstone/internal/catalog"
	"github.com/skipstone/skipstone/cmd/skipstone/internal/target"
	"github.com/skipstone/skipstone/internal/render"
	"github.com/skipstone/skipstone/lookup/index"
)

func (a *app) findCommand() *cobra.Command {
	f := &finder{recordPrinter: recordPrinter{app: a}, printed: map[string]bool{}}
	c := &cobra.Command{
		Use:   "find INDEX {KEY... | --keys FILE|-}",
		Short: "Print every row that has a key, from indexed files",
		Long: `Print every row that has a key: its file, a tab, and the row as JSON. For more
than one KEY, the key comes first. The exit code is 1 if any key is absent.

It lists the index's paths again, so the answer is that of a scan of the files as
they are now. Those that are new or changed are read whole, with a warning.

In Parquet a key is found as a person would type it: 42 in any integer column, a
UUID in either case, 2024-02-29 or 1.50. Text must match exactly.`,
		Example: `  skipstone find traces.idx 4bf92f3577b34da6a3ce929d0e0e4736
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
	flags.BoolVar(&f.noCheck, "no-check", false, "do not list the paths again, and so miss what has changed since index ran")
	flags.Func("filter-cache", "keep this `size` of the index in memory (default 256MiB)", positiveBytes(&f.filterCacheBytes))
	flags.Func("cache", "keep this `size` of found rows in memory, and the rest in a temporary file (default 32MiB)", positiveBytes(&f.options.MemoryBytes))
	f.keys.flags(a, c)
	return c
}

// Each batch of keys may read every file, so batches are large.
const (
	findBatchKeys  = 1 << 18
	findBatchBytes = 16 << 20
)

type finder struct {
	recordPrinter
	keys             keySource
	options          catalog.FindOptions
	stats, noCheck   bool
	filterCacheBytes int64

	finder   *catalog.Finder
	bar      *progress
	batch    keyBatch
	absent   absentKeys
	printed  map[string]bool // by --files
	failures []catalog.Failure
}

func (f *finder) run(ctx context.Context, location target.Location) error {
	putOffFirstCollection()
	cat, err := location.OpenCatalog(ctx, index.Options{FilterCacheBytes: f.filterCacheBytes})
	if err != nil {
		return err
	}
	defer func() { _ = cat.Close() }()
	listing, err := f.list(ctx, cat)
	if err != nil {
		return err
	}
	if len(listing.Files) == 0 {
		f.warnf("there are no files to search")
	}
	uncovered := listing.Uncovered()
	if len(uncovered) > 0 && !f.options.NoFilters {
		f.warnf("reading %s whole, which the index does not cover, such as %s (%s); to update the index:\n  %s",
			render.Counted(len(uncovered), "file"), cat.Settings.Namer()(uncovered[0].Name), uncovered[0].Status, location.Command("index"))
	}
	f.options.Progress = func(done, total int64) { f.bar.update(done, total) }
	if f.finder, err = cat.NewFinder(listing, f.options); err != nil {
		return err
	}
	if err := f.answerAll(ctx); err != nil {
		return err
	}
	if f.stats {
		n, s := f.finder.Counts, cat.Stats()
		err := f.printCounts([]count{
			{"lookups", uint64(n.Lookups)}, {"found", uint64(n.Found)},
			{"files", uint64(len(listing.Files))}, {"files_uncovered", uint64(len(uncovered))},
			{"files_opened", uint64(n.FilesOpened)}, {"false_positives", uint64(n.FalsePositives)}, {"bytes_read", uint64(n.BytesRead)},
			{"index_reads", s.FilterReads}, {"index_bytes_read", s.FilterBytesRead},
		})
		if err != nil {
			return err
		}
	}
	if len(f.failures) > 0 {
		return f.failFiles(f.failures, "could not be read, so rows may be missing")
	}
	if f.absent.n > 0 && cat.Settings.Input.Hex && !f.hex {
		f.warnf("the files were indexed with --hex, so their keys are bytes; to give one in hexadecimal, pass --hex")
	}
	return f.absent.conclude(f.app, &f.keys, int(f.finder.Lookups), f.json)
}

func (f *finder) list(ctx context.Context, cat *catalog.Catalog) (*catalog.Listing, error) {
	if f.noCheck {
		return cat.Recorded()
	}
	return cat.List(ctx)
}

func (f *finder) answerAll(ctx context.Context) error {
	f.keys.quiet = true // the time goes to the files
	f.keys.onWait = func() error {
		if err := f.answerBatch(ctx); err != nil {
			return err
		}
		return f.stdout.Flush()
	}
	err := f.keys.each(ctx, f.app, "", func(key []byte) error {
		if f.batch.add(key); len(f.batch.keys) < findBatchKeys && len(f.batch.bytes) < findBatchBytes {
			return nil
		}
		return f.answerBatch(ctx)
	})
	if ctx.Err() != nil {
		return ctx.Err()
	}
	return errors.Join(f.answerBatch(ctx), err)
}

func (f *finder) answerBatch(ctx context.Context) error {
	keys := f.batch.take()
	if len(keys) == 0 {
		return nil
	}
	f.bar = f.progress("reading files")
	defer f.bar.finish()
	failures, err := f.finder.Find(ctx, keys, f.printMatch)
	for _, failure := range failures {
		if !slices.ContainsFunc(f.failures, func(known catalog.Failure) bool { return known.File == failure.File }) {
			f.failures = append(f.failures, failure)
		}
	}
	return err
}

func (f *finder) printMatch(m catalog.Match) error {
	f.bar.finish()
	found := m.File != ""
	if !found {
		f.absent.add(f.app, m.Key)
	}
	switch {
	case f.json:
		f.begin(m.Key)
		if f.line = fmt.Appendf(f.line, `,"found":%t`, found); found {
			f.line = appendMember(append(f.line, ','), "file", []byte(m.File), false)
		}
		if len(m.Row) > 0 {
			f.add(`,"row":`)
			f.line = append(f.line, m.Row...)
		}
	case !found || f.printed[m.File]:
		return nil
	case f.options.FilesOnly:
		f.printed[m.File], f.line = true, f.appendText(f.line[:0], []byte(m.File), false)
	default:
		if f.line = f.line[:0]; len(f.keys.given) != 1 {
			f.begin(m.Key)
			f.add("\t")
		}
		f.line = f.appendText(f.line, []byte(m.File), false)
		f.addValue(m.Row)
	}
	return f.end()
}

// putOffFirstCollection lets the heap reach 32 MiB before the collector first runs.
// Most finds end before that, and would spend a third of their time on it.
func putOffFirstCollection() {
	usual := debug.SetGCPercent(800)
	runtime.AddCleanup(new([16]byte), func(percent int) { debug.SetGCPercent(percent) }, usual)
}
