package main

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"github.com/skipstone/skipstone/cmd/skipstone/internal/sizing"
	"github.com/skipstone/skipstone/cmd/skipstone/internal/target"
	"github.com/skipstone/skipstone/lookup/store"
)

func (a *app) sizeCommand() *cobra.Command {
	var count, segments uint64
	var opts store.RebuildOptions
	c := &cobra.Command{
		Use:   "size --count N [--segments S] | STORE",
		Short: "Work out what filters would cost, for a number of keys or for a store",
		Long: `With --count, size a filter for that many keys, and put the three kinds side by
side. With a store, plan what rebuild would do with the same flags. Nothing is
changed, and no data is read.`,
		Example: `  skipstone size --count 1000 --fpr 1%
  skipstone size --count 1e10 --segments 100000 --wasted-reads 0.1
  skipstone size users.db --memory 64MiB`,
		Args: func(c *cobra.Command, args []string) error {
			switch counting := c.Flags().Changed("count"); {
			case counting == (len(args) > 0):
				return errors.New("give either --count or a STORE")
			case segments != 0 && !counting:
				return errors.New("--segments goes with --count: a store has its own")
			case opts.Routing && counting:
				return errors.New("--routing goes with a STORE, whose key ranges decide the cost")
			}
			return arguments("[STORE]")(c, args)
		},
		RunE: func(c *cobra.Command, args []string) error {
			if len(args) > 0 {
				return a.planStore(c.Context(), a.locate(c, args[0]), opts)
			}
			calculation, err := sizing.Calculate(count, segments, opts.Filter, opts.Budget)
			if err != nil {
				return err
			}
			return a.printReport(calculation, calculation.Page)
		},
	}
	c.Flags().Func("count", "the `number` of keys in all, such as 1000000 or 1e6", func(text string) (err error) {
		count, err = parseCount(text)
		return err
	})
	c.Flags().Func("segments", "the `number` of overlapping segments that share them (default: as few as can)", positiveInt(&segments))
	filterFlags(c, &opts.Filter)
	budgetFlags(c, &opts.Budget)
	routingFlag(c, &opts.Routing)
	return c
}

func (a *app) planStore(ctx context.Context, location target.Location, opts store.RebuildOptions) error {
	s, err := location.OpenForUpkeep(ctx)
	if err != nil {
		return err
	}
	defer func() { _ = s.Close() }()
	in, err := s.Inspect(ctx, store.InspectOptions{})
	if err != nil {
		return err
	}
	plan, err := sizing.PlanStore(location.Place, in, opts)
	if err != nil {
		return err
	}
	return a.printReport(plan, plan.Page)
}
