//go:build !purego

package filter

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"testing"
)

func needKernels(t *testing.T) {
	t.Helper()
	if !hasAVX2 {
		t.Skip("this processor cannot run the kernels")
	}
}

func withoutKernels(work func()) {
	hasAVX2 = false
	defer func() { hasAVX2 = true }()
	work()
}

func TestKernelsMatchTheirTwins(t *testing.T) {
	needKernels(t)
	absent := randomHashes(2, 3000)
	for _, kind := range []Kind{Blocked, Ribbon} {
		for _, n := range []int{1, 200, 1025, 17_000} {
			for _, bitsPerKey := range []float64{1, 3.5, 8.1, 16.5, 41} {
				s, hashes := Options{Kind: kind, BitsPerKey: bitsPerKey, Salt: uint64(n)}, randomHashes(1, n)
				buildAndProbe := func() (block []byte, answers []bool) {
					block = build(t, s, hashes)
					for _, hash := range absent {
						answers = append(answers, ProbeBlock(block, hash))
					}
					return block, answers
				}
				block, answers := buildAndProbe()
				withoutKernels(func() {
					if twin, twinAnswers := buildAndProbe(); !bytes.Equal(block, twin) || !slices.Equal(answers, twinAnswers) {
						t.Errorf("%+v of %d keys differs without assembly", s, n)
					}
				})
			}
		}
	}
}

// The blocked kernel has an XXH64 of its own. A wrong hash would pass one of
// these keys in a million.
func TestBlockedKernelHashesKeysOfEveryLength(t *testing.T) {
	needKernels(t)
	text := make([]byte, 1<<12)
	_, _ = rand.NewChaCha8([32]byte{}).Read(text)
	for size := range 300 {
		var hashes []uint64
		for start := range 16 {
			hashes = append(hashes, Hash(text[start:start+size]))
		}
		f, err := Open(build(t, Options{Kind: Blocked, BitsPerKey: 64, Salt: uint64(size)}, hashes))
		if err != nil {
			t.Fatal(err)
		}
		for start := range 64 {
			key := text[start : start+size]
			if got, want := f.MayContain(key), f.MayContainHash(Hash(key)); got != want || start < 16 && !got {
				t.Fatalf("MayContain(%x) = %v, and MayContainHash gives %v", key, got, want)
			}
		}
	}
}

// The kernel checks its own bounds. Whatever it decides on a mangled body, the
// Go twin, which cannot read out of bounds, must decide the same way.
func TestRibbonKernelStaysInsideAMangledBody(t *testing.T) {
	needKernels(t)
	block := build(t, Options{Kind: Ribbon, FalsePositiveRate: 0.01}, randomHashes(1, 5000))
	random, decidedCount := rand.New(rand.NewPCG(1, 2)), 0
	for range 20_000 {
		body := slices.Clone(block[HeaderBytes:])
		body[random.IntN(ribbonHeaderBytes+8)] = byte(random.Uint32())
		body = body[:ribbonHeaderBytes+random.IntN(len(body)-ribbonHeaderBytes)]
		columns, x := 1+random.Uint64N(maxParam), random.Uint64()
		if passes, decided := probeRibbonAVX2(&body[0], len(body), columns, x); decided {
			decidedCount++
			if passes != probeRibbonGo(body, columns, x) {
				t.Fatalf("they disagree on %#x in %d columns of %x", x, columns, body[:ribbonHeaderBytes])
			}
		}
	}
	if decidedCount < 1000 {
		t.Errorf("the kernel decided only %d probes", decidedCount)
	}
}
