package routing

import (
	"context"
	"io"
	"slices"
	"sort"

	"github.com/skipstone/skipstone/internal/fault"
	"github.com/skipstone/skipstone/internal/filter"
	"github.com/skipstone/skipstone/internal/wire"
)

// Slots are in hash order, so sorted entries fill the pages in turn. Each page's
// entries are split into fields, and three passes over those pack the values, the
// unary code and the rests (pack.go). A stripe is held until its last page is done,
// because its directory comes first.

// encode writes the entries of first and then of next, and completes a shape that
// has its groups and geometry.
func encode(ctx context.Context, w io.Writer, shape *Shape, first []entry, next nextBatch) error {
	e := newEncoder(w, shape)
	defer e.release()

	cutter := pageCutter{cursor: cursor{next: next, batch: first}, slots: shape.slots()}
	for page := range shape.pages() {
		entries, err := cutter.entriesOf(page)
		if err != nil {
			return err
		}
		if err := ctx.Err(); err != nil {
			return err
		}
		if err := e.addPage(page, entries); err != nil {
			return err
		}
	}

	for member, code := range e.members {
		shape.counts[member] = code.count
		shape.entries += code.count
	}
	return nil
}

// A pageCutter cuts batches of entries at the ends of pages.
type pageCutter struct {
	cursor
	slots  uint64
	joined []entry // for a page that spans batches
}

// entriesOf returns the entries of a page, which are valid until it is called for
// the next. It copies them only if they lie in several batches.
func (c *pageCutter) entriesOf(page uint64) ([]entry, error) {
	endSlot := (page + 1) * pageSlots
	c.joined = c.joined[:0]
	for {
		batch := c.batch
		n := sort.Search(len(batch), func(i int) bool {
			return filter.Position(batch[i].hash, c.slots) >= endSlot
		})
		c.batch = batch[n:]

		complete := n < len(batch) || c.ended
		if complete && len(c.joined) == 0 {
			return batch[:n], nil
		}
		c.joined = append(c.joined, batch[:n]...)
		if complete {
			return c.joined, nil
		}
		if err := c.fill(); err != nil {
			return nil, err
		}
	}
}

// An encoder turns entries into pages, and writes them a stripe at a time.
type encoder struct {
	w     io.Writer
	shape *Shape
	splitter
	fields []field // of the page's entries

	pages    []byte // the stripe's directory and finished pages
	rest     []byte // the rests of those pages' entries
	restBits uint64 // how much of rest is filled
}

func newEncoder(w io.Writer, shape *Shape) *encoder {
	return &encoder{
		w:        w,
		shape:    shape,
		splitter: newSplitter(shape),
		pages:    byteBuffers.get(),
		rest:     byteBuffers.get(),
	}
}

func (e *encoder) release() {
	byteBuffers.put(e.pages)
	byteBuffers.put(e.rest)
}

// addPage adds the next page to its stripe, and writes the stripe if that ends it.
func (e *encoder) addPage(page uint64, entries []entry) error {
	place := page % stripePages
	pages := e.shape.pagesOf(page / stripePages)
	if place == 0 {
		e.startStripe(pages)
	}

	fields := e.splitPage(page, entries)
	count := uint64(len(fields))
	l := e.shape.layout(page, count)
	pagesBytes := uint64(len(e.pages)) + l.size()
	mostRestBytes := bytesFor(e.restBits+count*loadBits) + wire.ChecksumBytes
	if max(pagesBytes, mostRestBytes) > maxSectionBytes {
		return fault.Invalid("too many entries of a routing filter have nearly the same hash")
	}

	le.PutUint32(e.pages[uint64(len(magic))+pageCountBytes*place:], uint32(count))
	e.appendPage(fields, l, e.shape.bucketsOf(page))
	e.appendRests(fields)
	if place == pages-1 {
		return e.writeStripe(pages)
	}
	return nil
}

// startStripe leaves room for a directory, which addPage fills in.
func (e *encoder) startStripe(pages uint64) {
	e.pages = extend(e.pages[:0], directoryBytes(pages))
	copy(e.pages, magic)
	e.restBits = 0
}

// splitPage returns the fields of a page's distinct entries.
//
// Entries arrive in the order of their hashes, but those of one fingerprint are
// stored byMember and without repeats. Nearly all are in order already, so split
// runs until it meets one that is not. The entries that share that one's
// fingerprint are then sorted and split again.
func (e *encoder) splitPage(page uint64, entries []entry) []field {
	e.firstSlot = page * pageSlots
	e.fields = slices.Grow(e.fields[:0], len(entries))[:len(entries)]
	n := 0 // the fields that are final
	for {
		done := kernel.split(&e.splitter, e.fields[n:], entries)
		if done == len(entries) {
			return e.fields[:n+done]
		}

		first, end := e.shape.sharers(entries, done)
		for _, undone := range entries[first:done] {
			e.members[undone.member].count--
		}
		n += first

		sharers := entries[first:end]
		slices.SortFunc(sharers, byMember)
		sharers = slices.Compact(sharers)
		for len(sharers) > 0 { // split stops between equal values, which a group can have
			done = kernel.split(&e.splitter, e.fields[n:], sharers)
			sharers = sharers[done:]
			n += done
		}
		entries = entries[end:]
	}
}

// appendPage appends a page's counts, values, unary code and checksum.
func (e *encoder) appendPage(fields []field, l pageLayout, buckets uint64) {
	start := len(e.pages)
	e.pages = extend(e.pages, l.size()-wire.ChecksumBytes)
	padded := e.pages[start:cap(e.pages)]

	// The values go first, because packing them writes past their end.
	kernel.packValues(padded[l.counts:], fields, e.shape.valueBits)
	unary := padded[l.counts+l.values:]
	clear(unary[:l.unary+8])
	var ends bucketEnds
	kernel.packSlots(unary, fields, &ends)
	putCounts(padded[:l.counts], ends[:buckets])

	e.pages = wire.SealAt(e.pages, start, e.shape.id, e.shape.SizeBytes()+int64(start))
}

func (e *encoder) appendRests(fields []field) {
	shortenRests(fields, e.shape.zeroRestBits())
	mostBytes := uint64(len(fields)) * loadBits / 8
	e.rest = extend(e.rest[:bytesFor(e.restBits)], mostBytes)
	e.restBits = kernel.packRests(e.rest[:cap(e.rest)], e.restBits, fields)
}

// writeStripe seals the directory and the rest, and writes the stripe.
func (e *encoder) writeStripe(pages uint64) error {
	offset := e.shape.SizeBytes()
	directory := e.pages[:directoryBytes(pages)-wire.ChecksumBytes]
	wire.SealAt(directory, 0, e.shape.id, offset) // appends in place, where startStripe left room
	e.rest = wire.SealAt(e.rest[:bytesFor(e.restBits)], 0, e.shape.id, offset+int64(len(e.pages)))

	e.shape.addStripe(int64(len(e.pages)), int64(len(e.rest)))
	for _, section := range [][]byte{e.pages, e.rest} {
		if _, err := e.w.Write(section); err != nil {
			return fault.IO("", fault.NoOffset, err)
		}
	}
	return nil
}

// extend lengthens a buffer by n bytes of any content, with room for padding.
func extend(buffer []byte, n uint64) []byte {
	if int(n)+padBytes > cap(buffer)-len(buffer) {
		buffer = slices.Grow(buffer, len(buffer)+int(n)+padBytes)
	}
	return buffer[:len(buffer)+int(n)]
}

// putCounts fills dst with a count of two or four bytes for each bucket. It takes
// the end of each bucket that has entries, and zero for the others.
func putCounts(dst []byte, ends []uint32) {
	narrow := len(dst) == 2*len(ends)
	var end uint32
	for b := range ends {
		end = max(end, ends[b])
		if narrow {
			le.PutUint16(dst[2*b:], uint16(end))
		} else {
			le.PutUint32(dst[4*b:], end)
		}
	}
}
