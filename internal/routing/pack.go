package routing

import (
	"math/bits"

	"github.com/skipstone/skipstone/internal/filter"
)

// These are the encoder's loops over every entry. Each has a twin in assembly,
// which knows the order of the fields of the structs here.

// A splitter holds what is needed to take entries apart.
type splitter struct {
	slots, remainders, numbers uint64
	firstSlot                  uint64 // of the page
	hashMask                   uint64 // the bits of a hash that go in the rest
	members                    []memberCode
}

// A memberCode is what all the fields of one member have in common.
type memberCode struct {
	number uint64
	rest   uint64 // a field's rest, with zeros for the bits of the hash
	count  uint64 // entries so far
}

// A field is an entry as it is stored.
type field struct {
	key  uint64 // the slot in the page, above maxValueBits of value
	rest uint64 // the rest's width, above loadBits of rest
}

// bucketEnds has the entries up to the end of each bucket of a page. Its length
// is a power of two, which spares a bounds check.
type bucketEnds [32]uint32

func newSplitter(shape *Shape) splitter {
	hashBits := shape.restBits()
	members := make([]memberCode, 0, shape.Members())
	for number := range shape.Numbers() {
		first, end := shape.Group(number)
		width := hashBits + shape.groupBits(number)
		for place := range uint64(end - first) {
			members = append(members, memberCode{number: uint64(number), rest: width<<loadBits | place<<hashBits})
		}
	}
	return splitter{
		slots:      shape.slots(),
		remainders: shape.remainders,
		numbers:    shape.numbers,
		hashMask:   lowBits(hashBits),
		members:    members,
	}
}

// splitGo converts and counts entries for as long as their keys rise, and
// returns how many that were.
func splitGo(s *splitter, dst []field, entries []entry) int {
	var least uint64 // that the next key may be
	for i, e := range entries {
		code := &s.members[e.member]
		slot, fraction := bits.Mul64(e.hash, s.slots)
		value := filter.Position(fraction, s.remainders)*s.numbers + code.number
		key := (slot-s.firstSlot)<<maxValueBits + value
		if key < least {
			return i
		}
		dst[i] = field{key: key, rest: code.rest | e.hash&s.hashMask}
		least = key + 1
		code.count++
	}
	return len(entries)
}

// packValuesGo writes values of one width, and up to 8 zero bytes after them. It
// stores a whole word for each, and keeps in it only the last, partly filled byte.
func packValuesGo(dst []byte, fields []field, width uint64) {
	var word, bit uint64
	for i := range fields {
		value := fields[i].key & (1<<maxValueBits - 1)
		word |= value << (bit % 8)
		le.PutUint64(dst[bit/8:], word)
		word >>= (bit%8 + width) & 56
		bit += width
	}
}

// packRestsGo appends rests, each of its own width, at a bit position, and returns
// the new position.
func packRestsGo(dst []byte, bit uint64, fields []field) uint64 {
	word := uint64(dst[bit/8]) & lowBits(bit%8)
	for i := range fields {
		rest := fields[i].rest & loadMask
		width := fields[i].rest >> loadBits
		word |= rest << (bit % 8)
		le.PutUint64(dst[bit/8:], word)
		word >>= (bit%8 + width) & 56
		bit += width
	}
	return bit
}

// packSlotsGo sets the ones of the unary code in zeros, and the end of each
// bucket that has entries.
func packSlotsGo(zeros []byte, fields []field, ends *bucketEnds) {
	for i := range fields {
		slot := fields[i].key >> maxValueBits
		bit := slot + uint64(i) // after a zero for each earlier slot, and a one for each earlier entry
		zeros[bit/8] |= 1 << (bit % 8)
		ends[slot/bucketSlots%uint64(len(ends))] = uint32(i + 1)
	}
}
