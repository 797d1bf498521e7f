package cleanup

import (
	"context"
	"slices"
	"sync/atomic"
	"time"

	"github.com/skipstone/skipstone/internal/vfs"
	"github.com/skipstone/skipstone/lookup/internal/manifest"
	"github.com/skipstone/skipstone/lookup/storage"
)

// Cleaner cleans up one store or index. It is safe for concurrent use.
type Cleaner struct {
	log    *manifest.Log
	intact atomic.Pointer[intactAt]
}

// New returns a Cleaner for the files of a log.
func New(log *manifest.Log) *Cleaner { return &Cleaner{log: log} }

// Info describes what a clean-up did.
type Info struct {
	Files     int   // removed
	SizeBytes int64 // of those files
	Waiting   int   // files that the store does not need, left for a later clean-up

	// Unlisted are those of the Waiting files that only a clean-up with a grace would
	// remove. A recent one may be that of a writer at work.
	Unlisted []storage.FileInfo
}

// Clean removes the retired and the abandoned files that the policy lets go. Where
// [Cleaner.CheckIntact] would fail, it removes nothing. It also returns the last
// generation that it committed, even with an error, or nil if there is none.
func (c *Cleaner) Clean(ctx context.Context, policy Policy) (Info, *manifest.Manifest, error) {
	census, err := TakeCensus(ctx, c.log)
	if err != nil {
		return Info{}, nil, err
	}
	if err := c.checkIntact(ctx, census); err != nil {
		return Info{}, nil, err
	}
	now := c.log.Now()
	s := census.plan(policy, now)
	c.warnOfUnlisted(ctx, census, s.unlisted, now)
	if census.Manifest.Generation == 0 { // there is no store, and this must not create one
		return Info{Waiting: s.waiting + len(s.abandoned), Unlisted: describe(s.unlisted)}, nil, nil
	}

	// Removal waits for a commit, because the one that made the files garbage may
	// be visible and not yet durable.
	var committed *manifest.Manifest
	if s.advanceEpoch || !census.Manifest.Durable() && len(s.expired)+len(s.abandoned) > 0 {
		withoutCommit := s.onlyRetired()
		replan := func(base *manifest.Manifest) (manifest.Edit, error) {
			s = newCensus(base, census.files).plan(policy, now)
			return manifest.Edit{AdvanceEpoch: s.advanceEpoch}, nil
		}
		committed, err = c.log.BeginFrom(census.Manifest).Commit(ctx, manifest.Change{Edit: replan, FreesSpace: true})
		// A full disk may have no room for that. By then the swap has had its turn, so no
		// earlier one is still under way.
		if vfs.IsFull(err) && len(withoutCommit.expiredListed) > 0 {
			s = withoutCommit
		} else if err != nil {
			return Info{}, nil, err
		}
	}

	if err := c.log.Files.Remove(ctx, s.names()); err != nil {
		return Info{}, committed, err
	}
	// Forgetting comes last, or a crash would leave segments that nothing shows to be garbage.
	if len(s.expired) > 0 {
		forget := func(*manifest.Manifest) (manifest.Edit, error) { return manifest.Edit{Forget: s.expired}, nil }
		forgotten, err := c.log.BeginFrom(c.log.Head()).Commit(ctx, manifest.Change{Edit: forget, FreesSpace: true})
		if err != nil {
			return Info{}, committed, err
		}
		committed = forgotten
	}
	removed := slices.Concat(s.expiredListed, s.abandoned)
	return Info{Files: len(removed), SizeBytes: totalBytes(removed), Waiting: s.waiting, Unlisted: describe(s.unlisted)}, committed, nil
}

// names returns the files to remove. A retired one may be newer than the listing.
func (s *sweep) names() []string {
	var names []string
	for _, file := range s.expired {
		names = append(names, file.Name())
	}
	for _, f := range slices.Concat(s.expiredListed, s.abandoned) {
		names = append(names, f.Name)
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func (c *Cleaner) warnOfUnlisted(ctx context.Context, census *Census, unlisted []manifest.StoredFile, now time.Time) {
	if kept := finishedSegments(census.in[kept]); len(kept) > 0 {
		c.log.Logger.WarnContext(ctx,
			"keeping files from before the store was created or restored: restore their MANIFEST, or remove them yourself",
			"segments", len(kept), "bytes", totalBytes(kept), "first", kept[0].Name)
	}
	for _, f := range unlisted {
		if now.Sub(f.ModTime) >= manifest.DefaultGrace { // or its writer may be at work
			c.log.Logger.WarnContext(ctx, "keeping a segment that the manifest has never heard of, until a clean-up is given a grace: "+
				"its writer died, or it is the only copy of a commit", "file", f.Name, "bytes", f.SizeBytes)
		}
	}
}
