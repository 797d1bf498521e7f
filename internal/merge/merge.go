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

// Source gives records in strictly ascending key order, tombstones included.
// It starts before the first.
type Source interface {
	// Next moves to the next record. It returns false at the end or on an error.
	Next() bool
	// Key and Value are valid until the next call of Next, and must not be changed.
	Key() []byte
	Value() []byte
	// Deleted reports whether the record is a tombstone, which has no value.
	Deleted() bool
	// Err returns the error that made Next return false, if any.
	Err() error
}

// Input is a source with a lower bound of its keys. The source is not touched
// until the merge reaches that bound, so disjoint segments open one by one.
type Input struct {
	Source   Source
	Smallest []byte
	Rank     int // of two records of one key, that of the higher rank wins
}

// headState is how far the merge has got with an input:
//
//	unopened → onRecord → ended
//	placeholder → ended
type headState uint8

const (
	ended       headState = iota
	unopened              // its key is only the input's lower bound
	onRecord              // its key is the source's
	placeholder           // it has no source, and stands at their bound for the inputs yet to come
)

// head is an input in the merge.
type head struct {
	source Source
	key    []byte
	rank   int
	state  headState
}

// entry is a head in the tree. Most comparisons are decided by the
// abbreviations, without leaving the tree's few cache lines.
type entry struct {
	abbreviation uint64 // of the head's key
	head         int
}

// Cursor is the merged Source. It yields tombstones too.
type Cursor struct {
	// OnShadowed, if set, sees each record that loses to a newer one of its key.
	OnShadowed func(key []byte) error

	more   More
	heads  []head
	losers []entry // losers[0] is the winner, and node i is below node i/2

	current  Source // the winner's source, once its record has been yielded
	yielded  bool   // whether any record has been
	lastKey  []byte // the last key yielded
	lastRank int    // the lowest rank of an input in which lastKey has been seen
	err      error
}

// New merges inputs, whose ranks must differ. A nil source is an error.
func New(inputs []Input) *Cursor {
	c := new(Cursor)
	c.addInputs(inputs)
	c.buildTree()
	return c
}

// More gives some inputs of a merge. Unless they are the last, no later one has
// a key below bound.
type More func() (inputs []Input, bound []byte, last bool)

// NewLazy merges the inputs that more gives, and asks for them only as the merge
// reaches them. Their ranks must differ.
func NewLazy(more More) *Cursor {
	c := &Cursor{more: more}
	c.admitMore()
	return c
}

// admitMore replaces the heads that have ended by the next inputs.
func (c *Cursor) admitMore() {
	c.heads = slices.DeleteFunc(c.heads, func(h head) bool { return h.state == ended })
	inputs, bound, last := c.more()
	c.addInputs(inputs)
	if !last {
		// It outranks every input, since one yet to come may have a newer record of bound.
		c.heads = append(c.heads, head{key: bound, rank: math.MaxInt, state: placeholder})
	}
	c.buildTree()
}

func (c *Cursor) addInputs(inputs []Input) {
	for _, input := range inputs {
		if input.Source == nil {
			c.err = fault.Invalid("source %d of the merge is nil", input.Rank)
		}
		c.heads = append(c.heads, head{source: input.Source, key: input.Smallest, rank: input.Rank, state: unopened})
	}
}

// buildTree makes the tree anew. No head may have ended.
func (c *Cursor) buildTree() {
	c.losers = make([]entry, len(c.heads))
	if len(c.heads) > 0 {
		c.losers[0] = c.build(1)
	}
}

// build fills the tree under node and returns its winner. The heads are its leaves.
func (c *Cursor) build(node int) entry {
	if leaf := node - len(c.heads); leaf >= 0 {
		return entry{abbreviation: wire.Abbreviate(c.heads[leaf].key), head: leaf}
	}
	winner := c.build(2 * node)
	loser := c.build(2*node + 1)
	tied := loser.abbreviation == winner.abbreviation
	if loser.abbreviation < winner.abbreviation || (tied && c.before(loser.head, winner.head)) {
		winner, loser = loser, winner
	}
	c.losers[node] = loser
	return winner
}

// before orders heads by key and then newest first, with ended ones last.
func (c *Cursor) before(i, j int) bool {
	a, b := &c.heads[i], &c.heads[j]
	if a.state == ended || b.state == ended {
		return a.state != ended
	}
	order := bytes.Compare(a.key, b.key)
	return order < 0 || (order == 0 && a.rank > b.rank)
}

// advance moves the winner's source on, and finds the next winner.
func (c *Cursor) advance() {
	winner := c.losers[0]
	h := &c.heads[winner.head]
	if h.state == placeholder {
		h.state = ended
		c.admitMore()
		return
	}

	if h.source.Next() {
		h.key = h.source.Key()
		h.state = onRecord
		winner.abbreviation = wire.Abbreviate(h.key)
	} else {
		c.err = h.source.Err()
		*h = head{state: ended}
		winner.abbreviation = math.MaxUint64
	}

	// Replay its matches, from its leaf up to the root.
	losers := c.losers
	for node := uint(winner.head+len(losers)) / 2; node > 0; node /= 2 {
		rival := losers[node]
		_, beaten := bits.Sub64(rival.abbreviation, winner.abbreviation, 0) // 1 if the rival's is less
		if rival.abbreviation == winner.abbreviation && c.before(rival.head, winner.head) {
			beaten = 1
		}
		winner, losers[node] = swapIf(beaten, winner, rival)
	}
	c.losers[0] = winner
}

// swapIf returns b and a if bit is 1, and a and b if it is 0. Who wins a match is a
// coin toss, so a branch would be mispredicted at every other level of the tree.
func swapIf(bit uint64, a, b entry) (entry, entry) {
	abbreviations := (a.abbreviation ^ b.abbreviation) & -bit
	heads := (a.head ^ b.head) & -int(bit)
	return entry{a.abbreviation ^ abbreviations, a.head ^ heads}, entry{b.abbreviation ^ abbreviations, b.head ^ heads}
}

// Next moves to the next key, and reports whether there is one. A source whose
// keys do not ascend is an error.
func (c *Cursor) Next() bool {
	if c.current != nil && c.err == nil {
		c.current = nil
		c.advance()
	}

	for c.err == nil && len(c.heads) > 0 {
		winner := &c.heads[c.losers[0].head]
		if winner.state == ended {
			return false // and so have all the others
		}
		if winner.state != onRecord {
			c.advance()
			continue
		}

		order := bytes.Compare(winner.key, c.lastKey)
		if order <= 0 && c.yielded {
			c.skipShadowed(winner, order)
			continue
		}

		c.current, c.yielded = winner.source, true
		c.lastKey = append(c.lastKey[:0], winner.key...)
		c.lastRank = winner.rank
		if stored, ok := winner.source.(*table.LazyCursor); ok {
			c.err = stored.Load() // only now, so that the others need hold no large value
		}
		return c.err == nil
	}
	return false
}

// skipShadowed moves past a winner whose key is not above the last key, with which
// it compares as order. It must be an older record of that key, or its source is
// out of order.
func (c *Cursor) skipShadowed(winner *head, order int) {
	if order < 0 || winner.rank >= c.lastRank {
		c.err = table.OrderError(c.lastKey, winner.key)
		return
	}
	c.lastRank = winner.rank
	if c.OnShadowed != nil {
		c.err = c.OnShadowed(c.lastKey)
	}
	if c.err == nil {
		c.advance()
	}
}

// Key returns the record's key, valid until the next call of Next.
func (c *Cursor) Key() []byte { return c.lastKey }

// Value returns the record's value, valid until the next call of Next.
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
