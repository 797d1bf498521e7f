package routing

import (
	"context"
	"math/bits"
	"runtime"

	"github.com/skipstone/skipstone/internal/filter"
)

// Filter answers probes, from memory if it came from Load and otherwise through
// a Cache. It is safe for concurrent use. All probes take a filter.Hash.
type Filter struct {
	salt  uint64
	kept  uint64 // the bits of a salted hash that the filter has
	paged *paged // nil if loaded
	table table
	shape *Shape
}

func newFilter(shape *Shape) *Filter {
	return &Filter{salt: shape.salt, kept: ^lowBits(shape.droppedBits), shape: shape}
}

func (f *Filter) salted(hash uint64) uint64 { return filter.Remix(hash, f.salt) & f.kept }

func (f *Filter) saltsLike(other *Filter) bool { return f.salt == other.salt && f.kept == other.kept }

// Shape returns the shape that the filter was opened with.
func (f *Filter) Shape() *Shape { return f.shape }

// Find returns the numbers that may hold a hash, with at most two reads. After
// an error, every member may hold it.
func (f *Filter) Find(ctx context.Context, hash uint64) (Matches, error) {
	x := f.salted(hash)
	if f.paged == nil {
		return f.table.find(x), nil
	}
	at := f.shape.locate(x)
	p, err := f.paged.fetch(ctx, at.page)
	if err != nil {
		return Matches{}, err
	}
	return p.find(&f.shape.geometry, at), nil
}

// Peek returns the numbers that may hold a hash, without I/O. If the page is not
// in memory, known is false and every member may hold the hash.
func (f *Filter) Peek(hash uint64) (m Matches, known bool) {
	x := f.salted(hash)
	if f.paged == nil {
		return f.table.find(x), true
	}
	at := f.shape.locate(x)
	if p := f.paged.peek(at.page); p != nil {
		return p.find(&f.shape.geometry, at), true
	}
	return Matches{}, false
}

func (f *Filter) loaded() bool { return f != nil && f.paged == nil }

// mayMatch is false only if what is in memory shows that no member holds the hash.
func (f *Filter) mayMatch(hash uint64) bool {
	if f == nil {
		return true
	}
	m, known := f.Peek(hash)
	return !known || !m.empty()
}

// MaxProbed is the most filters that one mask can answer for.
const MaxProbed = 64

// A probe is one salted hash in one table. Running several together overlaps
// their waits for memory. The assembly knows the order of its fields.
type probe struct {
	table *table
	x     uint64
}

// maxProbes is the most that runProbes takes.
const maxProbes = 32

// Probe returns a mask in which bit i is clear only if filters[i] has no match.
// A nil filter, and one whose page is not in memory, may match. It does no I/O,
// takes no lock and allocates nothing. It panics on more than MaxProbed filters.
func Probe(filters []*Filter, hash uint64) (mask uint64) {
	var probes [8]probe // more would cost every miss the time to zero them
	if len(filters) > len(probes) {
		checkProbed(filters)
		low := Probe(filters[:len(probes)], hash)
		high := Probe(filters[len(probes):], hash)
		return low | high<<len(probes)
	}

	// Loaded filters are probed together, and any others one by one.
	var places [len(probes)]uint8 // of each probe's filter
	n := 0
	for i, f := range filters {
		if f.loaded() {
			probes[n] = probe{table: &f.table, x: f.salted(hash)}
			places[n] = uint8(i)
			n++
		} else if f.mayMatch(hash) {
			mask |= 1 << i
		}
	}
	for found := runProbes(probes[:n]); found != 0; found &= found - 1 {
		mask |= 1 << places[bits.TrailingZeros64(found)]
	}
	return mask
}

// ProbeBatch probes the filters for many hashes, several times as fast as Probe
// would. Bit j of masks[i] is clear only if filters[j] has no match for hashes[i].
func ProbeBatch(filters []*Filter, hashes, masks []uint64) {
	checkProbed(filters)
	clear(masks[:len(hashes)])
	for from := 0; from < len(hashes); from += maxProbes {
		to := min(from+maxProbes, len(hashes))
		markMatches(filters, hashes[from:to], masks[from:to])
	}
}

// markMatches is ProbeBatch for up to maxProbes hashes, whose masks are zero.
func markMatches(filters []*Filter, hashes, masks []uint64) {
	var room [maxProbes]probe
	probes := room[:len(hashes)]
	var saltedFor *Filter // the probes have its salted hashes, which a store's filters share
	for place, f := range filters {
		bit := uint64(1) << place
		if !f.loaded() {
			f.markOneByOne(hashes, masks, bit)
			continue
		}

		if saltedFor == nil || !saltedFor.saltsLike(f) {
			saltedFor = f
			for i, hash := range hashes {
				probes[i].x = f.salted(hash)
			}
		}
		for i := range probes {
			probes[i].table = &f.table
		}
		for found := runProbes(probes); found != 0; found &= found - 1 {
			masks[bits.TrailingZeros64(found)] |= bit
		}
	}
}

// markOneByOne sets a bit in the mask of each hash that a filter may match.
func (f *Filter) markOneByOne(hashes, masks []uint64, bit uint64) {
	for i, hash := range hashes {
		if f.mayMatch(hash) {
			masks[i] |= bit
		}
	}
}

func checkProbed(filters []*Filter) {
	if len(filters) > MaxProbed {
		panic("routing: more filters than a mask has bits")
	}
}

// runProbesGo returns a mask of the probes that have a match. Go has no prefetch,
// but loads that nothing waits for overlap nearly as well.
func runProbesGo(probes []probe) (found uint64) {
	var touched byte
	for _, p := range probes {
		touched += p.table.touch(p.x)
	}
	runtime.KeepAlive(touched)
	for i, p := range probes {
		if p.matches() {
			found |= 1 << i
		}
	}
	return found
}

func (p probe) matches() bool {
	m := p.table.find(p.x)
	return !m.empty()
}
