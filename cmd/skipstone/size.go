package main

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"github.com/skipstone/skipstone/bloomblock"
	"github.com/skipstone/skipstone/cmd/skipstone/internal/report"
	"github.com/skipstone/skipstone/cmd/skipstone/internal/sizing"
	"github.com/skipstone/skipstone/cmd/skipstone/internal/target"
	"github.com/skipstone/skipstone/lookup/store"
)

// sizer is one run of the size command.
type sizer struct {
	*app
	count    uint64
	segments uint64
	filter   bloomblock.Options
	budget   bloomblock.Budget
}

func (a *app) sizeCommand() *cobra.Command {
	z := &sizer{app: a}
	c := &cobra.Command{
		Use:   "size --count N [--segments S] | STORE",
		Short: "Work out what filters would cost, for a number of keys or for a store",
		Long: `With --count, size a filter for that many keys, and put the three kinds side by
side. With a store, plan what rebuild would do with the same budget. Nothing is
changed, and no data is read.`,
		Example: `  skipstone size --count 1000 --fpr 1%
  skipstone size --count 1e10 --segments 100000 --wasted-reads 0.1

  skipstone size users.db --memory 64MiB`,
		Args: cobra.MatchAll(z.checkArguments, arguments("[STORE]")),
		RunE: func(c *cobra.Command, args []string) error {
			if len(args) == 0 {
				return z.calculate()
			}
			return z.plan(c.Context(), a.locate(c, args[0]))
		},
	}

	flags := c.Flags()
	flags.Func("count", "the `number` of keys in all, such as 1000000 or 1e6", func(text string) (err error) {
		z.count, err = parseCount(text)
		return err
	})
	flags.Func("segments", "the `number` of overlapping segments that share them (default: as few as can)", positiveInt(&z.segments))
	filterFlags(c, &z.filter)
	budgetFlags(c, &z.budget)
	routingFlag(c)
	return c
}

func (z *sizer) checkArguments(c *cobra.Command, args []string) error {
	hasCount := c.Flags().Changed("count")
	hasStore := len(args) > 0
	switch {
	case hasCount == hasStore:
		return errors.New("give either --count or a STORE")
	case hasStore && z.segments != 0:
		return errors.New("--segments goes with --count: a store has its own")
	case hasStore:
		return refuseFilterFlags(c, args)
	case c.Flags().Changed("routing"):
		return errors.New("--routing goes with a STORE, whose key ranges decide the cost")
	}
	return nil
}

func (z *sizer) calculate() error {
	calculation, err := sizing.Calculate(z.count, z.segments, z.filter, z.budget)
	if err != nil {
		return err
	}
	return z.printReport(calculation, calculation.Page)
}

func (z *sizer) plan(ctx context.Context, location target.Location) error {
	s, err := location.OpenForUpkeep(ctx)
	if err != nil {
		return err
	}
	defer func() { _ = s.Close() }()

	inspection, err := s.Inspect(ctx, store.InspectOptions{})
	if err != nil {
		return err
	}
	plan, err := report.PlanRebuild(location.Place, inspection, store.RebuildOptions{Budget: z.budget})
	if err != nil {
		return err
	}
	return z.printReport(plan, plan.Page)
}
