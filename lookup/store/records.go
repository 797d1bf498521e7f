package store

import (
	"bytes"
	"context"
	"encoding/binary"
	"math"
	"math/bits"
	"slices"
)

const (
	recordHeaderBytes = 8              // the key's length, then the value's
	tombstoneLength   = math.MaxUint32 // in place of a value's
	slotBytes         = 16

	minChunkBytes = 4 << 10
	maxChunkBytes = 1 << 20
)

// recordBuffer holds a batch's records until they are sorted into a segment.
// Their bytes lie in chunks, which never move and hold no pointers; sorting
// moves only slots.
type recordBuffer struct {
	chunks    [][]byte // in use
	free      [][]byte // full-sized, from before the last reset
	slots     []slot
	scratch   []slot
	sizeBytes int64
}

type slot struct {
	abbreviation  uint64
	chunk, offset uint32
}

// recordBytes is the memory that a record takes, that for sorting it included.
func recordBytes(key, value []byte) int64 {
	return int64(len(key)+len(value)) + recordHeaderBytes + 2*slotBytes
}

func (b *recordBuffer) len() int { return len(b.slots) }

func (b *recordBuffer) add(key, value []byte, deleted bool) {
	need := recordHeaderBytes + len(key) + len(value)
	last := len(b.chunks) - 1
	if last < 0 || cap(b.chunks[last])-len(b.chunks[last]) < need {
		b.grow(need)
		last++
	}
	valueLength := uint64(len(value))
	if deleted {
		valueLength = tombstoneLength
	}
	chunk := b.chunks[last]
	b.slots = append(b.slots, slot{chunk: uint32(last), offset: uint32(len(chunk))})
	chunk = binary.LittleEndian.AppendUint64(chunk, uint64(len(key))|valueLength<<32)
	b.chunks[last] = append(append(chunk, key...), value...)
	b.sizeBytes += recordBytes(key, value)
}

func (b *recordBuffer) grow(need int) {
	if n := len(b.chunks); n > 0 {
		b.sizeBytes += int64(cap(b.chunks[n-1]) - len(b.chunks[n-1]))
	}
	var chunk []byte
	switch n := len(b.free); {
	case need > maxChunkBytes/8: // would leave too much of a shared chunk unused
		chunk = make([]byte, 0, need)
	case n > 0:
		chunk, b.free = b.free[n-1], b.free[:n-1]
	default:
		chunk = make([]byte, 0, max(need, int(min(max(b.sizeBytes, minChunkBytes), maxChunkBytes))))
	}
	b.chunks = append(b.chunks, chunk)
}

func (b *recordBuffer) reset() {
	for _, chunk := range b.chunks {
		if cap(chunk) == maxChunkBytes {
			b.free = append(b.free, chunk[:0])
		}
	}
	clear(b.chunks)
	b.chunks, b.slots, b.sizeBytes = b.chunks[:0], b.slots[:0], 0
}

func (b *recordBuffer) key(s slot) []byte {
	record := b.chunks[s.chunk][s.offset:]
	return record[recordHeaderBytes:][:binary.LittleEndian.Uint32(record)]
}

func (b *recordBuffer) record(s slot) (key, value []byte, deleted bool) {
	record := b.chunks[s.chunk][s.offset:]
	keyLength, valueLength := binary.LittleEndian.Uint32(record), binary.LittleEndian.Uint32(record[4:])
	key, value = record[recordHeaderBytes:][:keyLength], record[recordHeaderBytes+keyLength:]
	if valueLength == tombstoneLength {
		return key, nil, true
	}
	return key, value[:valueLength], false
}

func (b *recordBuffer) writeTo(ctx context.Context, w *segmentWriter) error {
	// Sorted order is random in memory. Locating a group of records before
	// writing any lets their cache misses overlap.
	var group [32]struct {
		key, value []byte
		deleted    bool
	}
	for slots := range slices.Chunk(b.slots, len(group)) {
		if err := ctx.Err(); err != nil {
			return err
		}
		for i, s := range slots {
			group[i].key, group[i].value, group[i].deleted = b.record(s)
		}
		for _, r := range group[:len(slots)] {
			if err := w.add(r.key, r.value, r.deleted); err != nil {
				return err
			}
		}
	}
	return nil
}

// sort orders the records by key, and leaves one for each key.
func (b *recordBuffer) sort(policy DuplicatePolicy) error {
	if len(b.slots) < 2 {
		return nil
	}
	b.scratch = slices.Grow(b.scratch[:0], len(b.slots))[:len(b.slots)]
	sorter := recordSorter{records: b, policy: policy, kept: b.slots[:0]}
	if err := sorter.sort(b.slots, 0); err != nil {
		return err
	}
	b.slots = sorter.kept
	return nil
}

// recordSorter sorts by abbreviations: seven bytes of key, from where the keys
// first differ, and a byte for how many of them exist (8 if more follow). They
// order as the keys do. Only ties look at the keys again, further along.
type recordSorter struct {
	records *recordBuffer
	policy  DuplicatePolicy
	kept    []slot // overwrites slots that have been passed
}

const abbreviatedBytes = 7

// sort takes slots in input order, whose keys share their first depth bytes.
func (r *recordSorter) sort(slots []slot, depth int) error {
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
		switch tied := slots[:n]; {
		case n > 1 && uint8(tied[0].abbreviation) > abbreviatedBytes:
			if err := r.sort(tied, depth+abbreviatedBytes); err != nil {
				return err
			}
		case n > 1 && r.policy == Reject:
			return &DuplicateError{Key: bytes.Clone(r.records.key(tied[0]))}
		case r.policy == KeepFirst:
			r.kept = append(r.kept, tied[0])
		default:
			r.kept = append(r.kept, tied[n-1])
		}
		slots = slots[n:]
	}
	return nil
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
		if shared += len(prefix); len(prefix) < step {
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
		next[digit], start = start, start+count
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
