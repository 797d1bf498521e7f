package manifest

import (
	"bytes"
	"cmp"
	"math"

	"github.com/skipstone/skipstone/bloomblock"
	"github.com/skipstone/skipstone/internal/wire"
	"github.com/skipstone/skipstone/segment"
)

// The rates that a budget may give to a segment.
const (
	minBudgetRate = 1e-12
	maxBudgetRate = 0.5
)

// Settings say how new segments are written. They persist in the manifest.
type Settings struct {
	Segment segment.Options

	// RatePerKey, if set, is what remains of a budget: a segment's rate is
	// this times its key count, the optimum for a given memory. It overrides
	// the filter's own rate or bits.
	RatePerKey float64

	// The rest are in format 2 only.

	// Routed says that commits write routing filters, and not packs.
	Routed bool
	// WastedReads is what those may waste per miss, all together. Zero is the default.
	WastedReads float64
	// Metadata is the host's own.
	Metadata string
}

// HasFilterOptions reports whether a kind, rate or size of filter has been chosen.
func (s Settings) HasFilterOptions() bool {
	f := s.Segment.Filter
	return f.Kind != 0 || f.FalsePositiveRate != 0 || f.BitsPerKey != 0 || f.MaxBytes != 0 || s.RatePerKey != 0
}

// Salt returns that of every filter in the store.
func (s Settings) Salt() uint64 { return s.Segment.Filter.Salt }

// Equal reports whether the two would be stored alike.
func (s Settings) Equal(other Settings) bool {
	return s.Routed == other.Routed && s.WastedReads == other.WastedReads && s.Metadata == other.Metadata &&
		bytes.Equal(appendSettings(nil, s), appendSettings(nil, other))
}

// With overlays the options that are set.
func (s Settings) With(opts segment.Options) Settings {
	s = s.WithFilter(opts.Filter)
	s.Segment.Compression = cmp.Or(opts.Compression, s.Segment.Compression)
	s.Segment.BlockBytes = cmp.Or(opts.BlockBytes, s.Segment.BlockBytes)
	s.Segment.PrefixRule = cmp.Or(opts.PrefixRule, s.Segment.PrefixRule)
	return s
}

// WithFilter overlays the options that are set, but for the salt, which never
// changes. A rate, bits and a budget each replace the other two.
func (s Settings) WithFilter(opts bloomblock.Options) Settings {
	filter := &s.Segment.Filter
	filter.Kind = cmp.Or(opts.Kind, filter.Kind)
	filter.MaxBytes = cmp.Or(opts.MaxBytes, filter.MaxBytes)
	if opts.FalsePositiveRate != 0 || opts.BitsPerKey != 0 {
		filter.FalsePositiveRate, filter.BitsPerKey, s.RatePerKey = opts.FalsePositiveRate, opts.BitsPerKey, 0
	}
	return s
}

// OptionsFor returns the options for a segment of about so many keys.
func (s Settings) OptionsFor(keys uint64) segment.Options {
	opts := s.Segment
	if s.RatePerKey == 0 {
		return opts
	}
	filter := &opts.Filter
	filter.BitsPerKey = 0
	filter.FalsePositiveRate = min(max(s.RatePerKey*float64(keys), minBudgetRate), maxBudgetRate)
	// Not every kind reaches the lowest rates.
	for filter.Validate() != nil && filter.FalsePositiveRate < maxBudgetRate/2 {
		filter.FalsePositiveRate *= 2
	}
	return opts
}

func appendSettings(b []byte, s Settings) []byte {
	filter := s.Segment.Filter
	for _, field := range []uint64{
		filter.Salt, math.Float64bits(filter.FalsePositiveRate), math.Float64bits(filter.BitsPerKey),
		math.Float64bits(s.RatePerKey), filter.MaxBytes,
	} {
		b = le.AppendUint64(b, field)
	}
	b = wire.AppendCount(append(b, byte(filter.Kind), byte(s.Segment.Compression)), s.Segment.BlockBytes)
	return wire.AppendField(b, s.Segment.PrefixRule.String())
}

// decodeSettings leaves the kind, the rate and the codec for a writer to judge:
// a reader needs none of them.
func decodeSettings(d *wire.Decoder) (s Settings) {
	filter := &s.Segment.Filter
	filter.Salt = d.Uint64()
	filter.FalsePositiveRate, filter.BitsPerKey, s.RatePerKey = d.Float64(), d.Float64(), d.Float64()
	d.Require(filter.FalsePositiveRate >= 0 && filter.BitsPerKey >= 0 && s.RatePerKey >= 0, "a rate is negative or not a number")
	filter.MaxBytes = d.Uint64()
	filter.Kind = bloomblock.Kind(d.Uint8())
	s.Segment.Compression = segment.Compression(d.Uint8())
	s.Segment.BlockBytes = int(d.Uint(math.MaxInt32))
	d.Require(s.Segment.PrefixRule.UnmarshalText(d.Field(math.MaxInt32)) == nil, "unknown prefix rule")
	return s
}
