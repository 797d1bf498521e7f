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
	window blockWindow
	iter   blockIter
	last   []byte
}

// NewChecker returns a checker of the blocks of index.
func NewChecker(f wire.File, index *Index) *Checker {
	return &Checker{window: blockWindow{file: f, index: index, limitBytes: checkReadBytes}}
}

// Check visits the sound records of a block, up to its first fault, and
// returns the block's decoded length. Each block is judged by itself.
func (c *Checker) Check(ctx context.Context, block int, visit func(key []byte, hash uint64, deleted bool)) (decodedBytes int, err error) {
	data, err := c.window.block(ctx, block)
	if err != nil {
		return 0, err
	}
	index, it := c.window.index, &c.iter
	for ok := it.reset(data); ok && it.step(); {
		i, hash := it.next-1, filter.Hash(it.key)
		if problem := c.problem(block, i, hash); problem != "" {
			return 0, fault.Damaged(index.name, index.offsets[block], "key %.64q %s", it.key, problem)
		}
		c.last = append(c.last[:0], it.key...)
		visit(it.key, hash, it.isTomb)
	}
	if it.damaged {
		return 0, index.Place(block, errMalformedBlock())
	}
	return len(data), nil
}

func (c *Checker) problem(block, i int, hash uint64) string {
	index, it := c.window.index, &c.iter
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
	if found, ok := index.Find(it.key); !ok || found != block {
		return "is not where the index puts it"
	}
	if first && block == 0 && !bytes.Equal(it.key, index.Separator(0)) ||
		last && block == index.Blocks()-1 && !bytes.Equal(it.key, index.Largest()) {
		return "is not the end of the index's range"
	}
	return ""
}
