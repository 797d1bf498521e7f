package table

import "math"

// recordOverheadBytes is a tag, two narrow ends and, rounded up, a tombstone bit.
const recordOverheadBytes = 6

// columnBuilder collects byte strings.
type columnBuilder struct {
	data []byte
	ends []uint32
}

func (c *columnBuilder) add(item []byte) {
	c.data = append(c.data, item...)
	c.ends = append(c.ends, uint32(len(c.data)))
}

func (c *columnBuilder) item(i int) []byte {
	if i == 0 {
		return c.data[:c.ends[0]]
	}
	return c.data[c.ends[i-1]:c.ends[i]]
}

// width returns how wide the ends must be once every item loses cut bytes.
func (c *columnBuilder) width(cut int) int {
	uniform := true
	for i, end := range c.ends {
		uniform = uniform && uint64(end) == uint64(i+1)*uint64(c.ends[0])
	}
	switch {
	case uniform:
		return 0
	case len(c.data)-cut*len(c.ends) <= math.MaxUint16:
		return 2
	}
	return 4
}

func (c *columnBuilder) appendEnds(dst []byte, width, cut int) []byte {
	if width == 0 {
		return dst
	}
	for i, end := range c.ends {
		end -= uint32((i + 1) * cut)
		if width == 2 {
			dst = le.AppendUint16(dst, uint16(end))
		} else {
			dst = le.AppendUint32(dst, end)
		}
	}
	return dst
}

func (c *columnBuilder) reset() { c.data, c.ends = c.data[:0], c.ends[:0] }

// blockBuilder collects the records of one Block.
type blockBuilder struct {
	tags         []byte
	tombstones   []byte
	anyTombstone bool
	keys, values columnBuilder
}

func (b *blockBuilder) records() int { return len(b.tags) }

// fits reports whether one more record keeps the block within limitBytes. An
// empty block takes any record, so a large value is never read for the sake
// of its neighbours.
func (b *blockBuilder) fits(recordBytes, limitBytes int) bool {
	n := b.records()
	return n == 0 || b.sizeBytes()+recordOverheadBytes+recordBytes <= limitBytes && n < maxBlockRecords
}

// sizeBytes returns about the length of the finished block.
func (b *blockBuilder) sizeBytes() int {
	return blockHeaderBytes + b.records()*recordOverheadBytes + len(b.keys.data) + len(b.values.data)
}

func (b *blockBuilder) add(key, value []byte, hash uint64, deleted bool) {
	i := b.records()
	if i%8 == 0 {
		b.tombstones = append(b.tombstones, 0)
	}
	if deleted {
		b.tombstones[i/8] |= 1 << (i % 8)
		b.anyTombstone = true
	}
	b.tags = append(b.tags, tagOf(hash))
	b.keys.add(key)
	b.values.add(value)
}

// finish appends the block, which must have a record, and resets the builder.
func (b *blockBuilder) finish(dst []byte) Block {
	count := b.records()
	first := b.keys.item(0)
	prefixBytes := commonPrefix(first, b.keys.item(count-1))
	keyWidth, valueWidth := b.keys.width(prefixBytes), b.values.width(0)
	flags := byte(valueWidth)
	if b.anyTombstone {
		flags |= hasTombstones
	}
	dst = append(le.AppendUint16(dst, uint16(count)), byte(keyWidth), flags)
	dst = le.AppendUint32(dst, uint32(prefixBytes))
	dst = le.AppendUint32(dst, uint32(len(b.keys.data)-count*prefixBytes))
	dst = append(dst, b.tags...)
	dst = b.keys.appendEnds(dst, keyWidth, prefixBytes)
	dst = b.values.appendEnds(dst, valueWidth, 0)
	if b.anyTombstone {
		dst = append(dst, b.tombstones...)
	}
	dst = append(dst, first[:prefixBytes]...)
	for i := range count {
		dst = append(dst, b.keys.item(i)[prefixBytes:]...)
	}
	dst = append(dst, b.values.data...)

	b.tags, b.tombstones, b.anyTombstone = b.tags[:0], b.tombstones[:0], false
	b.keys.reset()
	b.values.reset()
	return dst
}
