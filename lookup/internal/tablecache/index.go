package tablecache

import (
	"context"

	"github.com/skipstone/skipstone/internal/table"
)

// costlyIndexBytes is the length of an index that a hit is slow to read again.
const costlyIndexBytes = 256 << 10

// loadedIndex is a table's index in memory. It has exactly one of its fields.
type loadedIndex struct {
	whole *cachedPage // the only page of a small index
	top   *cachedTop  // the top level of a paged one
}

func (x loadedIndex) paged() bool { return x.top != nil }

// loadIndex returns the table's index, and reads it if it is not cached.
func (t *Table) loadIndex(ctx context.Context) (loadedIndex, error) {
	t.touch()
	for {
		if whole := t.whole.Load(); whole != nil {
			whole.touch()
			return loadedIndex{whole: whole}, nil
		}
		if top := t.top.Load(); top != nil {
			top.touch()
			return loadedIndex{top: top}, nil
		}
		index, mine, err := t.shareIndexRead(ctx)
		if mine || err != nil {
			return index, err
		}
	}
}

// shareIndexRead reads the index, or waits for another caller who is reading it.
// Only the one who read it gets it. The others must look in the cache again.
func (t *Table) shareIndexRead(ctx context.Context) (index loadedIndex, mine bool, err error) {
	err = t.loading.Share(ctx, func() error {
		if t.hasIndex() {
			return nil
		}
		var err error
		index, err = t.readIndex(ctx)
		mine = true
		return err
	})
	return index, mine, err
}

// readIndex reads the index, and caches as much of it as fits.
func (t *Table) readIndex(ctx context.Context) (loadedIndex, error) {
	memory := t.cache.memory
	keepBytes := memory.freeBytes() / 2 // the pages' slots take about as much again
	index, pages, err := table.ReadIndexAndPages(ctx, t, t.ref, keepBytes)
	if err != nil {
		return loadedIndex{}, err
	}
	defer t.lingerIfRetired()

	if !index.Paged() {
		whole := newCachedPage(t, index.Held(0), &t.whole)
		whole.index = index
		memory.addWhole(whole)
		return loadedIndex{whole: whole}, nil
	}

	t.warnIfReadAgain()
	top := &cachedTop{Index: index, pages: make([]pageSlot, index.Pages()), table: t}
	memory.addTop(top)
	for number, page := range pages {
		top.offerPage(number, page)
	}
	return loadedIndex{top: top}, nil
}

func (t *Table) hasIndex() bool { return t.whole.Load() != nil || t.top.Load() != nil }

// warnIfReadAgain tells, once, of a cache that cannot keep even the top levels.
func (t *Table) warnIfReadAgain() {
	again := t.topWasRead.Swap(true)
	if !again || t.ref.IndexBytes <= costlyIndexBytes || t.Retired() {
		return
	}
	c := t.cache
	if warned := c.warned.Swap(true); warned {
		return
	}
	c.logger.Warn("the cache is too small for the top levels of the indexes, so hits read them again: give it more memory",
		"segment", t.ref.Name, "index_bytes", t.ref.IndexBytes, "cache_bytes", c.memory.capacityBytes)
}

// loadPage returns a page of the index, and reads it if it is not cached.
func (x *cachedTop) loadPage(ctx context.Context, number int) (*cachedPage, error) {
	for {
		if page := x.pages[number].page.Load(); page != nil {
			page.touch()
			return page, nil
		}
		page, mine, err := x.sharePageRead(ctx, number)
		if mine || err != nil {
			return page, err
		}
	}
}

// sharePageRead reads a page, or waits for another caller who is reading it.
// Only the one who read it gets it. The others must look in the cache again.
func (x *cachedTop) sharePageRead(ctx context.Context, number int) (page *cachedPage, mine bool, err error) {
	slot := &x.pages[number]
	err = slot.loading.Share(ctx, func() error {
		if slot.page.Load() != nil {
			return nil
		}
		read, err := x.ReadPage(ctx, x.table, number)
		if err != nil {
			return err
		}
		page = x.offerPage(number, read)
		mine = true
		return nil
	})
	return page, mine, err
}

// offerPage gives a page that was just read its slots, and caches it if it fits.
func (x *cachedTop) offerPage(number int, read *table.Page) *cachedPage {
	page := newCachedPage(x.table, read, &x.pages[number].page)
	x.table.cache.memory.addPage(page, x)
	return page
}

// pageIfCached returns nil for a page that would have to be read.
func (x *cachedTop) pageIfCached(number int) *table.Page {
	if page := x.pages[number].page.Load(); page != nil {
		return &page.Page
	}
	return nil
}
