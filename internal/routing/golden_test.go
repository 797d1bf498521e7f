package routing

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math"
	"math/bits"
	"slices"
	"testing"

	"github.com/cespare/xxhash/v2"

	"github.com/skipstone/skipstone/internal/filter"
	"github.com/skipstone/skipstone/internal/test/testenv"
)

func TestGoldenFile(t *testing.T) {
	m := make(model, 6)
	for i := range 3000 {
		m[i%len(m)] = append(m[i%len(m)], filter.Hash(fmt.Appendf(nil, "key-%d", i)))
	}
	written := everywhere(m, filter.Hash(nil)).write(t, []int{1, 3, 2}, 0.002)
	encoded := testenv.Golden(t, "testdata/v1/filter.shape", func() []byte { return written.Shape.Append(nil) })
	data := testenv.Golden(t, "testdata/v1/filter.route", func() []byte { return bytesOf(written) })
	if !bytes.Equal(encoded, written.Shape.Append(nil)) || !bytes.Equal(data, bytesOf(written)) {
		t.Error("today's writer gives other bytes")
	}
	m.check(t, Stored{"filter", &memFile{data: data}, must(ParseShape(encoded))})

	for member, salted := range readAsDocumented(t, encoded, data) {
		var want []uint64
		for _, hash := range m[member] {
			want = append(want, filter.Remix(hash, testSalt))
		}
		slices.Sort(salted)
		if !slices.Equal(salted, slices.Sorted(slices.Values(want))) {
			t.Errorf("by docs/format.md, member %d has other hashes", member)
		}
	}
}

// readAsDocumented follows docs/format.md for a file of one stripe, and uses no
// code of this package. It returns each member's salted hashes.
func readAsDocumented(t *testing.T, shape, file []byte) model {
	varint := func() uint64 {
		v, n := binary.Uvarint(shape)
		shape = shape[n:]
		return v
	}
	id := shape[1:17]
	shape = shape[1+16+8:]
	numbers, firsts := varint(), []uint64{0}
	for g := range numbers {
		members := varint()
		firsts = append(firsts, firsts[g]+members)
		for range members {
			varint()
		}
	}
	buckets, remainders, restOffset, restBytes := varint(), varint(), varint(), varint()
	width := func(n uint64) uint64 { return uint64(bits.Len64(n - 1)) }
	fingerprints, valueBits := 64*buckets*remainders, max(width(remainders*numbers), 1)
	hashBits, pages := uint64(bits.Len64(math.MaxUint64/fingerprints+2)), (buckets+28)/29

	sealed := func(offset, size uint64) []byte {
		data := file[offset:][:size]
		placed := le.AppendUint64(append(le.AppendUint64(nil, xxhash.Sum64(data)), id...), offset)
		if xxhash.Sum64(placed) != le.Uint64(file[offset+size:]) {
			t.Fatalf("the checksum of offset %d", offset)
		}
		return data
	}
	field := func(data []byte, from, width uint64) (v uint64) {
		for i := range width {
			v |= uint64(data[(from+i)/8]>>((from+i)%8)&1) << i
		}
		return v
	}
	found, directory, rest := make(model, firsts[numbers]), sealed(0, 8+4*pages), sealed(restOffset, restBytes-8)
	offset, restBit := uint64(len(directory))+8, uint64(0)
	for p := range pages {
		n, b := uint64(le.Uint32(directory[8+4*p:])), min(29, buckets-29*p)
		valueBytes := (n*valueBits + 7) / 8
		page := sealed(offset, 2*b+valueBytes+(64*b+n+7)/8)
		offset += uint64(len(page)) + 8
		for i, slot := uint64(0), uint64(0); slot < 64*b; {
			if field(page[2*b+valueBytes:], slot+i, 1) == 0 {
				slot++
				if slot%64 == 0 && uint64(le.Uint16(page[2*(slot/64-1):])) != i {
					t.Fatalf("the count before slot %d of page %d", slot, p)
				}
				continue
			}
			value := field(page[2*b:], i*valueBits, valueBits)
			g, fingerprint := value%numbers, (64*29*p+slot)*remainders+value/numbers
			placeBits := width(firsts[g+1] - firsts[g])
			low, member := field(rest, restBit, hashBits), firsts[g]+field(rest, restBit+hashBits, placeBits)
			lowest, _ := bits.Div64(fingerprint, 0, fingerprints)
			found[member] = append(found[member], lowest+(low-lowest)%(1<<hashBits))
			i, restBit = i+1, restBit+hashBits+placeBits
		}
	}
	return found
}
