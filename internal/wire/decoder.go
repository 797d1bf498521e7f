package wire

import (
	"encoding/binary"
	"math"

	"github.com/skipstone/skipstone/internal/fault"
)

// AppendCount appends a number that is not negative as a varint.
func AppendCount[N ~int | ~int64 | ~uint32 | ~uint64](dst []byte, n N) []byte {
	return binary.AppendUvarint(dst, uint64(n))
}

// AppendField appends data after its length.
func AppendField[T ~[]byte | ~string](dst []byte, data T) []byte {
	return append(AppendCount(dst, len(data)), data...)
}

// Decoder reads little-endian fields. After the first one that is cut short,
// over its limit or refused by Require, every read gives zero, so a parser
// need only ask for Err at its end.
type Decoder struct {
	data []byte
	at   int // unlike a slice, it advances without a write barrier
	err  error
}

// NewDecoder reads from data, which the results alias.
func NewDecoder(data []byte) *Decoder { return &Decoder{data: data} }

// OK reports whether every read so far succeeded.
func (d *Decoder) OK() bool { return d.err == nil }

// Err returns the first fault, with its offset in the data and no file.
func (d *Decoder) Err() error { return d.err }

// Rest returns what has not been read.
func (d *Decoder) Rest() []byte { return d.data[d.at:] }

// Require fails the decoder unless ok, and reports whether it is still sound.
func (d *Decoder) Require(ok bool, problem string) bool {
	if !ok && d.err == nil {
		d.Fail(fault.Damaged("", int64(d.at), "%s", problem))
	}
	return d.err == nil
}

// Fail fails the decoder with the error of a nested parser, unless that is nil.
func (d *Decoder) Fail(err error) {
	if err != nil && d.err == nil {
		*d = Decoder{err: err}
	}
}

// Finish returns the first fault, and counts bytes left unread as one.
func (d *Decoder) Finish() error {
	d.Require(d.at == len(d.data), "bytes after the last field")
	return d.err
}

// Uint reads a varint of at most limit.
func (d *Decoder) Uint(limit uint64) uint64 {
	v, n := binary.Uvarint(d.Rest())
	if n <= 0 || v > limit {
		d.Require(false, "a number is out of range")
		return 0
	}
	d.at += n
	return v
}

// Size reads a varint so small that the sum of two cannot overflow.
func (d *Decoder) Size() int64 { return int64(d.Uint(math.MaxInt64 / 2)) }

// Count reads how many entries follow, each of at least entryBytes. So what
// it makes a parser allocate is bounded by the length of the data.
func (d *Decoder) Count(entryBytes int) int {
	most := len(d.Rest()) / entryBytes
	return int(d.Uint(uint64(most)))
}

// Take reads n bytes.
func (d *Decoder) Take(n int) []byte {
	if uint(n) > uint(len(d.Rest())) {
		d.Require(false, "a field runs past the end")
		return nil
	}
	data := d.Rest()[:n:n]
	d.at += n
	return data
}

// Field reads a length and then that many bytes, of which there may be at most
// limitBytes. AppendField writes such a field.
func (d *Decoder) Field(limitBytes int) []byte {
	length := d.Uint(uint64(limitBytes))
	return d.Take(int(length))
}

// fixed reads a number of n ≤ 8 bytes.
func (d *Decoder) fixed(n int) uint64 {
	var word [8]byte
	copy(word[:], d.Take(n))
	return le.Uint64(word[:])
}

// Uint8 reads a byte.
func (d *Decoder) Uint8() uint8 { return uint8(d.fixed(1)) }

// Uint32 reads four bytes.
func (d *Decoder) Uint32() uint32 { return uint32(d.fixed(4)) }

// Uint64 reads eight bytes.
func (d *Decoder) Uint64() uint64 { return d.fixed(8) }

// Float64 reads an IEEE 754 binary64.
func (d *Decoder) Float64() float64 { return math.Float64frombits(d.Uint64()) }

// CheckVersion refuses a format version that is zero or above the known one.
// Check the checksum first, so that a flipped bit is not taken for a newer format.
func CheckVersion(what string, version, known uint64) error {
	switch {
	case version > known:
		return fault.Newer("", 0, what, version, known)
	case version == 0:
		return fault.Damaged("", 0, "%s format version 0", what)
	}
	return nil
}
