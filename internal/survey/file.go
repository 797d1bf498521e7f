package survey

import (
	"bytes"
	"context"
	"io"
	"slices"
)

// File is one sorted file with its filter.
type File struct {
	Range
	// MayContain probes the filter, and is nil if there is none. The hash is
	// filter.Hash of the key.
	MayContain func(key []byte, hash uint64) bool
	Open       func(ctx context.Context) (Keys, error)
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

// Ceiling implements [Keys].
func (c CursorKeys) Ceiling(key []byte) ([]byte, bool, error) {
	if c.Cursor.Seek(key); !c.Cursor.Next() {
		return nil, false, c.Cursor.Err()
	}
	return c.Cursor.Key(), true, nil
}

// Close implements [Keys].
func (c CursorKeys) Close() error {
	if c.File == nil {
		return nil
	}
	return c.File.Close()
}

// SortedKeys is [Keys] in memory.
type SortedKeys [][]byte

// Ceiling implements [Keys].
func (s SortedKeys) Ceiling(key []byte) ([]byte, bool, error) {
	if i, _ := slices.BinarySearchFunc(s, key, bytes.Compare); i < len(s) {
		return s[i], true, nil
	}
	return nil, false, nil
}

// Close implements [Keys].
func (SortedKeys) Close() error { return nil }
