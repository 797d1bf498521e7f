package table

import "bytes"

const (
	minHoldBytes = 16 << 10
	// holdCopies allows for a held block as stored and as decoded, and its key.
	holdCopies = 3
	// MinHeldBytes is the least that a Group lets a cursor hold, besides its
	// read-ahead and its index.
	MinHeldBytes = 2 * minHoldBytes
	// pageGrowth is how much larger a page can be in memory than in the file.
	pageGrowth = 7
)

// Group bounds the memory of the cursors that one merge reads side by side,
// whatever the sizes of their records and blocks. It is for one goroutine.
//
// A block beyond a cursor's share is decoded in the group's one buffer. The
// cursor copies as many records as fit its share, and comes back for the rest. Of
// a record that is too large by itself it keeps only the key, and the value is
// read again if the merge takes that record: see [LazyCursor.Load].
type Group struct {
	readAheadBytes int
	holdBytes      int // the largest block that a cursor may decode by itself

	// The one large block in memory.
	buf    Buffer
	iter   blockIter
	owner  *Cursor // nil if there is none
	offset int64   // in the owner's file

	part blockBuilder // scratch space for the records that a cursor copies
}

// largeBlock is a cursor's progress through a block that is beyond its share.
// It is zero between such blocks.
type largeBlock struct{ taken, records int }

func (b largeBlock) begun() bool    { return b.taken > 0 }
func (b largeBlock) finished() bool { return b.begun() && b.taken == b.records }

// NewGroup gives each cursor about shareBytes besides its index, of which
// readAheadBytes are for reading ahead.
func NewGroup(shareBytes, readAheadBytes int) *Group {
	return &Group{
		readAheadBytes: readAheadBytes,
		holdBytes:      max(minHoldBytes, (shareBytes-readAheadBytes)/holdCopies),
	}
}

// Add puts a cursor in the group, before its first Next.
func (g *Group) Add(c *Cursor) {
	c.group = g
	c.SetReadAhead(g.readAheadBytes)
}

// CursorBytes returns the most that a cursor holds of the index: the top level,
// and a page as stored and as parsed.
func (x *Index) CursorBytes() int64 {
	const parsedEntryBytes = 8 + 8 + 4 + 2 // an offset, an abbreviation, an end and its part of a bucket
	if !x.Paged() {
		return int64(x.MemoryBytes())
	}
	largestPage := 0
	for page := range x.Pages() {
		blocks := x.FirstBlock(page+1) - x.FirstBlock(page)
		prefixBytes := len(x.top.prefix) + len(x.top.separator(page))
		largestPage = max(largestPage, 2*x.top.StoredBytes(page)+parsedEntryBytes*blocks+prefixBytes)
	}
	return int64(x.MemoryBytes() + largestPage)
}

// MaxCursorBytes bounds [Index.CursorBytes] without reading the index. The bound is
// loose, since the lengths do not show whether there are pages among the data.
func (r Ref) MaxCursorBytes() int64 {
	return pageGrowth*r.IndexBytes + 2*min(r.DataBytes, maxPageBytes)
}

// fitsWindow reports whether a cursor may hold its next block as it is stored.
func (g *Group) fitsWindow(c *Cursor) bool {
	return c.reader.page.StoredBytes(c.block) <= max(g.holdBytes, g.readAheadBytes)
}

// tooLarge reports whether the cursor's next block is beyond its share. It also
// frees the room that a very long key took in the block before.
func (g *Group) tooLarge(c *Cursor) (bool, error) {
	if cap(c.iter.key) > g.holdBytes {
		c.iter.key = nil
	}
	if c.large.begun() || !g.fitsWindow(c) {
		return true, nil
	}
	stored, err := c.reader.stored(c.ctx, c.block)
	if err != nil {
		return false, err
	}
	return int64(claimedBytes(stored)) > int64(g.holdBytes), nil
}

// fetch puts the group's iterator on the cursor's block.
func (g *Group) fetch(c *Cursor) error {
	page := c.reader.page
	if g.owner == c && g.offset == page.Offset(c.block) {
		return nil
	}
	g.owner = nil
	block, err := g.readBlock(c)
	if err != nil {
		return err
	}
	if !g.iter.reset(block) {
		return page.Place(c.block, errMalformedBlock())
	}
	g.owner = c
	g.offset = page.Offset(c.block)
	return nil
}

// readBlock decodes the cursor's block in the group's buffer.
func (g *Group) readBlock(c *Cursor) (Block, error) {
	page := c.reader.page
	if !g.fitsWindow(c) {
		return page.ReadBlock(c.ctx, c.reader.blocks.file, c.block, &g.buf)
	}
	stored, err := c.reader.stored(c.ctx, c.block)
	if err != nil {
		return nil, err
	}
	// A copy, since the result may alias it and the cursor's window moves on.
	g.buf.stored = append(g.buf.stored[:0], stored...)
	return page.decode(c.block, g.buf.stored, &g.buf)
}

// takePart gives the cursor its next records from a block that is too large, or
// moves it past that block.
func (g *Group) takePart(c *Cursor) error {
	if c.large.finished() {
		c.large = largeBlock{}
		c.block++
		return nil
	}
	if err := g.fetch(c); err != nil {
		return err
	}

	it := &g.iter
	it.next = c.large.taken
	if c.seeking {
		it.seek(c.target)
		c.seeking = false
	}
	c.large = largeBlock{taken: it.next, records: it.records()}

	for it.step() {
		recordBytes := len(it.key) + len(it.value)
		if !g.part.fits(recordBytes, g.holdBytes) {
			break
		}
		c.large.taken++
		if recordBytes > g.holdBytes { // so the part is empty, or it would not have fitted
			g.giveKeyOnly(c)
			return nil
		}
		g.part.add(it.key, it.value, 0, it.deleted) // nothing looks at a part's tags
	}

	switch {
	case g.part.records() > 0:
		buf := &c.reader.buf
		buf.decoded = resize(buf.decoded, g.part.sizeBytes())
		buf.decoded = g.part.finish(buf.decoded[:0])
		c.iter.reset(buf.decoded)
	case it.damaged:
		return c.reader.page.Place(c.block, errMalformedBlock())
	}
	return nil
}

// giveKeyOnly puts the cursor on the group's current record, without its value.
func (g *Group) giveKeyOnly(c *Cursor) {
	c.iter = blockIter{key: bytes.Clone(g.iter.key), deleted: g.iter.deleted}
	c.valueDeferred = true
	if len(g.iter.key) > g.holdBytes {
		c.reader.releaseBlocks() // the key takes their place
	}
}

// loadValue gives the cursor its record's value, which is valid until any cursor
// of the group moves.
func (g *Group) loadValue(c *Cursor) error {
	if err := g.fetch(c); err != nil {
		return err
	}
	if !g.iter.stepTo(c.large.taken - 1) {
		return c.reader.page.Place(c.block, errMalformedBlock())
	}
	c.iter.value = g.iter.value
	return nil
}
