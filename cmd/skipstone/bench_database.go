package main

import (
	"errors"
	"strings"

	"github.com/spf13/cobra"

	"github.com/skipstone/skipstone/cmd/skipstone/internal/report"
	"github.com/skipstone/skipstone/segment/sst"
)

// benchDatabase replays lookups against another engine's database.
func (a *app) benchDatabase(c *cobra.Command, dir string, opts sst.ReplayOptions, htmlPath string) error {
	const kind = "another engine's database, whose lookups are replayed and not timed"
	if err := checkBenchFlags(c, kind, "lookups", "html", "family", "filter", "fpr", "bits-per-key"); err != nil {
		return err
	}
	if htmlPath != "" {
		if err := checkPagePath(htmlPath); err != nil {
			return err
		}
	}

	bar := a.byteProgress("replaying")
	opts.Progress = bar.update
	found, err := sst.Replay(c.Context(), dir, opts)
	bar.finish()
	if err != nil {
		return err
	}

	if len(found.Families) > 1 {
		found.Advice = append(found.Advice, "--family chooses among the column families: "+strings.Join(found.Families, ", ")+".")
	}
	if found.KeysLookHex {
		found.Warnings = append(found.Warnings, "--hex reads keys that are in hexadecimal.")
	}
	r := report.Replay{ReplayReport: found}
	err = a.printReport(r, r.Page)
	if htmlPath != "" {
		err = errors.Join(err, writePage(htmlPath, r.Page().Write))
	}
	return err
}
