package table

import (
	"bytes"
	"math"

	"github.com/skipstone/skipstone/internal/wire"
)

// A page is cut at pageBytes, unless its separators are so long that the top
// level would then be a large part of the index. No page is cut after MaxPageBytes.
const (
	pageBytes    = 4 << 10
	MaxPageBytes = 1 << 20
)

// minPageEntries keeps the top level to a few times the square root of the blocks.
func minPageEntries(blocks int) int { return max(16, int(math.Sqrt(float64(blocks)))/4) }

// pageTakes reports whether a page of so many entries takes another, which
// would bring it to lengthBytes.
func pageTakes(entries, lengthBytes, minEntries int) bool {
	return lengthBytes <= pageBytes || entries < minEntries && lengthBytes <= MaxPageBytes
}

// entryRun measures entries that will be written without a common prefix.
type entryRun struct {
	blocks     int
	wholeBytes int64 // of the entries with that prefix, taking a separator's length as one byte
	shared     int   // the length of the prefix
}

func (r entryRun) with(entryBytes, shared int) entryRun {
	return entryRun{r.blocks + 1, r.wholeBytes + int64(entryBytes), shared}
}

func (r entryRun) lengthBytes() int64 { return r.wholeBytes - int64(r.blocks)*int64(r.shared) }

// indexBuilder gathers a segment's index entries, in pages whichever way they
// will be written. So it takes little more memory than the shorter way takes bytes.
type indexBuilder struct {
	entryRun
	pages      []pageBuilder
	pagedBytes int64 // of the entries of both levels
}

func (b *indexBuilder) flatBytes() int64 { return b.lengthBytes() }

// add takes a block, and the last key in it.
func (b *indexBuilder) add(storedBytes int, separator, lastKey []byte) {
	var scratch [8]byte
	entryBytes := len(appendEntry(scratch[:0], storedBytes, nil)) + len(separator)
	page := b.pageFor(entryBytes, separator)
	b.pagedBytes -= page.lengthBytes()
	page.add(entryBytes, storedBytes, separator)
	b.pagedBytes += page.lengthBytes()
	b.entryRun = b.with(entryBytes, commonPrefix(b.pages[0].first, lastKey))
}

func (b *indexBuilder) pageFor(entryBytes int, separator []byte) *pageBuilder {
	if len(b.pages) > 0 {
		page := &b.pages[len(b.pages)-1]
		grown := page.with(entryBytes, commonPrefix(page.first, separator))
		if pageTakes(page.blocks, int(min(grown.lengthBytes(), math.MaxInt32)), minPageEntries(b.blocks)) {
			return page
		}
		page.entries = bytes.Clone(page.entries) // gives back what append had in reserve
		b.pagedBytes += int64(len(separator) - commonPrefix(b.pages[0].first, separator))
	}
	b.pages = append(b.pages, pageBuilder{first: append([]byte(nil), separator...)})
	return &b.pages[len(b.pages)-1]
}

// pageBuilder holds each separator as a length of first, and the bytes after that.
type pageBuilder struct {
	entryRun
	first     []byte
	entries   []byte
	dataBytes int64
}

func (p *pageBuilder) add(entryBytes, storedBytes int, separator []byte) {
	p.entryRun = p.with(entryBytes, commonPrefix(p.first, separator))
	p.entries = appendEntry(wire.AppendCount(p.entries, p.shared), storedBytes, separator[p.shared:])
	p.dataBytes += int64(storedBytes)
}

// all yields the entries. A separator is valid until the next.
func (p *pageBuilder) all(yield func(storedBytes int, separator []byte) bool) {
	var separator []byte
	for fields := wire.NewDecoder(p.entries); len(fields.Rest()) > 0; {
		shared := fields.Uint(MaxKeyBytes)
		storedBytes, rest := readEntry(fields)
		separator = append(append(separator[:0], p.first[:shared]...), rest...)
		if !yield(int(storedBytes), separator) {
			return
		}
	}
}
