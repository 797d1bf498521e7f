package tablecache

import (
	"bytes"
	"context"
	"sync"

	"github.com/skipstone/skipstone/internal/table"
)

// maxPooledBlockBytes keeps one huge value from pinning a huge buffer.
const maxPooledBlockBytes = 1 << 20

var buffers = sync.Pool{New: func() any { return new(table.Buffer) }}

// ReadAt fills p from the table's file, which it opens if need be. So a table is a
// file that needs neither opening nor closing.
func (t *Table) ReadAt(ctx context.Context, p []byte, offset int64) error {
	t.touch()
	c := t.cache
	h, err := c.files.acquire(ctx, t)
	if err != nil {
		return err
	}
	defer c.files.release(h)
	if err := h.readAt(ctx, p, offset); err != nil {
		return err
	}
	c.reads.Add(1)
	c.bytesRead.Add(uint64(len(p)))
	return nil
}

// heldBlock is a block that is valid until release.
type heldBlock struct {
	table.Block
	buffer *table.Buffer // nil if the block came from the cache
}

func (b heldBlock) release() {
	if b.buffer != nil && len(b.Block) <= maxPooledBlockBytes {
		buffers.Put(b.buffer)
	}
}

// loadBlock returns one of the page's blocks, and reads it if it is not cached.
func (p *cachedPage) loadBlock(ctx context.Context, number int) (heldBlock, error) {
	c := p.table.cache
	if block := p.slots[number].load(); block != nil {
		c.hits.Add(1)
		return heldBlock{Block: block}, nil
	}
	buffer := buffers.Get().(*table.Buffer)
	block, err := p.ReadBlock(ctx, p.table, number, buffer)
	if err != nil {
		return heldBlock{}, err
	}
	c.memory.offerBlock(p, number, block)
	return heldBlock{Block: block, buffer: buffer}, nil
}

// Get is the exact read of one key. A value is appended to dst.
func (t *Table) Get(ctx context.Context, dst, key []byte) ([]byte, table.State, error) {
	index, err := t.loadIndex(ctx)
	if err != nil {
		return dst, table.Absent, err
	}

	page := index.whole
	if index.paged() {
		pageNumber, inRange := index.top.Find(key)
		if !inRange {
			return dst, table.Absent, nil
		}
		page, err = index.top.loadPage(ctx, pageNumber)
		if err != nil {
			return dst, table.Absent, err
		}
	}

	page.prefetch(key)
	blockNumber, inRange := page.Find(key)
	if !inRange {
		return dst, table.Absent, nil
	}
	block, err := page.loadBlock(ctx, blockNumber)
	if err != nil {
		return dst, table.Absent, err
	}
	defer block.release()
	return page.search(block.Block, blockNumber, dst, key)
}

// prefetch starts to fetch the entry and the slot of the block that key is probably in.
// Otherwise each would be a wait for memory of its own.
func (p *cachedPage) prefetch(key []byte) {
	if len(p.slots) > 0 {
		p.slots[p.Prefetch(key)].size.Load()
	}
}

// search looks for key in one of the page's blocks. A value is appended to dst.
func (p *cachedPage) search(block table.Block, number int, dst, key []byte) ([]byte, table.State, error) {
	value, state, err := block.AppendGet(dst, key)
	if err != nil {
		return dst, table.Absent, p.Place(number, err)
	}
	if state == table.Present && value == nil {
		value = []byte{} // so that an empty value does not look absent
	}
	return value, state, nil
}

// appendValue never returns nil, so that an empty value does not look absent.
func appendValue(dst, value []byte) []byte {
	if dst == nil {
		dst = []byte{}
	}
	return append(dst, value...)
}

// GetFirst reads key in all the tables at once, and returns what the first that
// has it says, with the number of those before it. What happens in a later
// table does not matter.
func GetFirst(ctx context.Context, tables []*Table, dst, key []byte) (value []byte, misses int, state table.State, err error) {
	type outcome struct {
		value []byte
		state table.State
		err   error
	}

	// On return, the reads still under way are cancelled and then waited for.
	var readers sync.WaitGroup
	defer readers.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()

	shared := bytes.Clone(key) // so that the caller's key can stay on its stack
	outcomes := make([]chan outcome, len(tables))
	for i, t := range tables {
		done := make(chan outcome, 1)
		outcomes[i] = done
		readers.Go(func() {
			var o outcome
			o.value, o.state, o.err = t.Get(ctx, nil, shared)
			done <- o
		})
	}

	for i, done := range outcomes {
		o := <-done
		if o.state == table.Present {
			return appendValue(dst, o.value), i, o.state, nil
		}
		if o.err != nil || o.state == table.Deleted {
			return dst, i, o.state, o.err
		}
	}
	return dst, len(tables), table.Absent, nil
}

// NewCursor returns a cursor of group, before the first key at or above start. It
// reads nothing until its first Next.
func (t *Table) NewCursor(ctx context.Context, start []byte, group *table.Group) *table.LazyCursor {
	return table.NewLazyCursor(func() (*table.Cursor, error) {
		cursor, err := t.openCursor(ctx, start)
		if err != nil {
			return nil, err
		}
		group.Add(cursor)
		cursor.Seek(start)
		return cursor, nil
	})
}

// openCursor loads the part of the index that a scan from start needs first.
func (t *Table) openCursor(ctx context.Context, start []byte) (*table.Cursor, error) {
	index, err := t.loadIndex(ctx)
	if err != nil {
		return nil, err
	}
	if !index.paged() {
		return table.NewCursor(ctx, t, index.whole.index), nil
	}

	// Only the first page is cached for a scan's sake: a short one needs no other.
	if number, inRange := index.top.Find(start); inRange {
		if _, err := index.top.loadPage(ctx, number); err != nil {
			return nil, err
		}
	}
	cursor := table.NewCursor(ctx, t, index.top.Index)
	cursor.SetPageCache(index.top.pageIfCached)
	return cursor, nil
}
