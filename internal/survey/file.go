package survey

import (
	"bytes"
	"context"
	"io"
	"slices"
)

// Range is the smallest and the largest key of one file, and the number of its keys.
type Range struct {
	Smallest, Largest []byte
	Keys              uint64
}

// Contains reports whether a lookup of key gets past the range check.
func (r Range) Contains(key []byte) bool {
	return r.Keys > 0 && bytes.Compare(key, r.Smallest) >= 0 && bytes.Compare(key, r.Largest) <= 0
}

// hasRoom reports whether an absent key can fall in the range.
func (r Range) hasRoom() bool { return r.Keys > 0 && bytes.Compare(r.Smallest, r.Largest) < 0 }

// locate returns the run of sorted keys that the range contains.
func (r Range) locate(sorted [][]byte) (first, end int) {
	if r.Keys == 0 {
		return 0, 0
	}
	first, _ = slices.BinarySearchFunc(sorted, r.Smallest, bytes.Compare)
	end, found := slices.BinarySearchFunc(sorted, r.Largest, bytes.Compare)
	if found {
		end++
	}
	return first, max(first, end)
}

// A Router is a filter that answers for many files. It visits, by position, those
// that may hold a hash.
type Router func(hash uint64, visit func(file int))

// File is one sorted file, as lookups see it. Only an experiment uses the two functions.
type File struct {
	Range
	// Rate is the predicted share of absent keys that pass the filter for this
	// file, and 1 if there is no filter.
	Rate float64
	// Bypassed says that lookups read the file without asking its filter.
	Bypassed bool
	// Reach, if set, is a wider range of keys whose lookups come to the file.
	Reach *Range
	// Routed says that lookups ask a Router instead. Rate is then the Router's.
	Routed bool
	// MayContain is the filter's answer for this file, and is nil if there is
	// no filter. The hash is filter.Hash of the key. Several files are asked at
	// once.
	MayContain func(key []byte, hash uint64) bool
	// Open gives exact access to the keys. Whoever calls it closes them.
	Open func(ctx context.Context) (Keys, error)
}

// reach returns the range of keys whose lookups come to the file.
func (f File) reach() Range {
	if f.Reach != nil {
		return *f.Reach
	}
	return f.Range
}

// Keys is exact access to a file's keys, tombstones included.
type Keys interface {
	// Ceiling returns the first key at or after key, valid until the next call.
	Ceiling(key []byte) (next []byte, ok bool, err error)
	Close() error
}

// CursorKeys makes [Keys] of a cursor whose Seek takes effect at the next Next.
type CursorKeys struct {
	Cursor interface {
		Seek(key []byte)
		Next() bool
		Key() []byte
		Err() error
	}
	// File, if set, is closed by Close.
	File io.Closer
}

// Ceiling returns the first key at or after key, valid until the next call.
func (c CursorKeys) Ceiling(key []byte) ([]byte, bool, error) {
	c.Cursor.Seek(key)
	if !c.Cursor.Next() {
		return nil, false, c.Cursor.Err()
	}
	return c.Cursor.Key(), true, nil
}

// Close closes the File, if there is one.
func (c CursorKeys) Close() error {
	if c.File == nil {
		return nil
	}
	return c.File.Close()
}

// SortedKeys is [Keys] in memory.
type SortedKeys [][]byte

// Ceiling returns the first key at or after key.
func (s SortedKeys) Ceiling(key []byte) ([]byte, bool, error) {
	if i, _ := slices.BinarySearchFunc(s, key, bytes.Compare); i < len(s) {
		return s[i], true, nil
	}
	return nil, false, nil
}

// Close does nothing.
func (SortedKeys) Close() error { return nil }

// sortedSet returns the distinct keys, in order.
func sortedSet(keys [][]byte) [][]byte {
	return slices.CompactFunc(slices.SortedFunc(slices.Values(keys), bytes.Compare), bytes.Equal)
}

// commonPrefix returns how many leading bytes a and b share.
func commonPrefix(a, b []byte) int {
	n := 0
	for n < min(len(a), len(b)) && a[n] == b[n] {
		n++
	}
	return n
}
