package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/skipstone/skipstone/internal/parallel"
	"github.com/skipstone/skipstone/internal/survey"
	"github.com/skipstone/skipstone/internal/table"
	"github.com/skipstone/skipstone/lookup/internal/manifest"
	"github.com/skipstone/skipstone/lookup/internal/routed"
	"github.com/skipstone/skipstone/lookup/internal/stored"
)

// inspector fills in an Inspection from the filters that lookups would use. It holds
// on to those only if there is a measurement to make.
type inspector struct {
	*Inspection
	log      *manifest.Log
	measures bool
	files    []survey.File // by position
	routers  []survey.Router
}

// inspect describes the filters of m. If a file of m has gone, it fails with errOvertaken.
func (s *Store) inspect(ctx context.Context, m *manifest.Manifest, experiment survey.Experiment) (*Inspection, error) {
	settings, err := s.settingsFor(m)
	if err != nil {
		return nil, err
	}
	in := &Inspection{
		Generation: m.Generation, FormatVersion: m.Format, Settings: settings.Segment, manifest: m,
		Routing: &RoutingInspection{Filters: len(m.Filters), MaxWastedReads: routed.WastedReads(settings)},
	}
	for _, listed := range listSegments(m) {
		in.Segments = append(in.Segments, SegmentInspection{Name: listed.Name, Summary: listed.Summary, PrefixRule: in.Settings.PrefixRule})
	}

	x := inspector{Inspection: in, log: s.log, measures: experiment.Measures(), files: make([]survey.File, len(in.Segments))}
	err = x.describeFilters(ctx)
	if err == nil {
		err = x.describeCost(ctx, experiment)
	}
	if errors.Is(err, ErrSnapshotExpired) {
		return nil, errOvertaken
	}
	if err != nil {
		return nil, err
	}
	return in, nil
}

func (x *inspector) describeFilters(ctx context.Context) error {
	// The routing filters come first, because a busy store soon merges the small ones away.
	for _, filter := range smallestFirst(x.manifest.Filters) {
		if err := x.describeRoutingFilter(ctx, filter); err != nil {
			return err
		}
	}
	x.FilterBytes = x.Routing.Bytes
	err := parallel.Each(ctx, len(x.Segments), parallel.Requests, func(at int) error { return x.describeOwnFilter(ctx, at) })
	for i := range x.Segments {
		if !x.Segments[i].Routed {
			x.FilterBytes += x.Segments[i].Filter.Bytes
		}
	}
	return err
}

func (x *inspector) describeRoutingFilter(ctx context.Context, filter manifest.Filter) error {
	loaded, err := routed.Load(ctx, x.log, filter)
	if stored.IsTransient(err) {
		return err
	}
	x.Routing.FileBytes += uint64(filter.SizeBytes)
	members := membersOf(x.manifest, filter, loaded, err)
	for _, member := range members {
		d := &x.Segments[member.position]
		d.PrefixRule = member.Route().Rule
		d.FilterErr = member.err
		if member.err == nil {
			d.Routed = true
			d.Rate = loaded.Rate(member.Route().Member)
		}
	}
	if loaded == nil {
		return nil
	}
	x.Routing.Bytes += uint64(filter.Shape.LookupBytes())
	if x.measures {
		x.routers = append(x.routers, surveyRouter(loaded, members))
	}
	return nil
}

// surveyRouter returns what visits the positions that a routing filter gives for a hash.
func surveyRouter(loaded *routed.Loaded, members []routedSegment) survey.Router {
	positions := make(map[int]int, len(members))
	for _, member := range members {
		positions[member.Route().Member] = member.position
	}
	return func(hash uint64, visit func(position int)) {
		loaded.Match(hash, func(member int) {
			if at, live := positions[member]; live {
				visit(at)
			}
		})
	}
}

func (x *inspector) describeOwnFilter(ctx context.Context, position int) error {
	seg := x.manifest.SegmentAt(position)
	own, err := routed.ReadOwnFilter(ctx, x.log, seg)
	if stored.IsTransient(err) {
		return err
	}
	d := &x.Segments[position]
	d.Filter = own.Info()
	if d.FilterErr != nil && err != nil {
		d.FilterErr = fmt.Errorf("%w, and %w", d.FilterErr, err)
	}
	d.FilterErr = cmp.Or(d.FilterErr, err)
	if !d.Routed {
		d.Rate = d.Filter.Rate
	}
	if err == nil && !seg.Route().Exists() {
		d.PrefixRule = own.Rule
	}

	file := survey.File{
		Range:  survey.Range{Smallest: seg.Summary.Smallest, Largest: seg.Summary.Largest, Keys: seg.Summary.Keys},
		Rate:   d.Rate,
		Routed: d.Routed,
		Open: func(ctx context.Context) (survey.Keys, error) {
			cursor, err := table.OpenCursor(ctx, x.log.File(seg.Name), seg.Ref())
			return survey.CursorKeys{Cursor: cursor}, err
		},
	}
	if x.measures {
		file.MayContain = func(_ []byte, hash uint64) bool { return own.MayContainHash(hash) }
	}
	x.files[position] = file
	return nil
}

func (x *inspector) describeCost(ctx context.Context, experiment survey.Experiment) error {
	cost, err := survey.Inspect(ctx, x.files, experiment, x.routers...)
	if err != nil {
		return err
	}
	x.MaxOverlap = cost.MaxOverlap
	x.WastedReads, x.MeasuredWastedReads = cost.WastedReads, cost.MeasuredWastedReads
	x.AbsentKeys, x.PresentKeys = cost.AbsentKeys, cost.PresentKeys
	for i, file := range cost.Files {
		x.Segments[i].MissShare, x.Segments[i].FalsePositives = file.MissShare, file.FalsePositives
	}
	return nil
}
