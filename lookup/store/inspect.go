package store

import (
	"context"
	"errors"
	"fmt"

	"github.com/skipstone/skipstone/bloomblock"
	"github.com/skipstone/skipstone/internal/fault"
	"github.com/skipstone/skipstone/internal/parallel"
	"github.com/skipstone/skipstone/internal/survey"
	"github.com/skipstone/skipstone/internal/table"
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

	settings settings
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
	m, err := s.latest(ctx)
	if err != nil {
		return nil, err
	}
	files := make([]survey.File, len(m.segments))
	measuring := opts.Measure > 0 || len(opts.AbsentKeys) > 0
	in, err := s.inspect(ctx, m, func(i int, filter *bloomblock.Filter) {
		if measuring {
			files[i] = s.surveyFile(&m.segments[i], filter)
		}
	})
	if err != nil {
		return nil, err
	}
	in.Advice = in.advise()

	result, err := experiment.Run(ctx, files)
	if err != nil {
		return nil, s.explainMissing(ctx, err)
	}
	in.AbsentKeys, in.PresentKeys = result.Absent, result.Present
	in.MeasuredWastedReads = float64(result.WastedReads) / float64(max(result.Absent, 1))
	for i, n := range result.FalsePositives {
		in.Segments[i].FalsePositives = n
	}
	return in, nil
}

// inspect describes m. It holds no filter for longer than it takes to show it
// to use, which is called concurrently.
func (s *Store) inspect(ctx context.Context, m *manifest, use func(i int, filter *bloomblock.Filter)) (*Inspection, error) {
	settings, err := s.settingsFor(m)
	if err != nil {
		return nil, err
	}
	in := &Inspection{Generation: m.generation, Segments: make([]SegmentInspection, len(m.segments)), settings: settings}
	var keys uint64
	for i, listed := range m.list() {
		in.Segments[i] = SegmentInspection{Name: listed.Name, Summary: listed.Summary, PrefixRule: settings.segment.PrefixRule}
		keys += listed.Summary.Keys
	}
	in.Settings = settings.optionsFor(keys / uint64(max(len(m.segments), 1)))

	err = eachPackedFilter(ctx, s.storage, m, func(ctx context.Context, i int, packed packedFilter) error {
		filter, err := in.Segments[i].openFilter(ctx, s.storage, packed)
		use(i, filter)
		return err
	})
	if err != nil {
		return nil, err
	}
	ranges := in.ranges()
	in.MaxOverlap = survey.MaxOverlap(ranges)
	for i, share := range survey.Exposure(ranges) {
		described := &in.Segments[i]
		described.MissShare = share
		in.FilterBytes += described.Filter.Bytes
		in.WastedReads += share * described.Filter.Rate
	}
	return in, nil
}

// eachPackedFilter calls do on every core, with each segment's place in m and
// what its pack has for it.
func eachPackedFilter(ctx context.Context, storage Storage, m *manifest, do func(context.Context, int, packedFilter) error) error {
	places := make(map[segment.ID]int, len(m.segments))
	for i := range m.segments {
		places[m.segments[i].summary.ID] = i
	}
	return readFilters(ctx, storage, m.packs, m.segments, func(wave []packedFilter) error {
		return parallel.OnCores(ctx, len(wave), func(i int) error {
			return do(ctx, places[wave[i].entry.summary.ID], wave[i])
		})
	})
}

// isStoredFault tells what is wrong with stored bytes from a failure to read them.
func isStoredFault(err error) bool {
	return errors.Is(err, ErrDamaged) || errors.Is(err, ErrNewerVersion)
}

// openFilter picks the filter that lookups would, and describes it. It is nil
// if there is none.
func (d *SegmentInspection) openFilter(ctx context.Context, storage Storage, packed packedFilter) (*bloomblock.Filter, error) {
	e, envelope, err := packed.entry, packed.envelope, packed.err
	file, offset := e.filter.pack.packName(), e.filter.offset
	if isStoredFault(err) {
		d.FilterErr = err
		file, offset = e.name, e.summary.DataBytes+e.summary.IndexBytes
		envelope, err = readOwnFilter(ctx, storage, e)
	}
	var filter *bloomblock.Filter
	if err == nil {
		var opened table.Filter
		if opened, err = table.OpenFilter(envelope, e.summary.ID); err == nil {
			d.PrefixRule, filter = segment.PrefixRule(opened.Rule), (*bloomblock.Filter)(opened.Filter)
		}
		err = fault.At(file, offset, err)
	}
	d.Filter = filter.Info()
	switch {
	case !isStoredFault(err):
		return filter, err
	case d.FilterErr == nil:
		d.FilterErr = err
	default:
		d.FilterErr = fmt.Errorf("%w, and %w", d.FilterErr, err)
	}
	return nil, nil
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

func (s *Store) surveyFile(e *segmentEntry, filter *bloomblock.Filter) survey.File {
	return survey.File{
		Range:      rangeOf(e.summary),
		MayContain: func(_ []byte, hash uint64) bool { return filter.MayContainHash(hash) },
		Open: func(ctx context.Context) (survey.Keys, error) {
			cursor, f, err := openCursor(ctx, s.storage, e)
			return survey.CursorKeys{Cursor: cursor, File: f}, err
		},
	}
}

// openCursor reads a segment by what the manifest says of it, so it needs
// neither the segment's filter nor its footer. The caller closes the file.
func openCursor(ctx context.Context, storage Storage, e *segmentEntry) (*table.Cursor, segment.File, error) {
	f, err := storage.Open(ctx, e.name)
	if err != nil {
		return nil, nil, fault.IO(e.name, fault.NoOffset, err)
	}
	index, err := table.ReadIndex(ctx, f, table.Ref{Name: e.name, ID: e.summary.ID, DataBytes: e.summary.DataBytes, IndexBytes: e.summary.IndexBytes})
	if err != nil {
		_ = f.Close()
		return nil, nil, err
	}
	return table.NewCursor(ctx, f, index), f, nil
}
