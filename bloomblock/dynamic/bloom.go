package dynamic

import (
	"slices"

	"github.com/skipstone/skipstone/internal/fault"
	"github.com/skipstone/skipstone/internal/filter"
	"github.com/skipstone/skipstone/internal/tally"
)

// Bloom is a Bloom filter that can be probed while it is filled. No method
// takes a lock, and at rates down to 0.01% each touches one cache line of the
// table. Past its capacity the rate rises, and no key is lost.
type Bloom struct {
	set  lines
	salt uint64
	keys tally.Counter
}

// NewBloom returns an empty filter.
func NewBloom(opts Options) (*Bloom, error) {
	rate, err := opts.rate()
	if err != nil {
		return nil, err
	}
	set, err := newLines(opts.Capacity, rate)
	if err != nil {
		return nil, err
	}
	return &Bloom{set: set, salt: opts.Salt}, nil
}

// OpenBloom loads a saved filter. It keeps no reference to block.
func OpenBloom(block []byte) (*Bloom, error) { return open(block, KindBloom, decodeBloom) }

func decodeBloom(header filter.Header, body []byte) (*Bloom, error) {
	return makeBloom(header, body, decodeWords)
}

// makeBloom checks a block's parts, and has toWords turn its body into the table.
func makeBloom(header filter.Header, body []byte, toWords func([]byte) words) (*Bloom, error) {
	if header.Param == 0 || header.Param > maxLinesPerKey {
		return nil, damaged("%d lines a key", header.Param)
	}
	if len(body) == 0 || len(body)%(lineWords*wordBytes) != 0 {
		return nil, damaged("a table of %d bytes", len(body))
	}

	b := &Bloom{set: lines{words: toWords(body), perKey: int(header.Param)}, salt: header.Salt}
	b.keys.Add(header.Keys)
	return b, nil
}

// Add puts a key in the filter.
func (b *Bloom) Add(key []byte) { b.AddHash(filter.Hash(key)) }

// AddHash puts a key in the filter, given its bloomblock.Hash.
func (b *Bloom) AddHash(hash uint64) {
	b.set.add(filter.Remix(hash, b.salt))
	b.keys.Add(1)
}

// AddNewHashes puts many keys in the filter, given their bloomblock.Hash. It
// passes over those that pass already, and returns how many others there were.
// In a large filter it is faster than AddHash, as the keys wait for memory together.
func (b *Bloom) AddNewHashes(hashes []uint64) (added int) {
	const groupKeys = 64
	var buffer [groupKeys]uint64
	for group := range slices.Chunk(hashes, groupKeys) {
		probes := buffer[:len(group)]
		for i, hash := range group {
			probes[i] = filter.Remix(hash, b.salt)
		}
		b.set.fetch(probes)
		for _, x := range probes {
			if !b.set.mayContain(x) {
				b.set.add(x)
				added++
			}
		}
	}
	b.keys.Add(uint64(added))
	return added
}

// MayContain is false only if the key has not been added.
func (b *Bloom) MayContain(key []byte) bool {
	return b.set.mayContain(filter.Remix(filter.Hash(key), b.salt))
}

// MayContainHash is false only if no key with this bloomblock.Hash has been added.
func (b *Bloom) MayContainHash(hash uint64) bool {
	return b.set.mayContain(filter.Remix(hash, b.salt))
}

// Union adds to b every key that other held at the call. The two must have
// one shape, as filters made from equal options do; if not, the error is
// [ErrInvalid] and b is unchanged.
func (b *Bloom) Union(other *Bloom) error {
	if other == nil {
		return fault.Invalid("cannot unite a filter with a nil one")
	}
	if len(b.set.words) != len(other.set.words) || b.set.perKey != other.set.perKey || b.salt != other.salt {
		return fault.Invalid("cannot unite a filter of %d bits, %d hashes and salt %#x with one of %d bits, %d hashes and salt %#x",
			b.set.words.bits(), b.hashes(), b.salt, other.set.words.bits(), other.hashes(), other.salt)
	}
	if b == other {
		return nil
	}
	keys := other.keys.Load()
	for i := range b.set.words {
		b.set.words[i].Or(other.set.words[i].Load())
	}
	b.keys.Add(keys)
	return nil
}

func (b *Bloom) hashes() int { return b.set.perKey * lineWords }

func (b *Bloom) header() filter.Header {
	return headerOf(KindBloom, b.set.perKey, b.salt, b.keys.Load())
}

// Info describes the filter as it is now.
func (b *Bloom) Info() Info { return b.infoFrom(b.set) }

// SampledInfo describes the filter from at most 1 MiB of it, so it is quick at
// any size. In a larger filter, Occupancy and Rate are right to a few percent.
func (b *Bloom) SampledInfo() Info {
	const sampleWords = 1 << 20 / wordBytes
	sample := b.set
	sample.words = sample.words[:min(len(sample.words), sampleWords)]
	return b.infoFrom(sample)
}

// infoFrom describes the filter, taking all its lines to be like the sample.
func (b *Bloom) infoFrom(sample lines) Info {
	keys := b.keys.Load()
	occupancy, rate := sample.measure()
	return Info{
		Kind:      KindBloom,
		Keys:      keys,
		Bits:      b.set.words.bits(),
		Bytes:     frameBytes + b.set.words.bytes(),
		Hashes:    b.hashes(),
		Occupancy: occupancy,
		Rate:      withCollisions(rate, keys),
		Salt:      b.salt,
	}
}

// AppendBinary appends a block for [OpenBloom] that holds every key added
// before the call. Writers carry on meanwhile. The error is always nil.
func (b *Bloom) AppendBinary(dst []byte) ([]byte, error) {
	return appendBlock(dst, b.header(), b.set.words.bytes(), b.set.words.appendTo), nil
}

// MarshalBinary returns the filter as a new block for [OpenBloom]. The error is always nil.
func (b *Bloom) MarshalBinary() ([]byte, error) { return b.AppendBinary(nil) }
