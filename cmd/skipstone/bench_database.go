package main

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/skipstone/skipstone/cmd/skipstone/internal/replay"
)

// benchDatabase replays lookups against another engine's database.
func (a *app) benchDatabase(c *cobra.Command, dir string, opts replay.Options, htmlPath string) error {
	if err := checkBenchFlags(c, "another engine's database, whose lookups are replayed and not timed", "lookups", "html", "family"); err != nil {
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
