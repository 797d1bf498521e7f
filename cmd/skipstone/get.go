package main

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"github.com/skipstone/skipstone/lookup"
	"github.com/skipstone/skipstone/lookup/store"
)

func (a *app) getCommand() *cobra.Command {
	g := &getter{recordPrinter: recordPrinter{app: a}, batchKeys: firstBatchKeys}
	var opts store.Options
	c := &cobra.Command{
		Use:   "get STORE {KEY... | --keys FILE|-}",
		Short: "Look keys up",
		Long: `Look keys up. For one KEY it prints the value; for more, each key that was found,
a tab and its value. The exit code is 1 if any key is absent.

For a few keys it reads only the pages of the routing filters that it needs. For many,
or from a pipe, it loads them all first, unless --filter-cache is given.`,
		Example: `  skipstone get users.db 007
  skipstone get users.db 007 --explain
  skipstone get users.db -- -key-with-a-dash
  cut -f1 wanted.tsv | skipstone get users.db --keys - --json --stats`,
		Args: g.keys.checkArguments,
		RunE: func(c *cobra.Command, args []string) (err error) {
			if err := g.keys.parse(a, args[1:]); err != nil {
				return err
			}
			if g.store, err = a.locate(c, args[0]).OpenForLookups(c.Context(), opts, g.keys.most()); err != nil {
				return err
			}
			defer func() { _ = g.store.Close() }()
			return g.run(c.Context())
		},
	}
	c.Flags().BoolVar(&g.explain, "explain", false, "show what happened at each segment")
	c.Flags().BoolVar(&g.stats, "stats", false, "end with the counts of skips and reads")
	c.Flags().BoolVar(&opts.DisableFilters, "no-filters", false, "read every segment whose key range holds the key")
	c.Flags().Func("filter-cache", "read routing filters as needed, and keep at most this `size` of them", positiveBytes(&opts.FilterCacheBytes))
	c.Flags().Func("cache", "keep this `size` of indexes and data blocks (default 64MiB)", positiveBytes(&opts.CacheBytes))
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

// getter streams keys through MultiGet, and prints the answers in their order.
type getter struct {
	recordPrinter
	store          *store.Store
	keys           keySource
	explain, stats bool

	batch     keyBatch
	batchKeys int
	asked     int
	absent    absentKeys
}

func (g *getter) run(ctx context.Context) error {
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
		if g.batch.add(key); len(g.batch.keys) < g.batchKeys {
			return nil
		}
		return g.answerBatch(ctx)
	})
	// The keys above a bad line are answered too, wherever the batch ended.
	if ctx.Err() == nil {
		err = errors.Join(g.answerBatch(ctx), err)
	}
	if err != nil {
		return err
	}
	g.warnOfUnclear()
	if g.stats {
		if err := g.printStats(g.store.Stats()); err != nil {
			return err
		}
	}
	return g.absent.conclude(g.app, &g.keys, g.asked, g.json || g.explain)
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
	if g.asked++; !found {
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
		g.line = g.appendText(g.line[:0], value, g.hexValues)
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
		{"lookups", s.Lookups}, {"found", s.Found},
		{"range_skips", s.RangeSkips}, {"filter_skips", s.FilterSkips},
		{"filter_positives", s.FilterPositives}, {"false_positives", s.FalsePositives}, {"filters_bypassed", s.FiltersBypassed},
		{"segments_opened", s.SegmentsOpened}, {"block_reads", s.BlockReads}, {"bytes_read", s.BytesRead},
		{"filter_reads", s.FilterReads}, {"filter_bytes_read", s.FilterBytesRead},
	})
}
