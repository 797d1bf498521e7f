// Package merge joins sorted sources into one, in which the newest record of
// each key wins.
//
// The sources play a knockout tournament on their current keys, and each match
// remembers its loser. When the champion moves on, only the matches on its way
// up are played again: one comparison a level, half of what a heap takes.
package merge

import (
	"bytes"
	"math"
	"math/bits"

	"github.com/skipstone/skipstone/internal/fault"
	"github.com/skipstone/skipstone/internal/table"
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
}

type head struct {
	source  Source // nil once it has ended
	key     []byte // the bound, until started
	started bool
}

// player is an input in the tournament. Most matches are decided by the
// abbreviations, without leaving the tree's few cache lines.
type player struct {
	abbreviation uint64
	input        int
}

// Cursor is the merged Source. It yields tombstones too.
type Cursor struct {
	heads  []head
	losers []player // losers[0] is the champion, and node i plays below node i/2

	current   Source // the champion's source, once its record has been yielded
	last      []byte // the last key yielded
	lastInput int    // the oldest input in which it has been seen, or -1
	err       error
}

// New merges inputs, which are given oldest first. A nil source is an error.
func New(inputs []Input) *Cursor {
	c := &Cursor{heads: make([]head, len(inputs)), losers: make([]player, len(inputs)), lastInput: -1}
	for i, input := range inputs {
		if input.Source == nil {
			c.err = fault.Invalid("source %d of the merge is nil", i)
		}
		c.heads[i] = head{source: input.Source, key: input.Smallest}
	}
	if len(inputs) > 0 {
		c.losers[0] = c.play(1)
	}
	return c
}

// play fills the tree under node and returns its winner.
func (c *Cursor) play(node int) player {
	if input := node - len(c.heads); input >= 0 {
		return player{table.Abbreviate(c.heads[input].key), input}
	}
	winner, loser := c.play(2*node), c.play(2*node+1)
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
	return order < 0 || order == 0 && i > j
}

// advance moves the champion's source on, and finds the next champion.
func (c *Cursor) advance() {
	winner := c.losers[0]
	h := &c.heads[winner.input]
	if h.source.Next() {
		h.key, h.started = h.source.Key(), true
		winner.abbreviation = table.Abbreviate(h.key)
	} else {
		c.err = h.source.Err()
		*h = head{}
		winner.abbreviation = math.MaxUint64
	}
	losers := c.losers
	for node := uint(winner.input+len(losers)) / 2; node > 0; node /= 2 {
		rival := losers[node]
		// Who wins is a coin toss, so a branch on it would be mispredicted at
		// every other level. The players swap under a mask instead.
		_, beaten := bits.Sub64(rival.abbreviation, winner.abbreviation, 0)
		if rival.abbreviation == winner.abbreviation && c.before(rival.input, winner.input) {
			beaten = 1
		}
		abbreviations, inputs := (rival.abbreviation^winner.abbreviation)&-beaten, (rival.input^winner.input)&-int(beaten)
		losers[node] = player{rival.abbreviation ^ abbreviations, rival.input ^ inputs}
		winner = player{winner.abbreviation ^ abbreviations, winner.input ^ inputs}
	}
	c.losers[0] = winner
}

// Next moves to the next key, and reports whether there is one. A source whose
// keys do not ascend is an error.
func (c *Cursor) Next() bool {
	if c.current != nil {
		c.current = nil
		c.advance()
	}
	for ; c.err == nil && len(c.heads) > 0; c.advance() {
		input := c.losers[0].input
		h := &c.heads[input]
		if h.source == nil {
			break
		}
		if !h.started {
			continue
		}
		order := bytes.Compare(h.key, c.last)
		if order > 0 || c.lastInput < 0 {
			c.current, c.last, c.lastInput = h.source, append(c.last[:0], h.key...), input
			return true
		}
		if order < 0 || input >= c.lastInput {
			c.err = table.OrderError(c.last, h.key)
			break
		}
		c.lastInput = input // shadowed by a newer record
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
