package store

import (
	"context"
	"errors"
	"fmt"

	"github.com/skipstone/skipstone/bloomblock"
	"github.com/skipstone/skipstone/internal/fault"
	"github.com/skipstone/skipstone/internal/parallel"
	"github.com/skipstone/skipstone/internal/survey"
	"github.com/skipstone/skipstone/lookup/internal/manifest"
	"github.com/skipstone/skipstone/lookup/internal/routed"
	"github.com/skipstone/skipstone/segment"
)

// RebuildOptions say which filters to write. The zero value builds them again
// within the store's present budget.
type RebuildOptions struct {
	// Budget sizes the routing filters, by their wasted reads or by their memory.
	// Either way the store keeps the wasted reads that result, however it grows.
	Budget bloomblock.Budget

	// DamagedOnly removes the faults that [Verify] calls Repairable, and leaves
	// the settings and all sound filters as they are. It takes no Budget.
	DamagedOnly bool

	// Progress, if set, is told how many of the segments' bytes have been read.
	// It starts again if more turn out to need reading.
	Progress func(done, total int64)
}

func (o RebuildOptions) validate() error {
	budget := o.Budget
	if budget.MemoryBytes == 0 && budget.WastedReads == 0 {
		return nil
	}
	if o.DamagedOnly {
		return fault.Invalid("a budget is for the whole store, so it cannot go with a repair of the damaged filters only")
	}
	if _, err := bloomblock.Plan(nil, bloomblock.Bloom, budget); err != nil {
		return err
	}
	if budget.WastedReads != 0 && budget.WastedReads < routed.LeastWastedReads {
		return fault.Invalid("routing filters cannot waste fewer than %g reads per miss", routed.LeastWastedReads)
	}
	return nil
}

// RebuildInfo describes a finished Rebuild.
type RebuildInfo struct {
	// Generation is the one that the commit made, or zero if there was nothing to repair.
	Generation uint64
	// Filters counts the segments that got a new filter, and Segments the segment
	// files that were written again because their own filter or footer was damaged.
	Filters, Segments int
	// FilterBytes is the size of the filters that lookups use.
	FilterBytes, FilterBytesBefore uint64
	// WastedReads is the number of segments that a miss is expected to read.
	WastedReads, WastedReadsBefore float64
	// Faults are those that a DamagedOnly rebuild could not repair.
	Faults []Fault
}

// Rebuild replaces the routing filters with one that is made from the segments'
// keys, in one atomic commit. Lookups go on meanwhile, and give the same answers
// throughout. It uses every core.
//
// Segment files stay as they are. The exception is a segment whose records are sound
// but whose own filter or footer is damaged: a new one takes its place. If records are
// damaged, Rebuild changes nothing and fails with ErrDamaged, unless it is DamagedOnly.
//
// Segments that other writers commit meanwhile are brought within a new budget too.
// If they leave no room within a memory budget, the error is ErrConflict.
func (s *Store) Rebuild(ctx context.Context, opts RebuildOptions) (RebuildInfo, error) {
	if err := opts.validate(); err != nil {
		return RebuildInfo{}, err
	}
	return restartIfOvertaken(func() (RebuildInfo, error) { return s.rebuildOnce(ctx, opts) })
}

func (s *Store) rebuildOnce(ctx context.Context, opts RebuildOptions) (RebuildInfo, error) {
	p, err := s.beginOnExisting(ctx)
	if err != nil {
		return RebuildInfo{}, err
	}
	defer func() { _ = p.discard(ctx) }()
	before, err := s.inspect(ctx, p.Base, survey.Experiment{})
	if err != nil {
		return RebuildInfo{}, err
	}

	var info RebuildInfo
	if opts.DamagedOnly {
		info, err = p.repair(ctx, opts.Progress)
	} else {
		info, err = p.rebuildAll(ctx, before, opts)
	}
	if err != nil {
		return RebuildInfo{}, p.Explain(ctx, err)
	}

	// Routing filters are sized as they are written, so only they can say what they cost.
	after := before
	if info.Generation != 0 {
		if inspected, err := s.inspect(ctx, s.log.Head(), survey.Experiment{}); err == nil {
			after = inspected
		}
	}
	info.FilterBytesBefore, info.WastedReadsBefore = before.FilterBytes, before.WastedReads
	info.FilterBytes, info.WastedReads = after.FilterBytes, after.WastedReads
	return info, nil
}

// rebuildAll puts every segment's keys in one new routing filter.
func (p *pendingCommit) rebuildAll(ctx context.Context, in *Inspection, opts RebuildOptions) (RebuildInfo, error) {
	if _, err := in.Plan(opts); err != nil {
		return RebuildInfo{}, err
	}
	damagedFiles, err := p.checkAndGather(ctx, p.Base.Segments(), opts.Progress)
	if err != nil {
		return RebuildInfo{}, err
	}
	replacements, err := p.rewrite(ctx, damagedFiles)
	if err != nil {
		return RebuildInfo{}, err
	}
	info, err := p.commit(ctx, func(base *manifest.Manifest, e *manifest.Edit) error {
		e.Splices = replacements.splices(base)
		wastedReads, err := in.sizeOf(base).wastedReadsWithin(opts.Budget, e.Settings.WastedReads)
		if err != nil {
			return errOvertaken // the budget sufficed for the store as it was
		}
		e.Settings.WastedReads = wastedReads
		return nil
	})
	if err != nil {
		return RebuildInfo{}, err
	}
	return RebuildInfo{Generation: info.Generation, Filters: p.Base.Entries.Len(), Segments: info.Segments}, nil
}

// checkAndGather verifies segments and gives their keys to p's routing filter, in one
// pass on every core. It returns those whose files are damaged beside their records.
func (p *pendingCommit) checkAndGather(
	ctx context.Context, segments []*manifest.Segment, report func(done, total int64),
) ([]*manifest.Segment, error) {
	checker, err := newSegmentChecker(ctx, p.Log.Files)
	if err != nil {
		return nil, err
	}
	_, totalBytes := manifest.Totals(segments)
	progress := parallel.NewProgress(report, totalBytes)
	checks := make([]segmentCheck, len(segments))
	err = parallel.OnCores(ctx, len(segments), func(i int) error {
		seg := segments[i]
		keys := p.routes.NewSource(p.prefixRuleOf(ctx, seg))
		check, err := checker.check(ctx, seg, keys.Add)
		if err != nil {
			return err
		}
		if !check.dataSound {
			return p.explainUnsound(ctx, check)
		}
		keys.Finish(seg.ID())
		checks[i] = check
		progress.Add(seg.Summary.SizeBytes)
		return p.routes.Err()
	})
	if err != nil {
		return nil, err
	}

	var damagedFiles []*manifest.Segment
	for i, check := range checks {
		if check.fileDamaged() {
			damagedFiles = append(damagedFiles, segments[i])
		}
	}
	return damagedFiles, nil
}

// explainUnsound returns why a segment's records could not all be read.
func (p *pendingCommit) explainUnsound(ctx context.Context, check segmentCheck) error {
	const mostShown = 3
	faults := check.storeFaults()
	if err := checkStillLive(ctx, p.Log, faults); err != nil {
		return err
	}
	var errs []error
	for _, f := range faults[:min(len(faults), mostShown)] {
		errs = append(errs, f.Err)
	}
	return fmt.Errorf("a filter needs every key of its segment, so none was changed: %w", errors.Join(errs...))
}

// replacements are new segments, by the IDs of those whose places they take.
type replacements map[segment.ID]*manifest.Segment

// splices replaces those of the old segments that base still has.
func (r replacements) splices(base *manifest.Manifest) []manifest.Splice {
	var splices []manifest.Splice
	for at, entry := range base.Entries.All() {
		if replacement := r[entry.ID()]; replacement != nil {
			splices = append(splices, manifest.Splice{Start: at, End: at + 1, Insert: []manifest.Entry{replacement}})
		}
	}
	return splices
}
