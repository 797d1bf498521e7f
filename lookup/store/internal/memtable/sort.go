package memtable

import (
	"bytes"
	"encoding/binary"
	"math/bits"
	"slices"
)

// Sort orders the records by key, and leaves the last or the first of each. It
// returns the lowest key that had more than one, if any.
func (t *Table) Sort(keepFirst bool) (duplicate []byte, found bool) {
	if len(t.slots) < 2 {
		return nil, false
	}
	t.scratch = slices.Grow(t.scratch[:0], len(t.slots))[:len(t.slots)]
	sorter := recordSorter{records: t, keepFirst: keepFirst, kept: t.slots[:0]}
	sorter.sort(t.slots, 0)
	t.slots = sorter.kept
	return bytes.Clone(sorter.duplicate), sorter.duplicate != nil
}

// recordSorter sorts by abbreviations: seven bytes of key, from where the keys
// first differ, and a byte for how many of them exist (8 if more follow). They
// order as the keys do. Only ties look at the keys again, further along.
type recordSorter struct {
	records   *Table
	keepFirst bool
	duplicate []byte
	kept      []slot // overwrites slots that have been passed
}

const abbreviatedBytes = 7

// sort takes slots in input order, whose keys share their first depth bytes.
func (r *recordSorter) sort(slots []slot, depth int) {
	depth += r.sharedBytes(slots, depth)
	for i := range slots {
		slots[i].abbreviation = abbreviate(r.records.key(slots[i])[depth:])
	}
	radixSort(slots, r.records.scratch)

	for len(slots) > 0 {
		n := 1
		for n < len(slots) && slots[n].abbreviation == slots[0].abbreviation {
			n++
		}
		tied := slots[:n]
		switch {
		case n == 1:
			r.kept = append(r.kept, tied[0])
		case uint8(tied[0].abbreviation) > abbreviatedBytes:
			r.sort(tied, depth+abbreviatedBytes)
		default:
			survivor := tied[n-1]
			if r.keepFirst {
				survivor = tied[0]
			}
			r.kept = append(r.kept, survivor)
			if r.duplicate == nil {
				r.duplicate = r.records.key(survivor)
			}
		}
		slots = slots[n:]
	}
}

// sharedBytes returns how many bytes past depth all the keys have in common.
// It goes in growing steps, so that one key which differs early spares it long
// comparisons of the others.
func (r *recordSorter) sharedBytes(slots []slot, depth int) (shared int) {
	for step := 32; ; step *= 2 {
		prefix := r.records.key(slots[0])[depth+shared:]
		prefix = prefix[:min(len(prefix), step)]
		for _, s := range slots[1:] {
			key := r.records.key(s)[depth+shared:]
			for !bytes.HasPrefix(key, prefix) {
				prefix = prefix[:len(prefix)-1]
			}
			if len(prefix) == 0 {
				break
			}
		}
		shared += len(prefix)
		if len(prefix) < step {
			return shared
		}
	}
}

func abbreviate(key []byte) uint64 {
	if len(key) > abbreviatedBytes {
		return binary.BigEndian.Uint64(key)&^0xff | (abbreviatedBytes + 1)
	}
	var padded [8]byte
	copy(padded[:], key)
	return binary.BigEndian.Uint64(padded[:]) | uint64(len(key))
}

// radixSort is a stable sort by abbreviation, on the highest eight bits in
// which any two differ and then on the rest within each bucket.
func radixSort(slots, scratch []slot) {
	if len(slots) <= 40 {
		insertionSort(slots)
		return
	}
	var differing uint64
	sorted := true
	for i, s := range slots[1:] {
		differing |= s.abbreviation ^ slots[0].abbreviation
		sorted = sorted && slots[i].abbreviation <= s.abbreviation
	}
	if sorted {
		return
	}
	shift := max(bits.Len64(differing)-8, 0)

	var next [256]uint32
	for _, s := range slots {
		next[uint8(s.abbreviation>>shift)]++
	}
	start := uint32(0)
	for digit, count := range next {
		next[digit] = start
		start += count
	}
	for _, s := range slots {
		digit := uint8(s.abbreviation >> shift)
		scratch[next[digit]] = s
		next[digit]++
	}
	copy(slots, scratch)

	start = 0
	for _, end := range next {
		if end-start > 1 {
			radixSort(slots[start:end], scratch)
		}
		start = end
	}
}

func insertionSort(slots []slot) {
	for i, s := range slots {
		for ; i > 0 && slots[i-1].abbreviation > s.abbreviation; i-- {
			slots[i] = slots[i-1]
		}
		slots[i] = s
	}
}
