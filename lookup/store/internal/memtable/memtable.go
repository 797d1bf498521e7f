// Package memtable holds a batch's records until they are sorted into a segment.
package memtable

import (
	"context"
	"encoding/binary"
	"math"
	"slices"
)

const (
	recordHeaderBytes = 8              // the key's length, then the value's
	tombstoneLength   = math.MaxUint32 // in place of a value's
	slotBytes         = 16

	minChunkBytes = 4 << 10
	maxChunkBytes = 1 << 20
)

// Table is records in the order of their writes, until Sort. The zero value is
// empty. Their bytes lie in chunks, which never move and hold no pointers; sorting
// moves only slots.
type Table struct {
	chunks    [][]byte // in use
	free      [][]byte // full-sized, from before the last reset
	slots     []slot
	scratch   []slot
	sizeBytes int64
	touched   byte // keeps the compiler from dropping touch's loads
}

type slot struct {
	abbreviation  uint64
	chunk, offset uint32
}

// RecordBytes is the memory that a record takes, that for sorting it included.
func RecordBytes(key, value []byte) int64 {
	return int64(len(key)+len(value)) + recordHeaderBytes + 2*slotBytes
}

// Len returns the number of records.
func (t *Table) Len() int { return len(t.slots) }

// SizeBytes returns the memory that they take.
func (t *Table) SizeBytes() int64 { return t.sizeBytes }

// Add copies a record.
func (t *Table) Add(key, value []byte, deleted bool) {
	need := recordHeaderBytes + len(key) + len(value)
	last := len(t.chunks) - 1
	if last < 0 || cap(t.chunks[last])-len(t.chunks[last]) < need {
		t.grow(need)
		last++
	}
	valueLength := uint64(len(value))
	if deleted {
		valueLength = tombstoneLength
	}
	chunk := t.chunks[last]
	t.slots = append(t.slots, slot{chunk: uint32(last), offset: uint32(len(chunk))})
	chunk = binary.LittleEndian.AppendUint64(chunk, uint64(len(key))|valueLength<<32)
	t.chunks[last] = append(append(chunk, key...), value...)
	t.sizeBytes += RecordBytes(key, value)
}

func (t *Table) grow(need int) {
	if n := len(t.chunks); n > 0 {
		t.sizeBytes += int64(cap(t.chunks[n-1]) - len(t.chunks[n-1]))
	}
	var chunk []byte
	switch {
	case need > maxChunkBytes/8: // would leave too much of a shared chunk unused
		chunk = make([]byte, 0, need)
	case len(t.free) > 0:
		last := len(t.free) - 1
		chunk, t.free = t.free[last], t.free[:last]
	default: // doubling, so that a small batch takes little
		chunkBytes := min(max(t.sizeBytes, minChunkBytes), maxChunkBytes)
		chunk = make([]byte, 0, max(need, int(chunkBytes)))
	}
	t.chunks = append(t.chunks, chunk)
}

// Reset empties the table, and keeps its memory.
func (t *Table) Reset() {
	for _, chunk := range t.chunks {
		if cap(chunk) == maxChunkBytes {
			t.free = append(t.free, chunk[:0])
		}
	}
	clear(t.chunks)
	t.chunks, t.slots, t.sizeBytes = t.chunks[:0], t.slots[:0], 0
}

func (t *Table) key(s slot) []byte {
	record := t.chunks[s.chunk][s.offset:]
	return record[recordHeaderBytes:][:binary.LittleEndian.Uint32(record)]
}

func (t *Table) record(s slot) (key, value []byte, deleted bool) {
	record := t.chunks[s.chunk][s.offset:]
	keyLength, valueLength := binary.LittleEndian.Uint32(record), binary.LittleEndian.Uint32(record[4:])
	key, value = record[recordHeaderBytes:][:keyLength], record[recordHeaderBytes+keyLength:]
	if valueLength == tombstoneLength {
		return key, nil, true
	}
	return key, value[:valueLength], false
}

// Each visits the records, until visit fails or ctx ends.
func (t *Table) Each(ctx context.Context, visit func(key, value []byte, deleted bool) error) error {
	for slots := range slices.Chunk(t.slots, 64) {
		if err := ctx.Err(); err != nil {
			return err
		}
		t.touch(slots)
		for _, s := range slots {
			if err := visit(t.record(s)); err != nil {
				return err
			}
		}
	}
	return nil
}

// touch reads the first cache lines of some records. Sorted order is random in
// memory, and in a loop this tight the cache misses overlap.
func (t *Table) touch(slots []slot) {
	var sum byte
	for _, s := range slots {
		record := t.chunks[s.chunk][s.offset:]
		last := len(record) - 1
		sum += record[0] + record[min(64, last)] + record[min(128, last)]
	}
	t.touched = sum
}
