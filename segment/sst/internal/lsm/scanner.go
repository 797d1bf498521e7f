package lsm

import (
	"context"
	"math"

	"github.com/skipstone/skipstone/internal/fault"
	"github.com/skipstone/skipstone/internal/wire"
	"github.com/skipstone/skipstone/segment/sst/internal/blocks"
	"github.com/skipstone/skipstone/segment/sst/internal/columns"
)

// From Pebble's format 3 on, a value may start with a byte that says where it is.
const (
	placeMask    = 0xc0
	inPlace      = 0x00
	inBlobFile   = 0x40
	inValueBlock = 0x80
)

// Scanner yields every version of a table's point keys, newest first. It checks
// their order and, if it has read them all, their number.
type Scanner struct {
	// Key is valid until the next call of Next.
	Key []byte
	// IsNewKey is false for an older version of the key before.
	IsNewKey bool

	ctx   context.Context
	table *Table
	err   error

	// The data block that is being walked, by rows or by columns.
	reader  blocks.Reader
	block   int // its position in the table's Data
	inBlock bool
	rows    blocks.Rows
	columns columns.Data

	// The entry.
	trailer  uint64
	value    []byte // or what locates it
	place    byte
	previous []byte // a copy of Key, to compare the next one with

	entries uint64
	skipped bool // so entries is not the table's count

	// The value block that was last read.
	valueReader      blocks.Reader
	valueBlock       []byte
	valueBlockNumber uint64
}

// NewScanner returns a scanner before the first entry, which reads under ctx.
func (t *Table) NewScanner(ctx context.Context) *Scanner {
	s := t.newSeekingScanner(ctx)
	s.reader.Sequential = true
	return s
}

// newSeekingScanner returns a scanner that does not read ahead.
func (t *Table) newSeekingScanner(ctx context.Context) *Scanner {
	return &Scanner{
		ctx:         ctx,
		table:       t,
		block:       -1,
		reader:      blocks.Reader{File: &t.File, Dictionary: t.dictionary},
		valueReader: blocks.Reader{File: &t.File},
	}
}

// Kind returns the entry's kind.
func (s *Scanner) Kind() Kind { return Kind(s.trailer) }

// ValueInBlob reports whether the entry only refers to a blob that holds its value.
func (s *Scanner) ValueInBlob() bool { return s.place == inBlobFile || s.Kind() == kindBlobReference }

// ValueInBlock reports whether the entry's value is in one of the table's value blocks.
func (s *Scanner) ValueInBlock() bool { return s.place == inValueBlock }

// Block returns the position, in the table's Data, of the entry's block or of
// the one that stopped the scanner. After the last block it is len(Data).
func (s *Scanner) Block() int { return s.block }

// Err returns the error that stopped the scanner, if any.
func (s *Scanner) Err() error { return s.err }

// SkipTo goes on from the block at that position, even after an error.
func (s *Scanner) SkipTo(block int) {
	s.block = block - 1
	s.inBlock = false
	s.skipped = true
	s.err = nil
}

// Next moves to the next entry. It returns false at the end or on an error.
func (s *Scanner) Next() bool {
	for s.err == nil {
		if s.inBlock {
			if s.nextInBlock() {
				return true
			}
			s.inBlock = false
			continue
		}
		if s.block+1 >= len(s.table.Data) {
			s.block = len(s.table.Data)
			s.err = s.checkCount()
			break
		}
		s.block++
		s.inBlock = true
		s.err = s.startBlock()
	}
	return false
}

func (s *Scanner) startBlock() error {
	block, err := s.reader.Read(s.ctx, s.table.Data[s.block].Handle)
	switch {
	case err != nil:
		return err
	case s.table.isColumnar():
		s.columns.Reset(block, s.table.schema)
	case blocks.HasReservedFlag(block):
		return s.table.errReservedFlag()
	default:
		s.rows.Reset(block)
	}
	return nil
}

// nextInBlock returns false at the block's end, and where it sets the scanner's error.
func (s *Scanner) nextInBlock() bool {
	if s.table.isColumnar() {
		c := &s.columns
		if c.Next() {
			return s.take(c.Key, c.Trailer, c.Value, c.External)
		}
		if !c.Complete() {
			s.err = s.malformed()
		}
		return false
	}

	if !s.rows.Next() {
		if !s.rows.Complete() {
			s.err = s.malformed()
		}
		return false
	}
	stored := s.rows.Key
	if len(stored) < trailerBytes {
		s.err = s.malformed()
		return false
	}
	trailer := trailerOf(stored)
	hasPlace := s.table.Format.from(Pebble, 3) && Kind(trailer)&^obsoleteBit == kindSet
	return s.take(userKey(stored), trailer, s.rows.Value, hasPlace)
}

// take makes an entry the current one, or else sets the scanner's error. Under
// hasPlace, the value starts with the byte that says where it is.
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
		s.err = s.Damaged("key %.64q is out of order", key)
		return false
	}

	s.place = inPlace
	if hasPlace {
		if len(value) == 0 || value[0]&placeMask == placeMask {
			s.err = s.malformed()
			return false
		}
		s.place = value[0] & placeMask
		value = value[1:]
	}

	s.Key = key
	s.IsNewKey = order != 0
	s.trailer = trailer
	s.value = value
	s.previous = append(s.previous[:0], key...)
	s.entries++
	return true
}

// checkCount compares a whole scan with the properties.
func (s *Scanner) checkCount() error {
	p := s.table.Properties
	if p == nil || s.skipped {
		return nil
	}
	claimed := p.points(entriesProperty)
	// An old RocksDB left range deletions out of its count.
	if s.entries == claimed || s.entries == p.number(entriesProperty) {
		return nil
	}
	return fault.Damaged(s.table.Path, fault.NoOffset, "the properties claim %d entries, and the table has %d", claimed, s.entries)
}

// Damaged returns a fault that is placed at the entry's block.
func (s *Scanner) Damaged(format string, args ...any) error {
	return fault.Damaged(s.table.Path, int64(s.table.Data[s.block].Offset), format, args...)
}

func (s *Scanner) malformed() error { return s.Damaged("the lengths in a data block do not fit it") }

// Value returns the entry's value, which is valid until the next call of Next.
// One that is in a blob is unsupported.
func (s *Scanner) Value() ([]byte, error) {
	switch {
	case s.ValueInBlob():
		return nil, fault.Unsupported(s.table.Path, "key %.64q is a blob reference: its value is in another file", s.Key)
	case s.place == inPlace:
		return s.value, nil
	}

	fields := wire.NewDecoder(s.value)
	length := fields.Uint(math.MaxUint32)
	number := fields.Uint(math.MaxUint32)
	offset := fields.Uint(math.MaxUint32)
	if !fields.OK() || number >= uint64(len(s.table.Values)) {
		return nil, s.Damaged("the value of key %.64q is in no value block", s.Key)
	}

	if s.valueBlock == nil || number != s.valueBlockNumber {
		var err error
		s.valueBlock, err = s.valueReader.Read(s.ctx, s.table.Values[number])
		if err != nil {
			return nil, err
		}
		s.valueBlockNumber = number
	}
	if offset+length > uint64(len(s.valueBlock)) {
		return nil, s.Damaged("the value of key %.64q runs past its value block", s.Key)
	}
	return s.valueBlock[offset : offset+length], nil
}

// LastKey returns the key of the last entry that was read, even after Next has returned false.
func (s *Scanner) LastKey() []byte { return s.previous }
