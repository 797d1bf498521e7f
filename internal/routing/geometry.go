// Package routing writes, merges and probes routing filters. One such filter
// says which of many members, such as segments, may hold a key.
//
// It is a static quotient filter with an entry for each member and hash. The
// salted hash chooses a slot and a remainder, both in hash order, which together
// are its fingerprint. An entry is stored as one value, remainder × numbers +
// number, where a number stands for a group of consecutive members. The values
// lie in order, and a unary code says how many each slot has. A count for each
// bucket of 64 slots leads to the right part of both, so a probe waits for
// memory once: it asks for the code and the values together.
//
// Buckets make up pages, each with its own checksum, and pages make up stripes.
// A stripe starts with a directory of its pages, and ends with the rest of each
// entry: the bits of its hash that the fingerprint leaves open, and its place in
// its group. Lookups never read the rest. With it a merge recovers every entry
// exactly, in one pass, and so can choose any precision and any groups.
package routing

import (
	"encoding/binary"
	"math"
	"math/bits"

	"github.com/skipstone/skipstone/internal/filter"
	"github.com/skipstone/skipstone/internal/wire"
)

const (
	version = 1
	// magic starts each directory, and ends in the version.
	magic = "SKRF\x01\x00\x00\x00"

	bucketSlots = 64
	// pageBuckets is what lets a page's head fill one cache line.
	pageBuckets = 29
	pageSlots   = pageBuckets * bucketSlots
	stripePages = 512

	maxMembers      = 1 << 24
	maxEntries      = 1 << 40
	maxFingerprints = 1 << 62
	maxValueBits    = 52
	maxSectionBytes = 1 << 29 // a stripe's pages, or its rest

	minRate, maxRate = 1e-12, 0.5
	// minLoad to twice as many entries per slot is where an entry costs least.
	minLoad = 0.6
)

var le = binary.LittleEndian

// geometry maps salted hashes to fingerprints and pages.
type geometry struct {
	buckets    uint64
	remainders uint64 // how many there are, which need not be a power of two
	numbers    uint64
	valueBits  uint64
}

func newGeometry(buckets, remainders, numbers uint64) geometry {
	numbers = max(numbers, 1)
	return geometry{buckets, remainders, numbers, max(bitsFor(remainders*numbers), 1)}
}

// bitsFor is the width of a field with n values.
func bitsFor(n uint64) uint64 { return uint64(bits.Len64(max(n, 1) - 1)) }

// valueBitsLimit keeps the division of a value by numbers exact when it is done
// with a 64-bit reciprocal.
func valueBitsLimit(numbers uint64) uint64 { return min(maxValueBits, 64-bitsFor(numbers)) }

// chooseGeometry takes all the remainders that a value's width allows, and meets
// the rate with the number of buckets. groupBits is for the largest group.
func chooseGeometry(entries, numbers, groupBits uint64, rate float64) geometry {
	numbers = max(numbers, 1)
	limit := valueBitsLimit(numbers)
	rate = max(min(rate, maxRate), minRate, minLoad/float64(1<<limit/numbers), float64(entries)/(maxFingerprints/2))
	width := bitsFor(numbers)
	for width < limit && rate*float64(1<<width/numbers) < minLoad {
		width++
	}
	remainders := 1 << width / numbers
	buckets := math.Ceil(float64(entries) / (rate * float64(remainders) * bucketSlots))
	g := newGeometry(max(uint64(buckets), 1), remainders, numbers)
	for g.restBits()+groupBits > loadBits { // only with very few entries per member
		if width < limit {
			width++
		} else {
			g.buckets *= 2
		}
		g = newGeometry(g.buckets, 1<<width/numbers, numbers)
	}
	return g
}

func (g *geometry) slots() uint64        { return g.buckets * bucketSlots }
func (g *geometry) fingerprints() uint64 { return g.slots() * g.remainders }
func (g *geometry) pages() uint64        { return (g.buckets + pageBuckets - 1) / pageBuckets }
func (g *geometry) stripes() uint64      { return (g.pages() + stripePages - 1) / stripePages }

func (g *geometry) bucketsOf(page uint64) uint64 { return min(pageBuckets, g.buckets-page*pageBuckets) }
func (g *geometry) pagesOf(stripe uint64) uint64 {
	return min(stripePages, g.pages()-stripe*stripePages)
}

func (g *geometry) fingerprint(x uint64) uint64 { return filter.Position(x, g.fingerprints()) }

// restBits is how many low bits tell the hashes of one fingerprint apart, with
// room for the rounding of the lowest hash that a reader works out.
func (g *geometry) restBits() uint64 { return uint64(bits.Len64(math.MaxUint64/g.fingerprints() + 2)) }

// A target is where a probe looks.
type target struct {
	page, bucket, slot uint64 // each within the one before
	lowest             uint64 // the value of number 0 with the probe's remainder
}

func (g *geometry) locate(x uint64) target {
	slot, fraction := bits.Mul64(x, g.slots())
	bucket := slot / bucketSlots
	return target{bucket / pageBuckets, bucket % pageBuckets, slot % bucketSlots, filter.Position(fraction, g.remainders) * g.numbers}
}

// pageLayout gives the sizes in bytes of the parts of a page.
type pageLayout struct{ counts, values, unary uint64 }

func (g *geometry) layout(page, entries uint64) pageLayout {
	buckets := g.bucketsOf(page)
	l := pageLayout{2 * buckets, bytesFor(entries * g.valueBits), bytesFor(buckets*bucketSlots + entries)}
	if entries > math.MaxUint16 {
		l.counts *= 2
	}
	return l
}

func (l pageLayout) size() uint64 { return l.counts + l.values + l.unary + wire.ChecksumBytes }

func directoryBytes(pages uint64) uint64 { return uint64(len(magic)) + 4*pages + wire.ChecksumBytes }

// Predict returns the Rate and LookupBytes of a filter that is yet to be written.
func Predict(entries int64, numbers int, wantedRate float64) (rate float64, lookupBytes int64) {
	if !(wantedRate > 0) {
		wantedRate = minRate
	}
	n := uint64(min(max(entries, 0), maxEntries))
	g := chooseGeometry(n, uint64(min(max(numbers, 1), maxMembers)), 0, wantedRate)
	const perPage = 4 + wire.ChecksumBytes + 1 // its count, its checksum, and two half bytes of padding
	size := bytesFor(n*(g.valueBits+1)+g.slots()) + 2*g.buckets + perPage*g.pages() + directoryBytes(0)*g.stripes()
	return float64(n) / float64(g.fingerprints()), int64(size)
}
