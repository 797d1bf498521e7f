package lookup

import (
	"context"
	"sync"

	"github.com/skipstone/skipstone/internal/table"
)

// maxPooledBlockBytes keeps one huge value from pinning a huge buffer.
const maxPooledBlockBytes = 1 << 20

// scratch is what reading a block would otherwise allocate.
type scratch struct {
	buffer table.Buffer
	file   pooledFile
}

var scratchPool = sync.Pool{New: func() any { return new(scratch) }}

// index returns a segment's index, read once however many callers ask.
func (r *Reader) index(ctx context.Context, src *source) (*cachedIndex, error) {
	for {
		if x := src.index.Load(); x != nil {
			x.touch()
			return x, nil
		}
		var loaded *cachedIndex
		err := src.loading.Share(ctx, func() error {
			if src.index.Load() != nil {
				return nil
			}
			index, err := table.ReadIndex(ctx, &pooledFile{r.files, src}, src.ref)
			if err == nil {
				loaded = newCachedIndex(src, index)
				r.cache.addIndex(loaded)
			}
			return err
		})
		if loaded != nil || err != nil {
			return loaded, err
		}
	}
}

// heldBlock is a block that is valid until release.
type heldBlock struct {
	table.Block
	scratch *scratch // nil if the block came from the cache
}

func (b heldBlock) release() {
	if b.scratch != nil && len(b.Block) <= maxPooledBlockBytes {
		b.scratch.file = pooledFile{}
		scratchPool.Put(b.scratch)
	}
}

func (r *Reader) block(ctx context.Context, x *cachedIndex, number int) (heldBlock, error) {
	if block := x.slots[number].load(); block != nil {
		r.stats.cacheHits.Add(1)
		return heldBlock{Block: block}, nil
	}
	s := scratchPool.Get().(*scratch)
	s.file = pooledFile{r.files, x.source}
	block, err := x.ReadBlock(ctx, &s.file, number, &s.buffer)
	if err != nil {
		return heldBlock{}, err
	}
	r.cache.offerBlock(x, number, block)
	return heldBlock{block, s}, nil
}

// read is the exact read of one key in one segment. A value is appended to dst.
func (r *Reader) read(ctx context.Context, src *source, dst, key []byte) ([]byte, table.State, error) {
	x, err := r.index(ctx, src)
	if err != nil {
		return dst, table.Absent, err
	}
	number, inside := x.Find(key)
	if !inside {
		return dst, table.Absent, nil
	}
	block, err := r.block(ctx, x, number)
	if err != nil {
		return dst, table.Absent, err
	}
	defer block.release()
	return x.search(block.Block, number, dst, key)
}

// search looks for key in one of the index's blocks. A value is appended to dst.
func (x *cachedIndex) search(block table.Block, number int, dst, key []byte) ([]byte, table.State, error) {
	value, state, err := block.Get(key)
	if err != nil {
		return dst, table.Absent, x.Place(number, err)
	}
	if state != table.Present {
		return dst, state, nil
	}
	return appendValue(dst, value), state, nil
}

// appendValue never returns nil, so that an empty value does not look absent.
func appendValue(dst, value []byte) []byte {
	if dst == nil {
		dst = []byte{}
	}
	return append(dst, value...)
}
