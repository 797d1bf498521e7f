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
func (b *Table) Len() int { return len(b.slots) }

// SizeBytes returns the memory that they take.
func (b *Table) SizeBytes() int64 { return b.sizeBytes }

// Add copies a record.
func (b *Table) Add(key, value []byte, deleted bool) {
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
	b.sizeBytes += RecordBytes(key, value)
}

func (b *Table) grow(need int) {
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

// Reset empties the table, and keeps its memory.
func (b *Table) Reset() {
	for _, chunk := range b.chunks {
		if cap(chunk) == maxChunkBytes {
			b.free = append(b.free, chunk[:0])
		}
	}
	clear(b.chunks)
	b.chunks, b.slots, b.sizeBytes = b.chunks[:0], b.slots[:0], 0
}

func (b *Table) key(s slot) []byte {
	record := b.chunks[s.chunk][s.offset:]
	return record[recordHeaderBytes:][:binary.LittleEndian.Uint32(record)]
}

func (b *Table) record(s slot) (key, value []byte, deleted bool) {
	record := b.chunks[s.chunk][s.offset:]
	keyLength, valueLength := binary.LittleEndian.Uint32(record), binary.LittleEndian.Uint32(record[4:])
	key, value = record[recordHeaderBytes:][:keyLength], record[recordHeaderBytes+keyLength:]
	if valueLength == tombstoneLength {
		return key, nil, true
	}
	return key, value[:valueLength], false
}

// Each visits the records, until visit fails or ctx ends.
func (b *Table) Each(ctx context.Context, visit func(key, value []byte, deleted bool) error) error {
	for slots := range slices.Chunk(b.slots, 64) {
		if err := ctx.Err(); err != nil {
			return err
		}
		b.touch(slots)
		for _, s := range slots {
			if err := visit(b.record(s)); err != nil {
				return err
			}
		}
	}
	return nil
}

// touch reads the first cache lines of some records. Sorted order is random in
// memory, and in a loop this tight the cache misses overlap.
func (b *Table) touch(slots []slot) {
	var sum byte
	for _, s := range slots {
		record := b.chunks[s.chunk][s.offset:]
		last := len(record) - 1
		sum += record[0] + record[min(64, last)] + record[min(128, last)]
	}
	b.touched = sum
}
