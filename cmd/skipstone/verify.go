package main

import (
	"cmp"
	"context"

	"github.com/spf13/cobra"

	"github.com/skipstone/skipstone/cmd/skipstone/internal/report"
	"github.com/skipstone/skipstone/cmd/skipstone/internal/target"
)

func (a *app) verifyCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "verify STORE|INDEX|SEGMENT|FILTER|TABLE|DATABASE",
		Short: "Check every byte, and every key against its filters",
		Long: `Check every checksum, the order of the keys, the manifest against the files, and
every stored key against every copy of its filter, which also catches a wrong
filter with a right checksum. Nothing is changed, and writers may carry on.

Each fault is one line, with its repair. The exit code is 3 if there is any.
What could not be checked is listed too, such as the write-ahead log of a DATABASE
of Pebble, RocksDB or LevelDB.`,
		Example: `  skipstone verify users.db
  skipstone verify users.db --json
  skipstone verify /var/lib/app/pebble`,
		Args: arguments("STORE, INDEX, SEGMENT, FILTER, TABLE or DATABASE"),
		RunE: func(c *cobra.Command, args []string) error {
			v, err := a.verify(c.Context(), a.locate(c, args[0]))
			if v == nil {
				return err
			}
			var printErr error
			if a.json {
				printErr = a.printJSON(v)
			} else {
				printErr = v.WriteText(a.stdout)
			}
			if err != nil && len(v.Faults) > 0 && c.Context().Err() == nil {
				// The damage that was found matters more than what could not be read.
				a.warnf("not everything could be checked: %v", err)
				err = nil
			}
			return cmp.Or(err, printErr, exitFor(v.Faults))
		},
	}
}

// exitFor ends a command that has printed these faults.
func exitFor(faults report.Faults) error {
	if class := faults.Class(); class != nil {
		return classify(class)
	}
	return nil
}

func (a *app) verify(ctx context.Context, location target.Location) (*report.Verification, error) {
	t, err := target.Identify(ctx, location)
	if err != nil {
		return nil, err
	}
	bar := a.byteProgress("verifying")
	defer bar.finish()
	return t.Verify(ctx, bar.update)
}
