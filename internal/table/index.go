package table

import (
	"bytes"
	"context"
	"math/bits"
	"unsafe"

	"github.com/skipstone/skipstone/internal/fault"
	"github.com/skipstone/skipstone/internal/wire"
)

// Index maps a key to the one block that may hold it. It is immutable.
//
// Each block has a separator: a key above all those of earlier blocks and no
// greater than its own first. With a thousand indexes open, each step of a
// binary search over separators is a cache miss. So the search runs over their
// abbreviations, and starts from a table indexed by an abbreviation's top
// bits. Evenly spread keys take two misses, and others fall back on the search.
type Index struct {
	prefix        []byte   // common to every key; abbreviations start after it
	low, high     uint64   // abbreviations of the smallest and largest keys
	shift         uint     // (abbreviation − low) >> shift is a bucket
	buckets       []uint32 // for each bucket, how many separators are in earlier ones
	abbreviations []uint64

	offsets []int64 // of each block, and of the end of the last
	id      [16]byte
	name    string

	separators    []byte // without the prefix
	separatorEnds []uint32
	largest       []byte // without the prefix
}

// ReadIndex reads and checks a segment's index, in one read unless it is huge.
func ReadIndex(ctx context.Context, f wire.File, ref Ref) (*Index, error) {
	if ref.IndexBytes <= wire.ChecksumBytes || ref.IndexBytes > MaxIndexBytes {
		return nil, fault.Damaged(ref.Name, fault.NoOffset, "an index cannot be %d bytes long", ref.IndexBytes)
	}
	data, err := wire.ReadRange(ctx, f, ref.Name, ref.DataBytes, ref.IndexBytes)
	if err != nil {
		return nil, err
	}
	body, intact := wire.UnsealAt(data, ref.ID, ref.DataBytes)
	if !intact {
		return nil, fault.Damaged(ref.Name, ref.DataBytes, "the index fails its checksum, or the file is another segment")
	}
	if body[0] > Version {
		return nil, fault.Newer(ref.Name, ref.DataBytes, "segment", uint64(body[0]), Version)
	}
	x := &Index{id: ref.ID, name: ref.Name}
	if body[0] != Version || !x.parse(wire.NewDecoder(body[1:]), ref.DataBytes) {
		return nil, fault.Damaged(ref.Name, ref.DataBytes, "the index is malformed")
	}
	return x, nil
}

func (x *Index) parse(fields *wire.Decoder, dataBytes int64) bool {
	// An entry takes at least two bytes, and a block at least minStoredBytes.
	count := int(fields.Uint(uint64(min(int64(len(fields.Rest())/2), dataBytes/minStoredBytes))))
	x.prefix, x.largest = bytes.Clone(fields.Field(MaxKeyBytes)), bytes.Clone(fields.Field(MaxKeyBytes))
	x.offsets = make([]int64, count+1)
	x.abbreviations = make([]uint64, count)
	x.separatorEnds = make([]uint32, count)
	x.separators = make([]byte, 0, max(0, len(fields.Rest())-2*count))
	var previous []byte
	for i := range count {
		stored, separator := fields.Uint(maxStoredBytes), fields.Field(MaxKeyBytes)
		abbreviation := wire.Abbreviate(separator)
		if stored < minStoredBytes ||
			i > 0 && abbreviation <= x.abbreviations[i-1] && bytes.Compare(separator, previous) <= 0 {
			return false
		}
		x.offsets[i+1] = x.offsets[i] + int64(stored)
		x.abbreviations[i] = abbreviation
		x.separators = append(x.separators, separator...)
		x.separatorEnds[i] = uint32(len(x.separators))
		previous = separator
	}
	if !fields.OK() || len(fields.Rest()) > 0 || x.offsets[count] != dataBytes || bytes.Compare(previous, x.largest) > 0 {
		return false
	}
	if count > 0 {
		x.fillBuckets()
	}
	return true
}

// fillBuckets makes about one bucket for every two to eight blocks.
func (x *Index) fillBuckets() {
	x.low, x.high = x.abbreviations[0], wire.Abbreviate(x.largest)
	bucketBits := max(1, bits.Len(uint(len(x.abbreviations)))-2)
	x.shift = uint(max(0, bits.Len64(x.high-x.low)-bucketBits))
	x.buckets = make([]uint32, (x.high-x.low)>>x.shift+2)
	for _, abbreviation := range x.abbreviations {
		x.buckets[(abbreviation-x.low)>>x.shift+1]++
	}
	for i := 1; i < len(x.buckets); i++ {
		x.buckets[i] += x.buckets[i-1]
	}
}

func (x *Index) separator(block int) []byte {
	if block == 0 {
		return x.separators[:x.separatorEnds[0]]
	}
	return x.separators[x.separatorEnds[block-1]:x.separatorEnds[block]]
}

// Find returns the block that may hold key, unless key is outside the
// segment's range.
func (x *Index) Find(key []byte) (block int, ok bool) {
	if len(x.abbreviations) == 0 || !bytes.HasPrefix(key, x.prefix) {
		return 0, false
	}
	key = key[len(x.prefix):]
	target := wire.Abbreviate(key)
	if target < x.low || target > x.high || target == x.high && bytes.Compare(key, x.largest) > 0 {
		return 0, false
	}
	bucket := (target - x.low) >> x.shift
	low, high := int(x.buckets[bucket]), int(x.buckets[bucket+1])
	for low < high { // for the first separator above key
		middle := int(uint(low+high) / 2)
		if a := x.abbreviations[middle]; a < target || a == target && bytes.Compare(x.separator(middle), key) <= 0 {
			low = middle + 1
		} else {
			high = middle
		}
	}
	return max(low-1, 0), low > 0
}

// Blocks returns the number of data blocks.
func (x *Index) Blocks() int { return len(x.abbreviations) }

// Offset returns where a block starts in the file.
func (x *Index) Offset(block int) int64 { return x.offsets[block] }

// StoredBytes returns a block's length in the file.
func (x *Index) StoredBytes(block int) int { return int(x.offsets[block+1] - x.offsets[block]) }

// Separator returns a copy of a block's separator. That of the first block is
// the smallest key.
func (x *Index) Separator(block int) []byte {
	return append(bytes.Clone(x.prefix), x.separator(block)...)
}

// Largest returns a copy of the largest key.
func (x *Index) Largest() []byte { return append(bytes.Clone(x.prefix), x.largest...) }

// MemoryBytes returns what the index occupies.
func (x *Index) MemoryBytes() int {
	return int(unsafe.Sizeof(*x)) + cap(x.prefix) + cap(x.largest) + cap(x.separators) +
		4*(len(x.buckets)+len(x.separatorEnds)) + 8*(len(x.abbreviations)+len(x.offsets))
}

// Place gives an error from Block.Get the block's file and offset.
func (x *Index) Place(block int, err error) error {
	return fault.At(x.name, x.offsets[block], err)
}

// ReadBlock reads, checks and decompresses a block, in one read. The result is
// valid until buf is used again.
func (x *Index) ReadBlock(ctx context.Context, f wire.File, block int, buf *Buffer) (Block, error) {
	buf.stored = resize(buf.stored, x.StoredBytes(block))
	if err := wire.ReadAt(ctx, f, x.name, buf.stored, x.offsets[block]); err != nil {
		return nil, err
	}
	return x.decode(block, buf.stored, buf)
}

func (x *Index) decode(block int, stored []byte, buf *Buffer) (Block, error) {
	decoded, err := buf.decode(stored, x.id, x.offsets[block])
	if err != nil {
		return nil, x.Place(block, err)
	}
	return decoded, nil
}
