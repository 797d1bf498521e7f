// Package pebbletest tests a filter policy inside real Pebble databases. The
// two versions of Pebble share no types, so each adapter supplies a DB.
package pebbletest

import (
	"bytes"
	"cmp"
	"errors"
	"io"
	"testing"

	"github.com/skipstone/skipstone/bloomblock"
)

// Config says how to open a database.
type Config struct {
	// Filters are the arguments of Install. With none, it is not called.
	Filters []bloomblock.Options
	// PebbleBloom, with no Filters, selects Pebble's bloom at 10 bits per key.
	PebbleBloom bool
	// Versioned selects a comparer that uses Split, and the newest table format.
	Versioned bool
	// AutoCompact lets Pebble compact by itself, with levels small enough
	// that a test fills several.
	AutoCompact bool
}

// Split separates a key such as "stem@3" from its version. Stems are of one
// length, so that bytewise order is also the order of stems.
func Split(key []byte) int {
	if at := bytes.IndexByte(key, '@'); at >= 0 {
		return at
	}
	return len(key)
}

// Compare orders keys by stem and then by version, as Pebble demands of a
// comparer with a Split. With the default comparer's order and shortened keys
// in place of this and WholeKey, v2's prefix seeks now and then miss a key under
// any filter, Pebble's own included.
func Compare(a, b []byte) int {
	i := Split(a)
	j := Split(b)
	return cmp.Or(bytes.Compare(a[:i], b[:j]), bytes.Compare(a[i:], b[j:]))
}

// WholeKey is a Separator that shortens nothing.
func WholeKey(dst, a, _ []byte) []byte { return append(dst, a...) }

// Disk opens the one database on a file system of its own.
type Disk func(Config) (DB, error)

// Reader is a database or a snapshot.
type Reader interface {
	Get(key []byte) (value string, found bool, err error)
	// SeekPrefix returns the first key of a stem, or "". It uses L6 filters.
	SeekPrefix(stem []byte) (key string, err error)
	Close() error
}

// DB is a Pebble database of either version.
type DB interface {
	Reader
	Set(key, value []byte) error
	Delete(key []byte) error
	DeleteRange(start, end []byte) error
	Flush() error
	Compact(start, end []byte) error
	// Ingest gives ascending keys one value, in a table written with NewPolicy.
	Ingest(keys [][]byte, value []byte, filter bloomblock.Options) error
	Snapshot() Reader
	// Answers are the filters' answers since the database was opened.
	Answers() (no, maybe int64)
	Tables() ([]Table, error)
}

// Table describes one table's filter.
type Table struct {
	Level             int
	Policy            string
	Keys, FilterBytes uint64
}

// Get adapts the result of Pebble's Get.
func Get(get func([]byte) ([]byte, io.Closer, error), notFound error, key []byte) (string, bool, error) {
	value, closer, err := get(key)
	if errors.Is(err, notFound) {
		return "", false, nil
	}
	if err != nil {
		return "", false, err
	}
	copied := string(value)
	return copied, true, closer.Close()
}

// Iterator is the part of Pebble's that SeekPrefix needs.
type Iterator interface {
	SeekPrefixGE(key []byte) bool
	Key() []byte
	Close() error
}

// SeekPrefix returns the first key of a stem, or "", and closes the iterator.
func SeekPrefix(iter Iterator, stem []byte) (key string, err error) {
	if iter.SeekPrefixGE(stem) {
		key = string(iter.Key())
	}
	return key, iter.Close()
}

// Run runs every test. newDisk makes an empty file system.
func Run(t *testing.T, newDisk func() Disk) {
	for name, test := range map[string]func(*testing.T, Disk){
		"model":                      func(t *testing.T, d Disk) { testModel(t, d, false) },
		"model with versioned keys":  func(t *testing.T, d Disk) { testModel(t, d, true) },
		"old tables stay filtered":   testOldTablesStayFiltered,
		"readable with no adapter":   testReadableWithoutAdapter,
		"a filter for each level":    testFilterPerLevel,
		"L6 is filtered only on ask": testLastLevel,
		"a cap in bytes":             testMaxBytes,
	} {
		t.Run(name, func(t *testing.T) { test(t, newDisk()) })
	}
}

func check(t *testing.T, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}

func open(t *testing.T, disk Disk, config Config) DB {
	t.Helper()
	db, err := disk(config)
	check(t, err)
	return db
}

func tables(t *testing.T, db DB) []Table {
	t.Helper()
	list, err := db.Tables()
	check(t, err)
	return list
}
