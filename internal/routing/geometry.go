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
	// pageCountBytes is the size of a page's count of entries in its directory.
	pageCountBytes = 4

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

	minRate = 1e-12
	maxRate = 0.5
	// minLoad to twice as many entries per slot is where an entry costs least.
	minLoad = 0.6
)

var le = binary.LittleEndian

// geometry maps salted hashes to fingerprints and pages. The assembly knows the
// order of its fields.
type geometry struct {
	buckets    uint64
	remainders uint64 // how many there are, which need not be a power of two
	numbers    uint64
	valueBits  uint64
}

func newGeometry(buckets, remainders, numbers uint64) geometry {
	numbers = max(numbers, 1)
	return geometry{
		buckets:    buckets,
		remainders: remainders,
		numbers:    numbers,
		valueBits:  max(bitsFor(remainders*numbers), 1),
	}
}

// bitsFor is the width of a field with n values.
func bitsFor(n uint64) uint64 { return uint64(bits.Len64(max(n, 1) - 1)) }

// remaindersIn is how many remainders fit a value of that width.
func remaindersIn(width, numbers uint64) uint64 { return 1 << width / numbers }

// valueBitsLimit keeps the division of a value by numbers exact when it is done
// with a 64-bit reciprocal.
func valueBitsLimit(numbers uint64) uint64 { return min(maxValueBits, 64-bitsFor(numbers)) }

// chooseGeometry meets a rate, which is entries / (slots × remainders). It takes
// the narrowest value whose remainders allow at least minLoad entries a slot, and
// then as many buckets as the rate needs. groupBits is for the largest group.
func chooseGeometry(entries, numbers, groupBits uint64, rate float64) geometry {
	numbers = max(numbers, 1)
	maxWidth := valueBitsLimit(numbers)
	lowestByWidth := minLoad / float64(remaindersIn(maxWidth, numbers))
	lowestByFingerprints := float64(entries) / (maxFingerprints / 2)
	rate = max(min(rate, maxRate), minRate, lowestByWidth, lowestByFingerprints)

	width := bitsFor(numbers)
	for width < maxWidth && rate*float64(remaindersIn(width, numbers)) < minLoad {
		width++
	}
	remainders := remaindersIn(width, numbers)
	buckets := math.Ceil(float64(entries) / (rate * float64(remainders) * bucketSlots))
	g := newGeometry(max(uint64(buckets), 1), remainders, numbers)

	// An entry's rest must fit one load. With very few entries per member, that
	// takes a longer fingerprint than the rate does.
	for g.restBits()+groupBits > loadBits {
		if width < maxWidth {
			width++
		} else {
			g.buckets *= 2
		}
		g = newGeometry(g.buckets, remaindersIn(width, numbers), numbers)
	}
	return g
}

func (g *geometry) slots() uint64        { return g.buckets * bucketSlots }
func (g *geometry) fingerprints() uint64 { return g.slots() * g.remainders }
func (g *geometry) pages() uint64        { return (g.buckets + pageBuckets - 1) / pageBuckets }
func (g *geometry) stripes() uint64      { return (g.pages() + stripePages - 1) / stripePages }

// bucketsOf is pageBuckets for every page but the last.
func (g *geometry) bucketsOf(page uint64) uint64 {
	return min(pageBuckets, g.buckets-page*pageBuckets)
}

// pagesOf is stripePages for every stripe but the last.
func (g *geometry) pagesOf(stripe uint64) uint64 {
	return min(stripePages, g.pages()-stripe*stripePages)
}

func (g *geometry) fingerprint(x uint64) uint64 { return filter.Position(x, g.fingerprints()) }

// sharers returns the range of entries around entry i that have its fingerprint.
func (g *geometry) sharers(entries []entry, i int) (first, end int) {
	fingerprint := g.fingerprint(entries[i].hash)
	first = i
	for first > 0 && g.fingerprint(entries[first-1].hash) == fingerprint {
		first--
	}
	end = i + 1
	for end < len(entries) && g.fingerprint(entries[end].hash) == fingerprint {
		end++
	}
	return first, end
}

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
	return target{
		page:   bucket / pageBuckets,
		bucket: bucket % pageBuckets,
		slot:   slot % bucketSlots,
		lowest: filter.Position(fraction, g.remainders) * g.numbers,
	}
}

// pageLayout gives the sizes in bytes of the parts of a page.
type pageLayout struct{ counts, values, unary uint64 }

func (g *geometry) layout(page, entries uint64) pageLayout {
	buckets := g.bucketsOf(page)
	l := pageLayout{
		counts: 2 * buckets,
		values: bytesFor(entries * g.valueBits),
		unary:  bytesFor(buckets*bucketSlots + entries),
	}
	if entries > math.MaxUint16 { // a wide page, whose counts take four bytes
		l.counts *= 2
	}
	return l
}

func (l pageLayout) size() uint64 { return l.counts + l.values + l.unary + wire.ChecksumBytes }

func directoryBytes(pages uint64) uint64 {
	return uint64(len(magic)) + pageCountBytes*pages + wire.ChecksumBytes
}

// Predict returns the false-positive rate, and the bytes that lookups need, of a
// filter that is yet to be written with that many entries and groups.
func Predict(entries int64, numbers int, wantedRate float64) (rate float64, lookupBytes int64) {
	if wantedRate <= 0 || math.IsNaN(wantedRate) {
		wantedRate = minRate
	}
	n := uint64(min(max(entries, 0), maxEntries))
	numbers = min(max(numbers, 1), maxMembers)
	g := chooseGeometry(n, uint64(numbers), 0, wantedRate)

	const perPage = pageCountBytes + wire.ChecksumBytes + 1 // the 1 is two half bytes of padding
	valuesAndCode := bytesFor(n*(g.valueBits+1) + g.slots())
	counts := 2 * g.buckets
	framing := perPage*g.pages() + directoryBytes(0)*g.stripes()
	return float64(n) / float64(g.fingerprints()), int64(valuesAndCode + counts + framing)
}
