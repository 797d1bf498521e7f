package lsm

import (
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
	r.whole = t.Properties[wholeKeysProperty] != "0"
	r.extractor = t.Properties.plugIn(extractorProperty)

	// A built-in extractor has a name such as "rocksdb.FixedPrefix.8".
	kind, digits, _ := strings.Cut(strings.TrimPrefix(r.extractor, "rocksdb."), ".")
	prefixBytes, err := strconv.ParseUint(digits, 10, 31)
	if err == nil && (kind == "FixedPrefix" || kind == "CappedPrefix") {
		r.builtIn = true
		r.capped = kind == "CappedPrefix"
		r.prefixBytes = int(prefixBytes)
	}
	return r
}

// prefix returns what a built-in extractor takes of key, if anything.
func (r *keyRule) prefix(key []byte) ([]byte, bool) {
	switch {
	case !r.builtIn:
		return nil, false
	case len(key) < r.prefixBytes:
		return key, r.capped
	default:
		return key[:r.prefixBytes], true
	}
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
