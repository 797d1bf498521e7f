package storebench

import (
	"bytes"
	"context"
	"slices"
	"time"

	"github.com/skipstone/skipstone/bloomblock"
	"github.com/skipstone/skipstone/internal/bench/rig"
	"github.com/skipstone/skipstone/internal/parallel"
	"github.com/skipstone/skipstone/lookup"
)

const (
	// Absent keys cost little, and it takes many to measure a low rate.
	sweepLookups = 50_000
	pointLimit   = 200 * time.Millisecond

	// The sweeps read their segments whole, and keep a hash of each key.
	sweepKeys        = 25_000_000
	sweepBytes       = 2 << 30
	remoteSweepBytes = 256 << 20
)

var (
	sweepKinds = []bloomblock.Kind{bloomblock.Bloom, bloomblock.Blocked, bloomblock.Ribbon}
	sweepBits  = []float64{4, 8, 12, 16, 20}
)

// sweeps are lookups of absent keys in the newest segments, under filters that
// are built in memory.
type sweeps struct {
	BySegments []sweepPoint `json:"by_segments"`
	ByBits     []sweepPoint `json:"by_bits_per_key"`
	segments   int          // how many the sweeps had to choose from
	filter     string       // the one behind BySegments
}

// sweepPoint is one run of a sweep. Its Name is that of its line on a chart.
type sweepPoint struct {
	Name           string  `json:"name"`
	Segments       int     `json:"segments"`
	BitsPerKey     float64 `json:"bits_per_key"`
	Lookups        int     `json:"lookups"`
	NsPerLookup    float64 `json:"ns_per_lookup"`
	Searched       float64 `json:"segments_searched_per_lookup"`
	PredictedRate  float64 `json:"predicted_fpr,omitempty"`
	Probes         uint64  `json:"filter_probes"`
	FalsePositives uint64  `json:"false_positives"`
}

// sweeper holds what all the points share.
type sweeper struct {
	*benchmark
	segments []lookup.Segment // the newest of the store, oldest first
	hashes   [][]uint64       // of each segment's keys
	lookups  []rig.Lookup
}

// sweep adds the sweeps to the report, or a warning that there can be none.
func (b *benchmark) sweep(ctx context.Context, source keySource) error {
	lookups, err := source.absent(ctx, sweepLookups)
	if err != nil {
		return err
	}
	s := &sweeper{benchmark: b, segments: b.subject.newestSegments(), lookups: packKeys(lookups)}
	if len(s.lookups) == 0 || len(s.segments) == 0 {
		b.report.warnf("there are no sweeps: they need absent keys, and a newest segment small enough to read whole")
		return nil
	}
	if err := s.readHashes(ctx); err != nil {
		return err
	}

	bySegments, err := s.bySegments(ctx)
	if err != nil {
		return err
	}
	byBits, err := s.byBits(ctx)
	if err != nil {
		return err
	}
	b.report.sweeps = &sweeps{
		BySegments: bySegments,
		ByBits:     byBits,
		segments:   len(s.segments),
		filter:     describeFilter(b.subject.filterSetting),
	}
	return nil
}

// newestSegments returns as many as a sweep can afford. A key that is absent
// from the store is absent from any such run, since tombstones are newer than
// what they hide.
func (s *subject) newestSegments() []lookup.Segment {
	maxBytes := int64(sweepBytes)
	if s.storage.Remote() {
		maxBytes = remoteSweepBytes
	}
	var keys uint64
	var sizeBytes int64
	for i, seg := range slices.Backward(s.segments) {
		keys += seg.Summary.Keys
		sizeBytes += seg.Summary.SizeBytes
		if keys > sweepKeys || sizeBytes > maxBytes {
			return s.segments[i+1:]
		}
	}
	return s.segments
}

func (s *sweeper) readHashes(ctx context.Context) error {
	s.hashes = make([][]uint64, len(s.segments))
	step := s.opts.Progress.Steps("reading keys for the charts", len(s.segments))
	return parallel.OnCores(ctx, len(s.segments), func(i int) (err error) {
		defer step()
		s.hashes[i], err = s.subject.keyHashes(ctx, s.segments[i])
		return err
	})
}

// bySegments measures more and more of the newest segments, with a filter for each and with none.
func (s *sweeper) bySegments(ctx context.Context) ([]sweepPoint, error) {
	segments, _, err := s.refilterAll(ctx, s.subject.filterSetting)
	if err != nil {
		return nil, err
	}

	var points []sweepPoint
	counts := segmentCounts(len(segments))
	step := s.opts.Progress.Steps("sweeping the number of segments", 2*len(counts))
	for _, name := range []string{filtersNew, filtersOff} {
		for _, n := range counts {
			newest := segments[len(segments)-n:]
			point, err := s.measurePoint(ctx, s.subject.readerEngine(name, "", newest), newest)
			if err != nil {
				return nil, err
			}
			points = append(points, point)
			step()
		}
	}

	// Routing filters answer for the whole store, so they have only that point.
	point, err := s.measurePoint(ctx, s.subject.storeEngine(filtersOn, ""), s.subject.segments)
	if err != nil {
		return nil, err
	}
	return append(points, point), nil
}

// segmentCounts returns the powers of 2 or 4 that are well below total, and then total.
func segmentCounts(total int) []int {
	factor := 2
	if total > 256 {
		factor = 4
	}
	var counts []int
	for n := 1; n <= total*2/3; n *= factor {
		counts = append(counts, n)
	}
	return append(counts, total)
}

// byBits measures each kind of filter at each size.
func (s *sweeper) byBits(ctx context.Context) ([]sweepPoint, error) {
	var points []sweepPoint
	step := s.opts.Progress.Steps("sweeping bits per key", len(sweepKinds)*len(sweepBits))
	for _, kind := range sweepKinds {
		for _, bits := range sweepBits {
			segments, rates, err := s.refilterAll(ctx, bloomblock.Options{Kind: kind, BitsPerKey: bits})
			if err != nil {
				return nil, err
			}
			point, err := s.measurePoint(ctx, s.subject.readerEngine(kind.String(), "", segments), segments)
			if err != nil {
				return nil, err
			}
			point.PredictedRate = s.predictedRate(rates)
			points = append(points, point)
			step()
		}
	}
	return points, nil
}

// refilterAll returns the segments with new filters, and each filter's predicted rate.
func (s *sweeper) refilterAll(ctx context.Context, opts bloomblock.Options) ([]lookup.Segment, []float64, error) {
	segments := make([]lookup.Segment, len(s.segments))
	rates := make([]float64, len(s.segments))
	err := parallel.OnCores(ctx, len(segments), func(i int) (err error) {
		segments[i], rates[i], err = refilter(s.segments[i], s.hashes[i], opts)
		return err
	})
	return segments, rates, err
}

// predictedRate returns the rate to expect of the lookups' probes: the mean of the
// filters' rates, each weighted by the lookups that fall in its segment's range.
func (s *sweeper) predictedRate(rates []float64) float64 {
	const sampleLookups = 2000
	sample := s.lookups[:min(len(s.lookups), sampleLookups)]
	var passes, probes float64
	for i, seg := range s.segments {
		for _, l := range sample {
			if bytes.Compare(l.Key, seg.Summary.Smallest) >= 0 && bytes.Compare(l.Key, seg.Summary.Largest) <= 0 {
				passes += rates[i]
				probes++
			}
		}
	}
	return passes / max(probes, 1)
}

// measurePoint times an engine that reads the given segments.
func (s *sweeper) measurePoint(ctx context.Context, engine rig.Engine, segments []lookup.Segment) (sweepPoint, error) {
	result, err := rig.Measure(ctx, engine, s.lookups, s.conditions(pointLimit))
	if err != nil {
		return sweepPoint{}, err
	}
	var keys uint64
	for _, seg := range segments {
		keys += seg.Summary.Keys
	}
	filters := result.Filters
	return sweepPoint{
		Name:           engine.Name,
		Segments:       len(segments),
		BitsPerKey:     8 * float64(filters.SizeBytes) / float64(max(keys, 1)),
		Lookups:        result.Lookups,
		NsPerLookup:    result.MeanNs,
		Searched:       float64(filters.Searched) / float64(result.Lookups),
		Probes:         filters.Skips + filters.FalsePositives,
		FalsePositives: filters.FalsePositives,
	}, nil
}
