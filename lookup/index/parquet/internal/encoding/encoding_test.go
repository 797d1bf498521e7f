package encoding

import (
	"bytes"
	"encoding/binary"
	"math"
	"math/big"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/parquet-go/parquet-go/format"
)

// pack packs values of a width, from the low end of each byte, by arithmetic that shares nothing with unpack.
func pack(values []uint64, width int) []byte {
	all := new(big.Int)
	for _, value := range slices.Backward(values) {
		all.Lsh(all, uint(width))
		all.Or(all, new(big.Int).SetUint64(value))
	}
	packed := all.FillBytes(make([]byte, (len(values)*width+7)/8))
	slices.Reverse(packed)
	return packed
}

func TestUnpackAtEveryWidthAndPlace(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for width := range 65 {
		values := make([]uint64, 24)
		for i := range values {
			values[i] = random.Uint64() >> (64 - width)
		}
		packed := pack(values, width)
		for i, want := range values {
			if got, ok := unpack(packed, uint64(i*width), uint(width)); !ok || got != want {
				t.Fatalf("value %d of width %d is %d, %v; want %d", i, width, got, ok, want)
			}
		}
		if _, ok := unpack(packed, uint64(len(values)*width), uint(width)); ok && width > 0 {
			t.Fatalf("width %d has a value past its end", width)
		}
	}
}

// wideDeltas encodes up to 33 values as DuckDB does: it subtracts in 64 bits.
func wideDeltas(values []int32) []byte {
	const width = 33
	deltas := make([]int64, len(values)-1)
	for i := range deltas {
		deltas[i] = int64(values[i+1]) - int64(values[i])
	}
	least := slices.Min(deltas)
	excesses := make([]uint64, 32)
	for i, delta := range deltas {
		excesses[i] = uint64(delta - least)
	}

	page := []byte{0x80, 1, 4, byte(len(values))} // blocks of 128 values, in 4 miniblocks
	page = binary.AppendVarint(page, int64(values[0]))
	page = binary.AppendVarint(page, least)
	page = append(page, width, 200, 200, 200) // the widths of miniblocks that are not needed may be anything
	return append(page, pack(excesses, width)...)
}

func TestDeltasOfInt32MayTakeMoreThan32Bits(t *testing.T) {
	want := []int32{math.MinInt32, math.MaxInt32, math.MinInt32, 0, -2_000_000_000, 2_000_000_000, 7}
	whole := wideDeltas(want)
	const paddingBytes = (32 - 6) * 33 / 8
	for _, page := range [][]byte{whole, whole[:len(whole)-paddingBytes]} {
		d, err := NewDecoder(format.DeltaBinaryPacked, Type{format.Int32, 4}, page, nil)
		if err != nil {
			t.Fatal(err)
		}
		for _, value := range want {
			if got, err := d.Next(); err != nil || int32(binary.LittleEndian.Uint32(got)) != value {
				t.Fatalf("got %x, %v; want %d", got, err, value)
			}
		}
		if got, err := d.Next(); err == nil {
			t.Fatalf("%x is past the count", got)
		}
	}
}

func drain(r Runs, most int) (values []uint32) {
	for range most {
		value, ok := r.Next()
		if !ok {
			break
		}
		values = append(values, value)
	}
	return values
}

func TestRuns(t *testing.T) {
	for name, c := range map[string]struct {
		data []byte
		want []uint32
	}{
		"repeated, empty and packed": {[]byte{2 << 1, 5, 0, 7, 1<<1 | 1, 0x88, 0xc6, 0xfa}, []uint32{5, 5, 0, 1, 2, 3, 4, 5, 6, 7}},
		"a last group cut short":     {[]byte{1<<1 | 1, 0x88, 0xc6}, []uint32{0, 1, 2, 3, 4}},
		"a run without its value":    {[]byte{2 << 1}, nil},
	} {
		if got := drain(NewLevels(c.data, 7), 100); !slices.Equal(got, c.want) {
			t.Errorf("%s: got %v, want %v", name, got, c.want)
		}
	}
}

func TestOldLevelsCountBitsFromTheHighEnd(t *testing.T) {
	levels, rest, err := CutLevels(format.BitPacked, []byte{0b000_001_01, 0b0_011_100_1, 0b01_110_111, 'x'}, 7, 8)
	if got := drain(levels, 100); err != nil || string(rest) != "x" || !slices.Equal(got, []uint32{0, 1, 2, 3, 4, 5, 6, 7}) {
		t.Fatalf("got %v and %q, %v", got, rest, err)
	}
}

func TestDeltaPrefixesIgnoreBytesAfterTheLastValue(t *testing.T) {
	twoLengths := func(first, second int64) []byte {
		page := binary.AppendVarint([]byte{0x80, 1, 4, 2}, first)
		return append(binary.AppendVarint(page, second-first), 0, 0, 0, 0)
	}
	page := slices.Concat(twoLengths(0, 2), twoLengths(4, 1), []byte("axlee and padding"))
	d, err := NewDecoder(format.DeltaByteArray, Type{Kind: format.ByteArray}, page, nil)
	if err != nil {
		t.Fatal(err)
	}
	for _, want := range []string{"axle", "axe"} {
		if got, err := d.Next(); err != nil || string(got) != want {
			t.Fatalf("got %q, %v; want %q", got, err, want)
		}
	}
}

// Callers rely on the width of a value, and on its being no larger than its page.
func FuzzDecoders(f *testing.F) {
	for e := range uint8(format.ALP) {
		for kind := range uint8(format.FixedLenByteArray) + 1 {
			f.Add(e, kind, wideDeltas([]int32{1, 3, 2}))
			f.Add(e, kind, []byte{1, 0, 0, 0, 'a', 3, 1, 1, 0, 0, 0, 0})
		}
	}
	f.Fuzz(func(t *testing.T, e, kind uint8, page []byte) {
		physical, err := NewType(format.Type(kind), 3)
		if err != nil {
			return
		}
		original := slices.Clone(page)
		dictionary, _ := NewDictionary(physical, page, 1)
		d, err := NewDecoder(format.Encoding(e), physical, page, dictionary)
		for i := 0; err == nil && i < 1000; i++ {
			var value []byte
			value, err = d.Next()
			if err == nil && (physical.checkWidth(value) != nil || len(value) > max(len(page), 8)) {
				t.Fatalf("a value of %d bytes for %v", len(value), physical)
			}
		}
		if !bytes.Equal(page, original) {
			t.Fatal("the page was changed")
		}
	})
}
