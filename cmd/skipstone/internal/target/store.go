package target

import (
	"cmp"
	"context"
	"os"
	"path/filepath"

	"github.com/skipstone/skipstone/bloomblock"
	"github.com/skipstone/skipstone/cmd/skipstone/internal/report"
	"github.com/skipstone/skipstone/internal/filter"
	"github.com/skipstone/skipstone/internal/render"
	"github.com/skipstone/skipstone/internal/survey"
	"github.com/skipstone/skipstone/lookup"
	"github.com/skipstone/skipstone/lookup/store"
	"github.com/skipstone/skipstone/segment"
)

// Store is a store, in a directory or a bucket.
type Store struct{ Location }

const (
	manifestName    = "MANIFEST"
	checkpointMagic = "SKCP"
)

func recogniseStore(_ context.Context, c clues) Target {
	if !c.isDir {
		return nil
	}
	if _, err := os.Stat(filepath.Join(c.Path, manifestName)); err != nil {
		return nil
	}
	return Store{c.Location}
}

// Inspect describes the store's newest generation.
func (t Store) Inspect(ctx context.Context, e survey.Experiment) (*report.Inspection, error) {
	s, err := t.OpenForUpkeep(ctx)
	if err != nil {
		return nil, err
	}
	defer func() { _ = s.Close() }()
	found, err := s.Inspect(ctx, store.InspectOptions{Measure: e.Generate, AbsentKeys: e.Keys, Progress: e.Progress})
	if err != nil {
		return nil, err
	}
	return describeStore(t.Place, found), nil
}

func describeStore(place report.Place, found *store.Inspection) *report.Inspection {
	in := &report.Inspection{
		Location:   place.Path,
		Type:       "store",
		Noun:       "segment",
		Generation: found.Generation,
		Settings:   settingsOf(found.Settings),
		Segments:   []report.Segment{},
		Leftovers:  &report.Leftovers{RetiredBytes: found.RetiredBytes, Unlisted: report.NewUnlisted(found.Unlisted)},
	}
	cost := survey.Cost{
		MaxOverlap:          found.MaxOverlap,
		WastedReads:         found.WastedReads,
		AbsentKeys:          found.AbsentKeys,
		PresentKeys:         found.PresentKeys,
		MeasuredWastedReads: found.MeasuredWastedReads,
	}
	for _, seg := range found.Segments {
		s := segmentOf(seg.Name, seg.Summary)
		s.Filter = filterOf(seg.Filter, s.Keys, seg.FilterErr)
		if seg.Routed {
			s.RoutedRate = &seg.Rate
		}
		in.Segments = append(in.Segments, s)
		cost.Files = append(cost.Files, survey.FileCost{MissShare: seg.MissShare, FalsePositives: seg.FalsePositives})
	}

	addCost(in, cost)
	in.FilterBytes = found.FilterBytes // what lookups use, and not the sum of the segments' own filters
	in.StoreFormat = &report.StoreFormat{Version: found.FormatVersion, Routing: routingOf(found.Routing, in.Keys)}

	noteProblems(in, place)
	advise(in, place, found)
	return in
}

func routingOf(r *store.RoutingInspection, keys uint64) *report.Routing {
	return &report.Routing{
		Filters:        r.Filters,
		Bytes:          r.Bytes,
		BitsPerKey:     8 * report.Ratio(r.Bytes, keys),
		FileBytes:      r.FileBytes,
		MaxWastedReads: r.MaxWastedReads,
	}
}

// advise adds the one command that would help most: a repair, or else routing
// for the unrouted segments, or else a tighter budget.
func advise(in *report.Inspection, place report.Place, found *store.Inspection) {
	unrouted := 0
	for _, s := range found.Segments {
		if !s.Routed && s.FilterErr == nil {
			unrouted++
		}
	}
	needsRepair := found.Advice != nil && found.Advice.Rebuild.DamagedOnly

	var hint render.Note
	switch {
	case unrouted > 0 && !needsRepair:
		hint = place.UnroutedHint(unrouted, found.FormatVersion < store.CurrentFormat)
	case found.Advice != nil:
		hint = place.Hint(found.Advice)
	default:
		return
	}
	in.Hint = hint.Command
	in.Notes = append(in.Notes, hint)
}

// settingsOf spells out the defaults that o leaves zero.
func settingsOf(o segment.Options) *report.Settings {
	s := &report.Settings{
		Kind:        cmp.Or(o.Filter.Kind, bloomblock.Bloom),
		Rate:        o.Filter.FalsePositiveRate,
		BitsPerKey:  o.Filter.BitsPerKey,
		Compression: cmp.Or(o.Compression, segment.S2),
		PrefixRule:  cmp.Or(o.PrefixRule, segment.NoPrefix()),
	}
	if s.BitsPerKey == 0 {
		s.Rate = cmp.Or(s.Rate, filter.DefaultRate)
	}
	return s
}

// Verify checks the whole store, even one that does not open.
func (t Store) Verify(ctx context.Context, progress func(done, total int64)) (*report.Verification, error) {
	storage, err := t.Storage(ctx)
	if err != nil {
		return nil, err
	}

	found, err := store.Verify(ctx, storage, store.VerifyOptions{Progress: progress})
	v := report.Verification{Files: found.Segments, Bytes: found.SizeBytes, Faults: t.Faults(found.Faults), Noun: "segment"}
	v.Leftovers = &report.Leftovers{RetiredBytes: found.RetiredBytes, Unlisted: report.NewUnlisted(found.Unlisted)}
	// A manifest that could be read has no other fault than a rollback.
	if found.Generation > 0 && len(v.Faults) > 0 && v.Faults[0].File == manifestName {
		v.Faults[0].Repair = t.RepairRollback()
	}
	return conclude(v, err)
}

// Scan opens the store's live records.
func (t Store) Scan(ctx context.Context, opts lookup.ScanOptions) (*Records, error) {
	// Filters can skip segments only for a prefix, which is one lookup.
	s, err := t.OpenForLookups(ctx, store.Options{DisableFilters: len(opts.Prefix) == 0}, 1)
	if err != nil {
		return nil, err
	}
	records := &Records{Source: liveRecords{s.Scan(ctx, opts)}, Closer: s}
	for _, seg := range s.Segments() {
		records.Stored += int64(seg.Summary.Keys)
	}
	return records, nil
}

// liveRecords makes a segment.Source of a store's cursor, which yields no tombstones.
type liveRecords struct{ *store.Cursor }

func (liveRecords) Deleted() bool { return false }
