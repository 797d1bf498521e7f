package main

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/skipstone/skipstone/cmd/skipstone/internal/report"
	"github.com/skipstone/skipstone/cmd/skipstone/internal/target"
	"github.com/skipstone/skipstone/internal/fault"
	"github.com/skipstone/skipstone/internal/render"
	"github.com/skipstone/skipstone/internal/vfs"
	"github.com/skipstone/skipstone/lookup/store"
)

func (a *app) compactCommand() *cobra.Command {
	k := &compactor{app: a}
	c := &cobra.Command{
		Use:   "compact STORE",
		Short: "Merge segments, drop old ones, and remove files that are no longer needed",
		Long: `Merge all of a store's segments, which drops hidden values and tombstones. Readers
and writers in other processes carry on meanwhile.

Then remove the files that no one has needed for the grace period. The ones that
this run replaces stay that long for running readers, so a later run frees their
space.

A writer that has been idle for longer than the grace period is taken for dead,
and its commit fails. A finished segment that the manifest has never heard of is
removed only if --grace is given, since it may be the only copy of a commit.

If a live segment is missing, or the manifest has gone back in time, nothing is
merged or removed, and the exit code is 3.`,
		Example: `  skipstone compact users.db
  skipstone compact events.db --tiered
  skipstone compact events.db --keep-newest 90
  skipstone compact events.db --older-than 720h
  skipstone compact users.db --clean-only --grace 0    # when nothing else is running`,
		Args: func(c *cobra.Command, args []string) error {
			if k.grace < 0 {
				return errors.New("--grace must not be negative")
			}
			if c.Flags().Changed("older-than") && k.olderThan <= 0 {
				return errors.New("--older-than must be positive")
			}
			return arguments("STORE")(c, args)
		},
		RunE: func(c *cobra.Command, args []string) error {
			k.graceGiven = c.Flags().Changed("grace")
			return k.run(c.Context(), a.locate(c, args[0]))
		},
	}
	flags := c.Flags()
	flags.BoolVar(&k.tiered, "tiered", false, "merge only runs of segments of like size")
	flags.Func("drop-oldest", "instead of merging, drop this `number` of the oldest segments, and their records with them", positiveInt(&k.dropOldest))
	flags.Func("keep-newest", "instead of merging, drop all but this `number` of the newest segments", positiveInt(&k.keepNewest))
	flags.DurationVar(&k.olderThan, "older-than", 0, "instead of merging, drop the oldest segments whose records were all committed this long ago")
	flags.BoolVar(&k.cleanOnly, "clean-only", false, "merge nothing, and only remove files")
	flags.DurationVar(&k.grace, "grace", time.Hour, "how long a file stays after it was last needed")
	c.MarkFlagsMutuallyExclusive("tiered", "drop-oldest", "keep-newest", "older-than", "clean-only")
	return c
}

type compactor struct {
	*app
	tiered, cleanOnly      bool
	dropOldest, keepNewest int
	olderThan, grace       time.Duration
	graceGiven             bool
}

type compactReport struct {
	liveSegments
	Before       liveSegments    `json:"before"`
	FilesRemoved int             `json:"files_removed"`
	BytesRemoved int64           `json:"bytes_removed"`
	FilesWaiting int             `json:"files_waiting"`
	Generation   uint64          `json:"generation"`
	Unlisted     report.Unlisted `json:"unlisted"`
}

func (k *compactor) run(ctx context.Context, location target.Location) error {
	s, err := location.OpenStore(ctx, store.Options{DisableFilters: true})
	if err != nil {
		return err
	}
	defer func() { _ = s.Close() }()

	r := compactReport{Before: countLive(s)}
	if err := k.reshape(ctx, s); vfs.IsFull(err) {
		return fmt.Errorf("%w\nthis frees the space of retired files, and needs none: %s", err, location.Command("compact", "--clean-only"))
	} else if err != nil {
		return err
	}
	switch r.liveSegments = countLive(s); {
	case k.json || k.cleanOnly:
	case r.liveSegments == r.Before:
		fmt.Fprintf(k.stdout, "still %s\n", r.text())
	default:
		fmt.Fprintf(k.stdout, "now %s; was %s\n", r.text(), r.Before.text())
	}

	opts := store.CleanOptions{Grace: k.grace}
	if !k.graceGiven {
		opts.Grace = 0 // which also keeps the segments that the manifest has never heard of
	} else if k.grace == 0 {
		opts.Grace = -1 // zero would be the library's default
	}
	cleaned, err := s.Clean(ctx, opts)
	if err != nil {
		return fmt.Errorf("removing old files: %w", err)
	}
	r.FilesRemoved, r.BytesRemoved, r.FilesWaiting, r.Generation = cleaned.Files, cleaned.SizeBytes, cleaned.Waiting, s.Generation()
	if r.Unlisted = report.NewUnlisted(cleaned.Unlisted); len(r.Unlisted) > 0 {
		k.warnf("kept %s\nverify lists each one; to remove those that are an hour old: %s",
			r.Unlisted, location.Command("compact", "--clean-only", "--grace", "1h"))
	}
	if k.json {
		return k.printJSON(r)
	}
	if r.FilesRemoved > 0 || k.cleanOnly {
		fmt.Fprintf(k.stdout, "removed %s of %s\n", render.Counted(r.FilesRemoved, "file"), render.Bytes(r.BytesRemoved))
	}
	if waiting := r.FilesWaiting - len(r.Unlisted); waiting > 0 {
		fmt.Fprintf(k.stdout, "kept %s for running readers and writers; the next compact after %s removes them\n",
			render.Counted(waiting, "unused file"), shortDuration(k.grace))
	}
	return nil
}

func (k *compactor) reshape(ctx context.Context, s *store.Store) (err error) {
	switch count := len(s.Segments()); {
	case k.cleanOnly:
	case k.olderThan > 0:
		_, err = s.DropOlderThan(ctx, k.olderThan)
	case k.keepNewest > 0:
		_, err = s.DropOldest(ctx, max(0, count-k.keepNewest))
	case k.dropOldest > count:
		err = fault.Invalid("--drop-oldest is %d, and the store has only %s", k.dropOldest, render.Counted(count, "segment"))
	case k.dropOldest > 0:
		_, err = s.DropOldest(ctx, k.dropOldest)
	default:
		bar := k.progress("compacting")
		defer bar.finish()
		_, err = s.Compact(ctx, store.CompactOptions{Tiered: k.tiered, Progress: bar.update})
	}
	return err
}

type liveSegments struct {
	Segments int   `json:"segments"`
	Bytes    int64 `json:"bytes"`
}

func countLive(s *store.Store) (live liveSegments) {
	for _, seg := range s.Segments() {
		live.Segments++
		live.Bytes += seg.Summary.SizeBytes
	}
	return live
}

func (l liveSegments) text() string {
	return render.Counted(l.Segments, "segment") + " of " + render.Bytes(l.Bytes)
}

// shortDuration writes 1h for 1h0m0s.
func shortDuration(d time.Duration) string {
	return strings.NewReplacer("h0m0s", "h", "m0s", "m").Replace(d.String())
}
