package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"

	"github.com/skipstone/skipstone/internal/parallel"
	"github.com/skipstone/skipstone/lookup/internal/manifest"
	"github.com/skipstone/skipstone/lookup/internal/routed"
	"github.com/skipstone/skipstone/lookup/store/internal/pack"
	"github.com/skipstone/skipstone/segment"
)

// audit is everything that is wrong with one generation.
type audit struct {
	manifest *manifest.Manifest
	segments []segmentCheck
	fileErrs []error // damage, by the filter file's place in the manifest
}

// auditStore goes on past a file that it cannot read, and returns the first
// such error at the end.
func auditStore(ctx context.Context, log *manifest.Log, m *manifest.Manifest, report func(done, total int64)) (*audit, error) {
	segments := m.AllSegments()
	a := &audit{m, make([]segmentCheck, len(segments)), make([]error, len(m.Filters))}
	sizes, err := listSizes(ctx, log.Storage)
	if err != nil {
		return a, err
	}
	_, total := manifest.Totals(segments)
	progress := parallel.NewProgress(report, total)

	errs := make([]error, len(m.Filters)+len(segments))
	fileErrs, segmentErrs := errs[:len(m.Filters)], errs[len(m.Filters):]
	err = parallel.OnCores(ctx, len(m.Filters), func(i int) error {
		check := pack.Check
		if m.Filters[i].Routing != nil {
			check = routed.Check
		}
		if err := check(ctx, log.Storage, m.Filters[i]); routed.MayPass(err) {
			fileErrs[i] = err
		} else {
			a.fileErrs[i] = err
		}
		return nil
	})
	if err != nil {
		return a, err
	}
	// filterErr says afterwards what is wrong with the filter that lookups use.
	check := func(i int, opts segment.VerifyOptions, filterErr func() error) {
		a.segments[i], segmentErrs[i] = checkSegment(ctx, log.Storage, segments[i], sizes, opts)
		if err := filterErr(); routed.MayPass(err) {
			segmentErrs[i] = cmp.Or(segmentErrs[i], err)
		} else {
			a.segments[i].packErr = err
		}
		progress.Add(segments[i].Summary.SizeBytes)
	}
	packed, positions := packedSegments(m)
	err = pack.ReadCopies(ctx, log.Storage, m, packed, onCores(ctx, func(f *pack.Filter) error {
		var opts segment.VerifyOptions
		if f.Err == nil {
			opts.Filters = []segment.FilterCopy{{File: f.Segment.Filter.File.Name(), Filter: f.Envelope}}
		}
		check(positions[f.Index], opts, func() error { return f.Err })
		return nil
	}))
	if err == nil {
		err = eachRouted(ctx, log.Storage, m, func(r routedSegment) error {
			keys := routedKeys{routedSegment: r}
			check(r.position, segment.VerifyOptions{Visit: keys.visit}, func() error {
				if err := cmp.Or(r.err, a.fileErrs[r.file]); err != nil || a.segments[r.position].otherFile() {
					return err
				}
				return keys.fault()
			})
			return nil
		})
	}
	if err = cmp.Or(err, cmp.Or(errs...)); err != nil {
		return a, err
	}
	return a, checkStillLive(ctx, log, a.faults())
}

// checkStillLive returns errConflicted if a file is missing only because it has
// since left the store and been cleaned up.
func checkStillLive(ctx context.Context, log *manifest.Log, faults []Fault) error {
	missing := slices.DeleteFunc(slices.Clone(faults), func(f Fault) bool { return !errors.Is(f.Err, fs.ErrNotExist) })
	if len(missing) == 0 {
		return nil
	}
	m, err := log.Latest(ctx)
	if err == nil && slices.ContainsFunc(missing, func(f Fault) bool { return !m.Lists(f.File) }) {
		return errConflicted
	}
	return err
}

// faults lists each fault once. All the unreadable filters of a pack are one,
// since a lost pack would otherwise fill the screen.
func (a *audit) faults() []Fault {
	type packState struct {
		first      error
		unreadable int
		stuck      bool // it holds a bad filter that nothing can replace
	}
	packs := map[manifest.File]*packState{}
	for _, p := range a.manifest.Filters {
		packs[p.File] = new(packState)
	}
	var faults []Fault
	for i, c := range a.segments {
		pack := packs[a.manifest.Segments.At(i).Filter.File]
		if c.packErr != nil {
			pack.first = cmp.Or(pack.first, c.packErr)
			pack.unreadable++
		}
		pack.stuck = pack.stuck || c.copyDamaged() && !c.hasSourceForCopy()
		for _, f := range c.faults {
			repairable := c.dataSound || f.Part == segment.PartFilterCopy && c.hasSourceForCopy()
			faults = append(faults, Fault{File: f.File, Err: f.Err, Repairable: repairable && errors.Is(f.Err, ErrDamaged)})
		}
	}
	for i, p := range a.manifest.Filters {
		state := packs[p.File]
		err := cmp.Or(state.first, a.fileErrs[i])
		if err == nil {
			continue
		}
		if state.unreadable > 1 && p.Routing == nil {
			err = fmt.Errorf("%w (%d filters are affected)", err, state.unreadable)
		}
		faults = append(faults, Fault{File: p.File.Name(), Err: err, Repairable: !state.stuck && errors.Is(err, ErrDamaged)})
	}
	sortFaults(faults)
	return faults
}
