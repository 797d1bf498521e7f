package table

// blocksPerTrial is how often a block is encoded both ways, to see which suits the data.
// Doing that for every block would slow writing by a tenth.
const blocksPerTrial = 16

// blockEncoder gives each block of a segment the form in which it is stored.
//
// Under S2, which is chosen for speed, it prefers a block of deltas, and compresses
// only where that saves an eighth of the deltas' room.
type blockEncoder struct {
	method Compression

	untilTrial int  // blocks that go by the outcome of the last trial
	deltasWon  bool // that outcome

	// Scratch space.
	plain, withDeltas Block
	compressed        []byte
	deltas            columnBuilder
	encoder           deltaEncoder
}

// appendStored appends the builder's block as it is stored at offset in the segment id.
// It also returns the block's length before compression.
func (e *blockEncoder) appendStored(dst []byte, b *blockBuilder, id ID, offset int64) (stored []byte, plainBytes int, err error) {
	e.plain = b.appendBlock(e.plain[:0], &b.values, nil)
	if e.method == S2 && e.chooseDeltas(b) {
		return appendTrailer(append(dst, e.withDeltas...), len(dst), len(e.plain), deltaCodec, id, offset), len(e.plain), nil
	}
	stored, err = appendStored(dst, e.plain, e.method, id, offset)
	return stored, len(e.plain), err
}

// chooseDeltas reports whether the block is to be stored as deltas, and if so has made withDeltas.
func (e *blockEncoder) chooseDeltas(b *blockBuilder) bool {
	base, suitable := baseFor(&b.values)
	if !suitable {
		return false
	}
	if e.untilTrial > 0 {
		e.untilTrial--
		return e.deltasWon && e.makeDeltas(b, base)
	}

	e.untilTrial = blocksPerTrial - 1
	e.deltasWon = e.makeDeltas(b, base)
	if e.deltasWon {
		e.compressed = appendS2(e.compressed[:0], e.plain)
		e.deltasWon = !savesAnEighth(len(e.compressed), len(e.withDeltas))
	}
	return e.deltasWon
}

// makeDeltas makes withDeltas, and reports whether it is enough smaller than the plain block.
func (e *blockEncoder) makeDeltas(b *blockBuilder, base []byte) bool {
	e.encoder.setBase(base)
	e.deltas.reset()
	for i := range b.records() {
		e.deltas.data = e.encoder.appendDelta(e.deltas.data, b.values.item(i))
		e.deltas.endItem()
	}
	e.withDeltas = b.appendBlock(e.withDeltas[:0], &e.deltas, base)
	return savesAnEighth(len(e.withDeltas), len(e.plain))
}

// baseFor returns the first value that could be copied from. The values are not suitable
// for deltas if there is none, or if any is too long.
func baseFor(values *columnBuilder) (base []byte, suitable bool) {
	for i := range values.ends {
		value := values.item(i)
		if len(value) > maxDeltaValueBytes {
			return nil, false
		}
		if base == nil && len(value) >= minCopyBytes {
			base = value
		}
	}
	return base, base != nil
}
