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
// where they are dense enough to stay in the processor's cache.
type table struct {
	geometry
	heads []head
	data  []byte
	wide  sync.Map // by index, each *page whose counts do not fit a head
}

// A head fills one cache line.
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
	if err := s.checkReaches(ctx, shape.extents[len(shape.extents)-1].rest, shape.LookupBytes()); err != nil {
		return nil, err
	}
	starts := make([]int64, len(shape.extents)+1)
	for i, e := range shape.extents {
		// Every page sheds its counts and checksum, and may gain padding.
		pages := shape.pagesOf(uint64(i))
		shed := directoryBytes(pages) + (pages-1)*2*pageBuckets + pages*(wire.ChecksumBytes-dataUnit+1)
		starts[i+1] = starts[i] + (e.rest-e.pages-int64(shed))/dataUnit*dataUnit
	}
	headsBytes := int64(shape.pages()) * headBytes
	size := headsBytes + starts[len(shape.extents)] + padBytes
	if size > min(math.MaxInt-headBytes, widePage*dataUnit) {
		return nil, fault.Invalid("%s: a routing filter of %d bytes is too large to load; read it on demand", s.Name, size)
	}
	memory := filter.Allocate(int(size))
	f := &Filter{salt: shape.salt, shape: shape}
	t := &f.table
	t.geometry, t.data = shape.geometry, memory[headsBytes:]
	t.heads = unsafe.Slice((*head)(unsafe.Pointer(&memory[0])), shape.pages())
	err := parallel.Each(ctx, len(shape.extents), parallel.Requests, func(i int) error {
		return t.loadStripe(ctx, s, uint64(i), uint64(starts[i]))
	})
	if err != nil {
		return nil, err
	}
	return f, nil
}

func (t *table) loadStripe(ctx context.Context, s Stored, stripe, start uint64) (err error) {
	e, buffer := s.Shape.extents[stripe], byteBuffers.get()
	defer func() { byteBuffers.put(buffer) }()
	if buffer, err = s.read(ctx, buffer, e.pages, e.rest); err != nil {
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
		l, h := t.layout(index, uint64(ref.entries)), &t.heads[index]
		size := uint64(copy(t.data[start:], p.data[:l.values+l.unary]))
		h.start = uint32(start / dataUnit)
		for b, before := range p.before {
			h.before[b] = uint16(before)
		}
		if ref.entries > math.MaxUint16 {
			*h = head{start: widePage}
			t.wide.Store(index, &page{p.before, t.data[start:]})
		}
		start += (size + dataUnit - 1) / dataUnit * dataUnit
	}
	return nil
}

func (t *table) find(x uint64) Matches {
	at := t.locate(x)
	h := &t.heads[at.page]
	if h.start == widePage {
		p, _ := t.wide.Load(at.page)
		return p.(*page).find(&t.geometry, at)
	}
	return search(&t.geometry, at, t.data[uint64(h.start)*dataUnit:], uint64(h.before[at.bucket]), uint64(h.before[at.bucket+1]), uint64(h.before[pageBuckets]))
}

// touch loads the bytes that find will most likely need first.
func (t *table) touch(x uint64) byte {
	at := t.locate(x)
	h := &t.heads[at.page]
	if h.start == widePage {
		return 0
	}
	data, before, after := t.data[uint64(h.start)*dataUnit:], uint64(h.before[at.bucket]), uint64(h.before[at.bucket+1])
	code := bytesFor(uint64(h.before[pageBuckets])*t.valueBits) + (at.bucket*bucketSlots+before)/8
	value := (before + (after-before)*at.slot/bucketSlots) * t.valueBits / 8
	return data[code] + data[code+16] + data[max(value, 16)-16] + data[value+24]
}
