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
	c.endItem()
}

// endItem makes an item of what has been appended to data since the last.
func (c *columnBuilder) endItem() { c.ends = append(c.ends, uint32(len(c.data))) }

func (c *columnBuilder) item(i int) []byte {
	if i == 0 {
		return c.data[:c.ends[0]]
	}
	return c.data[c.ends[i-1]:c.ends[i]]
}

// uniform reports whether all the items have one length.
func (c *columnBuilder) uniform() bool {
	for i, end := range c.ends {
		if uint64(end) != uint64(i+1)*uint64(c.ends[0]) {
			return false
		}
	}
	return true
}

// width returns how wide the ends must be once every item loses its first prefixBytes.
func (c *columnBuilder) width(prefixBytes int) int {
	switch {
	case c.uniform():
		return noEnds
	case len(c.data)-prefixBytes*len(c.ends) <= math.MaxUint16:
		return narrowEnds
	}
	return wideEnds
}

// appendEnds appends the ends that the items have without their first prefixBytes.
func (c *columnBuilder) appendEnds(dst []byte, width, prefixBytes int) []byte {
	if width == noEnds {
		return dst
	}
	for i, end := range c.ends {
		end -= uint32((i + 1) * prefixBytes)
		if width == narrowEnds {
			dst = le.AppendUint16(dst, uint16(end))
		} else {
			dst = le.AppendUint32(dst, end)
		}
	}
	return dst
}

func (c *columnBuilder) reset() {
	c.data = c.data[:0]
	c.ends = c.ends[:0]
}

// blockBuilder collects the records of one Block.
type blockBuilder struct {
	tags         []byte
	tombstones   []byte
	anyTombstone bool
	keys, values columnBuilder
}

func (b *blockBuilder) records() int { return len(b.tags) }

// firstKey and lastKey need a record, and are valid until the next add.
func (b *blockBuilder) firstKey() []byte { return b.keys.item(0) }
func (b *blockBuilder) lastKey() []byte  { return b.keys.item(b.records() - 1) }

// fits reports whether one more record keeps the block within limitBytes. An
// empty block takes any record, so a large value is never read for the sake
// of its neighbours.
func (b *blockBuilder) fits(recordBytes, limitBytes int) bool {
	if b.records() == 0 {
		return true
	}
	return b.sizeBytes()+recordOverheadBytes+recordBytes <= limitBytes && b.records() < maxBlockRecords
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
	block := b.appendBlock(dst, &b.values, nil)
	b.reset()
	return block
}

// appendBlock appends a block of the builder's keys. values are its own if base is nil,
// and otherwise their deltas from base.
func (b *blockBuilder) appendBlock(dst []byte, values *columnBuilder, base []byte) Block {
	count := b.records()
	prefixBytes := commonPrefix(b.firstKey(), b.lastKey())
	suffixBytes := len(b.keys.data) - count*prefixBytes
	keyWidth := b.keys.width(prefixBytes)
	valueWidth := values.width(0)
	flags := byte(valueWidth)
	if b.anyTombstone {
		flags |= hasTombstones
	}
	if base != nil {
		flags |= hasDeltas
	}

	dst = le.AppendUint16(dst, uint16(count))
	dst = append(dst, byte(keyWidth), flags)
	dst = le.AppendUint32(dst, uint32(prefixBytes))
	dst = le.AppendUint32(dst, uint32(suffixBytes))
	if base != nil {
		dst = le.AppendUint16(dst, uint16(len(base)))
	}

	dst = append(dst, b.tags...)
	dst = b.keys.appendEnds(dst, keyWidth, prefixBytes)
	dst = values.appendEnds(dst, valueWidth, 0)
	if b.anyTombstone {
		dst = append(dst, b.tombstones...)
	}
	dst = append(dst, b.firstKey()[:prefixBytes]...)
	for i := range count {
		dst = append(dst, b.keys.item(i)[prefixBytes:]...)
	}
	dst = append(dst, base...)
	return append(dst, values.data...)
}

func (b *blockBuilder) reset() {
	b.tags = b.tags[:0]
	b.tombstones = b.tombstones[:0]
	b.anyTombstone = false
	b.keys.reset()
	b.values.reset()
}
