package table

import (
	"bytes"

	"github.com/skipstone/skipstone/internal/fault"
	"github.com/skipstone/skipstone/internal/filter"
)

// Block is a data block, ready to search. It refers to nothing outside itself, so
// a cache may keep a copy.
//
// A cached block is rarely in the CPU's caches, where a binary search would
// wait for memory at each step. So a block is laid out in columns, and begins
// with one byte of each key's hash. A lookup scans those tags, which usually share
// the header's cache line, and then fetches one key and its value at once.
//
//	header | tags | key ends | value ends | tombstone bits | prefix | key suffixes | base | values
//
// The prefix is common to all of the block's keys. A column whose items have
// one length has no ends. If there is a base, the values are stored as deltas
// from it (delta.go). The header is:
//
//	offset  bytes  field
//	0       2      number of records
//	2       1      width of a key end
//	3       1      width of a value end, and the bits hasTombstones and hasDeltas
//	4       4      length of the prefix
//	8       4      length of all the key suffixes
//	12      2      length of the base, only with hasDeltas
type Block []byte

const (
	blockHeaderBytes = 12
	maxBlockRecords  = 1<<16 - 1
	hasTombstones    = 0x80
	hasDeltas        = 0x40

	// maxDecodedBytes fits the largest record, which has a block to itself.
	maxDecodedBytes = MaxKeyBytes + MaxValueBytes + 64
)

// The widths of an end, in bytes.
const (
	noEnds     = 0
	narrowEnds = 2
	wideEnds   = 4
)

func validWidth(width int) bool { return width == noEnds || width == narrowEnds || width == wideEnds }

func tagOf(hash uint64) byte { return byte(hash >> 56) }

func errMalformedBlock() error {
	return fault.Damaged("", 0, "the lengths in a data block do not fit it")
}

// AppendGet looks key up, and appends its value to dst. An error has no place:
// [Page.Place] adds it.
func (b Block) AppendGet(dst, key []byte) ([]byte, State, error) {
	tag := tagOf(filter.Hash(key))
	var c columns
	if !c.parse(b) {
		return dst, Absent, errMalformedBlock()
	}
	if len(key) < len(c.prefix) {
		return dst, Absent, nil
	}

	for i := 0; ; i++ {
		skip := bytes.IndexByte(c.tags[i:], tag)
		if skip < 0 {
			return dst, Absent, nil
		}
		i += skip

		suffix, suffixOK := c.suffixes.item(i)
		value, valueOK := c.values.item(i)
		if !suffixOK || !valueOK {
			return dst, Absent, errMalformedBlock()
		}
		if !bytes.Equal(suffix, key[len(c.prefix):]) || !bytes.HasPrefix(key, c.prefix) {
			continue // another key with the same tag
		}
		if c.isTombstone(i) {
			return dst, Deleted, nil
		}
		if !c.deltas {
			return append(dst, value...), Present, nil
		}
		expanded, sound := appendExpanded(dst, c.base, value)
		if !sound {
			return dst, Absent, errMalformedBlock()
		}
		return expanded, Present, nil
	}
}

// columns is a block whose header has been checked against its length.
type columns struct {
	tags, tombstones, prefix []byte
	suffixes, values         column
	deltas                   bool // the values are deltas from base
	base                     []byte
}

// parse finds the columns of b, and reports whether they fit it.
func (c *columns) parse(b Block) bool {
	if len(b) < blockHeaderBytes || len(b) > maxDecodedBytes {
		return false
	}
	count := int(le.Uint16(b))
	keyWidth := int(b[2])
	valueWidth := int(b[3] &^ (hasTombstones | hasDeltas))
	prefixBytes := le.Uint32(b[4:])
	suffixBytes := le.Uint32(b[8:])
	if count == 0 || !validWidth(keyWidth) || !validWidth(valueWidth) {
		return false
	}
	if prefixBytes > MaxKeyBytes || suffixBytes > maxDecodedBytes {
		return false
	}

	tagsAt := blockHeaderBytes
	baseBytes := 0
	c.deltas = b[3]&hasDeltas != 0
	if c.deltas {
		tagsAt += 2
		if len(b) < tagsAt {
			return false
		}
		baseBytes = int(le.Uint16(b[blockHeaderBytes:]))
	}

	keyEndsAt := tagsAt + count
	valueEndsAt := keyEndsAt + count*keyWidth
	tombstonesAt := valueEndsAt + count*valueWidth
	prefixAt := tombstonesAt
	if b[3]&hasTombstones != 0 {
		prefixAt += (count + 7) / 8
	}
	suffixesAt := prefixAt + int(prefixBytes)
	baseAt := suffixesAt + int(suffixBytes)
	valuesAt := baseAt + baseBytes
	if valuesAt > len(b) || baseBytes > maxDeltaValueBytes {
		return false
	}

	c.tags = b[tagsAt:keyEndsAt]
	c.tombstones = b[tombstonesAt:prefixAt]
	c.prefix = b[prefixAt:suffixesAt]
	c.base = b[baseAt:valuesAt]
	if !c.suffixes.set(b[keyEndsAt:valueEndsAt], b[suffixesAt:baseAt], keyWidth, count) {
		return false
	}
	return c.values.set(b[valueEndsAt:tombstonesAt], b[valuesAt:], valueWidth, count)
}

func (c *columns) isTombstone(i int) bool {
	return len(c.tombstones) > 0 && c.tombstones[i/8]>>(i%8)&1 != 0
}

// column is a list of byte strings.
type column struct {
	ends   []byte // where each item ends in data
	data   []byte
	width  int // of one end
	stride int // the length of every item, if the width is noEnds
}

// set makes c a column of count items. It reports false if they must have one
// length, and data does not divide evenly.
func (c *column) set(ends, data []byte, width, count int) bool {
	c.ends, c.data, c.width = ends, data, width
	if width != noEnds {
		return true
	}
	c.stride = int(uint32(len(data)) / uint32(count)) // quicker than a division of 64 bits
	return c.stride*count == len(data)
}

// item returns item i, unless its stored ends are impossible.
func (c *column) item(i int) ([]byte, bool) {
	var start, end uint32
	switch c.width {
	case noEnds:
		return c.data[i*c.stride : (i+1)*c.stride : (i+1)*c.stride], true
	case narrowEnds:
		end = uint32(le.Uint16(c.ends[2*i:]))
		if i > 0 {
			start = uint32(le.Uint16(c.ends[2*i-2:]))
		}
	default:
		end = le.Uint32(c.ends[4*i:])
		if i > 0 {
			start = le.Uint32(c.ends[4*i-4:])
		}
	}
	if start > end || end > uint32(len(c.data)) {
		return nil, false
	}
	return c.data[start:end:end], true
}
