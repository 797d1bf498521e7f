package encoding

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
)

// deltas decodes DELTA_BINARY_PACKED:
//
//	header  varints: values in a block, miniblocks in a block, values in all, the first value
//	block   the least delta, a byte of bit width for each miniblock, the miniblocks
//
// A miniblock packs what each delta has over the least. All sums are in 64 bits,
// and wrap. An INT32 is their low half, whether its writer wrapped in 32 bits or,
// like DuckDB, used more.
type deltas struct {
	data                     []byte // after the current miniblock
	miniblocks, perMiniblock uint64

	left    uint64 // values that are still to be given
	started bool   // the first has been
	last    uint64

	least  uint64
	widths []byte // of the block's miniblocks after the current one

	packed     []byte
	width      uint
	bit        uint64
	packedLeft uint64
}

var errDeltaHeader = errors.New("the header of a page's deltas is not valid")

func newDeltas(data []byte) (deltas, error) {
	var header [3]uint64
	for i := range header {
		value, n := binary.Uvarint(data)
		if n <= 0 || value > math.MaxInt32 {
			return deltas{}, errDeltaHeader
		}
		header[i] = value
		data = data[n:]
	}
	perBlock, miniblocks, count := header[0], header[1], header[2]
	first, n := binary.Varint(data)
	if n <= 0 || perBlock == 0 || miniblocks == 0 || perBlock%(8*miniblocks) != 0 {
		return deltas{}, errDeltaHeader
	}
	return deltas{data: data[n:], miniblocks: miniblocks, perMiniblock: perBlock / miniblocks, left: count, last: uint64(first)}, nil
}

func (d *deltas) next() (uint64, bool) {
	if d.left == 0 {
		return 0, false
	}
	d.left--
	if !d.started {
		d.started = true
		return d.last, true
	}

	if d.packedLeft == 0 && !d.startMiniblock() {
		return 0, false
	}
	excess, ok := unpack(d.packed, d.bit, d.width)
	d.bit += uint64(d.width)
	d.packedLeft--
	d.last += d.least + excess
	return d.last, ok
}

func (d *deltas) startMiniblock() bool {
	if len(d.widths) == 0 {
		least, n := binary.Varint(d.data)
		if n <= 0 || uint64(len(d.data)-n) < d.miniblocks {
			return false
		}
		d.least = uint64(least)
		d.widths = d.data[n:][:d.miniblocks]
		d.data = d.data[n:][d.miniblocks:]
	}

	d.width = uint(d.widths[0])
	d.widths = d.widths[1:]
	// Some writers leave out the padding of the last miniblock.
	sizeBytes := min(d.perMiniblock*uint64(d.width)/8, uint64(len(d.data)))
	d.packed = d.data[:sizeBytes]
	d.data = d.data[sizeBytes:]
	d.packedLeft = d.perMiniblock
	d.bit = 0
	return d.width <= 64
}

// cutDeltas takes deltas from the start of data, and finds what follows them.
func cutDeltas(data []byte) (d deltas, rest []byte, err error) {
	d, err = newDeltas(data)
	if err != nil {
		return deltas{}, nil, err
	}
	ahead := d
	for passed := uint64(1); passed < d.left; passed += d.perMiniblock {
		if !ahead.startMiniblock() {
			return deltas{}, nil, errShort
		}
	}
	return d, ahead.data, nil
}

// deltaIntegers is a page of INT32 or INT64.
type deltaIntegers struct {
	deltas     deltas
	widthBytes int
	value      [8]byte
}

func newDeltaIntegers(t Type, data []byte) (Decoder, error) {
	d, err := newDeltas(data)
	return &deltaIntegers{deltas: d, widthBytes: t.WidthBytes}, err
}

func (d *deltaIntegers) Next() ([]byte, error) {
	value, ok := d.deltas.next()
	if !ok {
		return nil, errShort
	}
	binary.LittleEndian.PutUint64(d.value[:], value)
	return d.value[:d.widthBytes], nil
}

// deltaLengths is DELTA_LENGTH_BYTE_ARRAY: the lengths of all values, and then their bytes.
type deltaLengths struct {
	lengths deltas
	data    []byte
	t       Type
}

func newDeltaLengths(t Type, data []byte) (*deltaLengths, error) {
	lengths, rest, err := cutDeltas(data)
	return &deltaLengths{lengths: lengths, data: rest, t: t}, err
}

func (d *deltaLengths) Next() ([]byte, error) {
	length, ok := d.lengths.next()
	end := uint64(uint32(length))
	if !ok || end > uint64(len(d.data)) {
		return nil, errShort
	}
	value := d.data[:end:end]
	d.data = d.data[end:]
	return value, d.t.checkWidth(value)
}

// deltaPrefixes is DELTA_BYTE_ARRAY: how much each value shares with the one
// before, and then the rest of each.
type deltaPrefixes struct {
	shared   deltas
	suffixes *deltaLengths
	value    []byte // never longer than all the suffixes together
	t        Type
}

func newDeltaPrefixes(t Type, data []byte) (Decoder, error) {
	shared, rest, err := cutDeltas(data)
	if err != nil {
		return nil, err
	}
	suffixes, err := newDeltaLengths(Type{}, rest)
	return &deltaPrefixes{shared: shared, suffixes: suffixes, t: t}, err
}

func (d *deltaPrefixes) Next() ([]byte, error) {
	length, ok := d.shared.next()
	if !ok {
		return nil, errShort
	}
	sharedBytes := uint64(uint32(length))
	if sharedBytes > uint64(len(d.value)) {
		return nil, fmt.Errorf("a value shares %d bytes with one of %d", sharedBytes, len(d.value))
	}
	suffix, err := d.suffixes.Next()
	if err != nil {
		return nil, err
	}
	d.value = append(d.value[:sharedBytes], suffix...)
	return d.value, d.t.checkWidth(d.value)
}

func (t Type) checkWidth(value []byte) error {
	if t.WidthBytes != 0 && len(value) != t.WidthBytes {
		return fmt.Errorf("a column of %d bytes has a value of %d", t.WidthBytes, len(value))
	}
	return nil
}
