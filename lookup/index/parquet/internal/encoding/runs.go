package encoding

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"math/bits"

	"github.com/parquet-go/parquet-go/format"
)

// Runs decodes the hybrid of run lengths and bit packing, which holds levels,
// booleans and indexes into a dictionary. Each run starts with a varint:
//
//	count<<1       one value in whole bytes, which stands count times
//	groups<<1 | 1  eight packed values for each group
type Runs struct {
	data  []byte // after the current run
	width uint   // of a value, in bits

	repeats uint64 // how often value is still to be given
	value   uint32

	packed     []byte
	packedLeft uint64
	bit        uint64 // of the next value in packed
}

// NewLevels returns the levels of a version 2 page, which go up to highest. If
// that is 0, none are stored and all are 0.
func NewLevels(data []byte, highest uint8) Runs {
	if highest == 0 {
		return Runs{repeats: math.MaxUint64}
	}
	return Runs{data: data, width: uint(bits.Len8(highest))}
}

// CutLevels takes the levels of count values from the start of a version 1 page.
func CutLevels(e format.Encoding, data []byte, highest uint8, count int) (levels Runs, rest []byte, err error) {
	switch {
	case highest == 0:
		return NewLevels(nil, 0), data, nil
	case e == format.RLE:
		body, rest, ok := cutSized(data)
		if !ok {
			return Runs{}, nil, errors.New("a page ends within its levels")
		}
		return NewLevels(body, highest), rest, nil
	case e == format.BitPacked:
		return cutOldLevels(data, uint(bits.Len8(highest)), uint64(count))
	default:
		return Runs{}, nil, fmt.Errorf("%w: the encoding %d (%s) for levels", errors.ErrUnsupported, e, e)
	}
}

// cutOldLevels takes levels in the retired BIT_PACKED encoding, whose bits count
// from the high end, and turns them into one packed run.
func cutOldLevels(data []byte, width uint, count uint64) (Runs, []byte, error) {
	totalBits := count * uint64(width)
	sizeBytes := (totalBits + 7) / 8
	if sizeBytes > uint64(len(data)) {
		return Runs{}, nil, errors.New("a page ends within its levels")
	}

	packed := make([]byte, sizeBytes)
	for from := range totalBits {
		inValue := from % uint64(width)
		to := from - inValue + uint64(width) - 1 - inValue
		packed[to/8] |= (data[from/8] >> (7 - from%8) & 1) << (to % 8)
	}
	return Runs{width: width, packed: packed, packedLeft: count}, data[sizeBytes:], nil
}

// Next returns the next value, or false if the bytes have no more.
func (r *Runs) Next() (uint32, bool) {
	if r.repeats == 0 {
		return r.nextSlowly()
	}
	r.repeats--
	return r.value, true
}

func (r *Runs) nextSlowly() (uint32, bool) {
	for r.packedLeft == 0 {
		if !r.startRun() {
			return 0, false
		}
		if r.repeats > 0 {
			r.repeats--
			return r.value, true
		}
	}
	value, ok := unpack(r.packed, r.bit, r.width)
	r.bit += uint64(r.width)
	r.packedLeft--
	return uint32(value), ok
}

// Count passes over n values, and returns how many of them equal wanted. It
// returns false if the bytes have fewer.
func (r *Runs) Count(n uint64, wanted uint32) (equal uint64, ok bool) {
	for n > 0 {
		value, ok := r.Next()
		if !ok {
			return 0, false
		}
		repeats := min(r.repeats, n-1)
		r.repeats -= repeats
		n -= 1 + repeats
		if value == wanted {
			equal += 1 + repeats
		}
	}
	return equal, true
}

// skip passes over n values without decoding them.
func (r *Runs) skip(n uint64) bool {
	for {
		repeats := min(r.repeats, n)
		r.repeats -= repeats
		packed := min(r.packedLeft, n-repeats)
		r.packedLeft -= packed
		r.bit += packed * uint64(r.width)

		n -= repeats + packed
		if n == 0 {
			return true
		}
		if !r.startRun() {
			return false
		}
	}
}

func (r *Runs) startRun() bool {
	header, n := binary.Uvarint(r.data)
	if n <= 0 || header > math.MaxUint32 {
		return false
	}
	r.data = r.data[n:]
	count := header >> 1

	if header&1 == 1 {
		// Some writers leave out the padding of the last group.
		sizeBytes := min(count*uint64(r.width), uint64(len(r.data)))
		r.packed = r.data[:sizeBytes]
		r.data = r.data[sizeBytes:]
		r.packedLeft = 8 * count
		r.bit = 0
		return true
	}

	sizeBytes := (r.width + 7) / 8
	value, ok := unpack(r.data, 0, 8*sizeBytes)
	if !ok {
		return false
	}
	r.data = r.data[sizeBytes:]
	r.value = uint32(value)
	r.repeats = count
	return true
}

// booleanRuns is booleans as runs, which follow their length.
type booleanRuns struct {
	runs  Runs
	value [1]byte
}

func newBooleanRuns(data []byte) (Decoder, error) {
	body, _, ok := cutSized(data)
	if !ok {
		return nil, errShort
	}
	return &booleanRuns{runs: Runs{data: body, width: 1}}, nil
}

func (b *booleanRuns) Next() ([]byte, error) {
	bit, ok := b.runs.Next()
	if !ok {
		return nil, errShort
	}
	b.value[0] = byte(bit)
	return b.value[:], nil
}
