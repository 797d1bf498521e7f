package manifest

import (
	"bytes"
	"cmp"
	"math"

	"github.com/skipstone/skipstone/bloomblock"
	"github.com/skipstone/skipstone/internal/wire"
	"github.com/skipstone/skipstone/segment"
)

// Settings say how new segments and filters are written. They persist in the manifest.
type Settings struct {
	Segment segment.Options
	// WastedReads is what the routing filters may waste per miss, all together. Zero is the default.
	WastedReads float64
	// Metadata is the host's own.
	Metadata string
}

// Salt returns the salt of every filter in the store.
func (s Settings) Salt() uint64 { return s.Segment.Filter.Salt }

// Equal reports whether the two would be stored alike.
func (s Settings) Equal(other Settings) bool {
	return bytes.Equal(appendSettings(nil, s), appendSettings(nil, other))
}

// With overlays the options that are set, but for the salt, which never changes.
// A rate and a size each replace the other.
func (s Settings) With(opts segment.Options) Settings {
	s.Segment.Compression = cmp.Or(opts.Compression, s.Segment.Compression)
	s.Segment.BlockBytes = cmp.Or(opts.BlockBytes, s.Segment.BlockBytes)
	s.Segment.PrefixRule = cmp.Or(opts.PrefixRule, s.Segment.PrefixRule)

	filter := &s.Segment.Filter
	filter.Kind = cmp.Or(opts.Filter.Kind, filter.Kind)
	filter.MaxBytes = cmp.Or(opts.Filter.MaxBytes, filter.MaxBytes)
	if opts.Filter.FalsePositiveRate != 0 || opts.Filter.BitsPerKey != 0 {
		filter.FalsePositiveRate = opts.Filter.FalsePositiveRate
		filter.BitsPerKey = opts.Filter.BitsPerKey
	}
	return s
}

func appendSettings(b []byte, s Settings) []byte {
	filter := s.Segment.Filter
	b = le.AppendUint64(b, filter.Salt)
	b = le.AppendUint64(b, math.Float64bits(filter.FalsePositiveRate))
	b = le.AppendUint64(b, math.Float64bits(filter.BitsPerKey))
	b = le.AppendUint64(b, filter.MaxBytes)
	b = append(b, byte(filter.Kind), byte(s.Segment.Compression))
	b = wire.AppendCount(b, s.Segment.BlockBytes)
	b = wire.AppendField(b, s.Segment.PrefixRule.String())
	b = le.AppendUint64(b, math.Float64bits(s.WastedReads))
	return wire.AppendField(b, s.Metadata)
}

// decodeSettings leaves the kind, the rate and the codec for a writer to judge:
// a reader needs none of them.
func decodeSettings(d *wire.Decoder, format int) Settings {
	var s Settings
	filter := &s.Segment.Filter
	filter.Salt = d.Uint64()
	filter.FalsePositiveRate = decodeRate(d)
	filter.BitsPerKey = decodeRate(d)
	if format < 3 {
		decodeRate(d) // the rate per key of a store without routing filters
	}
	filter.MaxBytes = d.Uint64()
	filter.Kind = bloomblock.Kind(d.Uint8())
	s.Segment.Compression = segment.Compression(d.Uint8())
	s.Segment.BlockBytes = int(d.Uint(math.MaxInt32))
	d.Require(s.Segment.PrefixRule.UnmarshalText(d.Field(math.MaxInt32)) == nil, "unknown prefix rule")
	if format == 1 {
		return s
	}
	if format == 2 {
		d.Uint(1) // whether the store was routed
	}
	s.WastedReads = decodeRate(d)
	s.Metadata = string(d.Field(math.MaxInt32))
	return s
}

func decodeRate(d *wire.Decoder) float64 {
	rate := d.Float64()
	d.Require(rate >= 0, "a rate is negative or not a number")
	return rate
}
