// Package dynamic has filters for sets that change: memtables, active sets
// and catalogs. They hash keys as package bloomblock does, and are saved in
// the same versioned, checksummed frame.
//
//   - [Bloom] is probed while it is filled. It is the fastest, and needs a
//     good guess of its final size.
//   - [Scalable] needs no such guess: it adds layers as it fills.
//   - [Counting] removes keys, and never refuses one.
//   - [Cuckoo] removes keys in about a quarter of that memory, and refuses
//     keys when it is full.
//
// Every method is safe for concurrent use. From the return of Add until the
// call of the matching Remove, MayContain is true for that key, whatever other
// goroutines do, and so it is in any copy saved in that time. Probes do not
// allocate, and do not wait for writers.
//
// Filters come from the New and Open functions: a zero value is not usable.
//
// A filter knows only what it was told. Add a key to the filter before it
// becomes visible in the set, and remove it only after it has left the set.
//
// # Removing keys
//
// Remove only a key that was added, and no more often than it was added.
// A filter holds no keys, so it cannot tell a key from a false positive.
// Removing a false positive takes away what another key put there, and hides
// that key. [ErrAbsent] catches most such mistakes, but cannot catch all: ask
// the real set first.
package dynamic

import (
	"errors"
	"math"

	"github.com/skipstone/skipstone/internal/enum"
	"github.com/skipstone/skipstone/internal/fault"
	"github.com/skipstone/skipstone/internal/filter"
)

// Errors, to be told apart with [errors.Is].
var (
	// ErrAbsent is a removal of a key that the filter rules out.
	ErrAbsent = errors.New("the filter does not hold the key")
	// ErrFull is an addition for which a cuckoo filter has no room.
	ErrFull = errors.New("the cuckoo filter has no room for the key")
	// ErrInvalid is a bad option, or an intact filter of the wrong kind or shape.
	ErrInvalid = fault.ErrInvalid
	// ErrDamaged is a saved filter that is not as it was written.
	ErrDamaged = fault.ErrDamaged
	// ErrNewerVersion is a saved filter of a format or kind that this build does not know.
	ErrNewerVersion = fault.ErrNewerVersion
)

// Kind says which type of filter a saved block holds.
type Kind uint8

// The kinds. They share their numbering with those of package bloomblock.
const (
	KindBloom Kind = iota + 16
	KindCounting
	KindScalable
	KindCuckoo
)

var kindNames = enum.Names[Kind]{What: "filter kind", ByValue: []string{
	KindBloom: "dynamic-bloom", KindCounting: "counting", KindScalable: "scalable", KindCuckoo: "cuckoo",
}}

// String returns "dynamic-bloom", "counting", "scalable" or "cuckoo".
func (k Kind) String() string { return kindNames.String(k) }

// MarshalText returns the kind's name, or [ErrInvalid] for an unknown kind.
func (k Kind) MarshalText() ([]byte, error) { return kindNames.Marshal(k) }

// UnmarshalText sets the kind from its name. An unknown name is [ErrInvalid].
func (k *Kind) UnmarshalText(text []byte) error { return kindNames.Unmarshal(k, text) }

// Options size a new filter.
type Options struct {
	// Capacity is the number of keys, from 1 to 2³²−1, up to which the filter
	// meets its rate. For a Scalable it sizes the first layer.
	//
	// The table is allocated at once, and Go ends a process that asks for more
	// than the machine has, so bound a capacity that comes from outside. A key
	// takes up to 3 bytes at the default rate and 9 at the lowest; in a
	// Counting, 8 and 29.
	Capacity uint64
	// FalsePositiveRate is at least 1e-12 and below 1. Zero means 0.001.
	FalsePositiveRate float64
	// Salt selects which absent keys are the false positives.
	Salt uint64
}

const maxCapacity = math.MaxUint32

// rate checks the options and returns the rate that they ask for.
func (o Options) rate() (float64, error) {
	if o.Capacity == 0 || o.Capacity > maxCapacity {
		return 0, fault.Invalid("filter capacity %d is not between 1 and %d", o.Capacity, uint64(maxCapacity))
	}
	if o.FalsePositiveRate == 0 {
		return filter.DefaultRate, nil
	}
	if !validRate(o.FalsePositiveRate) {
		return 0, fault.Invalid("false-positive rate %v is not at least %v and below 1", o.FalsePositiveRate, filter.MinRate)
	}
	return o.FalsePositiveRate, nil
}

func validRate(rate float64) bool { return rate >= filter.MinRate && rate < 1 }

// Info describes a filter as it is now. Making one reads the whole filter.
type Info struct {
	// Kind is the type of the filter.
	Kind Kind
	// Keys is additions less removals. A key added twice counts twice.
	Keys uint64
	// Bits is the size of the filter's tables in memory.
	Bits uint64
	// Bytes is the size of the saved block.
	Bytes uint64
	// Hashes is the number of bits, cells or buckets that a key maps to; in a
	// Scalable, in its newest layer.
	Hashes int
	// Occupancy is the saturation: the share of bits, cells or slots in use.
	// At capacity it is about 0.4 to 0.5 for the Bloom kinds, and 0.95 for a Cuckoo.
	Occupancy float64
	// Rate is the false-positive rate predicted from the present contents.
	Rate float64
	// Salt is the one that the filter was made with.
	Salt uint64

	// Layers is the number of layers of a Scalable.
	Layers int
	// FingerprintBits is the size of a slot of a Cuckoo.
	FingerprintBits int
	// StuckCells counts the cells of a Counting that have reached 15. They
	// stay there, so removals no longer bring the rate all the way down.
	StuckCells uint64
}

// withCollisions adds to a rate the chance that an absent key has the 64-bit
// hash of a present one.
func withCollisions(rate float64, keys uint64) float64 {
	return rate + (1-rate)*float64(keys)/(1<<64)
}
