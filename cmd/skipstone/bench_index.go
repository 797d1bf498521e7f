package main

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/skipstone/skipstone/bench"
	"github.com/skipstone/skipstone/cmd/skipstone/internal/indexbench"
	"github.com/skipstone/skipstone/cmd/skipstone/internal/target"
	"github.com/skipstone/skipstone/internal/fault"
	"github.com/skipstone/skipstone/lookup/index/files"
)

// benchIndex looks keys up in an index's files, with it and without.
func (a *app) benchIndex(c *cobra.Command, location target.Location, opts bench.Options, htmlPath string) error {
	if err := checkBenchFlags(c, "an index", "lookups", "miss-ratio", "html"); err != nil {
		return err
	}
	trial := indexbench.Options{Keys: opts.Keys, Lookups: opts.Lookups, MissRatio: 0.5}
	if opts.MissRatio != nil {
		trial.MissRatio = *opts.MissRatio
		if len(trial.Keys) > 0 || trial.MissRatio < 0 || trial.MissRatio > 1 {
			return fault.Invalid("--miss-ratio is from 0 to 1, and for an index does not go with --keys")
		}
	}
	if htmlPath != "" {
		if err := checkPagePath(htmlPath); err != nil {
			return err
		}
	}

	opened, err := location.OpenFiles(c.Context(), files.Options{})
	if err != nil {
		return err
	}
	defer func() { _ = opened.Close() }()

	bar := a.progress("runs")
	trial.Progress = bar.update
	result, err := indexbench.Run(c.Context(), opened, trial)
	bar.finish()
	if err != nil {
		return err
	}
	result.Location = location.Path

	err = a.printReport(result, result.Page)
	if htmlPath != "" {
		err = errors.Join(err, writePage(htmlPath, result.Page().Write))
	}
	return err
}
