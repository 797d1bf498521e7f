package candidates

import (
	"bytes"
	"context"
	"slices"
)

// Cursor yields one key's candidates, newest first, a few at a time. It keeps
// no list of them, so a key that is in every member costs no more memory than
// one that is in none.
type Cursor struct {
	set      *Set
	key      []byte
	hash     uint64
	below    int32 // the positions from here up have been searched
	covering int
	mask     Mask
	probed   bool
}

// Find returns a cursor for a key, which must not change meanwhile, and its filter.Hash.
// It is inlined, so the cursor stays on the stack; a copy of it would cost a miss 10 ns.
func (s *Set) Find(key []byte, hash uint64) *Cursor {
	return &Cursor{set: s, key: key, hash: hash, below: s.size}
}

// FindProbed is Find for a hash that the set's Routes have been probed for.
func (s *Set) FindProbed(key []byte, hash uint64, mask Mask) *Cursor {
	return &Cursor{set: s, key: key, hash: hash, below: s.size, mask: mask, probed: true}
}

// Done reports whether Next would find nothing more.
func (c *Cursor) Done() bool { return c.below == 0 }

// Covering is Set.Covering of all the members, at no cost, for a cursor whose
// first Next found nothing.
func (c *Cursor) Covering() int { return c.covering }

// Next returns the next candidates, as many as the capacity of room holds. Each
// call may probe the filters again, so a caller that goes on should give more room.
// It reads the routing filters' pages that it needs under ctx.
func (c *Cursor) Next(ctx context.Context, room []int32) []int32 {
	found, s := newest{room[:0], c.below}, c.set
	for i := len(s.tiers) - 1; i >= 0 && !found.full(); i-- {
		if t := s.tiers[i]; t.first < c.below {
			c.covering += t.search(&found, c.key, c.hash)
		}
	}
	if c.covering > 0 && s.routes.Len() > 0 {
		if !c.probed {
			c.mask, c.probed = s.routes.Probe(c.hash), true
		}
		if c.mask != 0 {
			c.addRouted(ctx, &found)
		}
	}
	if c.below = 0; found.full() {
		c.below = found.positions[len(found.positions)-1]
	}
	return found.positions
}

func (c *Cursor) addRouted(ctx context.Context, found *newest) {
	c.set.routes.Match(ctx, c.hash, c.mask, func(group []Routed, ceiling int32) bool {
		if group = c.set.reaching(group, c.key); len(group) > 0 {
			if at := group[0].Position; found.wants(at) && c.set.Member(at).Covers(c.key) {
				found.add(at)
			}
		}
		return !found.full() || ceiling > found.positions[len(found.positions)-1]
	})
}

// reaching cuts from a group the members that end before key, but not its last.
func (s *Set) reaching(group []Routed, key []byte) []Routed {
	for high := len(group) - 1; high > 0; {
		if middle := high / 2; bytes.Compare(s.Member(group[middle].Position).Largest, key) < 0 {
			group, high = group[middle+1:], high-middle-1
		} else {
			high = middle
		}
	}
	return group
}

// search offers the tier's candidates, and counts the members that cover key.
func (t placedTier) search(found *newest, key []byte, hash uint64) (covering int) {
	r := t.ranges
	interval := r.bounds.interval(key)
	if covering = r.count(interval); t.routed == len(t.members) {
		return covering
	}
	if covering <= t.few {
		for members := range r.covering(interval) {
			t.probeEach(found, members, interval, hash)
		}
		return covering
	}
	t.slabs.Match(hash, func(member int32) {
		if found.wants(t.first+member) && r.covers(member, interval) {
			found.add(t.first + member)
		}
	})
	t.probeEach(found, t.unsliced, interval, hash)
	return covering
}

// probeEach takes members that ascend, and stops at one too old to be wanted.
func (t placedTier) probeEach(found *newest, members []int32, interval int, hash uint64) {
	if found.below < t.end() {
		unsearched, _ := slices.BinarySearch(members, found.below-t.first)
		members = members[:unsearched]
	}
	for _, member := range slices.Backward(members) {
		if !found.wants(t.first + member) {
			return
		}
		if t.ranges.covers(member, interval) && t.members[member].Filter.mayContain(hash) {
			found.add(t.first + member)
		}
	}
}

// Prefetch starts to load what a search for a key with this hash will read.
func (s *Set) Prefetch(hash uint64) {
	for _, t := range s.tiers {
		if t.ranges.deepest > t.few && t.routed < len(t.members) {
			t.slabs.Prefetch(hash)
		}
	}
}

// newest keeps the highest positions under a bound, in descending order, in the
// capacity that it is given.
type newest struct {
	positions []int32
	below     int32
}

func (n *newest) full() bool { return len(n.positions) == cap(n.positions) }

func (n *newest) wants(position int32) bool {
	return position < n.below && (!n.full() || position > n.positions[len(n.positions)-1])
}

// add takes a position that is wanted.
func (n *newest) add(position int32) {
	if !n.full() {
		n.positions = n.positions[:len(n.positions)+1]
	}
	i := len(n.positions) - 1
	for ; i > 0 && n.positions[i-1] < position; i-- {
		n.positions[i] = n.positions[i-1]
	}
	n.positions[i] = position
}
