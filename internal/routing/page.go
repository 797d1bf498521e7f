package routing

import (
	"context"
	"slices"

	"github.com/skipstone/skipstone/internal/fault"
	"github.com/skipstone/skipstone/internal/wire"
)

// Stored is a filter's file. The name is for errors.
type Stored struct {
	Name  string
	File  wire.File
	Shape *Shape
}

// read returns the bytes [from, to) and then padding, in buffer if they fit.
func (s Stored) read(ctx context.Context, buffer []byte, from, to int64) ([]byte, error) {
	if err := wire.CheckReaches(ctx, s.File, s.Name, to, to-from); err != nil {
		return nil, err
	}
	n := int(to - from)
	buffer = slices.Grow(buffer[:0], n+padBytes)[:n+padBytes]
	return buffer, wire.ReadAt(ctx, s.File, s.Name, buffer[:n], from)
}

// A pageRef is what a directory says of a page.
type pageRef struct {
	offset  uint32 // within its stripe
	entries uint32
}

// parseDirectory checks the directory that data starts with, and places its pages.
func (s Stored) parseDirectory(data []byte, stripe uint64) ([]pageRef, error) {
	shape := s.Shape
	e := shape.extents[stripe]
	pages := shape.pagesOf(stripe)
	size := directoryBytes(pages)
	body, intact := wire.UnsealAt(data[:size], shape.id, e.pages)
	if !intact {
		return nil, fault.Damaged(s.Name, e.pages, "a routing filter's directory fails its checksum")
	}

	refs := make([]pageRef, pages)
	offset := size
	for i := range refs {
		entries := le.Uint32(body[len(magic)+pageCountBytes*i:])
		refs[i] = pageRef{offset: uint32(offset), entries: entries}
		offset += shape.layout(stripe*stripePages+uint64(i), uint64(entries)).size()
	}
	if string(body[:len(magic)]) != magic || offset != uint64(e.rest-e.pages) {
		return nil, fault.Damaged(s.Name, e.pages, "a routing filter's directory does not agree with its shape")
	}
	return refs, nil
}

// A page has been checked, and is ready to search.
type page struct {
	before [pageBuckets + 1]uint32 // entries before each bucket; the last is the page's total
	data   []byte                  // the values, the unary code, and then at least padBytes
}

// parsePage sets p to the page that padded data starts with, and checks it well
// enough that no probe can leave it. The page aliases data.
func (s Stored) parsePage(p *page, data []byte, index uint64, ref pageRef) error {
	shape := s.Shape
	offset := shape.pageOffset(index, ref)
	entries := uint64(ref.entries)
	l := shape.layout(index, entries)
	if _, intact := wire.UnsealAt(data[:l.size()], shape.id, offset); !intact {
		return fault.Damaged(s.Name, offset, "a routing filter's page fails its checksum")
	}

	p.data = data[l.counts:]
	if !p.parseCounts(data, l, shape.bucketsOf(index), entries) {
		return fault.Damaged(s.Name, offset, "a routing filter's page does not agree with its counts")
	}
	return nil
}

// parseCounts reads the counts that data starts with, and reports whether the
// unary code agrees with them: each bucket's part has a one for each of its
// entries, and ends in a zero.
func (p *page) parseCounts(data []byte, l pageLayout, buckets, entries uint64) bool {
	unary := data[l.counts+l.values:]
	countBits := 8 * l.counts / buckets
	var before uint64
	for b := range buckets {
		after := load(data, b*countBits) & lowBits(countBits)
		if after < before || after > entries {
			return false
		}
		from, to := b*bucketSlots+before, (b+1)*bucketSlots+after
		if countOnes(unary, from, to) != after-before || load(unary, to-1)&1 != 0 {
			return false
		}
		p.before[b] = uint32(before)
		before = after
	}

	for b := buckets; b <= pageBuckets; b++ {
		p.before[b] = uint32(entries)
	}
	return before == entries
}

func (p *page) find(g *geometry, t target) Matches {
	return search(g, t, p.data, uint64(p.before[t.bucket]), uint64(p.before[t.bucket+1]), uint64(p.before[pageBuckets]))
}
