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
		Example: `  seq 1000 | skipstone load demo.db - --segment-keys 100
  skipstone compact demo.db

  skipstone compact events.db --tiered
  skipstone compact events.db --keep-newest 90
  skipstone compact events.db --older-than 720h
  skipstone compact users.db --clean-only --grace 0    # when nothing else is running`,
		Args: cobra.MatchAll(k.checkDurations, arguments("STORE")),
		RunE: func(c *cobra.Command, args []string) error {
			k.graceGiven = c.Flags().Changed("grace")
			return k.run(c.Context(), a.locate(c, args[0]))
		},
	}

	flags := c.Flags()
	flags.BoolVar(&k.tiered, "tiered", false, "merge only runs of segments of like size")
	flags.Func("drop-oldest", "instead of merging, drop this `number` of the oldest segments, and their records with them",
		positiveInt(&k.dropOldest))
	flags.Func("keep-newest", "instead of merging, drop all but this `number` of the newest segments", positiveInt(&k.keepNewest))
	flags.DurationVar(&k.olderThan, "older-than", 0,
		"instead of merging, drop the oldest segments whose records were all committed this long ago")
	flags.BoolVar(&k.cleanOnly, "clean-only", false, "merge nothing, and only remove files")
	flags.DurationVar(&k.grace, "grace", time.Hour, "how long a file stays after it was last needed")
	c.MarkFlagsMutuallyExclusive("tiered", "drop-oldest", "keep-newest", "older-than", "clean-only")
	return c
}

// compactor is one run of the compact command.
type compactor struct {
	*app

	// At most one of these is set. With none, all the segments are merged.
	tiered     bool
	dropOldest int
	keepNewest int
	olderThan  time.Duration
	cleanOnly  bool

	grace      time.Duration
	graceGiven bool
}

// compactSummary is the JSON form of compact's output.
type compactSummary struct {
	liveSegments
	Before       liveSegments    `json:"before"`
	FilesRemoved int             `json:"files_removed"`
	BytesRemoved int64           `json:"bytes_removed"`
	FilesWaiting int             `json:"files_waiting"`
	Generation   uint64          `json:"generation"`
	Unlisted     report.Unlisted `json:"unlisted"`
}

func (k *compactor) checkDurations(c *cobra.Command, _ []string) error {
	if k.grace < 0 {
		return errors.New("--grace must not be negative")
	}
	if c.Flags().Changed("older-than") && k.olderThan <= 0 {
		return errors.New("--older-than must be positive")
	}
	return nil
}

func (k *compactor) run(ctx context.Context, location target.Location) error {
	s, err := location.OpenStore(ctx, store.Options{DisableFilters: true})
	if err != nil {
		return err
	}
	defer func() { _ = s.Close() }()

	before := countLive(s)
	if err := k.reshape(ctx, s); err != nil {
		if vfs.IsFull(err) {
			return fmt.Errorf("%w\nthis frees the space of retired files, and needs none: %s",
				err, location.Command("compact", "--clean-only"))
		}
		return err
	}
	after := countLive(s)
	if !k.json && !k.cleanOnly {
		k.printReshaped(before, after) // now, since it stands even if the clean-up fails
	}

	cleaned, err := s.Clean(ctx, k.cleanOptions())
	if err != nil {
		return fmt.Errorf("removing old files: %w", err)
	}
	unlisted := report.NewUnlisted(cleaned.Unlisted)
	if len(unlisted) > 0 {
		k.warnf("kept %s\nverify lists each one; to remove those that are an hour old: %s",
			unlisted, location.Command("compact", "--clean-only", "--grace", "1h"))
	}

	if !k.json {
		k.printCleaned(cleaned)
		return nil
	}
	return k.printJSON(compactSummary{
		liveSegments: after,
		Before:       before,
		FilesRemoved: cleaned.Files,
		BytesRemoved: cleaned.SizeBytes,
		FilesWaiting: cleaned.Waiting,
		Generation:   s.Generation(),
		Unlisted:     unlisted,
	})
}

func (k *compactor) cleanOptions() store.CleanOptions {
	switch {
	case !k.graceGiven:
		// The store's own default also keeps the segments that the manifest has never heard of.
		return store.CleanOptions{}
	case k.grace == 0:
		// To the store, zero is its default, and a negative grace is no wait.
		return store.CleanOptions{Grace: -1}
	}
	return store.CleanOptions{Grace: k.grace}
}

func (k *compactor) printReshaped(before, after liveSegments) {
	if after == before {
		fmt.Fprintf(k.stdout, "still %s\n", after)
	} else {
		fmt.Fprintf(k.stdout, "now %s; was %s\n", after, before)
	}
}

func (k *compactor) printCleaned(cleaned store.CleanInfo) {
	if cleaned.Files > 0 || k.cleanOnly {
		fmt.Fprintf(k.stdout, "removed %s of %s\n", render.Counted(cleaned.Files, "file"), render.Bytes(cleaned.SizeBytes))
	}
	if waiting := cleaned.Waiting - len(cleaned.Unlisted); waiting > 0 {
		fmt.Fprintf(k.stdout, "kept %s for running readers and writers; the next compact after %s removes them\n",
			render.Counted(waiting, "unused file"), shortDuration(k.grace))
	}
}

// reshape merges or drops segments, as the flags ask.
func (k *compactor) reshape(ctx context.Context, s *store.Store) error {
	if k.cleanOnly {
		return nil
	}

	var err error
	count := len(s.Segments())
	switch {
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

// liveSegments sums up the segments of one generation.
type liveSegments struct {
	Segments int   `json:"segments"`
	Bytes    int64 `json:"bytes"`
}

func countLive(s *store.Store) liveSegments {
	var live liveSegments
	for _, seg := range s.Segments() {
		live.Segments++
		live.Bytes += seg.Summary.SizeBytes
	}
	return live
}

func (l liveSegments) String() string {
	return render.Counted(l.Segments, "segment") + " of " + render.Bytes(l.Bytes)
}

// shortDuration writes 1h for 1h0m0s.
func shortDuration(d time.Duration) string {
	return strings.NewReplacer("h0m0s", "h", "m0s", "m").Replace(d.String())
}
