package routing

import (
	"context"
	"slices"

	"github.com/skipstone/skipstone/internal/fault"
	"github.com/skipstone/skipstone/internal/wire"
)

// A decoder recovers the entries of a stored filter, a page at a time. The unary
// code gives each entry's slot, its value gives the remainder and the group, and
// its rest gives the other bits of the hash and the member (unpack.go).
type decoder struct {
	ctx context.Context
	Stored
	joiner
	page    uint64    // the next one
	stripe  []byte    // the one that is being decoded
	refs    []pageRef // its directory
	entries []entry
	last    uint64 // the highest hash so far
}

func newDecoder(ctx context.Context, s Stored, renamed renaming) *decoder {
	return &decoder{ctx: ctx, Stored: s, joiner: newJoiner(s.Shape, renamed)}
}

// next returns the entries of the next page that has any left after renaming.
func (d *decoder) next() ([]entry, error) {
	for d.page < d.Shape.pages() {
		if d.page%stripePages == 0 {
			if err := d.readStripe(d.page / stripePages); err != nil {
				return nil, err
			}
		}
		batch, err := d.decodePage()
		if err != nil {
			return nil, err
		}

		d.page++
		if d.page == d.Shape.pages() {
			byteBuffers.put(d.stripe)
			if err := d.checkCounts(); err != nil {
				return nil, err
			}
		}
		if len(batch) > 0 {
			return batch, nil
		}
	}
	return nil, nil
}

// readStripe reads a whole stripe, and checks its directory and its rest.
func (d *decoder) readStripe(stripe uint64) error {
	if stripe == 0 {
		d.stripe = byteBuffers.get()
	}
	e := d.Shape.extents[stripe]
	data, err := d.read(d.ctx, d.stripe, e.pages, e.end)
	if err != nil {
		return err
	}
	d.stripe = data
	d.refs, err = d.parseDirectory(data, stripe)
	if err != nil {
		return err
	}

	d.rest = data[e.rest-e.pages:]
	rest, intact := wire.UnsealAt(d.rest[:e.end-e.rest], d.Shape.id, e.rest)
	if !intact {
		return fault.Damaged(d.Name, e.rest, "the rest of a routing filter's hashes fails its checksum")
	}
	d.restBit = 0
	d.restEnd = 8 * uint64(len(rest))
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
	l := d.Shape.layout(d.page, uint64(ref.entries))
	kernel.unpackSlots(d.entries, p.data[l.values:], d.page*pageSlots)
	join := kernel.join
	if d.zeroBits > 0 {
		join = joinGo
	}
	kept := join(&d.joiner, d.entries, p.data)
	batch := d.entries[:kept]

	overran := d.restBit > d.restEnd
	leftOver := place == len(d.refs)-1 && bytesFor(d.restBit) != d.restEnd/8
	if overran || leftOver {
		return nil, d.disagreement(ref)
	}
	if !d.order(batch) {
		return nil, d.disagreement(ref)
	}
	return batch, nil
}

func (d *decoder) disagreement(ref pageRef) error {
	return fault.Damaged(d.Name, d.Shape.pageOffset(d.page, ref), "a routing filter's page does not agree with the rest of its hashes")
}

// order sorts the entries of each fingerprint, which are stored byMember, by hash.
// It reports whether all are then in order.
func (d *decoder) order(batch []entry) bool {
	i := rising(batch, d.last)
	for i < len(batch) {
		first, end := d.Shape.sharers(batch, i)
		if first == i { // the hash fell from one fingerprint to the next
			return false
		}
		slices.SortFunc(batch[first:end], byHash)
		i = end + rising(batch[end:], batch[end-1].hash)
	}

	if len(batch) > 0 {
		d.last = batch[len(batch)-1].hash
	}
	return true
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

// checkCounts makes sure that each member came out with as many entries as the
// shape says, so that none was lost.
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
