package replay

import (
	"cmp"
	"fmt"

	"github.com/skipstone/skipstone/bloomblock"
	"github.com/skipstone/skipstone/segment/sst/internal/filters"
)

// Filters says which filters a run has.
type Filters string

// The choices of filters. Those that have a Kind are Skipstone's.
const (
	// Today is the filters as they are.
	Today Filters = "today"
	// None is no filter at all.
	None Filters = "none"
	// SameMemory replaces each filter with one that is no larger.
	SameMemory Filters = "same_memory"
	// SameRate replaces each filter with one of its rate.
	SameRate Filters = "same_rate"
	// Added keeps today's, and gives one at 1% to each other table where Get would ask it.
	Added Filters = "added"
	// Sized gives every table the filter of Options.TableFilter.
	Sized Filters = "sized"
	// L6 is today's under Pebble's SeekPrefixGE with UseL6Filters. That asks
	// them in every level, and goes on below a table that has the key.
	L6 Filters = "l6"
	// Front is today's, behind one filter of all the keys of a Pebble database.
	Front Filters = "front"
)

const (
	addedRate = 0.01
	// The engines' own Bloom filters pass about addedRate of absent keys at this size.
	ownBitsPerKey = 10

	// The filter that an adapter's Open keeps has about this rate, in at most this size and the spare.
	frontRate       = 0.001
	frontBitsPerKey = 24
	frontSpareBytes = 1 << 20
)

// variant is a choice of table filters, which each file's trial builds and probes.
type variant struct {
	filters Filters
	kind    bloomblock.Kind
	sized   bloomblock.Options // only under Sized
}

// todayVariant is the position of Today among the variants.
const todayVariant = 0

func listVariants(sized bloomblock.Options) []variant {
	variants := []variant{todayVariant: {filters: Today}, {filters: None}}
	for _, choice := range []Filters{SameMemory, SameRate, Added} {
		for _, kind := range filters.OurKinds {
			variants = append(variants, variant{filters: choice, kind: kind})
		}
	}
	if sized.Kind != 0 || sized.FalsePositiveRate != 0 || sized.BitsPerKey != 0 || sized.MaxBytes != 0 {
		variants = append(variants, variant{filters: Sized, kind: cmp.Or(sized.Kind, bloomblock.Bloom), sized: sized})
	}
	return variants
}

func (v variant) name() string {
	switch v.filters {
	case None:
		return "no filters"
	case SameMemory:
		return fmt.Sprintf("%v, same memory", v.kind)
	case SameRate:
		return fmt.Sprintf("%v, same rate", v.kind)
	case Added:
		return fmt.Sprintf("%v, added at %g%%", v.kind, 100*addedRate)
	case Sized:
		return fmt.Sprintf("%v%s", v.kind, sizeText(v.sized))
	case L6:
		return "today, asked in L6 too"
	case Front:
		return "one filter in front"
	default:
		return string(v.filters)
	}
}

func sizeText(opts bloomblock.Options) string {
	switch {
	case opts.BitsPerKey != 0:
		return fmt.Sprintf(" at %g bits per key", opts.BitsPerKey)
	case opts.FalsePositiveRate != 0:
		return fmt.Sprintf(" at %.4g%%", 100*opts.FalsePositiveRate)
	default:
		return " at its default rate"
	}
}
