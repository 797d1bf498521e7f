package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/skipstone/skipstone/internal/render"
	"github.com/skipstone/skipstone/lookup/store"
)

func (a *app) deleteCommand() *cobra.Command {
	var keys keySource
	c := &cobra.Command{
		Use:   "delete STORE {KEY... | --keys FILE|-}",
		Short: "Delete keys, in one atomic commit",
		Long: `Delete keys, in one atomic commit. Each gets a tombstone, whether or not the
store holds it; compact frees the space.`,
		Example: `  skipstone delete users.db 007 008
  skipstone delete users.db --keys closed.csv --key id`,
		Args: keys.checkArguments,
		RunE: func(c *cobra.Command, args []string) error {
			if err := keys.parse(a, args[1:]); err != nil {
				return err
			}
			ctx := c.Context()
			s, err := a.locate(c, args[0]).OpenStore(ctx, store.Options{DisableFilters: true})
			if err != nil {
				return err
			}
			defer func() { _ = s.Close() }()
			count := 0
			info, err := a.commit(ctx, s, func(batch *store.Batch) error {
				return keys.each(ctx, a, "deleting", func(key []byte) error {
					count++
					return batch.Delete(key)
				})
			})
			if err != nil {
				return err
			}
			if a.json {
				return a.printJSON(struct {
					Keys       int    `json:"keys"`
					Segments   int    `json:"segments"`
					Generation uint64 `json:"generation"`
				}{count, info.Segments, info.Generation})
			}
			fmt.Fprintf(a.stdout, "deleted %s%s\n", render.Counted(count, "key"), keys.fromColumn())
			return nil
		},
	}
	keys.flags(a, c)
	return c
}
