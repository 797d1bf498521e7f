package filter

import (
	"unsafe"

	"github.com/skipstone/skipstone/internal/fault"
)

// Filter is a verified block in memory. It never changes. A nil or zero
// Filter knows nothing, so it answers "maybe".
type Filter struct {
	saltedBody
	header Header
	kernel Kind // header.Kind, if this processor can run the kernels
}

// saltedBody is an alias, so that the compiler checks it against the layout
// that probeBlockedKeyAVX2 was generated for.
type saltedBody = struct {
	body      []byte
	mixedSalt uint64 // for Blocked
}

// Open verifies a block and copies it.
func Open(block []byte) (*Filter, error) {
	h, body, err := Unseal(block)
	if err != nil {
		return nil, err
	}
	d := designOf(h.Kind)
	if d == nil {
		return nil, unknownKind(h.Kind)
	}
	if h.Keys > MaxKeys || !d.wellFormed(h, body) {
		return nil, fault.Damaged("", HeaderBytes, "filter body of %d bytes does not agree with its header", len(body))
	}

	f := &Filter{header: h, saltedBody: saltedBody{mixedSalt: Mix(h.Salt)}}
	if hasAVX2 {
		f.kernel = h.Kind
	}
	if h.Kind == Blocked {
		f.body = Allocate(len(body))
	} else {
		const spareBytes = 8 // which BloomBits promises
		f.body = allocate(len(body) + spareBytes)[:len(body)]
	}
	copy(f.body, body)
	return f, nil
}

// MayContain reports false only if key was never added. It goes to the kernels
// directly, since each call on the way would add a tenth to a probe, and skips
// the check for stack space, which its callees make.
//
//go:nosplit
func (f *Filter) MayContain(key []byte) bool {
	if f == nil {
		return true
	}
	if hasKernels && f.kernel == Blocked {
		return probeBlockedKeyAVX2(&f.saltedBody, unsafe.SliceData(key), len(key))
	}
	hash := Hash(key)
	x := Remix(hash, f.header.Salt)
	if f.header.Kind == Bloom {
		return probeBloom(f.body, int(f.header.Param), x)
	}
	if hasKernels && f.kernel == Ribbon {
		if passes, decided := probeRibbonAVX2(unsafe.SliceData(f.body), len(f.body), uint64(f.header.Param), x); decided {
			return passes
		}
	}
	return f.MayContainHash(hash)
}

// MayContainHash reports false only if no added key had this Hash.
func (f *Filter) MayContainHash(hash uint64) bool {
	if f == nil {
		return true
	}
	switch f.header.Kind {
	case Bloom:
		return probeBloom(f.body, int(f.header.Param), Remix(hash, f.header.Salt))
	case Blocked:
		return probeBlocked(f.body, hash^f.mixedSalt)
	case Ribbon:
		return probeRibbon(f.body, uint64(f.header.Param), Remix(hash, f.header.Salt))
	}
	return true
}

// ProbeBlock reports false only if no key with this Hash was added to a block.
// It is for a host that has checked the block's bytes itself: it verifies no
// checksum, allocates nothing, never panics, and answers true to whatever it
// does not understand.
func ProbeBlock(block []byte, hash uint64) bool {
	if len(block) <= FrameBytes || string(block[:len(magic)]) != magic {
		return true
	}
	if block[versionOffset] != version || block[reservedOffset] != 0 {
		return true
	}

	salt := le.Uint64(block[saltOffset:])
	param := block[paramOffset]
	body := block[HeaderBytes : len(block)-ChecksumBytes]
	switch Kind(block[kindOffset]) {
	case Bloom:
		if param > maxParam || !isSizeClass(uint64(len(body))) {
			return true
		}
		return probeBloom(body, int(param), Remix(hash, salt))
	case Blocked:
		if param != lineWords || len(body)%lineBytes != 0 {
			return true
		}
		return probeBlocked(body, hash^Mix(salt))
	case Ribbon:
		return probeRibbon(body, uint64(param), Remix(hash, salt))
	}
	return true
}

// Kind returns the filter's data structure.
func (f *Filter) Kind() Kind { return f.header.Kind }

// Keys returns the count that the filter was sized for.
func (f *Filter) Keys() uint64 { return f.header.Keys }

// Salt returns the salt that the filter's hashes are remixed with.
func (f *Filter) Salt() uint64 { return f.header.Salt }

// Hashes returns the number of bits that a present key must match.
func (f *Filter) Hashes() int { return int(f.header.Param) }

// Bits returns the size of the body, which for a Bloom filter is m.
func (f *Filter) Bits() uint64 { return 8 * uint64(len(f.body)) }

// SizeBytes returns the size of the whole block.
func (f *Filter) SizeBytes() int { return len(f.body) + FrameBytes }

// Occupancy is the fraction of bits that are set, or of a ribbon's slots that
// hold a key. It reads the whole filter.
func (f *Filter) Occupancy() float64 {
	return designOf(f.header.Kind).occupancy(f.header, f.body)
}

// Info describes a filter. Users know the type as bloomblock.Info, whose comment
// must list every field.
type Info struct {
	Kind Kind
	// Keys is the count that the filter was sized for.
	Keys uint64
	// Bytes is the size of the block. Bits leaves out its header and checksum.
	Bits, Bytes uint64
	// Hashes is the number of bits that a key must match. In a Ribbon they are
	// a fingerprint, and some keys have one fewer.
	Hashes int
	// Occupancy is the fraction of bits that are set, or of a Ribbon's slots
	// that hold a key.
	Occupancy float64
	// Rate is the false-positive rate predicted from the filter's contents.
	Rate float64
	Salt uint64
}

// Info describes the filter, in time proportional to its size. A nil or zero
// Filter has a Rate of 1 and nothing else.
func (f *Filter) Info() Info {
	if f == nil || f.Kind() == 0 {
		return Info{Rate: 1}
	}
	bodyRate := designOf(f.Kind()).predictedRate(f.header, f.body)
	return Info{
		Kind:      f.Kind(),
		Keys:      f.Keys(),
		Bits:      f.Bits(),
		Bytes:     uint64(f.SizeBytes()),
		Hashes:    f.Hashes(),
		Occupancy: f.Occupancy(),
		Rate:      withCollisions(bodyRate, f.Keys()),
		Salt:      f.Salt(),
	}
}

// BloomBits returns a Bloom filter's own m/8 bytes, not to be written, with at
// least 8 more of readable capacity. It is nil for other kinds.
func (f *Filter) BloomBits() []byte {
	if f.header.Kind != Bloom {
		return nil
	}
	return f.body
}
