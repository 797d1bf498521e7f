package routing

import (
	"context"
	"math"
	"sync"
	"unsafe"

	"github.com/skipstone/skipstone/internal/fault"
	"github.com/skipstone/skipstone/internal/filter"
	"github.com/skipstone/skipstone/internal/parallel"
	"github.com/skipstone/skipstone/internal/wire"
)

// A table is a loaded filter. The pages' counts are kept apart from their data,
// where they are dense enough to stay in the processor's cache. The assembly
// knows the order of its fields.
type table struct {
	geometry
	heads []head
	data  []byte
	wide  sync.Map // by index, each *page whose counts do not fit a head
}

// A head has a page's counts and its place in the table's data. It fills one cache
// line, and so has no room for a flag: a wide page, one of more entries than a
// uint16 counts, is marked by a start that no page can have.
type head struct {
	start  uint32 // of the page's data, in units of dataUnit; or widePage
	before [pageBuckets + 1]uint16
}

const (
	headBytes = int64(unsafe.Sizeof(head{}))
	dataUnit  = 8
	widePage  = math.MaxUint32
)

// Load reads and checks a filter's directories and pages, with one read for each
// few MiB. The filter does not use the file afterwards.
func Load(ctx context.Context, s Stored) (*Filter, error) {
	shape := s.Shape
	stripes := len(shape.extents)
	if err := wire.CheckReaches(ctx, s.File, s.Name, shape.extents[stripes-1].rest, shape.LookupBytes()); err != nil {
		return nil, err
	}

	starts := stripeStarts(shape)
	headsBytes := int64(shape.pages()) * headBytes
	size := headsBytes + starts[stripes] + padBytes
	if size > min(math.MaxInt-headBytes, widePage*dataUnit) {
		return nil, fault.Invalid("%s: a routing filter of %d bytes is too large to load; read it on demand", s.Name, size)
	}

	// One allocation puts the heads on cache lines, and in the data's huge pages.
	memory := filter.Allocate(int(size))
	f := newFilter(shape)
	t := &f.table
	t.geometry = shape.geometry
	t.heads = unsafe.Slice((*head)(unsafe.Pointer(&memory[0])), shape.pages())
	t.data = memory[headsBytes:]

	err := parallel.Each(ctx, stripes, parallel.Requests, func(i int) error {
		return t.loadStripe(ctx, s, uint64(i), uint64(starts[i]))
	})
	if err != nil {
		return nil, err
	}
	return f, nil
}

// stripeStarts gives each stripe its place in a table's data, and ends with the
// data's size. It works from the shape alone, so that stripes can load in any order.
func stripeStarts(shape *Shape) []int64 {
	starts := make([]int64, len(shape.extents)+1)
	for i, e := range shape.extents {
		// Every page sheds its counts and checksum, and may gain padding. The last
		// page may have few counts, so they are not relied on.
		pages := shape.pagesOf(uint64(i))
		counts := (pages - 1) * 2 * pageBuckets
		shed := directoryBytes(pages) + counts + pages*wire.ChecksumBytes
		padding := pages * (dataUnit - 1)
		size := e.rest - e.pages - int64(shed) + int64(padding)
		starts[i+1] = starts[i] + size/dataUnit*dataUnit
	}
	return starts
}

// loadStripe reads a stripe's pages into the table's data, from start on.
func (t *table) loadStripe(ctx context.Context, s Stored, stripe, start uint64) error {
	e := s.Shape.extents[stripe]
	buffer, err := s.read(ctx, byteBuffers.get(), e.pages, e.rest)
	defer byteBuffers.put(buffer)
	if err != nil {
		return err
	}
	refs, err := s.parseDirectory(buffer, stripe)
	if err != nil {
		return err
	}

	var p page
	for i, ref := range refs {
		index := stripe*stripePages + uint64(i)
		if err := s.parsePage(&p, buffer[ref.offset:], index, ref); err != nil {
			return err
		}
		l := t.layout(index, uint64(ref.entries))
		size := l.values + l.unary
		copy(t.data[start:], p.data[:size])
		t.setHead(index, &p, start)
		start += (size + dataUnit - 1) / dataUnit * dataUnit
	}
	return nil
}

// setHead records a page whose data has been copied to start.
func (t *table) setHead(index uint64, p *page, start uint64) {
	h := &t.heads[index]
	if entries := p.before[pageBuckets]; entries > math.MaxUint16 {
		h.start = widePage
		t.wide.Store(index, &page{before: p.before, data: t.data[start:]})
		return
	}
	h.start = uint32(start / dataUnit)
	for b, before := range p.before {
		h.before[b] = uint16(before)
	}
}

func (t *table) find(x uint64) Matches {
	at := t.locate(x)
	h := &t.heads[at.page]
	if h.start == widePage {
		p, _ := t.wide.Load(at.page)
		return p.(*page).find(&t.geometry, at)
	}

	data := t.data[uint64(h.start)*dataUnit:]
	return search(&t.geometry, at, data, uint64(h.before[at.bucket]), uint64(h.before[at.bucket+1]), uint64(h.before[pageBuckets]))
}

// touch loads the bytes that find will most likely need first.
func (t *table) touch(x uint64) byte {
	at := t.locate(x)
	h := &t.heads[at.page]
	if h.start == widePage {
		return 0
	}

	data := t.data[uint64(h.start)*dataUnit:]
	before, after := uint64(h.before[at.bucket]), uint64(h.before[at.bucket+1])
	code := bytesFor(uint64(h.before[pageBuckets])*t.valueBits) + (at.bucket*bucketSlots+before)/8
	value := (before + (after-before)*at.slot/bucketSlots) * t.valueBits / 8 // if the slots had equal shares
	return data[code] + data[code+16] + data[max(value, 16)-16] + data[value+24]
}
