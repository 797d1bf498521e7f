package storebench

import (
	"cmp"
	"fmt"

	"github.com/skipstone/skipstone/bloomblock"
	"github.com/skipstone/skipstone/internal/filter"
	"github.com/skipstone/skipstone/internal/render"
	"github.com/skipstone/skipstone/internal/table"
	"github.com/skipstone/skipstone/lookup"
)

// refilter returns seg with a new filter of its keys' hashes, and that filter's predicted rate.
func refilter(seg lookup.Segment, hashes []uint64, opts bloomblock.Options) (lookup.Segment, float64, error) {
	builder, err := bloomblock.NewBuilder(opts)
	if err != nil {
		return seg, 0, err
	}
	for _, hash := range hashes {
		builder.AddHash(hash)
	}
	block, err := builder.Finish(nil)
	if err != nil {
		return seg, 0, err
	}

	seg.Summary.Filter = table.SealFilter(nil, seg.Summary.ID, filter.PrefixRule{}, block)
	built, err := table.OpenFilter(seg.Summary.Filter, seg.Summary.ID)
	if err != nil {
		return seg, 0, err
	}
	return seg, built.Info().Rate, nil
}

// withDefaults fills what opts leaves unset from defaults.
func withDefaults(opts, defaults bloomblock.Options) bloomblock.Options {
	opts.Kind = cmp.Or(opts.Kind, defaults.Kind)
	opts.Salt = cmp.Or(opts.Salt, defaults.Salt)
	if !isSized(opts) {
		opts.FalsePositiveRate = defaults.FalsePositiveRate
		opts.BitsPerKey = defaults.BitsPerKey
	}
	return opts
}

func isSized(opts bloomblock.Options) bool {
	return opts.FalsePositiveRate != 0 || opts.BitsPerKey != 0
}

func describeFilter(opts bloomblock.Options) string {
	kind := cmp.Or(opts.Kind, bloomblock.Bloom)
	if opts.BitsPerKey > 0 {
		return fmt.Sprintf("%v filters at %s bits per key", kind, render.Number(opts.BitsPerKey))
	}
	rate := cmp.Or(opts.FalsePositiveRate, filter.DefaultRate)
	return fmt.Sprintf("%v filters at a rate of %s", kind, render.Percent(rate))
}
