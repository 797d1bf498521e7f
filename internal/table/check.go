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
	reader blockReader
	iter   blockIter
	last   []byte
}

// NewChecker returns a checker of the blocks of index.
func NewChecker(f wire.File, index *Index) *Checker {
	return &Checker{reader: newBlockReader(f, index, checkReadBytes)}
}

// CheckPage reads one page of the index. If that fails, so does Check for each
// of the page's blocks.
func (c *Checker) CheckPage(ctx context.Context, page int) error { return c.reader.turnTo(ctx, page) }

// Check visits the sound records of a block, numbered within the segment, up to
// its first fault, and returns the block's decoded length. Each block is judged
// by itself.
func (c *Checker) Check(ctx context.Context, block int, visit func(key []byte, hash uint64, deleted bool)) (decodedBytes int, err error) {
	r := &c.reader
	if err := r.turnTo(ctx, r.index.pageOf(block)); err != nil {
		return 0, err
	}
	block -= r.index.FirstBlock(r.number)
	data, err := r.block(ctx, block)
	if err != nil {
		return 0, err
	}
	page, it := r.page, &c.iter
	for ok := it.reset(data); ok && it.step(); {
		i, hash := it.next-1, filter.Hash(it.key)
		if problem := c.problem(block, i, hash); problem != "" {
			return 0, fault.Damaged(page.name, page.offsets[block], "key %.64q %s", it.key, problem)
		}
		c.last = append(c.last[:0], it.key...)
		visit(it.key, hash, it.isTomb)
	}
	if it.damaged {
		return 0, page.Place(block, errMalformedBlock())
	}
	return len(data), nil
}

func (c *Checker) problem(block, i int, hash uint64) string {
	r, it := &c.reader, &c.iter
	if i > 0 && bytes.Compare(it.key, c.last) <= 0 {
		return "is out of order"
	}
	if it.tags[i] != tagOf(hash) {
		return "has the wrong tag"
	}
	first, last := i == 0, i == len(it.tags)-1
	if !first && !last {
		return ""
	}
	page, inSegment := r.index.Find(it.key)
	if found, inPage := r.page.Find(it.key); !inSegment || page != r.number || !inPage || found != block {
		return "is not where the index puts it"
	}
	block += r.index.FirstBlock(page)
	if first && block == 0 && !bytes.Equal(it.key, r.index.Smallest()) ||
		last && block == r.index.Blocks()-1 && !bytes.Equal(it.key, r.index.Largest()) {
		return "is not the end of the index's range"
	}
	return ""
}
