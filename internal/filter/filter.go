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
		f.body = allocate(len(body) + 8)[:len(body)] // see BloomBits
	}
	copy(f.body, body)
	return f, nil
}

// MayContain is MayContainHash(Hash(key)). It goes to the kernels directly,
// since each call on the way would add a tenth to a probe, and skips the check
// for stack space, which its callees make.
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

// ProbeBlock is MayContainHash on a block's raw bytes, for a host that has
// checked them itself. It verifies no checksum, allocates nothing, never
// panics, and answers true to whatever it does not understand.
func ProbeBlock(block []byte, hash uint64) bool {
	if len(block) <= FrameBytes || string(block[:len(magic)]) != magic ||
		block[versionOffset] != version || block[reservedOffset] != 0 {
		return true
	}
	salt := le.Uint64(block[saltOffset:])
	param, body := block[paramOffset], block[HeaderBytes:len(block)-ChecksumBytes]
	switch Kind(block[kindOffset]) {
	case Bloom:
		size := uint64(len(body))
		return param > maxParam || size < minBloomBytes || size&(classStep(size)-1) != 0 ||
			probeBloom(body, int(param), Remix(hash, salt))
	case Blocked:
		return param != lineWords || len(body)%lineBytes != 0 || probeBlocked(body, hash^Mix(salt))
	case Ribbon:
		return probeRibbon(body, uint64(param), Remix(hash, salt))
	}
	return true
}

// Kind is the block's kind.
func (f *Filter) Kind() Kind { return f.header.Kind }

// Keys is the count that the filter was sized for.
func (f *Filter) Keys() uint64 { return f.header.Keys }

// Salt is what Remix takes for this filter.
func (f *Filter) Salt() uint64 { return f.header.Salt }

// Hashes is the number of bits that a present key must match.
func (f *Filter) Hashes() int { return int(f.header.Param) }

// Bits is the size of the body: for Bloom, m.
func (f *Filter) Bits() uint64 { return 8 * uint64(len(f.body)) }

// SizeBytes is the size of the whole block.
func (f *Filter) SizeBytes() int { return len(f.body) + FrameBytes }

// Occupancy is the fraction of bits that are set, or of a ribbon's slots that
// hold a key. It reads the whole filter.
func (f *Filter) Occupancy() float64 {
	return designOf(f.header.Kind).occupancy(f.header, f.body)
}

// PredictedRate is the chance that an absent key passes this very filter,
// worked out from its contents. It reads the whole filter.
func (f *Filter) PredictedRate() float64 {
	return withCollisions(designOf(f.header.Kind).predictedRate(f.header, f.body), f.header.Keys)
}

// BloomBits returns a Bloom filter's own m/8 bytes, not to be written, with at
// least 8 more of readable capacity. It is nil for other kinds.
func (f *Filter) BloomBits() []byte {
	if f.header.Kind != Bloom {
		return nil
	}
	return f.body
}
