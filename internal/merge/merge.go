// Package merge joins sorted sources into one, in which the newest record of
// each key wins.
//
// It is a loser tree: each node holds the larger of the two keys compared there.
// When the winner moves on, only the nodes on its path to the root are compared
// again: one comparison per level, half of what a heap takes.
package merge

import (
	"bytes"
	"math"
	"math/bits"
	"slices"

	"github.com/skipstone/skipstone/internal/fault"
	"github.com/skipstone/skipstone/internal/table"
	"github.com/skipstone/skipstone/internal/wire"
)

// Source has the methods of segment.Source.
type Source interface {
	Next() bool
	Key() []byte
	Value() []byte
	Deleted() bool
	Err() error
}

// Input is a source with a lower bound of its keys. The source is not touched
// until the merge reaches that bound, so disjoint segments open one by one.
type Input struct {
	Source   Source
	Smallest []byte
	Rank     int // of two records of one key, that of the higher rank wins
}

type head struct {
	source  Source // nil once it has ended
	key     []byte // the bound, until started
	rank    int
	started bool
}

// entry is an input in the tree. Most comparisons are decided by the
// abbreviations, without leaving the tree's few cache lines.
type entry struct {
	abbreviation uint64
	input        int
}

// Cursor is the merged Source. It yields tombstones too.
type Cursor struct {
	// OnShadowed, if set, sees each record that loses to a newer one of its key.
	OnShadowed func(key []byte) error

	more   More
	heads  []head
	losers []entry // losers[0] is the winner, and node i is below node i/2

	current  Source // the winner's source, once its record has been yielded
	last     []byte // the last key yielded
	lastRank int    // the lowest of an input in which it has been seen, or -1
	err      error
}

// New merges inputs, whose ranks must differ. A nil source is an error.
func New(inputs []Input) *Cursor {
	c := &Cursor{lastRank: -1}
	c.admit(inputs)
	return c
}

// More gives some inputs of a merge. Unless they are the last, no later one has
// a key below bound.
type More func() (inputs []Input, bound []byte, last bool)

// NewLazy is New for inputs that are asked for only as the merge reaches them.
func NewLazy(more More) *Cursor {
	c := &Cursor{lastRank: -1, more: more}
	c.admitMore()
	return c
}

// placeholder stands in the tree, at their bound, for the inputs yet to come.
type placeholder struct{ Source }

func (c *Cursor) admitMore() {
	inputs, bound, last := c.more()
	if !last {
		inputs = append(inputs, Input{placeholder{}, bound, math.MaxInt})
	}
	c.admit(inputs)
}

// admit builds the tree anew, without the inputs that have ended.
func (c *Cursor) admit(inputs []Input) {
	c.heads = slices.DeleteFunc(c.heads, func(h head) bool { return h.source == nil })
	for _, input := range inputs {
		if input.Source == nil {
			c.err = fault.Invalid("source %d of the merge is nil", input.Rank)
		}
		c.heads = append(c.heads, head{source: input.Source, key: input.Smallest, rank: input.Rank})
	}
	if c.losers = make([]entry, len(c.heads)); len(c.heads) > 0 {
		c.losers[0] = c.build(1)
	}
}

// build fills the tree under node and returns its winner.
func (c *Cursor) build(node int) entry {
	if input := node - len(c.heads); input >= 0 {
		return entry{wire.Abbreviate(c.heads[input].key), input}
	}
	winner, loser := c.build(2*node), c.build(2*node+1)
	if loser.abbreviation < winner.abbreviation || loser.abbreviation == winner.abbreviation && c.before(loser.input, winner.input) {
		winner, loser = loser, winner
	}
	c.losers[node] = loser
	return winner
}

// before orders inputs by key and then newest first, with ended ones last.
func (c *Cursor) before(i, j int) bool {
	a, b := &c.heads[i], &c.heads[j]
	if a.source == nil || b.source == nil {
		return a.source != nil
	}
	order := bytes.Compare(a.key, b.key)
	return order < 0 || order == 0 && a.rank > b.rank
}

// advance moves the winner's source on, and finds the next winner.
func (c *Cursor) advance() {
	winner := c.losers[0]
	h := &c.heads[winner.input]
	if h.rank == math.MaxInt {
		*h = head{}
		c.admitMore()
		return
	}
	if h.source.Next() {
		h.key, h.started = h.source.Key(), true
		winner.abbreviation = wire.Abbreviate(h.key)
	} else {
		c.err = h.source.Err()
		*h = head{}
		winner.abbreviation = math.MaxUint64
	}
	losers := c.losers
	for node := uint(winner.input+len(losers)) / 2; node > 0; node /= 2 {
		rival := losers[node]
		// Who wins is a coin toss, so a branch on it would be mispredicted at
		// every other level. The entries swap under a mask instead.
		_, beaten := bits.Sub64(rival.abbreviation, winner.abbreviation, 0)
		if rival.abbreviation == winner.abbreviation && c.before(rival.input, winner.input) {
			beaten = 1
		}
		abbreviations, inputs := (rival.abbreviation^winner.abbreviation)&-beaten, (rival.input^winner.input)&-int(beaten)
		losers[node] = entry{rival.abbreviation ^ abbreviations, rival.input ^ inputs}
		winner = entry{winner.abbreviation ^ abbreviations, winner.input ^ inputs}
	}
	c.losers[0] = winner
}

// Next moves to the next key, and reports whether there is one. A source whose
// keys do not ascend is an error.
func (c *Cursor) Next() bool {
	if c.current != nil && c.err == nil {
		c.current = nil
		c.advance()
	}
	for ; c.err == nil && len(c.heads) > 0; c.advance() {
		h := &c.heads[c.losers[0].input]
		if h.source == nil {
			break
		}
		if !h.started {
			continue
		}
		order := bytes.Compare(h.key, c.last)
		if order > 0 || c.lastRank < 0 {
			c.current, c.last, c.lastRank = h.source, append(c.last[:0], h.key...), h.rank
			if stored, ok := h.source.(*table.LazyCursor); ok {
				c.err = stored.Load() // only now, so that the others need hold no large value
			}
			return c.err == nil
		}
		if order < 0 || h.rank >= c.lastRank {
			c.err = table.OrderError(c.last, h.key)
			break
		}
		if c.lastRank = h.rank; c.OnShadowed != nil {
			if c.err = c.OnShadowed(c.last); c.err != nil {
				break
			}
		}
	}
	return false
}

// Key returns the record's key, valid until the next call of Next.
func (c *Cursor) Key() []byte { return c.last }

// Value returns the record's value, valid as long as its key.
func (c *Cursor) Value() []byte {
	if c.current == nil {
		return nil
	}
	return c.current.Value()
}

// Deleted reports whether the record is a tombstone.
func (c *Cursor) Deleted() bool { return c.current != nil && c.current.Deleted() }

// Err returns the error that stopped the merge, if any.
func (c *Cursor) Err() error { return c.err }
