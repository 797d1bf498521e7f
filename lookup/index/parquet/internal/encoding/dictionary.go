package encoding

import (
	"errors"
	"fmt"

	"github.com/parquet-go/parquet-go/format"
)

// Dictionary is the distinct values of a column chunk, to which its pages refer by index.
type Dictionary struct {
	data       []byte
	count      uint32
	widthBytes int
	starts     []uint32 // of BYTE_ARRAY: where each value's length is, and then the end of the last
}

// NewDictionary reads count values from a dictionary page, and keeps data. For
// BYTE_ARRAY it takes four more bytes for each value.
func NewDictionary(t Type, data []byte, count int) (*Dictionary, error) {
	d := &Dictionary{data: data, count: uint32(count), widthBytes: t.WidthBytes}
	var complete bool
	switch {
	case count < 0:
	case t.Kind == format.ByteArray:
		complete = d.findStarts()
	case t.Kind == format.Boolean:
		complete = count <= 2 && d.spreadBits()
	default:
		complete = count <= len(data)/t.WidthBytes
	}
	if !complete {
		return nil, fmt.Errorf("a dictionary does not have the %d values that it claims", count)
	}
	return d, nil
}

func (d *Dictionary) findStarts() bool {
	if int(d.count) > len(d.data)/4 {
		return false
	}
	d.starts = make([]uint32, d.count+1)
	rest := d.data
	for i := range d.count {
		var ok bool
		_, rest, ok = cutSized(rest)
		if !ok {
			return false
		}
		d.starts[i+1] = uint32(len(d.data) - len(rest))
	}
	return true
}

// spreadBits gives each of the two booleans a byte.
func (d *Dictionary) spreadBits() bool {
	pair, ok := unpack(d.data, 0, uint(d.count))
	d.data = []byte{byte(pair & 1), byte(pair >> 1)}
	return ok
}

func (d *Dictionary) at(i uint32) []byte {
	if d.starts != nil {
		end := d.starts[i+1]
		return d.data[d.starts[i]+4 : end : end]
	}
	end := (int(i) + 1) * d.widthBytes
	return d.data[end-d.widthBytes : end : end]
}

// Sift returns a dictionary that has the byte 1 in place of each value that
// keep accepts, and 0 in place of the others. It also reports whether there is any 1.
func (d *Dictionary) Sift(keep func(value []byte) bool) (verdicts *Dictionary, keepsAny bool) {
	verdicts = &Dictionary{data: make([]byte, d.count), count: d.count, widthBytes: 1}
	for i := range d.count {
		if keep(d.at(i)) {
			verdicts.data[i] = 1
			keepsAny = true
		}
	}
	return verdicts, keepsAny
}

// indexes is a page of indexes into a dictionary: their width in bits, and then runs.
type indexes struct {
	runs       Runs
	dictionary *Dictionary
}

func newIndexes(data []byte, dictionary *Dictionary) (Decoder, error) {
	switch {
	case dictionary == nil:
		return nil, errors.New("a page refers to a dictionary, and its column has none")
	case len(data) == 0:
		return nil, errShort
	case data[0] > 32:
		return nil, fmt.Errorf("indexes into a dictionary are %d bits wide", data[0])
	}
	return &indexes{runs: Runs{data: data[1:], width: uint(data[0])}, dictionary: dictionary}, nil
}

func (x *indexes) Next() ([]byte, error) {
	d := x.dictionary
	i, ok := x.runs.Next()
	switch {
	case !ok:
		return nil, errShort
	case i >= d.count:
		return nil, fmt.Errorf("a page refers to value %d of a dictionary of %d", i, d.count)
	default:
		return d.at(i), nil
	}
}
