package bloomblock

import "github.com/skipstone/skipstone/internal/filter"

// Filter is a verified block, ready to probe. It is safe for concurrent use.
// A nil or zero Filter stands for a missing one, and answers "maybe" to all.
type Filter filter.Filter

func (f *Filter) inner() *filter.Filter { return (*filter.Filter)(f) }

// Open verifies a block and returns its filter, which keeps no reference to
// block. The error is an [ErrDamaged] or an [ErrNewerVersion].
func Open(block []byte) (*Filter, error) {
	f, err := filter.Open(block)
	return (*Filter)(f), err
}

// MayContain returns false only if key was never added. It does not allocate.
func (f *Filter) MayContain(key []byte) bool { return f.inner().MayContain(key) }

// MayContainHash is MayContain for a key whose [Hash] is known.
func (f *Filter) MayContainHash(hash uint64) bool { return f.inner().MayContainHash(hash) }

// MayContainBatch appends MayContain's answer for each key to results. It
// overlaps the cache misses, so it pays on filters larger than the cache.
func (f *Filter) MayContainBatch(keys [][]byte, results []bool) []bool {
	return f.inner().MayContainBatch(keys, results)
}

// Info describes a filter.
type Info struct {
	_ [0]func()

	Kind Kind
	// Keys is the count that the filter was sized for.
	Keys uint64
	// Bytes is the size of the block. Bits leaves out its header and checksum.
	Bits, Bytes uint64
	// Hashes is the number of bits that a key must match. In a Ribbon they are
	// a fingerprint, and some keys have one fewer.
	Hashes int
	// Occupancy is the fraction of bits that are set, or of a Ribbon's slots
	// that hold a key.
	Occupancy float64
	// Rate is the false-positive rate predicted from the filter's contents.
	Rate float64
	Salt uint64
}

// Info describes the filter, in time proportional to its size. A missing filter
// has a Rate of 1 and nothing else.
func (f *Filter) Info() Info {
	in := f.inner()
	if in == nil || in.Kind() == 0 {
		return Info{Rate: 1}
	}
	return Info{
		Kind: Kind(in.Kind()), Keys: in.Keys(), Bits: in.Bits(), Bytes: uint64(in.SizeBytes()),
		Hashes: in.Hashes(), Occupancy: in.Occupancy(), Rate: in.PredictedRate(), Salt: in.Salt(),
	}
}
