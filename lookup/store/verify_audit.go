package store

import (
	"cmp"
	"context"
	"errors"
	"io/fs"

	"github.com/skipstone/skipstone/internal/parallel"
	"github.com/skipstone/skipstone/lookup/internal/manifest"
	"github.com/skipstone/skipstone/lookup/internal/routed"
	"github.com/skipstone/skipstone/lookup/internal/stored"
)

// audit is everything that is wrong with one generation.
type audit struct {
	manifest *manifest.Manifest
	segments []segmentCheck // by position
	// unchecked has, by position, why a segment or its routing filter could not be read.
	unchecked []error

	log      *manifest.Log
	checker  *segmentChecker
	progress *parallel.Progress
}

// auditStore goes on past a file that it cannot read, and returns the first such
// error at the end. If a file of m has left the store, it fails with errOvertaken.
func auditStore(ctx context.Context, log *manifest.Log, m *manifest.Manifest, report func(done, total int64)) (*audit, error) {
	segments := m.Segments()
	_, totalBytes := manifest.Totals(segments)
	a := &audit{
		manifest: m, log: log, progress: parallel.NewProgress(report, totalBytes),
		segments: make([]segmentCheck, len(segments)), unchecked: make([]error, len(segments)),
	}
	var err error
	if a.checker, err = newSegmentChecker(ctx, log.Files); err != nil {
		return a, err
	}
	for _, filter := range smallestFirst(m.Filters) {
		if err := a.checkRoutingFilter(ctx, filter); err != nil {
			return a, err
		}
	}
	err = parallel.OnCores(ctx, len(segments), func(at int) error {
		if !segments[at].Route().Exists() {
			a.checkSegment(ctx, at, nil)
		}
		return nil
	})
	if err = cmp.Or(err, cmp.Or(a.unchecked...)); err != nil {
		return a, err
	}
	return a, checkStillLive(ctx, log, a.faults())
}

// checkRoutingFilter checks every byte of a filter, and then its segments on every core.
func (a *audit) checkRoutingFilter(ctx context.Context, filter manifest.Filter) error {
	var loaded *routed.Loaded
	err := routed.Check(ctx, a.log, filter)
	if err == nil {
		loaded, err = routed.Load(ctx, a.log, filter)
	}
	if errors.Is(err, ErrSnapshotExpired) {
		return errOvertaken
	}
	members := membersOf(a.manifest, filter, loaded, err)
	return parallel.OnCores(ctx, len(members), func(i int) error {
		a.checkMember(ctx, members[i], loaded)
		return nil
	})
}

func (a *audit) checkMember(ctx context.Context, member routedSegment, loaded *routed.Loaded) {
	at := member.position
	if member.err != nil {
		a.checkSegment(ctx, at, nil)
		if stored.IsTransient(member.err) {
			a.unchecked[at] = cmp.Or(a.unchecked[at], member.err)
		} else {
			a.segments[at].routeErr = member.err
		}
		return
	}
	hidden := hiddenKeys{filter: loaded, route: member.Route()}
	a.checkSegment(ctx, at, hidden.visit)
	if !a.segments[at].otherFile() { // whose keys the filter was not made from
		a.segments[at].routeErr = hidden.fault(member.Name)
	}
}

func (a *audit) checkSegment(ctx context.Context, position int, visit func(key []byte)) {
	seg := a.manifest.SegmentAt(position)
	a.segments[position], a.unchecked[position] = a.checker.check(ctx, seg, visit)
	a.progress.Add(seg.Summary.SizeBytes)
}

// faults lists the faults by file, with one for a routing filter however many segments it fails.
func (a *audit) faults() []Fault {
	var faults []Fault
	reported := map[manifest.File]bool{}
	for at, check := range a.segments {
		faults = append(faults, check.storeFaults()...)
		filter := a.manifest.Entries.At(at).Route().File
		if check.routeErr != nil && !reported[filter] {
			reported[filter] = true
			faults = append(faults, Fault{File: filter.Name(), Err: check.routeErr, Repairable: errors.Is(check.routeErr, ErrDamaged)})
		}
	}
	sortFaults(faults)
	return faults
}

// checkStillLive returns errOvertaken if a file is missing only because it has
// since left the store and been cleaned up.
func checkStillLive(ctx context.Context, log *manifest.Log, faults []Fault) error {
	var newest *manifest.Manifest
	for _, f := range faults {
		if !errors.Is(f.Err, fs.ErrNotExist) {
			continue
		}
		if newest == nil {
			var err error
			if newest, err = log.Latest(ctx); err != nil {
				return err
			}
		}
		if !newest.Lists(f.File) {
			return errOvertaken
		}
	}
	return nil
}
