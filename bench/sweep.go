package bench

import (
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
	hashes   [][]uint64
	lookups  []rig.Lookup
}

func (b *benchmark) sweep(ctx context.Context, source keySource) (*sweeps, error) {
	lookups, err := source.absent(ctx, sweepLookups)
	if err != nil {
		return nil, err
	}
	s := sweeper{benchmark: b, segments: b.subject.newestSegments(), lookups: packKeys(lookups)}
	if len(s.lookups) == 0 || len(s.segments) == 0 {
		b.report.warnf("there are no sweeps: they need absent keys, and a newest segment small enough to read whole")
		return nil, nil
	}
	s.hashes = make([][]uint64, len(s.segments))
	step := b.progress.Steps("reading keys for the charts", len(s.segments))
	err = parallel.OnCores(ctx, len(s.segments), func(i int) (err error) {
		defer step()
		s.hashes[i], err = b.subject.keyHashes(ctx, s.segments[i])
		return err
	})
	if err != nil {
		return nil, err
	}
	filter := b.subject.filter
	result := &sweeps{segments: len(s.segments), filter: describeFilter(filter)}
	if result.BySegments, err = s.bySegments(ctx, filter); err != nil {
		return nil, err
	}
	result.ByBits, err = s.byBits(ctx)
	return result, err
}

// newestSegments returns as many as a sweep can afford. A key that is absent
// from the store is absent from any such run, since tombstones are newer than
// what they hide.
func (s *subject) newestSegments() []lookup.Segment {
	keys, sizeBytes := uint64(sweepKeys), int64(sweepBytes)
	if s.storage.Remote() {
		sizeBytes = remoteSweepBytes
	}
	for i, seg := range slices.Backward(s.segments) {
		if seg.Summary.Keys > keys || seg.Summary.SizeBytes > sizeBytes {
			return s.segments[i+1:]
		}
		keys, sizeBytes = keys-seg.Summary.Keys, sizeBytes-seg.Summary.SizeBytes
	}
	return s.segments
}

func (s sweeper) bySegments(ctx context.Context, filter bloomblock.Options) ([]sweepPoint, error) {
	segments, _, err := s.refilterAll(ctx, filter)
	if err != nil {
		return nil, err
	}
	counts := []int{len(segments)}
	stride := 2
	if len(segments) > 256 {
		stride = 4
	}
	for n := 1; 3*n <= 2*len(segments); n *= stride {
		counts = slices.Insert(counts, len(counts)-1, n)
	}
	var points []sweepPoint
	step := s.progress.Steps("sweeping the number of segments", 2*len(counts))
	names := []string{filtersNew, filtersOff}
	for _, name := range names {
		for _, n := range counts {
			point, err := s.point(ctx, name, segments[len(segments)-n:])
			if err != nil {
				return nil, err
			}
			points = append(points, point)
			step()
		}
	}
	// Routing filters answer for the whole store, so they have only that point.
	point, err := s.pointOf(ctx, s.subject.storeEngine(filtersOn, "", false), s.subject.segments)
	return append(points, point), err
}

func (s sweeper) byBits(ctx context.Context) ([]sweepPoint, error) {
	var points []sweepPoint
	step := s.progress.Steps("sweeping bits per key", len(sweepKinds)*len(sweepBits))
	for _, kind := range sweepKinds {
		for _, bits := range sweepBits {
			segments, rate, err := s.refilterAll(ctx, bloomblock.Options{Kind: kind, BitsPerKey: bits})
			if err != nil {
				return nil, err
			}
			point, err := s.point(ctx, kind.String(), segments)
			if err != nil {
				return nil, err
			}
			point.PredictedRate = rate
			points = append(points, point)
			step()
		}
	}
	return points, nil
}

// refilterAll also returns the rate to expect of the lookups' probes: each
// filter's own, weighted by the lookups in its segment's range.
func (s sweeper) refilterAll(ctx context.Context, filter bloomblock.Options) ([]lookup.Segment, float64, error) {
	segments, rates := make([]lookup.Segment, len(s.segments)), make([]float64, len(s.segments))
	err := parallel.OnCores(ctx, len(segments), func(i int) (err error) {
		segments[i], rates[i], err = refilter(s.segments[i], s.hashes[i], filter)
		return err
	})
	var passes, probes float64
	for i, seg := range segments {
		for _, l := range s.lookups[:min(len(s.lookups), 2000)] {
			if string(l.Key) >= string(seg.Summary.Smallest) && string(l.Key) <= string(seg.Summary.Largest) {
				passes, probes = passes+rates[i], probes+1
			}
		}
	}
	return segments, passes / max(probes, 1), err
}

func (s sweeper) point(ctx context.Context, name string, segments []lookup.Segment) (sweepPoint, error) {
	return s.pointOf(ctx, s.subject.segmentsEngine(name, "", segments, name == filtersOff), segments)
}

func (s sweeper) pointOf(ctx context.Context, engine rig.Engine, segments []lookup.Segment) (sweepPoint, error) {
	result, err := rig.Measure(ctx, engine, s.lookups, s.conditions(pointLimit))
	if err != nil {
		return sweepPoint{}, err
	}
	var keys uint64
	for _, seg := range segments {
		keys += seg.Summary.Keys
	}
	f := result.Filters
	return sweepPoint{
		Name: engine.Name, Segments: len(segments), BitsPerKey: 8 * float64(f.SizeBytes) / float64(max(keys, 1)),
		Lookups: result.Lookups, NsPerLookup: result.MeanNs, Searched: float64(f.Searched) / float64(result.Lookups),
		Probes: f.Skips + f.FalsePositives, FalsePositives: f.FalsePositives,
	}, nil
}
