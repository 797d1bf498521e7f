package table

import (
	"bytes"

	"github.com/skipstone/skipstone/internal/fault"
	"github.com/skipstone/skipstone/internal/filter"
)

// Block is a decompressed data block. It refers to nothing outside itself, so
// a cache may keep a copy.
//
// A cached block is rarely in the CPU's caches, where a binary search would
// wait for memory at each step. So a block is laid out in columns, and begins
// with one byte of each key's hash. Get scans those tags, which usually share
// the header's cache line, and then fetches one key and its value at once.
//
//	header | tags | key ends | value ends | tombstone bits | prefix | key suffixes | values
//
// The prefix is common to all of the block's keys. A column whose items have
// one length has no ends.
type Block []byte

const (
	blockHeaderBytes = 12
	maxBlockRecords  = 1<<16 - 1

	// The widths of an end are 0, 2 or 4, and hasTombstones shares a byte with
	// the values' width.
	hasTombstones = 0x80

	// maxDecodedBytes fits the largest record, which has a block to itself.
	maxDecodedBytes = MaxKeyBytes + MaxValueBytes + 64
)

func tagOf(hash uint64) byte { return byte(hash >> 56) }

// column is a list of byte strings.
type column struct {
	ends   []byte
	data   []byte
	width  int // of one end; 0 if every item is stride bytes long
	stride int
}

func (c *column) item(i int) ([]byte, bool) {
	var start, end uint32
	switch c.width {
	case 0:
		return c.data[i*c.stride : (i+1)*c.stride : (i+1)*c.stride], true
	case 2:
		if end = uint32(le.Uint16(c.ends[2*i:])); i > 0 {
			start = uint32(le.Uint16(c.ends[2*i-2:]))
		}
	default:
		if end = le.Uint32(c.ends[4*i:]); i > 0 {
			start = le.Uint32(c.ends[4*i-4:])
		}
	}
	if start > end || end > uint32(len(c.data)) {
		return nil, false
	}
	return c.data[start:end:end], true
}

// columns is a block whose header has been checked against its length.
type columns struct {
	tags, tombstones, prefix []byte
	suffixes, values         column
}

func validWidth(width int) bool { return width == 0 || width == 2 || width == 4 }

func (c *columns) parse(b Block) bool {
	if len(b) < blockHeaderBytes || len(b) > maxDecodedBytes {
		return false
	}
	count := int(le.Uint16(b))
	keyWidth, valueWidth := int(b[2]), int(b[3]&^hasTombstones)
	prefixBytes, suffixBytes := le.Uint32(b[4:]), le.Uint32(b[8:])
	if count == 0 || !validWidth(keyWidth) || !validWidth(valueWidth) ||
		prefixBytes > MaxKeyBytes || suffixBytes > maxDecodedBytes {
		return false
	}
	keyEnds := blockHeaderBytes + count
	valueEnds := keyEnds + count*keyWidth
	tombstones := valueEnds + count*valueWidth
	prefix := tombstones
	if b[3]&hasTombstones != 0 {
		prefix += (count + 7) / 8
	}
	suffixes := prefix + int(prefixBytes)
	values := suffixes + int(suffixBytes)
	if values > len(b) {
		return false
	}
	c.tags, c.tombstones, c.prefix = b[blockHeaderBytes:keyEnds], b[tombstones:prefix], b[prefix:suffixes]
	c.suffixes.ends, c.suffixes.data, c.suffixes.width = b[keyEnds:valueEnds], b[suffixes:values], keyWidth
	c.values.ends, c.values.data, c.values.width = b[valueEnds:tombstones], b[values:], valueWidth
	return c.suffixes.setStride(count) && c.values.setStride(count)
}

func (c *column) setStride(count int) bool {
	if c.width != 0 {
		return true
	}
	c.stride = int(uint32(len(c.data)) / uint32(count))
	return c.stride*count == len(c.data)
}

func (c *columns) deleted(i int) bool {
	return len(c.tombstones) > 0 && c.tombstones[i/8]>>(i%8)&1 != 0
}

func errMalformedBlock() error {
	return fault.Damaged("", 0, "the lengths in a data block do not fit it")
}

// Get looks key up. The value aliases the block. An error has no place yet:
// see Page.Place.
func (b Block) Get(key []byte) (value []byte, state State, err error) {
	tag := tagOf(filter.Hash(key))
	var c columns
	if !c.parse(b) {
		return nil, Absent, errMalformedBlock()
	}
	if len(key) < len(c.prefix) {
		return nil, Absent, nil
	}
	for i := 0; ; i++ {
		skip := bytes.IndexByte(c.tags[i:], tag)
		if skip < 0 {
			return nil, Absent, nil
		}
		i += skip
		suffix, suffixOK := c.suffixes.item(i)
		value, valueOK := c.values.item(i)
		if !suffixOK || !valueOK {
			return nil, Absent, errMalformedBlock()
		}
		if !bytes.Equal(suffix, key[len(c.prefix):]) || !bytes.HasPrefix(key, c.prefix) {
			continue
		}
		if c.deleted(i) {
			return nil, Deleted, nil
		}
		return value, Present, nil
	}
}

// blockIter steps through one block.
type blockIter struct {
	columns
	next    int
	key     []byte // always starts with the prefix
	value   []byte
	isTomb  bool
	damaged bool
}

func (it *blockIter) reset(b Block) bool {
	it.next = 0
	if it.damaged = !it.parse(b); it.damaged {
		it.tags = nil
		return false
	}
	it.key = append(it.key[:0], it.prefix...)
	return true
}

// step moves to the next record. It fails at the end, or on damage.
func (it *blockIter) step() bool {
	if it.next >= len(it.tags) {
		return false
	}
	suffix, suffixOK := it.suffixes.item(it.next)
	value, valueOK := it.values.item(it.next)
	it.isTomb = it.deleted(it.next)
	if !suffixOK || !valueOK || len(it.prefix)+len(suffix) > MaxKeyBytes ||
		len(value) > MaxValueBytes || it.isTomb && len(value) > 0 {
		it.damaged = true
		return false
	}
	it.key = append(it.key[:len(it.prefix)], suffix...)
	it.value = value
	it.next++
	return true
}

// seek makes the next step land on the first key at or above target, or fail on damage.
func (it *blockIter) seek(target []byte) {
	low, high := 0, len(it.tags)
	for low < high {
		middle := (low + high) / 2
		if it.next = middle; !it.step() {
			return
		}
		if bytes.Compare(it.key, target) < 0 {
			low = middle + 1
		} else {
			high = middle
		}
	}
	it.next = low
}
