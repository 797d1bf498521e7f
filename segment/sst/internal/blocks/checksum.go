package blocks

import (
	"hash/crc32"
	"math/bits"

	"github.com/cespare/xxhash/v2"
	"github.com/zeebo/xxh3"
)

// Checksum is a kind of checksum, by its number in a table's footer.
type Checksum uint8

// The kinds of checksum. NoChecksum stores zero.
const (
	NoChecksum Checksum = iota
	CRC32C
	XXH32
	XXH64
	XXH3
)

func (c Checksum) of(data []byte) uint32 {
	switch c {
	case CRC32C:
		return MaskedCRC(data)
	case XXH32:
		return xxh32(data)
	case XXH64:
		return uint32(xxhash.Sum64(data))
	case XXH3:
		// RocksDB mixes the last byte in afterwards, to hash a block where it lies.
		last := len(data) - 1
		return uint32(xxh3.Hash(data[:last])) ^ uint32(data[last])*0x6b9083d9
	}
	return 0
}

const crcMask = 0xa282ead8

// ExtendCRC adds data to a CRC-32C. MakeTable builds its table once, on first use.
func ExtendCRC(crc uint32, data []byte) uint32 {
	return crc32.Update(crc, crc32.MakeTable(crc32.Castagnoli), data)
}

// MaskedCRC returns the CRC-32C of data in the form that all three engines store.
func MaskedCRC(data []byte) uint32 { return bits.RotateLeft32(ExtendCRC(0, data), 17) + crcMask }

// UnmaskCRC returns the plain CRC-32C of a stored one.
func UnmaskCRC(masked uint32) uint32 { return bits.RotateLeft32(masked-crcMask, -17) }

// xxh32 is XXH32 with the seed 0. The maintained Go libraries export only the
// 64-bit hashes.
func xxh32(data []byte) uint32 {
	const p1, p2, p3, p4, p5 uint32 = 2654435761, 2246822519, 3266489917, 668265263, 374761393
	length := uint32(len(data))

	h := p5
	if len(data) >= 16 {
		lanes := [4]uint32{p1, p2, 0, 0}
		lanes[0] += p2
		lanes[3] -= p1
		for ; len(data) >= 16; data = data[16:] {
			for i := range lanes {
				lanes[i] = bits.RotateLeft32(lanes[i]+le.Uint32(data[4*i:])*p2, 13) * p1
			}
		}
		h = bits.RotateLeft32(lanes[0], 1) + bits.RotateLeft32(lanes[1], 7) +
			bits.RotateLeft32(lanes[2], 12) + bits.RotateLeft32(lanes[3], 18)
	}
	h += length

	for ; len(data) >= 4; data = data[4:] {
		h = bits.RotateLeft32(h+le.Uint32(data)*p3, 17) * p4
	}
	for _, b := range data {
		h = bits.RotateLeft32(h+uint32(b)*p5, 11) * p1
	}

	h = (h ^ h>>15) * p2
	h = (h ^ h>>13) * p3
	return h ^ h>>16
}
