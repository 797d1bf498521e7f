package bloomblock

import "github.com/skipstone/skipstone/internal/filter"

// Filter is a verified block, ready to probe. It is safe for concurrent use.
// A nil or zero Filter stands for a missing one, and answers "maybe" to all.
type Filter struct {
	filter filter.Filter
}

// inner keeps a nil Filter nil, which the internal one takes for "maybe" too.
func (f *Filter) inner() *filter.Filter {
	if f == nil {
		return nil
	}
	return &f.filter
}

// Open verifies a block and returns its filter, which keeps no reference to
// block. The error is an [ErrDamaged] or an [ErrNewerVersion].
func Open(block []byte) (*Filter, error) {
	f, err := filter.Open(block)
	if err != nil {
		return nil, err
	}
	return &Filter{filter: *f}, nil
}

// MayContain returns false only if key was never added. It does not allocate.
func (f *Filter) MayContain(key []byte) bool { return f.inner().MayContain(key) }

// MayContainHash returns false only if no key with this [Hash] was added.
func (f *Filter) MayContainHash(hash uint64) bool { return f.inner().MayContainHash(hash) }

// MayContainBatch appends to results, for each key, whether the filter may hold
// it. It overlaps the cache misses, so it pays on filters larger than the cache.
func (f *Filter) MayContainBatch(keys [][]byte, results []bool) []bool {
	return f.inner().MayContainBatch(keys, results)
}

// Info describes a filter. The fields are:
//
//	Kind Kind
//	Salt uint64
//
//	// Keys is the count that the filter was sized for.
//	Keys uint64
//
//	// Bytes is the size of the block. Bits leaves out its header and checksum.
//	Bits, Bytes uint64
//
//	// Hashes is the number of bits that a key must match. In a Ribbon they are
//	// a fingerprint, and some keys have one fewer.
//	Hashes int
//
//	// Occupancy is the fraction of bits that are set, or of a Ribbon's slots
//	// that hold a key.
//	Occupancy float64
//
//	// Rate is the false-positive rate predicted from the filter's contents.
//	Rate float64
type Info = filter.Info

// Info describes the filter, in time proportional to its size. A missing filter
// has a Rate of 1 and nothing else.
func (f *Filter) Info() Info { return f.inner().Info() }
