package tablecache

import (
	"context"

	"github.com/skipstone/skipstone/internal/table"
)

// costlyIndexBytes is the length of an index that a hit is slow to read again.
const costlyIndexBytes = 256 << 10

// loadIndex returns the table's index: its only page, or else its top level.
func (t *Table) loadIndex(ctx context.Context) (whole *cachedPage, top *cachedTop, err error) {
	t.touch()
	for whole == nil && top == nil && err == nil {
		if p := t.whole.Load(); p != nil {
			p.touch()
			return p, nil, nil
		}
		if x := t.top.Load(); x != nil {
			x.touch()
			return nil, x, nil
		}
		whole, top, err = t.shareIndexRead(ctx)
	}
	return whole, top, err
}

// shareIndexRead returns nothing if another caller did the reading.
func (t *Table) shareIndexRead(ctx context.Context) (whole *cachedPage, top *cachedTop, err error) {
	err = t.loading.Share(ctx, func() error {
		if t.hasIndex() {
			return nil
		}
		blocks := t.cache.blocks
		// Half, since their slots take about as much again.
		index, pages, err := table.ReadIndexAndPages(ctx, t, t.ref, blocks.freeBytes()/2)
		if err != nil {
			return err
		}
		defer t.loaded()
		if !index.Paged() {
			whole = newCachedPage(t, index.Held(0), &t.whole)
			whole.whole = index
			blocks.addPage(whole, nil)
			return nil
		}
		t.warnIfReadAgain()
		top = &cachedTop{Index: index, pages: make([]pageSlot, index.Pages()), table: t}
		blocks.addTop(top)
		for n, page := range pages {
			blocks.addPage(newCachedPage(t, page, &top.pages[n].page), top)
		}
		return nil
	})
	return whole, top, err
}

func (t *Table) hasIndex() bool { return t.whole.Load() != nil || t.top.Load() != nil }

// warnIfReadAgain tells, once, of a cache that cannot keep even the top levels.
func (t *Table) warnIfReadAgain() {
	c := t.cache
	if t.readBefore.Swap(true) && t.ref.IndexBytes > costlyIndexBytes && !t.Retired() && !c.warned.Swap(true) {
		c.logger.Warn("the cache is too small for the top levels of the indexes, so hits read them again: give it more memory",
			"segment", t.ref.Name, "index_bytes", t.ref.IndexBytes, "cache_bytes", c.blocks.capacityBytes)
	}
}

// pageFor returns nil for a key outside the segment's range.
func (x *cachedTop) pageFor(ctx context.Context, key []byte) (*cachedPage, error) {
	number, inside := x.Find(key)
	if !inside {
		return nil, nil
	}
	return x.page(ctx, number)
}

func (x *cachedTop) page(ctx context.Context, number int) (*cachedPage, error) {
	slot := &x.pages[number]
	for {
		if p := slot.page.Load(); p != nil {
			p.touch()
			return p, nil
		}
		var loaded *cachedPage
		err := slot.loading.Share(ctx, func() error {
			if slot.page.Load() != nil {
				return nil
			}
			page, err := x.ReadPage(ctx, x.table, number)
			if err == nil {
				loaded = newCachedPage(x.table, page, &slot.page)
				x.table.cache.blocks.addPage(loaded, x)
			}
			return err
		})
		if loaded != nil || err != nil {
			return loaded, err
		}
	}
}

func (x *cachedTop) cachedPage(number int) *table.Page {
	if p := x.pages[number].page.Load(); p != nil {
		return &p.Page
	}
	return nil
}
