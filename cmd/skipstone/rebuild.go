package main

import (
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
		Short: "Resize the routing filters, or repair filters, without touching the data",
		Long: `Build new routing filters from the stored keys, in one atomic commit. Readers and
writers in other processes carry on meanwhile. A budget stays with the store, and
holds as it grows; without one, the store keeps the budget that it has.

Segment files are not changed. Only one whose own filter or footer is damaged, and
whose records are sound, is replaced by a new one.

With --damaged-only, repair what verify says can be repaired and nothing else. The
exit code is 3 if other damage remains.`,
		Example: `  seq 1000 | skipstone load demo.db - --segment-keys 100
  skipstone rebuild demo.db --wasted-reads 0.0001

  skipstone rebuild users.db --memory 64MiB
  skipstone rebuild users.db --damaged-only`,
		Args: cobra.MatchAll(arguments("STORE"), refuseFilterFlags),
		RunE: func(c *cobra.Command, args []string) error {
			return a.rebuild(c.Context(), a.locate(c, args[0]), opts)
		},
	}

	// These exist only so that their refusal can say what to use instead.
	for _, name := range filterFlagNames {
		c.Flags().String(name, "", "")
		c.Flags().Lookup(name).Hidden = true
	}
	budgetFlags(c, &opts.Budget)
	routingFlag(c)
	c.Flags().BoolVar(&opts.DamagedOnly, "damaged-only", false, "repair damaged filters, and leave the others and the budget alone")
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
	if err := a.printReport(rebuilt, rebuilt.Page); err != nil {
		return err
	}
	return exitFor(rebuilt.Faults)
}
