package lsm

import (
	"bytes"

	"github.com/skipstone/skipstone/internal/fault"
)

// filterCheck tries a table's keys, in order, against its filter.
//
// A Pebble comparer may have its own Split under the default name, and nothing
// in the table says so. The filter then holds prefixes, and hides whole keys.
// That is told from a wrong filter by two signs: every hidden key has a prefix
// that passes, and the key before it, if it has that prefix too, is seldom let
// through whole.
type filterCheck struct {
	filter   *Filter
	maySplit bool
	part     int

	hidden      uint64
	firstHidden []byte
	// contradicted counts the hidden keys that lack the second sign.
	contradicted uint64
	lastPassed   []byte // the key before, if it passed
}

func newFilterCheck(t *Table, f *Filter) *filterCheck {
	return &filterCheck{filter: f, maySplit: t.Writer() == Pebble && t.Comparer.Name == bytewise}
}

// add takes a key, and the position of its data block.
func (c *filterCheck) add(key []byte, block int) {
	f := c.filter
	if f.perBlock {
		c.part = block
	} else {
		for c.part < len(f.parts)-1 && f.rule.comparer.Compare(key, f.parts[c.part].separator) > 0 {
			c.part++
		}
	}
	passed := !f.rule.whole || f.probe(c.part, f.rule.comparer.Prefix(key))
	if prefix, ok := f.rule.prefix(key); ok {
		passed = passed && f.probe(c.part, prefix)
	}
	if passed {
		if c.maySplit {
			c.lastPassed = append(c.lastPassed[:0], key...)
		}
		return
	}
	if c.hidden++; c.hidden == 1 {
		c.firstHidden = bytes.Clone(key)
	}
	c.maySplit = c.maySplit && c.findPrefix(key)
	c.lastPassed = c.lastPassed[:0]
}

// findPrefix reports whether a prefix of key passes. In a very long key it
// tries only the cuts near either end.
func (c *filterCheck) findPrefix(key []byte) bool {
	const nearBytes = 256
	for n := len(key) - 1; n >= 0; n-- {
		if (n < nearBytes || len(key)-n < nearBytes) && c.filter.probe(c.part, key[:n]) {
			if len(c.lastPassed) > n && bytes.HasPrefix(c.lastPassed, key[:n]) {
				c.contradicted++
			}
			return true
		}
	}
	return false
}

// holdsPrefixes reports whether a Split explains the hidden keys.
func (c *filterCheck) holdsPrefixes() bool {
	return c.hidden > 0 && c.maySplit && 2*c.contradicted <= c.hidden
}

func (c *filterCheck) err(path string) error {
	if c.hidden == 0 || c.holdsPrefixes() {
		return nil
	}
	return fault.Damaged(path, c.filter.offset, "the filter hides %d of the table's keys, the first being %.64q", c.hidden, c.firstHidden)
}
