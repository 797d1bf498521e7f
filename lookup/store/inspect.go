package store

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"sync/atomic"

	"github.com/skipstone/skipstone/bloomblock"
	"github.com/skipstone/skipstone/internal/filter"
	"github.com/skipstone/skipstone/internal/parallel"
	"github.com/skipstone/skipstone/internal/survey"
	"github.com/skipstone/skipstone/internal/table"
	"github.com/skipstone/skipstone/lookup/internal/manifest"
	"github.com/skipstone/skipstone/lookup/internal/routed"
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

	Generation    uint64
	FormatVersion int
	// Routing is nil unless the store is routed.
	Routing *RoutingInspection
	// Settings are what a new segment of the mean size would be written with.
	Settings segment.Options
	// Segments are oldest first.
	Segments []SegmentInspection

	// FilterBytes is the size of the filters that lookups use.
	FilterBytes uint64
	// MaxOverlap is the most key ranges that one absent key can fall in.
	MaxOverlap int
	// WastedReads is the number of segments that a miss is expected to read:
	// the sum of MissShare times Rate.
	WastedReads float64
	// Advice is nil unless a Rebuild would be worth its cost.
	Advice *Advice
	// UpgradePays says that [Store.Upgrade] would route the store, and that misses
	// would waste far fewer reads for it, or readers start far sooner.
	UpgradePays bool

	// AbsentKeys counts the keys that were measured with, and PresentKeys the
	// given ones that were left out.
	AbsentKeys, PresentKeys uint64
	// MeasuredWastedReads is WastedReads as those absent keys found it.
	MeasuredWastedReads float64

	// RetiredBytes is the size of the files that await [Store.Clean].
	RetiredBytes int64
	// Unlisted are the finished segment files that the manifest does not know as
	// part of the store: a running or a dead writer's, or a commit's that a restore undid.
	Unlisted []FileInfo

	manifest *manifest.Manifest
	settings manifest.Settings
}

// RoutingInspection describes the routing filters of a store.
type RoutingInspection struct {
	_ [0]func()

	Filters int
	// Bytes is what lookups use of them. FileBytes includes what only merges read.
	Bytes, FileBytes uint64
	// MaxWastedReads is their budget, in reads per miss.
	MaxWastedReads float64
}

// SegmentInspection describes a segment and its filters.
type SegmentInspection struct {
	_ [0]func()

	Name    string
	Summary segment.Summary // without its Filter

	// Filter is the segment's own filter block, as last rebuilt. It has no Kind, and
	// a Rate of 1, if no copy of it is usable.
	Filter     bloomblock.Info
	PrefixRule segment.PrefixRule
	// FilterErr says why its routing filter, or its filter in the pack, is not in
	// use. Filter then describes the block inside the segment, if that is. For a
	// Routed segment it says why that block could not stand in.
	FilterErr error
	// Routed says that a routing filter answers for it, and not Filter.
	Routed bool
	// Rate is the share of absent keys in its range that a lookup reads it for.
	Rate float64

	// MissShare estimates the fraction of misses that fall in the segment's
	// key range, if misses are spread like the stored keys.
	MissShare float64
	// FalsePositives counts the Inspection's AbsentKeys that passed Filter.
	FalsePositives uint64
}

// Inspect describes the newest generation. Unless it measures, it reads only
// the manifest, the list of files and the filters, which in a routed store include
// the block inside each segment. It does not look for damage in segments, nor for
// a filter that is intact but wrong: that is for [Verify].
func (s *Store) Inspect(ctx context.Context, opts InspectOptions) (*Inspection, error) {
	experiment := survey.Experiment{Generate: opts.Measure, Keys: opts.AbsentKeys, Progress: opts.Progress}
	if err := experiment.Validate(); err != nil {
		return nil, err
	}
	census, err := s.log.TakeCensus(ctx)
	if err != nil {
		return nil, err
	}
	in, err := s.inspect(ctx, census.Manifest, experiment)
	if err == nil {
		in.UpgradePays = in.upgradePays()
		in.Advice, in.RetiredBytes, in.Unlisted = in.advise(), census.RetiredBytes(), describeFiles(census.Unlisted())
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
	in := &Inspection{Generation: m.Generation, FormatVersion: m.Format, manifest: m, Settings: settings.OptionsFor(keys / uint64(max(len(segments), 1))), settings: settings}
	in.Segments = make([]SegmentInspection, len(segments))
	for i, listed := range listSegments(m) {
		in.Segments[i] = SegmentInspection{Name: listed.Name, Summary: listed.Summary, PrefixRule: settings.Segment.PrefixRule}
	}

	files := make([]survey.File, len(segments))
	use := func(i int, mayContain func(hash uint64) bool) {
		files[i] = survey.File{Range: rangeOf(segments[i].Summary), Rate: in.Segments[i].Rate, Routed: in.Segments[i].Routed, Open: s.keysOf(segments[i])}
		if experiment.Measures() {
			files[i].MayContain = func(_ []byte, hash uint64) bool { return mayContain(hash) }
		}
	}
	packed, positions := packedSegments(m)
	err = pack.Read(ctx, s.log.Storage, slog.New(slog.DiscardHandler), m, packed, onCores(ctx, func(f *pack.Filter) error {
		filter, err := in.Segments[positions[f.Index]].describe(f)
		use(positions[f.Index], filter.MayContainHash)
		return err
	}))
	inUse := make([]atomic.Bool, len(m.Filters))
	kept := make([]atomic.Pointer[routed.Loaded], len(m.Filters))
	if err == nil {
		err = eachRouted(ctx, s.log.Storage, m, func(r routedSegment) error {
			own := pack.Filter{Segment: r.Segment, PackErr: r.err}
			own.Envelope, own.Err = pack.ReadOwn(ctx, s.log.Storage, r.Segment)
			d := &in.Segments[r.position]
			filter, err := d.describe(&own)
			if d.PrefixRule = segment.PrefixRule(r.Filter.Rule); r.err == nil {
				d.Routed, d.Rate = true, r.filter.Rate(r.Filter.Member)
				if inUse[r.file].Store(true); experiment.Measures() {
					kept[r.file].Store(r.filter)
				}
			}
			use(r.position, filter.MayContainHash)
			return err
		})
	}
	if err != nil {
		return nil, err
	}
	in.describeRouting(inUse)
	cost, err := survey.Inspect(ctx, files, experiment, routersOf(m, kept)...)
	if err != nil {
		return nil, err
	}
	in.MaxOverlap, in.WastedReads, in.MeasuredWastedReads = cost.MaxOverlap, cost.WastedReads, cost.MeasuredWastedReads
	in.AbsentKeys, in.PresentKeys = cost.AbsentKeys, cost.PresentKeys
	for i, c := range cost.Files {
		in.Segments[i].MissShare, in.Segments[i].FalsePositives = c.MissShare, c.FalsePositives
		if !in.Segments[i].Routed {
			in.FilterBytes += in.Segments[i].Filter.Bytes
		}
	}
	return in, nil
}

// routersOf takes the loaded routing filters by their places in the manifest.
func routersOf(m *manifest.Manifest, loaded []atomic.Pointer[routed.Loaded]) (routers []survey.Router) {
	for i, file := range m.Filters {
		f := loaded[i].Load()
		if f == nil {
			continue
		}
		positions := map[int]int{}
		for at, s := range m.Segments.All() {
			if s.Filter.File == file.File {
				positions[s.Filter.Member] = at
			}
		}
		routers = append(routers, func(hash uint64, visit func(int)) {
			f.Match(hash, func(member int) {
				if at, live := positions[member]; live {
					visit(at)
				}
			})
		})
	}
	return routers
}

// describeRouting is told which of the manifest's filter files lookups can use.
func (in *Inspection) describeRouting(inUse []atomic.Bool) {
	routing := RoutingInspection{MaxWastedReads: routed.WastedReads(in.settings)}
	for i, f := range in.manifest.Filters {
		if f.Routing != nil {
			routing.Filters++
			routing.FileBytes += uint64(f.SizeBytes)
		}
		if inUse[i].Load() {
			routing.Bytes += uint64(f.Routing.Shape.LookupBytes())
		}
	}
	if in.FilterBytes += routing.Bytes; in.settings.Routed {
		in.Routing = &routing
	}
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
	d.Rate = d.Filter.Rate
	switch {
	case routed.MayPass(f.PackErr):
		return opened, f.PackErr
	case routed.MayPass(err):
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
