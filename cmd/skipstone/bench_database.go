package main

import (
	"errors"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/skipstone/skipstone/cmd/skipstone/internal/replay"
	"github.com/skipstone/skipstone/internal/fault"
)

// benchDatabase replays lookups against another engine's database.
func (a *app) benchDatabase(c *cobra.Command, dir string, opts replay.Options, htmlPath string) error {
	if err := checkDatabaseFlags(c); err != nil {
		return err
	}
	if htmlPath != "" {
		if err := checkPagePath(htmlPath); err != nil {
			return err
		}
	}
	bar := a.byteProgress("replaying")
	opts.Progress = bar.update
	r, err := replay.Database(c.Context(), dir, opts)
	if bar.finish(); err != nil {
		return err
	}
	err = a.printReport(r, r.Page)
	if htmlPath != "" {
		err = errors.Join(err, writePage(htmlPath, r.Page().Write))
	}
	return err
}

// checkDatabaseFlags refuses the flags of a timed run. It goes by those that a
// replay takes, so that a new one is never ignored.
func checkDatabaseFlags(c *cobra.Command) (err error) {
	taken := &cobra.Command{}
	new(keySource).flags(&app{}, taken)
	c.LocalNonPersistentFlags().VisitAll(func(f *pflag.Flag) {
		if f.Changed && taken.Flags().Lookup(f.Name) == nil && f.Name != "lookups" && f.Name != "html" && f.Name != "family" {
			err = fault.Invalid("--%s does not apply to another engine's database, whose lookups are replayed and not timed", f.Name)
		}
	})
	return err
}
