package lsm

import (
	"bytes"
	"cmp"

	"github.com/cockroachdb/pebble/v2/cockroachkvs"
)

// bytewise is the name of every engine's default comparer.
const bytewise = "leveldb.BytewiseComparator"

// Comparer is an order of keys. Its functions accept any bytes.
type Comparer struct {
	Name    string
	Compare func(a, b []byte) int
	// Prefix returns the part of a key that Pebble puts in a filter.
	Prefix func(key []byte) []byte
	// Known is false for a stand-in, which is bytewise.
	Known bool
}

// comparerNamed returns the comparer of that name, or a stand-in. No name means
// the default.
func comparerNamed(name string) Comparer {
	c := Comparer{Name: cmp.Or(name, bytewise), Compare: bytes.Compare, Prefix: func(key []byte) []byte { return key }, Known: true}
	switch c.Name {
	case bytewise:
	case "rocksdb.ReverseBytewiseComparator":
		c.Compare = func(a, b []byte) int { return bytes.Compare(b, a) }
	case cockroachkvs.Comparer.Name:
		c.Compare, c.Prefix = compareCockroach, cockroachPrefix
	default:
		c.Known = false
	}
	return c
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
