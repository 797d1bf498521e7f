package main

import (
	"bytes"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/skipstone/skipstone/cmd/skipstone/internal/pebblebench"
	"github.com/skipstone/skipstone/cmd/skipstone/internal/target"
	"github.com/skipstone/skipstone/internal/bench/storebench"
	"github.com/skipstone/skipstone/internal/fault"
	"github.com/skipstone/skipstone/internal/input"
	"github.com/skipstone/skipstone/internal/render"
	"github.com/skipstone/skipstone/segment/sst"
)

// benchFlags are the flags of bench, for every kind of target.
type benchFlags struct {
	opts     storebench.Options
	keys     keySource
	htmlPath string
	family   string
}

func (a *app) benchCommand() *cobra.Command {
	var f benchFlags
	c := &cobra.Command{
		Use:   "bench [STORE|INDEX|DATABASE]",
		Short: "Measure lookups with filters on and off",
		Long: `Make the same lookups with filters on and off, check every answer, and
print latency, reads, bytes and opens side by side.

Without STORE it builds the standard workload in a temporary folder, about
200 MB, and removes it afterwards. A STORE is never changed: its present keys
are sampled, and absent ones are made to look like them, unless --keys gives
your own. --filter, --fpr and --bits-per-key add a run with such a filter for
each segment, built in memory.

Each run stops after a few seconds, and says so, unless --lookups is given.

For an INDEX it finds keys in your own files, with the index and by a scan.

For a DATABASE of Pebble, RocksDB or LevelDB it times nothing, and never opens the
engine. It replays the keys against the levels, and counts table reads and filter
memory as they are today, with no filters, with each of Skipstone's kinds and,
for Pebble, with one filter in front. --filter, --fpr and --bits-per-key add a
run with such table filters. It ends with a verdict: what to change, if anything.`,
		Example: `  skipstone bench --segments 8 --segment-keys 1000 --lookups 500

  skipstone bench
  skipstone bench --mixed --vs pebble --html report.html
  skipstone bench users.db --miss-ratio 90% --cold
  skipstone bench users.db --keys requests.txt --latency 20ms
  skipstone bench users.db --filter ribbon --fpr 0.01%
  skipstone bench traces.idx --keys requests.txt
  skipstone bench /var/lib/app/rocksdb --keys requests.txt`,
		Args: arguments("[STORE, INDEX or DATABASE]"),
		RunE: func(c *cobra.Command, args []string) error { return a.runBench(c, args, &f) },
	}
	f.define(a, c)
	return c
}

func (f *benchFlags) define(a *app, c *cobra.Command) {
	opts := &f.opts
	flags := c.Flags()
	flags.SortFlags = false

	flags.Func("segments", "the `number` of segments to generate (default 128)", positiveInt(&opts.Segments))
	flags.Func("segment-keys", "the `number` of keys in each (default 20000)", positiveInt(&opts.SegmentKeys))
	flags.BoolVar(&opts.Mixed, "mixed", false, "commit segments of 1,000 to 100,000 keys, one at a time")

	flags.Func("lookups", "make this `number` of lookups, however long it takes (default: up to 10000 in a store)", positiveInt(&opts.Lookups))
	flags.Func("miss-ratio", "the `share` of lookups for absent keys, as 0.9 or 90% (default: half, or as in --keys)", f.setMissRatio)

	flags.Func("cache", "keep this `size` of block indexes and data blocks (default 256MiB)", positiveBytes(&opts.CacheBytes))
	flags.Func("filter-cache", "read routing filters as needed, and keep this `size` of them (default: load all)",
		positiveBytes(&opts.FilterCacheBytes))
	flags.BoolVar(&opts.Cold, "cold", false, "drop the files from the page cache before each run")
	flags.Func("latency", "simulate storage that adds this `time` to each read, such as 20ms", f.setLatency)

	flags.Func("vs", "also measure this `engine` on a copy of the data: pebble", f.setBaseline)
	_ = c.RegisterFlagCompletionFunc("vs", cobra.FixedCompletions([]string{"pebble"}, cobra.ShellCompDirectiveNoFileComp))
	flags.Func("html", "also sweep segment counts and filter sizes, and chart it all in this `file`", nonEmpty(&f.htmlPath))
	flags.Func("family", "the column `family` of a RocksDB database to look in", nonEmpty(&f.family))
	filterFlags(c, &opts.Filter)
	f.keys.flags(a, c)
}

func (f *benchFlags) setMissRatio(text string) error {
	ratio, err := parseFraction(text)
	if err != nil {
		return err
	}
	f.opts.MissRatio = &ratio
	return nil
}

func (f *benchFlags) setLatency(text string) error {
	latency, err := time.ParseDuration(text)
	if err != nil {
		return errors.New("want a time with its unit, such as 200us or 20ms")
	}
	f.opts.Latency = latency
	return nil
}

func (f *benchFlags) setBaseline(text string) error {
	if !strings.EqualFold(text, "pebble") {
		return errors.New("want pebble")
	}
	f.opts.Baseline = pebblebench.Baseline
	return nil
}

// runBench picks the benchmark that suits the target.
func (a *app) runBench(c *cobra.Command, args []string, f *benchFlags) error {
	ctx := c.Context()
	keys, err := a.benchKeys(ctx, &f.keys)
	if err != nil {
		return err
	}
	opts := f.opts
	opts.Keys = keys

	if len(args) > 0 && target.IsDatabase(ctx, a.locate(c, args[0])) {
		replay := sst.ReplayOptions{Keys: opts.Keys, Lookups: opts.Lookups, Family: f.family, TableFilter: opts.Filter}
		return a.benchDatabase(c, args[0], replay, f.htmlPath)
	}
	if f.family != "" {
		return fault.Invalid("--family applies only to a RocksDB database")
	}
	if len(args) > 0 && a.locate(c, args[0]).IsIndex(ctx) {
		return a.benchIndex(c, a.locate(c, args[0]), opts.Selection, f.htmlPath)
	}
	return a.benchStore(c, args, opts, f.htmlPath)
}

// benchKeys reads --keys. They are held in memory, so their number is capped.
func (a *app) benchKeys(ctx context.Context, source *keySource) (keys [][]byte, err error) {
	const maxKeys = 10_000_000
	if source.path == "" && source.input != (input.Options{}) {
		return nil, errNoKeyFile("--keys")
	}
	errEnough := errors.New("enough keys")
	err = source.each(ctx, a, "reading keys", func(key []byte) error {
		if len(keys) == maxKeys {
			return errEnough
		}
		keys = append(keys, bytes.Clone(key))
		return nil
	})
	switch {
	case errors.Is(err, errEnough):
		a.warnf("only the first %s are used", render.Counted(maxKeys, "key"))
		return keys, nil
	case err == nil && source.path != "" && len(keys) == 0:
		return nil, fault.Invalid("--keys gave no key to look up")
	}
	return keys, err
}

// benchStore measures the store that args names, or else a generated one.
func (a *app) benchStore(c *cobra.Command, args []string, opts storebench.Options, htmlPath string) error {
	if htmlPath != "" {
		if err := checkPagePath(htmlPath); err != nil {
			return err
		}
		opts.Sweeps = true
	}
	report, err := a.measureStore(c, args, opts)
	if err != nil {
		return err
	}

	// The page is written even if the output is closed, since the figures took time to get.
	err = a.printStoreBench(report)
	for _, warning := range report.Warnings {
		a.warnf("%s", warning)
	}
	if htmlPath != "" {
		err = errors.Join(err, writePage(htmlPath, report.WriteHTML))
	}
	return err
}

// printStoreBench also flushes, so that the warnings come last, where they are seen.
func (a *app) printStoreBench(report *storebench.Report) error {
	var err error
	if a.json {
		err = a.printJSON(report)
	} else {
		err = report.WriteText(a.stdout)
	}
	if err != nil {
		return err
	}
	return a.stdout.Flush()
}

// measureStore runs the benchmark under a bar for each of its stages.
func (a *app) measureStore(c *cobra.Command, args []string, opts storebench.Options) (*storebench.Report, error) {
	bar := a.progress("")
	defer func() { bar.finish() }()
	opts.Logger = a.logger
	opts.Progress = func(stage string, done, total int64) {
		if stage != bar.label {
			bar.finish()
			bar = a.progress(stage)
		}
		bar.update(done, total)
	}

	ctx := c.Context()
	if len(args) == 0 {
		return storebench.Standard(ctx, opts)
	}
	storage, err := a.locate(c, args[0]).Storage(ctx)
	if err != nil {
		return nil, err
	}
	return storebench.Store(ctx, storage, opts)
}

// checkBenchFlags refuses the flags that a kind of target has no use for. It goes
// by those that it takes, so that a new one is never ignored.
func checkBenchFlags(c *cobra.Command, kind string, taken ...string) (err error) {
	ofKeys := &cobra.Command{}
	new(keySource).flags(&app{}, ofKeys)
	c.LocalNonPersistentFlags().VisitAll(func(f *pflag.Flag) {
		if f.Changed && ofKeys.Flags().Lookup(f.Name) == nil && !slices.Contains(taken, f.Name) {
			err = fault.Invalid("--%s does not apply to %s", f.Name, kind)
		}
	})
	return err
}
