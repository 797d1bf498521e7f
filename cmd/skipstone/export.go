package main

import (
	"context"
	"fmt"
	"math"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/skipstone/skipstone/bloomblock"
	"github.com/skipstone/skipstone/internal/render"
	"github.com/skipstone/skipstone/lookup"
	"github.com/skipstone/skipstone/lookup/store"
	"github.com/skipstone/skipstone/segment/sst"
)

func (a *app) exportCommand() *cobra.Command {
	var (
		opts       sst.ExportOptions
		filter     bloomblock.Options
		tableBytes uint64
	)
	c := &cobra.Command{
		Use:   "export STORE DIR",
		Short: "Write a store's live records as Pebble tables, ready to ingest",
		Long: `Write a store's live records as Pebble tables that do not overlap, so that one
call of DB.Ingest takes them all. DIR is created, and must hold no table yet.

The tables get Pebble's own Bloom filter. With --filter, --fpr or --bits-per-key
they get Skipstone's, which only a database with its adapter uses.`,
		Example: `  skipstone export users.db tables
  skipstone export users.db tables-for-v1 --legacy-format`,
		Args: arguments("STORE", "DIR"),
		RunE: func(c *cobra.Command, args []string) error {
			opts.TableBytes = int64(min(tableBytes, math.MaxInt64))
			if filter.Kind != 0 || filter.FalsePositiveRate != 0 || filter.BitsPerKey != 0 {
				opts.Filter = &filter
			}
			return a.export(c.Context(), args[0], args[1], opts)
		},
	}
	c.Flags().Func("table-size", "start a new table at this `size` (default: 64MiB)", positiveBytes(&tableBytes))
	c.Flags().BoolVar(&opts.LegacyFormat, "legacy-format", false, "write the format that a Pebble v1 database takes by default")
	filterFlags(c, &filter)
	return c
}

// liveRecords is a store's scan as a segment.Source.
type liveRecords struct {
	*store.Cursor
	bar         *progress
	done, total int64
}

func (r *liveRecords) Deleted() bool { return false }

func (r *liveRecords) Next() bool {
	if !r.Cursor.Next() {
		return false
	}
	r.done++
	r.bar.step(r.done, r.total)
	return true
}

func (a *app) export(ctx context.Context, location, dir string, opts sst.ExportOptions) error {
	s, err := a.openStore(ctx, location, store.Options{})
	if err != nil {
		return err
	}
	defer func() { _ = s.Close() }()
	records := &liveRecords{Cursor: s.Scan(ctx, lookup.ScanOptions{}), bar: a.progress("exporting"), total: recordCount(s)}
	tables, err := sst.Export(ctx, dir, records, opts)
	records.bar.finish()
	if err != nil {
		return err
	}

	summary := struct {
		Keys   int64    `json:"keys"`
		Bytes  int64    `json:"bytes"`
		Tables []string `json:"tables"`
	}{Keys: records.done, Tables: []string{}}
	for _, table := range tables {
		summary.Tables = append(summary.Tables, table.Path)
		summary.Bytes += table.SizeBytes
	}
	if a.json {
		return a.printJSON(summary)
	}
	fmt.Fprintf(a.stdout, "exported %s to %s of %s in %s\n", render.Counted(summary.Keys, "key"), render.Counted(len(tables), "table"),
		humanize.IBytes(uint64(summary.Bytes)), a.text([]byte(dir)))
	return nil
}
