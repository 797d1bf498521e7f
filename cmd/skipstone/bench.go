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

	"github.com/skipstone/skipstone/bench"
	"github.com/skipstone/skipstone/cmd/skipstone/internal/pebblebench"
	"github.com/skipstone/skipstone/cmd/skipstone/internal/replay"
	"github.com/skipstone/skipstone/cmd/skipstone/internal/target"
	"github.com/skipstone/skipstone/internal/fault"
	"github.com/skipstone/skipstone/internal/input"
	"github.com/skipstone/skipstone/internal/render"
)

func (a *app) benchCommand() *cobra.Command {
	var opts bench.Options
	var keys keySource
	var htmlPath, family string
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
memory as they are today, with no filters, and with each of Skipstone's kinds.`,
		Example: `  skipstone bench
  skipstone bench --mixed --vs pebble --html report.html
  skipstone bench users.db --miss-ratio 90% --cold
  skipstone bench users.db --keys requests.txt --latency 20ms
  skipstone bench users.db --filter ribbon --fpr 0.01%
  skipstone bench traces.idx --keys requests.txt
  skipstone bench /var/lib/app/rocksdb --keys requests.txt`,
		Args: arguments("[STORE, INDEX or DATABASE]"),
		RunE: func(c *cobra.Command, args []string) (err error) {
			if opts.Keys, err = a.benchKeys(c.Context(), &keys); err != nil {
				return err
			}
			if len(args) > 0 && target.IsDatabase(c.Context(), a.locate(c, args[0])) {
				return a.benchDatabase(c, args[0], replay.Options{Keys: opts.Keys, Lookups: opts.Lookups, Family: family}, htmlPath)
			} else if family != "" {
				return fault.Invalid("--family applies only to a RocksDB database")
			}
			if len(args) > 0 && a.locate(c, args[0]).IsIndex(c.Context()) {
				return a.benchIndex(c, a.locate(c, args[0]), opts, htmlPath)
			}
			return a.bench(c, args, opts, htmlPath)
		},
	}
	flags := c.Flags()
	flags.SortFlags = false
	flags.Func("segments", "the `number` of segments to generate (default 128)", positiveInt(&opts.Segments))
	flags.Func("segment-keys", "the `number` of keys in each (default 20000)", positiveInt(&opts.SegmentKeys))
	flags.BoolVar(&opts.Mixed, "mixed", false, "commit segments of 1,000 to 100,000 keys, one at a time")
	flags.Func("lookups", "make this `number` of lookups, however long it takes (default: up to 10000)", positiveInt(&opts.Lookups))
	flags.Func("miss-ratio", "the `share` of lookups for absent keys, as 0.9 or 90% (default: half, or as in --keys)", func(text string) error {
		ratio, err := parseFraction(text)
		opts.MissRatio = &ratio
		return err
	})
	flags.Func("cache", "keep this `size` of indexes and data blocks (default 256MiB)", positiveBytes(&opts.CacheBytes))
	flags.Func("filter-cache", "read routing filters as needed, and keep this `size` of them (default: load all)", positiveBytes(&opts.FilterCacheBytes))
	flags.BoolVar(&opts.Cold, "cold", false, "drop the files from the page cache before each run")
	flags.Func("latency", "simulate storage that adds this `time` to each read, such as 20ms", func(text string) (err error) {
		if opts.Latency, err = time.ParseDuration(text); err != nil {
			return errors.New("want a time with its unit, such as 200us or 20ms")
		}
		return nil
	})
	flags.Func("vs", "also measure this `engine` on a copy of the data: pebble", func(text string) error {
		if !strings.EqualFold(text, "pebble") {
			return errors.New("want pebble")
		}
		opts.Baseline = pebblebench.Baseline()
		return nil
	})
	_ = c.RegisterFlagCompletionFunc("vs", cobra.FixedCompletions([]string{"pebble"}, cobra.ShellCompDirectiveNoFileComp))
	flags.Func("html", "also sweep segment counts and filter sizes, and chart it all in this `file`", nonEmpty(&htmlPath))
	flags.Func("family", "the column `family` of a RocksDB database to look in", nonEmpty(&family))
	filterFlags(c, &opts.Filter)
	keys.flags(a, c)
	return c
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

func (a *app) bench(c *cobra.Command, args []string, opts bench.Options, htmlPath string) error {
	if opts.Sweeps = htmlPath != ""; opts.Sweeps {
		if err := checkPagePath(htmlPath); err != nil {
			return err
		}
	}
	report, err := a.measure(c, args, opts)
	if err != nil {
		return err
	}
	if a.json {
		err = a.printJSON(report)
	} else {
		err = report.WriteText(a.stdout)
	}
	if err == nil {
		err = a.stdout.Flush() // so that the warnings come last, where they are seen
	}
	for _, warning := range report.Warnings {
		a.warnf("%s", warning)
	}
	if htmlPath != "" {
		err = errors.Join(err, writePage(htmlPath, report.WriteHTML))
	}
	return err
}

// measure runs the benchmark under a bar for each of its stages.
func (a *app) measure(c *cobra.Command, args []string, opts bench.Options) (*bench.Report, error) {
	ctx, bar := c.Context(), a.progress("")
	defer func() { bar.finish() }()
	opts.Logger = a.logger
	opts.Progress = func(stage string, done, total int64) {
		if stage != bar.label {
			bar.finish()
			bar = a.progress(stage)
		}
		bar.update(done, total)
	}
	if len(args) == 0 {
		return bench.Standard(ctx, opts)
	}
	storage, err := a.locate(c, args[0]).Storage(ctx)
	if err != nil {
		return nil, err
	}
	return bench.Store(ctx, storage, opts)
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
