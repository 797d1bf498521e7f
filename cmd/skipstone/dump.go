package main

import (
	"bytes"
	"context"

	"github.com/spf13/cobra"

	"github.com/skipstone/skipstone/cmd/skipstone/internal/report"
	"github.com/skipstone/skipstone/internal/fault"
	"github.com/skipstone/skipstone/lookup"
	"github.com/skipstone/skipstone/lookup/store"
	"github.com/skipstone/skipstone/segment"
)

func (a *app) dumpCommand() *cobra.Command {
	d := &dumper{recordPrinter: recordPrinter{app: a}}
	var prefix string
	c := &cobra.Command{
		Use:   "dump STORE|SEGMENT",
		Short: "Print records in key order",
		Long: `Print a store's live records, or all that one segment file holds, tombstones
included, in key order: a key, a tab and its value on each line. Use --json where
keys or values may hold tabs or line ends.`,
		Example: `  skipstone dump users.db --json
  skipstone dump objects.db --prefix tenant-7/
  skipstone dump versions.db --prefix report@ --suffix-bytes 8`,
		Args: arguments("STORE or SEGMENT"),
		RunE: func(c *cobra.Command, args []string) (err error) {
			if d.scan.Prefix, err = a.parseKey(prefix); err != nil {
				return err
			}
			d.bar = a.progress("dumping")
			defer d.bar.finish()
			return d.run(c.Context(), args[0])
		},
	}
	c.Flags().StringVar(&prefix, "prefix", "", "only the keys that begin with this `text`")
	c.Flags().Func("suffix-bytes", "only the keys that are this `number` of bytes longer than the prefix, which a suffix rule can filter", positiveInt(&d.scan.SuffixBytes))
	a.hexFlag(c)
	d.flags(c)
	return c
}

type dumper struct {
	recordPrinter
	scan        lookup.ScanOptions
	bar         *progress
	done, total int64
}

func (d *dumper) run(ctx context.Context, location string) error {
	switch target, err := report.Identify(ctx, location); {
	case err != nil:
		return err
	case target == report.SegmentTarget:
		return d.dumpSegment(ctx, location)
	case target == report.BlockTarget:
		return fault.Invalid("%s is a filter, which holds no keys to print", location)
	case target == report.TablesTarget:
		return fault.Invalid("%s is in Pebble's format: load a table into a store, and dump that", location)
	}
	return d.dumpStore(ctx, location)
}

func (d *dumper) dumpStore(ctx context.Context, location string) error {
	s, err := d.openStore(ctx, location, store.Options{})
	if err != nil {
		return err
	}
	defer func() { _ = s.Close() }()
	d.total = recordCount(s)
	cursor := s.Scan(ctx, d.scan)
	for cursor.Next() {
		if err := d.print(cursor.Key(), cursor.Value(), false); err != nil {
			return err
		}
	}
	return cursor.Err()
}

func (d *dumper) dumpSegment(ctx context.Context, path string) error {
	r, err := segment.OpenFile(ctx, path)
	if err != nil {
		return err
	}
	defer func() { _ = r.Close() }()
	d.total = int64(r.Summary().Keys)
	cursor := r.NewCursor(ctx)
	for cursor.Seek(d.scan.Prefix); cursor.Next() && bytes.HasPrefix(cursor.Key(), d.scan.Prefix); {
		if n := d.scan.SuffixBytes; n > 0 && len(cursor.Key())-len(d.scan.Prefix) != n {
			continue
		}
		if err := d.print(cursor.Key(), cursor.Value(), cursor.Deleted()); err != nil {
			return err
		}
	}
	return cursor.Err()
}

func (d *dumper) print(key, value []byte, deleted bool) error {
	if d.done++; !d.terminal { // there a bar would tangle with the records
		d.bar.step(d.done, d.total)
	}
	d.begin(key)
	switch {
	case !deleted:
		d.addValue(value)
	case d.json:
		d.add(`,"deleted":true`)
	default:
		d.add("\t\t(deleted)")
	}
	return d.end()
}
