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
// read again if the merge takes that record: see LazyCursor.Load.
type Group struct {
	readAheadBytes, holdBytes int

	buf    Buffer
	iter   blockIter // over the block in buf
	owner  *Cursor   // whose block that is, if anyone's
	offset int64     // of that block
	part   blockBuilder
}

// NewGroup gives each cursor about shareBytes besides its index, of which
// readAheadBytes are for reading ahead.
func NewGroup(shareBytes, readAheadBytes int) *Group {
	return &Group{readAheadBytes: readAheadBytes, holdBytes: max(minHoldBytes, (shareBytes-readAheadBytes)/holdCopies)}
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
	page := 0
	for n := range len(x.spans) - 1 {
		prefixBytes := len(x.top.prefix) + len(x.top.separator(n))
		page = max(page, 2*x.top.StoredBytes(n)+parsedEntryBytes*(x.spans[n+1].block-x.spans[n].block)+prefixBytes)
	}
	return int64(x.MemoryBytes() + page)
}

// MaxCursorBytes bounds CursorBytes without reading the index. The bound is loose,
// since the lengths do not show whether there are pages among the data.
func (r Ref) MaxCursorBytes() int64 {
	return pageGrowth*r.IndexBytes + 2*min(r.DataBytes, MaxPageBytes)
}

// fitsWindow reports whether a cursor may hold a block as it is stored.
func (g *Group) fitsWindow(c *Cursor) bool {
	return c.reader.page.StoredBytes(c.block) <= max(g.holdBytes, g.readAheadBytes)
}

// tooLarge reports whether the cursor's next block is beyond its share.
func (g *Group) tooLarge(c *Cursor) (bool, error) {
	if cap(c.iter.key) > g.holdBytes {
		c.iter.key = nil
	}
	if c.record > 0 || !g.fitsWindow(c) {
		return true, nil
	}
	stored, err := c.reader.stored(c.ctx, c.block)
	return err == nil && int64(claimedBytes(stored)) > int64(g.holdBytes), err
}

// fetch puts the group's iterator on the cursor's block.
func (g *Group) fetch(c *Cursor) (err error) {
	page := c.reader.page
	if g.owner == c && g.offset == page.Offset(c.block) {
		return nil
	}
	g.owner = nil
	var stored []byte
	var block Block
	if !g.fitsWindow(c) {
		block, err = page.ReadBlock(c.ctx, c.reader.blocks.file, c.block, &g.buf)
	} else if stored, err = c.reader.stored(c.ctx, c.block); err == nil {
		// A copy, since the result may alias it and the cursor's window moves on.
		g.buf.stored = append(g.buf.stored[:0], stored...)
		block, err = page.decode(c.block, g.buf.stored, &g.buf)
	}
	if err != nil {
		return err
	}
	if !g.iter.reset(block) {
		return page.Place(c.block, errMalformedBlock())
	}
	g.owner, g.offset = c, page.Offset(c.block)
	return nil
}

// takePart gives the cursor its next records from a block that is too large, or
// moves it past that block.
func (g *Group) takePart(c *Cursor) error {
	if c.record > 0 && c.record == c.records {
		c.block, c.record = c.block+1, 0
		return nil
	}
	if err := g.fetch(c); err != nil {
		return err
	}
	it := &g.iter
	if it.next = c.record; c.seeking {
		it.seek(c.target)
	}
	c.record, c.records, c.seeking = it.next, len(it.tags), false
	for !c.deferred && it.step() && g.part.fits(len(it.key)+len(it.value), g.holdBytes) {
		if c.deferred = len(it.key)+len(it.value) > g.holdBytes && g.part.records() == 0; !c.deferred {
			g.part.add(it.key, it.value, 0, it.isTomb)
		}
		c.record++
	}
	switch {
	case c.deferred:
		c.iter = blockIter{key: bytes.Clone(it.key), isTomb: it.isTomb}
		if len(it.key) > g.holdBytes {
			c.reader.releaseBlocks() // the key takes their place
		}
	case g.part.records() > 0:
		c.reader.buf.decoded = g.part.finish(resize(c.reader.buf.decoded, g.part.sizeBytes())[:0])
		c.iter.reset(c.reader.buf.decoded)
	case it.damaged:
		return c.reader.page.Place(c.block, errMalformedBlock())
	}
	return nil
}

// loadValue gives the cursor its record's value, which is valid until any cursor
// of the group moves.
func (g *Group) loadValue(c *Cursor) error {
	if err := g.fetch(c); err != nil {
		return err
	}
	if g.iter.next = c.record - 1; !g.iter.step() {
		return c.reader.page.Place(c.block, errMalformedBlock())
	}
	c.iter.value = g.iter.value
	return nil
}
