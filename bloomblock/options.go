package bloomblock

import (
	"github.com/skipstone/skipstone/internal/fault"
	"github.com/skipstone/skipstone/internal/filter"
)

// Errors are matched with [errors.Is].
var (
	// ErrDamaged marks a block that is not what a Builder wrote.
	ErrDamaged = fault.ErrDamaged
	// ErrNewerVersion marks an intact block of an unknown version or kind.
	ErrNewerVersion = fault.ErrNewerVersion
	// ErrInvalid marks options, a budget or a count that cannot be met.
	ErrInvalid = fault.ErrInvalid
)

// Kind is a filter's data structure. Zero is "not set", which means Bloom
// unless a store has a kind to inherit. Its String, MarshalText and UnmarshalText
// methods use the names "bloom", "blocked" and "ribbon", and "" for zero.
type Kind = filter.Kind

const (
	// Bloom is the classic Bloom filter. It suits many overlapping segments,
	// because a lookup can probe hundreds of them at once.
	Bloom Kind = filter.Bloom
	// Blocked is a Bloom filter that keeps each key in one cache line: the
	// fastest to build and to probe alone. It takes rates from 1e-6 up.
	Blocked Kind = filter.Blocked
	// Ribbon is the smallest, within a few percent of log2(1/rate) bits per key,
	// and the slowest to build.
	Ribbon Kind = filter.Ribbon
)

// Options describe a filter. The zero value is a Bloom filter at 0.1%. The
// fields are:
//
//	Kind Kind
//
//	// FalsePositiveRate is the fraction of absent keys that may pass: at least
//	// 1e-12 and below 1. BitsPerKey, from 1 to 64, sets the size instead. Give
//	// at most one of them.
//	FalsePositiveRate, BitsPerKey float64
//
//	// Salt chooses which absent keys pass. It is stored in the block, and is
//	// no secret. Bloom filters can be probed together only if they share it.
//	Salt uint64
//
//	// MaxBytes, if not zero, caps the size of the block. The rate gives way to
//	// it; no key is ever left out.
//	MaxBytes uint64
//
// The method Validate() returns an [ErrInvalid] if the options cannot be used.
// Options that it accepts suit any number of keys.
type Options = filter.Options
