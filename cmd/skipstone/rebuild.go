package main

import (
	"cmp"
	"context"

	"github.com/spf13/cobra"

	"github.com/skipstone/skipstone/cmd/skipstone/internal/report"
	"github.com/skipstone/skipstone/cmd/skipstone/internal/target"
	"github.com/skipstone/skipstone/lookup/store"
)

func (a *app) rebuildCommand() *cobra.Command {
	var opts store.RebuildOptions
	c := &cobra.Command{
		Use:   "rebuild STORE",
		Short: "Replace the filters, or repair them, without touching the data",
		Long: `Build new filters from the stored keys, in one atomic commit. Readers and writers
in other processes carry on meanwhile. The kind, and the rate or budget, become the
store's settings for later segments; what is not given stays as it was.

In a routed store, a budget alone resizes the routing filters. A kind, rate or size
gives each segment a filter of its own instead, and --routing goes back.

Segment files are not changed. Only one whose own filter or footer is damaged, and
whose records are sound, is replaced by a new one.

With --damaged-only, repair what verify says can be repaired and nothing else. The
exit code is 3 if other damage remains.`,
		Example: `  skipstone rebuild users.db --filter ribbon --fpr 0.01%
  skipstone rebuild users.db --memory 64MiB
  skipstone rebuild users.db --wasted-reads 0.01
  skipstone rebuild users.db --routing
  skipstone rebuild users.db --damaged-only`,
		Args: arguments("STORE"),
		RunE: func(c *cobra.Command, args []string) error { return a.rebuild(c.Context(), a.locate(c, args[0]), opts) },
	}
	filterFlags(c, &opts.Filter)
	budgetFlags(c, &opts.Budget)
	routingFlag(c, &opts.Routing)
	c.Flags().BoolVar(&opts.DamagedOnly, "damaged-only", false, "repair damaged filters, and leave the others and the settings alone")
	c.MarkFlagsMutuallyExclusive("routing", "damaged-only")
	return c
}

func (a *app) rebuild(ctx context.Context, location target.Location, opts store.RebuildOptions) error {
	s, err := location.OpenForUpkeep(ctx)
	if err != nil {
		return err
	}
	defer func() { _ = s.Close() }()
	bar := a.byteProgress("rebuilding")
	opts.Progress = bar.update
	info, err := s.Rebuild(ctx, opts)
	bar.finish()
	if err != nil {
		return err
	}
	rebuilt := report.OfRebuild(location.Place, info)
	return cmp.Or(a.printReport(rebuilt, rebuilt.Page), exitFor(rebuilt.Faults))
}
