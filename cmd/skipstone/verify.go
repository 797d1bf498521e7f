package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/skipstone/skipstone/cmd/skipstone/internal/target"
)

func (a *app) verifyCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "verify STORE|INDEX|SEGMENT|FOLDER|FILTER|TABLE|DATABASE",
		Short: "Check every byte, and every key against its filters",
		Long: `Check every checksum, the order of the keys, the manifest against the files, and
every stored key against every copy of its filter, which also catches a wrong
filter with a right checksum. Nothing is changed, and writers may carry on.

Each fault is one line, with its repair. The exit code is 3 if there is any.
What could not be checked is listed too, such as the write-ahead log of a DATABASE
of Pebble, RocksDB or LevelDB, or the other files in a FOLDER of a program's own segments.`,
		Example: `  seq 1000 | skipstone load demo.db -
  skipstone verify demo.db

  skipstone verify users.db --json
  skipstone verify /var/lib/app/pebble`,
		Args: arguments("STORE, INDEX, SEGMENT, FOLDER, FILTER, TABLE or DATABASE"),
		RunE: func(c *cobra.Command, args []string) error {
			return a.verify(c.Context(), a.locate(c, args[0]))
		},
	}
}

func (a *app) verify(ctx context.Context, location target.Location) error {
	t, err := target.Identify(ctx, location)
	if err != nil {
		return err
	}

	bar := a.byteProgress("verifying")
	v, cutShort := t.Verify(ctx, bar.update)
	bar.finish()
	if v == nil {
		return cutShort
	}

	if a.json {
		err = a.printJSON(v)
	} else {
		err = v.WriteText(a.stdout)
	}
	if err != nil {
		return err
	}

	if cutShort != nil {
		if len(v.Faults) == 0 || ctx.Err() != nil {
			return cutShort
		}
		// The damage that was found matters more than what could not be read.
		a.warnf("not everything could be checked: %v", cutShort)
	}
	return exitFor(v.Faults)
}
