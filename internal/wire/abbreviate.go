package wire

import "encoding/binary"

// Abbreviate returns the first eight bytes of key, padded with zeros, as a
// number. Where two abbreviations differ, they order their keys.
func Abbreviate(key []byte) uint64 {
	if len(key) >= 8 {
		return binary.BigEndian.Uint64(key)
	}
	var padded [8]byte
	copy(padded[:], key)
	return binary.BigEndian.Uint64(padded[:])
}
