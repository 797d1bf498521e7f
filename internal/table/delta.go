package table

import (
	"encoding/binary"
	"math/bits"
	"slices"
)

// To get one value out of a compressed block, a lookup must decompress all of them.
// Where values resemble one another, as records of one schema do, each can be stored
// in about the same room as a delta from one base value. A lookup then expands only its own.
//
// A delta is the value's length, and then steps until the value is that long:
//
//	length of a literal | its bytes | length of a copy | where in the base that starts
//
// The last step may end after its literal. The numbers are varints, and the empty
// value has the empty delta.
const (
	// maxDeltaValueBytes bounds a base and a value, and so what a block can expand to.
	maxDeltaValueBytes = 4 << 10
	// minCopyBytes is the shortest copy that saves room.
	minCopyBytes  = 4
	baseTableBits = 10
)

// appendExpanded appends the value that a delta stands for, unless the delta is malformed.
func appendExpanded(dst, base, delta []byte) (expanded []byte, ok bool) {
	if len(delta) == 0 {
		return dst, true
	}
	valueBytes, delta := cutLength(delta)
	if valueBytes > maxDeltaValueBytes {
		return dst, false
	}
	expanded = slices.Grow(dst, valueBytes)[:len(dst)+valueBytes]

	unfilled := expanded[len(dst):]
	for len(unfilled) > 0 {
		var n, from int
		n, delta = cutLength(delta)
		if n > len(delta) || n > len(unfilled) {
			return dst, false
		}
		copy(unfilled, delta[:n])
		unfilled, delta = unfilled[n:], delta[n:]
		if len(unfilled) == 0 {
			break
		}

		n, delta = cutLength(delta)
		from, delta = cutLength(delta)
		if from+n > len(base) || n > len(unfilled) {
			return dst, false
		}
		copy(unfilled, base[from:from+n])
		unfilled = unfilled[n:]
	}
	if len(delta) > 0 {
		return dst, false
	}
	return expanded, true
}

// cutLength reads a varint of one or two bytes. For any other, or none, it returns a
// length that no value or base has.
func cutLength(data []byte) (length int, rest []byte) {
	switch {
	case len(data) >= 1 && data[0] < 0x80:
		return int(data[0]), data[1:]
	case len(data) >= 2 && data[1] < 0x80:
		return int(data[0]&0x7f) | int(data[1])<<7, data[2:]
	}
	return maxDeltaValueBytes + 1, nil
}

// deltaEncoder finds what values have in common with one base.
type deltaEncoder struct {
	base []byte
	// starts has, by the hash of minCopyBytes bytes, the first place where the base has such bytes.
	starts [1 << baseTableBits]uint16
}

func hashForBase(word uint32) uint32 { return word * 0x9e3779b1 >> (32 - baseTableBits) }

// setBase takes a base of minCopyBytes to maxDeltaValueBytes, which must not change while it is in use.
func (e *deltaEncoder) setBase(base []byte) {
	e.base = base
	clear(e.starts[:])
	for i := len(base) - minCopyBytes; i >= 0; i-- {
		e.starts[hashForBase(le.Uint32(base[i:]))] = uint16(i)
	}
}

// appendDelta appends the delta of a value of up to maxDeltaValueBytes.
func (e *deltaEncoder) appendDelta(dst, value []byte) []byte {
	if len(value) == 0 {
		return dst
	}
	dst = binary.AppendUvarint(dst, uint64(len(value)))

	copiedTo := 0 // in the base, by the last copy
	for len(value) > 0 {
		literalBytes, from := e.findCopy(value, copiedTo)
		dst = binary.AppendUvarint(dst, uint64(literalBytes))
		dst = append(dst, value[:literalBytes]...)
		value = value[literalBytes:]
		if len(value) == 0 {
			break
		}

		copyBytes := sharedBytes(value, e.base[from:])
		dst = binary.AppendUvarint(dst, uint64(copyBytes))
		dst = binary.AppendUvarint(dst, uint64(from))
		value = value[copyBytes:]
		copiedTo = from + copyBytes
	}
	return dst
}

// findCopy returns an early place in rest from which the base has at least minCopyBytes,
// and where it has them. If it finds none, the place is the end of rest.
func (e *deltaEncoder) findCopy(rest []byte, copiedTo int) (at, from int) {
	base := e.base
	// Only every other place is tried, and a match is then followed backwards.
	for at = 0; at+minCopyBytes <= len(rest); at += 2 {
		word := le.Uint32(rest[at:])
		from = int(e.starts[hashForBase(word)])
		if le.Uint32(base[from:]) != word {
			continue
		}

		// A field often has the same length as in the base. The match that is level
		// with the last copy is then the long one.
		level := copiedTo + at
		if level+minCopyBytes <= len(base) && le.Uint32(base[level:]) == word {
			from = level
		}
		for at > 0 && from > 0 && rest[at-1] == base[from-1] {
			at--
			from--
		}
		return at, from
	}
	return len(rest), 0
}

// sharedBytes is commonPrefix for runs that are often long.
func sharedBytes(a, b []byte) int {
	n := 0
	for n+8 <= len(a) && n+8 <= len(b) {
		if differ := le.Uint64(a[n:]) ^ le.Uint64(b[n:]); differ != 0 {
			return n + bits.TrailingZeros64(differ)/8
		}
		n += 8
	}
	return n + commonPrefix(a[n:], b[n:])
}
