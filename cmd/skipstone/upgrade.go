package main

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/skipstone/skipstone/cmd/skipstone/internal/target"
	"github.com/skipstone/skipstone/lookup/store"
)

func (a *app) upgradeCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "upgrade STORE",
		Short: "Move a store of an earlier release to the current format",
		Long: `Move a store to the current format, in one atomic commit and without rewriting a
segment. It reads the keys of the segments that no routing filter covers, and routes
them. Readers and writers of this release may carry on meanwhile.

Any other commit, such as a load, does the same on its way; this lets you choose the
moment. There is no way back, and earlier releases refuse the store from then on, so
replace those first. A store that is up to date is left as it is.`,
		Example: `  seq 1000 | skipstone load demo.db -
  skipstone upgrade demo.db`,
		Args: arguments("STORE"),
		RunE: func(c *cobra.Command, args []string) error {
			return a.upgrade(c.Context(), a.locate(c, args[0]))
		},
	}
}

// upgradeSummary is the JSON form of upgrade's output.
type upgradeSummary struct {
	Upgraded      bool   `json:"upgraded"`
	FormatVersion int    `json:"format_version"`
	Routed        bool   `json:"routed"` // true of every store in the current format
	Generation    uint64 `json:"generation"`
}

func (a *app) upgrade(ctx context.Context, location target.Location) error {
	s, err := location.OpenStore(ctx, store.Options{DisableFilters: true})
	if err != nil {
		return err
	}
	defer func() { _ = s.Close() }()
	formatBefore := s.FormatVersion()
	generationBefore := s.Generation()

	bar := a.byteProgress("upgrading")
	_, err = s.Upgrade(ctx, store.UpgradeOptions{Progress: bar.update})
	bar.finish()
	if err != nil {
		return err
	}
	if s.FormatVersion() == formatBefore {
		// Another process may just have done it.
		if err := s.Refresh(ctx); err != nil {
			return err
		}
	}

	format := s.FormatVersion()
	summary := upgradeSummary{Upgraded: format != formatBefore, FormatVersion: format, Routed: true, Generation: s.Generation()}
	switch {
	case a.json:
		return a.printJSON(summary)
	case summary.Upgraded:
		fmt.Fprintf(a.stdout, "upgraded to format %d\n", format)
	case summary.Generation != generationBefore:
		fmt.Fprintf(a.stdout, "already in format %d, and now every segment is routed\n", format)
	default:
		fmt.Fprintf(a.stdout, "already in format %d\n", format)
	}
	return nil
}
