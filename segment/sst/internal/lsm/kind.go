package lsm

import "fmt"

// A stored key ends in a trailer: its sequence number, over a byte for its kind.
const trailerBytes = 8

func userKey(stored []byte) []byte { return stored[:len(stored)-trailerBytes] }

func trailerOf(stored []byte) uint64 { return le.Uint64(stored[len(stored)-trailerBytes:]) }

// Kind is the kind of an entry. No number means two things in the engines' tables.
type Kind uint8

const (
	kindDelete       Kind = 0
	kindSet          Kind = 1
	kindMerge        Kind = 2
	kindSingleDelete Kind = 7

	// Pebble's.
	kindSetWithDelete Kind = 18
	kindDeleteSized   Kind = 23

	// RocksDB's.
	kindBlobReference Kind = 17
	kindTimedDelete   Kind = 20
	kindWideColumns   Kind = 22
	kindTimedSet      Kind = 24
)

// obsoleteBit is how Pebble marks an entry that a later one in the table hides.
const obsoleteBit = 64

// IsMerge reports whether the entry is a merge, after which a lookup goes on to older entries.
func (k Kind) IsMerge() bool { return k == kindMerge }

// IsDelete reports whether the entry is a point delete.
func (k Kind) IsDelete() bool {
	return k == kindDelete || k == kindSingleDelete || k == kindDeleteSized || k == kindTimedDelete
}

// IsSet reports whether the entry is a plain value.
func (k Kind) IsSet() bool { return k == kindSet || k == kindSetWithDelete }

// String names the kinds that are neither a set nor a delete.
func (k Kind) String() string {
	switch k {
	case kindMerge:
		return "a merge"
	case kindBlobReference:
		return "a blob reference"
	case kindWideColumns:
		return "a set of wide columns"
	case kindTimedSet:
		return "a value with a write time"
	}
	return fmt.Sprintf("an entry of type %d", uint8(k))
}
