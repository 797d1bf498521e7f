package table

import (
	"bytes"
	"context"
	"math"
	"sort"
	"unsafe"

	"github.com/cespare/xxhash/v2"

	"github.com/skipstone/skipstone/internal/fault"
	"github.com/skipstone/skipstone/internal/wire"
)

// maxWholeIndexBytes is the length above which an index is used a page at a time.
// Below it, a second level would cost a cold hit one more read and save little.
const maxWholeIndexBytes = 32 << 10

// Index maps a key to the one Page that may hold it. It is immutable.
//
// A small index is its only page. A large one is a top level, which is itself a
// Page whose blocks are the pages, and those are read as they are needed. A
// two-level index stores its top level. For a large flat one, it is an outline
// made in one pass over the entries. The rest of the code cannot tell them apart.
type Index struct {
	ref   Ref
	top   *Page
	spans []span  // for each page, and for the end of the last; nil if top is the only page
	held  []*Page // nil, or every page

	checksums []uint64 // of an outline's pages, which have none in the file
}

// span says where the blocks of a page begin.
type span struct {
	block  int
	offset int64
}

// ReadIndex reads and checks a segment's index, or the top level of one that
// has two. That takes one read, unless it is huge.
func ReadIndex(ctx context.Context, f wire.File, ref Ref) (*Index, error) {
	x, _, err := ReadIndexAndPages(ctx, f, ref, 0)
	return x, err
}

// ReadIndexAndPages is ReadIndex that also returns the first pages of a large
// flat index, which it has to read anyway, up to keepBytes of memory.
func ReadIndexAndPages(ctx context.Context, f wire.File, ref Ref, keepBytes int64) (*Index, []*Page, error) {
	if ref.IndexBytes <= wire.ChecksumBytes || ref.IndexBytes > MaxIndexBytes {
		return nil, nil, fault.Damaged(ref.Name, fault.NoOffset, "an index cannot be %d bytes long", ref.IndexBytes)
	}
	data, err := wire.ReadRange(ctx, f, ref.Name, ref.DataBytes, min(ref.IndexBytes, indexChunkBytes))
	switch {
	case err != nil:
	case data[0] == Version && ref.IndexBytes > maxWholeIndexBytes:
		return readOutline(ctx, f, ref, data, keepBytes)
	case int64(len(data)) < ref.IndexBytes:
		data, err = wire.ReadRange(ctx, f, ref.Name, ref.DataBytes, ref.IndexBytes)
	}
	if err != nil {
		return nil, nil, err
	}
	x, err := parseIndex(data, ref)
	return x, nil, err
}

// LoadIndex is ReadIndex that reads and holds every page.
func LoadIndex(ctx context.Context, f wire.File, ref Ref) (*Index, error) {
	x, pages, err := ReadIndexAndPages(ctx, f, ref, math.MaxInt64)
	if err != nil || !x.Paged() {
		return x, err
	}
	reader := window{file: f, name: ref.Name, end: x.top.end(), start: x.top.Offset(0), lastBytes: indexChunkBytes}
	for n := len(pages); n < x.Pages(); n++ {
		page, err := x.readPage(ctx, &reader, n, indexChunkBytes)
		if err != nil {
			return nil, err
		}
		pages = append(pages, page)
	}
	x.held = pages
	return x, nil
}

func errIndexChecksum(ref Ref) error {
	return fault.Damaged(ref.Name, ref.DataBytes, "the index fails its checksum, or the file is another segment")
}

func errMalformedIndex(ref Ref) error {
	return fault.Damaged(ref.Name, ref.DataBytes, "the index is malformed")
}

func parseIndex(data []byte, ref Ref) (*Index, error) {
	body, intact := wire.UnsealAt(data, ref.ID, ref.DataBytes)
	if !intact {
		return nil, errIndexChecksum(ref)
	}
	x := &Index{ref: ref, top: &Page{id: ref.ID, name: ref.Name}}
	fields := wire.NewDecoder(body)
	version, count := fields.Uint8(), fields.Count(minEntryBytes)
	sound := false
	switch version {
	case 0:
	case Version:
		x.top.readBounds(fields)
		sound, x.held = x.top.parse(fields, count, 0, minStoredBytes), []*Page{x.top}
	case TwoLevelVersion:
		sound = x.parseTop(fields, count)
	default:
		return nil, fault.Newer(ref.Name, ref.DataBytes, "segment", uint64(version), TwoLevelVersion)
	}
	if !sound || x.top.end() != ref.DataBytes {
		return nil, errMalformedIndex(ref)
	}
	return x, nil
}

func (p *Page) readBounds(fields *wire.Decoder) {
	p.prefix, p.largest = bytes.Clone(fields.Field(MaxKeyBytes)), bytes.Clone(fields.Field(MaxKeyBytes))
}

func (x *Index) parseTop(fields *wire.Decoder, pages int) bool {
	x.spans = make([]span, pages+1)
	for i := range pages {
		at := x.spans[i]
		blocks, dataBytes := fields.Uint(uint64(math.MaxInt32-at.block)), fields.Uint(uint64(x.ref.DataBytes-at.offset))
		if blocks == 0 || blocks > dataBytes/minStoredBytes {
			return false
		}
		x.spans[i+1] = span{at.block + int(blocks), at.offset + int64(dataBytes)}
	}
	x.top.readBounds(fields)
	return pages > 0 && x.top.parse(fields, pages, x.spans[pages].offset, wire.ChecksumBytes)
}

// Paged reports whether the index has a top level apart from its pages.
func (x *Index) Paged() bool { return x.spans != nil }

// PageBytes returns the length of the pages that lie after the data blocks. It
// is zero unless the index has two levels in the file.
func (x *Index) PageBytes() int64 {
	if !x.Paged() {
		return 0
	}
	return x.ref.DataBytes - x.dataEnd()
}

func (x *Index) dataEnd() int64 {
	if !x.Paged() {
		return x.ref.DataBytes
	}
	return x.spans[x.Pages()].offset
}

// Pages returns the number of pages, which is at least 1.
func (x *Index) Pages() int { return max(1, len(x.spans)-1) }

// Blocks returns the number of data blocks.
func (x *Index) Blocks() int { return x.FirstBlock(x.Pages()) }

// FirstBlock returns how many blocks the pages before a page have.
func (x *Index) FirstBlock(page int) int {
	if !x.Paged() {
		return page * x.top.Blocks()
	}
	return x.spans[page].block
}

func (x *Index) pageOf(block int) int {
	return sort.Search(x.Pages(), func(page int) bool { return x.FirstBlock(page+1) > block })
}

// Find returns the page that may hold key, unless key is outside the segment's range.
func (x *Index) Find(key []byte) (page int, ok bool) {
	if page, ok = x.top.Find(key); !ok || !x.Paged() {
		page = 0
	}
	return page, ok
}

// Smallest returns a copy of the smallest key, in a segment that has one.
func (x *Index) Smallest() []byte { return x.top.Separator(0) }

// Largest returns a copy of the largest key.
func (x *Index) Largest() []byte { return append(bytes.Clone(x.top.prefix), x.top.largest...) }

// MemoryBytes returns what the index occupies, without the pages under its top level.
func (x *Index) MemoryBytes() int {
	return int(unsafe.Sizeof(*x)) + x.top.MemoryBytes() + cap(x.spans)*int(unsafe.Sizeof(span{})) + 8*cap(x.checksums)
}

// Held returns a page of an index that is not paged, or that LoadIndex gave.
func (x *Index) Held(page int) *Page { return x.held[page] }

// ReadPage reads and checks a page of a paged index, in one read.
func (x *Index) ReadPage(ctx context.Context, f wire.File, page int) (*Page, error) {
	return x.readPage(ctx, &window{file: f, name: x.ref.Name, end: x.top.end()}, page, 0)
}

func (x *Index) readPage(ctx context.Context, from *window, n, readAheadBytes int) (*Page, error) {
	offset := x.top.Offset(n)
	data, err := from.read(ctx, offset, x.top.StoredBytes(n), readAheadBytes)
	if err != nil {
		return nil, err
	}
	var intact bool
	if x.checksums != nil {
		intact = xxhash.Sum64(data) == x.checksums[n]
	} else {
		data, intact = wire.UnsealAt(data, x.ref.ID, offset)
	}
	if !intact {
		return nil, fault.Damaged(x.ref.Name, offset, "a page of the index fails its checksum")
	}
	page := x.parsePage(data, n)
	if page == nil {
		return nil, fault.Damaged(x.ref.Name, offset, "a page of the index is malformed")
	}
	return page, nil
}

// parsePage returns nil unless the page is the one that the top level describes.
func (x *Index) parsePage(data []byte, n int) *Page {
	page := &Page{id: x.ref.ID, name: x.ref.Name, prefix: x.top.prefix, openEnded: true}
	fields, first := wire.NewDecoder(data), x.top.Separator(n)
	if x.checksums == nil {
		page.prefix = bytes.Clone(first[:fields.Uint(uint64(len(first)))])
	}
	from, to := x.spans[n], x.spans[n+1]
	if !page.parse(fields, to.block-from.block, from.offset, minStoredBytes) || page.end() != to.offset ||
		!bytes.Equal(page.separator(0), first[len(page.prefix):]) {
		return nil
	}
	if last, inRange := x.Find(page.Separator(page.Blocks() - 1)); !inRange || last != n {
		return nil
	}
	return page
}
