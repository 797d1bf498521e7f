package table

import (
	"bytes"
	"context"
	"math"

	"github.com/cespare/xxhash/v2"

	"github.com/skipstone/skipstone/internal/fault"
	"github.com/skipstone/skipstone/internal/wire"
)

// The stored forms. An entry is a length in the file and a separator, the bounds are
// the prefix of all keys and the rest of the largest, and each line ends in a checksum.
//
//	flat index:  Version | blocks | bounds | an entry for each block
//	top level:   TwoLevelVersion | pages | blocks and data bytes of each page | bounds | an entry for each page
//	page:        length of its own prefix | an entry for each block

// indexChunkBytes is how much of a large index one read fetches.
const indexChunkBytes = 2 << 20

// ReadIndex reads and checks a segment's index, or the top level of one that
// has two. That takes one read, unless it is huge.
func ReadIndex(ctx context.Context, f wire.File, ref Ref) (*Index, error) {
	x, _, err := ReadIndexAndPages(ctx, f, ref, 0)
	return x, err
}

// ReadIndexAndPages reads and checks a segment's index, or its top level. A large
// flat index has to be read whole, so its first pages are returned too, up to
// keepBytes of memory.
func ReadIndexAndPages(ctx context.Context, f wire.File, ref Ref, keepBytes int64) (*Index, []*Page, error) {
	if ref.IndexBytes <= wire.ChecksumBytes || ref.IndexBytes > MaxIndexBytes {
		return nil, nil, fault.Damaged(ref.Name, fault.NoOffset, "an index cannot be %d bytes long", ref.IndexBytes)
	}
	data, err := wire.ReadRange(ctx, f, ref.Name, ref.DataBytes, min(ref.IndexBytes, indexChunkBytes))
	if err != nil {
		return nil, nil, err
	}
	if data[0] == Version && ref.IndexBytes > maxWholeIndexBytes {
		return readOutline(ctx, f, ref, data, keepBytes)
	}

	if int64(len(data)) < ref.IndexBytes {
		data, err = wire.ReadRange(ctx, f, ref.Name, ref.DataBytes, ref.IndexBytes)
		if err != nil {
			return nil, nil, err
		}
	}
	x, err := parseIndex(data, ref)
	return x, nil, err
}

// LoadIndex reads and checks a segment's whole index, and holds every page.
func LoadIndex(ctx context.Context, f wire.File, ref Ref) (*Index, error) {
	x, pages, err := ReadIndexAndPages(ctx, f, ref, math.MaxInt64)
	if err != nil {
		return nil, err
	}
	if !x.Paged() {
		return x, nil
	}

	// Every page is wanted, so the window reads ahead in full from its first read.
	from := x.pageWindow(f)
	from.start = x.top.Offset(0)
	from.lastBytes = indexChunkBytes
	for number := len(pages); number < x.Pages(); number++ {
		page, err := x.readPage(ctx, &from, number, indexChunkBytes)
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

// newIndex returns an index whose top has yet to be parsed.
func newIndex(ref Ref) *Index { return &Index{ref: ref, top: &Page{id: ref.ID, name: ref.Name}} }

// newPage returns a page under the top level, which has yet to be parsed.
func (x *Index) newPage() *Page {
	return &Page{id: x.ref.ID, name: x.ref.Name, prefix: x.top.prefix, openEnded: true}
}

// parseIndex parses a small flat index, or a top level.
func parseIndex(data []byte, ref Ref) (*Index, error) {
	body, intact := wire.UnsealAt(data, ref.ID, ref.DataBytes)
	if !intact {
		return nil, errIndexChecksum(ref)
	}
	fields := wire.NewDecoder(body)
	version := fields.Uint8()
	if version > TwoLevelVersion {
		return nil, fault.Newer(ref.Name, ref.DataBytes, "segment", uint64(version), TwoLevelVersion)
	}

	x := newIndex(ref)
	sound := false
	switch version {
	case Version:
		sound = x.parseFlat(fields)
	case TwoLevelVersion:
		sound = x.parseTop(fields)
	}
	if !sound || x.top.end() != ref.DataBytes {
		return nil, errMalformedIndex(ref)
	}
	return x, nil
}

func (x *Index) parseFlat(fields *wire.Decoder) bool {
	x.kind = onePage
	x.held = []*Page{x.top}
	blocks := fields.Count(minEntryBytes)
	x.top.readBounds(fields)
	return x.top.parse(fields, blocks, 0, minStoredBytes)
}

func (x *Index) parseTop(fields *wire.Decoder) bool {
	x.kind = twoLevel
	pages := fields.Count(minEntryBytes)
	if pages == 0 {
		return false
	}

	x.starts = make([]pageStart, pages+1)
	for page := range pages {
		start := x.starts[page]
		blocks := fields.Uint(uint64(math.MaxInt32 - start.block))
		dataBytes := fields.Uint(uint64(x.ref.DataBytes - start.offset))
		if blocks == 0 || blocks > dataBytes/minStoredBytes {
			return false
		}
		x.starts[page+1] = pageStart{block: start.block + int(blocks), offset: start.offset + int64(dataBytes)}
	}

	x.top.readBounds(fields)
	return x.top.parse(fields, pages, x.dataEnd(), wire.ChecksumBytes)
}

// pageWindow returns a window on the part of f that holds the pages.
func (x *Index) pageWindow(f wire.File) window {
	return window{file: f, name: x.ref.Name, end: x.top.end()}
}

// ReadPage reads and checks a page of a paged index, in one read.
func (x *Index) ReadPage(ctx context.Context, f wire.File, page int) (*Page, error) {
	from := x.pageWindow(f)
	return x.readPage(ctx, &from, page, 0)
}

func (x *Index) readPage(ctx context.Context, from *window, number, readAheadBytes int) (*Page, error) {
	offset := x.top.Offset(number)
	data, err := from.read(ctx, offset, x.top.StoredBytes(number), readAheadBytes)
	if err != nil {
		return nil, err
	}

	var intact bool
	if x.kind == outlined {
		intact = xxhash.Sum64(data) == x.checksums[number]
	} else {
		data, intact = wire.UnsealAt(data, x.ref.ID, offset)
	}
	if !intact {
		return nil, fault.Damaged(x.ref.Name, offset, "a page of the index fails its checksum")
	}

	page, sound := x.parsePage(data, number)
	if !sound {
		return nil, fault.Damaged(x.ref.Name, offset, "a page of the index is malformed")
	}
	return page, nil
}

// parsePage reports false unless the page is the one that the top level describes.
func (x *Index) parsePage(data []byte, number int) (*Page, bool) {
	page := x.newPage()
	fields := wire.NewDecoder(data)
	firstSeparator := x.top.Separator(number)
	if x.kind == twoLevel {
		prefixBytes := fields.Uint(uint64(len(firstSeparator)))
		page.prefix = bytes.Clone(firstSeparator[:prefixBytes])
	}

	start, end := x.starts[number], x.starts[number+1]
	if !page.parse(fields, end.block-start.block, start.offset, minStoredBytes) {
		return nil, false
	}
	if page.end() != end.offset || !bytes.Equal(page.separator(0), firstSeparator[len(page.prefix):]) {
		return nil, false
	}

	lastSeparator := page.Separator(page.Blocks() - 1)
	if found, inRange := x.Find(lastSeparator); !inRange || found != number {
		return nil, false
	}
	return page, true
}
