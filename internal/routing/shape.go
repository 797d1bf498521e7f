package routing

import (
	"math"
	"math/bits"

	"github.com/skipstone/skipstone/internal/wire"
)

// Shape is all that a reader must know of a filter's file before it reads any
// of it. It comes from Write or ParseShape, and never changes.
type Shape struct {
	id   [16]byte
	salt uint64
	geometry
	firsts  []uint32 // each number's first member, and then the number of members
	counts  []uint64 // each member's entries
	entries uint64
	extents []extent
}

// An extent places a stripe in the file. Its directory and pages start at
// pages, and its rest at rest.
type extent struct{ pages, rest, end int64 }

// ID is the Spec's.
func (s *Shape) ID() [16]byte { return s.id }

// Salt is the Spec's.
func (s *Shape) Salt() uint64 { return s.salt }

// Members is how many members the filter has.
func (s *Shape) Members() int { return len(s.counts) }

// Numbers is how many groups the members are in.
func (s *Shape) Numbers() int { return len(s.firsts) - 1 }

// Group returns the members [first, end) that share a number.
func (s *Shape) Group(number int) (first, end int) {
	return int(s.firsts[number]), int(s.firsts[number+1])
}

// Entries is the sum of MemberEntries.
func (s *Shape) Entries() int64 { return int64(s.entries) }

// MemberEntries is how many distinct hashes a member has.
func (s *Shape) MemberEntries(member int) int64 { return int64(s.counts[member]) }

// Rate is the mean number of entries that an absent key matches. Each member's
// share of it is its share of the entries.
func (s *Shape) Rate() float64 { return float64(s.entries) / float64(s.fingerprints()) }

// SizeBytes is the size of the file.
func (s *Shape) SizeBytes() int64 {
	if len(s.extents) == 0 {
		return 0
	}
	return s.extents[len(s.extents)-1].end
}

// LookupBytes is the size of the directories and pages, which is also what a
// loaded filter takes in memory, to within a byte per page.
func (s *Shape) LookupBytes() (n int64) {
	for _, e := range s.extents {
		n += e.rest - e.pages
	}
	return n
}

func (s *Shape) addStripe(pagesBytes, restBytes int64) {
	start := s.SizeBytes()
	s.extents = append(s.extents, extent{start, start + pagesBytes, start + pagesBytes + restBytes})
}

// groupBits is the width of a member's place in its group.
func (s *Shape) groupBits(number int) uint64 {
	return bitsFor(uint64(s.firsts[number+1] - s.firsts[number]))
}

func (s *Shape) maxGroupBits() (widest uint64) {
	for number := range s.Numbers() {
		widest = max(widest, s.groupBits(number))
	}
	return widest
}

// Append appends the form that ParseShape reads. It has no checksum of its own.
func (s *Shape) Append(dst []byte) []byte {
	dst = append(wire.AppendCount(dst, version), s.id[:]...)
	dst = le.AppendUint64(dst, s.salt)
	dst = wire.AppendCount(dst, s.Numbers())
	for number := range s.Numbers() {
		first, end := s.Group(number)
		dst = wire.AppendCount(dst, end-first)
		for _, count := range s.counts[first:end] {
			dst = wire.AppendCount(dst, count)
		}
	}
	dst = wire.AppendCount(wire.AppendCount(dst, s.buckets), s.remainders)
	for _, e := range s.extents {
		dst = wire.AppendCount(wire.AppendCount(dst, e.rest-e.pages), e.end-e.rest)
	}
	return dst
}

// ParseShape reads what Append wrote, and keeps no reference to it. After
// fault.ErrNewerVersion, as after damage, every member may hold every key.
func ParseShape(data []byte) (*Shape, error) {
	d := wire.NewDecoder(data)
	if v := d.Uint(math.MaxUint64); d.OK() {
		d.Fail(wire.CheckVersion("routing filter", v, version))
	}
	s := &Shape{}
	copy(s.id[:], d.Take(len(s.id)))
	s.salt = d.Uint64()
	s.parseGroups(d)
	s.parseGeometry(d)
	for stripe := uint64(0); d.OK() && stripe < s.stripes(); stripe++ {
		pagesBytes, restBytes := d.Uint(maxSectionBytes), d.Uint(maxSectionBytes)
		d.Require(pagesBytes >= s.emptyBytes(stripe) && restBytes >= wire.ChecksumBytes, "a routing filter's stripe is too short")
		s.addStripe(int64(pagesBytes), int64(restBytes))
	}
	d.Require(s.entries*(s.valueBits+1)/8 <= uint64(s.LookupBytes()), "a routing filter is too short for its entries")
	if err := d.Finish(); err != nil {
		return nil, err
	}
	return s, nil
}

func (s *Shape) parseGroups(d *wire.Decoder) {
	numbers := d.Count(2)
	s.firsts, s.counts = make([]uint32, 1, numbers+1), make([]uint64, 0, numbers)
	for range numbers {
		members := d.Count(1)
		if !d.Require(members > 0 && members <= maxMembers-len(s.counts), "a routing filter has an impossible group") {
			return
		}
		for range members {
			count := d.Uint(maxEntries - s.entries)
			s.counts, s.entries = append(s.counts, count), s.entries+count
		}
		s.firsts = append(s.firsts, uint32(len(s.counts)))
	}
}

func (s *Shape) parseGeometry(d *wire.Decoder) {
	numbers := max(uint64(s.Numbers()), 1)
	buckets, remainders := d.Uint(maxEntries), d.Uint(1<<valueBitsLimit(numbers)/numbers)
	s.geometry = newGeometry(buckets, remainders, numbers)
	over, fingerprints := bits.Mul64(s.slots(), remainders)
	d.Require(over == 0 && fingerprints > 0 && fingerprints <= maxFingerprints && s.restBits()+s.maxGroupBits() <= loadBits,
		"a routing filter has an impossible geometry")
}

// emptyBytes is the size of a stripe's directory and pages without entries.
func (s *Shape) emptyBytes(stripe uint64) uint64 {
	pages, first := s.pagesOf(stripe), stripe*stripePages
	return directoryBytes(pages) + (pages-1)*s.layout(first, 0).size() + s.layout(first+pages-1, 0).size()
}
