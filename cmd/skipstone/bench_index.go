package main

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/skipstone/skipstone/bench"
	"github.com/skipstone/skipstone/cmd/skipstone/internal/catalog"
	"github.com/skipstone/skipstone/cmd/skipstone/internal/target"
	"github.com/skipstone/skipstone/internal/fault"
	"github.com/skipstone/skipstone/lookup/index"
)

// benchIndex looks keys up in an index's files, with it and without.
func (a *app) benchIndex(c *cobra.Command, location target.Location, opts bench.Options, htmlPath string) error {
	if err := checkBenchFlags(c, "an index", "lookups", "miss-ratio", "html"); err != nil {
		return err
	}
	how := catalog.Comparison{Keys: opts.Keys, Lookups: opts.Lookups, MissRatio: 0.5}
	if opts.MissRatio != nil {
		if how.MissRatio = *opts.MissRatio; len(how.Keys) > 0 || how.MissRatio < 0 || how.MissRatio > 1 {
			return fault.Invalid("--miss-ratio is from 0 to 1, and for an index does not go with --keys")
		}
	}
	if htmlPath != "" {
		if err := checkPagePath(htmlPath); err != nil {
			return err
		}
	}
	cat, err := location.OpenCatalog(c.Context(), index.Options{})
	if err != nil {
		return err
	}
	defer func() { _ = cat.Close() }()
	bar := a.progress("runs")
	how.Progress = bar.update
	r, err := cat.Compare(c.Context(), how)
	if bar.finish(); err != nil {
		return err
	}
	if err = a.printReport(r, r.Page); htmlPath != "" {
		err = errors.Join(err, writePage(htmlPath, r.Page().Write))
	}
	return err
}
