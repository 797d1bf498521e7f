package lsm

import (
	"context"
	"fmt"
	"math"

	"github.com/skipstone/skipstone/internal/fault"
	"github.com/skipstone/skipstone/internal/wire"
	"github.com/skipstone/skipstone/segment/sst/lsm/blocks"
	"github.com/skipstone/skipstone/segment/sst/lsm/columns"
)

// A stored key ends in a trailer: its sequence number, over a byte for its kind.
const trailerBytes = 8

func userKey(stored []byte) []byte { return stored[:len(stored)-trailerBytes] }

// Kind is the kind of an entry. No number means two things in the engines' tables.
type Kind uint8

// The kinds.
const (
	KindMerge Kind = 2

	kindDelete, kindSet, kindSingleDelete                             Kind = 0, 1, 7
	kindSetWithDelete, kindDeleteSized                                Kind = 18, 23         // Pebble's
	kindBlobReference, kindTimedDelete, kindWideColumns, kindTimedSet Kind = 17, 20, 22, 24 // RocksDB's

	// obsoleteBit is how Pebble marks an entry that a later one in the table hides.
	obsoleteBit = 64
)

// IsDelete reports whether the entry is a point delete.
func (k Kind) IsDelete() bool {
	return k == kindDelete || k == kindSingleDelete || k == kindDeleteSized || k == kindTimedDelete
}

// IsSet reports whether the entry is a plain value.
func (k Kind) IsSet() bool { return k == kindSet || k == kindSetWithDelete }

// String names the kinds that are neither a set nor a delete.
func (k Kind) String() string {
	switch k {
	case KindMerge:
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

// From Pebble's format 3 on, a value may start with a byte that says where it is.
const (
	placeMask                         = 0xc0
	inPlace, inBlobFile, inValueBlock = 0x00, 0x40, 0x80
)

// Scanner yields every version of a table's point keys, newest first. It checks
// their order and, if it has read them all, their number.
type Scanner struct {
	// Key is valid until the next call of Next.
	Key []byte
	// IsNewKey is false for an older version of the key before.
	IsNewKey bool

	ctx     context.Context
	table   *Table
	reader  blocks.Reader
	rows    blocks.Rows
	columns columns.Data
	err     error

	block            int // the position in the table's Data of the entry's block
	inBlock, skipped bool
	entries          uint64
	previous         []byte // a copy of Key
	trailer          uint64
	value            []byte // or what locates it
	place            byte

	valueReader blocks.Reader
	valueBlock  []byte
	valueNumber uint64 // that of valueBlock
}

// NewScanner returns a scanner before the first entry, which reads under ctx.
func (t *Table) NewScanner(ctx context.Context) *Scanner {
	return &Scanner{
		ctx: ctx, table: t, block: -1,
		reader: blocks.Reader{File: &t.File, Sequential: true, Dictionary: t.dictionary}, valueReader: blocks.Reader{File: &t.File},
	}
}

// Kind returns the entry's kind.
func (s *Scanner) Kind() Kind { return Kind(s.trailer) }

func (s *Scanner) valueInBlobFile() bool {
	return s.place == inBlobFile || s.Kind() == kindBlobReference
}

// Err returns the error that stopped the scanner, if any.
func (s *Scanner) Err() error { return s.err }

// skipTo goes on from a later block, even after an error.
func (s *Scanner) skipTo(block int) {
	s.block, s.inBlock, s.skipped, s.err = block-1, false, true, nil
}

// Next moves to the next entry. It returns false at the end or on an error.
func (s *Scanner) Next() bool {
	for s.err == nil {
		switch {
		case s.inBlock && s.table.schema == nil && s.rows.Next():
			return s.takeRow()
		case s.inBlock && s.table.schema != nil && s.columns.Next():
			return s.take(s.columns.Key, s.columns.Trailer, s.columns.Value, s.columns.External)
		case s.inBlock:
			s.inBlock, s.err = false, s.finishBlock()
		case s.block+1 < len(s.table.Data):
			s.block++
			s.inBlock, s.err = true, s.startBlock()
		default:
			s.block, s.err = len(s.table.Data), s.finish()
			return false
		}
	}
	return false
}

func (s *Scanner) damaged(format string, args ...any) error {
	return fault.Damaged(s.table.Path, int64(s.table.Data[s.block].Offset), format, args...)
}

func (s *Scanner) malformed() error { return s.damaged("the lengths in a data block do not fit it") }

func (s *Scanner) startBlock() error {
	block, err := s.reader.Read(s.ctx, s.table.Data[s.block].Handle)
	switch {
	case err != nil:
		return err
	case s.table.schema != nil:
		s.columns.Reset(block, s.table.schema)
	case blocks.HasReservedFlag(block):
		return s.table.errReservedFlag()
	default:
		s.rows.Reset(block)
	}
	return nil
}

func (s *Scanner) finishBlock() error {
	if s.table.schema == nil && !s.rows.Complete() || s.table.schema != nil && !s.columns.Complete() {
		return s.malformed()
	}
	return nil
}

// finish allows for an old RocksDB, which left range deletions out of the count.
func (s *Scanner) finish() error {
	p := s.table.Properties
	if claimed := p.points(entriesProperty); p != nil && !s.skipped && s.entries != claimed && s.entries != p.number(entriesProperty) {
		return fault.Damaged(s.table.Path, fault.NoOffset, "the properties claim %d entries, and the table has %d", claimed, s.entries)
	}
	return nil
}

func (s *Scanner) takeRow() bool {
	stored := s.rows.Key
	if len(stored) < trailerBytes {
		s.err = s.malformed()
		return false
	}
	trailer := le.Uint64(stored[len(stored)-trailerBytes:])
	hasPlace := s.table.Format.from(Pebble, 3) && Kind(trailer)&^obsoleteBit == kindSet
	return s.take(userKey(stored), trailer, s.rows.Value, hasPlace)
}

func (s *Scanner) take(key []byte, trailer uint64, value []byte, hasPlace bool) bool {
	t := s.table
	if t.Format.Engine == Pebble {
		trailer &^= obsoleteBit
	}
	order := 1
	if s.entries > 0 {
		order = t.Comparer.Compare(key, s.previous)
	}
	if order < 0 && t.Comparer.Known || order == 0 && trailer > s.trailer {
		s.err = s.damaged("key %.64q is out of order", key)
		return false
	}
	if s.place = inPlace; hasPlace {
		if len(value) == 0 || value[0]&placeMask == placeMask {
			s.err = s.malformed()
			return false
		}
		s.place, value = value[0]&placeMask, value[1:]
	}
	s.entries++
	s.Key, s.IsNewKey, s.trailer, s.value = key, order != 0, trailer, value
	s.previous = append(s.previous[:0], key...)
	return true
}

// Value returns the entry's value, which is valid until the next call of Next.
// One that is in a blob file is unsupported.
func (s *Scanner) Value() ([]byte, error) {
	switch {
	case s.valueInBlobFile():
		return nil, fault.Unsupported(s.table.Path, "key %.64q is a blob reference: its value is in another file", s.Key)
	case s.place == inPlace:
		return s.value, nil
	}
	fields := wire.NewDecoder(s.value)
	length, number, offset := fields.Uint(math.MaxUint32), fields.Uint(math.MaxUint32), fields.Uint(math.MaxUint32)
	if !fields.OK() || number >= uint64(len(s.table.Values)) {
		return nil, s.damaged("the value of key %.64q is in no value block", s.Key)
	}
	if s.valueBlock == nil || number != s.valueNumber {
		var err error
		if s.valueBlock, err = s.valueReader.Read(s.ctx, s.table.Values[number]); err != nil {
			return nil, err
		}
		s.valueNumber = number
	}
	if offset+length > uint64(len(s.valueBlock)) {
		return nil, s.damaged("the value of key %.64q runs past its value block", s.Key)
	}
	return s.valueBlock[offset : offset+length], nil
}
