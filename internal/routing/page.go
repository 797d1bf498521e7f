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

// checkReaches keeps a wrong Shape from causing a large allocation: if a range
// is long, it first makes sure that the file has its last byte.
func (s Stored) checkReaches(ctx context.Context, end, length int64) error {
	const trustedBytes = 16 << 20
	if length <= trustedBytes {
		return nil
	}
	return wire.ReadAt(ctx, s.File, s.Name, make([]byte, 1), end-1)
}

// read returns the bytes [from, to) and then padding, in buffer if they fit.
func (s Stored) read(ctx context.Context, buffer []byte, from, to int64) ([]byte, error) {
	if err := s.checkReaches(ctx, to, to-from); err != nil {
		return nil, err
	}
	n := int(to - from)
	buffer = slices.Grow(buffer[:0], n+padBytes)[:n+padBytes]
	return buffer, wire.ReadAt(ctx, s.File, s.Name, buffer[:n], from)
}

// A pageRef places a page within its stripe.
type pageRef struct{ offset, entries uint32 }

// parseDirectory checks the directory that data starts with.
func (s Stored) parseDirectory(data []byte, stripe uint64) ([]pageRef, error) {
	shape := s.Shape
	e, refs := shape.extents[stripe], make([]pageRef, shape.pagesOf(stripe))
	offset := directoryBytes(uint64(len(refs)))
	body, intact := wire.UnsealAt(data[:offset], shape.id, e.pages)
	if !intact {
		return nil, fault.Damaged(s.Name, e.pages, "a routing filter's directory fails its checksum")
	}
	for i := range refs {
		refs[i] = pageRef{uint32(offset), le.Uint32(body[len(magic)+4*i:])}
		offset += shape.layout(stripe*stripePages+uint64(i), uint64(refs[i].entries)).size()
	}
	if string(body[:len(magic)]) != magic || offset != uint64(e.rest-e.pages) {
		return nil, fault.Damaged(s.Name, e.pages, "a routing filter's directory does not agree with its shape")
	}
	return refs, nil
}

// A page is a checked page.
type page struct {
	before [pageBuckets + 1]uint32 // entries before each bucket; the last is the page's total
	data   []byte                  // the values, the unary code, and then at least padBytes
}

// parsePage checks the page that padded data starts with, so far that no probe
// can leave it. The page aliases data.
func (s Stored) parsePage(p *page, data []byte, index uint64, ref pageRef) error {
	shape := s.Shape
	offset := shape.extents[index/stripePages].pages + int64(ref.offset)
	entries, buckets := uint64(ref.entries), shape.bucketsOf(index)
	l := shape.layout(index, entries)
	if _, intact := wire.UnsealAt(data[:l.size()], shape.id, offset); !intact {
		return fault.Damaged(s.Name, offset, "a routing filter's page fails its checksum")
	}
	p.data = data[l.counts:]
	unary, countBits := p.data[l.values:], 8*l.counts/buckets
	before, sound := uint64(0), true
	for b := uint64(0); b < buckets && sound; b++ {
		after := load(data, b*countBits) & lowBits(countBits)
		from, to := b*bucketSlots+before, (b+1)*bucketSlots+after
		sound = before <= after && after <= entries && countOnes(unary, from, to) == after-before && load(unary, to-1)&1 == 0
		p.before[b], before = uint32(before), after
	}
	if !sound || before != entries {
		return fault.Damaged(s.Name, offset, "a routing filter's page does not agree with its counts")
	}
	for b := buckets; b <= pageBuckets; b++ {
		p.before[b] = ref.entries
	}
	return nil
}

func (p *page) find(g *geometry, t target) Matches {
	return search(g, t, p.data, uint64(p.before[t.bucket]), uint64(p.before[t.bucket+1]), uint64(p.before[pageBuckets]))
}

// search looks in a page's data. The target's bucket has the entries [before,
// after) of the page's total.
func search(g *geometry, t target, data []byte, before, after, total uint64) Matches {
	unary := data[bytesFor(total*g.valueBits):]
	from, to := t.bucket*bucketSlots+before, (t.bucket+1)*bucketSlots+after
	start := from
	if t.slot > 0 {
		start = findZero(unary, from, to, t.slot-1) + 1
	}
	run := load(unary, start)
	count := ones(run &^ (run + 1))
	if count >= loadBits {
		count = findZero(unary, from, to, t.slot) - start
	}
	first := before + start - from - t.slot
	m := Matches{values: data, width: g.valueBits, first: first, end: first + count, lowest: t.lowest, limit: g.numbers}
	m.seek()
	return m
}

// Matches yields the numbers that may hold a hash. The zero value has none. It
// stays valid when its page leaves the cache.
type Matches struct {
	values     []byte
	width      uint64
	first, end uint64 // the entries still to yield; the last of them matches
	lowest     uint64
	limit      uint64 // the numbers still to yield are below it
}

// Next returns the next number: the highest first, and each once.
func (m *Matches) Next() (number int, ok bool) {
	if m.empty() {
		return 0, false
	}
	m.end--
	m.limit = m.value(m.end) - m.lowest
	m.seek()
	return int(m.limit), true
}

func (m *Matches) empty() bool { return m.first == m.end }

func (m *Matches) value(i uint64) uint64 { return load(m.values, i*m.width) & lowBits(m.width) }

// seek drops the entries from limit up, and all if the next does not match.
func (m *Matches) seek() {
	// The first guess is the last entry, which is right however many members
	// hold the key, unless another key shares the slot.
	for from, guess := m.first, m.end-1; from < m.end; guess = (from + m.end) / 2 {
		if m.value(guess) < m.lowest+m.limit {
			from = guess + 1
		} else {
			m.end = guess
		}
	}
	if !m.empty() && m.value(m.end-1) < m.lowest {
		m.end = m.first
	}
}
