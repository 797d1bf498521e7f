package table

import (
	"bytes"
	"context"

	"github.com/skipstone/skipstone/internal/fault"
	"github.com/skipstone/skipstone/internal/filter"
	"github.com/skipstone/skipstone/internal/wire"
)

// checkReadBytes is large, since a checker has one file open and reads it all.
const checkReadBytes = 1 << 20

// Checker looks in data blocks for what no checksum shows: whatever would make
// a lookup miss a key that a scan finds.
type Checker struct {
	reader   blockReader
	iter     blockIter
	previous []byte // the key before the iterator's
}

// VisitFunc is given a record's key, which is valid during the call, the key's
// filter.Hash, and whether the record is a tombstone.
type VisitFunc func(key []byte, hash uint64, deleted bool)

// NewChecker returns a checker of the blocks of index.
func NewChecker(f wire.File, index *Index) *Checker {
	return &Checker{reader: newBlockReader(f, index, checkReadBytes)}
}

// CheckPage reads one page of the index. If that fails, so does Check for each
// of the page's blocks.
func (c *Checker) CheckPage(ctx context.Context, page int) error { return c.reader.turnTo(ctx, page) }

// Check visits the records of a block up to its first fault, and returns the
// block's length before compression. Blocks are numbered within the segment, and each is
// judged by itself.
func (c *Checker) Check(ctx context.Context, block int, visit VisitFunc) (plainBytes int, err error) {
	reader, it := &c.reader, &c.iter
	if err := reader.turnTo(ctx, reader.index.pageOf(block)); err != nil {
		return 0, err
	}
	page := reader.page
	inPage := block - reader.index.FirstBlock(reader.pageNumber)
	stored, err := reader.stored(ctx, inPage)
	if err != nil {
		return 0, err
	}
	data, err := page.decode(inPage, stored, &reader.buf)
	if err != nil {
		return 0, err
	}

	it.reset(data)
	for it.step() {
		hash := filter.Hash(it.key)
		if problem := c.problem(inPage, hash); problem != "" {
			return 0, fault.Damaged(page.name, page.Offset(inPage), "key %.64q %s", it.key, problem)
		}
		c.previous = append(c.previous[:0], it.key...)
		visit(it.key, hash, it.deleted)
	}
	if it.damaged {
		return 0, page.Place(inPage, errMalformedBlock())
	}
	return int(claimedBytes(stored)), nil
}

// problem says what is wrong with the iterator's key, or returns "". The key has
// the given hash, and is in the given block of the reader's page.
func (c *Checker) problem(block int, hash uint64) string {
	it := &c.iter
	record := it.next - 1
	if record > 0 && bytes.Compare(it.key, c.previous) <= 0 {
		return "is out of order"
	}
	if it.tags[record] != tagOf(hash) {
		return "has the wrong tag"
	}

	// The keys ascend, so the index is right for all if it is for the first and last.
	first := record == 0
	last := record == it.records()-1
	if !first && !last {
		return ""
	}
	if !c.indexLeadsTo(block, it.key) {
		return "is not where the index puts it"
	}

	index := c.reader.index
	inSegment := index.FirstBlock(c.reader.pageNumber) + block
	wrongSmallest := first && inSegment == 0 && !bytes.Equal(it.key, index.Smallest())
	wrongLargest := last && inSegment == index.Blocks()-1 && !bytes.Equal(it.key, index.Largest())
	if wrongSmallest || wrongLargest {
		return "is not the end of the index's range"
	}
	return ""
}

// indexLeadsTo reports whether a lookup of key would read this block of the reader's page.
func (c *Checker) indexLeadsTo(block int, key []byte) bool {
	page, inSegment := c.reader.index.Find(key)
	if !inSegment || page != c.reader.pageNumber {
		return false
	}
	found, inPage := c.reader.page.Find(key)
	return inPage && found == block
}
