package blocks

import (
	"encoding/binary"
	"math"

	"github.com/skipstone/skipstone/internal/wire"
)

// A row block is entries, the offsets of those that share nothing with the key
// before them (restart points), and a last word that counts the offsets:
//
//	entry: shared | unshared | value length | rest of the key | value
//
// RocksDB keeps flags in the top four bits of the last word.
const (
	// Buckets of one byte, and their count in two, follow the restart points.
	hashIndexFlag = 1 << 31
	reservedFlag  = 1 << 30
	// The values follow all of the keys, at the offset in the last word but one.
	// An entry at a restart point has a fourth number: its value's place there.
	separateValuesFlag = 1 << 28
	restartCountMask   = 1<<28 - 1
)

// Pebble keeps a flag in the top bit of each restart point.
const restartOffsetMask = math.MaxInt32

// layout is the sections of a row block.
type layout struct {
	entries  []byte
	restarts []byte
	// separateValues says that the values are in a section of their own.
	separateValues bool
	values         []byte
}

// tail takes fields off the end of a block. Once one does not fit, all are empty or zero.
type tail struct {
	rest     []byte
	tooShort bool
}

func (t *tail) cut(n uint64) []byte {
	if t.tooShort || n > uint64(len(t.rest)) {
		t.tooShort = true
		return nil
	}
	at := len(t.rest) - int(n)
	field := t.rest[at:]
	t.rest = t.rest[:at]
	return field
}

// number cuts a little-endian number of at most four bytes.
func (t *tail) number(width uint64) uint64 {
	var word [4]byte
	copy(word[:], t.cut(width))
	return uint64(le.Uint32(word[:]))
}

// splitBlock finds a block's sections, from its end backwards.
func splitBlock(block []byte) (l layout, ok bool) {
	end := tail{rest: block}
	lastWord := end.number(4)
	l.separateValues = lastWord&separateValuesFlag != 0

	var valuesAt uint64
	if l.separateValues {
		valuesAt = end.number(4)
	}
	if lastWord&hashIndexFlag != 0 {
		buckets := end.number(2)
		end.cut(buckets)
	}
	l.restarts = end.cut(4 * (lastWord & restartCountMask))
	if l.separateValues {
		l.values = end.cut(uint64(len(end.rest)) - valuesAt)
	}
	l.entries = end.rest
	return l, !end.tooShort && len(l.restarts) > 0 && lastWord&reservedFlag == 0
}

// HasReservedFlag reports whether a row block is from a RocksDB that is newer than this parser.
func HasReservedFlag(block []byte) bool {
	return len(block) >= 4 && le.Uint32(block[len(block)-4:])&reservedFlag != 0
}

// Rows walks a row block. The zero value has no entries.
type Rows struct {
	// Key and Value are valid until the next call.
	Key, Value []byte

	layout      // whose restarts are those not yet reached
	at      int // the offset of the next entry
	valueAt int // the offset of the next value, where values are separate
	// malformed says that a length or a restart point did not fit the block.
	malformed bool
}

// Reset starts on a block, before its first entry.
func (r *Rows) Reset(block []byte) {
	sections, ok := splitBlock(block)
	*r = Rows{Key: r.Key[:0], layout: sections}
	switch {
	case !ok || !r.atRestart():
		r.fail()
	case len(r.entries) == 0: // an empty block still has its first restart point
		r.restarts = r.restarts[4:]
	}
}

// atRestart reports whether the next entry is at the next restart point.
func (r *Rows) atRestart() bool {
	return len(r.restarts) >= 4 && int(le.Uint32(r.restarts)&restartOffsetMask) == r.at
}

// fail marks the block as malformed, and leaves no entry to walk.
func (r *Rows) fail() {
	r.malformed = true
	r.entries = nil
	r.at = 0
}

// Complete reports, once Next has returned false, whether every length stayed
// inside the block and every restart point was at an entry that shares nothing.
func (r *Rows) Complete() bool { return !r.malformed && len(r.restarts) == 0 }

// length reads a varint. One that no block could hold marks the block malformed.
func (r *Rows) length() int {
	n, width := binary.Uvarint(r.entries[r.at:])
	if width <= 0 || width > binary.MaxVarintLen32 || n > maxStoredBytes {
		r.fail()
		return 0
	}
	r.at += width
	return int(n)
}

// takeKey builds the entry's key, and reports whether it fitted the block.
func (r *Rows) takeKey(shared, unshared int, isRestart bool) bool {
	if r.malformed || shared > len(r.Key) || unshared > len(r.entries)-r.at || isRestart && shared != 0 {
		r.fail()
		return false
	}
	if isRestart {
		r.restarts = r.restarts[4:]
	}
	r.Key = append(r.Key[:shared], r.entries[r.at:r.at+unshared]...)
	r.at += unshared
	return true
}

// Next moves to the next entry. It returns false at the end, or where the block is malformed.
func (r *Rows) Next() bool {
	rest := r.entries[r.at:]
	if len(rest) == 0 {
		return false
	}
	isRestart := r.atRestart()

	var shared, unshared, valueBytes int
	if len(rest) >= 3 && rest[0]|rest[1]|rest[2] < 0x80 { // nearly always, each length is one byte
		shared, unshared, valueBytes = int(rest[0]), int(rest[1]), int(rest[2])
		r.at += 3
	} else {
		shared = r.length()
		unshared = r.length()
		valueBytes = r.length()
	}
	if r.separateValues && isRestart {
		r.valueAt = r.length()
	}
	if !r.takeKey(shared, unshared, isRestart) {
		return false
	}

	values, at := r.entries, &r.at
	if r.separateValues {
		values, at = r.values, &r.valueAt
	}
	if valueBytes > len(values)-*at {
		r.fail()
		return false
	}
	r.Value = values[*at : *at+valueBytes]
	*at += valueBytes
	return true
}

// IndexFormat is how a row block of handles is written.
type IndexFormat struct {
	// Deltas says that entries have no value length, and that one which shares
	// part of its key gives only the change in length from the block before.
	Deltas bool
	// FirstKeys says that the block's first key follows each handle.
	FirstKeys bool
}

// NextHandle moves to the next entry of an index block, and returns the block
// that it lists. It takes the handle of the entry before, or zero.
func (r *Rows) NextHandle(format IndexFormat, previous Handle) (Handle, bool) {
	if format.Deltas {
		return r.nextDelta(format, previous)
	}
	if !r.Next() {
		return Handle{}, false
	}
	fields := wire.NewDecoder(r.Value)
	h := ReadHandle(fields)
	if !fields.OK() {
		r.fail()
	}
	return h, fields.OK()
}

func (r *Rows) nextDelta(format IndexFormat, previous Handle) (Handle, bool) {
	if r.at == len(r.entries) {
		return Handle{}, false
	}
	if r.separateValues {
		r.fail()
		return Handle{}, false
	}
	isRestart := r.atRestart()
	shared := r.length()
	unshared := r.length()
	if !r.takeKey(shared, unshared, isRestart) {
		return Handle{}, false
	}

	var h Handle
	fields := wire.NewDecoder(r.entries[r.at:])
	if shared == 0 {
		h = ReadHandle(fields)
	} else {
		zigzag := fields.Uint(2 * maxStoredBytes)
		change := zigzag>>1 ^ -(zigzag & 1)
		h = Handle{Offset: previous.End(), Length: previous.Length + change}
	}
	if format.FirstKeys {
		fields.Field(maxStoredBytes)
	}
	if !fields.OK() {
		r.fail()
		return Handle{}, false
	}
	r.at = len(r.entries) - len(fields.Rest())
	return h, true
}
