package store

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"

	"github.com/skipstone/skipstone/bloomblock"
	"github.com/skipstone/skipstone/internal/filter"
	"github.com/skipstone/skipstone/internal/parallel"
	"github.com/skipstone/skipstone/internal/survey"
	"github.com/skipstone/skipstone/internal/table"
	"github.com/skipstone/skipstone/lookup/internal/manifest"
	"github.com/skipstone/skipstone/lookup/store/internal/pack"
	"github.com/skipstone/skipstone/segment"
)

// InspectOptions ask for a measurement, with up to ten million keys.
type InspectOptions struct {
	_ [0]func()

	// Measure is a number of absent keys to make up. They resemble the stored
	// keys and fall inside the segments' ranges.
	Measure int
	// AbsentKeys are keys to measure with instead. Those that a segment turns
	// out to hold are left out, and repeats count once.
	AbsentKeys [][]byte
	// Progress, if set, follows each pass of the measurement over the
	// segments. It is called from several goroutines.
	Progress func(done, total int64)
}

// Inspection describes the filters of one generation, and what a miss costs.
type Inspection struct {
	_ [0]func()

	Generation uint64
	// Settings are what a new segment of the mean size would be written with.
	Settings segment.Options
	// Segments are oldest first.
	Segments []SegmentInspection

	// FilterBytes is the size of the filter blocks that lookups use.
	FilterBytes uint64
	// MaxOverlap is the most key ranges that one absent key can fall in.
	MaxOverlap int
	// WastedReads is the number of segments that a miss is expected to read:
	// the sum of MissShare times Filter.Rate.
	WastedReads float64
	// Advice is nil unless a Rebuild would be worth its cost.
	Advice *Advice

	// AbsentKeys counts the keys that were measured with, and PresentKeys the
	// given ones that were left out.
	AbsentKeys, PresentKeys uint64
	// MeasuredWastedReads is WastedReads as those absent keys found it.
	MeasuredWastedReads float64

	settings manifest.Settings
}

// SegmentInspection describes a segment and the filter that lookups use for it.
type SegmentInspection struct {
	_ [0]func()

	Name    string
	Summary segment.Summary // without its Filter

	// Filter has no Kind, and a Rate of 1, if no copy of it is usable.
	Filter     bloomblock.Info
	PrefixRule segment.PrefixRule
	// FilterErr says why the filter in the pack is not in use. Filter then
	// describes the segment's own, if that is.
	FilterErr error

	// MissShare estimates the fraction of misses that fall in the segment's
	// key range, if misses are spread like the stored keys.
	MissShare float64
	// FalsePositives counts the Inspection's AbsentKeys that passed the filter.
	FalsePositives uint64
}

// Inspect describes the newest generation. Unless it measures, it reads only
// the manifest and the filters. It does not look for damage in segments, nor
// for a filter that is intact but wrong: that is for [Verify].
func (s *Store) Inspect(ctx context.Context, opts InspectOptions) (*Inspection, error) {
	experiment := survey.Experiment{Generate: opts.Measure, Keys: opts.AbsentKeys, Progress: opts.Progress}
	if err := experiment.Validate(); err != nil {
		return nil, err
	}
	m, err := s.log.Latest(ctx)
	if err != nil {
		return nil, err
	}
	in, err := s.inspect(ctx, m, experiment)
	if err == nil {
		in.Advice = in.advise()
	}
	return in, err
}

// inspect describes m. It holds the filters only if the experiment needs them.
func (s *Store) inspect(ctx context.Context, m *manifest.Manifest, experiment survey.Experiment) (*Inspection, error) {
	settings, err := s.settingsFor(m)
	if err != nil {
		return nil, err
	}
	segments := m.AllSegments()
	keys, _ := manifest.Totals(segments)
	in := &Inspection{Generation: m.Generation, Settings: settings.OptionsFor(keys / uint64(max(len(segments), 1))), settings: settings}
	in.Segments = make([]SegmentInspection, len(segments))
	for i, listed := range listSegments(m) {
		in.Segments[i] = SegmentInspection{Name: listed.Name, Summary: listed.Summary, PrefixRule: settings.Segment.PrefixRule}
	}

	files := make([]survey.File, len(segments))
	err = pack.Read(ctx, s.log.Storage, slog.New(slog.DiscardHandler), m, segments, onCores(ctx, func(f *pack.Filter) error {
		described := &in.Segments[f.Index]
		filter, err := described.describe(f)
		files[f.Index] = survey.File{Range: rangeOf(f.Segment.Summary), Rate: described.Filter.Rate, Open: s.keysOf(f.Segment)}
		if experiment.Measures() {
			files[f.Index].MayContain = func(_ []byte, hash uint64) bool { return filter.MayContainHash(hash) }
		}
		return err
	}))
	if err != nil {
		return nil, err
	}
	cost, err := survey.Inspect(ctx, files, experiment)
	if err != nil {
		return nil, err
	}
	in.MaxOverlap, in.WastedReads, in.MeasuredWastedReads = cost.MaxOverlap, cost.WastedReads, cost.MeasuredWastedReads
	in.AbsentKeys, in.PresentKeys = cost.AbsentKeys, cost.PresentKeys
	for i, c := range cost.Files {
		in.Segments[i].MissShare, in.Segments[i].FalsePositives = c.MissShare, c.FalsePositives
		in.FilterBytes += in.Segments[i].Filter.Bytes
	}
	return in, nil
}

// onCores shares out each batch of filters.
func onCores(ctx context.Context, use func(*pack.Filter) error) func([]pack.Filter) error {
	return func(batch []pack.Filter) error {
		return parallel.OnCores(ctx, len(batch), func(i int) error { return use(&batch[i]) })
	}
}

// describe takes the filter that lookups would. It fails only if that could not be read.
func (d *SegmentInspection) describe(f *pack.Filter) (table.Filter, error) {
	opened, err := f.Open()
	d.Filter, d.FilterErr = opened.Info(), cmp.Or(f.PackErr, err)
	switch {
	case mayPass(f.PackErr):
		return opened, f.PackErr
	case mayPass(err):
		return opened, err
	case err != nil && f.PackErr != nil:
		d.FilterErr = fmt.Errorf("%w, and %w", f.PackErr, err)
	}
	if opened.Rule != (filter.PrefixRule{}) {
		d.PrefixRule = segment.PrefixRule(opened.Rule)
	}
	return opened, nil
}

func rangeOf(s segment.Summary) survey.Range {
	return survey.Range{Smallest: s.Smallest, Largest: s.Largest, Keys: s.Keys}
}

func (in *Inspection) ranges() []survey.Range {
	ranges := make([]survey.Range, len(in.Segments))
	for i := range in.Segments {
		ranges[i] = rangeOf(in.Segments[i].Summary)
	}
	return ranges
}

func (s *Store) keysOf(seg *manifest.Segment) func(context.Context) (survey.Keys, error) {
	return func(ctx context.Context) (survey.Keys, error) {
		cursor, err := table.OpenCursor(ctx, s.log.File(seg.Name), seg.Ref())
		return survey.CursorKeys{Cursor: cursor}, err
	}
}
