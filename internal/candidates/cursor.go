package candidates

import (
	"bytes"
	"context"
)

// Cursor yields one key's candidates, newest first, a few at a time. It keeps
// no list of them, so a key that is in every file costs no more memory than
// one that is in none.
type Cursor struct {
	set      *Set
	key      []byte
	hash     uint64
	below    int32 // the positions from here up have been searched
	covering int
	probed   bool
	mask     Mask // once it is probed
}

// Find returns a cursor for a key, which must not change meanwhile, and its filter.Hash.
// It is inlined, so the cursor stays on the stack; a copy of it would cost a miss 10 ns.
func (s *Set) Find(key []byte, hash uint64) *Cursor {
	return &Cursor{set: s, key: key, hash: hash, below: s.size}
}

// FindProbed returns a cursor for a key whose hash the set's Routes have already been
// probed for, and gave mask.
func (s *Set) FindProbed(key []byte, hash uint64, mask Mask) *Cursor {
	return &Cursor{set: s, key: key, hash: hash, below: s.size, probed: true, mask: mask}
}

// Prefetch starts to load what a search of the files' own filters will read for a hash.
func (s *Set) Prefetch(hash uint64) {
	for _, t := range s.tiers {
		if t.ranges.deepest > t.few && !t.allRouted() {
			t.slabs.Prefetch(hash)
		}
	}
}

// Done reports whether Next would find nothing more.
func (c *Cursor) Done() bool { return c.below == 0 }

// Covering returns how many of the set's files cover the key, at no cost. It is right
// only for a cursor whose first Next found nothing.
func (c *Cursor) Covering() int { return c.covering }

// Next returns the positions of the next candidates, as many as the capacity of room
// holds. Each call may probe the filters again, so a caller that goes on should give more room.
func (c *Cursor) Next(ctx context.Context, access Access, room []int32) []int32 {
	found := newest{positions: room[:0], below: c.below}
	tiers := c.set.tiers
	for i := len(tiers) - 1; i >= 0 && !found.full(); i-- {
		if tiers[i].first < c.below {
			c.covering += tiers[i].search(&found, c.key, c.hash)
		}
	}
	if c.covering > 0 && c.set.routes.Routers() > 0 {
		if !c.probed {
			c.mask = c.set.routes.Probe(c.hash)
			c.probed = true
		}
		if c.mask != 0 {
			c.addRouted(ctx, access, &found)
		}
	}

	c.below = 0
	if found.full() {
		c.below = found.oldest()
	}
	return found.positions
}

func (c *Cursor) addRouted(ctx context.Context, access Access, found *newest) {
	c.set.routes.Match(ctx, access, c.hash, c.mask, func(positions []int32, ceiling int32) bool {
		// The files do not overlap, so only one can cover the key.
		positions = c.set.skipBelow(positions, c.key)
		if len(positions) > 0 && found.wants(positions[0]) && c.set.covers(positions[0], c.key) {
			found.add(positions[0])
		}
		return !found.full() || ceiling > found.oldest()
	})
}

// skipBelow takes the positions of files in key order, and drops those that end below
// key. It keeps the last without a look, so a lone file costs nothing.
func (s *Set) skipBelow(positions []int32, key []byte) []int32 {
	low, high := 0, len(positions)-1
	for low < high {
		middle := (low + high) / 2
		if bytes.Compare(s.File(positions[middle]).Largest, key) < 0 {
			low = middle + 1
		} else {
			high = middle
		}
	}
	return positions[low:]
}

// newest keeps the highest positions under a bound, in descending order, in the
// capacity that it is given.
type newest struct {
	positions []int32
	below     int32
}

func (n *newest) full() bool { return len(n.positions) == cap(n.positions) }

// oldest returns the lowest position that is kept. There must be one.
func (n *newest) oldest() int32 { return n.positions[len(n.positions)-1] }

func (n *newest) wants(position int32) bool {
	return position < n.below && (!n.full() || position > n.oldest())
}

// add takes a position that is wanted, in place of the oldest if there is no room.
func (n *newest) add(position int32) {
	if !n.full() {
		n.positions = n.positions[:len(n.positions)+1]
	}
	i := len(n.positions) - 1
	for i > 0 && n.positions[i-1] < position {
		n.positions[i] = n.positions[i-1]
		i--
	}
	n.positions[i] = position
}
