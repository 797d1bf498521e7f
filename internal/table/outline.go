package table

import (
	"bytes"
	"context"
	"errors"
	"math"

	"github.com/cespare/xxhash/v2"

	"github.com/skipstone/skipstone/internal/wire"
)

// outliner cuts a large flat index into pages as it streams by, and keeps only
// a top level for them. The index has one checksum, at its end. So the outliner
// notes one for each page, and those are trusted once the whole has passed its own.
//
// No writer makes such an index any more, but segments of version 1 may have one.
type outliner struct {
	file   wire.File
	ref    Ref
	buffer []byte
	rest   []byte // the end of buffer, which is not yet parsed
	offset int64  // of rest in the file
	digest *xxhash.Digest

	keepBytes int64 // the memory that is left for kept
	kept      []*Page
}

// errBadEntries stops the outliner. Only the checksum can then say what to report.
var errBadEntries = errors.New("the entries do not make an index")

// readOutline is given the first chunk of the index, which it takes over.
func readOutline(ctx context.Context, f wire.File, ref Ref, chunk []byte, keepBytes int64) (*Index, []*Page, error) {
	o := &outliner{
		file:      f,
		ref:       ref,
		buffer:    chunk,
		rest:      chunk,
		offset:    ref.DataBytes,
		digest:    xxhash.New(),
		keepBytes: keepBytes,
	}
	x, err := o.outline(ctx)
	malformed := errors.Is(err, errBadEntries)
	if err != nil && !malformed {
		return nil, nil, err
	}

	// Damage usually shows first as a malformed entry, and is reported as what it is.
	if err := o.verifyChecksum(ctx); err != nil {
		return nil, nil, err
	}
	if malformed {
		return nil, nil, errMalformedIndex(ref)
	}
	return x, o.kept, nil
}

// outline parses the index up to its checksum.
func (o *outliner) outline(ctx context.Context) (*Index, error) {
	x := newIndex(o.ref)
	x.kind = outlined
	x.starts = []pageStart{{}}

	header := wire.NewDecoder(o.entries()[1:]) // after the version
	blocks := int(header.Uint(math.MaxInt32))
	x.top.readBounds(header)
	if !header.OK() || blocks == 0 {
		return nil, errBadEntries
	}
	o.take(len(o.entries()) - len(header.Rest()))

	firstPageAt := o.offset
	var topEntries, lastSeparator []byte
	var next pageStart
	for next.block < blocks {
		if err := o.fill(ctx); err != nil {
			return nil, err
		}
		count, length := measurePage(o.entries(), blocks-next.block, minPageEntries(blocks))
		if count == 0 {
			return nil, errBadEntries
		}
		data := o.take(length)
		page := x.newPage()
		if !page.parse(wire.NewDecoder(data), count, next.offset, minStoredBytes) {
			return nil, errBadEntries
		}
		if next.block > 0 && bytes.Compare(page.separator(0), lastSeparator) <= 0 {
			return nil, errBadEntries
		}

		next = pageStart{block: next.block + count, offset: page.end()}
		lastSeparator = page.largest
		x.starts = append(x.starts, next)
		x.checksums = append(x.checksums, xxhash.Sum64(data))
		topEntries = appendEntry(topEntries, length, page.separator(0))
		o.keep(page)
	}

	if o.left() != wire.ChecksumBytes || next.offset != o.ref.DataBytes || bytes.Compare(lastSeparator, x.top.largest) > 0 {
		return nil, errBadEntries
	}
	if !x.top.parse(wire.NewDecoder(topEntries), x.Pages(), firstPageAt, minEntryBytes) {
		return nil, errBadEntries
	}
	return x, nil
}

// measurePage returns how many of the first entries make a page, up to
// maxEntries, and their length.
func measurePage(entries []byte, maxEntries, minEntries int) (count, length int) {
	fields := wire.NewDecoder(entries)
	for count < maxEntries {
		readEntry(fields)
		grown := len(entries) - len(fields.Rest())
		if !fields.OK() || !pageTakes(count, grown, minEntries) {
			break
		}
		count++
		length = grown
	}
	return count, length
}

// keep holds on to a page, if it and all before it fit in keepBytes.
func (o *outliner) keep(page *Page) {
	o.keepBytes -= int64(page.MemoryBytes())
	if o.keepBytes >= 0 {
		o.kept = append(o.kept, page)
	}
}

// verifyChecksum reads whatever was not parsed, and checks the whole index.
func (o *outliner) verifyChecksum(ctx context.Context) error {
	for {
		if err := o.fill(ctx); err != nil {
			return err
		}
		if o.left() == wire.ChecksumBytes {
			break
		}
		o.take(len(o.entries()))
	}
	if le.Uint64(o.rest) != wire.PlaceChecksum(o.digest.Sum64(), o.ref.ID, o.ref.DataBytes) {
		return errIndexChecksum(o.ref)
	}
	return nil
}

// left returns how much of the index is not yet parsed, with the checksum.
func (o *outliner) left() int64 { return o.ref.DataBytes + o.ref.IndexBytes - o.offset }

// entries returns what has been read and not parsed, without the checksum.
func (o *outliner) entries() []byte {
	return o.rest[:min(int64(len(o.rest)), o.left()-wire.ChecksumBytes)]
}

// take returns the next n bytes, and adds them to the digest.
func (o *outliner) take(n int) []byte {
	taken := o.rest[:n]
	_, _ = o.digest.Write(taken) // never fails
	o.rest = o.rest[n:]
	o.offset += int64(n)
	return taken
}

// fill makes rest hold the longest possible page, or all that is left.
func (o *outliner) fill(ctx context.Context) error {
	if int64(len(o.rest)) >= min(o.left(), maxPageBytes) {
		return nil
	}
	have := copy(o.buffer, o.rest)
	o.rest = o.buffer[:min(int64(len(o.buffer)), o.left())]
	return wire.ReadAt(ctx, o.file, o.ref.Name, o.rest[have:], o.offset+int64(have))
}
