package table

import (
	"bytes"
	"context"
	"math"

	"github.com/cespare/xxhash/v2"

	"github.com/skipstone/skipstone/internal/wire"
)

// indexChunkBytes is how much of a large index one read fetches.
const indexChunkBytes = 2 << 20

// outliner cuts a large flat index into pages as it streams by, and keeps only
// a top level for them. The index has one checksum, at its end. So the outliner
// notes one for each page, and those are trusted once that of the whole is right.
type outliner struct {
	file   wire.File
	ref    Ref
	buffer []byte
	rest   []byte // the end of buffer, which is not yet parsed
	offset int64  // of rest in the file
	digest *xxhash.Digest

	keepBytes int64
	kept      []*Page
}

// readOutline is given the start of the index, which it takes over.
func readOutline(ctx context.Context, f wire.File, ref Ref, start []byte, keepBytes int64) (*Index, []*Page, error) {
	o := &outliner{file: f, ref: ref, buffer: start, rest: start, offset: ref.DataBytes, digest: xxhash.New(), keepBytes: keepBytes}
	x, err := o.outline(ctx)
	sound := x != nil && o.left() == wire.ChecksumBytes
	// Damage usually shows first as a malformed entry, and is reported as what it is.
	for err == nil && o.left() > wire.ChecksumBytes {
		o.take(len(o.entries()))
		err = o.fill(ctx)
	}
	if err == nil {
		err = o.fill(ctx)
	}
	switch {
	case err != nil:
		return nil, nil, err
	case le.Uint64(o.rest) != wire.PlaceChecksum(o.digest.Sum64(), ref.ID, ref.DataBytes):
		return nil, nil, errIndexChecksum(ref)
	case !sound:
		return nil, nil, errMalformedIndex(ref)
	}
	return x, o.kept, nil
}

// left returns how much of the index is not yet parsed, with the checksum.
func (o *outliner) left() int64 { return o.ref.DataBytes + o.ref.IndexBytes - o.offset }

// entries returns what has been read and not parsed, without the checksum.
func (o *outliner) entries() []byte {
	return o.rest[:min(int64(len(o.rest)), o.left()-wire.ChecksumBytes)]
}

func (o *outliner) take(n int) []byte {
	taken := o.rest[:n]
	_, _ = o.digest.Write(taken)
	o.rest, o.offset = o.rest[n:], o.offset+int64(n)
	return taken
}

// fill makes rest hold the longest possible page, or all that is left.
func (o *outliner) fill(ctx context.Context) error {
	if int64(len(o.rest)) >= min(o.left(), MaxPageBytes) {
		return nil
	}
	have := copy(o.buffer, o.rest)
	o.rest = o.buffer[:min(int64(len(o.buffer)), o.left())]
	return wire.ReadAt(ctx, o.file, o.ref.Name, o.rest[have:], o.offset+int64(have))
}

// outline returns nil if the index is malformed.
func (o *outliner) outline(ctx context.Context) (*Index, error) {
	x := &Index{ref: o.ref, top: &Page{id: o.ref.ID, name: o.ref.Name}, spans: []span{{}}}
	header := wire.NewDecoder(o.entries()[1:])
	blocks := int(header.Uint(math.MaxInt32))
	if x.top.readBounds(header); !header.OK() || blocks == 0 {
		return nil, nil
	}
	o.take(len(o.entries()) - len(header.Rest()))

	var topEntries, last []byte
	var at span
	start := o.offset
	for at.block < blocks {
		if err := o.fill(ctx); err != nil {
			return nil, err
		}
		count, length := firstPage(o.entries(), blocks-at.block, blocks)
		page, data := &Page{id: o.ref.ID, name: o.ref.Name, prefix: x.top.prefix, openEnded: true}, o.take(length)
		if count == 0 || !page.parse(wire.NewDecoder(data), count, at.offset, minStoredBytes) ||
			at.block > 0 && bytes.Compare(page.separator(0), last) <= 0 {
			return nil, nil
		}
		at, last = span{at.block + count, page.end()}, page.largest
		x.spans, x.checksums = append(x.spans, at), append(x.checksums, xxhash.Sum64(data))
		topEntries = appendEntry(topEntries, length, page.separator(0))
		if o.keepBytes -= int64(page.MemoryBytes()); o.keepBytes >= 0 {
			o.kept = append(o.kept, page)
		}
	}
	if at.offset != o.ref.DataBytes || bytes.Compare(last, x.top.largest) > 0 ||
		!x.top.parse(wire.NewDecoder(topEntries), x.Pages(), start, minEntryBytes) {
		return nil, nil
	}
	return x, nil
}

// firstPage returns how many of the entries make a page, up to most, and their length.
func firstPage(entries []byte, most, blocksInIndex int) (count, length int) {
	fields, least := wire.NewDecoder(entries), minPageEntries(blocksInIndex)
	for ; count < most; count++ {
		readEntry(fields)
		next := len(entries) - len(fields.Rest())
		if !fields.OK() || !pageTakes(count, next, least) {
			break
		}
		length = next
	}
	return count, length
}
