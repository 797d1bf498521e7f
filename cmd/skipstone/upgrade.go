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
		Short: "Move a store to format 2, and give it routing filters",
		Long: `Move a store from format 1 to format 2, in one atomic commit and without rewriting
a segment. Unless the store was given a filter kind, rate, size or budget, this reads
every key and gives it routing filters. Readers and writers may carry on meanwhile.

There is no way back, and a release that knows only format 1 refuses the store from
then on, so replace those first. A store that is in format 2 is left as it is.`,
		Example: `  skipstone upgrade users.db`,
		Args:    arguments("STORE"),
		RunE:    func(c *cobra.Command, args []string) error { return a.upgrade(c.Context(), a.locate(c, args[0])) },
	}
}

func (a *app) upgrade(ctx context.Context, location target.Location) error {
	s, err := location.OpenStore(ctx, store.Options{DisableFilters: true})
	if err != nil {
		return err
	}
	defer func() { _ = s.Close() }()
	before, bar := s.FormatVersion(), a.byteProgress("upgrading")
	_, err = s.Upgrade(ctx, store.UpgradeOptions{Progress: bar.update})
	bar.finish()
	if err == nil && s.FormatVersion() == before {
		err = s.Refresh(ctx) // another process may just have done it
	}
	if err != nil {
		return err
	}
	format := s.FormatVersion()
	if a.json {
		return a.printJSON(struct {
			Upgraded      bool   `json:"upgraded"`
			FormatVersion int    `json:"format_version"`
			Routed        bool   `json:"routed"`
			Generation    uint64 `json:"generation"`
		}{format != before, format, s.Routed(), s.Generation()})
	}
	outcome := "upgraded to"
	if format == before {
		outcome = "already in"
	}
	if s.Routed() {
		fmt.Fprintf(a.stdout, "%s format %d, with routing filters\n", outcome, format)
	} else {
		fmt.Fprintf(a.stdout, "%s format %d, with the per-segment filters that it was given; this routes it:\n  %s\n",
			outcome, format, location.RebuildCommand(store.RebuildOptions{Routing: true}))
	}
	return nil
}
