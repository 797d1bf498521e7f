package candidates

import (
	"bytes"

	"github.com/skipstone/skipstone/internal/candidates/slab"
	"github.com/skipstone/skipstone/internal/filter"
)

// File is what a Set knows of one file. The Set keeps its keys.
type File struct {
	Smallest, Largest []byte
	Empty             bool // it has no keys, so it is never a candidate
	Filter            Filter
}

// Covers reports whether key is in the file's range.
func (f *File) Covers(key []byte) bool {
	return !f.Empty && bytes.Compare(f.Smallest, key) <= 0 && bytes.Compare(key, f.Largest) <= 0
}

// filterSort says what answers for a file.
type filterSort uint8

const (
	missing  filterSort = iota // nothing does, so the file may hold any key
	ownBloom                   // a classic Bloom filter, which slabs can take
	ownOther                   // a filter of another kind
	routed                     // a routing filter
)

// Filter is what answers for one file. The zero value is a missing filter, which
// says "maybe" to everything.
type Filter struct {
	sort      filterSort
	column    slab.Column    // for ownBloom
	other     *filter.Filter // for ownOther
	rule      filter.PrefixRule
	sizeBytes int64
	occupancy float64
}

// OwnFilter takes over a file's own filter, which was built under rule.
func OwnFilter(f *filter.Filter, rule filter.PrefixRule) Filter {
	own := Filter{rule: rule, sizeBytes: int64(f.SizeBytes()), occupancy: f.Occupancy()}
	if f.Kind() == filter.Bloom {
		own.sort = ownBloom
		own.column = slab.NewColumn(f)
	} else {
		own.sort = ownOther
		own.other = f
	}
	return own
}

// RoutedFilter is the filter of a file that has a Route. The routing filter holds the
// file's keys, and their prefixes under rule.
func RoutedFilter(rule filter.PrefixRule) Filter { return Filter{sort: routed, rule: rule} }

// admits reports whether a search should take the file without asking a routing
// filter. So it is false for a routed file, which a later step adds if need be.
func (f *Filter) admits(hash uint64) bool {
	switch f.sort {
	case ownBloom:
		return f.column.MayContain(hash)
	case ownOther:
		return f.other.MayContainHash(hash)
	case routed:
		return false
	}
	return true
}
