package main

import (
	"context"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/skipstone/skipstone/cmd/skipstone/internal/report"
	"github.com/skipstone/skipstone/cmd/skipstone/internal/target"
	"github.com/skipstone/skipstone/lookup/store"
)

// locate resolves a STORE argument, or any other target. It keeps the flags
// that a printed command needs to reach the same place.
func (a *app) locate(c *cobra.Command, path string) target.Location {
	l := target.Location{Place: report.Place{Path: path}, Client: a.s3.client, Logger: a.logger}
	if strings.HasPrefix(strings.ToLower(path), "s3://") {
		l.Bucket = a.s3.storage
	}
	c.Flags().Visit(func(f *pflag.Flag) {
		if strings.HasPrefix(f.Name, "s3-") {
			l.Flags = append(l.Flags, "--"+f.Name+"="+f.Value.String())
		}
	})
	return l
}

// commit commits what fill writes, or nothing if it fails.
func (a *app) commit(ctx context.Context, s *store.Store, fill func(*store.Batch) error) (store.CommitInfo, error) {
	batch := s.NewBatch(ctx)
	if err := fill(batch); err != nil {
		if abortErr := batch.Abort(); abortErr != nil {
			a.warnf("unfinished files stay until compact removes them: %v", abortErr)
		}
		return store.CommitInfo{}, err
	}
	return batch.Commit(ctx)
}

// hintWastedReads warns if a miss in s wastes too many reads. It follows a
// commit that has succeeded, so it never fails.
func (a *app) hintWastedReads(ctx context.Context, s *store.Store, place report.Place) {
	advice, err := s.Advise(ctx)
	if err != nil || advice == nil {
		return
	}
	hint := place.Hint(advice)
	a.warnf("%s\n  %s", strings.ToLower(hint.Text[:1])+hint.Text[1:], hint.Command)
}
