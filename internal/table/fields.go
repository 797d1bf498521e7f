package table

import "encoding/binary"

// AppendField appends data after its length.
func AppendField(dst, data []byte) []byte {
	return append(binary.AppendUvarint(dst, uint64(len(data))), data...)
}

// Fields reads varints and byte strings. After a field that is cut short or
// over its limit, OK is false and every read gives zero.
type Fields struct {
	rest []byte
	bad  bool
}

// NewFields reads from data, which the results alias.
func NewFields(data []byte) *Fields { return &Fields{rest: data} }

// OK reports whether every read so far succeeded.
func (f *Fields) OK() bool { return !f.bad }

// Rest returns what has not been read.
func (f *Fields) Rest() []byte { return f.rest }

// Uint reads a varint of at most limit.
func (f *Fields) Uint(limit uint64) uint64 {
	v, n := binary.Uvarint(f.rest)
	if n <= 0 || v > limit {
		*f = Fields{bad: true}
		return 0
	}
	f.rest = f.rest[n:]
	return v
}

// Take reads n bytes.
func (f *Fields) Take(n int) []byte {
	if n > len(f.rest) {
		*f = Fields{bad: true}
		return nil
	}
	data := f.rest[:n:n]
	f.rest = f.rest[n:]
	return data
}

// Key reads what AppendField wrote, up to the longest key.
func (f *Fields) Key() []byte { return f.Take(int(f.Uint(MaxKeyBytes))) }
