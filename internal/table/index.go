package table

import (
	"bytes"
	"sort"
	"unsafe"
)

// maxWholeIndexBytes is the length above which an index is used a page at a time.
// Below it, a second level would cost a cold hit one more read and save little.
const maxWholeIndexBytes = 32 << 10

// indexKind is how an index is stored, and so how its pages are found.
type indexKind uint8

const (
	// onePage is a small flat index. Its top is its only page.
	onePage indexKind = iota
	// twoLevel is a large index whose top level and pages are stored apart.
	twoLevel
	// outlined is a large flat index, which only segments of version 1 have. Its
	// top level is made in one pass over its entries: see outliner.
	outlined
)

// Index maps a key to the one Page that may hold it. It is immutable.
//
// A small index is its only page. A large one is a top level, which is itself a
// Page whose blocks are the pages, and those are read as they are needed.
type Index struct {
	ref  Ref
	kind indexKind
	top  *Page
	held []*Page // every page, or nil if they are read on demand

	starts    []pageStart // if it is paged: one for each page, and one for the end of the last
	checksums []uint64    // if it is outlined: of its pages, which have none in the file
}

// pageStart says where the blocks of a page begin.
type pageStart struct {
	block  int
	offset int64
}

// Paged reports whether the index has a top level apart from its pages.
func (x *Index) Paged() bool { return x.kind != onePage }

// PageBytes returns the length of the pages that lie after the data blocks. It
// is zero unless the index has two levels in the file.
func (x *Index) PageBytes() int64 { return x.ref.DataBytes - x.dataEnd() }

// dataEnd returns where the last data block ends.
func (x *Index) dataEnd() int64 {
	if !x.Paged() {
		return x.ref.DataBytes
	}
	return x.starts[x.Pages()].offset
}

// Pages returns the number of pages, which is at least 1.
func (x *Index) Pages() int {
	if !x.Paged() {
		return 1
	}
	return len(x.starts) - 1
}

// Blocks returns the number of data blocks.
func (x *Index) Blocks() int { return x.FirstBlock(x.Pages()) }

// FirstBlock returns the number, within the segment, of a page's first block.
// One past the last page, it returns the number of blocks.
func (x *Index) FirstBlock(page int) int {
	switch {
	case x.Paged():
		return x.starts[page].block
	case page == 0:
		return 0
	}
	return x.top.Blocks()
}

// pageOf returns the page of a block that is numbered within the segment.
func (x *Index) pageOf(block int) int {
	return sort.Search(x.Pages(), func(page int) bool { return x.FirstBlock(page+1) > block })
}

// Find returns the page that may hold key. If key is outside the segment's range,
// it returns 0 and false.
func (x *Index) Find(key []byte) (page int, ok bool) {
	page, ok = x.top.Find(key)
	if !ok || !x.Paged() {
		return 0, ok
	}
	return page, true
}

// Smallest returns a copy of the smallest key, in a segment that has one.
func (x *Index) Smallest() []byte { return x.top.Separator(0) }

// Largest returns a copy of the largest key.
func (x *Index) Largest() []byte { return append(bytes.Clone(x.top.prefix), x.top.largest...) }

// MemoryBytes returns what the index occupies, without the pages under its top level.
func (x *Index) MemoryBytes() int {
	startsBytes := cap(x.starts) * int(unsafe.Sizeof(pageStart{}))
	return int(unsafe.Sizeof(*x)) + x.top.MemoryBytes() + startsBytes + 8*cap(x.checksums)
}

// Held returns a page without reading it. The index must not be paged, or must
// come from [LoadIndex].
func (x *Index) Held(page int) *Page { return x.held[page] }
