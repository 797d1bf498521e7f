package filter

import (
	"bytes"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/skipstone/skipstone/internal/fault"
	"github.com/skipstone/skipstone/internal/test/testenv"
	"github.com/skipstone/skipstone/internal/wire"
)

var kinds = []Kind{Bloom, Blocked, Ribbon}

func randomHashes(seed uint64, n int) []uint64 {
	random, hashes := rand.New(rand.NewPCG(seed, 7)), make([]uint64, n)
	for i := range hashes {
		hashes[i] = random.Uint64()
	}
	return hashes
}

func build(t testing.TB, s Options, hashes []uint64) []byte {
	t.Helper()
	var b Builder
	if err := b.Init(s); err != nil {
		t.Fatal(err)
	}
	for _, hash := range hashes {
		b.AddHash(hash)
	}
	block, err := b.Finish(nil)
	if err != nil {
		t.Fatal(err)
	}
	return block
}

// openHolding opens a block and checks that it hides none of the hashes.
func openHolding(t testing.TB, block []byte, hashes []uint64) *Filter {
	t.Helper()
	f, err := Open(block)
	if err != nil {
		t.Fatal(err)
	}
	for _, hash := range hashes {
		if !f.MayContainHash(hash) || !ProbeBlock(block, hash) {
			t.Fatalf("kind %d of %d keys hides hash %#x", f.Kind(), len(hashes), hash)
		}
	}
	return f
}

// reseal gives an altered block a right checksum.
func reseal(block []byte) []byte { return wire.Seal(slices.Clone(block[:len(block)-ChecksumBytes]), 0) }

func TestProbeBlockAgreesWithOpenAtAnyAlignment(t *testing.T) {
	for _, kind := range kinds {
		for shift, n := range []int{0, 1, 150, 5000} {
			hashes := randomHashes(1, n)
			block := append(make([]byte, shift), build(t, Options{Kind: kind, FalsePositiveRate: 0.2, Salt: 9}, hashes)...)[shift:]
			f := openHolding(t, block, hashes)
			for _, hash := range randomHashes(2, 5000) {
				if ProbeBlock(block, hash) != f.MayContainHash(hash) {
					t.Fatalf("kind %d of %d keys: the two disagree on %#x", kind, n, hash)
				}
			}
			if allocs := testing.AllocsPerRun(10, func() { ProbeBlock(block, 1) }); allocs != 0 && !testenv.Race {
				t.Errorf("kind %d: %v allocations", kind, allocs)
			}
		}
	}
}

func TestUnknownHeadersMeanMaybe(t *testing.T) {
	for _, kind := range kinds {
		for _, c := range []struct {
			offset int
			value  byte
			want   error
		}{
			{0, 'X', fault.ErrDamaged},
			{versionOffset, version + 1, fault.ErrNewerVersion},
			{versionOffset, 0, fault.ErrDamaged},
			{kindOffset, 4, fault.ErrNewerVersion},
			{kindOffset, 16, fault.ErrNewerVersion},
			{kindOffset, 0, fault.ErrDamaged},
			{paramOffset, 0, fault.ErrDamaged},
			{paramOffset, maxParam + 1, fault.ErrDamaged},
			{reservedOffset, 1, fault.ErrDamaged},
		} {
			t.Run(fmt.Sprintf("kind %d byte %d=%d", kind, c.offset, c.value), func(t *testing.T) {
				block := build(t, Options{Kind: kind}, randomHashes(1, 500))
				block[c.offset] = c.value
				block = reseal(block)
				if _, err := Open(block); !errors.Is(err, c.want) {
					t.Errorf("Open: %v, want %v", err, c.want)
				}
				for _, hash := range randomHashes(2, 100) {
					if !ProbeBlock(block, hash) {
						t.Fatal("ProbeBlock said no")
					}
				}
			})
		}
	}
	if !ProbeBlock(nil, 1) {
		t.Error("no bytes said no")
	}
}

func TestStoredLengthsAreNotTrusted(t *testing.T) {
	refused := func(what string, block []byte) {
		t.Helper()
		if _, err := Open(reseal(block)); !errors.Is(err, fault.ErrDamaged) {
			t.Errorf("%s: %v, want damage", what, err)
		}
		for _, hash := range randomHashes(2, 100) {
			ProbeBlock(block, hash)
		}
	}
	for _, kind := range kinds {
		block := build(t, Options{Kind: kind}, randomHashes(1, 1000))
		refused("a body one word short", block[:len(block)-8])
		refused("no body", block[:FrameBytes])
		le.PutUint64(block[keysOffset:], 1<<60)
		refused("2^60 keys", block)
	}
	for _, offset := range []int{narrowOffset + 3, groupsOffset + 3, lastLayerOffset + 1, layersOffset, ribbonHeaderBytes + 3} {
		block := build(t, Options{Kind: Ribbon}, randomHashes(1, 1000))
		block[HeaderBytes+offset] = 0xff
		refused(fmt.Sprint("ribbon byte ", offset), block)
	}
}

func TestBloomBitsAreTheDocumentedOnes(t *testing.T) {
	hashes := randomHashes(1, 300)
	f := openHolding(t, build(t, Options{Salt: 5}, hashes), hashes)
	want := make([]byte, f.Bits()/8)
	for _, hash := range hashes {
		for i, x := 0, Remix(hash, 5); i < f.Info().Hashes; i, x = i+1, Next(x) {
			bit := Position(x, f.Bits())
			want[bit/8] |= 1 << (bit % 8)
		}
	}
	if got := f.BloomBits(); !bytes.Equal(got, want) || cap(got) < len(got)+8 {
		t.Errorf("got %x with capacity %d, want %x with 8 to spare", got, cap(got), want)
	}
}

func TestBlockedLinesAreCacheLines(t *testing.T) {
	for n := 0; n < 3000; n += 37 {
		if f := openHolding(t, build(t, Options{Kind: Blocked}, randomHashes(1, n)), nil); bytesTo(lineBytes, f.body) != 0 {
			t.Errorf("the body for %d keys is not aligned", n)
		}
	}
}

func TestHugePagesKeepAFilterWhole(t *testing.T) {
	if testing.Short() {
		t.Skip("builds a filter of 17 MB")
	}
	hashes := randomHashes(1, hugeBytes/8+100_000)
	openHolding(t, build(t, Options{Kind: Blocked, BitsPerKey: 64}, hashes), hashes[:100_000])
}

// FuzzBlock takes any bytes as a block, both as they are and with the checksum
// made right, since otherwise little would get past it.
func FuzzBlock(f *testing.F) {
	for _, kind := range kinds {
		for _, n := range []int{0, 3, 400} {
			f.Add(build(f, Options{Kind: kind, FalsePositiveRate: 0.1}, randomHashes(1, n)), []byte("key"))
		}
	}
	f.Fuzz(func(t *testing.T, block, key []byte) {
		keys := make([][]byte, 16)
		for i := range keys {
			keys[i] = append(slices.Clip(key), byte(i))
			ProbeBlock(slices.Clip(block), Hash(keys[i]))
		}
		checkOpen(t, block, keys)
		if len(block) >= ChecksumBytes {
			checkOpen(t, reseal(block), keys)
		}
	})
}

func checkOpen(t *testing.T, block []byte, keys [][]byte) {
	f, err := Open(block)
	if err != nil {
		if errors.Is(err, fault.ErrDamaged) == errors.Is(err, fault.ErrNewerVersion) {
			t.Fatalf("%v is not of exactly one class", err)
		}
		return
	}
	rate, occupancy := f.Info().Rate, f.Occupancy()
	if !(rate >= 0 && rate <= 1 && occupancy >= 0 && occupancy <= 1) || f.SizeBytes() != len(block) {
		t.Fatalf("rate %g, occupancy %g, %d bytes of %d", rate, occupancy, f.SizeBytes(), len(block))
	}
	for i, batched := range f.MayContainBatch(keys, nil) {
		hash := Hash(keys[i])
		want := referenceProbe(block, hash)
		if batched != want || f.MayContain(keys[i]) != want || ProbeBlock(block, hash) != want {
			t.Fatalf("the probes disagree on key %x", keys[i])
		}
	}
}
