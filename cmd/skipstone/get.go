package main

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"github.com/skipstone/skipstone/cmd/skipstone/internal/target"
	"github.com/skipstone/skipstone/lookup"
	"github.com/skipstone/skipstone/lookup/store"
)

func (a *app) getCommand() *cobra.Command {
	g := &getter{recordPrinter: recordPrinter{app: a}, batchKeys: firstBatchKeys}
	c := &cobra.Command{
		Use:   "get STORE {KEY... | --keys FILE|-}",
		Short: "Look keys up",
		Long: `Look keys up. For one KEY it prints the value; for more, each key that was found,
a tab and its value. The exit code is 1 if any key is absent.

For a few keys it reads only the pages of the routing filters that it needs. For many,
or from a pipe, it loads them all first, unless --filter-cache is given.`,
		Example: `  printf 'id,name\n007,Ann\n008,Bob\n' | skipstone load demo.db - --format csv --key id
  skipstone get demo.db 007
  skipstone get demo.db 008 --explain

  skipstone get users.db -- -key-with-a-dash
  cut -f1 wanted.tsv | skipstone get users.db --keys - --json --stats`,
		Args: g.keys.checkArguments,
		RunE: func(c *cobra.Command, args []string) error {
			if err := g.keys.parse(a, args[1:]); err != nil {
				return err
			}
			return g.run(c.Context(), a.locate(c, args[0]))
		},
	}

	flags := c.Flags()
	flags.BoolVar(&g.explain, "explain", false, "show what happened at each segment")
	flags.BoolVar(&g.stats, "stats", false, "end with the counts of skips and reads")
	flags.BoolVar(&g.options.DisableFilters, "no-filters", false, "read every segment whose key range holds the key")
	flags.Func("filter-cache", "read routing filters as needed, and keep at most this `size` of them",
		positiveBytes(&g.options.FilterCacheBytes))
	flags.Func("cache", "keep this `size` of block indexes and data blocks (default 64MiB)", positiveBytes(&g.options.CacheBytes))
	g.keys.flags(a, c)
	g.flags(c)
	return c
}

// A batch starts small and grows only while its values are, since MultiGet
// holds them all at once.
const (
	firstBatchKeys  = 16
	maxBatchKeys    = 4096
	batchValueBytes = 16 << 20
)

// getter is one run of the get command. It streams keys through MultiGet, and
// prints the answers in their order.
type getter struct {
	recordPrinter
	keys           keySource
	options        store.Options
	explain, stats bool

	store     *store.Store
	batch     keyBatch
	batchKeys int // the number of keys at which the batch is answered
	asked     int
	absent    absentKeys
}

func (g *getter) run(ctx context.Context, location target.Location) error {
	s, err := location.OpenForLookups(ctx, g.options, g.keys.most())
	if err != nil {
		return err
	}
	defer func() { _ = s.Close() }()
	g.store = s

	if err := g.answerAll(ctx); err != nil {
		return err
	}
	g.warnOfUnclear()
	if g.stats {
		if err := g.printStats(s.Stats()); err != nil {
			return err
		}
	}
	absentAreListed := g.json || g.explain
	return g.absent.conclude(g.app, &g.keys, g.asked, absentAreListed)
}

func (g *getter) answerAll(ctx context.Context) error {
	// A program that writes a key and waits for its answer must get one.
	g.keys.onWait = func() error {
		if err := g.answerBatch(ctx); err != nil {
			return err
		}
		return g.stdout.Flush()
	}
	g.keys.quiet = g.terminal // a bar would tangle with the answers

	err := g.keys.each(ctx, g.app, "looking up", func(key []byte) error {
		if g.explain {
			return g.explainKey(ctx, key)
		}
		g.batch.add(key)
		if len(g.batch.keys) < g.batchKeys {
			return nil
		}
		return g.answerBatch(ctx)
	})
	if ctx.Err() != nil {
		return err
	}
	// The keys above a bad line are answered too, wherever the batch ended.
	return errors.Join(g.answerBatch(ctx), err)
}

func (g *getter) answerBatch(ctx context.Context) error {
	batch := g.batch.take()
	if len(batch) == 0 {
		return nil
	}
	results, err := g.store.MultiGet(ctx, batch)
	if err != nil {
		return err
	}

	largest := 1
	for i, result := range results {
		largest = max(largest, len(result.Value), len(batch[i]))
		if err := g.printAnswer(batch[i], result.Value, result.Found); err != nil {
			return err
		}
	}
	g.batchKeys = max(1, min(2*g.batchKeys, maxBatchKeys, batchValueBytes/largest))
	return nil
}

func (g *getter) count(key []byte, found bool) {
	g.asked++
	if !found {
		g.absent.add(g.app, key)
	}
}

func (g *getter) printAnswer(key, value []byte, found bool) error {
	g.count(key, found)
	switch {
	case g.json:
		g.beginJSONAnswer(key, value, found)
	case !found:
		return nil
	case len(g.keys.given) == 1:
		g.beginBareValue(value)
	default:
		g.begin(key)
		g.addValue(value)
	}
	return g.end()
}

func (g *getter) beginJSONAnswer(key, value []byte, found bool) {
	g.begin(key)
	if found {
		g.add(`,"found":true`)
		g.addValue(value)
	} else {
		g.add(`,"found":false`)
	}
}

func (g *getter) printStats(s lookup.Stats) error {
	return g.printCounts([]count{
		{"lookups", s.Lookups},
		{"found", s.Found},
		{"range_skips", s.RangeSkips},
		{"filter_skips", s.FilterSkips},
		{"filter_positives", s.FilterPositives},
		{"false_positives", s.FalsePositives},
		{"filters_bypassed", s.FiltersBypassed},
		{"segments_opened", s.SegmentsOpened},
		{"block_reads", s.BlockReads},
		{"bytes_read", s.BytesRead},
		{"filter_reads", s.FilterReads},
		{"filter_bytes_read", s.FilterBytesRead},
	})
}
