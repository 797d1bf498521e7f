package bloomblock_test

import (
	"bytes"
	"fmt"
	"math"
	"testing"

	"github.com/skipstone/skipstone/bloomblock"
	"github.com/skipstone/skipstone/internal/test/testenv"
)

// goldenKeys has keys of 0 to 40 bytes with the high bit set, which a signed
// byte or a careless tail would hash differently, and enough others for a
// ribbon of several layers.
func goldenKeys() [][]byte {
	keys := [][]byte{nil}
	for length := range 40 {
		for _, last := range []byte{0x80, 0xff} {
			keys = append(keys, append(bytes.Repeat([]byte{'k'}, length), last))
		}
	}
	for i := range 5000 {
		keys = append(keys, fmt.Appendf(nil, "key-%d", i))
	}
	return keys
}

func TestGoldenBlocks(t *testing.T) {
	keys := goldenKeys()
	forEachKind(t, func(t *testing.T, kind bloomblock.Kind) {
		for _, n := range []int{0, 81, len(keys)} {
			opts := bloomblock.Options{Kind: kind, FalsePositiveRate: 0.01, Salt: 0x0123456789abcdef}
			write := func() []byte { return build(opts, keys[:n]) }
			stored := testenv.Golden(t, fmt.Sprintf("testdata/v1/%v-%d.block", kind, n), write)
			if info := openHolding(t, stored, keys[:n]).Info(); info.Kind != kind || info.Keys != uint64(n) || info.Salt != opts.Salt {
				t.Errorf("the stored block of %d keys reads as %+v", n, info)
			}
			if !bytes.Equal(write(), stored) {
				t.Errorf("the block of %d keys has changed", n)
			}
		}
	})
}

// Rates are recorded to the last bit, so that arithmetic which differs on some
// platform shows here before it tips a size.
func TestGoldenSizes(t *testing.T) {
	write := func() (text []byte) {
		for _, kind := range kinds {
			for _, n := range []uint64{1, 999, 123_456, math.MaxUint32} {
				for _, opts := range []bloomblock.Options{
					{FalsePositiveRate: 0.7}, {}, {FalsePositiveRate: lowestRate(kind)}, {BitsPerKey: 9.9}, {MaxBytes: 1000},
				} {
					opts.Kind = kind
					s := must(bloomblock.Estimate(n, opts))
					text = fmt.Appendf(text, "%v keys=%d rate=%g bits=%g cap=%d: %d bytes, %d hashes, rate %v\n",
						kind, n, opts.FalsePositiveRate, opts.BitsPerKey, opts.MaxBytes, s.Bytes, s.Hashes, s.Rate)
				}
			}
		}
		return text
	}
	if got, want := write(), testenv.Golden(t, "testdata/v1/sizes.txt", write); !bytes.Equal(got, want) {
		t.Errorf("sizes have changed to:\n%s", got)
	}
}
