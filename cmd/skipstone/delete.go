package main

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/skipstone/skipstone/cmd/skipstone/internal/target"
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
		Example: `  seq 1000 | skipstone load demo.db -
  skipstone delete demo.db 7 8

  skipstone delete users.db --keys closed.csv --key id`,
		Args: keys.checkArguments,
		RunE: func(c *cobra.Command, args []string) error {
			if err := keys.parse(a, args[1:]); err != nil {
				return err
			}
			return a.delete(c.Context(), a.locate(c, args[0]), &keys)
		},
	}
	keys.flags(a, c)
	return c
}

// deleteSummary is the JSON form of delete's output.
type deleteSummary struct {
	Keys       int    `json:"keys"`
	Segments   int    `json:"segments"`
	Generation uint64 `json:"generation"`
}

func (a *app) delete(ctx context.Context, location target.Location, keys *keySource) error {
	s, err := location.OpenStore(ctx, store.Options{DisableFilters: true})
	if err != nil {
		return err
	}
	defer func() { _ = s.Close() }()

	deleted := 0
	info, err := a.commit(ctx, s, func(batch *store.Batch) error {
		return keys.each(ctx, a, "deleting", func(key []byte) error {
			deleted++
			return batch.Delete(key)
		})
	})
	if err != nil {
		return err
	}

	if a.json {
		return a.printJSON(deleteSummary{Keys: deleted, Segments: info.Segments, Generation: info.Generation})
	}
	fmt.Fprintf(a.stdout, "deleted %s%s\n", render.Counted(deleted, "key"), keys.fromColumn())
	return nil
}
