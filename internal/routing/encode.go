package routing

import (
	"context"
	"io"
	"math/bits"
	"slices"
	"sort"

	"github.com/skipstone/skipstone/internal/fault"
	"github.com/skipstone/skipstone/internal/filter"
	"github.com/skipstone/skipstone/internal/wire"
)

// An encoder turns entries into pages, and writes them a stripe at a time.
type encoder struct {
	w     io.Writer
	shape *Shape
	page  uint64 // the one being filled
	splitter
	fields []field // of the page's entries

	pages    []byte // the stripe's directory and finished pages
	rest     []byte
	restBits uint64 // how much of rest is filled
}

// A splitter holds what is needed to take entries apart.
type splitter struct {
	slots, remainders, numbers uint64
	firstSlot                  uint64 // of the page
	hashMask                   uint64 // the bits of a hash that go in the rest
	members                    []memberCode
}

type memberCode struct {
	number uint64
	rest   uint64 // as field.rest, without the hash
	count  uint64 // entries so far
}

// A field is an entry as it is stored.
type field struct {
	key  uint64 // the slot in the page, above maxValueBits of value
	rest uint64 // the width, above loadBits of rest
}

// bucketEnds has the entries up to the end of each bucket of a page. Its length
// is a power of two, which spares a bounds check.
type bucketEnds [32]uint32

// encode writes the entries of batch and then of next, and completes a shape
// that has its groups and geometry.
func encode(ctx context.Context, w io.Writer, shape *Shape, batch []entry, next source) (err error) {
	e := newEncoder(w, shape)
	defer func() { byteBuffers.put(e.pages); byteBuffers.put(e.rest) }()
	var started []entry // the part of the page that earlier batches had
	for ended := false; e.page < shape.pages(); {
		n := sort.Search(len(batch), func(i int) bool {
			return filter.Position(batch[i].hash, e.slots) >= (e.page+1)*pageSlots
		})
		if n == len(batch) && !ended {
			started = append(started, batch...)
			if batch, err = next(); err != nil {
				return err
			}
			ended = len(batch) == 0
			continue
		}
		entries := batch[:n]
		if len(started) > 0 {
			entries = append(started, entries...)
			started = entries[:0]
		}
		if err := ctx.Err(); err != nil {
			return err
		}
		if err := e.addPage(entries); err != nil {
			return err
		}
		batch = batch[n:]
	}
	for member, code := range e.members {
		shape.counts[member] = code.count
		shape.entries += code.count
	}
	return nil
}

func newEncoder(w io.Writer, shape *Shape) *encoder {
	hashBits := shape.restBits()
	members := make([]memberCode, 0, shape.Members())
	for number := range shape.Numbers() {
		first, end := shape.Group(number)
		for place := range uint64(end - first) {
			members = append(members, memberCode{number: uint64(number), rest: (hashBits+shape.groupBits(number))<<loadBits | place<<hashBits})
		}
	}
	return &encoder{
		w: w, shape: shape, pages: byteBuffers.get(), rest: byteBuffers.get(),
		splitter: splitter{slots: shape.slots(), remainders: shape.remainders, numbers: shape.numbers, hashMask: lowBits(hashBits), members: members},
	}
}

func (e *encoder) addPage(entries []entry) error {
	shape, place := e.shape, e.page%stripePages
	pages := shape.pagesOf(e.page / stripePages)
	if place == 0 {
		e.pages, e.restBits = extend(e.pages[:0], directoryBytes(pages)), 0
		copy(e.pages, magic)
	}
	fields := e.splitPage(entries)
	n, start := uint64(len(fields)), len(e.pages)
	l := shape.layout(e.page, n)
	if max(uint64(start)+l.size(), bytesFor(e.restBits+n*loadBits)+wire.ChecksumBytes) > maxSectionBytes {
		return fault.Invalid("too many entries of a routing filter have nearly the same hash")
	}
	le.PutUint32(e.pages[uint64(len(magic))+4*place:], uint32(n))

	e.pages = extend(e.pages, l.size()-wire.ChecksumBytes)
	e.rest = extend(e.rest[:bytesFor(e.restBits)], n*loadBits/8)
	body := e.pages[start:cap(e.pages)]
	kernel.packValues(body[l.counts:], fields, shape.valueBits)
	clear(body[l.counts+l.values:][:l.unary+8])
	var ends bucketEnds
	kernel.packSlots(body[l.counts+l.values:], fields, &ends)
	putCounts(body[:l.counts], ends[:shape.bucketsOf(e.page)])
	e.restBits = kernel.packRests(e.rest[:cap(e.rest)], e.restBits, fields)
	e.pages = wire.SealAt(e.pages, start, shape.id, shape.SizeBytes()+int64(start))

	if e.page++; place+1 < pages {
		return nil
	}
	return e.writeStripe(pages)
}

// extend lengthens a buffer by n bytes of any content, with room for padding.
func extend(buffer []byte, n uint64) []byte {
	if int(n)+padBytes > cap(buffer)-len(buffer) {
		buffer = slices.Grow(buffer, len(buffer)+int(n)+padBytes)
	}
	return buffer[:len(buffer)+int(n)]
}

// putCounts takes the end of each bucket, or zero for an empty one.
func putCounts(dst []byte, ends []uint32) {
	var end uint32
	for b := range ends {
		if end = max(end, ends[b]); len(dst) == 2*len(ends) {
			le.PutUint16(dst[2*b:], uint16(end))
		} else {
			le.PutUint32(dst[4*b:], end)
		}
	}
}

func (e *encoder) writeStripe(pages uint64) error {
	offset := e.shape.SizeBytes()
	wire.SealAt(e.pages[:directoryBytes(pages)-wire.ChecksumBytes], 0, e.shape.id, offset) // in place
	e.rest = wire.SealAt(e.rest[:bytesFor(e.restBits)], 0, e.shape.id, offset+int64(len(e.pages)))
	e.shape.addStripe(int64(len(e.pages)), int64(len(e.rest)))
	for _, section := range [][]byte{e.pages, e.rest} {
		if _, err := e.w.Write(section); err != nil {
			return fault.IO("", fault.NoOffset, err)
		}
	}
	return nil
}

// splitPage returns the fields of a page's distinct entries. Those of one
// fingerprint come in the order of their hashes, and are stored byMember.
func (e *encoder) splitPage(entries []entry) []field {
	e.firstSlot = e.page * pageSlots
	e.fields = slices.Grow(e.fields[:0], len(entries))[:len(entries)]
	for n := 0; ; {
		done := kernel.split(&e.splitter, e.fields[n:], entries)
		if done == len(entries) {
			return e.fields[:n+done]
		}
		first, end := e.shape.sharers(entries, done)
		for _, undone := range entries[first:done] {
			e.members[undone.member].count--
		}
		sharers := entries[first:end]
		slices.SortFunc(sharers, byMember)
		n += first
		for sharers = slices.Compact(sharers); len(sharers) > 0; {
			done = kernel.split(&e.splitter, e.fields[n:], sharers)
			n, sharers = n+done, sharers[done:]
		}
		entries = entries[end:]
	}
}

// sharers returns the range around entry i that has its fingerprint.
func (g *geometry) sharers(entries []entry, i int) (first, end int) {
	fingerprint := g.fingerprint(entries[i].hash)
	for first = i; first > 0 && g.fingerprint(entries[first-1].hash) == fingerprint; {
		first--
	}
	for end = i + 1; end < len(entries) && g.fingerprint(entries[end].hash) == fingerprint; {
		end++
	}
	return first, end
}

// splitGo converts and counts entries for as long as their keys rise, and
// returns how many that were.
func splitGo(s *splitter, dst []field, entries []entry) int {
	var least uint64
	for i, e := range entries {
		code := &s.members[e.member]
		slot, fraction := bits.Mul64(e.hash, s.slots)
		key := (slot-s.firstSlot)<<maxValueBits + filter.Position(fraction, s.remainders)*s.numbers + code.number
		if key < least {
			return i
		}
		dst[i], least = field{key, code.rest | e.hash&s.hashMask}, key+1
		code.count++
	}
	return len(entries)
}

// packValuesGo writes values of one width, and up to 8 zero bytes after them.
func packValuesGo(dst []byte, fields []field, width uint64) {
	var word, bit uint64
	for i := range fields {
		word |= fields[i].key & (1<<maxValueBits - 1) << (bit % 8)
		le.PutUint64(dst[bit/8:], word)
		word >>= (bit%8 + width) & 56
		bit += width
	}
}

// packRestsGo appends rests at a bit position, and returns the new one.
func packRestsGo(dst []byte, bit uint64, fields []field) uint64 {
	word := uint64(dst[bit/8]) & lowBits(bit%8)
	for i := range fields {
		rest := fields[i].rest
		word |= rest & loadMask << (bit % 8)
		le.PutUint64(dst[bit/8:], word)
		word >>= (bit%8 + rest>>loadBits) & 56
		bit += rest >> loadBits
	}
	return bit
}

// packSlotsGo sets the ones of the unary code in zeros, and the end of each
// bucket that has entries.
func packSlotsGo(zeros []byte, fields []field, ends *bucketEnds) {
	for i := range fields {
		slot := fields[i].key >> maxValueBits
		bit := slot + uint64(i)
		zeros[bit/8] |= 1 << (bit % 8)
		ends[slot/bucketSlots%uint64(len(ends))] = uint32(i + 1)
	}
}
