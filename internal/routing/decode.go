package routing

import (
	"context"
	"math"
	"math/bits"
	"slices"

	"github.com/skipstone/skipstone/internal/fault"
	"github.com/skipstone/skipstone/internal/filter"
	"github.com/skipstone/skipstone/internal/wire"
)

// A decoder recovers the entries of a stored filter, a page at a time.
type decoder struct {
	ctx context.Context
	Stored
	joiner
	page    uint64 // the next one
	stripe  []byte
	refs    []pageRef
	entries []entry
	last    uint64 // the highest hash so far
}

// A joiner holds what is needed to put entries together.
type joiner struct {
	valueBits, valueMask uint64
	remainders, numbers  uint64
	reciprocal           uint64 // of numbers
	// The hashes per fingerprint, in fixed point.
	spanWhole, spanFraction uint64
	hashBits, hashMask      uint64
	groups                  []groupCode
	members                 []memberTally

	rest             []byte // the stripe's, padded
	restBit, restEnd uint64
}

type groupCode struct{ first, restBits uint32 }

type memberTally struct{ renamed, count uint64 }

func newDecoder(ctx context.Context, s Stored, renamed []uint32) *decoder {
	shape := s.Shape
	j := joiner{
		valueBits: shape.valueBits, valueMask: lowBits(shape.valueBits),
		remainders: shape.remainders, numbers: shape.numbers, reciprocal: math.MaxUint64 / shape.numbers,
		hashBits: shape.restBits(), hashMask: lowBits(shape.restBits()),
		groups: make([]groupCode, shape.numbers),
		// A place beyond its group must have somewhere to be counted.
		members: make([]memberTally, len(renamed)+1<<shape.maxGroupBits()),
	}
	var carry uint64
	j.spanWhole, carry = bits.Div64(0, math.MaxUint64, shape.fingerprints())
	j.spanFraction, _ = bits.Div64(carry, math.MaxUint64, shape.fingerprints())
	for number := range shape.Numbers() {
		j.groups[number] = groupCode{shape.firsts[number], uint32(j.hashBits + shape.groupBits(number))}
	}
	for member := range j.members {
		j.members[member].renamed = droppedMember
		if member < len(renamed) {
			j.members[member].renamed = uint64(renamed[member])
		}
	}
	return &decoder{ctx: ctx, Stored: s, joiner: j}
}

func (d *decoder) source() sized {
	var kept uint64
	for member, count := range d.Shape.counts {
		if d.members[member].renamed != droppedMember {
			kept += count
		}
	}
	return sized{d.next, kept}
}

func (d *decoder) next() ([]entry, error) {
	for d.page < d.Shape.pages() {
		if d.page%stripePages == 0 {
			if err := d.readStripe(d.page / stripePages); err != nil {
				return nil, err
			}
		}
		batch, err := d.decodePage()
		if d.page++; err == nil && d.page == d.Shape.pages() {
			byteBuffers.put(d.stripe)
			err = d.checkCounts()
		}
		if err != nil || len(batch) > 0 {
			return batch, err
		}
	}
	return nil, nil
}

func (d *decoder) readStripe(stripe uint64) (err error) {
	e := d.Shape.extents[stripe]
	if stripe == 0 {
		d.stripe = byteBuffers.get()
	}
	if d.stripe, err = d.read(d.ctx, d.stripe, e.pages, e.end); err != nil {
		return err
	}
	if d.refs, err = d.parseDirectory(d.stripe, stripe); err != nil {
		return err
	}
	d.rest = d.stripe[e.rest-e.pages:]
	rest, intact := wire.UnsealAt(d.rest[:e.end-e.rest], d.Shape.id, e.rest)
	if !intact {
		return fault.Damaged(d.Name, e.rest, "the rest of a routing filter's hashes fails its checksum")
	}
	d.restBit, d.restEnd = 0, 8*uint64(len(rest))
	return nil
}

func (d *decoder) decodePage() ([]entry, error) {
	place := int(d.page % stripePages)
	ref := d.refs[place]
	var p page
	if err := d.parsePage(&p, d.stripe[ref.offset:], d.page, ref); err != nil {
		return nil, err
	}
	d.entries = slices.Grow(d.entries[:0], int(ref.entries))[:ref.entries]
	kernel.unpackSlots(d.entries, p.data[d.Shape.layout(d.page, uint64(ref.entries)).values:], d.page*pageSlots)
	batch := d.entries[:kernel.join(&d.joiner, d.entries, p.data)]
	restFits := d.restBit <= d.restEnd && (place+1 < len(d.refs) || bytesFor(d.restBit) == d.restEnd/8)
	if !restFits || !d.order(batch) {
		offset := d.Shape.extents[d.page/stripePages].pages + int64(ref.offset)
		return nil, fault.Damaged(d.Name, offset, "a routing filter's page does not agree with the rest of its hashes")
	}
	return batch, nil
}

// order sorts the entries of each fingerprint by hash, and reports whether all
// are then in order.
func (d *decoder) order(batch []entry) bool {
	for i := 0; ; {
		if i += rising(batch[i:], d.last); i == len(batch) {
			if i > 0 {
				d.last = batch[i-1].hash
			}
			return true
		}
		first, end := d.Shape.sharers(batch, i)
		if first == i {
			return false
		}
		slices.SortFunc(batch[first:end], byHash)
		i, d.last = end, batch[end-1].hash
	}
}

// rising counts the entries before the first whose hash falls.
func rising(entries []entry, last uint64) int {
	for i := range entries {
		if entries[i].hash < last {
			return i
		}
		last = entries[i].hash
	}
	return len(entries)
}

func (d *decoder) checkCounts() error {
	for member, tally := range d.members {
		var want uint64
		if member < d.Shape.Members() {
			want = d.Shape.counts[member]
		}
		if tally.count != want {
			return fault.Damaged(d.Name, fault.NoOffset, "member %d of a routing filter has %d entries, not %d", member, tally.count, want)
		}
	}
	return nil
}

// unpackSlotsGo puts each entry's slot in place of its hash. The unary code has
// a one for each entry.
func unpackSlotsGo(entries []entry, unary []byte, slot uint64) {
	for i := 0; i < len(entries); unary, slot = unary[8:], slot+64 {
		for word := le.Uint64(unary); word != 0 && i < len(entries); word &= word - 1 {
			entries[i].hash = slot + uint64(bits.TrailingZeros64(word)-i)
			i++
		}
	}
}

// joinGo turns slots into whole entries, and counts them. It moves those that
// are not dropped to the front, and returns how many they are. It stops early
// if it runs past the end of the rest.
func joinGo(j *joiner, entries []entry, values []byte) (kept int) {
	bit := j.restBit
	for i := 0; i < len(entries) && bit <= j.restEnd; i++ {
		value := load(values, uint64(i)*j.valueBits) & j.valueMask
		remainder := filter.Position(value+1, j.reciprocal)
		group := j.groups[value-remainder*j.numbers]
		rest := load(j.rest, bit) & lowBits(uint64(group.restBits))
		bit += uint64(group.restBits)

		fingerprint := entries[i].hash*j.remainders + remainder
		lowest := fingerprint*j.spanWhole + filter.Position(fingerprint, j.spanFraction)
		tally := &j.members[uint64(group.first)+rest>>(j.hashBits&63)]
		tally.count++
		entries[kept] = entry{lowest + (rest-lowest)&j.hashMask, tally.renamed}
		if tally.renamed != droppedMember {
			kept++
		}
	}
	j.restBit = bit
	return kept
}
