package filters

import "math/bits"

// RocksDB's filters use XXPH3, a preview of XXH3 that it froze. It has the
// secret and the primes of the released hash and gives other results, so no
// library has it.
const (
	prime1, prime2, prime3 uint64 = 11400714785074694791, 14029467366897019727, 1609587929392839161
	prime4, prime5         uint64 = 9650029242287828579, 2870177450012600261

	small1, small2, small3 uint64 = 2654435761, 2246822519, 3266489917
)

var secret = []byte("" +
	"\xb8\xfe\x6c\x39\x23\xa4\x4b\xbe\x7c\x01\x81\x2c\xf7\x21\xad\x1c\xde\xd4\x6d\xe9\x83\x90\x97\xdb" +
	"\x72\x40\xa4\xa4\xb7\xb3\x67\x1f\xcb\x79\xe6\x4e\xcc\xc0\xe5\x78\x82\x5a\xd0\x7d\xcc\xff\x72\x21" +
	"\xb8\x08\x46\x74\xf7\x43\x24\x8e\xe0\x35\x90\xe6\x81\x3a\x26\x4c\x3c\x28\x52\xbb\x91\xc3\x00\xcb" +
	"\x88\xd0\x65\x8b\x1b\x53\x2e\xa3\x71\x64\x48\x97\xa2\x0d\xf9\x4e\x38\x19\xef\x46\xa9\xde\xac\xd8" +
	"\xa8\xfa\x76\x3f\xe3\x9c\x34\x3f\xf9\xdc\xbb\xc7\xc7\x0b\x4f\x1d\x8a\x51\xe0\x4b\xcd\xb4\x59\x31" +
	"\xc8\x9f\x7e\xc9\xd9\x78\x73\x64\xea\xc5\xac\x83\x34\xd3\xeb\xc3\xc5\x81\xa0\xff\xfa\x13\x63\xeb" +
	"\x17\x0d\xdd\x51\xb7\xf0\xda\x49\xd3\x16\x55\x26\x29\xd4\x68\x9e\x2b\x16\xbe\x58\x7d\x47\xa1\xfc" +
	"\x8f\xf8\xb8\xd1\x7a\xd0\x31\xce\x45\xcb\x3a\x8f\x95\x16\x04\x28\xaf\xd7\xfb\xca\xbb\x4b\x40\x7e")

func secretAt(offset int) uint64 { return le.Uint64(secret[offset:]) }

func fold(a, b uint64) uint64 {
	high, low := bits.Mul64(a, b)
	return high ^ low
}

func avalanche(h uint64) uint64 {
	h = (h ^ h>>37) * prime3
	return h ^ h>>32
}

func mix16(key []byte, secretOffset int) uint64 {
	return fold(le.Uint64(key)^secretAt(secretOffset), le.Uint64(key[8:])^secretAt(secretOffset+8))
}

// xxph3 has a formula for each range of lengths.
func xxph3(key []byte) uint64 {
	n := len(key)
	h := uint64(n) * prime1
	switch {
	case n == 0:
		return fold(secretAt(0), prime2)
	case n <= 3:
		packed := uint32(key[0]) | uint32(key[n/2])<<8 | uint32(key[n-1])<<16 | uint32(n)<<24
		h = uint64(packed^le.Uint32(secret)) * prime1
	case n <= 8:
		x := (uint64(le.Uint32(key)) | uint64(le.Uint32(key[n-4:]))<<32) ^ secretAt(0)
		y := uint64(n) + (x^x>>51)*small1
		h = (y ^ y>>47) * prime2
	case n <= 16:
		a := le.Uint64(key) ^ secretAt(0)
		b := le.Uint64(key[n-8:]) ^ secretAt(8)
		h = uint64(n) + a + b + fold(a, b)
	case n <= 128:
		for i := 0; 32*i < n; i++ {
			h += mix16(key[16*i:], 32*i) + mix16(key[n-16-16*i:], 32*i+16)
		}
	case n <= 240:
		for i := range 8 {
			h += mix16(key[16*i:], 16*i)
		}
		h = avalanche(h)
		for i := 8; i < n/16; i++ {
			h += mix16(key[16*i:], 16*(i-8)+3)
		}
		h += mix16(key[n-16:], 119)
	default:
		h += sumStripes(key)
	}
	return avalanche(h)
}

// sumStripes hashes a long key in eight lanes, 64 bytes at a time.
func sumStripes(key []byte) uint64 {
	lanes := [8]uint64{small3, prime1, prime2, prime3, prime4, small2, prime5, small1}
	addStripe := func(stripe []byte, secretOffset int) {
		for i := range lanes {
			word := le.Uint64(stripe[8*i:])
			x := word ^ secretAt(secretOffset+8*i)
			lanes[i] += word + uint64(uint32(x))*(x>>32)
		}
	}

	for j := range len(key) / 64 {
		addStripe(key[64*j:], 8*(j%16))
		if j%16 == 15 {
			for i, lane := range lanes {
				lanes[i] = (lane ^ lane>>47 ^ secretAt(128+8*i)) * small1
			}
		}
	}
	if len(key)%64 != 0 {
		addStripe(key[len(key)-64:], 121)
	}

	var sum uint64
	for i := range 4 {
		sum += fold(lanes[2*i]^secretAt(11+16*i), lanes[2*i+1]^secretAt(19+16*i))
	}
	return sum
}
