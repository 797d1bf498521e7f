package lsm

import (
	"bytes"
	"context"
	"strconv"
	"strings"
)

// keyRule says what a table's filter holds of each key: the whole key (in
// Pebble, as far as the comparer splits it), a prefix, or both.
type keyRule struct {
	comparer Comparer
	whole    bool
	// extractor names RocksDB's rule for prefixes, if there is one. A built-in
	// one takes prefixBytes, and from a shorter key all of it if capped, else none.
	extractor       string
	builtIn, capped bool
	prefixBytes     int
}

func (t *Table) readKeyRule() keyRule {
	r := keyRule{comparer: t.Comparer, whole: true}
	if t.Writer() != RocksDB {
		return r
	}
	r.whole = t.Properties["rocksdb.block.based.table.whole.key.filtering"] != "0"
	r.extractor = t.Properties.name(extractorProperty)
	kind, digits, _ := strings.Cut(strings.TrimPrefix(r.extractor, "rocksdb."), ".")
	if n, err := strconv.ParseUint(digits, 10, 31); err == nil && (kind == "FixedPrefix" || kind == "CappedPrefix") {
		r.builtIn, r.capped, r.prefixBytes = true, kind == "CappedPrefix", int(n)
	}
	return r
}

func (r *keyRule) prefix(key []byte) ([]byte, bool) {
	return key[:min(len(key), r.prefixBytes)], r.builtIn && (r.capped || len(key) >= r.prefixBytes)
}

func (r *keyRule) filterKey(key []byte) ([]byte, bool) {
	if r.whole {
		return r.comparer.Prefix(key), true
	}
	return r.prefix(key)
}

// FilterKey returns the part of key that a lookup asks the table's filter
// about. It is false if the filter cannot answer for the key.
func (t *Table) FilterKey(key []byte) ([]byte, bool) { return t.keyRule.filterKey(key) }

// WalkPrefixes visits the comparer's prefix of each point key, once each. The
// slice is valid during the call.
func (t *Table) WalkPrefixes(ctx context.Context, visit func(prefix []byte)) error {
	var last []byte
	s := t.NewScanner(ctx)
	for first := true; s.Next(); first = false {
		if prefix := t.Comparer.Prefix(s.Key); first || !bytes.Equal(prefix, last) {
			last = append(last[:0], prefix...)
			visit(prefix)
		}
	}
	return s.Err()
}
