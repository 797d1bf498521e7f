package table

import (
	"bytes"
	"math"

	"github.com/skipstone/skipstone/internal/wire"
)

// A page is cut at pageBytes, unless its separators are so long that the top
// level would then be a large part of the index. No page is cut after maxPageBytes.
const (
	pageBytes    = 4 << 10
	maxPageBytes = 1 << 20
)

// minPageEntries keeps the top level to a few times the square root of the blocks.
func minPageEntries(blocks int) int { return max(16, int(math.Sqrt(float64(blocks)))/4) }

// pageTakes reports whether a page of so many entries takes another, which
// would bring it to lengthBytes.
func pageTakes(entries, lengthBytes, minEntries int) bool {
	return lengthBytes <= pageBytes || (entries < minEntries && lengthBytes <= maxPageBytes)
}

// entryRun measures entries that will be written without their common prefix.
type entryRun struct {
	blocks      int
	wholeBytes  int64 // of the entries with that prefix, taking a separator's length as one byte
	prefixBytes int
}

// with returns the run with one more entry, after which the prefix is prefixBytes long.
func (r entryRun) with(entryBytes, prefixBytes int) entryRun {
	return entryRun{blocks: r.blocks + 1, wholeBytes: r.wholeBytes + int64(entryBytes), prefixBytes: prefixBytes}
}

func (r entryRun) lengthBytes() int64 { return r.wholeBytes - int64(r.blocks)*int64(r.prefixBytes) }

// indexBuilder gathers a segment's index entries. It keeps them in pages, even
// while they are few enough to be written as a flat index.
type indexBuilder struct {
	entryRun   // all of them, as a flat index would have them
	pages      []pageBuilder
	pagedBytes int64 // of the entries of both levels
}

// needsTwoLevels reports whether the index is too large to be flat.
func (b *indexBuilder) needsTwoLevels() bool { return b.lengthBytes() > maxWholeIndexBytes }

// estimatedBytes returns the length of the index without its header and checksums.
func (b *indexBuilder) estimatedBytes() int64 {
	if b.needsTwoLevels() {
		return b.pagedBytes
	}
	return b.lengthBytes()
}

// smallest returns the segment's smallest key, or nil if it has none.
func (b *indexBuilder) smallest() []byte {
	if len(b.pages) == 0 {
		return nil
	}
	return b.pages[0].first
}

// add takes the entry of a block, and the last key in that block.
func (b *indexBuilder) add(storedBytes int, separator, lastKey []byte) {
	var scratch [8]byte
	entryBytes := len(appendEntry(scratch[:0], storedBytes, nil)) + len(separator)

	page := b.pageFor(entryBytes, separator)
	before := page.lengthBytes()
	page.add(entryBytes, storedBytes, separator)
	b.pagedBytes += page.lengthBytes() - before

	b.entryRun = b.with(entryBytes, commonPrefix(b.smallest(), lastKey))
}

// pageFor returns the last page if it takes the entry, and otherwise starts another.
func (b *indexBuilder) pageFor(entryBytes int, separator []byte) *pageBuilder {
	if len(b.pages) > 0 {
		page := &b.pages[len(b.pages)-1]
		grown := page.with(entryBytes, commonPrefix(page.first, separator))
		grownBytes := int(min(grown.lengthBytes(), math.MaxInt32))
		if pageTakes(page.blocks, grownBytes, minPageEntries(b.blocks)) {
			return page
		}
		page.entries = bytes.Clone(page.entries) // gives back what append had in reserve

		topEntryBytes := len(separator) - commonPrefix(b.smallest(), separator)
		b.pagedBytes += int64(topEntryBytes)
	}
	b.pages = append(b.pages, pageBuilder{first: cloneOrNil(separator)})
	return &b.pages[len(b.pages)-1]
}

// appendBounds appends the prefix of all keys, and the rest of the largest.
func (b *indexBuilder) appendBounds(dst, largest []byte) []byte {
	dst = wire.AppendField(dst, largest[:b.prefixBytes])
	return wire.AppendField(dst, largest[b.prefixBytes:])
}

// appendFlat appends a flat index, without its checksum.
func (b *indexBuilder) appendFlat(dst, largest []byte) []byte {
	dst = append(dst, Version)
	dst = wire.AppendCount(dst, b.blocks)
	dst = b.appendBounds(dst, largest)
	for i := range b.pages {
		dst = b.pages[i].appendEntries(dst, b.prefixBytes)
	}
	return dst
}

// appendTop appends the top level, without its checksum. storedBytes has the
// length in the file of each page.
func (b *indexBuilder) appendTop(dst, largest []byte, storedBytes []int) []byte {
	dst = append(dst, TwoLevelVersion)
	dst = wire.AppendCount(dst, len(b.pages))
	for i := range b.pages {
		dst = wire.AppendCount(dst, b.pages[i].blocks)
		dst = wire.AppendCount(dst, b.pages[i].dataBytes)
	}
	dst = b.appendBounds(dst, largest)
	for i := range b.pages {
		dst = appendEntry(dst, storedBytes[i], b.pages[i].first[b.prefixBytes:])
	}
	return dst
}

// pageBuilder gathers the entries of one page.
type pageBuilder struct {
	entryRun
	first []byte // the first separator
	// entries has, for each block, how many bytes its separator shares with first,
	// and then its entry without those. So long separators take little memory.
	entries   []byte
	dataBytes int64 // of its blocks
}

func (p *pageBuilder) add(entryBytes, storedBytes int, separator []byte) {
	shared := commonPrefix(p.first, separator)
	p.entryRun = p.with(entryBytes, shared) // separators ascend, so the last shares the least
	p.entries = wire.AppendCount(p.entries, shared)
	p.entries = appendEntry(p.entries, storedBytes, separator[shared:])
	p.dataBytes += int64(storedBytes)
}

// appendPage appends a page of a two-level index, without its checksum.
func (p *pageBuilder) appendPage(dst []byte) []byte {
	dst = wire.AppendCount(dst, p.prefixBytes)
	return p.appendEntries(dst, p.prefixBytes)
}

// appendEntries appends the entries, each without the first prefixBytes of its separator.
func (p *pageBuilder) appendEntries(dst []byte, prefixBytes int) []byte {
	var separator []byte
	fields := wire.NewDecoder(p.entries)
	for range p.blocks {
		shared := fields.Uint(MaxKeyBytes)
		storedBytes, rest := readEntry(fields)
		separator = append(separator[:0], p.first[:shared]...)
		separator = append(separator, rest...)
		dst = appendEntry(dst, int(storedBytes), separator[prefixBytes:])
	}
	return dst
}
