package inspect

import (
	"slices"

	"github.com/skipstone/skipstone/bloomblock"
	"github.com/skipstone/skipstone/segment/sst/internal/filters"
	"github.com/skipstone/skipstone/segment/sst/internal/lsm"
)

// Sizing is what one kind of filter takes and achieves in the tables that have a healthy one.
type Sizing struct {
	// Kind is "today" for the filters that are there.
	Kind string
	// BytesAtSameRate holds each table's rate.
	BytesAtSameRate uint64
	// RateAtSameBytes holds each table's size. The rates are weighed by keys,
	// since a filter of a few keys is mostly header.
	RateAtSameBytes float64
}

// compareKinds sets Today and Alternatives. Pebble can adopt Skipstone's kinds if
// it has an adapter, RocksDB has a ribbon of its own, and LevelDB only its Bloom filter.
func (in *Inspection) compareKinds(all []*description, engine lsm.Engine, hasAdapter bool) {
	tables := slices.DeleteFunc(slices.Clone(all), func(d *description) bool { return d.Filter.Health != Healthy || d.Keys == 0 })
	if len(tables) == 0 {
		return
	}
	in.Today, _ = sumSizings("today", tables, func(d *description) (Sizing, error) {
		return Sizing{BytesAtSameRate: d.Filter.SizeBytes, RateAtSameBytes: d.randomRate}, nil
	})

	switch {
	case hasAdapter:
		for _, kind := range filters.OurKinds {
			// An error means more keys than the kind can hold, so it is no alternative.
			sizing, err := sumSizings(kind.String(), tables, func(d *description) (Sizing, error) { return d.sizeOurs(kind) })
			if err == nil {
				in.Alternatives = append(in.Alternatives, sizing)
			}
		}
	case engine == lsm.RocksDB:
		ribbon, _ := sumSizings(lsm.RibbonKind, tables, func(d *description) (Sizing, error) { return d.ribbon, nil })
		if ribbon.BytesAtSameRate < in.Today.BytesAtSameRate {
			in.Alternatives = []Sizing{ribbon}
			in.note("RocksDB gets its ribbon filter with the table option filter_policy=ribbonfilter:BITS:-1, " +
				"for the rate of a Bloom filter with BITS per key.")
		}
	case engine == lsm.LevelDB:
		in.note("LevelDB can load no other kind of filter. It can change the bits per key of its own.")
	}
}

func sumSizings(kind string, tables []*description, size func(*description) (Sizing, error)) (Sizing, error) {
	total := Sizing{Kind: kind}
	var keys float64
	for _, d := range tables {
		s, err := size(d)
		if err != nil {
			return Sizing{}, err
		}
		total.BytesAtSameRate += s.BytesAtSameRate
		total.RateAtSameBytes += s.RateAtSameBytes * float64(d.Keys)
		keys += float64(d.Keys)
	}
	total.RateAtSameBytes /= keys
	return total, nil
}

// sizeOurs sizes one of Skipstone's kinds in the place of the table's filter.
func (d *description) sizeOurs(kind bloomblock.Kind) (Sizing, error) {
	sameRate, err := bloomblock.Estimate(d.Filter.Keys, filters.SameRate(kind, d.randomRate))
	if err != nil {
		return Sizing{}, err
	}
	sameBytes, err := bloomblock.Estimate(d.Filter.Keys, filters.SameMemory(kind, d.Filter.SizeBytes))
	if err != nil {
		return Sizing{}, err
	}
	return Sizing{BytesAtSameRate: sameRate.Bytes, RateAtSameBytes: sameBytes.Rate}, nil
}
