package dynamic

import (
	"bytes"
	"encoding/binary"
	"errors"
	"math"
	"slices"
	"testing"

	"github.com/skipstone/skipstone/internal/filter"
	"github.com/skipstone/skipstone/internal/test/testenv"
	"github.com/skipstone/skipstone/internal/wire"
)

const sampleKeys = 100

// edgeKeys are those whose hash a careless port would get wrong.
func edgeKeys() (keys [][]byte) {
	for length := range 18 {
		keys = append(keys, bytes.Repeat([]byte{0x80 | byte(length%2)*0xff}, length))
	}
	return keys
}

func sample(t testing.TB, kind kindUnderTest) set {
	opts := Options{Capacity: 120, Salt: 0x0123456789abcdef}
	if kind.Kind == KindScalable {
		opts.Capacity = 10
	}
	s := must(kind.create(opts))
	fill(t, s, sampleKeys)
	for _, k := range edgeKeys() {
		if err := add(s, k); err != nil {
			t.Fatal(err)
		}
	}
	return s
}

func TestGoldenBlocks(t *testing.T) {
	eachKind(t, func(t *testing.T, kind kindUnderTest) {
		fresh := sample(t, kind)
		block := testenv.Golden(t, "testdata/v1/"+kind.String()+".filter", func() []byte { return must(fresh.MarshalBinary()) })
		if got := must(fresh.AppendBinary([]byte("before"))); string(got) != "before"+string(block) {
			t.Error("the writer's bytes have changed")
		}
		if info := must(Inspect(block)); info.Kind != kind.Kind || info.Bytes != uint64(len(block)) || info.Rate != fresh.Info().Rate {
			t.Errorf("Inspect gives %+v, want %+v", info, fresh.Info())
		}
		s := must(kind.open(block))
		clear(block)
		checkHolds(t, s, 0, sampleKeys)
		for _, k := range edgeKeys() {
			if !s.MayContain(k) {
				t.Errorf("key %x is hidden", k)
			}
		}
	})
}

func checkRefused(t *testing.T, kind kindUnderTest, block []byte, want error, what string, where int) {
	t.Helper()
	_, openErr := kind.open(block)
	_, inspectErr := Inspect(block)
	if !errors.Is(openErr, want) || !errors.Is(inspectErr, want) {
		t.Fatalf("%s %d: got %v and %v, want %v", what, where, openErr, inspectErr, want)
	}
}

func TestEveryFlipAndCutIsRefused(t *testing.T) {
	eachKind(t, func(t *testing.T, kind kindUnderTest) {
		block := must(sample(t, kind).MarshalBinary())
		for bit := range 8 * len(block) {
			block[bit/8] ^= 1 << (bit % 8)
			checkRefused(t, kind, block, ErrDamaged, "flipped bit", bit)
			block[bit/8] ^= 1 << (bit % 8)
		}
		for length := range block {
			checkRefused(t, kind, block[:length], ErrDamaged, "cut at", length)
		}
		checkRefused(t, kind, append(block, 0), ErrDamaged, "extended by", 1)
	})
}

func seal(header filter.Header, body []byte) []byte {
	return wire.Seal(append(filter.AppendHeader(nil, header), body...), 0)
}

func TestImpossibleBlocksWithGoodChecksumsAreRefused(t *testing.T) {
	// Where each kind's body has a number that is not part of a table.
	fields := map[Kind][]int{KindScalable: {0, 8, 16}, KindCuckoo: {0}}
	eachKind(t, func(t *testing.T, kind kindUnderTest) {
		header, body, err := filter.Unseal(must(sample(t, kind).MarshalBinary()))
		if err != nil {
			t.Fatal(err)
		}
		for _, length := range []int{0, 7, 8, 24, len(body) - 1} {
			checkRefused(t, kind, seal(header, body[:length]), ErrDamaged, "body of", length)
		}
		for _, offset := range fields[kind.Kind] {
			for _, value := range []uint64{0, 1 << 60, 1 << 63, math.MaxUint64} {
				changed := slices.Clone(body)
				binary.LittleEndian.PutUint64(changed[offset:], value)
				checkRefused(t, kind, seal(header, changed), ErrDamaged, "field at", offset)
			}
		}
		for _, param := range []uint8{0, 65, 255} {
			header.Param = param
			checkRefused(t, kind, seal(header, body), ErrDamaged, "parameter", int(header.Param))
		}
	})
}

func TestOtherKindsAreNamedNotMisread(t *testing.T) {
	eachKind(t, func(t *testing.T, kind kindUnderTest) {
		body := make([]byte, 512)
		checkRefused(t, kind, seal(filter.Header{Kind: 200, Param: 1}, body), ErrNewerVersion, "kind", 200)
		checkRefused(t, kind, seal(filter.Header{Kind: filter.Bloom, Param: 1}, body), ErrInvalid, "kind", 1)
		for _, other := range kinds {
			_, err := kind.open(must(sample(t, other).MarshalBinary()))
			if other.Kind != kind.Kind && !errors.Is(err, ErrInvalid) {
				t.Errorf("opening a %v filter: got %v, want ErrInvalid", other, err)
			}
		}
	})
}

// FuzzOpen seals its input, as no mutation would get past the checksum.
func FuzzOpen(f *testing.F) {
	for i, kind := range kinds {
		header, body, err := filter.Unseal(must(sample(f, kind).MarshalBinary()))
		if err != nil {
			f.Fatal(err)
		}
		f.Add(uint8(i), header.Param, header.Keys, body)
	}
	f.Fuzz(func(t *testing.T, which, param uint8, keys uint64, body []byte) {
		kind := kinds[int(which)%len(kinds)]
		block := seal(headerOf(kind.Kind, int(param), 0x0123456789abcdef, keys), body)
		s, err := kind.open(block)
		if err != nil {
			if !errors.Is(err, ErrDamaged) {
				t.Fatal(err)
			}
			return
		}
		if !bytes.Equal(must(s.MarshalBinary()), block) {
			t.Fatal("saved again, the filter differs")
		}
		if info := s.Info(); !(info.Rate >= 0 && info.Rate <= 1) || info.Bytes != uint64(len(block)) {
			t.Fatalf("%+v", info)
		}
		for i := range uint64(10) {
			refusal := add(s, key(1000+i))
			if refusal == nil && !s.MayContain(key(1000+i)) {
				t.Fatal("a key added after loading is hidden")
			}
		}
		if grown := s.Info().Bytes; grown > 8*uint64(len(block)) {
			t.Fatalf("ten keys grew %d bytes to %d", len(block), grown)
		}
	})
}
