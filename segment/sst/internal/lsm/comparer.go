package lsm

import (
	"bytes"
	"cmp"
	"context"

	"github.com/cockroachdb/pebble/v2/cockroachkvs"
)

// Bytewise is the name of every engine's default comparer.
const Bytewise = "leveldb.BytewiseComparator"

// Comparer is an order of keys. Its functions accept any bytes.
type Comparer struct {
	Name    string
	Compare func(a, b []byte) int
	// Prefix returns the part of a key that Pebble puts in a filter.
	Prefix func(key []byte) []byte
	// Known is false if the functions are only stand-ins, which are bytewise.
	Known bool
}

// comparerNamed returns the comparer of that name, or a stand-in. No name means
// the default.
func comparerNamed(name string) Comparer {
	c := Comparer{Name: cmp.Or(name, Bytewise), Compare: bytes.Compare, Prefix: wholeKey, Known: true}
	switch c.Name {
	case Bytewise:
	case "rocksdb.ReverseBytewiseComparator":
		c.Compare = func(a, b []byte) int { return bytes.Compare(b, a) }
	case cockroachkvs.Comparer.Name:
		c.Compare = compareCockroach
		c.Prefix = cockroachPrefix
	default:
		c.Known = false
	}
	return c
}

func wholeKey(key []byte) []byte { return key }

// inferComparer is for a table of LevelDB without its manifest, the only place
// that names the comparer. Keys that are out of bytewise order under intact
// checksums show another comparer, and no damage.
func (t *Table) inferComparer(ctx context.Context) {
	t.setComparer(comparerNamed("unnamed"))

	var previous []byte
	s := t.NewScanner(ctx)
	for s.Next() {
		if bytes.Compare(s.Key, previous) < 0 {
			return
		}
		previous = append(previous[:0], s.Key...)
	}
	// If an error stopped this scan, it will stop the caller's too.
	t.setComparer(comparerNamed(Bytewise))
}

func (t *Table) setComparer(c Comparer) {
	t.Comparer = c
	t.keyRule = t.readKeyRule()
}

// isCockroachKey checks the last byte, the length of the key's version, which
// CockroachDB's comparer trusts. A zero byte comes before the version.
func isCockroachKey(key []byte) bool {
	if len(key) == 0 {
		return false
	}
	end := len(key) - 1 - int(key[len(key)-1])
	return end >= 0 && key[end] == 0
}

func compareCockroach(a, b []byte) int {
	if isCockroachKey(a) && isCockroachKey(b) {
		return cockroachkvs.Compare(a, b)
	}
	return bytes.Compare(a, b)
}

func cockroachPrefix(key []byte) []byte {
	if isCockroachKey(key) {
		return key[:cockroachkvs.Split(key)]
	}
	return key
}
