package main

import (
	"fmt"
	"math"

	"github.com/FastFilter/xorfilter"
	bitsandblooms "github.com/bits-and-blooms/bloom/v3"
	"github.com/cespare/xxhash/v2"
	"github.com/cockroachdb/pebble/v2"
	pebblebloom "github.com/cockroachdb/pebble/v2/bloom"
	badger "github.com/dgraph-io/badger/v4/y"
	parquet "github.com/parquet-go/parquet-go/bloom"

	"github.com/skipstone/skipstone/bloomblock"
)

// probe answers for one key, hashing included.
type probe func(key []byte) bool

// built is a finished filter. Opening it is not part of the build time, since
// it happens where the filter is read, not where it is written.
type built struct {
	sizeBytes int
	open      func() (probe, error)
}

// ready describes a filter that needs no opening.
func ready(sizeBytes int, p probe) built {
	return built{sizeBytes, func() (probe, error) { return p, nil }}
}

// contender is a filter at one setting. Every build starts from nothing. A peer
// is told the number of keys wherever its API can use it; ours never is.
type contender struct {
	name  string
	build func(keys [][]byte) (built, error)
}

var bitsPerKey = []int{10, 16, 24}

func atBits(name string, bits int) string { return fmt.Sprintf("%s, %d bits", name, bits) }

// The ribbon rows match the rates of Pebble at 10 bits and of the fuse filters.
const (
	ribbonLikePebble = "Skipstone ribbon, 1%"
	ribbonLikeFuse8  = "Skipstone ribbon, 2^-8"
	ribbonLikeFuse16 = "Skipstone ribbon, 2^-16"
	fuse8            = "xorfilter binary fuse 8"
	fuse16           = "xorfilter binary fuse 16"

	ourBloom      = "Skipstone bloom"
	ourBlocked    = "Skipstone blocked"
	pebbleName    = "Pebble"
	parquetName   = "parquet-go"
	bitsAndBlooms = "bits-and-blooms"
)

func contenders() []contender {
	var all []contender
	for _, bits := range bitsPerKey {
		all = append(all,
			ours(atBits(ourBloom, bits), bloomblock.Options{Kind: bloomblock.Bloom, BitsPerKey: float64(bits)}),
			ours(atBits(ourBlocked, bits), bloomblock.Options{Kind: bloomblock.Blocked, BitsPerKey: float64(bits)}),
			parquetFilter(bits), pebbleFilter(bits), badgerFilter(bits), bitsAndBloomsFilter(bits))
	}
	ribbon := func(name string, rate float64) contender {
		return ours(name, bloomblock.Options{Kind: bloomblock.Ribbon, FalsePositiveRate: rate})
	}
	return append(all, ribbon(ribbonLikePebble, 0.01),
		ribbon(ribbonLikeFuse8, 0x1p-8), fuseFilter[uint8](fuse8, 1),
		ribbon(ribbonLikeFuse16, 0x1p-16), fuseFilter[uint16](fuse16, 2))
}

func buildBlock(keys [][]byte, opts bloomblock.Options) ([]byte, error) {
	b, err := bloomblock.NewBuilder(opts)
	if err != nil {
		return nil, err
	}
	for _, key := range keys {
		b.Add(key)
	}
	return b.Finish(nil)
}

func ours(name string, opts bloomblock.Options) contender {
	return contender{name, func(keys [][]byte) (built, error) {
		block, err := buildBlock(keys, opts)
		if err != nil {
			return built{}, err
		}
		open := func() (probe, error) {
			f, err := bloomblock.Open(block)
			if err != nil {
				return nil, err
			}
			return f.MayContain, nil
		}
		return built{sizeBytes: len(block), open: open}, nil
	}}
}

func pebbleFilter(bits int) contender {
	return contender{atBits(pebbleName, bits), func(keys [][]byte) (built, error) {
		policy := pebblebloom.FilterPolicy(bits)
		w := policy.NewWriter(pebble.TableFilter)
		for _, key := range keys {
			w.AddKey(key)
		}
		block := w.Finish(nil)
		return ready(len(block), func(key []byte) bool { return policy.MayContain(pebble.TableFilter, block, key) }), nil
	}}
}

func badgerFilter(bits int) contender {
	return contender{atBits("Badger", bits), func(keys [][]byte) (built, error) {
		hashes := make([]uint32, len(keys))
		for i, key := range keys {
			hashes[i] = badger.Hash(key)
		}
		f := badger.NewFilter(hashes, bits)
		return ready(len(f), f.MayContainKey), nil
	}}
}

func bitsAndBloomsFilter(bits int) contender {
	return contender{atBits(bitsAndBlooms, bits), func(keys [][]byte) (built, error) {
		f := bitsandblooms.New(uint(bits*len(keys)), uint(math.Round(float64(bits)*math.Ln2)))
		for _, key := range keys {
			f.Add(key)
		}
		return ready(int(f.Cap()/8), f.Test), nil
	}}
}

// hashAll makes the input of the peers that take hashes.
func hashAll(keys [][]byte) []uint64 {
	hashes := make([]uint64, len(keys))
	for i, key := range keys {
		hashes[i] = xxhash.Sum64(key)
	}
	return hashes
}

func parquetFilter(bits int) contender {
	return contender{atBits(parquetName, bits), func(keys [][]byte) (built, error) {
		f := make(parquet.SplitBlockFilter, parquet.NumSplitBlocksOf(int64(len(keys)), uint(bits)))
		f.InsertBulk(hashAll(keys))
		return ready(len(f.Bytes()), func(key []byte) bool { return f.Check(xxhash.Sum64(key)) }), nil
	}}
}

func fuseFilter[T xorfilter.Unsigned](name string, fingerprintBytes int) contender {
	return contender{name, func(keys [][]byte) (built, error) {
		f, err := xorfilter.NewBinaryFuse[T](hashAll(keys))
		if err != nil {
			return built{}, err
		}
		return ready(len(f.Fingerprints)*fingerprintBytes, func(key []byte) bool { return f.Contains(xxhash.Sum64(key)) }), nil
	}}
}
