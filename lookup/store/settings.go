package store

import (
	"bytes"
	"cmp"

	"github.com/skipstone/skipstone/bloomblock"
	"github.com/skipstone/skipstone/internal/fault"
	"github.com/skipstone/skipstone/segment"
)

// The rates that a budget may give to a segment.
const (
	minBudgetRate = 1e-12
	maxBudgetRate = 0.5
)

// settings say how new segments are written. They persist in the manifest.
type settings struct {
	segment segment.Options

	// ratePerKey, if set, is what remains of a budget: a segment's rate is
	// this times its key count, the optimum for a given memory. It overrides
	// the filter's own rate or bits.
	ratePerKey float64
}

func (s settings) equal(other settings) bool {
	return bytes.Equal(appendSettings(nil, s), appendSettings(nil, other))
}

// with overlays the options that are set.
func (s settings) with(opts segment.Options) settings {
	s = s.withFilter(opts.Filter)
	s.segment.Compression = cmp.Or(opts.Compression, s.segment.Compression)
	s.segment.BlockBytes = cmp.Or(opts.BlockBytes, s.segment.BlockBytes)
	s.segment.PrefixRule = cmp.Or(opts.PrefixRule, s.segment.PrefixRule)
	return s
}

// withFilter overlays the options that are set, but for the salt, which never
// changes. A rate, bits and a budget each replace the other two.
func (s settings) withFilter(opts bloomblock.Options) settings {
	filter := &s.segment.Filter
	filter.Kind = cmp.Or(opts.Kind, filter.Kind)
	filter.MaxBytes = cmp.Or(opts.MaxBytes, filter.MaxBytes)
	if opts.FalsePositiveRate != 0 || opts.BitsPerKey != 0 {
		filter.FalsePositiveRate, filter.BitsPerKey, s.ratePerKey = opts.FalsePositiveRate, opts.BitsPerKey, 0
	}
	return s
}

// optionsFor returns the options for a segment of about so many keys.
func (s settings) optionsFor(keys uint64) segment.Options {
	opts := s.segment
	if s.ratePerKey == 0 {
		return opts
	}
	filter := &opts.Filter
	filter.BitsPerKey = 0
	filter.FalsePositiveRate = min(max(s.ratePerKey*float64(keys), minBudgetRate), maxBudgetRate)
	// Not every kind reaches the lowest rates.
	for filter.Validate() != nil && filter.FalsePositiveRate < maxBudgetRate/2 {
		filter.FalsePositiveRate *= 2
	}
	return opts
}

// settingsFor returns the settings that a commit on top of m would persist.
// Options count until the first commit only, so that they cannot undo a later
// Rebuild.
func (s *Store) settingsFor(m *manifest) (settings, error) {
	given, stored := s.opts.Segment.Filter.Salt, m.settings.segment.Filter.Salt
	if given != 0 && given != stored {
		return settings{}, fault.Invalid("%s was created with another salt than the %#x given", storageName(s.storage), given)
	}
	if s.optionsPersisted.Load() {
		return m.settings, nil
	}
	return m.settings.with(s.opts.Segment), nil
}
