package pebblev1

import (
	"maps"
	"slices"

	"github.com/cockroachdb/pebble"
	"github.com/cockroachdb/pebble/bloom"

	"github.com/skipstone/skipstone/bloomblock"
	"github.com/skipstone/skipstone/internal/fault"
	"github.com/skipstone/skipstone/internal/pebblefilter"
)

// Install sets the filter of every level: filter for L0, then one of deeper
// for each next level, and the last one given for the rest. Tables that have
// Pebble's bloom filter, or that of a policy already in opts, stay filtered.
// Call it after setting opts.Levels: if a level uses zstd, it runs [CheckZstd].
//
// An error is [ErrZstd] or [bloomblock.ErrInvalid], and leaves opts unchanged.
func Install(opts *pebble.Options, filter bloomblock.Options, deeper ...bloomblock.Options) error {
	if opts == nil {
		return fault.Invalid("cannot install a filter in nil Pebble options")
	}
	filters, err := pebblefilter.PerLevel(filter, deeper)
	if err != nil {
		return err
	}
	if slices.ContainsFunc(opts.Levels, func(l pebble.LevelOptions) bool { return l.Compression == pebble.ZstdCompression }) {
		if err := CheckZstd(); err != nil {
			return err
		}
	}
	// A bloom filter's parameters are in its bytes, so any instance reads all.
	old := bloom.FilterPolicy(10)
	readable := map[string]pebble.FilterPolicy{old.Name(): old}
	opts.Levels = spellOut(opts.Levels, len(filters))
	for i := range opts.Levels {
		level := &opts.Levels[i]
		if level.FilterPolicy != nil {
			readable[level.FilterPolicy.Name()] = level.FilterPolicy
		}
		level.FilterPolicy = &policy{filters[min(i, len(filters)-1)]}
	}
	maps.Copy(readable, opts.Filters)
	readable[pebblefilter.Name] = &policy{filter}
	opts.Filters = readable
	return nil
}

// LeaveUnfiltered has one level's new tables written without a filter. Call it
// after [Install]. It suits L6, whose filters Get never reads.
//
// An error is [bloomblock.ErrInvalid], and leaves opts unchanged.
func LeaveUnfiltered(opts *pebble.Options, level int) error {
	if opts == nil {
		return fault.Invalid("cannot remove a filter from nil Pebble options")
	}
	if err := pebblefilter.CheckLevel(level); err != nil {
		return err
	}
	opts.Levels = spellOut(opts.Levels, pebblefilter.Levels) // or the deeper levels would follow this one
	opts.Levels[level].FilterPolicy = nil
	return nil
}

// spellOut returns a copy of levels with at least count entries. The new ones
// are what Pebble would have derived: the last, with a file size that doubles.
func spellOut(levels []pebble.LevelOptions, count int) []pebble.LevelOptions {
	levels = slices.Clone(levels)
	if len(levels) == 0 {
		levels = make([]pebble.LevelOptions, 1)
	}
	for len(levels) < count {
		next := levels[len(levels)-1]
		defaults := next
		next.TargetFileSize = 2 * defaults.EnsureDefaults().TargetFileSize
		levels = append(levels, next)
	}
	return levels
}

// NewPolicy returns the bare policy, for an sstable writer or reader. Its name
// is the same whatever the options, and it reads filters of every kind.
func NewPolicy(filter bloomblock.Options) (pebble.FilterPolicy, error) {
	if err := filter.Validate(); err != nil {
		return nil, err
	}
	return &policy{filter}, nil
}

type policy struct{ opts bloomblock.Options }

func (*policy) Name() string { return pebblefilter.Name }

func (*policy) MayContain(_ pebble.FilterType, filter, key []byte) bool {
	return bloomblock.Probe(filter, key) // Pebble has verified the block
}

func (p *policy) NewWriter(pebble.FilterType) pebble.FilterWriter {
	return pebblefilter.NewWriter(p.opts)
}
