package main

import (
	"context"
	"log/slog"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/skipstone/skipstone/cmd/skipstone/internal/report"
	"github.com/skipstone/skipstone/internal/render"
	"github.com/skipstone/skipstone/lookup/store"
)

// placeOf keeps the flags that a printed command needs to reach the same store.
func placeOf(c *cobra.Command, location string) report.Place {
	place := report.Place{Location: location}
	c.Flags().Visit(func(f *pflag.Flag) {
		if strings.HasPrefix(f.Name, "s3-") {
			place.Flags = append(place.Flags, "--"+f.Name+"="+f.Value.String())
		}
	})
	return place
}

// openForUpkeep opens a store for a command that looks nothing up and reports
// on damaged filters itself.
func (a *app) openForUpkeep(ctx context.Context, place report.Place) (*store.Store, error) {
	storage, err := a.storage(ctx, place.Location)
	if err != nil {
		return nil, err
	}
	return store.Open(ctx, storage, store.Options{DisableFilters: true, Logger: slog.New(slog.DiscardHandler)})
}

// printReport prints v as JSON, or its page as text.
func (a *app) printReport(v any, page func() render.Page) error {
	if a.json {
		return a.printJSON(v)
	}
	return page().WriteText(a.stdout)
}

// hintWastedReads warns if a miss in s wastes too many reads. It follows a
// commit that has succeeded, so it never fails.
func (a *app) hintWastedReads(ctx context.Context, s *store.Store, place report.Place) {
	if advice, err := s.Advise(ctx); err == nil && advice != nil {
		hint := place.Hint(advice)
		a.warnf("%s\n  %s", strings.ToLower(hint.Text[:1])+hint.Text[1:], hint.Command)
	}
}
