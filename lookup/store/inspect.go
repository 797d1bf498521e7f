package store

import (
	"context"

	"github.com/skipstone/skipstone/bloomblock"
	"github.com/skipstone/skipstone/internal/survey"
	"github.com/skipstone/skipstone/lookup/internal/cleanup"
	"github.com/skipstone/skipstone/lookup/internal/manifest"
	"github.com/skipstone/skipstone/segment"
)

// InspectOptions ask for a measurement, with up to ten million keys.
type InspectOptions struct {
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
	Generation    uint64
	FormatVersion int
	// Routing describes the routing filters. It is never nil.
	Routing *RoutingInspection
	// Settings are what a new segment would be written with.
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
}

// RoutingInspection describes the routing filters of a store.
type RoutingInspection struct {
	Filters int
	// Bytes is what lookups use of them. FileBytes includes what only merges read.
	Bytes, FileBytes uint64
	// MaxWastedReads is their budget, in reads per miss.
	MaxWastedReads float64
}

// SegmentInspection describes a segment and its filters.
type SegmentInspection struct {
	Name    string
	Summary segment.Summary // without its Filter

	// Filter is the block inside the segment. It has no Kind, and a Rate of 1, if it
	// is unusable.
	Filter     bloomblock.Info
	PrefixRule segment.PrefixRule
	// Routed says that a routing filter answers for the segment, and not Filter. If
	// it is false and there is no FilterErr, the next commit will route the segment.
	Routed bool
	// FilterErr says what is wrong with its routing filter, with Filter, or with both.
	FilterErr error
	// Rate is the share of absent keys in its range that a lookup reads it for.
	Rate float64

	// MissShare estimates the fraction of misses that fall in the segment's
	// key range, if misses are spread like the stored keys.
	MissShare float64
	// FalsePositives counts the Inspection's AbsentKeys that a lookup would read it for.
	FalsePositives uint64
}

// Inspect describes the newest generation. Unless it measures, it reads only the
// manifest, the list of files, the routing filters and the filter block inside each
// segment. It does not look for damage in segments, nor for a filter that is intact
// but wrong: that is for [Verify].
func (s *Store) Inspect(ctx context.Context, opts InspectOptions) (*Inspection, error) {
	experiment := survey.Experiment{Generate: opts.Measure, Keys: opts.AbsentKeys, Progress: opts.Progress}
	if err := experiment.Validate(); err != nil {
		return nil, err
	}
	return restartIfOvertaken(func() (*Inspection, error) {
		census, err := cleanup.TakeCensus(ctx, s.log)
		if err != nil {
			return nil, err
		}
		in, err := s.inspect(ctx, census.Manifest, experiment)
		if err != nil {
			return nil, err
		}
		in.Advice = in.advise()
		in.RetiredBytes = census.RetiredBytes()
		in.Unlisted = census.Unlisted()
		return in, nil
	})
}
