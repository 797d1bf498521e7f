// Package encoding decodes the values and levels of a Parquet page, one at a time.
//
// A few bytes of runs or deltas can stand for billions of values, so nothing
// here allocates by a count that the page claims. parquet-go's decoders expand
// a whole page at once, and read the deltas of INT32 in 32 bits, where DuckDB
// writes more.
package encoding

import (
	"encoding/binary"
	"errors"
	"fmt"

	"github.com/parquet-go/parquet-go/format"
)

// Decoder gives the values of a page that are not null.
type Decoder interface {
	// Next returns a value as PLAIN has it, without a length, and a boolean as
	// one byte. It is valid until the next call.
	Next() ([]byte, error)
}

// Type is a column's physical type.
type Type struct {
	Kind format.Type
	// WidthBytes is the length of every value, or 0 for BYTE_ARRAY.
	WidthBytes int
}

// NewType returns the type of a column. Only FIXED_LEN_BYTE_ARRAY has a use for lengthBytes.
func NewType(kind format.Type, lengthBytes int) (Type, error) {
	switch {
	case kind == format.Boolean:
		return Type{kind, 1}, nil
	case kind == format.Int32, kind == format.Float:
		return Type{kind, 4}, nil
	case kind == format.Int64, kind == format.Double:
		return Type{kind, 8}, nil
	case kind == format.Int96:
		return Type{kind, 12}, nil
	case kind == format.ByteArray:
		return Type{kind, 0}, nil
	case kind != format.FixedLenByteArray:
		return Type{}, fmt.Errorf("the physical type %d is unknown", kind)
	case lengthBytes <= 0:
		return Type{}, fmt.Errorf("a column's values are %d bytes long", lengthBytes)
	default:
		return Type{kind, lengthBytes}, nil
	}
}

// OldDictionary is PLAIN_DICTIONARY, which version 1 files name for a dictionary and for the pages that refer to it.
const OldDictionary format.Encoding = 2

// UsesDictionary reports whether a data page in that encoding holds indexes into its chunk's dictionary.
func UsesDictionary(e format.Encoding) bool { return e == OldDictionary || e == format.RLEDictionary }

var errShort = errors.New("a page has fewer values than it claims")

// NewDecoder returns the decoder of a page's values, which keeps data. The
// dictionary is the chunk's, or nil.
func NewDecoder(e format.Encoding, t Type, data []byte, dictionary *Dictionary) (Decoder, error) {
	isInteger := t.Kind == format.Int32 || t.Kind == format.Int64
	isBytes := t.Kind == format.ByteArray || t.Kind == format.FixedLenByteArray
	switch {
	case e == format.Plain:
		return newPlain(t, data), nil
	case UsesDictionary(e):
		return newIndexes(data, dictionary)
	case e == format.RLE && t.Kind == format.Boolean:
		return newBooleanRuns(data)
	case e == format.DeltaBinaryPacked && isInteger:
		return newDeltaIntegers(t, data)
	case e == format.DeltaLengthByteArray && isBytes:
		return newDeltaLengths(t, data)
	case e == format.DeltaByteArray && isBytes:
		return newDeltaPrefixes(t, data)
	case e == format.ByteStreamSplit && t.WidthBytes > 0:
		return newStreams(t, data)
	default:
		return nil, fmt.Errorf("%w: the encoding %d (%s) for %s", errors.ErrUnsupported, e, e, t.Kind)
	}
}

// Skip passes over the next n values.
func Skip(d Decoder, n uint64) error {
	if x, isIndexes := d.(*indexes); isIndexes {
		if !x.runs.skip(n) {
			return errShort
		}
		return nil
	}
	for range n {
		if _, err := d.Next(); err != nil {
			return err
		}
	}
	return nil
}

// cutSized cuts bytes that follow their length, which takes four bytes.
func cutSized(data []byte) (body, rest []byte, ok bool) {
	if len(data) < 4 {
		return nil, nil, false
	}
	end := 4 + uint64(binary.LittleEndian.Uint32(data))
	if end > uint64(len(data)) {
		return nil, nil, false
	}
	return data[4:end:end], data[end:], true
}

// unpack returns the width bits, at most 64, that start at a bit of data. Bits
// count from a byte's low end. It returns false if data ends before they do.
func unpack(data []byte, bit uint64, width uint) (uint64, bool) {
	if bit+uint64(width) > 8*uint64(len(data)) {
		return 0, false
	}
	data = data[bit/8:]
	if len(data) < 9 {
		var padded [9]byte
		copy(padded[:], data)
		data = padded[:]
	}
	shift := bit % 8
	word := binary.LittleEndian.Uint64(data)>>shift | uint64(data[8])<<(64-shift)
	return word & (1<<width - 1), true
}
