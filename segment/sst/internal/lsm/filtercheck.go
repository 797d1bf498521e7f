package lsm

import (
	"bytes"

	"github.com/skipstone/skipstone/internal/fault"
)

// FilterCheck tries a table's keys, in order, against its filter.
//
// A Pebble comparer may have its own Split under the default name, and nothing
// in the table says so. The filter then holds prefixes, and hides whole keys.
// That is told from a wrong filter by two signs: every hidden key has a prefix
// that passes, and the key before it, if it has that prefix too, is seldom let
// through whole.
type FilterCheck struct {
	filter *Filter
	part   int // the one that answers for the last key
	// maySplit stays true while a Split could explain every hidden key.
	maySplit bool

	hidden      uint64
	firstHidden []byte
	// contradicted counts the hidden keys that lack the second sign.
	contradicted uint64
	lastPassed   []byte // the key before, if it passed
}

// NewFilterCheck starts a check of the table's filter, which must be of a known kind.
func (t *Table) NewFilterCheck(f *Filter) *FilterCheck {
	return &FilterCheck{filter: f, maySplit: t.Writer() == Pebble && t.Comparer.Name == Bytewise}
}

// Add tries the next key, which is in the data block at that position.
func (c *FilterCheck) Add(key []byte, block int) {
	c.movePart(key, block)
	if c.passes(key) {
		if c.maySplit {
			c.lastPassed = append(c.lastPassed[:0], key...)
		}
		return
	}

	if c.hidden == 0 {
		c.firstHidden = bytes.Clone(key)
	}
	c.hidden++
	if c.maySplit {
		c.weighSplit(key)
	}
	c.lastPassed = c.lastPassed[:0]
}

// movePart moves on to the part of the filter that answers for key.
func (c *FilterCheck) movePart(key []byte, block int) {
	f := c.filter
	if f.PerBlock {
		c.part = block
		return
	}
	for c.part < len(f.parts)-1 && f.rule.comparer.Compare(key, f.parts[c.part].separator) > 0 {
		c.part++
	}
}

// passes reports whether the filter has all that its writer added for key.
func (c *FilterCheck) passes(key []byte) bool {
	f := c.filter
	if f.rule.whole && !f.probe(c.part, f.rule.comparer.Prefix(key)) {
		return false
	}
	prefix, hasPrefix := f.rule.prefix(key)
	return !hasPrefix || f.probe(c.part, prefix)
}

// weighSplit looks for the two signs in a hidden key.
func (c *FilterCheck) weighSplit(key []byte) {
	prefix, found := c.passingPrefix(key)
	switch {
	case !found:
		c.maySplit = false
	case len(c.lastPassed) > len(prefix) && bytes.HasPrefix(c.lastPassed, prefix):
		c.contradicted++
	}
}

// passingPrefix returns the longest prefix of key that passes. In a very long
// key it tries only the cuts near either end.
func (c *FilterCheck) passingPrefix(key []byte) ([]byte, bool) {
	const nearBytes = 256
	for n := len(key) - 1; n >= 0; n-- {
		nearAnEnd := n < nearBytes || len(key)-n < nearBytes
		if nearAnEnd && c.filter.probe(c.part, key[:n]) {
			return key[:n], true
		}
	}
	return nil, false
}

// FoundSplit reports whether keys were hidden, and a Split explains that.
func (c *FilterCheck) FoundSplit() bool {
	return c.hidden > 0 && c.maySplit && 2*c.contradicted <= c.hidden
}

// Err returns the damage, if keys were hidden and nothing explains that.
func (c *FilterCheck) Err() error {
	if c.hidden == 0 || c.FoundSplit() {
		return nil
	}
	f := c.filter
	return fault.Damaged(f.path, f.offset, "the filter hides %d of the table's keys, the first being %.64q", c.hidden, c.firstHidden)
}
