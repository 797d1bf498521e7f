package main

import (
	"context"
	"fmt"
	"math"

	"github.com/spf13/cobra"

	"github.com/skipstone/skipstone/bloomblock"
	"github.com/skipstone/skipstone/cmd/skipstone/internal/target"
	"github.com/skipstone/skipstone/internal/render"
	"github.com/skipstone/skipstone/lookup"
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
		Example: `  seq 1000 | skipstone load demo.db -
  skipstone export demo.db tables

  skipstone export users.db tables-for-v1 --legacy-format`,
		Args: arguments("STORE", "DIR"),
		RunE: func(c *cobra.Command, args []string) error {
			opts.TableBytes = int64(min(tableBytes, math.MaxInt64))
			if filter.Kind != 0 || filter.FalsePositiveRate != 0 || filter.BitsPerKey != 0 {
				opts.Filter = &filter
			}
			return a.export(c.Context(), a.locate(c, args[0]), args[1], opts)
		},
	}
	c.Flags().Func("table-size", "start a new table at this `size` (default: 64MiB)", positiveBytes(&tableBytes))
	c.Flags().BoolVar(&opts.LegacyFormat, "legacy-format", false, "write the format that a Pebble v1 database takes by default")
	filterFlags(c, &filter)
	return c
}

func (a *app) export(ctx context.Context, location target.Location, dir string, opts sst.ExportOptions) error {
	live, err := target.Store{Location: location}.Scan(ctx, lookup.ScanOptions{})
	if err != nil {
		return err
	}
	defer func() { _ = live.Close() }()

	records := a.progress("exporting").follow(live.Source, live.Stored)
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
		render.Bytes(summary.Bytes), a.text([]byte(dir)))
	return nil
}
