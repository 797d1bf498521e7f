package routing

import (
	"math"
	"math/bits"

	"github.com/skipstone/skipstone/internal/wire"
)

// Shape is all that a reader must know of a filter's file before it reads any
// of it. It comes from Write or ParseShape, and never changes.
type Shape struct {
	id          [16]byte
	salt        uint64
	droppedBits uint64 // the low bits of every salted hash that are taken for zeros
	geometry
	firsts  []uint32 // each number's first member, and then the number of members
	counts  []uint64 // each member's entries
	entries uint64
	extents []extent
}

// An extent places a stripe in the file. Its directory and pages start at
// pages, and its rest at rest.
type extent struct{ pages, rest, end int64 }

// ID returns the filter's identity, which goes into every checksum of its file.
func (s *Shape) ID() [16]byte { return s.id }

// Salt returns the salt that the filter's hashes are remixed with.
func (s *Shape) Salt() uint64 { return s.salt }

// Members returns how many members the filter has.
func (s *Shape) Members() int { return len(s.counts) }

// Numbers returns how many groups the members are in.
func (s *Shape) Numbers() int { return len(s.firsts) - 1 }

// Group returns the members [first, end) that share a number.
func (s *Shape) Group(number int) (first, end int) {
	return int(s.firsts[number]), int(s.firsts[number+1])
}

// Entries returns how many entries the filter has, over all of its members.
func (s *Shape) Entries() int64 { return int64(s.entries) }

// MemberEntries returns how many distinct hashes a member has.
func (s *Shape) MemberEntries(member int) int64 { return int64(s.counts[member]) }

// Rate is the mean number of entries that an absent key matches. Each member's
// share of it is its share of the entries.
func (s *Shape) Rate() float64 { return float64(s.entries) / float64(s.fingerprints()) }

// SizeBytes returns the size of the file.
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

// addStripe places a stripe after those that the shape has.
func (s *Shape) addStripe(pagesBytes, restBytes int64) {
	start := s.SizeBytes()
	s.extents = append(s.extents, extent{pages: start, rest: start + pagesBytes, end: start + pagesBytes + restBytes})
}

// pageOffset is where in the file a page starts.
func (s *Shape) pageOffset(index uint64, ref pageRef) int64 {
	return s.extents[index/stripePages].pages + int64(ref.offset)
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
	if s.droppedBits == 0 {
		dst = wire.AppendCount(dst, version)
	} else {
		dst = wire.AppendCount(dst, shortVersion)
		dst = wire.AppendCount(dst, s.droppedBits)
	}
	dst = append(dst, s.id[:]...)
	dst = le.AppendUint64(dst, s.salt)

	dst = wire.AppendCount(dst, s.Numbers())
	for number := range s.Numbers() {
		first, end := s.Group(number)
		dst = wire.AppendCount(dst, end-first)
		for _, count := range s.counts[first:end] {
			dst = wire.AppendCount(dst, count)
		}
	}

	dst = wire.AppendCount(dst, s.buckets)
	dst = wire.AppendCount(dst, s.remainders)
	for _, e := range s.extents {
		dst = wire.AppendCount(dst, e.rest-e.pages)
		dst = wire.AppendCount(dst, e.end-e.rest)
	}
	return dst
}

// ParseShape reads what Shape.Append wrote, and keeps no reference to it. After
// any error, a newer version included, every member may hold every key.
func ParseShape(data []byte) (*Shape, error) {
	d := wire.NewDecoder(data)
	storedVersion := d.Uint(math.MaxUint64)
	if d.OK() {
		d.Fail(wire.CheckVersion("routing filter", storedVersion, shortVersion))
	}

	s := &Shape{}
	if storedVersion == shortVersion {
		s.droppedBits = d.Uint(maxDroppedBits)
		d.Require(s.droppedBits > 0, "a routing filter of short hashes drops no bits")
	}
	copy(s.id[:], d.Take(len(s.id)))
	s.salt = d.Uint64()
	s.parseGroups(d)
	s.parseGeometry(d)
	s.parseStripes(d)
	if err := d.Finish(); err != nil {
		return nil, err
	}
	return s, nil
}

func (s *Shape) parseGroups(d *wire.Decoder) {
	numbers := d.Count(2)
	s.firsts = make([]uint32, 1, numbers+1)
	s.counts = make([]uint64, 0, numbers)
	for range numbers {
		members := d.Count(1)
		if !d.Require(members > 0 && members <= maxMembers-len(s.counts), "a routing filter has an impossible group") {
			return
		}
		for range members {
			count := d.Uint(maxEntries - s.entries)
			s.counts = append(s.counts, count)
			s.entries += count
		}
		s.firsts = append(s.firsts, uint32(len(s.counts)))
	}
}

func (s *Shape) parseGeometry(d *wire.Decoder) {
	numbers := max(uint64(s.Numbers()), 1)
	buckets := d.Uint(maxEntries)
	remainders := d.Uint(remaindersIn(valueBitsLimit(numbers), numbers))
	s.geometry = newGeometry(buckets, remainders, numbers)
	d.Require(s.hasPossibleGeometry(), "a routing filter has an impossible geometry")
}

func (s *Shape) hasPossibleGeometry() bool {
	overflow, fingerprints := bits.Mul64(s.slots(), s.remainders)
	if overflow != 0 || fingerprints == 0 || fingerprints > maxFingerprints {
		return false
	}
	return s.restBits()+s.maxGroupBits() <= loadBits
}

func (s *Shape) parseStripes(d *wire.Decoder) {
	for stripe := uint64(0); d.OK() && stripe < s.stripes(); stripe++ {
		pagesBytes := d.Uint(maxSectionBytes)
		restBytes := d.Uint(maxSectionBytes)
		d.Require(pagesBytes >= s.emptyBytes(stripe) && restBytes >= wire.ChecksumBytes, "a routing filter's stripe is too short")
		s.addStripe(int64(pagesBytes), int64(restBytes))
	}
	leastBytes := s.entries * (s.valueBits + 1) / 8 // a value and a one of the code for each
	d.Require(leastBytes <= uint64(s.LookupBytes()), "a routing filter is too short for its entries")
}

// emptyBytes is the size of a stripe's directory and pages without entries.
func (s *Shape) emptyBytes(stripe uint64) uint64 {
	pages := s.pagesOf(stripe)
	first := stripe * stripePages
	last := first + pages - 1 // the only one that can have fewer buckets
	return directoryBytes(pages) + (pages-1)*s.layout(first, 0).size() + s.layout(last, 0).size()
}
