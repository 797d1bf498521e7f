package routing

import "math"

// An entry says that a member holds a key with this salted hash. The assembly
// knows the order of its fields.
type entry struct{ hash, member uint64 }

// batchEntries is about how many entries a source gives at once.
const batchEntries = 1024

// A nextBatch gives entries in the order of their hashes, a batch at a time, and
// empty batches at the end. The caller may change a batch until its next call.
type nextBatch func() ([]entry, error)

// A source is a sorted stream of entries, and how many it has.
type source struct {
	next    nextBatch
	entries uint64
}

// gather appends batches until dst has n entries or there are no more.
func gather(dst []entry, next nextBatch, n int) ([]entry, error) {
	for len(dst) < n {
		batch, err := next()
		if err != nil || len(batch) == 0 {
			return dst, err
		}
		dst = append(dst, batch...)
	}
	return dst, nil
}

// A renaming gives, for each member of an input, the member of the new filter
// that it becomes, or droppedMember.
type renaming []uint32

// droppedMember is above every member. The assembly knows its value.
const droppedMember = math.MaxUint32

// unchanged is the renaming that leaves each member what it is.
func unchanged(members int) renaming {
	same := make(renaming, members)
	for member := range same {
		same[member] = uint32(member)
	}
	return same
}

// apply copies the entries that are not dropped to dst, which may be src, under
// their new members.
func (r renaming) apply(dst, src []entry) []entry {
	n := 0
	for _, e := range src {
		member := r[e.member]
		dst[n] = entry{hash: e.hash, member: uint64(member)}
		if member != droppedMember {
			n++
		}
	}
	return dst[:n]
}

// kept adds up the entries of the members that are not dropped.
func (r renaming) kept(counts []uint64) uint64 {
	var sum uint64
	for member, count := range counts {
		if r[member] != droppedMember {
			sum += count
		}
	}
	return sum
}
