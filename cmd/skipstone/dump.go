package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/skipstone/skipstone/cmd/skipstone/internal/target"
	"github.com/skipstone/skipstone/lookup"
)

func (a *app) dumpCommand() *cobra.Command {
	d := &dumper{recordPrinter: recordPrinter{app: a}}
	var prefix string
	c := &cobra.Command{
		Use:   "dump STORE|SEGMENT|TABLE",
		Short: "Print records in key order",
		Long: `Print a store's live records, or all that one segment file or one table of Pebble,
RocksDB or LevelDB holds, tombstones included, in key order: a key, a tab and its
value on each line. Use --json where keys or values may hold tabs or line ends.`,
		Example: `  seq 1000 | skipstone load demo.db -
  skipstone dump demo.db --prefix 99

  skipstone dump users.db --json
  skipstone dump objects.db --prefix tenant-7/
  skipstone dump versions.db --prefix report@ --suffix-bytes 8`,
		Args: arguments("STORE, SEGMENT or TABLE"),
		RunE: func(c *cobra.Command, args []string) (err error) {
			d.scan.Prefix, err = a.parseKey(prefix)
			if err != nil {
				return err
			}
			return d.run(c.Context(), a.locate(c, args[0]))
		},
	}

	c.Flags().StringVar(&prefix, "prefix", "", "only the keys that begin with this `text`")
	c.Flags().Func("suffix-bytes", "only the keys that are this `number` of bytes longer than the prefix, which a suffix rule can filter",
		positiveInt(&d.scan.SuffixBytes))
	a.hexFlag(c)
	d.flags(c)
	return c
}

// dumper is one run of the dump command.
type dumper struct {
	recordPrinter
	scan lookup.ScanOptions
}

func (d *dumper) run(ctx context.Context, location target.Location) error {
	t, err := target.Identify(ctx, location)
	if err != nil {
		return err
	}
	records, err := t.Scan(ctx, d.scan)
	if err != nil {
		return err
	}
	defer func() { _ = records.Close() }()

	if !d.terminal { // there a bar would tangle with the records
		bar := d.progress("dumping")
		defer bar.finish()
		records.Source = bar.follow(records.Source, records.Stored)
	}
	for records.Next() {
		d.begin(records.Key())
		switch {
		case !records.Deleted():
			d.addValue(records.Value())
		case d.json:
			d.add(`,"deleted":true`)
		default:
			d.add("\t\t(deleted)")
		}
		if err := d.end(); err != nil {
			return err
		}
	}
	d.warnOfUnclear()
	return records.Err()
}
