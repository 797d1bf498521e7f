package bloomblock

import "github.com/skipstone/skipstone/internal/filter"

// Sizing is what a filter would cost and achieve. The fields are:
//
//	Bits, Bytes uint64
//
//	// Hashes is the number of bits that a key must match.
//	Hashes int
//
//	// Rate is the predicted false-positive rate. It includes the chance that
//	// an absent key shares its 64-bit hash with a present one.
//	Rate float64
type Sizing = filter.Sizing

// Size gives the textbook figures for a classic Bloom filter of n keys at rate p:
//
//	Bits   = ceil(−n·ln p / (ln 2)²)
//	Hashes = max(1, round(Bits/n · ln 2))
//	Bytes  = ceil(Bits/8)
//	Rate   ≈ (1 − e^(−Hashes·n/Bits))^Hashes
//
// A real block is somewhat larger: see [Estimate].
func Size(keys uint64, rate float64) (Sizing, error) { return filter.Textbook(keys, rate) }

// Estimate gives the figures of the block that a [Builder] would write for that
// many keys. Bytes is the whole block, and Bits leaves out its header and
// checksum. For Ribbon, whose size depends a little on the keys, they are upper
// bounds; for the other kinds they are exact.
func Estimate(keys uint64, opts Options) (Sizing, error) { return filter.Estimate(keys, opts) }

// Budget is a limit on a whole set of filters. Set exactly one of its fields:
//
//	// MemoryBytes caps the sum of the blocks' sizes.
//	MemoryBytes uint64
//
//	// WastedReads caps the sum of their rates: the mean number of segments
//	// that a lookup of an absent key reads, if every segment's range covers it.
//	WastedReads float64
type Budget = filter.Budget

// Plan returns options for each of a set of filters, given their key counts.
// They waste as few reads as the memory allows, or take as little memory as the
// wasted reads allow. Small filters get lower rates than large ones, because
// there a read is cheaper to avoid.
//
// A memory budget sets each MaxBytes, so it holds even if the counts were wrong.
// Salts are left at zero. A budget that cannot be met is an [ErrInvalid].
func Plan(keyCounts []uint64, kind Kind, budget Budget) ([]Options, error) {
	return filter.Plan(keyCounts, kind, budget)
}
