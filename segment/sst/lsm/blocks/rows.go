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

// Rows walks a row block. The zero value has no entries.
type Rows struct {
	// Key and Value are valid until the next call.
	Key, Value []byte

	entries, restarts, values []byte
	at, nextRestart, valueAt  int
	separateValues, malformed bool
}

// HasReservedFlag reports a block from a RocksDB that is newer than this parser.
func HasReservedFlag(block []byte) bool {
	return len(block) >= 4 && le.Uint32(block[len(block)-4:])&reservedFlag != 0
}

// Reset starts on a block.
func (r *Rows) Reset(block []byte) {
	*r = Rows{Key: r.Key[:0]}
	ok := true
	cut := func(n uint64) []byte {
		if ok = ok && n <= uint64(len(block)); !ok {
			return make([]byte, 4)
		}
		tail := block[len(block)-int(n):]
		block = block[:len(block)-int(n)]
		return tail
	}
	last := le.Uint32(cut(4))
	var valuesAt uint32
	if r.separateValues = last&separateValuesFlag != 0; r.separateValues {
		valuesAt = le.Uint32(cut(4))
	}
	if last&hashIndexFlag != 0 {
		cut(uint64(le.Uint16(cut(2))))
	}
	r.restarts = cut(4 * uint64(last&restartCountMask))
	if r.separateValues {
		r.values = cut(uint64(len(block)) - uint64(valuesAt))
	}
	if ok && len(r.restarts) > 0 && last&reservedFlag == 0 {
		r.popRestart()
		if r.entries = block; r.nextRestart == 0 {
			if len(block) == 0 { // an empty block still has its first restart point
				r.popRestart()
			}
			return
		}
	}
	r.fail()
}

func (r *Rows) popRestart() {
	if r.nextRestart = -1; len(r.restarts) > 0 {
		// Pebble keeps a flag in the top bit.
		r.nextRestart, r.restarts = int(le.Uint32(r.restarts)&math.MaxInt32), r.restarts[4:]
	}
}

func (r *Rows) fail() bool {
	r.malformed, r.entries, r.at = true, nil, 0
	return false
}

// Complete reports, once Next has returned false, whether every length stayed
// inside the block and every restart point was at an entry that shares nothing.
func (r *Rows) Complete() bool { return !r.malformed && r.nextRestart < 0 }

// length reads a varint. One that no block could hold marks the block malformed.
func (r *Rows) length() int {
	n, width := binary.Uvarint(r.entries[r.at:])
	if width <= 0 || width > binary.MaxVarintLen32 || n > maxStoredBytes {
		r.malformed = true
		return 0
	}
	r.at += width
	return int(n)
}

func (r *Rows) takeKey(shared, unshared int, isRestart bool) bool {
	if r.malformed || shared > len(r.Key) || unshared > len(r.entries)-r.at || isRestart && shared != 0 {
		return r.fail()
	}
	if isRestart {
		r.popRestart()
	}
	r.Key = append(r.Key[:shared], r.entries[r.at:r.at+unshared]...)
	r.at += unshared
	return true
}

// Next moves to the next entry.
func (r *Rows) Next() bool {
	rest := r.entries[r.at:]
	if len(rest) == 0 {
		return false
	}
	isRestart := r.at == r.nextRestart
	var shared, unshared, valueBytes int
	if len(rest) >= 3 && rest[0]|rest[1]|rest[2] < 0x80 {
		shared, unshared, valueBytes = int(rest[0]), int(rest[1]), int(rest[2])
		r.at += 3
	} else {
		shared, unshared, valueBytes = r.length(), r.length(), r.length()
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
		return r.fail()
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

// NextHandle is Next for an index, whose last handle is in h.
func (r *Rows) NextHandle(format IndexFormat, h *Handle) bool {
	if !format.Deltas {
		if !r.Next() {
			return false
		}
		fields := wire.NewDecoder(r.Value)
		*h = ReadHandle(fields)
		return fields.OK() || r.fail()
	}
	if r.at == len(r.entries) {
		return false
	}
	isRestart := r.at == r.nextRestart
	shared, unshared := r.length(), r.length()
	if r.separateValues || !r.takeKey(shared, unshared, isRestart) {
		return r.fail()
	}
	fields := wire.NewDecoder(r.entries[r.at:])
	if shared == 0 {
		*h = ReadHandle(fields)
	} else {
		zigzag := fields.Uint(2 * maxStoredBytes)
		*h = Handle{h.End(), h.Length + (zigzag>>1 ^ -(zigzag & 1))}
	}
	if format.FirstKeys {
		fields.Field(maxStoredBytes)
	}
	r.at = len(r.entries) - len(fields.Rest())
	return fields.OK() || r.fail()
}
